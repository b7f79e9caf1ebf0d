"""A block: an immutable run of items, as columns. Segments and the tail are both made of these."""

import threading
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, TypeVar, get_args

import numpy as np
import orjson
from cachetools import LRUCache

from warmer.learning.arrays import Bools, Floats, Ints
from warmer.storage.catalog import item_table
from warmer.storage.catalog.collection_table import id_at
from warmer.storage.catalog.database import Connection
from warmer.storage.catalog.item_table import ItemColumns
from warmer.storage.features import Feature, item_bytes
from warmer.storage.hashes import id_hashes
from warmer.storage.segments.filters import Postings
from warmer.storage.strings import Strings, offsets_of
from warmer.storage.subsets import Subset

T = TypeVar("T")

ParentColumn = Literal["parent_key", "parent_hash"]
"""The key of an item's parent, and the hash of that parent's id. Both are -1 without a parent."""

Column = Literal["row", "key", "id_hash", "vector_hash", "written", ParentColumn]
"""`item_table.ItemRecord` explains the others."""

COLUMNS: tuple[Column, ...] = get_args(Column)
LOOKUPS: tuple[Column, ...] = ("row", "key", "id_hash")
CHUNK_BYTES = 8 * 2**20


@dataclass(frozen=True, eq=False)
class Parents:
    """Finds the parts of files in a block.

    `files` rise. File i has the `sizes[i]` parts that `positions` lists from `starts[i]` on.
    """

    files: Ints
    starts: Ints
    sizes: Ints
    positions: Ints

    @classmethod
    def of(cls, column: Ints) -> "Parents":
        """From a number for each position's file, which is -1 if it is no part."""
        positions = np.flatnonzero(column >= 0)
        return cls.listed(column[positions], positions)

    @classmethod
    def listed(cls, files: Ints, positions: Ints) -> "Parents":
        order = np.lexsort((positions, files))
        return cls(
            *np.unique(files[order], return_index=True, return_counts=True), positions[order]
        )

    def parts(self, wanted: Ints) -> tuple[Ints, Ints]:
        """For each part of these files, the index of its file in `wanted`, and its position."""
        if not len(self.files):
            return self.files, self.files
        found = np.minimum(np.searchsorted(self.files, wanted), len(self.files) - 1)
        sizes = np.where(self.files[found] == wanted, self.sizes[found], 0)
        owners = np.repeat(np.arange(len(wanted)), sizes)
        shifts = self.starts[found] - offsets_of(sizes)[:-1]
        return owners, self.positions[shifts[owners] + np.arange(len(owners))].astype(np.int64)


@dataclass(eq=False)
class Block:
    """`columns` holds each of `COLUMNS`, and `orders` the sorting order of each of `LOOKUPS`."""

    columns: Mapping[Column, Ints]
    documents: Strings
    vectors: Mapping[str, Floats]
    orders: dict[Column, Ints] = field(default_factory=dict)
    postings: Postings | None = None
    _subsets: LRUCache[Hashable, Subset] = field(default_factory=lambda: LRUCache(32))
    _kept: LRUCache[Hashable, Floats] = field(default_factory=lambda: LRUCache(12))
    _parents: dict[ParentColumn, Parents] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)
    is_remote: ClassVar[bool] = False

    def __len__(self) -> int:
        return len(self.documents)

    @property
    def nbytes(self) -> int:
        return self.documents.data.nbytes + sum(array.nbytes for array in self.vectors.values())

    def find(self, column: Column, values: Ints) -> Ints:
        """The position of each value in a column of `LOOKUPS`, or -1."""
        held = self.columns[column]
        if column not in self.orders:
            self.orders[column] = np.argsort(held)
        order = self.orders[column]
        positions = order[np.minimum(np.searchsorted(held, values, sorter=order), len(held) - 1)]
        return np.where(held[positions] == values, positions, -1)

    def _remembered(self, cache: LRUCache[Hashable, T], key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            value = cache.get(key)
        if value is None:  # outside the lock, so that one caller's long work holds up no other
            value = make()
            with self._lock:
                cache[key] = value
        return value

    def kept(self, key: Hashable, compute: Callable[[], Floats]) -> Floats:
        """A few numbers for each item, which follow from its vectors. The latest are remembered."""
        return self._remembered(self._kept, key, compute)

    def subset(self, clause: Mapping[str, Any]) -> Subset:
        """The positions that pass a filter. The latest filters are remembered."""
        return self._remembered(
            self._subsets, orjson.dumps(clause), lambda: Subset.of(self.indexed().evaluate(clause))
        )

    def passing(self, clause: Mapping[str, Any]) -> Bools:
        return self.subset(clause).mask()

    def values(self, field: str) -> tuple[list[bytes], Ints, Ints]:
        """As `Postings.values`."""
        return self.indexed().values(field)

    def parts(self, column: ParentColumn, files: Ints) -> tuple[Ints, Ints]:
        """As `Parents.parts`."""
        if column not in self._parents:
            self._parents[column] = Parents.of(self.columns[column])
        return self._parents[column].parts(files)

    def indexed(self) -> Postings:
        """Made when first needed, unless they came from a segment's files."""
        with self._lock:
            self.postings = self.postings or Postings.of(self.documents)
            return self.postings


def join(selections: Sequence[tuple[Block, Ints]]) -> Block:
    """One block from the given positions of several."""
    return Block(
        {c: np.concatenate([block.columns[c][at] for block, at in selections]) for c in COLUMNS},
        Strings.of([text for block, at in selections for text in block.documents.take(at)]),
        {
            name: np.concatenate([block.vectors[name][at] for block, at in selections])
            for name in selections[0][0].vectors
        },
    )


def _columns(items: ItemColumns) -> dict[Column, Ints]:
    stored: list[Column] = ["row", "key", "vector_hash", "written"]
    columns = {name: np.array(getattr(items, name), np.int64) for name in stored}
    parts = [at for at, parent in enumerate(items.parent_address) if parent]
    keys, hashes = np.full((2, len(items.row)), -1)
    keys[parts] = [items.parent_key[at] for at in parts]
    hashes[parts] = id_hashes([id_at(items.parent_address[at] or "") for at in parts])
    own = id_hashes(list(map(id_at, items.address)))
    return columns | {"id_hash": own, "parent_key": keys, "parent_hash": hashes}


def read_blocks(
    connection: Connection,
    collection_id: int,
    features: Sequence[Feature],
    low: int,
    high: int,
    rows: Sequence[int] | None = None,
) -> Iterator[Block]:
    """The items whose revision is in (low, high], or those of `rows`, a few megabytes at a time."""
    size = min(10_000, max(1, CHUNK_BYTES // (item_bytes(features) + 1)))
    for items in item_table.stream(connection, collection_id, features, (low, high), size, rows):
        stored = zip(features, items.vectors, strict=True)
        yield Block(
            _columns(items),
            Strings.of(items.document),
            {feature.name: feature.to_array(b"".join(data)) for feature, data in stored},
        )
