"""A part: an immutable run of items, as columns. Segments and the tail are both made of these."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import orjson
import sqlalchemy as sa
from cachetools import LRUCache

from warmer.learning.arrays import Bools, Floats, Ints
from warmer.storage import tables
from warmer.storage.feature_cache import to_array
from warmer.storage.filters import Postings
from warmer.storage.records import Feature
from warmer.storage.strings import Strings

COLUMNS = ("row", "key", "hash", "written")
LOOKUPS = ("row", "key")
CHUNK_BYTES = 8 * 2**20


@dataclass(eq=False)
class Part:
    """`columns` holds each of `COLUMNS`, and `orders` the sorting order of each of `LOOKUPS`."""

    columns: Mapping[str, Ints]
    documents: Strings
    vectors: Mapping[str, Floats]
    orders: dict[str, Ints] = field(default_factory=dict)
    postings: Postings | None = None
    _bitmaps: LRUCache[bytes, Any] = field(default_factory=lambda: LRUCache(32))
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def __len__(self) -> int:
        return len(self.documents)

    @property
    def nbytes(self) -> int:
        return self.documents.data.nbytes + sum(array.nbytes for array in self.vectors.values())

    def find(self, column: str, values: Ints) -> Ints:
        """The position of each value in a column of `LOOKUPS`, or -1."""
        held = self.columns[column]
        if column not in self.orders:
            self.orders[column] = np.argsort(held)
        order = self.orders[column]
        positions = order[np.minimum(np.searchsorted(held, values, sorter=order), len(held) - 1)]
        return np.where(held[positions] == values, positions, -1)

    def passing(self, clause: Mapping[str, Any]) -> Bools:
        name = orjson.dumps(clause)
        with self._lock:
            if name not in self._bitmaps:
                self.postings = self.postings or Postings.of(self.documents)
                self._bitmaps[name] = np.packbits(self.postings.evaluate(clause))
            return np.unpackbits(self._bitmaps[name], count=len(self)).view(bool)


def join(selections: Sequence[tuple[Part, Ints]]) -> Part:
    """One part from the given positions of several."""
    return Part(
        {c: np.concatenate([part.columns[c][at] for part, at in selections]) for c in COLUMNS},
        Strings.of([text for part, at in selections for text in part.documents.take(at)]),
        {
            name: np.concatenate([part.vectors[name][at] for part, at in selections])
            for name in selections[0][0].vectors
        },
    )


def read_parts(
    connection: sa.Connection, collection_id: int, features: Sequence[Feature], low: int, high: int
) -> Iterator[Part]:
    """The items whose revision is in (low, high], a few megabytes at a time."""
    items, vectors = tables.items.c, tables.vectors.c
    size = min(10_000, max(1, CHUNK_BYTES // (4 * sum(f.dim for f in features) + 1)))
    data = [
        sa.select(vectors.data)
        .where(vectors.row == items.row, vectors.feature == feature.id)
        .scalar_subquery()
        for feature in features
    ]
    statement = (
        sa.select(items.revision, items.document, *(items[c] for c in COLUMNS), *data)
        .where(items.collection_id == collection_id, items.revision <= high)
        .order_by(items.revision, items.row)
        .limit(size)
    )
    after = (low + 1, -1)
    while rows := connection.execute(
        statement.where(sa.tuple_(items.revision, items.row) > after)
    ).all():
        _, documents, *rest = zip(*rows, strict=True)
        blobs = rest[len(COLUMNS) :]
        yield Part(
            {name: np.array(values, np.int64) for name, values in zip(COLUMNS, rest, strict=False)},
            Strings.of(documents),
            {f.name: to_array(data, f.dim) for f, data in zip(features, blobs, strict=True)},
        )
        if len(rows) < size:
            return
        after = (rows[-1].revision, rows[-1].row)
