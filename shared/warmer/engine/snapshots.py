"""A collection as a query replica holds it at one revision. Immutable, so threads share it.

A position counts through all shards in order, and means something only within one snapshot.
"""

import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from cachetools import TTLCache

from warmer.learning.arrays import Bools, Floats, Ints
from warmer.storage.parts import Part
from warmer.storage.records import Collection
from warmer.storage.segments import Segment
from warmer.storage.strings import offsets_of

IDLE_SECONDS = 3600
MOST_COLLECTIONS = 256


@dataclass(frozen=True, eq=False)
class Shard:
    """A segment or a run of the tail, read from above revision `low`; `alive` as of `as_of`."""

    name: str
    segment: Segment
    low: int
    as_of: int
    alive: Bools

    @property
    def part(self) -> Part:
        return self.segment.part


@dataclass(frozen=True, eq=False)
class Layout:
    """The segments that were live when the collection was as `collection` says."""

    collection: Collection
    shards: Sequence[Shard]


@dataclass(frozen=True, eq=False)
class Snapshot:
    collection: Collection
    layout: Layout
    tail: Sequence[Shard]

    @cached_property
    def shards(self) -> list[Shard]:
        return [*self.layout.shards, *self.tail]

    @cached_property
    def starts(self) -> Ints:
        return offsets_of([len(shard.part) for shard in self.shards])

    @cached_property
    def spans(self) -> list[tuple[Shard, slice]]:
        bounds = self.starts.tolist()
        return [(s, slice(a, b)) for s, a, b in zip(self.shards, bounds, bounds[1:], strict=False)]

    def passing(self, *clauses: Mapping[str, Any] | None) -> Bools:
        """A new mask of the living items that pass every filter."""
        passed = np.empty(self.starts[-1], bool)
        for shard, span in self.spans:
            passed[span] = shard.alive
            for clause in filter(None, clauses):
                passed[span] &= shard.part.passing(clause)
        return passed

    def locate(self, column: str, values: Ints) -> Ints:
        """The position of the living item with each row id or key, or -1."""
        positions = np.full(len(values), -1)
        for shard, span in self.spans:
            found = shard.part.find(column, values)
            here = (found >= 0) & shard.alive[found]
            positions[here] = found[here] + span.start
        return positions

    def _split(self, positions: Ints) -> Iterator[tuple[Part, Ints, Ints]]:
        """Each part that holds some of the positions, which ones, and where in it they lie."""
        owners = np.searchsorted(self.starts, positions, "right") - 1
        for owner in np.flatnonzero(np.bincount(owners)).tolist():
            which = np.flatnonzero(owners == owner)
            yield self.shards[owner].part, which, positions[which] - self.starts[owner]

    def column(self, name: str, positions: Ints) -> Ints:
        values = np.empty(len(positions), np.int64)
        for part, which, local in self._split(positions):
            values[which] = part.columns[name][local]
        return values

    def vectors(self, positions: Ints) -> dict[str, Floats]:
        pieces = list(self._split(positions))
        if len(pieces) == 1:
            part, _, local = pieces[0]
            return {name: array.take(local, 0) for name, array in part.vectors.items()}
        features = self.collection.features
        vectors = {f.name: np.empty((len(positions), f.dim), np.float32) for f in features}
        for part, which, local in pieces:
            for name, array in vectors.items():
                array[which] = part.vectors[name].take(local, 0)
        return dict(vectors)

    def documents(self, positions: Ints) -> list[bytes]:
        documents = [b""] * len(positions)
        for part, which, local in self._split(positions):
            for index, document in zip(which.tolist(), part.documents.take(local), strict=True):
                documents[index] = document
        return documents


@dataclass(eq=False)
class Slot:
    """A collection's latest snapshot, and the newer layout that is being opened for it."""

    snapshot: Snapshot | None = None
    opening: Future[Layout] | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


class Slots:
    """Collections that nobody has read for a while are let go."""

    def __init__(self) -> None:
        self._slots: TTLCache[int, Slot] = TTLCache(MOST_COLLECTIONS, IDLE_SECONDS)
        self._lock = threading.Lock()

    def __getitem__(self, collection_id: int) -> Slot:
        with self._lock:
            slot = self._slots[collection_id] = self._slots.get(collection_id) or Slot()
            return slot

    def drop(self, collection_id: int) -> None:
        with self._lock:
            self._slots.pop(collection_id, None)
