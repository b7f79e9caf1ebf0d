"""Jobs that free the space of deleted collections, features and files."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from warmer.engine.access.lookup import lock_collection
from warmer.engine.collections.writes import SWEEP_SECONDS
from warmer.engine.files.uploads import MediaInput
from warmer.engine.index.building import RETIRED_SECONDS, Indexer
from warmer.engine.jobs.attempts import Attempt
from warmer.engine.jobs.inputs import DropFeatureInput, PurgeInput, SweepInput
from warmer.engine.jobs.queue import JobQueue, active_jobs
from warmer.engine.maintenance import named_blobs
from warmer.storage.blob_keys import copies_prefix, exports_prefix, media_prefix
from warmer.storage.blobs import Blobs, delete_all
from warmer.storage.catalog import (
    collection_table,
    concept_table,
    item_table,
    missing_item_table,
    profile_table,
    project_table,
    segment_table,
    session_table,
    source_table,
    space_table,
    sqlite_file,
    tombstone_table,
    vector_table,
    withdrawn_table,
)
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Catalog, Connection

REWRITTEN_BYTES = 2**28  # the largest catalog that is rewritten unasked; see `sqlite_file.shrink`
ROWS_PER_COMMIT = 5000
ROWS_PER_COMMIT_WHEN_FULL = 100  # a transaction needs room for every page that it changes


@dataclass(frozen=True)
class Purging:
    catalog: Catalog
    blobs: Blobs
    jobs: JobQueue
    indexer: Indexer

    def _row_ranges(
        self, attempt: Attempt, collection: Collection
    ) -> Iterator[tuple[Connection, range]]:
        """A short transaction for each run of row ids, so that other writers get their turn."""
        first = collection.first_row
        while first < collection.next_row:
            rows = ROWS_PER_COMMIT if self.catalog.has_room() else ROWS_PER_COMMIT_WHEN_FULL
            with self.catalog.write() as tx:
                attempt.checkpoint(tx, (first - collection.first_row) / collection.rows_created)
                yield tx, range(first, first + rows)
            first += rows
            time.sleep(0.005)

    def purge_collection(self, attempt: Attempt, _: PurgeInput) -> None:
        with self.catalog.read() as connection:
            collection = collection_table.by_id(connection, attempt.job.collection_id)
        assert collection is not None  # its row goes in the commit that ends this job
        # Blobs first, since deleting them needs no room on the disk.
        delete_all(self.blobs, media_prefix(collection.id))
        delete_all(self.blobs, copies_prefix(collection.id))
        delete_all(self.blobs, exports_prefix(collection.id))
        with self.catalog.write() as tx:
            segment_table.abandon_all(tx, collection.id)
        self.indexer.remove_unused(time.time() - RETIRED_SECONDS)
        for tx, rows in self._row_ranges(attempt, collection):
            item_table.delete_range(tx, rows)
            vector_table.delete_range(tx, rows)
        with self.catalog.write() as tx:
            attempt.succeed(tx)
            tombstone_table.delete_through(tx, collection.id, collection.revision)
            profile_table.delete_through(tx, collection.id, collection.revision)
            space_table.delete_all(tx, collection.id)
            source_table.delete_all(tx, collection.id)
            missing_item_table.delete_all(tx, collection.id)
            withdrawn_table.delete_all(tx, collection.id)
            session_table.delete_all(tx, collection.id)
            project_table.delete_all(tx, collection.id)
            concept_table.delete_all(tx, collection.id)
            collection_table.delete(tx, collection.id)
        sqlite_file.shrink(self.catalog, REWRITTEN_BYTES)

    def drop_features(self, attempt: Attempt, work: DropFeatureInput) -> None:
        with self.catalog.write() as tx:
            collection = lock_collection(tx, attempt.job.collection_id)
        for tx, rows in self._row_ranges(attempt, collection):
            vector_table.delete_range(tx, rows, work.features)
        with self.catalog.write() as tx:
            attempt.succeed(tx)

    def sweep_media(self, attempt: Attempt, _: SweepInput) -> None:
        """Delete the files, thumbnails and copies that nothing names, unless a job may yet."""
        collection_id, young = attempt.job.collection_id, time.time() - SWEEP_SECONDS
        # Listed first, so that the catalog already has the file of each copy.
        copies = [key for key, _ in self.blobs.list(copies_prefix(collection_id))]
        with self.catalog.frozen() as connection:
            digests = source_table.digests(connection, collection_id)
            collection = collection_table.by_id(connection, collection_id)
            revision = collection.revision if collection else 0
            busy = active_jobs(connection, collection_id, MediaInput)
            used = source_table.blob_keys(connection, collection_id)
            used.update(
                key for key, _ in named_blobs.thumbnails(connection, collection_id, revision)
            )
        for key in copies:
            if key.split("/")[-2] not in digests:
                self.blobs.delete(key)
        spared = False
        for key, stored_at in self.blobs.list(media_prefix(collection_id)):
            if key in used:
                continue
            if stored_at > young or key.split("/")[-2] in busy:
                spared = True
            else:
                self.blobs.delete(key)
        with self.catalog.write() as tx:
            changed = lock_collection(tx, collection_id).revision > revision
            attempt.succeed(tx)
            if spared or changed:
                self.jobs.ensure(tx, collection_id, SweepInput(), SWEEP_SECONDS)
