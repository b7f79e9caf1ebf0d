"""Imports, with their jobs run one by one in an order that the test chooses."""

import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from tests.engine.test_large_collections import sizes_of_segments
from tests.readers import test_shards as layouts
from tests.support.engine import ADMIN, Engine, later
from warmer.engine.jobs.attempts import InterruptedAttempt
from warmer.engine.loading import children, shard_jobs, spool
from warmer.learning.profile import SAMPLE_SIZE
from warmer.media.child_process import ChildCrashedError
from warmer.readers import intake
from warmer.readers.vector_files import open_vectors
from warmer.schemas import limits
from warmer.schemas.collections import FeatureSwitch, NewFeature
from warmer.schemas.imports import NewImport
from warmer.schemas.problems import Forbidden, Invalid
from warmer.storage.catalog import item_table, space_table, vector_table
from warmer.storage.features import Feature


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "root/in").mkdir(parents=True)
    return tmp_path / "root/in"


@pytest.fixture
def engine(folder, monkeypatch):
    """Its data lies under its media root. A commit takes two rows, and no child is started."""
    monkeypatch.setattr(intake, "CHUNK_ROWS", 2)
    monkeypatch.setattr(limits, "ITEMS_PER_WRITE", 2)
    monkeypatch.setattr(spool, "AHEAD_BYTES", 1000)
    with Engine(folder.parent / "data", media_roots=[folder.parent]) as engine:
        engine.vector_imports.readers.run = lambda _, function, *arguments: function(*arguments)
        engine.create(3)
        yield engine


def start(engine, path, **options):
    """Gives a function that reads the job."""
    job = engine.vector_imports.accept(ADMIN, "c", NewImport(path=str(path), **options))
    return partial(engine.jobs.get, ADMIN, job.id)


def finish(engine, job):
    while attempt := engine.take("imports"):
        engine.runner.run(attempt)
    return job()


def planned(engine, path):
    job = start(engine, path)
    engine.run(engine.take("imports"))
    return job


def stored(engine):
    """Each item's document and vector, in the order in which they were written."""
    vectors = {row: np.frombuffer(data, "f4") for row, _, data in engine.rows(vector_table.TABLE)}
    items = sorted(engine.rows(item_table.TABLE))
    return [json.loads(item.document) | {"v": vectors[item.row].tolist()} for item in items]


