"""The client against a real server, and against an engine in this process."""

import csv
import subprocess
import sys
from itertools import islice

import numpy as np
import onnxruntime
import pytest

from tests.client.samples import blobs, paint
from warmer.client import (
    Conflict,
    Forbidden,
    Invalid,
    JobFailed,
    NotFound,
    Unauthorized,
    Warmer,
)

AWKWARD = ["a/b.jpg", "..", ".", "007", " x y ", "写真?#&=+%2F", "line\nbreak", "delete"]


@pytest.fixture
def warmer(either):
    return either


@pytest.fixture
def points(warmer):
    collection = warmer.create_collection("my points 1.0", dim=8)
    collection.upsert(range(90), blobs(), [{"cluster": np.int64(i % 3)} for i in range(90)])
    return collection


def clusters(hits):
    return {hit.metadata["cluster"] for hit in hits}


def test_a_whole_session(warmer, points, tmp_path):
    session = points.start(positive=[0])
    batch = session.batch(12, "random")
    right = [hit.id for hit in batch if hit.metadata["cluster"] == 0]
    assert clusters(session.label(right, {hit.id for hit in batch} - {*right}, limit=10)) == {0}
    assert session.progress().positives == 1 + len(right) == len(session.labelled().positive)
    counts = session.cutoff()
    assert session.export(tmp_path / "m.csv").rows == counts.confirmed + counts.predicted
    with (tmp_path / "m.csv").open(encoding="utf-8-sig") as file:
        assert {int(row["id"]) % 3 for row in csv.DictReader(file)} == {0}

    audit = session.audit(20)
    judged = [
        [item.id for item in audit.items if (int(item.id) % 3 == 0) is v] for v in (True, False)
    ]
    assert warmer.answer_audit(audit.id, *judged).estimate == warmer.audit(audit.id).estimate
    assert warmer.audit(audit.id).estimate.precision.high == 1

    session.undo()
    assert warmer.session(session.id).info().positive == ["0"]
    assert [each.id for each in points.sessions()] == [session.id]
    session.delete()
    with pytest.raises(NotFound):
        session.info()


def test_some_reservations_are_released_and_sessions_are_listed_by_use(points):
    older, newer = points.start(positive=[0]), points.start(positive=[1])
    held = [hit.id for hit in older.batch(5, reserve_seconds=600)]
    older.release([])
    older.release(held[:2])
    assert {hit.id for hit in older.batch(100, reserve_seconds=600)} & {*held} == {*held[:2]}
    older.label(held[:1])
    assert [each.id for each in points.sessions()] == [newer.id, older.id]
    assert [each.id for each in points.sessions(order="used_at")] == [older.id, newer.id]


def test_the_items_around_a_cutoff_and_the_timeline_of_a_file(warmer):
    collection, times = warmer.create_collection("c", dim=8), np.arange(30.0)[::-1]
    collection.upsert(range(30), blobs(30), parent=["a/b?.wav"] * 30, time=times, end=times + 1)
    session = collection.start([0, 3], [1, 2], reorder=False)
    ranked = list(session.ranking())
    found = session.cutoff((ranked[7].score + ranked[8].score) / 2, around=2)
    assert [hit.id for hit in found.above + found.below] == [hit.id for hit in ranked[6:10]]
    assert (found.predicted, len(found.above), session.cutoff().above) == (8, 2, [])

    parts = session.timeline("a/b?.wav")
    assert [(p.id, p.time, p.end) for p in parts] == [(str(29 - t), t, t + 1) for t in range(30)]
    likeliest = sorted(parts, key=lambda part: -part.probability)[:10]
    assert {int(part.id) % 3 for part in likeliest} == {0}


def test_pages_follow_each_other_to_the_end(points):
    whole = [hit.id for hit in points.search("10", page_size=1000)]
    assert sorted(whole) == sorted(str(i) for i in range(90) if i != 10)
    assert [hit.id for hit in points.search("10", page_size=40)] == whole
    assert [hit.id for hit in points.start("10").ranking(page_size=40)] == whole
    assert len(list(points.items({"cluster": 1}, page_size=7))) == 30


