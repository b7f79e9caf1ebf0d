import csv
import json
import subprocess
import sys
import wave

import numpy as np
import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from tests.support.api import clusters
from warmer.cli.evaluate import evaluate
from warmer.cli.labelled_data import read_folder, read_vectors

CLASSES = np.repeat([0, 1, 2], 12)
VECTORS = np.eye(3)[CLASSES] + np.random.default_rng(0).normal(0, 0.05, (36, 3))


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WARMER_THREADS", "1")
    app = typer.Typer(rich_markup_mode=None)
    app.command()(evaluate)
    return lambda line: CliRunner().invoke(app, f"--searches 3 --rounds 2 {line}")


def results(folder):
    with (folder / "results.csv").open() as file:
        return list(csv.DictReader(file))


def test_a_vector_file_gives_a_table_and_curves(run, tmp_path):
    np.savez("items.npz", vectors=VECTORS, classes=CLASSES)
    outcome = run("items.npz --ranker qds --ranker rocchio --strategy top --batch-size 3")

    assert outcome.exit_code == 0, outcome.output
    assert "36 items, 3 classes" in outcome.output
    assert "1.000 ± 0.000" in outcome.output
    rows = results(tmp_path / "warmer-eval")
    assert [(row["ranker"], row["labels"]) for row in rows] == [
        (ranker, labels) for ranker in ("qds", "rocchio") for labels in "036"
    ]
    confirmed = [float(row["share_confirmed"]) for row in rows[:3]]
    assert confirmed == pytest.approx([1 / 12, 4 / 12, 7 / 12], abs=1e-4)
    with Image.open(tmp_path / "warmer-eval" / "curves.png") as plot:
        assert plot.width > plot.height > 0


def test_a_seed_repeats_its_wrong_labels(run, tmp_path):
    np.savez("items.npz", vectors=VECTORS, classes=CLASSES)
    for seed, folder in zip("112", "abc", strict=True):
        run(f"items.npz --strategy top --wrong-labels 0.3 --seed {seed} --output {folder}")
    assert results(tmp_path / "a") == results(tmp_path / "b") != results(tmp_path / "c")
    assert float(results(tmp_path / "a")[-1]["average_precision"]) < 0.9


def test_named_classes_in_a_csv_file_and_rounds_that_outlast_it(run, tmp_path):
    names = ["oak", "elm", ""]
    lines = [f"{x},{y},{z},{names[c]}" for (x, y, z), c in zip(VECTORS, CLASSES, strict=True)]
    (tmp_path / "items.csv").write_text("\n".join(["v0,v1,v2,tree", *lines]))
    outcome = run("items.csv --class-column tree --distance euclidean --strategy top --rounds 9")

    assert "36 items, 2 classes" in outcome.output
    assert [int(row["labels"]) for row in results(tmp_path / "warmer-eval")] == [0, 10, 20, 30, 35]


def test_a_class_is_the_same_however_it_is_written(tmp_path):
    written = [1, 1.0, "1 ", 2, None, -1.0, ""]
    lines = [json.dumps({"vector": [1, 2], "label": label}) for label in written]
    (tmp_path / "items.jsonl").write_text("\n".join(lines))
    one, *rest = read_vectors(tmp_path / "items.jsonl").classes
    assert rest == [one, one, one + 1, -1, -1, -1]


def test_a_folder_per_class_with_a_linked_class_and_a_broken_file(run, tmp_path):
    rng = np.random.default_rng(0)
    for colour, name in zip(np.eye(3) * 200, ("red", "green", "blue/nested"), strict=True):
        (tmp_path / "photos" / name).mkdir(parents=True)
        for index in range(4):
            pixels = (colour + rng.integers(50, size=(32, 32, 3))).astype(np.uint8)
            Image.fromarray(pixels).save(tmp_path / "photos" / name / f"{index}.png")
    (tmp_path / "photos" / "red" / "empty.jpg").touch()
    (tmp_path / "photos" / "red").symlink_to(
        (tmp_path / "photos" / "red").rename("elsewhere").resolve()
    )

    outcome = run("photos --ranker qds --strategy top")

    assert "Skipped red/empty.jpg" in outcome.output
    assert "12 items, 3 classes" in outcome.output
    assert float(results(tmp_path / "warmer-eval")[0]["average_precision"]) > 0.8


