"""What the reader of a format of vector files gives, and putting a table beside it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from warmer.media.errors import MediaError
from warmer.readers.columns import Row, as_id
from warmer.readers.intake import Hashes, hashes_of
from warmer.readers.reading import Place
from warmer.readers.shards import Shard
from warmer.readers.tables.opening import Table
from warmer.readers.vector_formats.column_choice import Layout


@dataclass(frozen=True)
class Rows:
    """Consecutive rows of a file. `others` holds each row's id and metadata, by column."""

    places: Sequence[Place]
    vectors: dict[str, NDArray[np.float32]]  # (rows, dim) by feature
    others: list[Row]


@dataclass(frozen=True)
class Contents:
    """`length` is None where only reading the whole file would tell."""

    layout: Layout
    length: int | None
    rows: Callable[[int], Iterator[Rows]]  # takes the number of rows at a time
    id_hashes: Callable[[], Hashes]
    shards: Sequence[Shard] = ()  # of a folder

    def count(self) -> int:
        if self.length is None:
            return sum(len(each.places) for each in self.rows(1000))
        return self.length

    def first_id(self) -> Any:
        return next(self.rows(1)).others[0].get(self.layout.id or "")


@dataclass(frozen=True)
class RowPlaces(Sequence[Place]):
    """Each is made when it is asked for, which few are."""

    path: Path
    start: int
    length: int

    def __len__(self) -> int:
        return self.length

    def __getitem__(self, at: Any) -> Any:
        return Place(self.path, "row", range(self.start, self.start + self.length)[at])


def hashing(column: Callable[[str], Iterator[Any]], id_name: str | None) -> Callable[[], Hashes]:
    """The `id_hashes` of a file whose columns can be read one by one."""
    return lambda: hashes_of(() if id_name is None else map(as_id, column(id_name)))


def paired(contents: Contents, table: Table, id_name: str | None) -> Contents:
    """For vectors that have no ids: the table's n-th row describes the n-th vector."""
    vectors, described = contents.count(), sum(1 for _ in table.rows(table.names))
    if vectors != described:
        raise MediaError(
            f"{table.path.name} has {described:,} rows, but there are {vectors:,} vectors. They "
            "have no ids, so give one row for each in the same order, or their row numbers as 'id'."
        )

    def rows(size: int) -> Iterator[Rows]:
        beside = table.rows([id_name or ""])
        for each in contents.rows(size):
            places, cells = zip(*islice(beside, len(each.places)), strict=True)
            others = [own | more for own, more in zip(each.others, cells, strict=True)]
            yield Rows(places, each.vectors, others)

    layout = replace(contents.layout, id=id_name).with_metadata(
        name for name in table.names if name != id_name
    )
    return Contents(layout, vectors, rows, hashing(table.column, id_name))
