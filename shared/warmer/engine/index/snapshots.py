"""A collection as a query replica holds it at one revision. Immutable, so threads share it.

A position counts through all blocks in order, and means something only within one snapshot.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from warmer.backports import cached_property
from warmer.engine.index.selections import Selection, by_block
from warmer.learning.arrays import Floats, Ints
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.features import widened
from warmer.storage.segments.blocks import Block, Column, ParentColumn
from warmer.storage.segments.files import IndexedBlock
from warmer.storage.strings import offsets_of
from warmer.storage.subsets import Subset


@dataclass(frozen=True, eq=False)
class HeldBlock:
    """A segment or a block of the tail, with the items that were written after revision `low`.

    `alive` marks those that no tombstone up to revision `as_of` has replaced or deleted.
    """

    name: str
    indexed: IndexedBlock
    low: int
    as_of: int
    alive: Subset

    @property
    def block(self) -> Block:
        return self.indexed.block


@dataclass(frozen=True, eq=False)
class OpenSegments:
    """The segments that were live when the collection was as `collection` says."""

    collection: Collection
    held: Sequence[HeldBlock]


@dataclass(frozen=True, eq=False)
class Snapshot:
    """If it `is_small`, a search scores every item and asks no index."""

    collection: Collection
    segments: OpenSegments
    tail: Sequence[HeldBlock]
    is_small: bool

    @cached_property
    def held(self) -> list[HeldBlock]:
        return [*self.segments.held, *self.tail]

    @cached_property
    def starts(self) -> Ints:
        return offsets_of([len(held.block) for held in self.held])

    @cached_property
    def spans(self) -> list[tuple[HeldBlock, slice]]:
        bounds = self.starts.tolist()
        return [(h, slice(a, b)) for h, a, b in zip(self.held, bounds, bounds[1:], strict=False)]

    def passing(self, *clauses: Mapping[str, Any] | None) -> Selection:
        """The living items that pass every filter."""
        subsets = [held.alive for held in self.held]
        for clause in filter(None, clauses):
            pairs = zip(subsets, self.held, strict=True)
            subsets = [subset & held.block.subset(clause) for subset, held in pairs]
        return Selection(self.starts, subsets)

    def locate(self, column: Column, values: Ints) -> Ints:
        """The position of the living item with each value of a column of `LOOKUPS`, or -1."""
        positions, sought = np.full(len(values), -1), np.arange(len(values))
        for held, span in self.spans:
            if not len(sought):
                break
            found = held.block.find(column, values[sought])
            here = np.flatnonzero(found >= 0)
            here = here[held.alive.has(found[here])]
            positions[sought[here]] = found[here] + span.start
            sought = sought[positions[sought] < 0]
        return positions

    def parts(self, files: Ints, column: ParentColumn = "parent_key") -> tuple[Ints, Ints]:
        """Of the living parts of some files: the index in `files` of each, and its position."""
        owners, positions = [files[:0]], [files[:0]]
        for held, span in self.spans if len(files) else ():
            which, found = held.block.parts(column, files)
            if len(found):
                is_alive = held.alive.has(found)
                owners.append(which[is_alive])
                positions.append(found[is_alive] + span.start)
        return np.concatenate(owners), np.concatenate(positions)

    def files(self, positions: Ints) -> Ints:
        """The key of each item's file: its parent's, or else its own."""
        parents = self.column("parent_key", positions)
        return np.where(parents < 0, self.column("key", positions), parents)

    def in_files(self, files: Ints) -> Ints:
        """The positions of all items of the files with these keys."""
        whole = self.locate("key", files)
        return np.append(whole[whole >= 0], self.parts(files)[1])

    def _split(self, positions: Ints) -> Iterator[tuple[Block, Ints, Ints]]:
        for owner, which, local in by_block(self.starts, positions):
            yield self.held[owner].block, which, local

    def column(self, name: Column, positions: Ints) -> Ints:
        values = np.empty(len(positions), np.int64)
        for block, which, local in self._split(positions):
            values[which] = block.columns[name][local]
        return values

    def vectors(self, positions: Ints) -> dict[str, Floats]:
        """In float32."""
        if not len(positions):
            return {f.name: np.empty((0, f.dim), np.float32) for f in self.collection.features}
        # The block with the most fills every row, so that its own are copied only once.
        (main, which, local), *rest = sorted(self._split(positions), key=lambda p: -len(p[1]))
        everywhere = np.full(len(positions), local[0])
        everywhere[which] = local
        vectors = {name: array.take(everywhere, 0) for name, array in main.vectors.items()}
        for block, which, local in rest:
            for name, array in vectors.items():
                array[which] = block.vectors[name].take(local, 0)
        return {name: widened(array) for name, array in vectors.items()}

    def documents(self, positions: Ints) -> list[bytes]:
        documents = [b""] * len(positions)
        for block, which, local in self._split(positions):
            for index, document in zip(which.tolist(), block.documents.take(local), strict=True):
                documents[index] = document
        return documents
