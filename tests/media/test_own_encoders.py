import io
import json
import re
import tomllib
from contextlib import closing
from pathlib import Path

import numpy as np
import onnx
import psutil
import pytest
from onnx import TensorProto

from tests.media.onnx_models import write_identity, write_tone_detector
from tests.media.samples import UPRIGHT, beeps, quarters, write_sound
from warmer.media.child_process import ChildProcess
from warmer.media.encoders.neural.host import ModelHost
from warmer.media.encoders.own import model as own
from warmer.media.encoders.own import onnx_file
from warmer.media.encoders.own.onnx_file import _DESCRIPTION
from warmer.media.encoders.presets import preset_encoders
from warmer.media.encoders.specs import ONNX, EncoderSpec
from warmer.media.errors import MediaError
from warmer.media.pool import MediaPool

MANUAL = (Path(__file__).parents[2] / "docs/reference/encoders.md").read_text()
PICTURES = {"sense": "image", "output": "flat", "distance": "euclidean"}
SOUND = {"sense": "audio", "sample_rate": 1000, "output": "flat", "distance": "euclidean"}
COLOURS = """
import numpy as np

class Colours:
    sense, revision, side = "image", 3, 16

    def encode(self, picture):
        if picture.width > 3 * picture.height:
            raise ValueError("/private/path")
        return np.asarray(picture).mean(axis=(0, 1))

    def encode_text(self, text):
        return [text == "red", text == "green", text == "blue"]

class Deaf:
    sense, revision, encode = "audio", "1", print
"""


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", MANUAL, re.M | re.S)


def ask(path, method, *arguments, revision=None):
    """In this process, which is quicker."""
    own._loaded.clear()
    return own.ask(EncoderSpec(ONNX, str(path), revision), "cpu", method, *arguments)


def encode(path, signal):
    if not isinstance(signal, np.ndarray):
        signal.save(buffer := io.BytesIO(), "PPM")
        signal = buffer.getvalue()
    return ask(path, "encode", [signal], 1)[0]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A pool whose processes find the manual's example, and two more, as entry points."""
    folder = tmp_path_factory.mktemp("site")
    (folder / "octaves.py").write_text(blocks("py")[0])
    (folder / "colours.py").write_text(COLOURS)
    ((group, points),) = tomllib.loads(blocks("toml")[0])["project"]["entry-points"].items()
    points |= {"colours": "colours:Colours", "deaf": "colours:Deaf"}
    (info := folder / "octaves-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: octaves\nVersion: 1.0\n")
    lines = [f"[{group}]", *(f"{name} = {target}" for name, target in points.items())]
    (info / "entry_points.txt").write_text("\n".join(lines))
    with pytest.MonkeyPatch.context() as patch, closing(MediaPool(1, 60, 1 << 30)) as pool:
        patch.syspath_prepend(folder)  # children inherit sys.path
        yield pool


def test_the_manuals_entry_point_hears_the_right_octave(installed, tmp_path):
    path = write_sound(tmp_path / "a.wav", beeps(1000, 2, 8000), 8000)
    (result,) = installed.encode_files([path], preset_encoders("sounds", "python:octaves"))
    assert result.parts[0].vectors["audio"].argmax() == 4  # 819 to 1,638 Hz


def test_an_entry_point_reads_text_and_a_file_that_it_rejects_fails_alone(installed, tmp_path):
    quarters([(200, 0, 0)] * 4, (32, 32)).save(tmp_path / "red.png")
    quarters(size=(64, 8)).save(tmp_path / "wide.png")
    info = installed.describe(preset_encoders("photos", "python:colours")["image"])
    assert (info.dim, info.spec.revision, info.reads_text) == (3, "3", True)
    encoders = {"v": info.spec}
    wide, red = installed.encode_files([tmp_path / "wide.png", tmp_path / "red.png"], encoders)
    assert "failed in the model (ValueError" in wide.reason and "private" not in wide.reason
    np.testing.assert_equal(red.parts[0].vectors, installed.encode_text("red", encoders))


@pytest.mark.parametrize(
    ("model", "message"),
    [("python:os", "Installed: colours, deaf, octaves"), ("python:deaf", "needs a sample_rate")],
)
def test_an_entry_point_that_cannot_be_used(installed, model, message):
    with pytest.raises(MediaError, match=message):
        installed.describe(preset_encoders("sounds", model)["audio"])


def test_the_manuals_descriptions_are_valid():
    assert [_DESCRIPTION.validate_json(each).sense for each in blocks("json")] == ["audio", "image"]


@pytest.mark.parametrize(
    ("shape", "dtype", "more", "expected"),
    [
        (["n", 3, 16, 16], TensorProto.FLOAT, {}, np.divide(UPRIGHT, 255)),
        ([1, 16, 16, 3], TensorProto.UINT8, {"colours": "bgr"}, np.fliplr(UPRIGHT)),
        (
            ["n", 3, "h", "w"],
            TensorProto.FLOAT,
            {"size": [16, 16], "white": 255, "mean": [1, 2, 3], "std": 2},
            (np.array(UPRIGHT) - [1, 2, 3]) / 2,
        ),
    ],
)
def test_a_picture_reaches_the_model_as_described(tmp_path, shape, dtype, more, expected):
    vector = encode(write_identity(tmp_path / "a.onnx", shape, PICTURES | more, dtype), quarters())
    pixels = (
        vector.reshape(16, 16, 3) if shape[3] == 3 else vector.reshape(3, 16, 16).T.swapaxes(0, 1)
    )
    np.testing.assert_allclose(pixels[2::11, 2::11].reshape(4, 3), expected, atol=1e-5)


