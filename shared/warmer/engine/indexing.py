"""Index jobs: turning the tail into segments, and keeping the segments few and fresh."""

import time
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from warmer.engine import jobs
from warmer.engine.access import lock_collection, new_id
from warmer.engine.attempts import Attempt
from warmer.engine.resources import Options, Resources
from warmer.schemas.problems import NotFound
from warmer.storage import tables
from warmer.storage.records import Collection, Feature, load_collection, update_collection
from warmer.storage.segments import build_segment

MERGE_RATIO = 3  # a segment is merged with all later ones once they have a third of its size
MOST_SEGMENTS = 32  # merges wait for a bulk load to end, unless there are more than this
QUIET_SECONDS = 1.0
BUILD_SECONDS = 6 * 3600

_SEGMENTS, _ITEMS = tables.segments, tables.items
Records = Sequence[sa.Row[Any]]


def segment_prefix(collection_id: int, segment_id: str) -> str:
    return f"segments/{collection_id}/{segment_id}"


def most_tail_rows(options: Options, collection: Collection) -> int:
    return max(1, options.tail_bytes // collection.row_bytes)


def build_threshold(options: Options, collection: Collection) -> int:
    """The size of tail at which it becomes a segment."""
    return max(1, min(options.exact_items, most_tail_rows(options, collection) // 4))


def is_due(resources: Resources, collection: Collection) -> bool:
    return collection.tail_rows >= build_threshold(resources.options, collection)


def live_segments(connection: sa.Connection, collection_id: int) -> Records:
    statement = sa.select(_SEGMENTS).where(_SEGMENTS.c.collection_id == collection_id)
    return connection.execute(statement.where(_SEGMENTS.c.live).order_by(_SEGMENTS.c.low)).all()


def items_after(connection: sa.Connection, collection_id: int, revision: int) -> int:
    after = _ITEMS.c.collection_id == collection_id, _ITEMS.c.revision > revision
    return connection.execute(sa.select(sa.func.count()).where(*after)).scalar_one()


def next_high(resources: Resources, collection: Collection, low: int) -> int:
    """Where a segment that starts after `low` must end, to stay near `segment_items`."""
    if collection.item_count <= resources.options.segment_items:
        return collection.revision
    statement = (
        sa.select(_ITEMS.c.revision)
        .where(_ITEMS.c.collection_id == collection.id, _ITEMS.c.revision > low)
        .order_by(_ITEMS.c.revision)
        .offset(resources.options.segment_items - 1)
        .limit(1)
    )
    with resources.catalog.read() as connection:
        return min(connection.scalar(statement) or collection.revision, collection.revision)


def build(
    resources: Resources, collection: Collection, features: Sequence[Feature], low: int, high: int
) -> str | None:
    """Store a segment that is not live yet. None if those revisions hold no item."""
    segment_id = new_id()
    # Recorded first, so that upkeep finds the remains of a build that crashed.
    record = {"id": segment_id, "collection_id": collection.id, "low": low, "high": high}
    state = {"as_of": collection.revision, "index_kind": resources.index.kind, "live": False}
    with resources.catalog.write() as tx:
        tx.execute(_SEGMENTS.insert().values(size=0, changed_at=time.time(), **record, **state))
    with resources.workspace() as folder:
        source = resources.catalog.url, collection.id, features, (low, high)
        size = resources.builder.run(
            BUILD_SECONDS, build_segment, *source, resources.index, segment_id, folder
        )
        for path in sorted(folder.iterdir()):
            resources.blobs.put(f"{segment_prefix(collection.id, segment_id)}/{path.name}", path)
    with resources.catalog.write() as tx:
        tx.execute(_SEGMENTS.update().where(_SEGMENTS.c.id == segment_id).values(size=size))
    return segment_id if size else None


def swap(
    tx: sa.Connection,
    collection: Collection,
    retired: Records,
    added: Sequence[str | None],
    **counters: Any,
) -> Collection:
    for ids, live in (
        ([record.id for record in retired], False),
        (list(filter(None, added)), True),
    ):
        statement = _SEGMENTS.update().where(_SEGMENTS.c.id.in_(ids))
        tx.execute(statement.values(live=live, changed_at=time.time()))
    return update_collection(tx, collection.id, layout=collection.layout + 1, **counters)


def rebuild_from(resources: Resources, collection_id: int, segment_id: str) -> None:
    """Give up a lost segment and all later ones. Their items are in the tail until rebuilt."""
    with resources.catalog.write() as tx:
        collection, records = lock_collection(tx, collection_id), live_segments(tx, collection_id)
        if lost := next((record for record in records if record.id == segment_id), None):
            retired = [record for record in records if record.low >= lost.low]
            tail_rows = items_after(tx, collection_id, lost.low)
            swap(tx, collection, retired, [], indexed_revision=lost.low, tail_rows=tail_rows)
            jobs.ensure(resources, tx, "index", collection_id)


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


def _stale(connection: sa.Connection, records: Records) -> sa.Row[Any] | None:
    """A segment that makes a replica replay more tombstones than half its size."""
    table = tables.tombstones
    for record in records:
        since = table.c.collection_id == record.collection_id, table.c.revision > record.as_of
        if connection.scalar(
            sa.select(table.c.row).where(*since).offset(record.size // 2).limit(1)
        ):
            return record
    return None


def run(resources: Resources, attempt: Attempt) -> None:
    """One build, after which the job queues its successor, so that collections take turns."""
    options = resources.options
    with resources.catalog.frozen() as connection:
        before = load_collection(connection, attempt.job.collection_id)
        records = live_segments(connection, attempt.job.collection_id)
        stale = _stale(connection, records)
    if before is None:
        raise NotFound("the collection has been deleted")
    threshold = build_threshold(options, before)
    # A successor is told how many writes there had been, which shows whether a load is going on.
    quiet = before.writes - attempt.job.input.get("writes", -threshold) <= threshold // 20
    tail_rows = min(before.tail_rows, before.item_count)
    merge = _merge_start(records, tail_rows, MERGE_RATIO, options.segment_items)
    low = merge if quiet else None
    if low is None and len(records) >= MOST_SEGMENTS:
        low = _merge_start(records, tail_rows, 1, options.segment_items)
    if low is None and before.tail_rows >= threshold:
        low = before.indexed_revision
    span = (stale.low, stale.high) if stale else None
    if low is not None:
        span = low, max(next_high(resources, before, low), before.indexed_revision)
    segment_id = span and build(resources, before, before.features, *span)

    with resources.catalog.write() as tx:
        now = lock_collection(tx, before.id)
        attempt.succeed(tx)
        if span and now.layout == before.layout:
            low, high = span
            counters = {}
            if high > before.indexed_revision or low == before.indexed_revision:
                counters = {"indexed_revision": high, "tail_rows": now.tail_rows - before.tail_rows}
                if high < before.revision:
                    counters["tail_rows"] = items_after(tx, now.id, high)
            retired = [record for record in records if low <= record.low < high]
            swap(tx, now, retired, [segment_id], **counters)
        if span or now.tail_rows >= threshold:
            jobs.enqueue(resources, tx, "index", now.id)
        elif merge is not None:
            seen = {"writes": now.writes}
            jobs.enqueue(resources, tx, "index", now.id, seen, delay_seconds=QUIET_SECONDS)