def write_lines(path, *rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


def numbered(folder, shards, rows):
    """Row i has no id, and the vector [i, 0, 1]."""
    for at in range(shards):
        write_lines(folder / f"{at}.jsonl", *([at * rows + i, 0.0, 1.0] for i in range(rows)))
    return [{"id": str(i), "v": [i, 0, 1]} for i in range(shards * rows)]


def untidy_tables(folder):
    for at in range(7):
        rows = "".join(f'r{at}-{i},"[{at}.5, {i}, 1]",Spain,a,{i}\n' for i in range(3))
        (folder / f"{at}.csv").write_text(f"A title\nid,vector,region,parent,time\n{rows}")


def bare_matrices(folder):
    for at in range(3):
        np.save(folder / f"part_{at}.npy", layouts.VECTORS[at : 2 * at + 1])


def bare_lines(folder):
    numbered(folder, 3, 3)


@pytest.mark.parametrize(
    "write",
    [
        *(layouts.spark, layouts.partitioned, layouts.saved_dataset, layouts.clip_retrieval),
        *(untidy_tables, bare_matrices, bare_lines),
    ],
)
def test_shards_give_the_items_and_notes_that_reading_the_whole_folder_gives(engine, folder, write):
    write(folder)
    result = finish(engine, start(engine, folder, id_prefix="p/")).result
    whole = open_vectors(folder)
    expected = [
        {"id": name, "v": vector.tolist(), **fields} | ({"metadata": metadata} if metadata else {})
        for each in intake.checked(whole, [Feature(0, "default", 3, "euclidean")], "p/")
        for name, vector, metadata, fields in zip(
            each.ids, each.vectors["default"], each.metadata, each.fields, strict=True
        )
    ]
    assert stored(engine) == expected
    assert (result.rows, result.replaced, result.columns) == (len(expected), 0, whole.columns())
    assert [note for note in result.notes if not note.startswith("Not read")] == whole.notes()
    assert result.shards == result.shards_done == len(whole.shards) > 1


def test_a_table_of_metadata_is_joined_and_what_is_left_over_is_named(engine, folder):
    layouts.spark(folder)
    (folder / "README.md").touch()
    (table := folder.parent / "tags.csv").write_text("file,tag\n11.jpg,x\nlost.jpg,y\n")
    result = finish(engine, start(engine, folder, metadata=str(table))).result
    assert stored(engine)[11]["metadata"] == {"year": 2024, "tag": "x"}
    assert result.notes == [
        "1 row of metadata fit no id, such as 'lost.jpg'.",
        "Not read, since they are hidden or no shards: 'README.md', '_temporary'.",
    ]


def test_an_id_that_two_shards_use_stops_the_import_before_any_row_is_in(engine, folder):
    for at in range(2):
        write_lines(folder / f"{at}.jsonl", *({"id": n, "vector": [at, n, 1]} for n in range(2)))
    job = finish(engine, start(engine, folder))
    assert job.error.startswith("1.jsonl, line 1: the id '0' is also that of 0.jsonl, line 1")
    assert job.status == "failed" and not stored(engine)
    assert finish(engine, start(engine, folder, id_column="#")).result.rows == 4
    assert [item["metadata"]["id"] for item in stored(engine)] == [0, 1, 0, 1]


def test_shards_are_written_in_order_though_a_later_is_read_first(engine, folder, monkeypatch):
    write_lines(folder / "0.jsonl", *({"id": name, "vector": [0.5, 0, 0]} for name in "aab"))
    write_lines(folder / "1.jsonl", {"id": "c", "vector": [1.5, 0, 0]})
    job, has_read, batches = planned(engine, folder), threading.Event(), children.batches

    def noticed(*arguments):
        yield from batches(*arguments)
        has_read.set()

    monkeypatch.setattr(children, "batches", noticed)
    first, second = engine.take("imports"), engine.take("imports")
    with ThreadPoolExecutor(1) as thread:
        waiting = thread.submit(engine.run, second)
        assert has_read.wait(60) and not stored(engine)
        engine.run(first)
    waiting.result()
    assert [item["id"] for item in stored(engine)] == ["a", "b", "c"]
    assert (job().status, job().result.rows, job().result.replaced) == ("succeeded", 4, 1)


def test_a_waiting_shard_makes_way_for_one_that_has_lost_its_worker(engine, folder, monkeypatch):
    expected, job = numbered(folder, 2, 3), planned(engine, folder)
    lost, waiting = engine.take("imports"), engine.take("imports")
    monkeypatch.setattr(shard_jobs, "UNATTENDED_SECONDS", 0)
    later(monkeypatch, 60)
    engine.runner.run(waiting)
    taken_over = engine.take("imports")
    assert taken_over.job.id == lost.job.id
    with pytest.raises(InterruptedAttempt):
        engine.run(lost)
    engine.run(taken_over)
    assert finish(engine, job).result.replaced == 0 and stored(engine) == expected


def test_it_goes_on_from_its_last_commit_however_often_a_shard_crashes(engine, folder, monkeypatch):
    expected, batches, skips = numbered(folder, 1, 7), children.batches, []

    def crashing(*arguments):
        skips.append(arguments[4])
        yield next(batches(*arguments))
        raise ChildCrashedError("crashed")

    monkeypatch.setattr(children, "batches", crashing)
    job = finish(engine, start(engine, folder))
    assert (job.status, job.progress, job.error) == ("succeeded", 1, None)
    assert skips == [0, 2, 4, 6] and job.result.replaced == 0 and stored(engine) == expected


def test_a_shard_that_always_crashes_fails_the_import(engine, folder):
    def crash(*_):
        raise ChildCrashedError("crashed")

    numbered(folder, 1, 1)
    job = planned(engine, folder)
    engine.vector_imports.readers.run = crash
    engine.runner.run(engine.take("imports"))
    assert (job().status, job().error) == ("running", "ChildLostError: reading 0.jsonl crashed")
    assert finish(engine, job).error == "4 attempts failed: ChildLostError: reading 0.jsonl crashed"


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"vector": [1e39, 0, 0]}, "1.jsonl, line 3: 1e+39 in the vector is not a finite number"),
        ({"vector": [1, 2]}, "1.jsonl, line 3: the vector has 2 values"),
        ({"id": "x" * 2000}, "an id may take at most 1024 bytes"),
        ({"n": 2**63}, "item 'bad': whole numbers must fit in 64 bits"),
    ],
)
def test_a_bad_row_leaves_exactly_the_rows_that_the_result_counts(engine, folder, bad, message):
    good = [{"id": name, "vector": [0.5, 1, 2]} for name in "abcde"]
    write_lines(folder / "0.jsonl", *good[:2])
    write_lines(folder / "1.jsonl", *good[2:4], good[0] | {"id": "bad"} | bad)
    write_lines(folder / "2.jsonl", good[4])
    job = finish(engine, start(engine, folder))
    assert job.status == "failed" and message in job.error
    assert job.result.rows == 4 and [item["id"] for item in stored(engine)] == list("abcd")


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([(2, 4)], "in has 'default' of length 4, but the collection 'c' takes 'v' of length 3"),
        ([(2, 3), (2, 4)], "v_1.npy has ids in None, 'v' of length 4, but v_0.npy has"),
        ([(0, 3)], "in holds no vectors."),
    ],
)
def test_files_that_do_not_fit_are_refused_before_any_row_is_in(engine, folder, shapes, message):
    for at, shape in enumerate(shapes):
        np.save(folder / f"v_{at}.npy", np.ones(shape))
    assert message in finish(engine, start(engine, folder)).error
    assert not stored(engine)