def test_settings_reach_the_server(points):
    assert clusters(islice(points.search(vector=np.eye(8)[2]), 20)) == {2}
    session = points.start(vector=np.eye(8)[2], filter={"cluster": 1}, candidates=np.arange(9))
    assert {hit.id for hit in session.ranking()} == {"1", "4", "7"}
    session.change(filter=None, vector=np.eye(8)[0])
    assert {hit.id for hit in islice(session.ranking(), 3)} == {"0", "3", "6"}
    assert session.change(vector=None).query is None


def test_any_id_comes_back(warmer):
    collection, vectors = warmer.create_collection("c", dim=8), blobs(len(AWKWARD))
    collection.upsert(AWKWARD, vectors, media_url=[f"/{i}" for i in range(len(AWKWARD))])
    for row, name in enumerate(AWKWARD):
        item = collection.item(name)
        assert (item.id, item.media_url) == (name, f"/{row}")
        assert item.vectors == {"default": vectors[row].tolist()}
    assert collection.delete_items("..").count == 1
    assert {item.id for item in collection.items()} == set(AWKWARD) - {".."}


@pytest.mark.parametrize("form", [np.asfortranarray, lambda a: a.astype(">f8"), np.ndarray.tolist])
def test_any_layout_of_an_array_gives_the_same_vectors(warmer, form):
    collection = warmer.create_collection("c", dim=8)
    collection.upsert(["c", "d", "e"], form(blobs(3)))
    assert collection.item("d").vectors["default"] == blobs(3)[1].tolist()


@pytest.mark.parametrize(("rows", "dim"), [(5001, 2), (450, 8192)])
def test_a_write_past_the_item_or_body_limit_is_split(warmer, rows, dim):
    collection = warmer.create_collection("c", dim=dim)
    vectors = np.random.default_rng(0).random((rows, dim), np.float32)
    assert collection.upsert(range(rows), vectors).count == rows
    assert collection.item(rows - 1).vectors["default"] == vectors[-1].tolist()
    assert collection.delete_items(range(rows)).count == rows


def test_metadata_changes_and_deletes(points):
    points.change_metadata({"0": {"tag": "x"}})
    points.change_metadata({"1": {"tag": "x"}}, replace=True)
    assert [points.item(i).metadata for i in (0, 1)] == [{"cluster": 0, "tag": "x"}, {"tag": "x"}]
    assert points.delete_matching({"tag": "x"}).count == 2
    assert points.upsert([], np.empty((0, 8))).count == 0
    assert points.wait_until_indexed().items == 88


def test_a_concept_scores_like_its_onnx_file(points, tmp_path):
    concept = points.start([0, 3, 6], [1, 2, 4, 5]).save_concept("first")
    vectors = blobs(1002)
    scores = concept.score(vectors)
    assert {row % 3 for row, score in enumerate(scores) if score.match} == {0}
    concept.save_onnx(tmp_path / "c.onnx")
    (theirs,) = onnxruntime.InferenceSession(tmp_path / "c.onnx").run(
        ["score"], {"default": vectors}
    )
    np.testing.assert_allclose(theirs.ravel(), [score.score for score in scores], atol=1e-3)
    revision = points.info().revision
    points.upsert(["new", "other"], vectors[:2])
    assert [hit.id for hit in points.concept("first").matches(since=revision)] == ["new"]
    concept.delete()
    assert points.concepts() == []


def test_features_are_switched(warmer, points):
    points.add_feature("spare", dim=3)
    points.abandon_feature("spare")
    points.add_feature("next", dim=2, distance="euclidean")
    points.put_feature_vectors("next", range(90), np.arange(180).reshape(90, 2))
    job = points.switch_features("next", drop="default")
    assert job.wait().features == warmer.job(job.id).wait().features == ["next"]
    assert points.item(1).vectors == {"next": [2, 3]}


