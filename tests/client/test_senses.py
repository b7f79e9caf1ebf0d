"""Searching photos, recordings and videos together. Colours and pitches stand in for the models."""

import json
import os

import numpy as np
import pytest
from PIL import Image

from tests.media.samples import beeps, write_sound, write_video
from warmer.cli.search import _hit_columns
from warmer.client import Warmer
from warmer.client.connection import ServerWarning
from warmer.media.encoders.presets import LEAST_FITS
from warmer.schemas.problems import Invalid

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

ENCODERS = """
import numpy as np

def _named(text, *words):
    unknown = 9 if len(text.split()) > 5 else 0.5  # a real model is lost in a long sentence, too
    return [1 if word in text else 0.01 for word in words] + [unknown]

class Colours:
    sense, revision, side = "image", 1, 16

    def encode(self, picture):
        return [*np.asarray(picture).mean(axis=(0, 1)), 10]

    def encode_text(self, text):
        return _named(text, "red", "green", "blue")

class Pitches:
    sense, revision, sample_rate = "audio", 1, 6000

    def encode(self, samples):
        power = np.abs(np.fft.rfft(samples)) ** 2
        shares = [band.sum() / power.sum() for band in np.array_split(power, 3)]
        return [*shares, 0.05, 2]  # no sentence has the last, as none has the calls after CLAP's

    def encode_text(self, text):
        return _named(text, "low", "middle", "high") + [0]
"""
FEATURES = {sense: {"model": f"python:{sense}"} for sense in ("image", "audio")}
COLOURS = {"red": (220, 20, 20), "green": (20, 220, 20), "blue": (20, 20, 220)}
PITCHES = {"low": 400, "middle": 1400, "high": 2400}
VIDEOS = [("red", "low"), ("red", "high"), ("green", "low"), ("blue", "middle")]
RED = {"red.png", "red-low.mkv", "red-high.mkv"}
LOW = {"low.wav", "red-low.mkv", "green-low.mkv"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, noise = tmp_path_factory.mktemp("mixed"), np.random.default_rng(0).integers
    pictures = {
        name: Image.fromarray((colour + noise(-20, 20, (48, 64, 3))).astype(np.uint8))
        for name, colour in COLOURS.items()
    }
    tones = {name: beeps(hz, 4, 48_000, 1) for name, hz in PITCHES.items()}
    for colour, pitch in zip(COLOURS, PITCHES, strict=True):
        pictures[colour].save(folder / f"{colour}.png")
        write_sound(folder / f"{pitch}.wav", tones[pitch], 48_000)
    for colour, pitch in VIDEOS:
        write_video(folder / f"{colour}-{pitch}.mkv", [pictures[colour]] * 10, sound=tones[pitch])
    return folder


@pytest.fixture(scope="module")
def warmer(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    (site / "both.py").write_text(ENCODERS)
    (info := site / "both-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: both\nVersion: 1.0\n")
    points = "[warmer.encoders]\nimage = both:Colours\naudio = both:Pitches"
    (info / "entry_points.txt").write_text(points)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site)
        for each in FEATURES.values():
            patch.setitem(LEAST_FITS, each["model"], (0.6, 0.6))
        with Warmer(":memory:") as warmer:
            yield warmer


@pytest.fixture(scope="module")
def mixed(warmer, folder):
    collection = warmer.create_collection("mixed", features=FEATURES)
    assert not collection.upload({x.name: x for x in folder.iterdir()}).wait().failed
    return collection


def best(results, count):
    return {hit.parent or hit.id: hit.matched for hit in results.head(count)}


def test_a_result_says_which_sense_it_matched(mixed):
    assert best(mixed.search(text="red"), 3) == dict.fromkeys(RED, "image")
    assert best(mixed.search(text="low"), 3) == dict.fromkeys(LOW, "audio")
    assert list(best(mixed.search(text="red and high"), 1)) == ["red-high.mkv"]
    assert {hit.matched for hit in mixed.search()} == {None}
    hits = mixed.search(text="low").head(3)
    assert list(hits.to_pandas()["matched"]) == _hit_columns(hits)["matched"] == ["audio"] * 3
    assert hits.show().text.count("<i>audio</i>") == 3


def test_a_file_or_an_item_with_one_sense_finds_the_videos_that_share_it(mixed, folder):
    assert best(mixed.search(file=folder / "red.png"), 3) == dict.fromkeys(RED, "image")
    assert best(mixed.search(item="low.wav"), 3) == dict.fromkeys(LOW, "audio")


def test_nothing_matches_only_if_no_sense_fits(mixed):
    for text in "blue", "middle":
        assert mixed.search(text=text).head(1)[0].probability > 0.3  # and a warning is an error
    with pytest.warns(ServerWarning, match="nothing seems to match"):
        mixed.search(text="a penguin").head(1)


@pytest.mark.parametrize("without", [[], ["blue"]])
def test_each_sense_reads_its_own_clause(mixed, without):
    for text in "a red wall with the sound of high beeps", "some high beeps, a red wall":
        hit = mixed.search(text=text, without=without).head(1)[0]  # and a warning is an error
        assert (hit.parent or hit.id) == "red-high.mkv"


def test_a_sentence_is_taken_while_there_is_no_item(warmer, folder):
    empty = warmer.create_collection("empty", features=FEATURES)
    assert not empty.search(text="red and high").head(1)
    empty.upload({"red.png": folder / "red.png"}).wait()
    empty.delete_items(["red.png"])
    assert not empty.search(text="red and high").head(1)


def test_a_concept_scores_files_and_vectors_that_lack_a_sense(mixed, folder, tmp_path):
    session = mixed.start(["red.png", "red-low.mkv"], ["green-low.mkv", "high.wav", "blue.png"])
    concept = session.save_concept("red", cutoff=0.5)
    matching = {x.name for x in folder.iterdir() if concept.score_file(x).match}
    assert matching == RED
    sent = {"image": np.float32([[9, 1, 1, 0], [0] * 4]), "audio": np.float32([[0] * 5, [1] * 5])}
    scores = concept.score(sent)
    assert [each.match for each in scores] == [True, False]
    concept.save_onnx(path := tmp_path / "red.onnx")
    exported = onnxruntime.InferenceSession(path).run(["score"], sent)[0]
    np.testing.assert_allclose(exported, [each.score for each in scores], atol=1e-6)
    with pytest.raises(Invalid, match=r"vectors\[0\]: the vectors of every sense are zeros"):
        concept.score({name: 0 * x for name, x in sent.items()})


def test_an_export_holds_the_zeros_and_can_be_split(mixed, tmp_path):
    session, path = (
        mixed.start(["red.png", "low.wav"], ["blue.png", "high.wav"]),
        tmp_path / "a.jsonl",
    )
    session.export(path, "labels", include=["vectors"], split={"train": 0.5, "test": 0.5})
    rows = {row["id"]: row for row in map(json.loads, path.read_text().splitlines())}
    assert [any(rows["red.png"]["vectors"][name]) for name in ("image", "audio")] == [True, False]
    assert sorted(row["split"] for row in rows.values()) == ["test", "test", "train", "train"]
