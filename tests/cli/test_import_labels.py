"""`warmer import-labels`, and the client's call under it."""

import csv
import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.api.test_media import recording
from tests.client.samples import blobs, paint
from warmer.client import Invalid

IDS = ["007", "cafe\u0301", "=sum", "a/b", "7"]
WRITERS = {
    "words.csv": "ID;Label\n007;Yes\ncafé;no\na\\b;no\nlost;yes\n7;\n",
    "numbers.csv": ",file,keep\n0,007,1.0\n1,café,0.0\n2,a/b,0.0\n3,lost,1.0\n4,7,\n",
    "exponents.csv": "id,label\n007,1.00e+00\ncafé,0E+00\na/b,0\nlost,1\n7,#DIV/0!\n",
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


def test_the_negatives_are_listed_and_a_near_miss_can_be_named(run, warmer, points, tmp_path):
    (table := tmp_path / "a.csv").write_text("id,labels\n007,owl|wren\n7,wren\na/b,owl.\n=sum,-1\n")
    assert "'owl.' (1)" in run("import-labels", "c", table, "--class", "owl", code=1)
    output = run("import-labels", "c", table, "--class", "owl", "--positive", "owl.")
    assert "Taken as negatives: 'wren' (1)." in output and "here: '-1' (1)" in output
    assert (only_session(warmer).positive, only_session(warmer).negative) == (["007", "a/b"], ["7"])


def test_disputes_and_predictions_are_no_labels(points, tmp_path):
    (table := tmp_path / "a.csv").write_text(
        "id,label,parent,time,disputed\n007,positive,,,false\n7,positive,,,true\n"
    )
    assert points.start().import_labels(table).positive == ["007"]
    points.start_project("birds", {"owl": ["007"], "wren": ["7"]}).export(table)
    found = points.import_project("again", table)
    assert found.answers == {"007": ["owl"], "7": ["wren"]} and "judged: 3" in found.notes[0]
    assert len(points.import_project("all", table, reviewed=True).answers) == 5


@pytest.fixture
def sounds(warmer, folder):
    (folder / "a.wav").write_bytes(recording(300, 2000))
    collection = warmer.create_collection("c", preset="sounds")
    collection.index_in_place(dict.fromkeys(("x/a.wav", "y/b.wav"), folder / "a.wav")).wait()
    return collection


def labels_in(found):
    return sorted(found.positive), sorted(found.negative)


def test_times_go_to_the_parts_of_a_recording(sounds, tmp_path):
    table = tmp_path / "a.csv"
    table.write_text("file,start,end,label\nx/a.wav,10,15,owl\ny/b.wav,0,5,frog\ny/b.wav,90,95,owl")
    found = sounds.start().import_labels(table, "owl")
    assert labels_in(found) == (["x/a.wav#t=10"], ["y/b.wav#t=0"])
    assert "'owl' from 90 s of 'y/b.wav'" in found.notes[0]
    answers = sounds.import_project("p", table).answers
    assert answers == {"x/a.wav#t=10": ["owl"], "y/b.wav#t=0": ["frog"]}
    table.write_text("file,start,label\nx/a.wav,dawn,no\n")
    with pytest.raises(Invalid, match="line 2: 'dawn' under 'start' is not the seconds"):
        sounds.start().import_labels(table)


@pytest.mark.parametrize("form", ["raven", "label_studio", "csv"])
def test_exported_events_come_back(sounds, tmp_path, form):
    labels = ["x/a.wav#t=10", "x/a.wav#t=12.5", "y/b.wav"], ["x/a.wav#t=7.5", "y/b.wav#t=0"]
    path = tmp_path / ("a.json" if form == "label_studio" else "a.txt")
    options = {"format": form, "merge": True, "files_folder": "C:\\birds"}
    sounds.start(*labels, name="=owl").export(path, "labels", **options)
    assert labels_in(sounds.start().import_labels(path)) == labels


def test_a_raven_table_fits_its_files_and_comes_back_reviewed(sounds, folder, tmp_path):
    path, session = tmp_path / "a.txt", sounds.start("x/a.wav#t=15", "x/a.wav#t=0", name="owl")
    session.export(path, format="raven")
    rows = list(csv.DictReader(path.read_text().splitlines(), delimiter="\t"))
    last = [rows[-1][name] for name in ("Begin Time (s)", "High Freq (Hz)", "Begin Path")]
    assert last == ["35.0", "4000.0", str(folder / "a.wav")]

    for row in rows:  # as Raven saves it on another machine
        row["Begin Path"] = (
            f"E:\\{'x' if row['Begin File'] == 'a.wav' else 'y'}\\{row['Begin File']}"
        )
    rows[-1]["Annotation"] = "not owl"
    with path.open("w") as file:
        writer = csv.DictWriter(file, rows[0], delimiter="\t")
        writer.writeheader()
        writer.writerows(rows)
    assert labels_in(sounds.start().import_labels(path)) == (["x/a.wav#t=15"], ["y/b.wav#t=15"])
    assert len(sounds.start().import_labels(path, reviewed=True).positive) == len(rows) - 1


def test_a_review_in_label_studio_comes_back(sounds, tmp_path):
    def stretch(start):
        return {"start": start, "end": start + 5, "labels": ["owl"]}

    def results(*values):
        return {"result": [{"value": value} for value in values]}

    link = "/data/local-files/?d=birds%2Fx/a.wav"
    moved = results(stretch(0.2)) | {"prediction": results(stretch(0), stretch(15))}
    tasks = [
        {"data": {"audio": link}, "annotations": [moved]},
        {"data": {"file": "y/b.wav"}, "annotations": [], "predictions": [results(stretch(0))]},
        {"data": {"file": "y/b.wav"}, "annotations": [{"prediction": results(stretch(5))}]},
    ]
    (path := tmp_path / "a.json").write_text(json.dumps(tasks))
    assert labels_in(sounds.start().import_labels(path)) == (["x/a.wav#t=0"], ["x/a.wav#t=15"])
    rows = [{"file": "x/a.wav", "label": [stretch(5)]}, {"file": "b.wav", "choice": "not owl"}]
    path.write_text(
        json.dumps([row | {"id": 1, "annotator": 1, "annotation_id": 1} for row in rows])
    )
    assert labels_in(sounds.start().import_labels(path)) == (["x/a.wav#t=5"], ["y/b.wav"])


@pytest.mark.parametrize("form", ["coco", "label_studio"])
def test_exported_boxes_come_back(warmer, tmp_path, form):
    collection, size = warmer.create_collection("c", dim=8), {"width": 333, "height": 100}
    collection.upsert(["b.jpg", "c.jpg"], blobs(2), [size] * 2)
    boxes = [[0.1, 0.2, 0.3, 0.5], [0.15, 0.2, 0.3, 0.5]]
    collection.upsert(["left", "near"], blobs(2), [size] * 2, parent=["a.jpg"] * 2, region=boxes)
    labels, path = (["b.jpg", "near"], ["c.jpg"]), tmp_path / "a.json"
    collection.start(*labels).export(path, "labels", format=form, files_url="/files/")
    assert labels_in(collection.start().import_labels(path)) == labels


def test_a_picture_without_boxes_is_a_negative_only_after_a_review(points, tmp_path):
    images = [{"id": at, "file_name": f"images/{name}"} for at, name in enumerate(["007", "7"])]
    document = {"images": images, "categories": [{"id": 1, "name": "owl"}]}
    (path := tmp_path / "a.json").write_text(json.dumps(document))
    with pytest.raises(Invalid, match="at annotations: Field required"):
        points.start().import_labels(path)
    path.write_text(json.dumps(document | {"annotations": [{"image_id": 0, "category_id": 1}]}))
    assert labels_in(points.start().import_labels(path)) == (["007"], [])
    assert labels_in(points.start().import_labels(path, reviewed=True)) == (["007"], ["7"])
