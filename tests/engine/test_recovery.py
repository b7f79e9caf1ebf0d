"""States that must mend themselves: damaged segments, miscounted tails and failed jobs."""

import shutil

import numpy as np
import pytest

from tests.cluster.commands import warmer
from tests.support.api import clusters
from tests.support.engine import ADMIN, Engine, later
from warmer.engine.index import replica
from warmer.schemas.collections import FeatureSwitch, FeatureVectors, NewFeature
from warmer.schemas.outcomes import NewConcept
from warmer.schemas.problems import Unavailable
from warmer.storage.catalog import (
    collection_table,
    concept_table,
    job_table,
    segment_table,
    vector_table,
)

SETTINGS = {"exact_items": 100, "tail_bytes": 400_000}
HEAVY = {"text": "x" * 20_000}
DAMAGES = {
    "halved": lambda data: data[: len(data) // 2],
    "emptied": lambda data: b"",
    "removed": lambda data: None,
    "one bit": lambda data: data[:-1] + bytes([data[-1] ^ 1]),
}


@pytest.fixture
def engine(tmp_path):
    with Engine(tmp_path / "data", **SETTINGS) as engine:
        engine.create(16)
        yield engine


@pytest.fixture
def session(engine):
    """On 200 items, all in one segment."""
    engine.put(clusters(200), metadata={"kind": "a"})
    engine.work()
    return engine.session(positive=["0"], filter={"kind": "a"})


def ranking(engine, session):
    return [hit.id for hit in engine.page(session, 50).results]


def live(engine):
    return [record for record in engine.rows(segment_table.TABLE) if record.live]


def folder_of(engine, record):
    return engine.settings.data / "blobs" / "segments" / str(record.collection_id) / record.id


def spoil(path, damage):
    """As a new file, since this process may still have the old one mapped."""
    data = DAMAGES[damage](path.read_bytes())
    path.unlink()
    if data is not None:
        path.write_bytes(data)


def change(engine, table, **values):
    with engine.catalog.write() as tx:
        assert tx.execute(table.update().values(**values)).rowcount


def assert_mends_itself(engine, session, expected, damaged):
    engine.replica.forget(damaged.collection_id)
    assert ranking(engine, session) == expected
    engine.work()
    (rebuilt,) = live(engine)
    assert (rebuilt.id != damaged.id, rebuilt.size) == (True, 200)
    assert ranking(engine, session) == expected


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_segment_is_rebuilt_whichever_file_is_damaged(engine, session, damage):
    expected = ranking(engine, session)
    names = [path.name for path in folder_of(engine, *live(engine)).iterdir()]
    assert {"index.faiss", "documents"} < set(names)
    for name in names:
        (record,) = live(engine)
        spoil(folder_of(engine, record) / name, damage)
        assert_mends_itself(engine, session, expected, record)


def test_a_segment_without_a_manifest_serves_until_it_is_replaced(engine, session):
    expected, (old,) = ranking(engine, session), live(engine)
    change(engine, segment_table.TABLE, manifest=None)
    engine.restart()
    assert (ranking(engine, session), live(engine)[0].id) == (expected, old.id)
    engine.upkeep.run()
    engine.work()
    (new,) = live(engine)
    assert new.id != old.id and new.manifest["files"]


def test_an_older_segment_answers_filters_for_which_it_has_no_terms(engine, session):
    (old,) = live(engine)
    np.save(path := folder_of(engine, old) / "new.npy", np.zeros(1, np.int64))
    path.replace(path.with_name("term_offsets.npy"))
    change(engine, segment_table.TABLE, manifest=None)
    engine.restart()
    newer = engine.session(filter={"$id": {"$prefix": "19"}, "kind": {"$words": "A"}})
    assert (len(ranking(engine, newer)), live(engine)[0].id) == (11, old.id)


def test_a_file_that_is_cut_short_is_noticed_without_a_manifest(engine, session):
    expected = ranking(engine, session)
    names = [path.name for path in folder_of(engine, *live(engine)).iterdir()]
    # No segment without a manifest has the files of the columns that came with keys.
    for name in (each for each in names if not each.startswith(("id_hash", "parent_"))):
        (record,) = live(engine)
        change(engine, segment_table.TABLE, manifest=None)
        spoil(folder_of(engine, record) / name, "halved")
        assert_mends_itself(engine, session, expected, record)


def test_a_segment_of_a_later_format_is_left_for_the_servers_that_know_it(engine, session):
    (record,) = live(engine)
    change(engine, segment_table.TABLE, manifest=record.manifest | {"version": 99})
    engine.restart()
    with pytest.raises(Unavailable, match="a newer Warmer"):
        engine.page(session)
    assert live(engine)[0].id == record.id


def load_heavy_items(engine, monkeypatch):
    """Too few for a segment by their number, and too heavy for a tail by their metadata."""
    monkeypatch.setattr(replica, "LEAST_TAIL_BYTES", 0)
    for start in range(0, 80, 10):
        engine.put({start + i: v for i, v in enumerate(clusters(10, seed=start))}, metadata=HEAVY)
        engine.work()


def assert_answers_after_its_jobs(engine):
    engine.work()
    assert len(engine.page(engine.session(positive=["0"])).results) == 79


def test_heavy_metadata_is_indexed_after_a_restore(engine, monkeypatch, tmp_path):
    load_heavy_items(engine, monkeypatch)
    warmer("backup", tmp_path / "backup", "--data", engine.settings.data)
    warmer("restore", tmp_path / "backup", "--data", tmp_path / "restored")
    with Engine(tmp_path / "restored", **SETTINGS) as restored:
        assert restored.collections.get(ADMIN, "c").indexing
        restored.upkeep.run()
        assert_answers_after_its_jobs(restored)


def switch_to_another_feature(engine):
    engine.features.add(ADMIN, "c", NewFeature(name="w", dim=16))
    rows = [{"id": str(i), "vector": v.tolist()} for i, v in enumerate(clusters(80))]
    engine.features.put_vectors(ADMIN, "c", "w", FeatureVectors(items=rows))
    engine.features.request_switch(ADMIN, "c", FeatureSwitch(activate=["w"], drop=["v"]))


def test_heavy_metadata_is_indexed_after_a_switch_of_features(engine, monkeypatch):
    load_heavy_items(engine, monkeypatch)
    switch_to_another_feature(engine)
    assert_answers_after_its_jobs(engine)


def miscount_the_tail(engine):
    """As a restore by release 1dd5380 leaves it."""
    with engine.catalog.write() as tx:
        tx.execute(segment_table.TABLE.delete())
    change(engine, collection_table.TABLE, indexed_revision=0, tail_rows=80)
    engine.restart()


def test_a_read_queues_the_build_that_a_miscounted_tail_hides(engine, monkeypatch):
    load_heavy_items(engine, monkeypatch)
    miscount_the_tail(engine)
    with pytest.raises(Unavailable, match="being rebuilt"):
        engine.page(engine.session(positive=["0"]))
    assert_answers_after_its_jobs(engine)


@pytest.mark.parametrize(("kind", "vectors_left"), [("purge", 0), ("drop_feature", 80)])
def test_a_clean_up_that_has_failed_is_queued_again(engine, kind, vectors_left):
    engine.put(clusters(80))
    if kind == "purge":
        engine.collections.delete(ADMIN, "c")
    else:
        switch_to_another_feature(engine)
        engine.run(engine.take("upkeep"))
    attempt = engine.take("upkeep")
    assert attempt.job.kind == kind
    with engine.catalog.write() as tx:
        attempt.fail(tx, "a fault that has since been mended")
    engine.upkeep.run()
    engine.work()
    assert len(engine.rows(vector_table.TABLE)) == vectors_left


def test_a_permanent_error_of_the_database_fails_its_job(tmp_path):
    with Engine(tmp_path, job_attempts=2, **SETTINGS) as engine:
        engine.create(16)
        engine.put(clusters(200))
        with engine.catalog.write() as tx:
            tx.exec_driver_sql("ALTER TABLE segments DROP COLUMN index_kind")
        for _ in range(3):
            engine.runner.run(engine.take("upkeep"))
        (job,) = engine.rows(job_table.TABLE)
        assert job.status == "failed" and "index_kind" in job.error
        assert "SELECT" not in job.error


def check(engine, status=0):
    variables = {f"WARMER_{name.upper()}": str(value) for name, value in SETTINGS.items()}
    return warmer("check", "--data", engine.settings.data, env=variables, status=status)


def test_check_says_what_it_has_mended(engine, session, monkeypatch):
    expected, (record,) = ranking(engine, session), live(engine)
    assert check(engine) == "Nothing is wrong."
    folder = folder_of(engine, record)
    shutil.copytree(folder, folder.with_name("left-by-a-crash"))
    spoil(folder / "documents", "emptied")
    change(engine, collection_table.TABLE, item_count=7)
    later(monkeypatch, 7200)

    said = " ".join(check(engine).split())
    assert "it has 200 items, not 7" in said
    assert f"segment {record.id} is queued for a rebuild, as its file documents has 0 bytes" in said
    assert said.endswith("Mended 3 faults.")
    assert not folder.with_name("left-by-a-crash").exists()
    engine.work()
    assert ranking(engine, session) == expected
    assert check(engine) == "Nothing is wrong."


def test_check_queues_an_overdue_build(engine, monkeypatch):
    load_heavy_items(engine, monkeypatch)
    miscount_the_tail(engine)
    assert "overdue" in check(engine)
    assert_answers_after_its_jobs(engine)


def test_check_names_what_it_cannot_mend(engine, session):
    engine.concepts.save(ADMIN, "c", NewConcept(name="mine", session=session))
    change(engine, concept_table.TABLE, model=b"PK")
    vectors = vector_table.TABLE
    with engine.catalog.write() as tx:
        tx.execute(vectors.delete().where(vectors.c.row == engine.rows(vectors)[7].row))
    said = " ".join(check(engine, status=1).split())
    assert "the concept 'mine' cannot be read" in said
    assert "send them again: '7'." in said
    assert said.endswith("could not mend 2.")


def test_check_reports_a_damaged_catalog(engine, session):
    engine.close()
    with (engine.settings.data / "catalog.sqlite").open("r+b") as file:
        file.seek(-5 * 8192, 2)
        file.write(bytes(3 * 8192))
    assert "restore a backup" in " ".join(check(engine, status=1).split())
