"""The job of one shard of an import. Shards are read side by side, and written in their order.

So the collection ends up as if one process had gone through the files: after a failure, exactly
the first so many rows are in. Each commit also records in the import how far it has come, which
is where the next attempt goes on.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from warmer.engine.access.lookup import living_collection, lock_collection
from warmer.engine.access.roots import Roots
from warmer.engine.collections.items import check_no_clash
from warmer.engine.collections.spaces import learn_space_now
from warmer.engine.collections.writes import Entry, Write, check_room
from warmer.engine.index.sizes import IndexSizes
from warmer.engine.jobs.attempts import Attempt, InterruptedAttempt
from warmer.engine.jobs.inputs import part_id, whole_id
from warmer.engine.jobs.queue import JobQueue
from warmer.engine.jobs.results import StoredImport
from warmer.engine.loading import children
from warmer.engine.loading.children import Batch
from warmer.engine.loading.inputs import SHARDS_QUEUED, ImportInput, ShardInput
from warmer.engine.loading.locations import Locations
from warmer.engine.loading.spool import POLL_SECONDS, Spool, spooled
from warmer.media.child_process import ChildLostError, ChildPool
from warmer.readers.reading import joined_notes
from warmer.schemas.problems import Busy, Conflict
from warmer.storage.blobs import Blobs
from warmer.storage.catalog import job_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Catalog, Connection
from warmer.storage.features import Feature

UNATTENDED_SECONDS = 3.0  # a free worker takes a due job well within this time
TURN_POLL_SECONDS = 0.05
INDEX_POLL_SECONDS = 0.1
CANCEL_POLL_SECONDS = 0.5


def features_of(collection: Collection, ids: Sequence[int]) -> list[Feature]:
    known = {feature.id: feature for feature in collection.all_features}
    if not {feature.id for feature in collection.features} <= set(ids) <= known.keys():
        raise Conflict("the collection's features have changed since the import began")
    return [known[each] for each in ids]


def entries_of(batch: Batch) -> list[Entry]:
    """One for each id. The plan has found that rows with one id are copies."""
    rows = zip(*batch.vectors.values(), strict=True)
    stored = (dict(zip(batch.vectors, row, strict=True)) for row in rows)
    entries = map(Entry, batch.ids, batch.parents, batch.documents, stored)
    return list(dict(zip(batch.ids, entries, strict=True)).values())


def _after(done: StoredImport, batch: Batch, replaced: int) -> StoredImport:
    after = done.model_copy()
    after.rows += len(batch.ids)
    after.shard_rows += len(batch.ids)
    after.replaced += replaced
    after.noted = joined_notes(done.noted, batch.noted)
    if batch.is_last and not batch.refusal:
        after.shards_done, after.shard_rows = done.shards_done + 1, 0
    return after


def _progress(done: StoredImport) -> float:
    return done.rows / done.total_rows if done.total_rows else done.shards_done / done.shards


def _so_far(connection: Connection, attempt: Attempt) -> StoredImport:
    whole = job_table.find(connection, whole_id(attempt.job.id))
    if attempt.stopping.is_set() or not whole or whole.status != "running":
        raise InterruptedAttempt
    return StoredImport.model_validate(whole.result)


@dataclass(frozen=True)
class ShardJobs:
    catalog: Catalog
    jobs: JobQueue
    sizes: IndexSizes
    roots: Roots
    blobs: Blobs
    readers: ChildPool
    scratch: Path

    def run(self, attempt: Attempt, work: ShardInput) -> None:
        with self.catalog.read() as connection:
            stored = job_table.input_of(connection, whole_id(attempt.job.id))
        if stored:
            self._load(attempt, work.number, ImportInput.model_validate(stored))
        else:  # the import has ended
            with self.catalog.write() as tx:
                attempt.succeed(tx)

    def _load(self, attempt: Attempt, number: int, work: ImportInput) -> None:
        piece = work.pieces[number]
        if piece.first_row is None:
            done = self._wait_for_turn(attempt, number)
            piece.first_row = done.rows - done.shard_rows
        with self.catalog.read() as connection:
            done = _so_far(connection, attempt)
            collection = living_collection(connection, attempt.job.collection_id)
        skip = done.shard_rows if done.shards_done == number else 0
        features = features_of(collection, work.features)
        locations = Locations(collection.tenant, self.roots, self.blobs)
        produce = partial(children.batches, locations, work.request, piece, features, skip)
        with spooled(self.readers, self.scratch, produce) as spool:
            self._wait_for_turn(attempt, number)
            name = PurePosixPath(piece.shard.files[0] if piece.shard else work.request.path).name
            while True:
                self._commit(attempt, work, batch := self._next_batch(attempt, spool, name))
                if batch.is_last:
                    return

    def _wait_for_turn(self, attempt: Attempt, number: int) -> StoredImport:
        """Gives its place up if the shard that has the turn finds no worker."""
        attended_at = time.monotonic()
        while True:
            with self.catalog.read() as connection:
                done = _so_far(connection, attempt)
                if done.shards_done == number:
                    return done
                if done.shards_done > number:  # another worker has taken this job over
                    raise InterruptedAttempt
                writer_id = part_id(whole_id(attempt.job.id), done.shards_done)
                writer = job_table.find(connection, writer_id)
            if writer and writer.status == "running" and writer.due_at > time.time():
                attended_at = time.monotonic()
            elif time.monotonic() - attended_at > UNATTENDED_SECONDS:
                raise InterruptedAttempt
            time.sleep(TURN_POLL_SECONDS * (number - done.shards_done))

    def _next_batch(self, attempt: Attempt, spool: Spool[Batch], name: str) -> Batch:
        looked_at = time.monotonic()
        try:
            while (batch := spool.take()) is None:
                if time.monotonic() - looked_at > CANCEL_POLL_SECONDS:
                    with self.catalog.read() as connection:
                        _so_far(connection, attempt)
                    looked_at = time.monotonic()
                time.sleep(POLL_SECONDS)
        except ChildLostError as error:
            raise ChildLostError(f"reading {name} {error}") from None
        return batch

    def _wait_for_room(self, attempt: Attempt) -> None:
        """Going back to the queue, as a media job does, would lose what has been read."""
        while True:
            with self.catalog.read() as connection:
                _so_far(connection, attempt)
                collection = living_collection(connection, attempt.job.collection_id)
            try:
                return check_room(self.catalog, self.sizes, collection)
            except Busy:
                time.sleep(INDEX_POLL_SECONDS)

    def _commit(self, attempt: Attempt, work: ImportInput, batch: Batch) -> None:
        entries = entries_of(batch)
        ids, import_id = [entry.id for entry in entries], whole_id(attempt.job.id)
        self._wait_for_room(attempt)
        with self.catalog.write() as tx:
            collection = lock_collection(tx, attempt.job.collection_id)
            if not attempt.renew(tx, error=None, failures=0):
                raise InterruptedAttempt
            features_of(collection, work.features)
            if batch.is_numbered:
                check_no_clash(tx, collection, entries)
            write = Write(tx, collection, self.jobs, self.sizes)
            write.release_claims(ids)
            new = write.put(entries, ids)
            write.finish()
            done = _after(_so_far(tx, attempt), batch, len(batch.ids) - new)
            changes = job_table.JobChanges(progress=_progress(done), result=done.model_dump())
            if not job_table.update_handed_over(tx, import_id, **changes):
                raise InterruptedAttempt
            if batch.refusal:
                attempt.fail(tx, batch.refusal)
            elif batch.is_last:
                attempt.succeed(tx)
                self._go_on(tx, attempt, done)

    def _go_on(self, tx: Connection, attempt: Attempt, done: StoredImport) -> None:
        import_id = whole_id(attempt.job.id)
        if done.shards_done == done.shards:
            self.jobs.wind_up(tx, job_table.end(tx, import_id, "succeeded"))
            learn_space_now(tx, self.jobs, living_collection(tx, attempt.job.collection_id))
        elif (number := done.shards_done - 1 + SHARDS_QUEUED) < done.shards:
            whole = attempt.job._replace(id=import_id)
            self.jobs.enqueue_part(tx, whole, number, ShardInput(number=number))