def test_of_two_numbered_files_at_once_only_one_gets_in(engine, folder):
    for name in (1, 2):
        np.save(folder / f"{name}.npy", np.full((3, 3), name))
    jobs = [start(engine, folder / f"{name}.npy") for name in (1, 2)]
    for attempt in [engine.take("imports") for _ in jobs]:  # both find the collection empty
        engine.run(attempt)
    assert [finish(engine, job).status for job in jobs] == ["succeeded", "failed"]
    assert "--id-prefix" in jobs[1]().error
    assert [item["v"] for item in stored(engine)] == [[1, 1, 1]] * 3


def test_a_taken_number_in_the_last_shard_stops_the_import_before_the_first(engine, folder):
    expected = numbered(folder, 3, 3)
    engine.put({"8": [5, 5, 5]})
    assert "the id '8' belongs" in finish(engine, start(engine, folder)).error
    assert len(stored(engine)) == 1
    engine.put({"8": [8, 0, 1]})
    assert finish(engine, start(engine, folder)).result.replaced == 1
    assert stored(engine) == [expected[8], *expected[:8]]


def test_a_file_that_changes_stops_the_import(engine, folder):
    expected, job = numbered(folder, 2, 2), planned(engine, folder)
    os.utime(folder / "1.jsonl", (1, 1))
    assert "1.jsonl' has changed since the import began" in finish(engine, job).error
    assert stored(engine) == expected[:2]


def test_a_switch_of_features_stops_the_import(engine, folder):
    numbered(folder, 1, 1)
    job = planned(engine, folder)
    engine.features.add(ADMIN, "c", NewFeature(name="other", dim=3))
    engine.features.request_switch(ADMIN, "c", FeatureSwitch(activate=["other"], drop=["v"]))
    engine.work("upkeep")
    assert "features have changed" in finish(engine, job).error and not stored(engine)


def test_cancelling_keeps_what_is_in_and_writes_no_more(engine, folder):
    expected, job = numbered(folder, 3, 2), planned(engine, folder)
    engine.run(engine.take("imports"))
    running = engine.take("imports")
    engine.jobs.cancel(ADMIN, job().id)
    engine.runner.run(running)
    assert (finish(engine, job).status, job().result.rows) == ("cancelled", 2)
    assert stored(engine) == expected[:2]


def test_only_the_roots_and_the_imports_folder_can_be_read(engine, folder, tmp_path):
    data = folder.parent / "data"
    for place in (tmp_path, data / "blobs/segments/1", data / "blobs/imports/default"):
        place.mkdir(parents=True, exist_ok=True)
        np.save(place / "v.npy", np.ones((1, 3)))
    (folder / "out.npy").symlink_to(tmp_path / "v.npy")
    (folder / "own.npy").symlink_to(data / "blobs/segments/1/v.npy")
    (data / "blobs/imports/default/own").symlink_to(data / "blobs/segments")
    for path in (
        *(tmp_path / "v.npy", tmp_path / "missing.npy", folder / "../../v.npy"),
        *(folder / "out.npy", folder / "own.npy", folder.parent, data / "catalog.sqlite"),
        *(
            "segments/1/v.npy",
            "imports/../segments/1",
            "imports/default/own/1/v.npy",
            "importsx",
            "v.npy",
        ),
    ):
        with pytest.raises(Forbidden):
            start(engine, path)
        with pytest.raises(Forbidden):
            start(engine, "imports/default/v.npy", metadata=str(path))
    with pytest.raises(Invalid, match="has no file"):
        start(engine, folder / "missing.npy")
    assert "out.npy' is not under a folder" in finish(engine, start(engine, folder)).error
    assert not stored(engine)


def test_a_link_that_takes_a_shards_place_is_not_followed(engine, folder, tmp_path):
    numbered(folder, 1, 1)
    job = planned(engine, folder)
    (folder / "0.jsonl").rename(tmp_path / "0.jsonl")
    (folder / "0.jsonl").symlink_to(tmp_path / "0.jsonl")
    assert "is not under a folder" in finish(engine, job).error and not stored(engine)


def test_merging_and_learning_wait_for_an_import_to_end_and_no_longer(folder):
    rows = SAMPLE_SIZE + 1
    for at, vectors in enumerate(np.random.default_rng(0).normal(size=(3, rows, 3))):
        np.save(folder / f"{at}.npy", vectors)
    settings = {"media_roots": [folder], "exact_items": 1000}
    with Engine(folder.parent / "data", **settings) as engine:
        engine.vector_imports.readers.run = lambda _, function, *arguments: function(*arguments)
        engine.create(3)
        planned(engine, folder)
        for _ in range(2):
            engine.run(engine.take("imports"))
            for _ in range(6):  # as if the next shard were slow to come
                engine.run(engine.take("upkeep"))
        assert sizes_of_segments(engine) == [rows, rows]
        assert not engine.rows(space_table.TABLE)

        engine.run(engine.take("imports"))
        engine.run(engine.runner.take("upkeep"))  # which takes only a job that is due
        engine.run(engine.take("upkeep"))
        assert sizes_of_segments(engine) == [3 * rows]
        assert len(engine.rows(space_table.TABLE)) == 1
