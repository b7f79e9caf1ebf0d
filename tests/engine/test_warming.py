"""What a process does before its first search."""

from tests.support.api import clusters
from tests.support.engine import Engine
from warmer.engine.sessions.warming import warm_up


def test_a_start_opens_the_collections_and_learns_their_profiles(tmp_path, monkeypatch):
    with Engine(tmp_path, exact_items=1500) as engine:
        engine.create(16)
        engine.put(clusters(3000))
        engine.work()
        session = engine.session(positive=["0"])
        engine.restart()
        warm_up(engine.rounds)
        monkeypatch.delattr("warmer.engine.index.opening.open_segment")
        monkeypatch.delattr("warmer.storage.catalog.profile_table.find")
        assert len(engine.page(session, 10).results) == 10
