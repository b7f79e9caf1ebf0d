"""Periodic tidying. Every step is safe to repeat, and to run on several workers at once."""

import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

from warmer.engine import workspaces
from warmer.engine.access.lookup import lock_collection
from warmer.engine.collections.positions import PositionsInput
from warmer.engine.collections.spaces import is_space_due
from warmer.engine.index.building import BUILD_SECONDS, RETIRED_SECONDS, Indexer
from warmer.engine.jobs.inputs import (
    DropFeatureInput,
    IndexInput,
    JobInput,
    PurgeInput,
    SpaceInput,
    SweepInput,
    SwitchInput,
)
from warmer.engine.jobs.queue import JobQueue, active_jobs
from warmer.engine.jobs.results import EXPORT_KINDS
from warmer.engine.maintenance.purging import REWRITTEN_BYTES
from warmer.engine.ranking.cursors import HISTORY_SECONDS
from warmer.engine.webhooks.sending import KEPT_SECONDS
from warmer.schemas import limits
from warmer.schemas.problems import NotFound
from warmer.storage.blob_keys import COPIES, exports_prefix
from warmer.storage.blobs import Blobs, delete_all
from warmer.storage.catalog import (
    collection_table,
    erasure_table,
    event_table,
    example_table,
    job_table,
    profile_table,
    receipt_table,
    reservation_table,
    segment_table,
    session_table,
    space_table,
    sqlite_file,
    tombstone_table,
    vector_table,
    webhook_table,
)
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Catalog, Connection
from warmer.storage.segments.manifests import needs_rebuild

RECEIPT_SECONDS = 86400
ROWS_PER_COMMIT = 5000


def _forget_history(tx: Connection, collection: Collection, before: float) -> bool:
    """Drop some of what no cursor, profile or replica can need. Says whether there is more."""
    # The profile that was current then may still be in use, and so may every row alive with it.
    oldest = profile_table.revision_at(tx, collection.id, before)
    if oldest is None:
        return False
    profile_table.delete_through(tx, collection.id, oldest - 1)
    purged = collection.purged_revision
    step = tombstone_table.revision_of_nth(tx, collection.id, purged, ROWS_PER_COMMIT)
    reached = min(step or oldest, oldest)
    vector_table.delete(tx, tombstone_table.dead_rows(tx, collection.id, (purged, reached), oldest))
    built = segment_table.oldest_as_of(tx, collection.id)
    horizon = max(collection.horizon, min(reached, built or reached))
    tombstone_table.delete_through(tx, collection.id, horizon)
    collection_table.save(tx, replace(collection, purged_revision=reached, horizon=horizon))
    return reached < oldest


@dataclass(frozen=True)
class Upkeep:
    catalog: Catalog
    blobs: Blobs
    jobs: JobQueue
    indexer: Indexer
    job_retention_seconds: float
    session_idle_seconds: float
    labelled_session_idle_seconds: float | None
    stopping: threading.Event

    def run(self, now: float | None = None) -> None:
        now = now or time.time()
        workspaces.remove_abandoned(self.indexer.scratch, now - BUILD_SECONDS)
        self.indexer.remove_unused(now - RETIRED_SECONDS)
        if not self.catalog.has_room():  # they can be made again
            delete_all(self.blobs, COPIES)
        self._expire(now)
        self._queue_due_jobs()
        # On a full disk, giving deleted items' space back matters more than open cursors do.
        self._drop_history(now - HISTORY_SECONDS if self.catalog.has_room() else now)
        sqlite_file.shrink(self.catalog, REWRITTEN_BYTES)
        self.indexer.builder.stop_idle()

    def _expire(self, now: float) -> None:
        old = now - self.job_retention_seconds
        with self.catalog.read() as connection:
            exports = [
                job
                for each in EXPORT_KINDS
                for job in job_table.ended_before(connection, old, each)
            ]
        for job in exports:
            delete_all(self.blobs, f"{exports_prefix(job.collection_id)}/{job.id}")
        with self.catalog.write() as tx:
            job_table.delete_ended_before(tx, old)
            session_table.delete_idle(tx, now - self.session_idle_seconds)
            if self.labelled_session_idle_seconds:
                session_table.delete_unnamed(tx, now - self.labelled_session_idle_seconds)
            space_table.delete_replaced_before(tx, now - HISTORY_SECONDS)
            receipt_table.delete_before(tx, now - RECEIPT_SECONDS)
            erasure_table.delete_before(tx, now - limits.TOKEN_SECONDS)
            webhook_table.expire(tx, now - KEPT_SECONDS)
            event_table.delete_expired(tx, now)
            example_table.delete_unused(tx)
            reservation_table.delete_expired(tx, now)

    def _queue_due_jobs(self) -> None:
        """Whatever the catalog calls for, also if an earlier job for it has failed or is lost."""
        with self.catalog.read() as connection:
            failed = job_table.failed_collections(
                connection, [DropFeatureInput.kind, SweepInput.kind, PositionsInput.kind]
            )
            due = [
                collection.id
                for collection in collection_table.every(connection)
                if collection.name is None
                or collection.id in failed
                or is_space_due(collection)
                or self._needs_build(connection, collection)
            ]
        for collection_id in due:
            with self.catalog.write() as tx:
                if collection := collection_table.by_id(tx, collection_id, lock=True):
                    for work in self._due_work(tx, collection):
                        self.jobs.ensure(tx, collection_id, work)

    def _needs_build(self, connection: Connection, collection: Collection) -> bool:
        segments = segment_table.live(connection, collection.id) if collection.layout else []
        is_remote = self.indexer.index.is_remote
        outdated = any(needs_rebuild(segment.manifest, is_remote) for segment in segments)
        return outdated or self.indexer.sizes.is_build_due(collection)

    def _due_work(self, tx: Connection, collection: Collection) -> Iterator[JobInput]:
        if collection.name is None:
            yield PurgeInput()
            return
        if self._needs_build(tx, collection):
            yield IndexInput()
        if is_space_due(collection):
            yield SpaceInput(profile_revision=collection.profile_revision)
        if job_table.delete_failed(tx, collection.id, SweepInput.kind):
            yield SweepInput()
        if job_table.delete_failed(tx, collection.id, PositionsInput.kind):
            yield PositionsInput()
        waiting = active_jobs(tx, collection.id, DropFeatureInput)
        if not waiting and job_table.delete_failed(tx, collection.id, DropFeatureInput.kind):
            kept = {feature.id for feature in collection.all_features}
            yield DropFeatureInput(features=sorted(set(range(collection.features_created)) - kept))

    def _drop_history(self, before: float) -> None:
        with self.catalog.read() as connection:
            collections = collection_table.every(connection)
        for each in collections:
            more = each.horizon < each.profile_revision
            with suppress(NotFound):
                while more and not self.stopping.is_set():
                    with self.catalog.write() as tx:
                        collection = lock_collection(tx, each.id)
                        switching = active_jobs(tx, each.id, SwitchInput)
                        more = not switching and _forget_history(tx, collection, before)