def test_files_go_in_and_come_out(warmer, folder, tmp_path):
    pictures = warmer.create_collection("p", preset="classic")
    red, blue = paint(tmp_path / 'r"é\n.png', "red"), paint(folder / "b.png", "blue")
    assert pictures.upload([red], {red.name: {"metadata": {"n": 1}}}).wait().ingested == 1
    assert pictures.index_in_place({"sky/b": blue}).wait().ingested == 1
    pictures.index_in_place({7: blue}, {7: {"metadata": {"n": 7}}}).wait()
    assert pictures.item(7).metadata["n"] == 7 and pictures.delete_items(7).count == 1
    assert {source.id for source in pictures.sources()} == {red.name, "sky/b"}
    best = next(pictures.search(file=red))
    assert (best.id, best.metadata["n"]) == (red.name, 1)
    warmer.download(best.media_url, tmp_path / "back")
    assert (tmp_path / "back").read_bytes() == red.read_bytes()
    concept = pictures.start(red.name, "sky/b").save_concept("red")
    assert concept.score_file(red).score > concept.score_file(blue.read_bytes()).score
    pictures.add_feature("again", encoder="rgb_histogram")
    pictures.fill_feature("again").wait()
    assert len(pictures.item("sky/b").vectors["again"]) == 64


def test_a_job_that_does_not_succeed_raises(warmer, folder):
    pictures = warmer.create_collection("p", preset="classic")
    job = pictures.index_in_place(dict.fromkeys(map(str, range(1000)), paint(folder / "a", "red")))
    with pytest.raises(TimeoutError):
        job.wait(0.01)
    job.cancel()
    with pytest.raises(JobFailed, match="was cancelled"):
        job.wait()


@pytest.mark.parametrize(
    ("ids", "vectors", "metadata", "cause"),
    [
        (["a"], np.ones((2, 8)), None, "1 items, but 2 rows"),
        (["a"], np.ones((1, 8)), [{}, {}], "2 rows of 'metadata'"),
        (["a"], np.ones(8), None, r"shape \(items, dim\)"),
        (["a"], np.ones((1, 7)), None, "length 7, not 8"),
        (["a"], np.full((1, 8), 1e300), None, "'a'"),
        (["a", "b"], [[1], [1, 2]], None, "all of one length"),
        (["a", "a"], np.ones((2, 8)), None, "'a' is given twice"),
        (["a"], np.ones((1, 8)), [{"x": object()}], "cannot be sent as JSON"),
    ],
)
def test_bad_input_names_its_cause(warmer, ids, vectors, metadata, cause):
    collection = warmer.create_collection("c", dim=8)
    with pytest.raises(Invalid, match=cause):
        collection.upsert(ids, vectors, metadata)
    assert collection.info().items == 0


@pytest.mark.parametrize("name", ["", "..", "c/items/a"])
def test_a_name_never_reaches_another_route(warmer, name):
    with pytest.raises(Invalid):
        warmer.collection(name).delete()


@pytest.mark.parametrize("either", ["server"], indirect=True)
def test_keys_and_refusals(embedded, warmer, points, monkeypatch):
    created = warmer.create_key("search", filter={"cluster": 2})
    monkeypatch.setenv("WARMER_URL", embedded.url + "/")
    monkeypatch.setenv("WARMER_API_KEY", created.key + "\n")
    with Warmer() as reader:
        assert reader.whoami().key_id == created.id and len(warmer.keys()) == 2
        assert [each.items for each in reader.collections()] == [30]
        with pytest.raises(Forbidden):
            reader.collection(points.name).delete()
        warmer.revoke_key(created.id)
        with pytest.raises(Unauthorized):
            reader.whoami()
    with pytest.raises(Conflict):
        warmer.create_collection(points.name, dim=8)


@pytest.mark.parametrize(
    ("module", "unwanted"),
    [
        ("warmer.client", "sqlalchemy PIL pyarrow numpy pandas fastapi"),
        ("warmer.cli.main", "numpy httpx"),
    ],
)
def test_imports_stay_light(module, unwanted):
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert module in loaded and not set(unwanted.split()) & set(loaded)
