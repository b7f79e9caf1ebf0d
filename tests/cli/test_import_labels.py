"""`warmer import-labels`, and the client's call under it."""

import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.client.samples import blobs, paint
from warmer.client import Invalid

IDS = ["007", "cafe\u0301", "=sum", "a/b", "7"]
WRITERS = {
    "words.csv": "ID;Label\n007;Yes\ncafé;no\na\\b;no\nlost;yes\n7;\n",
    "numbers.csv": ",file,keep\n0,007,1.0\n1,café,0.0\n2,a/b,0.0\n3,lost,1.0\n4,7,\n",
    "booleans.jsonl": "\n".join(
        json.dumps({"id": name, "label": label})
        for name, label in [("007", True), ("café", False), ("a/b", False), ("lost", True)]
    ),
    "classes.parquet": {
        "id": ["007", "café", "a/b", "lost"],
        "labels": [["owl", "wren"], ["wren"], ["not owl"], ["owl"]],
    },
}


@pytest.fixture
def points(warmer):
    collection = warmer.create_collection("c", dim=8)
    collection.upsert(IDS, blobs(len(IDS)))
    return collection


def only_session(warmer):
    (summary,) = warmer.collection("c").sessions()
    return warmer.session(summary.id).info()


@pytest.mark.parametrize("name", WRITERS)
def test_each_table_gives_the_same_labels(run, warmer, points, tmp_path, name):
    if isinstance(WRITERS[name], dict):
        pq.write_table(pa.table(WRITERS[name]), tmp_path / name)
    else:
        (tmp_path / name).write_text(WRITERS[name])
    output = run("import-labels", "c", tmp_path / name, "--class", "owl", code=1)
    assert "1 positive, 2 negatives" in output and output.endswith("1 unknown id:\n  lost\n")
    assert ("is empty: " + name + ", line 6" in output) == name.endswith(".csv")
    session = only_session(warmer)
    assert (session.name, session.positive, session.negative) == ("owl", ["007"], IDS[1::2])


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet"])
def test_exported_labels_come_back_as_one_round(points, tmp_path, name):
    first, second = points.start(IDS[:3], IDS[3:4], weights={"007": 0.1}), points.start()
    first.label(skip=IDS[4:])
    first.export(tmp_path / name, "labels")
    assert second.import_labels(tmp_path / name).unknown == []
    info = second.info()
    assert (info.positive, info.negative, info.skip) == (IDS[:3], IDS[3:4], IDS[4:])
    assert info.weights == {"007": 0.1}
    second.undo()
    assert second.info().positive == []


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("id,label\n007,cat\n7,dog\n", [], "'cat' (1), 'dog' (1), and they are not all yes or no"),
        ("id,label\n007,cat\n7,dog\n", ["--class", "owl"], "none is 'owl'"),
        ("id,label\n007,yes\n007,no\n", [], "'007' is labelled both 'no' and 'yes'"),
        ("id,label\nx,yes\n", [], "none of the 1 ids in cat.csv names an item, such as 'x'"),
        ("id,label,parent,time,weight\n007,yes,,,low\n", [], "the weight is 'low'"),
        ("id,a,b\n007,1,0\n", [], "--label-column"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_nothing(run, points, tmp_path, text, options, cause):
    (tmp_path / "cat.csv").write_text(text)
    (line,) = run("import-labels", "c", tmp_path / "cat.csv", *options, code=1).splitlines()
    assert cause in line and list(points.sessions()) == []


def test_a_session_takes_the_class_of_its_name(run, warmer, points, tmp_path):
    points.start(name="Dog")
    (tmp_path / "a.csv").write_text("id,class\n007,cat\n7,dog\nx,dog\n")
    run("import-labels", "c", tmp_path / "a.csv", "--session", "Dog", code=1)
    assert (only_session(warmer).positive, only_session(warmer).negative) == (["7"], ["007"])
    with pytest.raises(Invalid, match="cannot be read"):
        points.start().import_labels(tmp_path / "absent.csv")


def test_sorted_copies_are_known_by_their_path_or_content(run, warmer, folder, tmp_path):
    colours = {"red/a.png": "#f00", "trip/b.png": "#e00", "b.png": "#00e", "c.png": "#00f"}
    collection = warmer.create_collection("c", preset="classic")
    collection.index_in_place({n: paint(folder / n, c) for n, c in colours.items()}).wait()
    paint(tmp_path / "train/red/a.png", "#f01")
    shutil.copy(folder / "trip/b.png", tmp_path / "train/red/b.png")
    paint(tmp_path / "train/blue/c.png", "#01f")
    paint(tmp_path / "train/blue/new.png", "#02f")
    assert "  train/blue/new.png\n" in run("import-labels", "c", tmp_path, "--class", "red", code=1)
    session = only_session(warmer)
    assert (session.positive, session.negative) == (["red/a.png", "trip/b.png"], ["c.png"])


def test_all_classes_go_into_a_project(run, points, tmp_path):
    points.upsert(["part"], blobs(1), parent=["long.wav"])
    table = tmp_path / "a.csv"
    table.write_text("id,class\n007,Owl\n7,wren\ncafé,owl\na/b,none\nlong.wav,owl\nx,owl\n")
    output = run("import-labels", "c", table, "--project", "birds", code=1)
    assert "4 answers: 2 Owl, 1 wren, 1 none" in output and "such as 'long.wav'" in output
    assert output.endswith("1 unknown id:\n  x\n")
    table.write_text("id,class\n7,OWL\n=sum,tit\n")
    assert "no class 'tit'" in run("import-labels", "c", table, "--project", "birds", code=1)
    table.write_text("id,class\n=sum,OWL\n")
    run("import-labels", "c", table, "--project", "birds")
    (owls,) = (each for each in points.sessions() if each.name == "birds: Owl")
    assert (owls.positives, owls.negatives) == (3, 2)
