"""Random histories of writes, rebuilds and restarts, against a dictionary."""

import shutil
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import orjson
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from tests.support.engine import ADMIN, Engine
from warmer.engine.access.lookup import read_collection
from warmer.engine.ranking import candidates
from warmer.schemas.items import Deletion, MetadataChanges
from warmer.schemas.sessions import Search

some_ids = st.sets(st.integers(0, 39).map(str), min_size=1, max_size=12).map(sorted)
tags = st.integers(0, 2)


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.engine = Engine(self.folder, exact_items=4, segment_items=24)
        self.engine.create(2)
        self.model = {}

    def teardown(self):
        try:
            self.read()
        finally:
            self.engine.close()
            shutil.rmtree(self.folder)

    @rule(ids=some_ids, seed=st.integers(0, 3), tag=tags)
    def upsert(self, ids, seed, tag):
        vectors = {
            i: np.random.default_rng([seed, int(i)]).random(2, np.float32).tolist() for i in ids
        }
        self.engine.put(vectors, metadata={"tag": tag})
        self.model |= {item_id: (vector, tag) for item_id, vector in vectors.items()}

    @rule(ids=some_ids, tag=tags)
    def retag(self, ids, tag):
        ids = [item_id for item_id in ids if item_id in self.model]
        changes = [{"id": item_id, "metadata": {"tag": tag}} for item_id in ids]
        self.engine.items.change_metadata(ADMIN, "c", MetadataChanges(items=changes))
        self.model |= {item_id: (self.model[item_id][0], tag) for item_id in ids}

    @rule(ids=some_ids)
    def delete(self, ids):
        self.engine.delete(ids)
        self.model = {key: value for key, value in self.model.items() if key not in ids}

    @rule(tag=tags)
    def delete_by_filter(self, tag):
        self.engine.items.delete(ADMIN, "c", Deletion(filter={"tag": tag}))
        self.model = {key: value for key, value in self.model.items() if value[1] != tag}

    @rule()
    def rebuild(self):
        self.engine.work("upkeep")

    @rule(ids=some_ids, tag=tags, early=st.booleans())
    def write_during_a_build(self, ids, tag, early):
        def write():
            self.delete(ids[:2])
            self.retag(ids[2:5], tag)
            self.upsert(ids[5:], 4, tag)
            self.read()

        def build(seconds, function, *arguments):
            if early:
                write()
            size = function(*arguments)
            if not early:
                write()
            return size

        if attempt := self.engine.take("upkeep"):
            with mock.patch.object(self.engine.indexer.builder, "run", build):
                self.engine.run(attempt)

    @rule()
    def restart(self):
        self.engine.restart()

    @rule()
    def lose_the_segments(self):
        shutil.rmtree(self.folder / "blobs" / "segments", ignore_errors=True)
        self.engine.restart()

    @rule()
    def let_an_hour_pass(self):
        self.engine.upkeep.run(time.time() + 3600)

    @rule()
    def read(self):
        engine = self.engine
        snapshot = engine.browsing.replica.snapshot(read_collection(engine.catalog, ADMIN, "c"))
        positions = snapshot.passing().positions()
        documents = map(orjson.loads, snapshot.documents(positions))
        vectors = snapshot.vectors(positions)["v"].tolist()
        held = [
            (d["id"], (v, d["metadata"]["tag"])) for d, v in zip(documents, vectors, strict=True)
        ]
        assert sorted(held) == sorted(self.model.items())
        assert engine.collections.get(ADMIN, "c").items == len(self.model)

        search = Search(query={"vectors": {"v": [0.5, 0.5]}}, filter={"tag": {"$ne": 0}}, limit=7)
        page = engine.rounds.search(ADMIN, "c", search)
        found = [hit.id for hit in page.results]
        while page.next_cursor:
            page = engine.rounds.search(
                ADMIN, "c", search.model_copy(update={"cursor": page.next_cursor})
            )
            found += [hit.id for hit in page.results]
        assert sorted(found) == sorted(key for key, (_, tag) in self.model.items() if tag)


@pytest.mark.filterwarnings("ignore::hypothesis.errors.HypothesisWarning")
def test_reads_always_match_the_model(monkeypatch):
    # So small that forty items need the index, and have a ranking past the head.
    for name, value in {"HEAD": 5, "CANDIDATES": 8, "LEAST_PER_PROBE": 6}.items():
        monkeypatch.setattr(candidates, name, value)
    options = settings(
        max_examples=30, stateful_step_count=40, derandomize=True, deadline=None, database=None
    )
    run_state_machine_as_test(History, settings=options)
