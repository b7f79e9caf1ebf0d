"""Frames of pandas and Polars, Arrow tables and Hugging Face datasets, as columns and metadata."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from warmer.client.packing import Array, check_lengths, dumps, is_missing, is_table, unwrapped
from warmer.schemas.problems import Invalid

Table: TypeAlias = Any
"""One of those, or a dict of columns."""


def columns_of(table: Table) -> dict[str, Array]:
    """A frame's index is no column. Hugging Face's pictures and sounds stay undecoded."""
    if isinstance(table, Mapping):
        if any(map(is_table, table.values())):
            raise Invalid(f"give one of these tables: {', '.join(map(repr, table))}")
        return {str(name): column for name, column in table.items()}
    if not (is_table(table) and hasattr(table, "__len__")):
        raise Invalid(
            "give a frame, an Arrow table, a dataset or a dict of columns, with all its rows at "
            f"hand, not a {type(table).__name__}"
        )
    if hasattr(table, "with_format"):
        table = table.with_format("arrow")[:]
    names = list(table.column_names if hasattr(type(table), "column_names") else table.columns)
    if len(set(map(str, names))) < len(names):
        raise Invalid("two columns of the table have one name")
    return {str(name): table[name] for name in names}


def take(columns: dict[str, Array], wanted: str | Array, role: str) -> Array:
    """Removes and gives the column of that name. Anything but a name stands for itself."""
    if not isinstance(wanted, str):
        return wanted
    if wanted not in columns:
        found = ", ".join(map(repr, columns)) or "none"
        raise Invalid(f"the table has no column {wanted!r}; give `{role}`. Its columns: {found}")
    return columns.pop(wanted)


def cells_of(name: str, column: Array) -> list[Any]:
    """None stands for each missing value."""
    values = unwrapped(column)
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise Invalid(f"{name!r} must be a column, with one value for each item")
    return [None if is_missing(value) else value for value in values]


def metadata_of(columns: Mapping[str, Array], rows: int) -> list[dict[str, Any]]:
    """Missing values are left out."""
    cells = {name: cells_of(name, column) for name, column in columns.items()}
    check_lengths(rows, cells)
    for name, values in cells.items():
        try:
            dumps(values)
        except Invalid as error:
            raise Invalid(f"leave out the column {name!r}, since {error}") from None
    return [
        {name: values[row] for name, values in cells.items() if values[row] is not None}
        for row in range(rows)
    ]
