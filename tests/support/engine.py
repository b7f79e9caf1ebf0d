"""The embedded engine in this process. Jobs run only when a test says so."""

import time
from contextlib import ExitStack

from tests.support.api import item
from warmer.schemas.collections import NewCollection
from warmer.schemas.items import Deletion, Upsert
from warmer.schemas.keys import Caller
from warmer.schemas.sessions import NewSession, PageOptions
from warmer.server import wiring
from warmer.server.settings import Settings
from warmer.storage.catalog import job_table

ADMIN = Caller()


def later(monkeypatch, seconds):
    """Move the clock on, and stop it there."""
    now = time.time() + seconds
    monkeypatch.setattr(time, "time", lambda: now)


class Engine(ExitStack):
    """Has the engine's use cases as attributes. The helpers work on the collection `c`."""

    def __init__(self, folder, **settings):
        super().__init__()
        self.settings = Settings(data=folder, queues=[], **settings)
        self.restart()

    def __getattr__(self, name):
        return getattr(self._engine, name)

    def restart(self):
        """Forget all that the process holds in memory."""
        self.close()
        self._engine = self.enter_context(wiring.embedded_engine(self.settings))
        # The child process that builds segments takes seconds to start.
        self.indexer.builder.run = lambda seconds, function, *arguments: function(*arguments)

    def take(self, queue):
        """An attempt at the next job, even if that is not due yet."""
        jobs = job_table.TABLE
        with self.catalog.write() as tx:
            waiting = jobs.c.status == "queued", jobs.c.kind != "sweep"
            tx.execute(jobs.update().where(*waiting).values(due_at=0))
        return self.runner.take(queue)

    def run(self, attempt):
        """Unlike the runner, this lets errors through."""
        self.runner.handlers[attempt.job.kind](attempt)

    def work(self, *queues):
        for queue in queues or ("imports", "batches", "exports", "upkeep"):
            while attempt := self.take(queue):
                self.run(attempt)

    def rows(self, table):
        with self.catalog.read() as connection:
            return connection.execute(table.select()).all()

    def create(self, dim, distance="euclidean"):
        features = {"v": {"dim": dim, "distance": distance}}
        self.collections.create(ADMIN, NewCollection(name="c", features=features))

    def put(self, vectors, **fields):
        """`vectors` is by id, or a sequence whose indexes are the ids."""
        pairs = vectors.items() if isinstance(vectors, dict) else enumerate(vectors)
        request = Upsert(items=[item(*pair, **fields) for pair in pairs])
        return self.items.upsert(ADMIN, "c", request)

    def delete(self, ids):
        return self.items.delete(ADMIN, "c", Deletion(ids=list(ids)))

    def session(self, **body):
        return self.sessions.create(ADMIN, "c", NewSession(**body)).id

    def page(self, session, limit=1000, cursor=None, exact=False):
        return self.rounds.ranking(ADMIN, session, PageOptions(limit=limit), cursor, exact)
