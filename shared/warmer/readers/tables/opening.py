"""What every format of table gives, and opening one by its suffix, or a folder of its shards."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any, Protocol

from warmer.media.errors import MediaError
from warmer.readers.columns import Row
from warmer.readers.reading import Place, Reading, explained, require_regular_file, suffix_of
from warmer.readers.shards import shards_in
from warmer.readers.tables.cell_types import note_text_columns
from warmer.readers.tables.csv import CsvTable
from warmer.readers.tables.json import JsonTable

CSV = (".csv", ".tsv", ".tab")
JSON = (".jsonl", ".ndjson", ".json")
ARROW = (".parquet", ".pq", ".arrow", ".feather")
SUFFIXES = (*ARROW, *JSON, *CSV)
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


class Table(Protocol):
    """`sample` holds the first rows as they are written, and is empty if the table is."""

    path: Path
    names: list[str]
    sample: list[Row]

    def rows(self, as_written: Collection[str] = ()) -> Iterator[tuple[Place, Row]]:
        """A format without types works out those of its columns, except the ones named here."""

    def column(self, name: str) -> Iterator[Any]:
        """Its cells as they are written, in less time than `rows` takes."""


def _arrow_table(path: Path, reading: Reading) -> Table:
    from warmer.readers.tables.arrow import ArrowTable  # loading Arrow takes a while

    return ArrowTable(path, reading)


_OPENERS: dict[str, Callable[[Path, Reading], Table]] = {
    **dict.fromkeys(JSON, JsonTable),
    **dict.fromkeys(ARROW, _arrow_table),
}


def refuse_workbook(path: Path) -> None:
    if suffix_of(path) in _WORKBOOKS:
        raise MediaError(f"{path.name} is a workbook. Save its sheet as CSV in UTF-8.")


class _Shards:
    """Its errors name the shard."""

    def __init__(self, path: Path, files: list[Path], reading: Reading) -> None:
        self.path, self._files, self._reading = path, files, reading
        first = next((table for table in map(self._open, files) if table.sample), None)
        if first is None:
            raise MediaError(f"{path.name} is empty, or has no rows under its header.")
        self.names, self.sample = first.names, first.sample
        self._is_typed = not isinstance(first, CsvTable)

    def _open(self, file: Path) -> Table:
        refuse_workbook(file)
        with explained(file):
            require_regular_file(file)
            return _OPENERS.get(suffix_of(file), CsvTable)(file, self._reading)

    def rows(self, as_written: Collection[str] = ()) -> Iterator[tuple[Place, Row]]:
        if self._is_typed:
            names = [name for name in self.names if name not in as_written]
            note_text_columns(self.sample, names, self._reading)
        for file in self._files:
            with explained(file):
                yield from self._open(file).rows(as_written)

    def column(self, name: str) -> Iterator[Any]:
        for file in self._files:
            with explained(file):
                if name in (table := self._open(file)).names:  # else `rows` names the first row
                    yield from table.column(name)


def open_table(path: Path, reading: Reading) -> Table:
    """A file of any other suffix is read as CSV. A table without rows is refused."""
    return _Shards(path, shards_in(path, SUFFIXES) if path.is_dir() else [path], reading)
