"""What the reader of a format of vector files gives."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from warmer.readers.reading import Place
from warmer.readers.shards import Shard
from warmer.readers.tables.table import Row
from warmer.readers.vector_formats.column_choice import ColumnChoice, Layout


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
    rows: Callable[[int, int], Iterator[Rows]]  # takes the rows at a time, and the rows to skip
    shards: Sequence[Shard] = ()  # of a folder

    def count(self) -> int:
        if self.length is None:
            return sum(len(each.places) for each in self.rows(1000, 0))
        return self.length


Opener = Callable[[Path, ColumnChoice], Contents | None]
"""Gives None for a file without rows."""


def row_places(path: Path, start: int, count: int) -> list[Place]:
    return [Place(path, "row", at) for at in range(start, start + count)]
