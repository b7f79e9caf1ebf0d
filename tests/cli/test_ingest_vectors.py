"""`warmer ingest` on files of vectors."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.client.samples import blobs
from tests.support.mock_encoders import DIM, of_sentence
from warmer.schemas import limits

IDS, VECTORS = ["007", "a/b c", "写真"], blobs(3)
ROWS = [
    {"id": i, "vector": v, "n": n}
    for n, (i, v) in enumerate(zip(IDS, VECTORS.tolist(), strict=True))
]
WRITERS = {
    "v.npz": lambda path: np.savez(path, ids=IDS, vectors=VECTORS, n=range(3)),
    "v.parquet": lambda path: pq.write_table(pa.Table.from_pylist(ROWS), path),
    "v.jsonl": lambda path: path.write_text("\n".join(map(json.dumps, ROWS))),
    "v.CSV": lambda path: path.write_text(
        "id,vector,n\n" + "".join('{id},"{vector}",{n}\n'.format(**row) for row in ROWS)
    ),
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_same_items(run, warmer, tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert "Loaded 3 rows" in run("ingest", "c", tmp_path / name, "--distance", "euclidean")
    collection = warmer.collection("c")
    assert collection.info().features["default"].distance == "euclidean"
    for row in ROWS:
        item = collection.item(row["id"])
        assert (item.vectors, item.metadata) == ({"default": row["vector"]}, {"n": row["n"]})


def test_it_returns_only_when_the_index_is_built(run, warmer, tmp_path):
    np.save(tmp_path / "v.npy", blobs(2500))
    assert "Waiting for the index" in run("ingest", "c", tmp_path / "v.npy")
    assert not warmer.collection("c").info().indexing


def test_features_distances_prefix_and_metadata(run, warmer, tmp_path):
    np.savez(tmp_path / "v.npz", ids=IDS, a=VECTORS, b=abs(VECTORS))
    (tmp_path / "m.csv").write_text("id,tag\n007,x\nlost,y\n")
    options = "--distance", "b=chi2", "--id-prefix", "p/", "--metadata", tmp_path / "m.csv"
    assert "fit no id, such as 'lost'" in run("ingest", "c", tmp_path / "v.npz", *options)
    collection = warmer.collection("c")
    assert [each.distance for each in collection.info().features.values()] == ["cosine", "chi2"]
    assert collection.item("p/007").metadata == {"tag": "x"}


TABLE = (
    "Выгрузка\nid^город^цена^thumbnail_url^parent^v0^v1\n"
    "a^Москва^10^/a.jpg^p^1^0\nb^Тверь^около 20^/b.jpg^p^0^1\nc^Сочи^30^/c.jpg^q^1^1\n"
)


def test_it_says_what_each_column_became_and_a_dry_run_sends_nothing(run, warmer, tmp_path):
    (tmp_path / "v.csv").write_text(TABLE, "cp1251")
    command = "ingest", "c", tmp_path / "v.csv", "--encoding", "cp1251", "--delimiter", "^"
    said = run(*command, "--dry-run").splitlines()
    assert said == [
        "Ids: 'id'.",
        "Vectors: 'v0' to 'v1' of length 2.",
        "Metadata: 'город', 'цена', 'thumbnail_url', 'parent'.",
        "Also the items' own fields: 'thumbnail_url', 'parent'.",
        "Warning: Skipped above the table: v.csv, line 1 ('Выгрузка').",
        "Warning: 'цена' holds numbers, but these stay text: v.csv, line 4 ('около 20').",
        "Would load 3 rows. Nothing was sent.",
    ]
    assert warmer.collections() == []
    assert run(*command, "--id-prefix", "x/").splitlines()[:6] == said[:6]
    item = warmer.collection("c").item("x/a")
    assert (item.thumbnail_url, item.parent, item.metadata["город"]) == ("/a.jpg", "x/p", "Москва")
    assert [each.id for each in warmer.collection("c").items({"цена": {"$gt": 15}})] == ["x/c"]


def test_a_dry_run_finds_what_the_server_would_refuse(run, tmp_path):
    np.save(tmp_path / "v.npy", [[1, 2], [0, 0]])
    assert "item '1'" in run("ingest", "c", tmp_path / "v.npy", "--dry-run", code=1)


def test_a_folder_of_shards(run, warmer, tmp_path):
    for at, row in enumerate(ROWS):
        pq.write_table(pa.Table.from_pylist([row]), tmp_path / f"part-{at}.parquet")
    assert "Loaded 3 rows" in run("ingest", "c", tmp_path)
    assert [item.id for item in warmer.collection("c").items()] == IDS


@pytest.mark.parametrize("command", [["ingest"], ["ingest", "--dry-run"], ["import"]])
def test_a_repeated_id_stops_the_load_before_any_row(run, warmer, folder, monkeypatch, command):
    monkeypatch.setattr(limits, "ITEMS_PER_WRITE", 1)
    (folder / "v.csv").write_text("file,time,v0,v1\na.wav,0,1,0\nb.wav,0,0,1\na.wav,5,1,1\n")
    said = run(*command, "c", folder / "v.csv", code=1)
    assert "v.csv, line 4: the id 'a.wav' is also that of v.csv, line 2" in said
    assert warmer.collections() == []
    assert " 3 rows. " in run(*command, "c", folder / "v.csv", "--id-column", "#")


def test_a_later_load_replaces_items_and_that_is_said(run, warmer, tmp_path):
    warmer.create_collection("c", features={"own": {"dim": 8}}).upsert(["a"], VECTORS[:1])
    np.savez(tmp_path / "v.npz", ids=["b", "a"], vectors=VECTORS[1:])
    assert "1 row replaced" in run("ingest", "c", tmp_path / "v.npz")
    assert warmer.collection("c").item("a").vectors["own"] == VECTORS[2].tolist()


@pytest.mark.parametrize(
    ("array", "options", "cause"),
    [
        (np.zeros((2, 8)), [], "item '0'"),
        (np.full((2, 8), np.nan), [], "row 0"),
        (np.ones(8), [], "Save a matrix"),
        (VECTORS, ["--distance", "l2"], "euclidean"),
        (VECTORS, ["--distance", "x=chi2"], "no feature 'x'"),
        (VECTORS, ["--preset", "classic"], "--preset is only for media"),
        (VECTORS, ["--metadata", "absent.csv"], "absent.csv"),
        (VECTORS, ["--api-key", "wrong"], "WARMER_API_KEY"),
        (VECTORS, ["--url", "localhost:1"], "http://"),
    ],
)
def test_a_refusal_is_one_line_and_leaves_nothing(run, warmer, tmp_path, array, options, cause):
    np.save(tmp_path / "v.npy", array)
    (line,) = run("ingest", "c", tmp_path / "v.npy", *options, code=1).splitlines()
    assert cause in line
    assert warmer.collections() == []


def test_a_collection_that_does_not_fit_is_refused(run, warmer, tmp_path):
    np.save(path := tmp_path / "v.npy", VECTORS)
    warmer.create_collection("short", dim=4)
    warmer.create_collection("other", dim=8)
    assert "of length 4" in run("ingest", "short", path, code=1)
    assert "uses cosine" in run("ingest", "other", path, "--distance", "euclidean", code=1)


def as_pandas_writes(path, vectors):
    rows = (f'{at},"{vector}"\n' for at, vector in enumerate(vectors.tolist()))
    path.write_text(",vector\n" + "".join(rows))


@pytest.mark.parametrize("command", ["ingest", "import"])
@pytest.mark.parametrize(("name", "save"), [("v.npy", np.save), ("v.csv", as_pandas_writes)])
def test_row_numbers_replace_no_other_item(run, warmer, folder, monkeypatch, command, name, save):
    monkeypatch.setattr(limits, "ITEMS_PER_WRITE", 2)
    collection, vectors = warmer.collection("c"), blobs(12)

    def load(rows, *options, code=0):
        save(folder / name, vectors[rows])
        return run(command, "c", folder / name, *options, code=code)

    load([0, 1, 2, 3])
    load([0, 1, 2, 3, 4])  # the same file, grown
    collection.delete_items([0, 1])
    revision = collection.info().revision
    for rows, first in (([7, 8, 9], "'2'"), ([0, 1, 2, 3, 9, 10], "'4'")):
        said = load(rows, code=1)
        assert f"the id {first}" in said and "--id-prefix" in said
    assert collection.info().revision == revision
    load([7, 8], "--id-prefix", "b/")
    stored = {each.id: collection.item(each.id).vectors["default"] for each in collection.items()}
    assert stored == dict(
        zip(["2", "3", "4", "b/0", "b/1"], vectors[[2, 3, 4, 7, 8]].tolist(), strict=True)
    )


@pytest.mark.parametrize("ids", [{}, {"ids": range(5)}], ids=["numbered", "named"])
def test_an_interrupted_load_is_finished_by_running_it_again(
    run, warmer, relay, tmp_path, monkeypatch, ids
):
    monkeypatch.setattr(limits, "ITEMS_PER_WRITE", 2)
    np.savez(tmp_path / "v.npz", vectors=(vectors := blobs(5)), **ids)
    relay.spoil("POST", "/items", None, (500, {}))
    command = "ingest", "c", tmp_path / "v.npz", "--url", relay.url
    assert "the first 2 rows are in" in run(*command, code=1)
    collection = warmer.collection("c")
    collection.delete_items([1])
    assert "Loaded 5 rows. 'c' has 5 items." in run(*command)
    assert [collection.item(at).vectors["default"] for at in range(5)] == vectors.tolist()


def test_a_new_collection_takes_a_dtype_and_keeps_it(run, warmer, tmp_path):
    np.save(tmp_path / "v.npy", VECTORS)
    run("ingest", "c", tmp_path / "v.npy", "--dtype", "float16")
    assert warmer.collection("c").item(1).vectors["default"] == np.float16(VECTORS[1]).tolist()
    said = run("ingest", "c", tmp_path / "v.npy", "--dtype", "float32", code=1)
    assert "as float16, not float32" in said


def test_a_text_encoder_is_given_to_a_collection_that_had_none(run, warmer):
    collection = warmer.create_collection("c", dim=DIM)
    collection.upsert(["a", "b"], [of_sentence("red hat"), of_sentence("green bag")])
    assert "now encodes sentences" in run("collections", "text-encoder", "c", "text")
    assert next(collection.search(text="green bag")).id == "b"
