"""Finds the files of a table that Spark, Hugging Face or clip-retrieval has split over a folder."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from warmer.readers.reading import suffix_of

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Shard:
    """Rows that can be read without the rest of their folder. Files are named from that folder.

    It is a `table`, or `matrices` by feature, whose rows a table may describe.
    """

    table: str | None = None
    matrices: dict[str, str] = field(default_factory=dict)
    vector_columns: list[str] | None = None  # those that the first shard was found to have
    partition: dict[str, Any] = field(default_factory=dict)
    rows: int | None = None  # None where only reading it would tell

    @property
    def files(self) -> list[str]:
        return [*self.matrices.values(), *([self.table] if self.table else [])]


def files_under(folder: Path) -> Iterator[Path]:
    """Without what is hidden, and without Spark's own files and folders, such as `_SUCCESS`."""
    for entry in folder.iterdir():
        if not entry.name.startswith((".", "_")):
            yield from files_under(entry) if entry.is_dir() and not entry.is_symlink() else [entry]


def is_shard(path: Path, suffixes: Collection[str]) -> bool:
    if suffix_of(path) == ".json":  # most such files describe a data set, and are no part of it
        return path.name.startswith("part-")
    return suffix_of(path) in suffixes and not re.fullmatch(r"cache-\w+\.arrow", path.name)


def shards_in(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """In the order of the numbers in their names, so that 2 comes before 10."""

    def order(path: Path) -> list[str | int]:
        pieces = re.split(r"([0-9]+)", path.as_posix())
        return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)]

    return sorted((path for path in files_under(folder) if is_shard(path, suffixes)), key=order)


def partition_of(shard: Path, folder: Path) -> dict[str, Any]:
    """The columns that a partitioned table keeps in its folders' names, as in `year=2024`."""
    pairs = (part.split("=", 1) for part in shard.relative_to(folder).parts[:-1] if "=" in part)
    return {unquote(name): unquote(value) for name, value in pairs if value != _HIVE_NULL}
