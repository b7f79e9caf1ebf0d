"""Catching a replica up with the catalog, so that a read sees every acknowledged write."""

from collections.abc import Iterator, Sequence
from concurrent.futures import wait
from dataclasses import replace
from itertools import chain

import numpy as np
import sqlalchemy as sa

from warmer.engine.access import new_id
from warmer.engine.layouts import open_layout
from warmer.engine.resources import Resources
from warmer.engine.snapshots import Layout, Shard, Slot, Snapshot
from warmer.schemas.problems import NotFound, Unavailable
from warmer.storage import tables
from warmer.storage.parts import CHUNK_BYTES, Part, join, read_parts
from warmer.storage.records import Collection, load_collection
from warmer.storage.segments import unindexed

OPENING_SECONDS = 20
# The tail passes its cap only when segments were lost, and writes are refused meanwhile.
TAIL_EXCESS = 3
LEAST_TAIL_BYTES = 128 * 2**20


def snapshot_of(resources: Resources, collection: Collection) -> Snapshot:
    """The collection at its revision or a later one."""
    slot = resources.slots[collection.id]
    snapshot = slot.snapshot
    if snapshot and _is_current(snapshot, collection):
        return snapshot
    with slot.lock:
        while True:
            layout = _layout(resources, slot, collection)
            old = slot.snapshot
            if old and old.layout is layout and old.collection.revision >= collection.revision:
                return old
            with resources.catalog.frozen() as connection:
                now = load_collection(connection, collection.id)
                if now is None or now.name is None:
                    raise NotFound("the collection has been deleted")
                if _can_follow(layout, now):
                    slot.snapshot = _advance(resources, connection, old, layout, now)
                    return slot.snapshot
            slot.snapshot, collection = None, now


def _is_current(snapshot: Snapshot, collection: Collection) -> bool:
    return (
        snapshot.collection.revision >= collection.revision
        and snapshot.layout.collection.layout >= collection.layout
    )


def _can_follow(layout: Layout, collection: Collection) -> bool:
    """Whether the tombstones and features that the segments rely on are still there."""
    return layout.collection.generation >= collection.generation and all(
        shard.as_of >= collection.horizon for shard in layout.shards
    )


def _layout(resources: Resources, slot: Slot, collection: Collection) -> Layout:
    """The newest layout that is open. A download goes on while the older segments answer."""
    held = slot.snapshot.layout if slot.snapshot else None
    if held and held.collection.layout >= collection.layout:
        return held
    if slot.opening is None:
        shards = held.shards if held else ()
        slot.opening = resources.opener.submit(open_layout, resources, collection.id, shards)
    if held is None:
        wait([slot.opening], OPENING_SECONDS)
    if slot.opening.done():
        opening, slot.opening = slot.opening, None
        return opening.result()
    if held is None:
        raise Unavailable("the collection's index is still being loaded")
    return held


def _advance(
    resources: Resources,
    connection: sa.Connection,
    old: Snapshot | None,
    layout: Layout,
    now: Collection,
) -> Snapshot:
    indexed = layout.collection.indexed_revision
    kept: list[Shard] = []
    unread = [(indexed, now.revision)]
    if old and old.collection.generation == now.generation:
        reached = old.collection.revision
        kept = [shard for shard in old.tail if shard.low >= indexed and reached >= now.horizon]
        if kept:
            unread = [(indexed, kept[0].low), (reached, now.revision)]
    shards = _bury(connection, [*layout.shards, *kept], now)
    segments, kept = shards[: len(layout.shards)], shards[len(layout.shards) :]
    before, *after = (_read(resources, connection, now, *revisions) for revisions in unread)
    tail = _merged([*before, *kept, *chain(*after)], now)
    return Snapshot(now, Layout(layout.collection, segments), tail)


def _read(
    resources: Resources, connection: sa.Connection, now: Collection, low: int, high: int
) -> Iterator[Shard]:
    room = TAIL_EXCESS * max(resources.options.tail_bytes, LEAST_TAIL_BYTES)
    rebuilding = Unavailable("the collection's index is being rebuilt")
    if low == now.indexed_revision and min(now.tail_rows, now.item_count) * now.row_bytes > room:
        raise rebuilding
    for part in read_parts(connection, now.id, now.features, low, high) if low < high else ():
        if (room := room - part.nbytes) < 0:
            raise rebuilding
        yield _shard(part, low, now)


def _shard(part: Part, low: int, now: Collection) -> Shard:
    alive = np.ones(len(part), bool)
    return Shard(new_id(), unindexed(part, now.features), low, now.revision, alive)


def _bury(connection: sa.Connection, shards: Sequence[Shard], now: Collection) -> list[Shard]:
    """The shards with every tombstone up to now applied."""
    table = tables.tombstones
    since = min((shard.as_of for shard in shards), default=now.revision)
    statement = sa.select(table.c.revision, table.c.row).where(
        table.c.collection_id == now.id, table.c.revision > since
    )
    pairs = np.fromiter(chain.from_iterable(connection.execute(statement)), np.int64)
    revisions, rows = pairs[::2], pairs[1::2]
    buried = []
    for shard in shards:
        alive = shard.alive
        if len(dead := rows[revisions > shard.as_of]):
            found = shard.part.find("row", dead)
            alive = alive.copy()
            alive[found[found >= 0]] = False
        buried.append(replace(shard, as_of=now.revision, alive=alive))
    return buried


def _merged(tail: list[Shard], now: Collection) -> list[Shard]:
    """Small runs at the end are joined as in a binary counter, so that they stay few."""
    tail = [shard for shard in tail if shard.alive.any()]
    while len(tail) > 1:
        first, second = (shard.part.nbytes for shard in tail[-2:])
        if first > 2 * second or first + second > CHUNK_BYTES:
            break
        part = join([(shard.part, np.flatnonzero(shard.alive)) for shard in tail[-2:]])
        tail[-2:] = [_shard(part, tail[-2].low, now)]
    return tail
