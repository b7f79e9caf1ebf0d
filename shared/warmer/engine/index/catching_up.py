"""Making a newer snapshot of a collection from an older one and the catalog."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from warmer.engine.index.sizes import IndexSizes
from warmer.engine.index.snapshots import HeldBlock, OpenSegments, Snapshot
from warmer.engine.stamps import new_id
from warmer.schemas.problems import Unavailable
from warmer.storage.catalog import tombstone_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Connection
from warmer.storage.segments.blocks import CHUNK_BYTES, Block, join, read_blocks
from warmer.storage.segments.files import unindexed
from warmer.storage.subsets import Subset

# The tail passes its cap only when segments were lost, and writes are refused meanwhile.
TAIL_EXCESS = 3
LEAST_TAIL_BYTES = 128 * 2**20
REBUILDING = "the collection's index is being rebuilt"


class TailOverflow(Unavailable):
    """The tail turned out too large to hold, though the collection's count did not say so."""


def catch_up(
    connection: Connection,
    sizes: IndexSizes,
    old: Snapshot | None,
    segments: OpenSegments,
    now: Collection,
) -> Snapshot:
    """`connection` must see the catalog as it was when `now` was read."""
    indexed = segments.collection.indexed_revision
    kept: list[HeldBlock] = []
    unread = [(indexed, now.revision)]
    if old and old.collection.generation == now.generation:
        reached = old.collection.revision
        kept = [held for held in old.tail if held.low >= indexed and reached >= now.horizon]
        if kept:
            unread = [(indexed, kept[0].low), (reached, now.revision)]
    current = _apply_tombstones(connection, [*segments.held, *kept], now)
    segments, kept = (
        replace(segments, held=current[: len(segments.held)]),
        current[len(segments.held) :],
    )
    before, *after = (_read_tail(connection, sizes, now, *revisions) for revisions in unread)
    tail = _merged([*before, *kept, *chain(*after)], now)
    return Snapshot(now, segments, tail, is_small=now.item_count <= sizes.exact_items)


def _read_tail(
    connection: Connection, sizes: IndexSizes, now: Collection, low: int, high: int
) -> Iterator[HeldBlock]:
    room = TAIL_EXCESS * max(sizes.tail_bytes, LEAST_TAIL_BYTES)
    if low == now.indexed_revision and now.tail_rows * now.row_bytes > room:
        raise Unavailable(REBUILDING)
    for block in read_blocks(connection, now.id, now.features, low, high) if low < high else ():
        if (room := room - block.nbytes) < 0:
            raise TailOverflow(REBUILDING)
        yield _hold(block, low, now)


def _hold(block: Block, low: int, now: Collection) -> HeldBlock:
    alive = Subset.whole(len(block))
    return HeldBlock(new_id(), unindexed(block, now.features), low, now.revision, alive)


def _apply_tombstones(
    connection: Connection, blocks: Sequence[HeldBlock], now: Collection
) -> list[HeldBlock]:
    since = min((held.as_of for held in blocks), default=now.revision)
    revisions, rows = tombstone_table.since(connection, now.id, since)
    current = []
    for held in blocks:
        alive = held.alive
        if len(dead := rows[revisions > held.as_of]):
            found = held.block.find("row", dead)
            alive = alive.without(found[found >= 0])
        current.append(replace(held, as_of=now.revision, alive=alive))
    return current


def _merged(tail: list[HeldBlock], now: Collection) -> list[HeldBlock]:
    """Small blocks at the end are joined as in a binary counter, so that they stay few."""
    tail = [held for held in tail if held.alive.count]
    while len(tail) > 1:
        first, second = (held.block.nbytes for held in tail[-2:])
        if first > 2 * second or first + second > CHUNK_BYTES:
            break
        block = join([(held.block, held.alive.positions()) for held in tail[-2:]])
        tail[-2:] = [_hold(block, tail[-2].low, now)]
    return tail
