"""`warmer concepts`, `warmer collections`, `warmer items` and `warmer job`."""

import csv
import json

import pyarrow.parquet as pq
import pytest

from tests.client.samples import blobs, paint


@pytest.fixture
def points(warmer, run):
    collection = warmer.create_collection("c", dim=8)
    collection.upsert(range(30), blobs(30), [{"cluster": row % 3} for row in range(30)])
    run("concepts", "save", "c", "first", "--session", collection.start([0, 3], [1, 2]).id)
    return collection


def test_matches_go_on_from_the_last_revision(points, run):
    before = json.loads(run("concepts", "matches", "c", "first", "--json"))
    assert {int(hit["id"]) for hit in before["results"]} == set(range(0, 30, 3))
    written = points.upsert(["new", "other"], blobs(2))
    printed = run("concepts", "matches", "c", "first", "--since", before["revision"])
    assert [line.split()[0] for line in printed.splitlines()] == ["id", "new", "For"]
    assert f"--since {written.revision}." in printed
    cut_short = json.loads(run("concepts", "matches", "c", "first", "--json", "--limit", 10))
    assert cut_short["revision"] is None


def test_matches_are_exported(points, run, tmp_path):
    expected = [(hit.id, hit.probability) for hit in points.concept("first").matches()]
    for name in ("m.csv", "m.jsonl", "m.parquet"):
        assert "10 rows" in run("concepts", "matches", "c", "first", "--export", tmp_path / name)
    for rows in (
        csv.DictReader((tmp_path / "m.csv").read_text("utf-8-sig").splitlines()),
        map(json.loads, (tmp_path / "m.jsonl").read_text().splitlines()),
        pq.read_table(tmp_path / "m.parquet").to_pylist(),
    ):
        assert [(row["id"], float(row["probability"])) for row in rows] == expected
    assert ".csv" in run("concepts", "matches", "c", "first", "--export", "m.txt", code=1)


def test_a_concept_takes_a_cutoff_scores_files_and_is_downloaded(warmer, run, tmp_path):
    red, blue = paint(tmp_path / "red.png", "red"), paint(tmp_path / "blue.png", "blue")
    pictures = warmer.create_collection("p", preset="classic")
    pictures.upload([red, blue]).wait()
    session = pictures.start(red.name, blue.name)
    run("concepts", "save", "p", "red", "--session", session.id)
    run("concepts", "save", "p", "red", "--session", session.id, "--cutoff", 99, "--new-version")
    assert json.loads(run("concepts", "list", "p", "--json"))[0]["cutoff"] == 99

    (text := tmp_path / "text.png").write_text("no picture")
    command = ("concepts", "score", "p", "red", "--version", 1, red, blue)
    assert [line.split()[-1] for line in run(*command).splitlines()] == ["match", "yes", "no"]
    unread = json.loads(run(*command, text, "--json", code=1))[2]
    assert unread["id"] == str(text) and unread["error"]

    run("concepts", "onnx", "p", "red", tmp_path / "red.onnx")
    assert (tmp_path / "red.onnx").read_bytes() == pictures.concept("red").to_sklearn().onnx


def test_items_are_listed_and_deleted(points, run):
    listed = json.loads(run("items", "list", "c", "--filter", '{"cluster": 1}', "--json"))
    assert {int(item["id"]) for item in listed} == set(range(1, 30, 3))
    assert "There are more" in run("items", "list", "c", "--limit", 29)
    assert "no item 'x'" in run("items", "delete", "c", "0", "x", code=1)
    assert "either" in run("items", "delete", "c", code=1)
    assert "sets no condition" in run("items", "delete", "c", "--filter", "{}", code=1)
    assert "2 items" in run("items", "delete", "c", "0", "2")
    assert "10 items" in run("items", "delete", "c", "--filter", '{"cluster": 1}')
    assert points.info().items == 18


def test_a_collection_is_deleted_only_after_a_yes(points, run):
    run("collections", "delete", "c", code=1)
    assert run("collections", "list").splitlines()[1].split()[:2] == ["c", "30"]
    run("collections", "delete", "c", "--yes")
    assert json.loads(run("collections", "list", "--json")) == []


def test_a_job_is_waited_for_or_cancelled(points, warmer, run, folder):
    batch = points.start([0]).request_batch(3)
    assert run("job", batch.id, "--wait") == "batch: succeeded, 100% done.\n"
    files = dict.fromkeys(map(str, range(1000)), paint(folder / "a", "red"))
    long = warmer.create_collection("p", preset="classic").index_in_place(files)
    assert json.loads(run("job", long.id, "--cancel", "--json"))["status"] == "cancelled"
    assert "was cancelled" in run("job", long.id, "--wait", code=1)
