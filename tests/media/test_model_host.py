"""Devices, precisions, memory and picture sizes, with tiny models in real child processes."""

import logging
import os
import resource
import sys
from contextlib import closing
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import numpy as np
import psutil
import pytest
from PIL import Image

from tests.media import tiny_models
from tests.media.samples import write_video
from warmer.media.child_process import ChildProcess
from warmer.media.encoders.neural import host
from warmer.media.encoders.neural.host import ModelHost
from warmer.media.encoders.presets import preset_encoders
from warmer.media.encoders.specs import FASTEST, NEURAL, EncoderSpec
from warmer.media.errors import MediaError
from warmer.media.pool import MediaPool
from warmer.schemas.problems import Invalid
from warmer.server import settings

pytestmark = pytest.mark.models

CLASSIC = preset_encoders("classic")


@pytest.fixture(scope="module")
def torch_child(models_extra):
    with closing(ChildProcess()) as child:
        yield child


@pytest.fixture(scope="module")
def torch_process(torch_child):
    return partial(torch_child.run, 300)


@pytest.fixture
def shared_child(torch_child, monkeypatch):
    """Hosts get the process that has PyTorch already, which saves seconds."""
    monkeypatch.setattr(host, "ChildProcess", lambda: torch_child)
    monkeypatch.setattr(torch_child, "close", lambda: None)


@pytest.fixture
def load_here(torch_process):
    return lambda spec, method, *args: torch_process(host._ask, spec, "cpu", method, *args)


@pytest.fixture(scope="module")
def make_model(torch_process, tmp_path_factory):
    def make(model_type="vit", processor_type="ViTImageProcessor", side=32, **config):
        folder = tmp_path_factory.mktemp("model")
        write = partial(tiny_models.write_model, **config)
        torch_process(write, folder, model_type, processor_type, side)
        return EncoderSpec(NEURAL, str(folder))

    return make


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("photos"), np.random.default_rng(0)
    for at in range(5):
        cells = Image.fromarray(rng.integers(0, 256, (3, 4, 3), np.uint8))
        cells.resize((80, 60)).save(folder / f"{at}.png")
    return sorted(folder.iterdir())


def new_pool(device="cpu"):
    return closing(MediaPool(1, 60, 1 << 30, device))


def vectors(pool, paths, spec):
    return np.array([file.parts[0].vectors["f"] for file in pool.encode_files(paths, {"f": spec})])


@pytest.fixture(scope="module")
def vit(make_model):
    return make_model()


@pytest.fixture
def on_the_cpu(vit, load_here, photos):
    return np.array([load_here(vit, "encode", [photo.read_bytes()], 4)[0] for photo in photos])


@pytest.fixture
def cpu_pool(shared_child):
    with new_pool() as pool:
        yield pool


def test_the_device_setting_refuses_what_is_no_device(monkeypatch):
    monkeypatch.setenv("WARMER_DEVICE", "gpu")
    with pytest.raises(Invalid, match="WARMER_DEVICE"):
        settings.load()


def test_a_gpu_that_is_not_there_gives_way_to_the_cpu(
    vit, on_the_cpu, shared_child, photos, monkeypatch, caplog
):
    monkeypatch.setenv("WARMER_DEVICE", "cuda:99")
    with caplog.at_level(logging.INFO), new_pool(settings.load().device) as pool:
        found = vectors(pool, photos, vit)
    warning, notice = (record for record in caplog.records if record.name == host.__name__)
    assert warning.levelname == "WARNING"
    assert "cannot use the device 'cuda:99'" in warning.getMessage()
    assert "runs on cpu" in notice.getMessage()
    np.testing.assert_array_equal(found, on_the_cpu)


def test_a_device_that_fails_later_gives_way_to_the_cpu(
    vit, on_the_cpu, shared_child, photos, caplog
):
    model = ModelHost(vit, "cpu")
    with closing(model.child):
        assert model.model.device == "cpu"
        # PyTorch's "meta" device takes a model and runs it, and then has no numbers to give.
        model._device = "meta"
        found = list(model.encode([photo.read_bytes() for photo in photos]))
    assert "meta tensor" in caplog.text
    np.testing.assert_array_equal(found, on_the_cpu)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_batch_is_halved_until_it_fits_in_memory(make_model, photos, caplog):
    # In the wide layer, a picture takes two arrays of 257 x 131,072 numbers.
    spec = replace(make_model(patch_size=2, intermediate_size=1 << 17), precision="float32")
    with new_pool() as pool:
        expected = vectors(pool, photos, spec)
        process = psutil.Process(pool._host(spec).child.run(60, os.getpid))
        with_one = 4 * 2 * 257 << 17

        def allow(extra_bytes):
            limit = process.memory_info().data + int(extra_bytes)
            process.rlimit(resource.RLIMIT_DATA, (limit, resource.RLIM_INFINITY))

        allow(2.5 * with_one)
        np.testing.assert_allclose(vectors(pool, photos, spec), expected, atol=0.02)
        assert "batch size is now 2" in caplog.text

        allow(0.1 * with_one)
        (failure,) = pool.encode_files(photos[:1], {"f": spec})
        assert failure.reason == "Encoding the file crashed or ran out of memory."
        assert "batch size is now 1" in caplog.text


