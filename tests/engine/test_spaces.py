"""The job that learns a collection's space, and what goes on while the space changes."""

import time

import numpy as np
import pytest

from tests.support.api import clusters, names
from tests.support.engine import ADMIN, Engine, later
from warmer.learning.gp import learned_space
from warmer.learning.profile import SAMPLE_SIZE
from warmer.schemas.sessions import NewBatch
from warmer.storage.catalog import collection_table, job_table, space_table

ITEMS = clusters(SAMPLE_SIZE + 200, kinds=20, spread=1.0)


@pytest.fixture
def engine(tmp_path):
    with Engine(tmp_path) as engine:
        engine.create(16)
        yield engine


def scored(page):
    return [(hit.id, hit.score) for hit in page.results]


def spaces(engine):
    return len(engine.rows(space_table.TABLE))


def test_cursors_and_batches_keep_their_space_while_a_new_one_is_learned(engine):
    engine.put(ITEMS)
    session = engine.session(positive=["0", "20"], negative=["1"])
    first, cursor = engine.page(session), engine.page(session, 1000).next_cursor
    second = engine.page(session, cursor=cursor)
    batches = [engine.batches.request(ADMIN, session, NewBatch())]
    engine.work("batches")
    batches.append(engine.batches.request(ADMIN, session, NewBatch()))
    before = engine.collections.get(ADMIN, "c")

    engine.work("upkeep")
    after = engine.collections.get(ADMIN, "c")
    assert (before.indexing, after.indexing, after.revision) == (True, False, before.revision)
    learned = scored(engine.page(session))
    assert learned != scored(first)
    engine.restart()
    assert scored(engine.page(session)) == learned
    assert scored(engine.page(session, cursor=cursor)) == scored(second)
    engine.work("batches")
    early, late = (engine.jobs.get(ADMIN, job.id).result for job in batches)
    assert early == late


def test_the_space_does_not_depend_on_ids_or_order(engine, tmp_path, monkeypatch):
    monkeypatch.setattr(learned_space, "MOST_SEARCHED", SAMPLE_SIZE + 100)
    engine.put(ITEMS)
    engine.work()
    with Engine(tmp_path / "other") as other:
        other.create(16)
        for rows in np.array_split(np.random.default_rng(0).permutation(len(ITEMS)), [2100]):
            other.put({f"x{row}": ITEMS[row] for row in rows})
            other.work()
        assert spaces(other) == 2
        theirs = other.page(other.session(positive=["x0"]), 50).results
    ours = engine.page(engine.session(positive=["0"]), 50).results
    assert [f"x{hit.id}" for hit in ours] == [hit.id for hit in theirs]
    assert [hit.score for hit in ours] == pytest.approx([hit.score for hit in theirs], abs=1e-6)


def test_a_job_that_is_run_late_does_not_wait_again_for_a_load_that_has_ended(engine, monkeypatch):
    engine.put(ITEMS[:2100])
    engine.put({row: ITEMS[row] for row in range(2100, 2200)})
    later(monkeypatch, 2)
    engine.run(engine.take("upkeep"))
    assert spaces(engine) == 1
    assert not engine.collections.get(ADMIN, "c").indexing


def test_a_load_ends_before_the_space_is_learned_and_old_spaces_go(engine, monkeypatch):
    later(monkeypatch, 0)
    engine.put(ITEMS[:SAMPLE_SIZE])
    assert not engine.collections.get(ADMIN, "c").indexing
    for start in (2048, 2100):
        engine.put({row: ITEMS[row] for row in range(start, start + 50)})
    engine.run(engine.take("upkeep"))
    assert spaces(engine) == 0
    engine.work()
    engine.delete(names(range(50)))
    engine.work()
    engine.upkeep.run()
    assert spaces(engine) == 2
    engine.upkeep.run(time.time() + 3600)
    assert [row.number for row in engine.rows(space_table.TABLE)] == [2]
    engine.collections.delete(ADMIN, "c")
    engine.work()
    assert spaces(engine) == 0


def test_a_collection_from_before_spaces_gets_one(engine):
    engine.put(ITEMS)
    with engine.catalog.write() as tx:
        tx.execute(job_table.TABLE.delete())
    assert engine.collections.get(ADMIN, "c").indexing
    engine.upkeep.run()
    engine.work()
    assert [row.space for row in engine.rows(collection_table.TABLE)] == [1]
    assert not engine.collections.get(ADMIN, "c").indexing


def test_undoing_cancels_a_tuning_that_has_not_ended(engine):
    engine.put(ITEMS[:200])
    engine.session(positive=names(range(0, 200, 20)), name="done")
    job = engine.tuner.request(ADMIN, "c")
    engine.tuner.undo(ADMIN, "c")
    engine.work()
    assert engine.jobs.get(ADMIN, job.id).status == "cancelled"
    assert engine.collections.get(ADMIN, "c").tuned_on == 0


def test_tuning_outlasts_a_newly_learned_space(engine):
    engine.put(ITEMS)
    engine.session(positive=names(range(1, 400, 20)), name="done")
    engine.tuner.request(ADMIN, "c")
    engine.work("exports", "upkeep")
    session = engine.session(positive=["0"])
    tuned = scored(engine.page(session, 50))
    engine.tuner.undo(ADMIN, "c")
    assert scored(engine.page(session, 50)) != tuned


def test_tuning_says_how_many_searches_past_its_limit_it_passed_over(tmp_path, monkeypatch):
    monkeypatch.setattr("warmer.schemas.limits.TUNED_SEARCHES", 2)
    with Engine(tmp_path / "data") as engine:
        engine.create(16)
        engine.put(clusters(50))
        for kind in range(3):
            engine.session(name=f"kind {kind}", positive=[str(i) for i in range(kind, 50, 5)])
        job = engine.tuner.request(ADMIN, "c")
        engine.work()
        result = engine.jobs.get(ADMIN, job.id).result
    assert (result.sessions, result.passed_over) == (2, 1)
