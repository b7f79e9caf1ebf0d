"""Files of vectors, with their ids and metadata, as a source for `intake`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np

from warmer.media.errors import MediaError
from warmer.readers.columns import (
    PANDAS_INDEXES,
    Row,
    as_id,
    find_column,
    id_text,
    listed,
    metadata_of,
    require_column,
)
from warmer.readers.folders import walk
from warmer.readers.intake import Chunk, Hashes
from warmer.readers.item_fields import FIELDS, field_columns, own_fields
from warmer.readers.metadata_files import find_key, names_media, rows_by_key, with_slashes
from warmer.readers.reading import Place, Reading, suffix_of
from warmer.readers.shards import Shard, files_under, is_shard
from warmer.readers.tables.opening import Table, open_table, refuse_workbook
from warmer.readers.vector_formats.column_choice import ID_COLUMNS, ROW_NUMBERS, ColumnChoice
from warmer.readers.vector_formats.contents import Contents, Rows, paired
from warmer.readers.vector_formats.opening import BY_SUFFIX, open_file, open_folder, open_shard


class VectorFile:
    """An `intake.Source`. `ignored` names the columns that are left out.

    `joined` has the rows of a table of metadata. Rows without ids are numbered from `first_row`.
    """

    def __init__(
        self, contents: Contents, columns: ColumnChoice, joined: dict[str, Row], first_row: int = 0
    ) -> None:
        layout = contents.layout
        self._contents, self._reading, self._first_row = contents, columns.reading, first_row
        self._joined, self._keys = joined, {_loosely(key): key for key in joined}
        self._unjoined = set(joined)
        self._fields = field_columns(layout.metadata)
        self._ids = "the index" if layout.id in PANDAS_INDEXES else repr(layout.id)
        self.name = columns.path.name
        self.features = {name: each.dim for name, each in layout.vectors.items()}
        self.rows, self.shards = contents.length, contents.shards
        self.has_ids, self.ignored = layout.id is not None, layout.ignored
        self.advice_on_ids = (
            f"The ids were taken from {self._ids}. Name another column with --id-column "
            f"(`id_column` in an import), or give --id-column {ROW_NUMBERS!r} to number the rows"
            + (", or load each part with an --id-prefix of its own." if self.shards else ".")
        )

    def is_numbered(self) -> bool:
        """Warmer's numbers count, and so do those that pandas wrote unasked."""
        if self._contents.layout.id in PANDAS_INDEXES:
            return str(self._contents.first_id()).isdecimal()
        return not self.has_ids

    def id_hashes(self) -> Hashes:
        return self._contents.id_hashes()

    def columns(self) -> list[str]:
        layout = self._contents.layout
        vectors = (
            f"{each} as {name!r}" if len(self.features) > 1 else str(each)
            for name, each in layout.vectors.items()
        )
        said = {
            "Ids": self._ids if self.has_ids else "row numbers, from 0",
            "Vectors": "; ".join(vectors),
            "Metadata": listed(layout.metadata, 50) or "none",
            "Also the items' own fields": listed(list(self._fields.values())),
            "Left out, since they cannot be metadata": listed(self.ignored, 50),
        }
        return [f"{what}: {columns}." for what, columns in said.items() if columns]

    def notes(self) -> list[str]:
        return self._reading.notes()

    def chunks(self, size: int) -> Iterator[Chunk]:
        start = self._first_row
        for rows in self._contents.rows(size):
            yield self._chunk(rows, start)
            start += len(rows.places)
        if lost := self._unjoined:
            count = "1 row" if len(lost) == 1 else f"{len(lost):,} rows"
            self._reading.note(f"{count} of metadata fit no id, such as {min(lost)!r}")

    def _chunk(self, rows: Rows, start: int) -> Chunk:
        id_name, others = self._contents.layout.id, rows.others
        if id_name is None:
            ids = list(map(str, range(start, start + len(others))))
        else:
            written = [row.pop(id_name, None) for row in others]
            # Only a cell that is no id needs its place, for the refusal.
            ids = [as_id(cell) or id_text(cell, rows.places[at]) for at, cell in enumerate(written)]
        metadata = [metadata_of(row.items()) if row else {} for row in others]
        if self._joined:
            joined = list(map(self._joined_to, ids))
            metadata = [a | metadata_of(b.items()) for a, b in zip(metadata, joined, strict=True)]
            others = [a | b for a, b in zip(others, joined, strict=True)]
        fields: list[dict[str, Any]] = [{} for _ in ids]
        if self._fields:
            cells = zip(others, rows.places, strict=True)
            fields = [self._fields_of(row, place) for row, place in cells]
        chunk = Chunk(rows.places, ids, rows.vectors, metadata, fields)
        for name, vectors in rows.vectors.items():
            if not np.isfinite(vectors).all():
                at, column = np.argwhere(~np.isfinite(vectors))[0]
                raise MediaError(
                    f"{rows.places[at]} (id {chunk.ids[at]!r}): value {column} of feature "
                    f"{name!r} is {vectors[at, column]} as float32. Mend or remove the row."
                )
        return chunk

    def _joined_to(self, item_id: str) -> Row:
        key = item_id if item_id in self._joined else self._keys.get(_loosely(item_id), "")
        self._unjoined.discard(key)
        return self._joined.get(key, {})

    def _fields_of(self, row: Row, place: Place) -> dict[str, Any]:
        fields, misfits = own_fields(row, self._fields)
        for field, value in misfits.items():
            self._reading.note(
                f"Only metadata, since an item's {field} is {FIELDS[field]}", place, value
            )
        return fields


