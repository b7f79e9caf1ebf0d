"""The items of missing files. No ranking reads this table, and it holds all that they return with.

The parts of a file that has been edited also wait here, until its new parts have taken their keys.
"""

from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from warmer.storage.catalog.statements import Whole, chunks, metadata, replace_rows, required

TABLE = sa.Table(
    "missing_items",
    metadata,
    sa.Column("collection_id", Whole, primary_key=True),
    sa.Column("file", sa.Text, primary_key=True),
    sa.Column("part", sa.Text, primary_key=True),
    required("key", Whole),
    required("file_key", Whole),
    required("document", sa.LargeBinary()),
    required("vectors", sa.JSON()),
)
_ITEM = TABLE.c


class MissingItem(NamedTuple):
    collection_id: int
    file: str
    part: str  # what follows the file's id in the item's
    key: int
    file_key: int
    document: bytes  # without metadata, which the source has; its ids may be out of date
    vectors: dict[int, bytes]  # by feature id


def _of(collection_id: int, files: Sequence[str]) -> Iterator[sa.ColumnElement[bool]]:
    for chunk in chunks(files):
        yield sa.and_(_ITEM.collection_id == collection_id, _ITEM.file.in_(chunk))


def put(tx: sa.Connection, items: Sequence[MissingItem]) -> None:
    texts = ({str(f): b64encode(data).decode() for f, data in i.vectors.items()} for i in items)
    rows = [item._asdict() | {"vectors": text} for item, text in zip(items, texts, strict=True)]
    replace_rows(tx, TABLE, rows)


def of_files(
    connection: sa.Connection, collection_id: int, files: Sequence[str]
) -> list[MissingItem]:
    return [
        MissingItem._make([*rest, {int(f): b64decode(text) for f, text in vectors.items()}])
        for among in _of(collection_id, files)
        for *rest, vectors in connection.execute(sa.select(TABLE).where(among)).all()
    ]


def keys(connection: sa.Connection, collection_id: int, files: Sequence[str]) -> dict[str, int]:
    """By id, of the files and of their items."""
    found, statement = {}, sa.select(*_ITEM["file", "part", "key", "file_key"])
    for among in _of(collection_id, files):
        for file, part, key, file_key in connection.execute(statement.where(among)):
            found[file], found[file + part] = file_key, key
    return found


def documents(connection: sa.Connection, collection_id: int) -> Iterator[tuple[str, bytes]]:
    """Each with the id of its file."""
    statement = sa.select(_ITEM.file, _ITEM.document).where(_ITEM.collection_id == collection_id)
    return ((file, document) for file, document in connection.execute(statement))


def delete(tx: sa.Connection, collection_id: int, files: Sequence[str]) -> None:
    for among in _of(collection_id, files):
        tx.execute(TABLE.delete().where(among))


def delete_items(tx: sa.Connection, items: Sequence[MissingItem]) -> None:
    if items:
        this = (column == sa.bindparam(f"of_{column.name}") for column in TABLE.primary_key)
        named = [{f"of_{name}": value for name, value in i._asdict().items()} for i in items]
        tx.execute(TABLE.delete().where(*this), named)


def delete_all(tx: sa.Connection, collection_id: int) -> None:
    tx.execute(TABLE.delete().where(_ITEM.collection_id == collection_id))
