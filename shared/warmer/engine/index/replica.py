"""The collections that one process holds, kept so that a read sees every acknowledged write."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain

from cachetools import TTLCache

from warmer.engine.access.lookup import living_collection
from warmer.engine.index.layouts import recount_tail
from warmer.engine.index.opening import SegmentOpener
from warmer.engine.index.sizes import IndexSizes
from warmer.engine.index.snapshots import HeldBlock, OpenSegments, Snapshot
from warmer.engine.jobs.queue import JobQueue
from warmer.engine.periodic import guarded
from warmer.engine.stamps import new_id
from warmer.scheduling.interpreter import aside
from warmer.schemas.problems import Unavailable
from warmer.storage.catalog import collection_table, tombstone_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Catalog, Connection
from warmer.storage.segments.blocks import CHUNK_BYTES, Block, join, read_blocks
from warmer.storage.segments.files import unindexed
from warmer.storage.subsets import Subset

OPENING_SECONDS = 20
IDLE_SECONDS = 3600
MOST_COLLECTIONS = 256

# The tail passes its cap only when segments were lost, and writes are refused meanwhile.
TAIL_EXCESS = 3
LEAST_TAIL_BYTES = 128 * 2**20
REBUILDING = "the collection's index is being rebuilt"


@dataclass(eq=False)
class _Entry:
    """A collection's latest snapshot, and the newer segments that are being opened for it."""

    snapshot: Snapshot | None = None
    opening: Future[OpenSegments] | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


class Replica:
    """Collections that nobody has read for a while are let go."""

    def __init__(
        self, catalog: Catalog, opener: SegmentOpener, jobs: JobQueue, sizes: IndexSizes
    ) -> None:
        self._catalog, self._opener, self._jobs, self._sizes = catalog, opener, jobs, sizes
        self._threads = ThreadPoolExecutor(4, "segments")
        self._entries: TTLCache[int, _Entry] = TTLCache(MOST_COLLECTIONS, IDLE_SECONDS)
        self._lock = threading.Lock()

    def close(self) -> None:
        """Waits for the segments that are being opened."""
        self._threads.shutdown()

    def forget(self, collection_id: int) -> None:
        with self._lock:
            self._entries.pop(collection_id, None)

    def holds(self, collection: Collection) -> bool:
        with self._lock:
            return collection.id in self._entries

    def snapshot(self, collection: Collection) -> Snapshot:
        """The collection at its revision or a later one."""
        with self._lock:
            entry = self._entries[collection.id] = self._entries.get(collection.id) or _Entry()
        return self._current(entry, collection)

    def peek(self, collection: Collection) -> Snapshot:
        """As `snapshot`, for a request that goes through many collections.

        One that is not held already is kept only if there is ample room, so that it evicts none.
        """
        with self._lock:
            entry = self._entries.get(collection.id) or _Entry()
            if len(self._entries) < MOST_COLLECTIONS // 2:
                self._entries[collection.id] = entry
        return self._current(entry, collection)

    def _current(self, entry: _Entry, collection: Collection) -> Snapshot:
        snapshot = entry.snapshot
        if snapshot and _is_current(snapshot, collection):
            return snapshot
        try:
            return self._bring_up_to_date(entry, collection)
        except TailOverflow:
            with self._catalog.write() as tx:
                recount_tail(tx, self._jobs, self._sizes, collection.id)
            raise

    def tidy(self) -> None:
        """Let go of deleted collections and retired segments, which no read may come to do."""
        with self._lock:
            self._entries.expire()
            entries = dict(self._entries)
        for collection_id, entry in entries.items():
            guarded(partial(self._tidy, collection_id, entry))
        self._opener.remove_downloads()

    def _tidy(self, collection_id: int, entry: _Entry) -> None:
        with self._catalog.read() as connection:
            now, held = collection_table.by_id(connection, collection_id), entry.snapshot
        if now is None or now.name is None:
            self.forget(collection_id)
        elif held and held.segments.collection.layout < now.layout:
            self._bring_up_to_date(entry, now)

    def _bring_up_to_date(self, entry: _Entry, collection: Collection) -> Snapshot:
        with aside(), entry.lock:
            while True:
                segments, old = self._newest_segments(entry, collection), entry.snapshot
                same_segments = old and old.segments is segments
                if old and same_segments and _has_reached(old, collection):
                    return old
                with self._catalog.frozen() as connection:
                    now = living_collection(connection, collection.id)
                    if _can_follow(segments, now):
                        entry.snapshot = _catch_up(connection, self._sizes, old, segments, now)
                        return entry.snapshot
                entry.snapshot, collection = None, now

    def _newest_segments(self, entry: _Entry, collection: Collection) -> OpenSegments:
        """The newest that are open. A download goes on while the older segments answer."""
        known = entry.snapshot.segments if entry.snapshot else None
        if known and known.collection.layout >= collection.layout:
            return known
        if entry.opening is None:
            held = known.held if known else ()
            entry.opening = self._threads.submit(self._opener.open_live, collection.id, held)
        if known is None:
            wait([entry.opening], OPENING_SECONDS)
        if entry.opening.done():
            opening, entry.opening = entry.opening, None
            return opening.result()
        if known is None:
            raise Unavailable("the collection's index is still being loaded")
        return known


def _has_reached(snapshot: Snapshot, collection: Collection) -> bool:
    held = snapshot.collection
    return held.revision >= collection.revision and held.space >= collection.space


def _is_current(snapshot: Snapshot, collection: Collection) -> bool:
    return (
        _has_reached(snapshot, collection)
        and snapshot.segments.collection.layout >= collection.layout
    )


def _can_follow(segments: OpenSegments, collection: Collection) -> bool:
    """Whether the tombstones and features that the segments rely on are still there."""
    return segments.collection.generation >= collection.generation and all(
        held.as_of >= collection.horizon for held in segments.held
    )


class TailOverflow(Unavailable):
    """The tail turned out too large to hold, though the collection's count did not say so."""


def _catch_up(
    connection: Connection,
    sizes: IndexSizes,
    old: Snapshot | None,
    segments: OpenSegments,
    now: Collection,
) -> Snapshot:
    """A newer snapshot. `connection` must see the catalog as it was when `now` was read."""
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
