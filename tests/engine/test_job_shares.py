"""Real runners on both databases, with jobs that last until the test ends them."""

import queue
import threading
from collections import defaultdict
from contextlib import closing
from typing import get_args

import pytest

from warmer.engine.jobs.attempts import Handler
from warmer.engine.jobs.inputs import JobInput, Queue
from warmer.engine.use_cases import Engine
from warmer.schemas.collections import NewCollection
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Busy
from warmer.server.settings import Settings
from warmer.storage.blobs import FolderBlobs
from warmer.storage.catalog import collection_table
from warmer.storage.catalog.database import Catalog
from warmer.storage.indexes.faiss import FaissIndex


class Worker:
    def __init__(self, engine, name):
        self.engine, self.started, self.ends = engine, queue.Queue(), defaultdict(threading.Event)
        self.queue = name
        self.input = type("Input", (JobInput,), {"kind": "test", "queue": self.queue})
        self.runner = engine.new_runner([name])
        self.runner.handlers["test"] = Handler(self.input, self.run)

    def run(self, attempt, _):
        self.started.put(attempt.job.id)
        self.ends[attempt.job.id].wait(60)
        with self.engine.catalog.write() as tx:
            attempt.succeed(tx)

    def submit(self, *names):
        """A name is a tenant, a key and a number. The key `-` stands for the system."""
        for name in names:
            caller = Caller(tenant=name[0], key_id=name[1])
            if not self.engine.collections.list_all(caller).collections:
                request = NewCollection(name="c", features={"v": {"dim": 1}})
                self.engine.collections.create(caller, request)
            self.ends[name].clear()
            with self.engine.catalog.write() as tx:
                collection = collection_table.by_name(tx, caller.tenant, "c", False)
                owner = None if name[1] == "-" else caller
                self.engine.jobs.enqueue(tx, collection.id, self.input(), caller=owner, job_id=name)
            self.runner.wake(self.queue, name)

    def next_started(self, count=1):
        return {self.started.get(timeout=30) for _ in range(count)}


@pytest.fixture(params=["sqlite", "postgresql"])
def worker(request, tmp_path):
    if request.param == "sqlite":
        catalog = Catalog.in_folder(tmp_path)
    else:
        catalog = Catalog(request.getfixturevalue("postgres").new_database())
    catalog.migrate()
    settings = Settings(scratch=tmp_path, threads=1, max_queued_jobs=6)
    engine, made = Engine(settings, catalog, FolderBlobs(tmp_path), FaissIndex()), []

    def start(name):
        made.append(Worker(engine, name))
        made[-1].runner.start()
        return made[-1]

    with closing(catalog), closing(engine):
        yield start
        engine.stopping.set()
        for each in made:
            for end in each.ends.values():
                end.set()
            each.runner.join(30)


def test_long_jobs_delay_no_other_tenant_on_any_queue(worker):
    for number, name in enumerate(get_args(Queue)):
        jobs, key = worker(name), "-" if name == "upkeep" else "x"
        backlog = [f"a{key}{number}{n}" for n in range(5)]
        at_once = 2 if name == "imports" else 1
        jobs.submit(*backlog)
        assert jobs.next_started(at_once) == set(backlog[:at_once])
        others = [f"b{key}{number}"] + ([] if name == "upkeep" else [f"ay{number}"])
        jobs.submit(*others)
        assert jobs.next_started(len(others)) == set(others)


def test_more_tenants_than_places_take_turns_and_each_keeps_its_order(worker):
    jobs = worker("upkeep")
    jobs.submit("a-1", "a-2", "a-3", "b-1", "b-2", "c-1")
    assert jobs.next_started(2) == {"a-1", "b-1"}
    for ending, following in [("a-1", "c-1"), ("b-1", None), ("c-1", None)]:
        jobs.ends[ending].set()
        assert following is None or jobs.next_started() == {following}
    assert jobs.next_started(2) == {"a-2", "b-2"}


def test_a_key_that_fills_the_queue_leaves_room_for_its_tenants_other_keys(worker):
    jobs = worker("exports")
    jobs.engine.stopping.set()
    jobs.runner.join(30)
    jobs.submit(*(f"ax{n}" for n in range(6)))
    with pytest.raises(Busy, match="too many of your jobs"):
        jobs.submit("ax6")
    jobs.submit("ay0", "ay1", "ay2", "bx0")
    with pytest.raises(Busy, match="too many of your jobs"):
        jobs.submit("ay3")