@pytest.mark.parametrize(("fit", "seen"), [("crop", False), ("stretch", True)])
def test_a_crop_leaves_out_the_sides(tmp_path, fit, seen):
    picture = quarters([(0, 0, 0)] * 4)
    picture.paste((255, 255, 255), (0, 0, 16, 64))
    path = write_identity(tmp_path / "a.onnx", [1, 1, 8, 8], PICTURES | {"fit": fit})
    assert encode(path, picture).any() == seen


def test_a_map_is_pooled_over_its_places(tmp_path):
    description = PICTURES | {"output": "y", "pooling": "mean_of_map"}
    vector = encode(write_identity(tmp_path / "a.onnx", [1, 3, 16, 16], description), quarters())
    np.testing.assert_allclose(vector, np.mean(UPRIGHT, axis=0) / 255, atol=0.01)


def test_a_short_sound_is_padded_and_a_long_one_is_the_mean_of_its_windows(tmp_path):
    path = write_identity(tmp_path / "a.onnx", ["n", 1, 400], SOUND)
    ramp = np.arange(800, dtype=np.float32)
    np.testing.assert_equal(encode(path, ramp[:100]), np.pad(ramp[:100], (0, 300)))
    np.testing.assert_equal(encode(path, ramp), ramp[200:600])


def test_silence_has_a_direction(tmp_path):
    path = write_tone_detector(tmp_path / "a.onnx", [100, 200, 300, 400], 1000, 1)
    np.testing.assert_equal(encode(path, np.zeros(1000, np.float32)), [0.5] * 4)


@pytest.mark.parametrize(
    ("shape", "description", "message"),
    [
        ([1, 400], None, "needs a file 'a.json' beside it"),
        ([1, 400], {"sense": "audio"}, "sample_rate: Field required"),
        ([1, 400], SOUND | {"rate": 1}, "rate: Extra inputs"),
        ([1, 400], SOUND | {"output": "z"}, "one of: y, flat"),
        ([1, 400], SOUND | {"seconds": 3}, "takes 400 samples, but 3 s"),
        ([1, 64, 400], SOUND, "not that of mono samples"),
        ([1, 400], PICTURES, "four axes"),
        ([1, 3, "h", "w"], PICTURES, 'needs "size"'),
        ([1, 3, 8, 8], PICTURES | {"output": "y"}, 'needs a "pooling"'),
        ([1, 3, 99, 99], PICTURES, "2 to 8192"),
    ],
)
def test_a_description_that_does_not_fit(tmp_path, shape, description, message):
    with pytest.raises(MediaError, match=message):
        ask(write_identity(tmp_path / "a.onnx", shape, description), "describe")


def test_a_changed_description_is_a_new_revision_but_its_layout_is_not(installed, tmp_path):
    path = write_identity(tmp_path / "a.onnx", [1, 400], SOUND)
    first = installed.describe(EncoderSpec(ONNX, str(path))).spec.revision
    path.with_suffix(".json").write_text(json.dumps(SOUND, indent=2), "utf-8-sig")
    assert ask(path, "describe", revision=first).encoder.dim == 400
    path.with_suffix(".json").write_text(json.dumps(SOUND | {"sample_rate": 2000}))
    assert installed.describe(EncoderSpec(ONNX, str(path))).spec.revision != first
    with pytest.raises(MediaError, match="has changed"):
        ask(path, "describe", revision=first)


def test_a_window_is_centred_and_scaled_to_its_peak(tmp_path):
    path = write_identity(tmp_path / "a.onnx", [1, 400], SOUND | {"peak": 0.25})
    wave = np.tile(np.float32([0.5, 0.1, 0.3, 0.3]), 100)
    np.testing.assert_allclose(encode(path, wave)[:4], [0.25, -0.25, 0, 0], atol=1e-6)
    assert not encode(path, np.zeros(400, np.float32)).any()


def test_weights_in_a_file_of_any_name_belong_to_the_revision(tmp_path):
    path = write_tone_detector(tmp_path / "a.onnx", [100, 200], 1000, 1)
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="weights.bin")
    first = onnx_file.load(str(path), 1).revision
    recorded_earlier = first.partition("+")[0]
    assert (
        ask(path, "describe", revision=recorded_earlier).encoder.spec.revision == recorded_earlier
    )
    weights = tmp_path / "weights.bin"
    weights.write_bytes(bytes(4) + weights.read_bytes()[4:])
    with pytest.raises(MediaError, match="has changed"):
        ask(path, "describe", revision=first)


def test_a_model_takes_as_many_threads_as_it_is_given(tmp_path):
    path, process = write_identity(tmp_path / "a.onnx", [1, 400], SOUND), psutil.Process()
    loaded, added = [onnx_file.load(str(path), 1)], []
    for threads in (1, 5):
        before = {each.id for each in process.threads()}
        loaded.append(onnx_file.load(str(path), threads))
        added.append(len({each.id for each in process.threads()} - before))
    assert added == [0, 4]


def test_each_crash_of_a_job_halves_its_batches(tmp_path, monkeypatch):
    path, sizes = write_identity(tmp_path / "a.onnx", [1, 400], SOUND), []

    def run_here(_, seconds, function, spec, device, method, *arguments):
        sizes.extend(map(len, arguments[:1]))
        return function(spec, device, method, *arguments)

    monkeypatch.setattr(ChildProcess, "run", run_here)
    host = ModelHost(EncoderSpec(ONNX, str(path)), "cpu", own.ask)
    for crashes in (0, 1, 3):
        assert len(list(host.encode([np.ones(400, np.float32)] * 4, crashes))) == 4
    assert sizes == [4, 2, 2, 1, 1, 1, 1]
