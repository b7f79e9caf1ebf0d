"""`warmer export` into clips, and into a folder for each class."""

import os
import subprocess
import sys
import wave

import numpy as np
import pytest

from tests.api.test_media import recording
from tests.client.samples import paint

LOAD = """
import sys, datasets
loaded = datasets.load_dataset("imagefolder", data_dir=sys.argv[1])["train"]
for row in loaded:
    print(loaded.features["label"].names[row["label"]], row["image"].getpixel((0, 0))[0])
"""


def names_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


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
    collection.index_in_place({n: paint(folder / n, c) for n, c in colours.items()}).wait()
    session = collection.start(list(colours)[:2], list(colours)[2:]).id
    options = "--labels", "--by-class", "--class", "../red"
    run("export", session, "--copy-to", tmp_path / "set/train", *options)
    env = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hf"), "USE_TORCH": "0"}
    found = subprocess.check_output([sys.executable, "-c", LOAD, tmp_path / "set"], env=env)
    assert found.decode().splitlines() == ["%2E.~red 255"] * 2 + ["not ..~red 0"] * 2
