"""`warmer export` into clips, and into a folder for each class."""

import os
import subprocess
import sys
import wave

import av
import numpy as np
import pytest
from PIL import Image

from tests.api.test_media import recording
from tests.client.samples import paint
from tests.media.samples import write_heic, write_sound

LOAD = """
import sys, datasets
loaded = datasets.load_dataset("imagefolder", data_dir=sys.argv[1])["train"]
for row in loaded:
    print(loaded.features["label"].names[row["label"]], row["image"].getpixel((0, 0))[0] // 8)
"""


def names_in(folder):
    return sorted(
        str(path.relative_to(folder))
        for path in folder.rglob("*")
        if path.is_file() and path.name[0] != "."
    )


def samples_of(path):
    with wave.open(str(path)) as sound:
        return np.frombuffer(sound.readframes(sound.getnframes()), "<i2")


@pytest.mark.parametrize("is_local", [False, True])
def test_events_are_cut_from_their_recording(run, warmer, folder, tmp_path, is_local):
    (folder / "a.wav").write_bytes(recording(300, 2000, 300))
    collection = warmer.create_collection("c", preset="sounds")
    collection.index_in_place([folder / "a.wav"]).wait()
    session = collection.start(["a.wav#t=10", "a.wav#t=15"], ["a.wav#t=0"], name="owl").id
    options = ["--labels", "--by-class", *(["--originals", folder] if is_local else [])]
    run("export", session, "--copy-to", tmp_path / "cut", "--clips", *options)
    assert names_in(tmp_path / "cut") == ["not owl/a.wav_0-5.wav", "owl/a.wav_10-20.wav"]
    clip = samples_of(tmp_path / "cut/owl/a.wav_10-20.wav")
    assert np.array_equal(clip, samples_of(folder / "a.wav")[80_000:160_000])
    assert "held 2 files already" in run(
        "export", session, "--copy-to", tmp_path / "cut", "--clips", *options
    )

    assert "1 negative part" in run("export", session, "--copy-to", tmp_path / "whole", *options)
    assert names_in(tmp_path / "whole") == ["owl/a.wav"]
    run("export", collection.start("a.wav").id, "--copy-to", tmp_path / "file", *options)
    assert names_in(tmp_path / "file") == ["match/a.wav"]


def test_datasets_loads_a_folder_for_each_class(run, warmer, folder, tmp_path):
    colours = {"x/a.png": "#f00", "x~a.png": "#f00", "y/test_a.png": "#00f", "__b.png": "#00f"}
    collection = warmer.create_collection("c", preset="classic")
    files = {name: paint(folder / name, colour) for name, colour in colours.items()}
    write_heic(folder / "c.heic", Image.new("RGB", (64, 48), "#00f"))
    collection.index_in_place(files | {"c.heic": folder / "c.heic"}).wait()
    session = collection.start(list(colours)[:2], [*list(colours)[2:], "c.heic"]).id
    options = "--labels", "--by-class", "--class", "../red"
    run("export", session, "--copy-to", tmp_path / "set/train", *options)
    env = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hf"), "USE_TORCH": "0"}
    found = subprocess.check_output([sys.executable, "-c", LOAD, tmp_path / "set"], env=env)
    assert found.decode().splitlines() == ["%2E.~red 31"] * 2 + ["not ..~red 0"] * 3


def test_a_sound_that_readers_pass_over_is_converted(run, warmer, folder, tmp_path):
    write_sound(folder / "a.m4a", 0.5 * np.sin(np.arange(16_000) / 5), 16_000, "aac")
    collection = warmer.create_collection("c", preset="sounds")
    collection.index_in_place([folder / "a.m4a"]).wait()
    options = "--link-to", tmp_path, "--originals", folder, "--by-class"
    run("export", collection.start("a.m4a").id, *options)
    with av.open(tmp_path / "match/a.m4a.flac") as sound:
        assert sum(frame.samples for frame in sound.decode()) == pytest.approx(16_000, abs=1100)


@pytest.fixture
def own(warmer, folder):
    """Vectors whose ids are the paths of these files."""
    names = [f"{at}.png" for at in range(12)]
    for at, name in enumerate(names):
        paint(folder / name, (at, 0, 0))
    collection = warmer.create_collection("c", dim=32)
    collection.upsert(names, np.random.default_rng(0).normal(size=(12, 32)))
    return collection


def test_exporting_again_moves_a_mended_file_and_no_other(run, own, folder, tmp_path):
    owl = own.start(["0.png", "1.png", "2.png", "3.png"], ["4.png"], name="owl")
    options = "--labels", "--by-class", "--copy-to", tmp_path, "--originals", folder
    run("export", owl.id, *options)
    run("export", own.start(["2.png"], name="owl").id, *options)
    paint(tmp_path / "owl/mine.png", "#fff")
    (tmp_path / "owl/3.png").write_bytes(b"edited")
    (folder / "0.png").unlink()
    owl.label(["4.png"], clear=["1.png", "2.png", "3.png"])
    output = run("export", owl.id, *options, code=1)
    assert "Removed 2 files" in output and "3.png no longer belongs there" in output
    assert names_in(tmp_path) == [f"owl/{name}.png" for name in (0, 2, 3, 4, "mine")]
    assert not (tmp_path / "not owl").exists()


def test_a_project_is_split_into_folders_that_can_be_imported(run, own, folder, tmp_path):
    classes = {"cat": [f"{at}.png" for at in range(8)], "dog": [f"{at}.png" for at in range(8, 12)]}
    own.start_project("pets", classes)
    options = "--copy-to", tmp_path, "--originals", folder, "--labels"
    assert "9 train, 3 validation" in run(
        "projects", "export", "c", "pets", *options, "--split", "3,1"
    )
    run("projects", "export", "c", "pets", *options, "--split", "50,25,25")
    counts = {str(each.relative_to(tmp_path)): len(names_in(each)) for each in tmp_path.glob("*/*")}
    assert counts == {
        f"{name}/{kind}": share * size
        for name, share in (("train", 2), ("validation", 1), ("test", 1))
        for kind, size in (("cat", 2), ("dog", 1))
    }
    assert "8 cat, 4 dog" in run("import-labels", "c", tmp_path, "--project", "again")
