"""Files of vectors, with their ids and metadata, read a chunk at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from warmer.media.errors import MediaError
from warmer.readers.columns import find_column, listed, require_column
from warmer.readers.folders import walk
from warmer.readers.item_fields import field_columns, fields_of
from warmer.readers.metadata_files import find_key, names_media, rows_by_key, with_slashes
from warmer.readers.reading import Reading, suffix_of
from warmer.readers.shards import Shard, files_under, is_shard
from warmer.readers.tables.opening import open_table, refuse_workbook
from warmer.readers.tables.table import Row, Table
from warmer.readers.values import PANDAS_INDEXES, id_text, metadata_of
from warmer.readers.vector_formats.column_choice import ID_COLUMNS, ColumnChoice
from warmer.readers.vector_formats.folder import open_folder, open_shard
from warmer.readers.vector_formats.format import Contents, Rows
from warmer.readers.vector_formats.pairing import paired
from warmer.readers.vector_formats.table import BY_SUFFIX, open_file

__all__ = ["Chunk", "VectorFile", "holds_vectors", "open_chosen", "open_one_shard", "open_vectors"]


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of a file. `fields` holds each item's own, such as `thumbnail_url`."""

    ids: list[str]
    vectors: dict[str, NDArray[np.float32]]  # (rows, dim) by feature
    metadata: list[dict[str, Any]]
    fields: list[dict[str, Any]] = field(default_factory=list)

    def prefixed(self, prefix: str) -> "Chunk":
        """A parent is an id of the same source, so it gets the prefix too."""
        if not prefix:
            return self
        fields = [f | {"parent": prefix + f["parent"]} if "parent" in f else f for f in self.fields]
        return replace(self, ids=[prefix + each for each in self.ids], fields=fields)


class VectorFile:
    """`features` maps names to dimensions, and `ignored` names the columns that are left out.

    `rows` is None where only reading the whole file would tell. `unjoined` holds the keys of the
    table of metadata that no row has had so far. Rows without ids are numbered from `first_row`.
    """

    def __init__(
        self, contents: Contents, joined: dict[str, Row], reading: Reading, first_row: int = 0
    ) -> None:
        self._contents, self._reading, self._first_row = contents, reading, first_row
        self._joined, self._keys = joined, {_loosely(key): key for key in joined}
        self._fields = field_columns(contents.layout.metadata)
        self.features = {name: each.dim for name, each in contents.layout.vectors.items()}
        self.rows = contents.length
        self.ignored = contents.layout.ignored
        self.unjoined = set(joined)
        self.has_ids = contents.layout.id is not None
        self.shards = contents.shards

    def is_numbered(self) -> bool:
        """Whether the ids are only row numbers: Warmer's, or those that pandas wrote unasked."""
        name = self._contents.layout.id
        if name not in PANDAS_INDEXES:
            return name is None
        return str(next(self._contents.rows(1, 0)).others[0].get(name)).isdecimal()

    def columns(self) -> list[str]:
        """What each column is taken for, in sentences."""
        layout = self._contents.layout
        ids = "the index" if layout.id in PANDAS_INDEXES else repr(layout.id)
        vectors = (
            f"{each} as {name!r}" if len(self.features) > 1 else str(each)
            for name, each in layout.vectors.items()
        )
        said = {
            "Ids": "row numbers, from 0" if layout.id is None else ids,
            "Vectors": "; ".join(vectors),
            "Metadata": listed(layout.metadata, 50) or "none",
            "Also the items' own fields": listed(list(self._fields.values())),
            "Left out, since they cannot be metadata": listed(self.ignored, 50),
        }
        return [f"{what}: {columns}." for what, columns in said.items() if columns]

    def notes(self) -> list[str]:
        """What has been skipped, retyped or assumed in the rows read so far, in sentences."""
        return self._reading.notes()

    def chunks(self, size: int, skip: int = 0) -> Iterator[Chunk]:
        """Up to `size` rows at a time, after the first `skip`. Every value is finite."""
        for rows in self._contents.rows(size, skip):
            yield self._chunk(rows, self._first_row + skip)
            skip += len(rows.places)

    def _chunk(self, rows: Rows, start: int) -> Chunk:
        id_name, others = self._contents.layout.id, rows.others
        if id_name is None:
            ids = list(map(str, range(start, start + len(others))))
        else:
            cells = zip(others, rows.places, strict=True)
            ids = [id_text(row.pop(id_name, None), place) for row, place in cells]
        metadata = [metadata_of(row.items()) if row else {} for row in others]
        if self._joined:
            joined = list(map(self._joined_to, ids))
            metadata = [a | metadata_of(b.items()) for a, b in zip(metadata, joined, strict=True)]
            others = [a | b for a, b in zip(others, joined, strict=True)]
        fields: list[dict[str, Any]] = [{} for _ in ids]
        if self._fields:
            cells = zip(others, rows.places, strict=True)
            fields = [fields_of(row, self._fields, place, self._reading) for row, place in cells]
        chunk = Chunk(ids, rows.vectors, metadata, fields)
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
        self.unjoined.discard(key)
        return self._joined.get(key, {})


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
    return found and not walk(path).files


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
    """A file or a folder of shards. docs/tables.md says how the columns are found."""
    columns = ColumnChoice(path, id_column, vector_columns, Reading(encoding, delimiter))
    return open_chosen(columns, metadata, metadata_key)


