"""Parquet and Arrow, which are read a column at a time."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from warmer.readers.reading import Place
from warmer.readers.tables.arrow import ArrowTable, as_rows
from warmer.readers.tables.cell_types import note_text_columns
from warmer.readers.vector_formats.cells import as_float32, parse_vector, vector_in
from warmer.readers.vector_formats.column_choice import Candidate, ColumnChoice
from warmer.readers.vector_formats.contents import Contents, RowPlaces, Rows, hashing


def open_arrow(path: Path, columns: ColumnChoice) -> Contents | None:
    table = ArrowTable(path, columns.reading)
    if not table.length:
        return None
    layout = columns.layout_of(table, table.binary)
    note_text_columns(table.sample, layout.metadata, columns.reading)
    others = [*layout.metadata, *([] if layout.id is None else [layout.id])]
    wanted = [*(name for each in layout.vectors.values() for name in each.columns), *others]

    def rows(size: int) -> Iterator[Rows]:
        for start, batch in table.batches(list(dict.fromkeys(wanted)), size):
            places = RowPlaces(path, start, len(batch))
            vectors = {name: _matrix(batch, each, places) for name, each in layout.vectors.items()}
            yield Rows(places, vectors, as_rows(batch.select(others)))

    return Contents(layout, table.length, rows, hashing(table.column, layout.id))


def _matrix(batch: Any, source: Candidate, places: Sequence[Place]) -> NDArray[np.float32]:
    """Whole columns of numbers are converted at once, and anything else cell by cell."""
    if source.run:
        if all(_is_number(batch[name].type) for name in source.run):
            return as_float32(np.column_stack([_array(batch[name]) for name in source.run]))
        rows = zip(*(batch[name].to_pylist() for name in source.run), strict=True)
        return np.stack([parse_vector(r, source.dim, p) for r, p in zip(rows, places, strict=True)])
    lists = column = batch[source.name]
    if (
        pa.types.is_struct(column.type)
        and pc.all(pc.struct_field(column, "type").cast("bool")).as_py()
    ):
        lists = pc.struct_field(column, "values")  # Spark's dense vectors
    if _is_number(getattr(lists.type, "value_type", pa.null())) and (
        (_array(pc.list_value_length(lists)) == source.dim).all()
    ):
        return as_float32(_array(lists.flatten())).reshape(-1, source.dim)
    cells = zip(column.to_pylist(), places, strict=True)
    return np.stack([vector_in(cell, source.name, source.dim, place) for cell, place in cells])


def _array(column: Any) -> Any:
    return column.to_numpy(zero_copy_only=False)


def _is_number(kind: Any) -> bool:
    return bool(pa.types.is_floating(kind) or pa.types.is_integer(kind))