def test_a_long_recording_is_one_item(tmp_path):
    for index, name in enumerate(["hum/a", "hum/b", "whine/a"]):
        path = tmp_path / f"{name}.wav"
        path.parent.mkdir(exist_ok=True)
        tone = 9000 * np.sin(np.arange(8000 * 25) * (index + 1) / 5)
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, 8000, 0, "NONE", ""))
            file.writeframes(tone.astype("<i2").tobytes())
    labelled = read_folder(tmp_path, "sounds")
    assert labelled.classes.tolist() == [0, 0, 1]
    assert [len(vectors) for vectors in labelled.vectors.values()] == [3]


@pytest.mark.parametrize(
    ("arrays", "options", "cause"),
    [
        ({}, "", "np.savez(path, vectors=x, classes=y)"),
        ({"classes": CLASSES[:5]}, "", "one value for each vector"),
        ({"classes": CLASSES}, "--class-column genus", "It has: classes"),
        ({"classes": np.arange(36)}, "", "No class has two items"),
        ({"classes": np.full(36, -1)}, "", "No class has two items"),
        ({"classes": np.zeros(36)}, "", "the same class"),
        ({"classes": CLASSES, "vectors": VECTORS * np.nan}, "", "is nan"),
        ({"classes": CLASSES, "vectors": VECTORS * 0}, "", "zero vector"),
        ({"classes": CLASSES}, "--distance chi2", "negative histogram bin"),
        ({"classes": CLASSES}, "--distance taxi", "not one of: cosine"),
        ({"classes": CLASSES}, "--ranker best", "not one of: auto"),
        ({"classes": CLASSES}, "--strategy best", "not one of: auto"),
        ({"classes": CLASSES}, "--preset photos", "for a folder"),
        ({"classes": CLASSES}, "--searches 1", "--searches"),
        ({"classes": CLASSES}, "--searches 10001", "--searches"),
        ({"classes": CLASSES}, "--output items.npz/results", "items.npz/results"),
    ],
)
def test_bad_vectors_and_options_are_explained(run, tmp_path, arrays, options, cause):
    np.savez("items.npz", **{"vectors": VECTORS, **arrays})
    outcome = run(f"items.npz {options}")
    assert isinstance(outcome.exception, SystemExit)
    assert cause in outcome.output
    assert not (tmp_path / "warmer-eval").exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("missing", "does not exist"),
        ("photos/cats", "Give each class a folder"),
        ("photos", "could read none of the files"),
        ("photos --preset smells", "no preset 'smells'"),
        ("photos --distance cosine", "for a file of vectors"),
        ("photos/cats/broken.jpg", "not a file of vectors"),
    ],
)
def test_bad_folders_are_explained(run, tmp_path, line, cause):
    (tmp_path / "photos" / "cats").mkdir(parents=True)
    (tmp_path / "photos" / "cats" / "broken.jpg").write_text("no picture")
    outcome = run(line)
    assert isinstance(outcome.exception, SystemExit)
    assert cause in outcome.output


def test_registering_the_command_loads_no_heavy_library():
    check = "import sys, warmer.cli.evaluate; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


def test_a_half_life_lets_a_shopper_leave_the_first_wish(run, tmp_path):
    np.savez("items.npz", vectors=clusters(600, kinds=4, spread=1.0), classes=np.arange(600) % 4)
    outcome = run("items.npz --shopper --searches 16 --rounds 3 --half-life 5")

    assert "gain over neither" in outcome.output
    second = {"neither": 0.0, "weights": 0.0, "half-life": 0.0, "both": 0.0}
    for row in results(tmp_path / "warmer-eval"):
        second[row["labelling"]] += float(row["average_precision"]) / 4 * (row["wish"] == "2")
    assert second["both"] > second["neither"] + 0.1
    assert "no --strategy" in run("items.npz --shopper --strategy top").output
