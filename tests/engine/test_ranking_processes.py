"""First pages that child processes work out, beside those of the parent."""

import time
from concurrent.futures import Future
from threading import Timer

import pytest
from tenacity import retry, stop_after_delay, wait_fixed

from tests.support.api import clusters
from tests.support.engine import ADMIN, Engine
from warmer.engine.ranking import processes
from warmer.engine.sessions.warming import warm_up
from warmer.schemas.sessions import LabelRound, Search

patiently = retry(stop=stop_after_delay(120), wait=wait_fixed(0.1), reraise=True)


@pytest.fixture
def engine(tmp_path):
    with Engine(tmp_path, exact_items=1500, ranking_processes=1) as engine:
        engine.create(16)
        engine.put(clusters(3000), metadata={"kind": "old"})
        engine.work()
        yield engine


def test_a_child_gives_the_parents_pages_and_its_death_costs_no_round(engine, monkeypatch):
    pool, made_here, page = engine.rounds.processes, [], processes.page
    monkeypatch.setattr(processes, "page", lambda *given: made_here.append(1) or page(*given))
    request = Search(positive=["0", "5"], negative=["1"], limit=30, explain=True)

    def search():
        made_here.clear()
        return engine.rounds.search(ADMIN, "c", request)

    @patiently
    def by_a_child():
        found = search()
        assert not made_here
        return found

    alone = search()
    for _ in range(processes.CROWD + 1):
        search()
    assert not pool._children

    with pool._counted():  # as if another round were running
        crowded = by_a_child()
        assert crowded.results == alone.results
        onward = request.model_copy(update={"cursor": crowded.next_cursor})
        assert len(engine.rounds.search(ADMIN, "c", onward).results) == 30

        engine.delete([alone.results[0].id])
        engine.put({"new": clusters(1)[0]}, metadata={"kind": "new"})
        session = engine.session(positive=["0"], filter={"kind": "new"})
        made_here.clear()
        reply = engine.rounds.label(ADMIN, session, LabelRound(negative=["1"]))
        assert ([hit.id for hit in reply.results], reply.version, made_here) == (["new"], 2, [])
        assert alone.results[0].id not in [hit.id for hit in by_a_child().results]

        (child,) = pool._children
        child.work = Future()  # as if it were busy
        monkeypatch.setattr(processes, "PATIENCE_SECONDS", 0.01)
        assert len(search().results) == 30 and made_here
        monkeypatch.setattr(processes, "PATIENCE_SECONDS", 120)
        Timer(0.1, child.work.set_result, [None]).start()
        assert len(search().results) == 30 and not made_here

        ((worker,),) = [
            child.pool._pool_manager.worker_manager.workers.values() for child in pool._children
        ]
        worker.kill()
        assert len(search().results) == 30


def test_idle_children_are_ended(engine, monkeypatch):
    pool = engine.rounds.processes
    with pool._counted():
        for _ in range(processes.CROWD):
            engine.rounds.search(ADMIN, "c", Search(positive=["0"]))
    pool.stop_idle()
    (child,) = pool._children
    child.used_at = time.monotonic() - processes.IDLE_SECONDS - 1
    pool.stop_idle()
    assert (pool._children, child.pool.active) == ([], False)


def test_a_start_opens_the_collections_and_learns_their_profiles(engine, monkeypatch):
    session = engine.session(positive=["0"])
    engine.restart()
    warm_up(engine.rounds)
    monkeypatch.delattr("warmer.engine.index.opening.open_segment")
    monkeypatch.delattr("warmer.storage.catalog.profile_table.find")
    assert len(engine.page(session, 10).results) == 10
