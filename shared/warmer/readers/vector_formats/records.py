"""CSV and JSON, which are read a row at a time."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, repeat
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from warmer.media.errors import MediaError
from warmer.readers.columns import Row, listed
from warmer.readers.reading import Place
from warmer.readers.tables.cell_types import MINUS, note_text_columns, sole_number
from warmer.readers.tables.csv import CsvTable
from warmer.readers.tables.json import JsonTable
from warmer.readers.tables.opening import Table
from warmer.readers.vector_formats.cells import (
    has_fraction,
    is_number,
    is_vector,
    parse_vector,
    vector_in,
)
from warmer.readers.vector_formats.column_choice import Candidate, ColumnChoice
from warmer.readers.vector_formats.contents import Contents, Rows, hashing

_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_ROUNDING = 0.01  # a spreadsheet adds up exact values, and saves them as it shows them

Record = tuple[Place, dict[str, NDArray[np.float32]], Row]


def open_json(path: Path, columns: ColumnChoice) -> Contents | None:
    return _contents(JsonTable(path, columns.reading), columns)


def open_csv(path: Path, columns: ColumnChoice) -> Contents | None:
    table = CsvTable(path, columns.reading)
    if table.names and not _is_header(table.names):
        table.name_columns(_names_by_position(table))
    return _contents(table, columns)


def _is_header(cells: list[str]) -> bool:
    values = [cell for cell in cells[1:] if cell]
    if not values:
        return not is_vector(cells[0])
    if not all(is_number(cell) or is_vector(cell) for cell in values):
        return True
    # Pandas numbers the columns of a bare matrix, after the name of any index.
    counting = [str(number) for number in range(len(values) + 1)]
    return values in (counting[:-1], counting[1:]) and (cells[0] == "0" or not is_number(cells[0]))


def _names_by_position(table: CsvTable) -> list[str]:
    """Without a header a row is a vector, after an id that cannot be taken for a number."""
    first = table.names
    width = max(at for at, cell in enumerate(first) if cell) + 1
    if width <= 2 and is_vector(first[width - 1]):
        return ["id", "vector"][-width:]
    names = [f"column {at + 1}" for at in range(width)]
    table.name_columns(names)
    leading = [row[names[0]] for row in table.sample]
    fractions = sum(is_number(cell) and has_fraction(cell) for cell in leading)
    is_text = not is_number(first[0]) and 2 * fractions <= len(leading)
    if is_text or any(re.fullmatch("0[0-9]+", cell) for cell in leading):
        return ["id", *names[1:]]
    if all(map(str.isdigit, leading)) and len(set(leading)) == len(leading):
        raise MediaError(
            f"{table.path.name}: the first column ({listed(leading[:3])}) could be ids or part "
            "of the vectors. Add a header, such as id,v0,v1."
        )
    return names


def _contents(table: Table, columns: ColumnChoice) -> Contents | None:
    if not table.sample:
        return None
    layout = columns.layout_of(table)
    taken = [name for each in layout.vectors.values() for name in each.columns]
    as_written = {*taken, *layout.ignored, layout.id or ""}
    lacks_ids = layout.id is None and columns.id_column is None
    is_csv = isinstance(table, CsvTable)
    if not is_csv:
        note_text_columns(table.sample, layout.metadata, columns.reading)
    point = "." if isinstance(table, CsvTable) and table.delimiter != "," else ","

    def vector(row: Row, source: Candidate, place: Place) -> NDArray[np.float32]:
        if not source.run:
            return vector_in(row.pop(source.name, None), source.name, source.dim, place)
        cells = list(map(row.pop, source.run, repeat(None)))
        if is_csv:
            with suppress(MediaError):  # the usual cells, quickly
                plain = cells if point == "," else [cell.replace(",", point) for cell in cells]
                return parse_vector(plain, source.dim, place)
            cells = [sole_number(cell.replace(MINUS, "-")) for cell in cells]
            cells = [cell.replace(",", point) if isinstance(cell, str) else cell for cell in cells]
        return parse_vector(cells, source.dim, place)

    def records() -> Iterator[Record]:
        totals = {name: np.zeros(each.dim) for name, each in layout.vectors.items()}
        for at, (place, row) in enumerate(table.rows(as_written)):
            if lacks_ids and "id" in row:
                raise MediaError(
                    f"{place} has an id, but the first lines have none. Give them one."
                )
            label = row.get(layout.id or "", "")
            says_total = is_csv and at > 1 and _TOTAL.fullmatch(label)
            if says_total and not any(row[name] for name in taken):
                columns.reading.note("Skipped as a row of totals, with no vector", place, label)
                continue
            vectors = {name: vector(row, each, place) for name, each in layout.vectors.items()}
            if says_total and _add_up(vectors, totals):
                what = "Skipped as a row of totals, since it is the sum of the rows above"
                columns.reading.note(what, place, label)
                continue
            for name in vectors if is_csv else ():
                totals[name] += vectors[name]
            for name in layout.ignored:
                row.pop(name, None)
            yield place, vectors, row

    def rows(size: int) -> Iterator[Rows]:
        rest = records()
        while batch := list(islice(rest, size)):
            places, vectors, others = zip(*batch, strict=True)
            stacked = {name: np.stack([each[name] for each in vectors]) for name in layout.vectors}
            yield Rows(places, stacked, list(others))

    return Contents(layout, None, rows, hashing(table.column, layout.id))


def _add_up(
    vectors: dict[str, NDArray[np.float32]], totals: dict[str, NDArray[np.float64]]
) -> bool:
    """Tells a spreadsheet's row of totals from an item of that name, as in a file of words."""
    return all(
        np.linalg.norm(totals[feature] - each) <= _ROUNDING * np.linalg.norm(each)
        for feature, each in vectors.items()
    )
