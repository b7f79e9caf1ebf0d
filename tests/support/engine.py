"""The embedded engine in this process. Jobs run only when a test says so."""

from contextlib import ExitStack
from dataclasses import replace

from tests.support.api import item
from warmer.cli import wiring
from warmer.cli.settings import Settings
from warmer.engine import collections, items, rounds, sessions
from warmer.engine.attempts import claim
from warmer.engine.memo import Memo
from warmer.engine.snapshots import Slots
from warmer.schemas.collections import NewCollection
from warmer.schemas.items import Deletion, Upsert
from warmer.schemas.keys import Caller
from warmer.schemas.sessions import NewSession, PageOptions
from warmer.storage import tables
from warmer.worker.tasks import HANDLERS


class InPlace:
    """Stands in for the child process that builds segments, which takes seconds to start."""

    def run(self, seconds, function, *arguments):
        return function(*arguments)

    def rest(self):
        pass

    def close(self):
        pass


class Engine(ExitStack):
    """`engine(use_case, ...)` calls it as an admin. The helpers work on the collection `c`."""

    def __init__(self, folder, **settings):
        super().__init__()
        settings = Settings(data=folder, queues=[], **settings)
        self.resources = self.enter_context(wiring.embedded_engine(settings))
        self.resources.builder = InPlace()

    def __call__(self, use_case, *arguments):
        return use_case(self.resources, Caller(), *arguments)

    def restart(self):
        """Forget all that a replica holds."""
        self.resources = replace(self.resources, slots=Slots(), memo=Memo())

    def claim(self, queue):
        with self.resources.catalog.write() as tx:
            waiting = tables.jobs.c.status == "queued", tables.jobs.c.kind != "sweep"
            tx.execute(tables.jobs.update().where(*waiting).values(due_at=0))
        return claim(self.resources, queue, [])

    def work(self, *queues):
        for queue in queues or ("imports", "batches", "exports", "upkeep"):
            while attempt := self.claim(queue):
                HANDLERS[attempt.job.kind](self.resources, attempt)

    def rows(self, table):
        with self.resources.catalog.read() as connection:
            return connection.execute(table.select()).all()

    def create(self, dim, distance="euclidean"):
        self(
            collections.create,
            NewCollection(name="c", features={"v": {"dim": dim, "distance": distance}}),
        )

    def put(self, vectors, **fields):
        """`vectors` is by id, or a sequence whose indexes are the ids."""
        pairs = vectors.items() if isinstance(vectors, dict) else enumerate(vectors)
        return self(items.upsert, "c", Upsert(items=[item(*pair, **fields) for pair in pairs]))

    def delete(self, ids):
        return self(items.delete, "c", Deletion(ids=list(ids)))

    def session(self, **body):
        return self(sessions.create, "c", NewSession(**body)).id

    def page(self, session, limit=1000, cursor=None, exact=False):
        return self(rounds.ranking, session, PageOptions(limit=limit), cursor, exact)
