import time

import numpy as np
import pytest

from tests.support.api import clusters, names
from tests.support.engine import ADMIN, Engine, later
from warmer.engine.access import tokens
from warmer.schemas import limits
from warmer.schemas.outcomes import NewConcept, NewExport
from warmer.schemas.problems import Busy, Conflict, Forbidden, NotFound, Unauthorized
from warmer.schemas.sessions import NewBatch
from warmer.schemas.tokens import NewToken
from warmer.storage.catalog import (
    erasure_table,
    example_table,
    job_table,
    profile_table,
    segment_table,
    tombstone_table,
    vector_table,
)
from warmer.storage.catalog.tables import TABLES

DAY = 86400


@pytest.fixture
def engine(tmp_path):
    with Engine(tmp_path, exact_items=100, tail_bytes=320 * 1000, max_queued_jobs=3) as engine:
        engine.create(16)
        yield engine


def blob_keys(engine):
    return [key for key, _ in engine.indexer.blobs.list("")]


def test_writes_are_refused_while_the_tail_is_full(engine):
    engine.put(clusters(1000))
    assert engine.collections.get(ADMIN, "c").indexing
    with pytest.raises(Busy):
        engine.put({"more": np.ones(16)})
    assert engine.delete(["0"]).count == 1
    engine.work()
    assert not engine.collections.get(ADMIN, "c").indexing
    assert engine.put({"more": np.ones(16)}).count == 1


def test_a_build_that_is_due_counts_as_indexing_until_it_fails(engine):
    engine.put(clusters(1000))
    with engine.catalog.write() as tx:
        tx.execute(job_table.TABLE.delete())  # as in a restored backup
    assert engine.collections.get(ADMIN, "c").indexing
    engine.upkeep.run()
    with engine.catalog.write() as tx:
        assert tx.execute(job_table.TABLE.update().values(status="failed")).rowcount == 1
    assert not engine.collections.get(ADMIN, "c").indexing


def test_an_erasure_is_kept_for_as_long_as_an_earlier_token_could_last(engine, monkeypatch):
    def user_of(token):
        return tokens.identify(engine.catalog, engine.grants.signer, token.token).user

    grant = NewToken(user="ann", collections="*", fields="*", expires_in=limits.TOKEN_SECONDS)
    old = engine.grants.create_token(ADMIN, grant)
    tokens.erase_user(engine.catalog, ADMIN, "ann")
    later(monkeypatch, limits.TOKEN_SECONDS - 600)
    engine.upkeep.run()
    with pytest.raises(Unauthorized, match="erased"):
        user_of(old)
    new = engine.grants.create_token(ADMIN, grant)
    later(monkeypatch, 601)
    engine.upkeep.run()
    assert (engine.rows(erasure_table.TABLE), user_of(new)) == ([], "ann")


def test_the_queue_of_jobs_is_bounded(engine):
    session = engine.session()
    first, *_ = (engine.batches.request(ADMIN, session, NewBatch()) for _ in range(3))
    with pytest.raises(Busy):
        engine.batches.request(ADMIN, session, NewBatch())
    assert engine.jobs.cancel(ADMIN, first.id).status == "cancelled"
    last = engine.batches.request(ADMIN, session, NewBatch())
    engine.work()
    assert [engine.jobs.get(ADMIN, job.id).status for job in (first, last)] == [
        "cancelled",
        "succeeded",
    ]


def test_segments_stay_few_and_their_old_files_go(engine):
    for step in range(40):
        engine.put({f"{step}/{i}": v for i, v in enumerate(clusters(100, seed=step))})
        engine.work()
        assert sum(record.live for record in engine.rows(segment_table.TABLE)) <= 4
    engine.upkeep.run(time.time() + 100)
    live = engine.rows(segment_table.TABLE)
    assert sum(record.size for record in live) == 4000
    assert {key.split("/")[2] for key in blob_keys(engine)} == {record.id for record in live}


def test_the_space_of_replaced_and_deleted_items_is_freed(engine):
    for seed in range(4):
        engine.put(clusters(200, seed=seed))
        engine.work()
    engine.delete(names(range(150)))
    engine.work()
    engine.upkeep.run()
    assert len(engine.rows(vector_table.TABLE)) == 800
    engine.upkeep.run(time.time() + 3600)
    assert len(engine.rows(vector_table.TABLE)) == 50
    assert [record.size for record in engine.rows(segment_table.TABLE)] == [50]
    assert (len(engine.rows(profile_table.TABLE)), engine.rows(tombstone_table.TABLE)) == (1, [])


def test_a_deleted_collection_leaves_nothing_behind(engine):
    engine.put(clusters(200))
    engine.exports.request(ADMIN, engine.session(positive=["0"]), NewExport())
    engine.work()
    engine.collections.delete(ADMIN, "c")
    engine.work()
    engine.upkeep.run()
    assert blob_keys(engine) == []
    assert {table.name for table in TABLES if engine.rows(table)} == {
        "installation",
        "jobs",
    }


def test_old_jobs_exports_and_idle_sessions_expire(engine, monkeypatch):
    engine.put(clusters(20))
    idle, used = engine.session(query={"item": "0"}), engine.session()
    job = engine.exports.request(ADMIN, idle, NewExport())
    engine.work()
    token = engine.jobs.get(ADMIN, job.id).result.url.split("/")[-1]
    assert engine.downloads.resolve(token).size

    later(monkeypatch, 20 * DAY)
    with pytest.raises(Forbidden, match="expired"):
        engine.downloads.resolve(token)
    engine.page(used)
    later(monkeypatch, 20 * DAY)
    engine.upkeep.run()
    assert engine.sessions.get(ADMIN, used).id == used
    for use_case, name in ((engine.sessions.get, idle), (engine.jobs.get, job.id)):
        with pytest.raises(NotFound):
            use_case(ADMIN, name)
    assert blob_keys(engine) == []


def test_a_cursor_lasts_for_its_stated_time(engine, monkeypatch):
    engine.put(clusters(20))
    session = engine.session(positive=["0"])
    later(monkeypatch, 0)
    cursor = engine.page(session, 5).next_cursor
    engine.delete(["0"])
    later(monkeypatch, limits.CURSOR_SECONDS - 1)
    engine.upkeep.run()
    engine.restart()
    assert len(engine.page(session, cursor=cursor).results) == 14
    later(monkeypatch, 1)
    with pytest.raises(Conflict, match="expired"):
        engine.page(session, cursor=cursor)


def test_a_concepts_examples_go_with_the_last_thing_that_needs_them(engine):
    engine.put(clusters(20))
    request = NewConcept(name="mine", session=engine.session(positive=["0"], negative=["1"]))
    engine.concepts.save(ADMIN, "c", request)
    session = engine.session(concept="mine", negative=["2"])
    engine.concepts.save(ADMIN, "c", NewConcept(name="mine", session=session))

    def left():
        engine.upkeep.run()
        return len(engine.rows(example_table.TABLE))

    assert left() == 2 + 3
    engine.concepts.delete(ADMIN, "c", "mine")
    assert left() == 2
    engine.sessions.delete(ADMIN, session)
    assert left() == 0
