"""Index jobs: turning the tail into segments, and keeping the segments few and fresh."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from warmer.engine.access.lookup import living_collection, lock_collection
from warmer.engine.index.layouts import indexed_through, swap_segments
from warmer.engine.index.sizes import IndexSizes
from warmer.engine.jobs.attempts import Attempt
from warmer.engine.jobs.inputs import IndexInput, SwitchInput
from warmer.engine.jobs.queue import JobQueue, has_import
from warmer.engine.stamps import new_id
from warmer.engine.workspaces import workspace
from warmer.media.child_process import ChildPool
from warmer.schemas.problems import Unavailable
from warmer.storage.blob_keys import segment_prefix
from warmer.storage.blobs import Blobs, delete_all
from warmer.storage.catalog import item_table, segment_table, tombstone_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Catalog, Connection
from warmer.storage.catalog.segment_table import SegmentRecord
from warmer.storage.indexes.interface import CandidateIndex
from warmer.storage.segments.files import build_segment
from warmer.storage.segments.manifests import manifest_of, needs_rebuild

MERGE_RATIO = 3  # a segment is merged with all later ones once they have a third of its size
MOST_SEGMENTS = 32  # merges wait for a bulk load to end, unless there are more than this
QUIET_SECONDS = 1.0
RETIRED_SECONDS = 60  # how long replicas get to leave a segment
BUILD_SECONDS = 6 * 3600

Records = Sequence[SegmentRecord]


def _merge_start(records: Records, tail_rows: int, ratio: int, most_items: int) -> int | None:
    """The revision after which the segments and the tail are worth merging into one."""
    later, start = tail_rows, None
    for record in reversed(records):
        if record.size + later > most_items:
            break
        if record.size <= ratio * later:
            start = record.low
        later += record.size
    return start


def _stranded(records: Records, most_items: int) -> tuple[int, int] | None:
    """The revisions of segments worth merging, which a large later one keeps from the tail."""
    for end in range(len(records) - 2, 0, -1):
        start = _merge_start(records[:end], records[end].size, MERGE_RATIO, most_items)
        if start is not None:
            return start, records[end].high
    return None


def _stale(connection: Connection, records: Records, index: CandidateIndex) -> SegmentRecord | None:
    """A segment of an earlier format, or with more tombstones since than half its size."""
    for record in records:
        if needs_rebuild(record.manifest, index.is_remote):
            return record
        too_many = record.size // 2 + 1
        if tombstone_table.revision_of_nth(
            connection, record.collection_id, record.as_of, too_many
        ):
            return record
    return None


@dataclass(frozen=True)
class Indexer:
    catalog: Catalog
    blobs: Blobs
    index: CandidateIndex
    jobs: JobQueue
    sizes: IndexSizes
    builder: ChildPool
    scratch: Path

    def segment_end(self, collection: Collection, low: int) -> int:
        """Where a segment that starts after `low` must end, to stay near `segment_items`."""
        most = self.sizes.segment_items
        if collection.item_count <= most:
            return collection.revision
        with self.catalog.read() as connection:
            full = item_table.revision_of_nth(connection, collection.id, low, most)
        return min(full or collection.revision, collection.revision)

    def build(self, collection: Collection, low: int, high: int) -> str | None:
        """Store a segment that is not live yet. None if those revisions hold no item."""
        self.catalog.check_room()
        record = SegmentRecord(
            new_id(),
            collection.id,
            low,
            high,
            as_of=collection.revision,
            size=0,
            index_kind=self.index.kind,
            live=False,
            changed_at=time.time(),
        )
        # Recorded first, so that upkeep finds the remains of a build that crashed.
        with self.catalog.write() as tx:
            segment_table.insert(tx, record)
        with workspace(self.scratch) as folder, self._dropped_on_outage(record):
            source = self.catalog.url, collection.id, collection.features, (low, high)
            size = self.builder.run(
                BUILD_SECONDS, build_segment, *source, self.index, record.id, folder
            )
            manifest = manifest_of(folder)
            for path in sorted(folder.iterdir()):
                self.blobs.put(f"{segment_prefix(collection.id, record.id)}/{path.name}", path)
        with self.catalog.write() as tx:
            segment_table.set_built(tx, record.id, size, manifest)
        return record.id if size else None

    @contextmanager
    def _dropped_on_outage(self, record: SegmentRecord) -> Iterator[None]:
        """The job tries again with a new segment, and a remote index would keep every copy."""
        try:
            yield
        except Unavailable:
            with suppress(Unavailable):  # upkeep drops it later
                self.index.drop(record.id)
            raise

    def remove_unused(self, before: float) -> None:
        """The segments that were retired before a time, or that a job built and never used."""
        with self.catalog.read() as connection:
            records = segment_table.unused(connection, before, [IndexInput.kind, SwitchInput.kind])
        for record in records:
            if record.index_kind == self.index.kind:
                self.index.drop(record.id)
            delete_all(self.blobs, segment_prefix(record.collection_id, record.id))
            with self.catalog.write() as tx:
                segment_table.delete(tx, record.id)

    def run(self, attempt: Attempt, work: IndexInput) -> None:
        """One build, after which the job queues its successor, so that collections take turns."""
        with self.catalog.frozen() as connection:
            before = living_collection(connection, attempt.job.collection_id)
            records = segment_table.live(connection, before.id)
            stale = _stale(connection, records, self.index)
            is_importing = has_import(connection, before.id)
        threshold, most_items = self.sizes.build_threshold(before), self.sizes.segment_items
        # Few writes since the job before this one show that no bulk load is going on.
        is_still = work.writes is not None and before.writes - work.writes <= threshold // 20
        quiet = not is_importing and (is_still or work.follows_import)
        tail_rows = min(before.tail_rows, before.item_count)
        merge = _merge_start(records, tail_rows, MERGE_RATIO, most_items)
        low = merge if quiet else None
        if low is None and len(records) >= MOST_SEGMENTS:
            low = _merge_start(records, tail_rows, 1, most_items)
        if low is None and before.tail_rows >= threshold:
            low = before.indexed_revision
        stranded = _stranded(records, most_items)
        span = (stale.low, stale.high) if stale else stranded if quiet else None
        if low is not None:
            span = low, max(self.segment_end(before, low), before.indexed_revision)
        segment_id = span and self.build(before, *span)

        with self.catalog.write() as tx:
            now = lock_collection(tx, before.id)
            attempt.succeed(tx)
            if span and now.layout == before.layout:
                retired = [record for record in records if span[0] <= record.low < span[1]]
                indexed = indexed_through(tx, now, max(span[1], now.indexed_revision))
                swap_segments(tx, indexed, retired, [segment_id])
            if span or now.tail_rows >= threshold:
                self.jobs.enqueue(tx, now.id, IndexInput(follows_import=is_importing))
            elif merge is not None or stranded:
                again = IndexInput(writes=now.writes, follows_import=is_importing)
                self.jobs.enqueue(tx, now.id, again, delay_seconds=QUIET_SECONDS)