def _loosely(name: str) -> str:
    return normalize("NFC", with_slashes(name))


def holds_vectors(path: Path) -> bool:
    """A file of one of the formats, or a folder that has such files and no media."""
    if not path.is_dir():
        refuse_workbook(path)
        return suffix_of(path) in BY_SUFFIX
    found = False
    try:
        for file in files_under(path):
            if names_media(file.name):
                return False
            found = found or is_shard(file, BY_SUFFIX)
    except PermissionError:  # the walk for media says which folder
        return False
    return found and not ((listing := walk(path)).files or listing.shards)


def open_vectors(
    path: Path,
    id_column: str | None = None,
    vector_columns: Sequence[str] | None = None,
    *,
    metadata: Path | None = None,
    metadata_key: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
) -> VectorFile:
    """A file or a folder of shards. docs/reference/formats.md says how the columns are found."""
    columns = ColumnChoice(path, id_column, vector_columns, Reading(encoding, delimiter))
    return open_chosen(columns, metadata, metadata_key)


def open_chosen(
    columns: ColumnChoice, metadata: Path | None, metadata_key: str | None, read_ids: bool = False
) -> VectorFile:
    path, reading = columns.path, columns.reading
    if not path.is_dir() and not holds_vectors(path):
        raise MediaError(f"{path.name} is not a file of vectors: use {', '.join(BY_SUFFIX)}.")
    table = open_table(metadata, reading) if metadata else None
    wants_numbers = columns.asks_for_numbers(table.names if table else [])
    if table and suffix_of(path) == ".npy" and not wants_numbers:  # the ids can only be the table's
        columns, metadata_key = replace(columns, id_column=None), metadata_key or columns.id_column
    contents = open_folder(path, columns, read_ids) if path.is_dir() else open_file(path, columns)
    if contents is None or not all(each.dim for each in contents.layout.vectors.values()):
        raise MediaError(f"{path.name} holds no vectors.")
    if table is None:
        return VectorFile(contents, columns, {})
    key = _key_of(table, contents, metadata_key)
    if contents.layout.id is None and not _holds_row_numbers(table, key, contents.count()):
        reading.note(f"The rows of {table.path.name} were paired with the vectors in their order")
        return VectorFile(paired(contents, table, None if wants_numbers else key), columns, {})
    layout = contents.layout.with_metadata(name for name in table.names if name != key)
    return VectorFile(replace(contents, layout=layout), columns, rows_by_key(table, key))


def open_one_shard(columns: ColumnChoice, shard: Shard, first_row: int) -> VectorFile:
    """Gives the rows that the whole folder has there, if `first_row` rows come before them."""
    if (contents := open_shard(columns.path, shard, columns)) is None:
        raise MediaError(f"{shard.files[0]} holds no vectors.")
    return VectorFile(contents, columns, {}, first_row)


def _key_of(table: Table, contents: Contents, wanted: str | None) -> str | None:
    if wanted:
        return require_column(table.path, table.names, wanted)
    own = contents.layout.id
    has_file_ids = own is None or names_media(contents.first_id())
    namesake = None if own is None or has_file_ids else find_column(table.names, [own])
    return namesake or find_key(table) or find_column(table.names, [*ID_COLUMNS, "image path"])


def _holds_row_numbers(table: Table, key: str | None, count: int) -> bool:
    """With a row for each vector, all of its keys must be; otherwise one is enough."""
    keys = list(map(str, table.column(key))) if key else []
    fitting = sum(
        each.isdecimal() and each == str(int(each)) and int(each) < count for each in keys
    )
    return fitting == count if len(keys) == count else fitting > 0
