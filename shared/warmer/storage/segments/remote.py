"""A segment of which a query replica keeps no copy, because its index is a server of its own.

A round needs a few thousand scattered items. The index knows their positions, row ids and hashes,
and the catalog has their vectors and documents. Whatever needs most of a column reads the
segment's files from the blob store by ranges, and keeps nothing.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warmer.backports import cached_property
from warmer.learning.arrays import Floats, Ints
from warmer.storage.blob_arrays import Blob, BlobArray, runs_of
from warmer.storage.catalog import item_table
from warmer.storage.catalog.database import Catalog
from warmer.storage.catalog.segment_table import SegmentRecord
from warmer.storage.features import Feature
from warmer.storage.indexes.interface import Directory
from warmer.storage.segments.blocks import COLUMNS, Block, Column, ParentColumn, Parents
from warmer.storage.segments.files import COLUMN_FILES, IndexedBlock, point_map_of
from warmer.storage.segments.filters import PARENT, Postings
from warmer.storage.strings import Strings

MOST_LOOKED_UP = 20_000
"""For more items than this, reading the files is cheaper than asking the index."""

DENSE = 8
"""So it is for a run of positions of which at least one in this many is wanted."""

VectorReader = Callable[[Feature, Sequence[int]], Floats]
"""Gives one feature's vectors of some row ids."""


def _are_scattered(positions: Ints) -> bool:
    return 0 < len(positions) <= MOST_LOOKED_UP and int(np.ptp(positions)) >= DENSE * len(positions)


@dataclass(frozen=True, eq=False)
class _Shortcut:
    """An array in the blob store, whose scattered entries come quicker by `look_up`."""

    stored: BlobArray
    look_up: Callable[[Ints], NDArray[Any]]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.stored, dtype)

    def take(self, positions: Ints, axis: int = 0) -> NDArray[Any]:
        if not _are_scattered(positions):
            return self.stored.take(positions)
        distinct, places = np.unique(positions, return_inverse=True)
        return self.look_up(distinct)[places]

    __getitem__ = take


class _BlobStrings(Strings):
    def take(self, indexes: Ints) -> list[bytes]:
        starts, stops = np.split(self.offsets[np.append(indexes, indexes + 1)], 2)
        found = [b""] * len(indexes)
        for run in runs_of(starts):
            first = starts[run[0]]
            data = self.data[first : stops[run[-1]]]
            for at in run.tolist():
                found[at] = data[starts[at] - first : stops[at] - first].tobytes()
        return found


@dataclass(frozen=True, eq=False)
class _Documents(_BlobStrings):
    """The catalog has an item's document as the segment does, unless it changed after `high`."""

    catalog: Catalog
    rows: _Shortcut
    high: int

    def take(self, indexes: Ints) -> list[bytes]:
        if not _are_scattered(indexes):
            return super().take(indexes)
        rows = self.rows[indexes].tolist()
        with self.catalog.read() as connection:
            items = item_table.by_rows(connection, rows)
        known = {item.row: item.document for item in items if item.revision <= self.high}
        changed = [at for at, row in enumerate(rows) if row not in known]
        known |= zip([rows[at] for at in changed], super().take(indexes[changed]), strict=True)
        return [known[row] for row in rows]


@dataclass(eq=False, kw_only=True)
class _RemoteBlock(Block):
    directory: Directory
    is_remote = True

    def find(self, column: Column, values: Ints) -> Ints:
        if len(values) > MOST_LOOKED_UP:
            whole = {column: np.asarray(self.columns[column])}
            return Block(whole, self.documents, {}).find(column, values)
        found = self.directory.having(column, values)
        positions = dict(zip(found[column].tolist(), found["position"].tolist(), strict=True))
        return np.array([positions.get(value, -1) for value in values.tolist()], np.int64)

    @cached_property
    def _has_parts(self) -> bool:
        return bool(self.indexed().field(PARENT)[1])

    def parts(self, column: ParentColumn, files: Ints) -> tuple[Ints, Ints]:
        if not self._has_parts:
            return files[:0], files[:0]
        if len(files) > MOST_LOOKED_UP:
            return Parents.of(np.asarray(self.columns[column])).parts(files)
        found = self.directory.having(column, files)
        return Parents.listed(found[column], found["position"]).parts(files)


def open_remote(
    record: SegmentRecord,
    features: Sequence[Feature],
    directory: Directory,
    blob: Callable[[str], Blob],
    catalog: Catalog,
    read_vectors: VectorReader,
) -> IndexedBlock:
    def array(name: str) -> Any:
        return BlobArray.of_npy(blob(f"{name}.npy"))

    def column(name: Column) -> Any:
        def look_up(positions: Ints) -> Ints:
            found = directory.having("position", positions)
            return found[name][np.argsort(found["position"])]

        return _Shortcut(array(COLUMN_FILES[name]), look_up)

    columns = {name: column(name) for name in COLUMNS}

    def vectors(feature: Feature) -> Any:
        shape, rows = (record.size, feature.dim), columns["row"]
        stored = BlobArray(blob(f"vectors_{feature.id}"), feature.to_array(b"").dtype, shape)
        return _Shortcut(stored, lambda at: read_vectors(feature, rows[at].tolist()))

    written = blob("documents")
    text: Any = BlobArray(written, np.dtype(np.uint8), (written.size,))
    terms = _BlobStrings(array("terms"), array("term_offsets"))
    block = _RemoteBlock(
        columns,
        _Documents(text, array("document_offsets"), catalog, columns["row"], record.high),
        {feature.name: vectors(feature) for feature in features},
        postings=Postings(record.size, terms, array("posting_offsets"), array("postings")),
        directory=directory,
    )
    point_map = point_map_of(features, array("centres")[:], array("scales")[:])
    return IndexedBlock(block, lambda: (point_map, directory))
