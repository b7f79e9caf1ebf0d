"""CSV files, as programs and spreadsheets write them.

Python's parser is used, and not Arrow's, since it gives each row's line and takes short rows.
"""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from warmer.media.errors import MediaError
from warmer.readers.columns import SAMPLE_ROWS, Row
from warmer.readers.reading import Place, Reading, lines_of
from warmer.readers.tables.cell_types import ColumnType

_NO_NAME = re.compile(r"^[-\[(]?[0-9]|\.\w{3,4}$")  # a number, a vector or a file's name

Line = tuple[Place, list[str]]


class CsvTable:
    """`names` is the first row, until `name_columns` says that the file has no header."""

    def __init__(self, path: Path, reading: Reading) -> None:
        self.path, self._reading = path, reading
        csv.field_size_limit(1 << 24)  # a cell may hold a whole vector
        head = list(islice(lines_of(path, reading.encoding), 10 * SAMPLE_ROWS))
        self.delimiter = reading.delimiter or max(",;\t|", key=lambda each: _fit(head, each))
        self._head = list(islice(self._all_rows(), SAMPLE_ROWS))
        self._top, first = _first_row(self._head) if self._head else (Place(path, "line", 1), [])
        # NumPy writes a header as a comment.
        self.names = [name.removeprefix("# ") for name in first[:1]] + first[1:]
        self._header: list[str] | None = first
        self.sample = self._sample()

    def name_columns(self, names: list[str]) -> None:
        self.names, self._header = names, None
        self.sample = self._sample()

    def _sample(self) -> list[Row]:
        return [self._as_row(cells) for _, cells in self._body(self._head)]

    def rows(self, as_written: Collection[str] = ()) -> Iterator[tuple[Place, Row]]:
        for name, count in Counter(filter(None, self.names)).most_common(1):
            if count > 1:
                raise MediaError(
                    f"{self._top}: there are {count} columns called {name!r}. Rename all but one."
                )
        typed = sorted(set(self.names).difference(as_written, [""]))
        types = {name: ColumnType(name, self.delimiter, self._reading) for name in typed}
        columns = [(self.names.index(name), column) for name, column in types.items()]
        for place, cells in self._body(self._all_rows()) if types else ():
            for at, column in columns:
                if cells[at]:
                    column.see(cells[at], place)
        for column in types.values():
            column.settle()
        for place, cells in self._body(self._all_rows()):
            row = self._as_row(cells)
            for name, column in types.items():
                row[name] = column.read(row[name], place) if row[name] else None
            yield place, row

    def column(self, name: str) -> Iterator[str]:
        at = self.names.index(name)
        return (cells[at] for _, cells in self._body(self._all_rows()))

    def _as_row(self, cells: list[str]) -> Row:
        row = dict(zip(self.names, cells, strict=False))
        row[self.names[0]] = cells[0]  # other unnamed columns must not hide an index
        return row

    def _body(self, rows: Iterable[Line]) -> Iterator[Line]:
        """The table's own rows, each with a cell for every name."""
        # The first column may go unnamed: pandas writes its index so.
        unnamed = [at for at, name in enumerate(self.names) if at and not name]
        for place, cells in rows:
            if place < self._top or (cells == self._header and place > self._top):
                what = "above the table" if place < self._top else "as a repeat of the header"
                self._reading.note(f"Skipped {what}", place, self.delimiter.join(cells))
            elif any(cells[len(self.names) :]):
                raise MediaError(
                    f"{place}: {len(cells)} cells, but line {self._top.number} has "
                    f"{len(self.names)}. Put quotes around a value that holds {self.delimiter!r}, "
                    "or give the right --delimiter. If the rows begin with names, as R writes "
                    "them, give those a name in the header."
                )
            elif unnamed and (filled := [at + 1 for at in unnamed if any(cells[at : at + 1])]):
                raise MediaError(
                    f"{self._top}: column {filled[0]} has values but no name. "
                    "Give the file one header row, with a name for every column."
                )
            elif cells != self._header:
                yield place, cells + [""] * (len(self.names) - len(cells))

    def _all_rows(self) -> Iterator[Line]:
        lines = lines_of(self.path, self._reading.encoding)
        reader, line = _reader(lines, self.delimiter, strict=True), 1
        try:
            for raw in reader:
                if any(cells := list(map(str.strip, raw))):
                    yield Place(self.path, "line", line), cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise MediaError(
                f"{self.path.name}, line {line}: {error}. Check that its quotes are in pairs."
            ) from None


def _first_row(head: list[Line]) -> Line:
    """A title fills one cell. Details such as "Date,2024" may stand above a far wider header."""
    match head:
        case [(_, ["", _]), (_, [index, _]), *_] if index.isdecimal():
            return head[0]  # pandas' index and one column
    filled = [sum(map(bool, cells)) for _, cells in head]
    first = next((at for at, count in enumerate(filled) if count > 1), 0)
    wider = next((at for at, count in enumerate(filled) if count > 2 * filled[first]), first)
    return head[first if any(map(_NO_NAME.search, head[wider][1])) else wider]


def _reader(lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
    cleaned = (line.rstrip(" ") for line in lines)
    return csv.reader(cleaned, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _fit(lines: list[str], delimiter: str) -> tuple[int, bool]:
    """How many rows the delimiter splits alike. Commas lose ties: they also occur in numbers."""
    rows = islice(_reader(lines, delimiter), SAMPLE_ROWS)
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    return max(widths.values(), default=0), bool(widths) and delimiter != ","