def open_chosen(
    columns: ColumnChoice, metadata: Path | None, metadata_key: str | None
) -> VectorFile:
    path, reading = columns.path, columns.reading
    if not path.is_dir() and not holds_vectors(path):
        raise MediaError(f"{path.name} is not a file of vectors: use {', '.join(BY_SUFFIX)}.")
    table = open_table(metadata, reading) if metadata else None
    if table and suffix_of(path) == ".npy":  # the ids can only be the table's
        columns, metadata_key = replace(columns, id_column=None), metadata_key or columns.id_column
    contents = (open_folder if path.is_dir() else open_file)(path, columns)
    if contents is None or not all(each.dim for each in contents.layout.vectors.values()):
        raise MediaError(f"{path.name} holds no vectors.")
    if table is None:
        return VectorFile(contents, {}, reading)
    key = _key_of(table, contents, metadata_key)
    if contents.layout.id is None and not _holds_row_numbers(table, key, contents.count()):
        reading.note(f"The rows of {table.path.name} were paired with the vectors in their order")
        return VectorFile(paired(contents, table, key), {}, reading)
    added = [name for name in table.names if name not in (key, *PANDAS_INDEXES)]
    layout = replace(
        contents.layout, metadata=[*dict.fromkeys([*contents.layout.metadata, *added])]
    )
    return VectorFile(replace(contents, layout=layout), rows_by_key(table, key), reading)


def open_one_shard(columns: ColumnChoice, shard: Shard, first_row: int) -> VectorFile:
    """Gives the rows that the whole folder has there, if `first_row` rows come before them."""
    if (contents := open_shard(columns.path, shard, columns)) is None:
        raise MediaError(f"{shard.files[0]} holds no vectors.")
    return VectorFile(contents, {}, columns.reading, first_row)


def _key_of(table: Table, contents: Contents, wanted: str | None) -> str | None:
    if wanted:
        return require_column(table.path, table.names, wanted)
    own = contents.layout.id
    has_file_ids = own is None or names_media(next(contents.rows(1, 0)).others[0].get(own))
    namesake = None if own is None or has_file_ids else find_column(table.names, [own])
    return namesake or find_key(table) or find_column(table.names, [*ID_COLUMNS, "image path"])


def _holds_row_numbers(table: Table, key: str | None, count: int) -> bool:
    """With a row for each vector, all of its keys must be; otherwise one is enough."""
    keys = [str(row.get(key or "")) for _, row in table.rows(table.names)] if key else []
    fitting = sum(
        each.isdecimal() and each == str(int(each)) and int(each) < count for each in keys
    )
    return fitting == count if len(keys) == count else fitting > 0