def test_dinov3_runs_without_torchvision(make_model, torch_process, load_here, photos):
    spec = make_model("dinov3_vit", "DINOv3ViTImageProcessorFast", hidden_size=32)
    found = np.array(load_here(spec, "encode", [photo.read_bytes() for photo in photos], 5))
    expected = np.array([torch_process(tiny_models.dinov3_vector, spec.model, p) for p in photos])
    distances = np.linalg.norm(found[:, None] - expected, axis=2)
    assert distances.diagonal().max() < 0.2 * distances[~np.eye(5, dtype=bool)].min()


@pytest.mark.skipif(bool(find_spec("torchvision")), reason="the models extra leaves it out")
def test_another_model_that_needs_torchvision_says_so(make_model, load_here):
    spec = make_model("dinov3_vit", "Llama4ImageProcessor", hidden_size=32)
    with pytest.raises(MediaError, match="needs torchvision, which is not installed"):
        load_here(spec, "describe")


@pytest.fixture(scope="module")
def large_vit(make_model):
    return make_model(side=512, patch_size=64, initializer_range=0.1)


def test_a_model_gets_the_pixels_that_it_wants(large_vit, cpu_pool, load_here, tmp_path):
    # Noise of exactly the model's size, which would not survive being reduced and enlarged.
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (512, 512, 3), np.uint8))
    noise.save(path := tmp_path / "a.png")
    spec = cpu_pool.describe(large_vit).spec
    assert spec.revision.endswith("@512px")
    expected = load_here(spec, "encode", [path.read_bytes()], 4)
    np.testing.assert_array_equal(vectors(cpu_pool, [path], spec), expected)

    # Beside built-in features, in a picture and in a video, each feature is as it is alone.
    paths = [path, write_video(tmp_path / "a.mp4", [noise] * 3)]
    classic, alone, together = (
        [part.vectors for file in cpu_pool.encode_files(paths, encoders) for part in file.parts]
        for encoders in (CLASSIC, {"f": spec}, CLASSIC | {"f": spec})
    )
    np.testing.assert_equal(together, [a | b for a, b in zip(classic, alone, strict=True)])


def test_a_feature_that_recorded_no_size_stays_at_360_pixels(large_vit, load_here):
    new = load_here(large_vit, "describe").encoder.spec
    old = replace(new, revision=new.revision.removesuffix("@512px"))
    for spec, side in {new: 512, old: 360}.items():
        model = load_here(spec, "describe")
        assert (model.encoder.spec, model.resolution, model.wanted_resolution) == (spec, side, 512)
    with pytest.raises(MediaError, match="from 360px to 2048px"):
        load_here(replace(old, revision=f"{old.revision}@0px"), "describe")


def test_a_small_model_records_no_size(vit, load_here):
    model = load_here(vit, "describe")
    assert ("@" in model.encoder.spec.revision, model.resolution) == (False, 360)


@pytest.fixture(scope="module")
def siglip(make_model):
    return make_model("siglip_vision_model", "SiglipImageProcessor", 28, patch_size=4)


@pytest.fixture
def encode_in(siglip, torch_process, photos):
    def encode(precision, has_bfloat16=False, order=range(5)):
        spec = replace(siglip, precision=precision, regions=True)
        pictures = [photos[at].read_bytes() for at in order]
        return torch_process(tiny_models.on_a_cpu, has_bfloat16, spec, pictures)

    return encode


@pytest.mark.parametrize(("has_bfloat16", "precision"), [(False, "int8"), (True, "bfloat16")])
def test_a_new_feature_gets_a_faster_precision_and_close_vectors(
    encode_in, has_bfloat16, precision
):
    _, exact = encode_in("float32", has_bfloat16)
    model, found = encode_in(FASTEST, has_bfloat16)
    assert (model.encoder.spec.precision, model.precision) == (precision, precision)
    assert found.shape == (5, 50, 16) and found.dtype == np.float32
    errors, apart = (
        np.linalg.norm(each - exact, axis=2) for each in (found, exact[[1, 2, 3, 4, 0]])
    )
    assert 0 < errors.mean() < 0.1 * apart.mean()
    _, among_others = encode_in(precision, has_bfloat16, order=[0, 4, 4, 4, 4])
    np.testing.assert_array_equal(among_others[0], found[0])


@pytest.mark.parametrize("recorded", [None, "bfloat16"])
def test_an_old_feature_and_one_from_another_processor_run_in_float32(encode_in, recorded):
    model, found = encode_in(recorded)
    assert (model.encoder.spec.precision, model.precision) == (recorded, "float32")
    np.testing.assert_array_equal(found, encode_in("float32")[1])


@pytest.mark.parametrize("equal_weights", [False, True])
def test_int8_layers_follow_the_models_own(torch_process, equal_weights):
    tokens = np.random.default_rng(0).normal(size=(3, 9, 16)).astype(np.float32)
    tokens[0, 0] = 0
    exact, rounded = torch_process(tiny_models.layers_in_float32_and_int8, tokens, equal_weights)
    assert np.linalg.norm(rounded - exact) < 0.03 * np.linalg.norm(exact)


def test_int8_is_refused_for_another_kind_of_model(vit, load_here):
    with pytest.raises(MediaError, match="int8 needs a SigLIP model"):
        load_here(replace(vit, precision="int8"), "describe")
