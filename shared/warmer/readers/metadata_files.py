"""Metadata from a table, to be joined to media by file name, or to vectors by id."""

from pathlib import Path
from typing import Any

from warmer.media.decoders.table import MEDIA_SUFFIXES
from warmer.media.errors import MediaError
from warmer.readers.columns import Row, find_column, id_text, listed, metadata_of, require_column
from warmer.readers.reading import Place, Reading
from warmer.readers.tables.opening import Table, open_table

KEY_COLUMNS = ("path", "file path", "file name", "file", "source file")
_NO_KEYS = ("thumbnail url", "media url", "parent")


def read_metadata(
    path: Path, key_column: str | None = None, reading: Reading | None = None
) -> dict[str, dict[str, Any]]:
    """Each row's other cells, by file name or relative path (with forward slashes)."""
    table = open_table(path, reading or Reading())
    key = require_column(path, table.names, key_column) if key_column else find_key(table)
    return {name: metadata_of(row.items()) for name, row in rows_by_key(table, key).items()}


def rows_by_key(table: Table, key_name: str | None) -> dict[str, Row]:
    if key_name is None:
        raise MediaError(
            f"{table.path.name}: none of {listed(table.names)} is clearly the column of file names "
            "or ids. Call it 'file' or 'id', or name it with --metadata-key."
        )
    rows: dict[str, Row] = {}
    first_places: dict[str, Place] = {}
    for place, row in table.rows([key_name]):
        if (cell := row.pop(key_name, None)) in (None, ""):
            raise MediaError(f"{place}: {key_name!r} is empty. Fill it in or delete the row.")
        key = with_slashes(id_text(cell, place))
        first = first_places.setdefault(key, place)
        if metadata_of(rows.setdefault(key, row).items()) != metadata_of(row.items()):
            raise MediaError(
                f"{place}: {key!r} has other values on {first.unit} {first.number}. "
                "Keep one row for each file."
            )
    return rows


def with_slashes(name: str) -> str:
    return name.replace("\\", "/").removeprefix("./")


def find_key(table: Table) -> str | None:
    """The column that names each row's file or item."""
    if any(map(names_media, table.names)):
        raise MediaError(f"{table.path.name} has no header. Add a first row of column names.")
    holding_files = [
        name
        for name in table.names
        if any(names_media(row.get(name)) for row in table.sample)
        and not find_column([name], _NO_KEYS)
    ]
    found = find_column(table.names, KEY_COLUMNS)
    if found is None and len(holding_files) == 1:
        return holding_files[0]
    return found or find_column(table.names, ["id", "name"])


def names_media(cell: object) -> bool:
    return isinstance(cell, str) and Path(cell).suffix.lower() in MEDIA_SUFFIXES
