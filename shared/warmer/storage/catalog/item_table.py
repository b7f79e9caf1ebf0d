"""Items: all that is known of each, apart from its vectors."""

from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa

from warmer.learning.arrays import Ints
from warmer.storage.catalog import vector_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.statements import (
    Whole,
    chunks,
    insert_many,
    metadata,
    one_of,
    required,
    select_among,
)
from warmer.storage.features import Feature
from warmer.storage.hashes import HASH_BITS

TABLE = sa.Table(
    "items",
    metadata,
    sa.Column("row", Whole, primary_key=True, autoincrement=False),
    required("collection_id", Whole),
    required("address", sa.Text()),
    sa.Column("parent_address", sa.Text),
    required("revision", Whole),
    required("written", Whole),
    required("key", Whole),
    sa.Column("parent_key", Whole),
    required("hash", Whole),
    required("lot", Whole),
    required("document", sa.LargeBinary()),
    sa.Index("items_by_address", "address", unique=True),
    sa.Index("items_by_revision", "collection_id", "revision", "row"),
    sa.Index("items_by_lot", "lot"),
    sa.Index(
        "items_by_parent",
        "parent_address",
        sqlite_where=sa.text("parent_address IS NOT NULL"),
        postgresql_where=sa.text("parent_address IS NOT NULL"),
    ),
)
_ITEM, _VECTOR = TABLE.c, vector_table.TABLE.c
_STREAMED = _ITEM[
    "row", "key", "parent_key", "address", "parent_address", "hash", "written", "document"
]


class ItemRecord(NamedTuple):
    """In the order of the table's columns."""

    row: int
    collection_id: int
    address: str
    parent_address: str | None
    revision: int  # of the last change
    written: int  # the revision that brought the vectors
    key: int  # see `engine.collections.naming`
    parent_key: int | None
    vector_hash: int
    hash_class: int
    document: bytes


class ItemColumns(NamedTuple):
    """Several items, column by column. `vectors` has the stored bytes of each wanted feature."""

    row: Sequence[int]
    key: Sequence[int]
    parent_key: Sequence[int | None]
    address: Sequence[str]
    parent_address: Sequence[str | None]
    vector_hash: Sequence[int]
    written: Sequence[int]
    document: Sequence[bytes]
    vectors: Sequence[Sequence[bytes]]


UNSAMPLED = -1
"""The `hash_class` of an item that no sample draws."""


def hash_class(collection_id: int, vector_hash: int) -> int:
    """The collection and the hash's length in bits: a cheap index for finding the smallest."""
    return (collection_id << 6) + vector_hash.bit_length()


def insert(tx: sa.Connection, items: Sequence[ItemRecord]) -> None:
    insert_many(tx, TABLE, items)


def delete(tx: sa.Connection, rows: Sequence[int]) -> None:
    for chunk in chunks(rows):
        tx.execute(TABLE.delete().where(_ITEM.row.in_(chunk)))


def delete_range(tx: sa.Connection, rows: range) -> None:
    tx.execute(TABLE.delete().where(_ITEM.row.between(rows[0], rows[-1])))


def _among(
    connection: sa.Connection, column: sa.Column[Any], values: Sequence[Any]
) -> list[ItemRecord]:
    return list(map(ItemRecord._make, select_among(connection, column, values)))


def by_addresses(connection: sa.Connection, addresses: Sequence[str]) -> list[ItemRecord]:
    return _among(connection, _ITEM.address, addresses)


def by_ids(
    connection: sa.Connection, collection: Collection, ids: Iterable[str]
) -> list[ItemRecord]:
    return by_addresses(connection, collection.addresses(ids))


def with_children(
    connection: sa.Connection, collection: Collection, ids: Sequence[str]
) -> list[ItemRecord]:
    """The items that have one of these ids, or have it as their parent."""
    children = _among(connection, _ITEM.parent_address, collection.addresses(ids))
    return list({i.row: i for i in [*by_ids(connection, collection, ids), *children]}.values())


def keys_of_parents(connection: sa.Connection, addresses: Sequence[str]) -> dict[str, int]:
    """By address, for those that some item has as its parent."""
    parent = _ITEM.parent_address
    # Most bulk writes meet no part at all, which this spares a long statement.
    if connection.scalar(sa.select(sa.func.min(parent)).where(parent.is_not(None))) is None:
        return {}
    first = sa.select(sa.func.min(_ITEM.row)).group_by(parent)
    found = (connection.scalars(first.where(parent.in_(chunk))) for chunk in chunks(addresses))
    rows = list(chain.from_iterable(found))
    return {i.parent_address or "": i.parent_key or 0 for i in by_rows(connection, rows)}


def with_keys(
    connection: sa.Connection, collection: Collection, keys: Set[int], and_parts: bool = False
) -> Iterator[ItemRecord]:
    """In the order of their rows. The database looks at every item of the collection.

    An index of keys would slow each bulk load.
    """
    columns = _ITEM["key", "parent_key"] if and_parts else [_ITEM.key]
    every = sa.select(_ITEM.row).where(_ITEM.row.between(collection.first_row, collection.next_row))
    # Under an OR, PostgreSQL would compare each item with each of very many keys.
    found = (connection.scalars(every.where(one_of(connection, each, keys))) for each in columns)
    for rows in chunks(sorted(set(chain.from_iterable(found)))):
        yield from sorted(by_rows(connection, rows))


def by_rows(connection: sa.Connection, rows: Sequence[int]) -> list[ItemRecord]:
    return _among(connection, _ITEM.row, rows)


def documents_in(connection: sa.Connection, rows: range, limit: int) -> Sequence[Any]:
    """The row id and the document of the first items in a range."""
    statement = sa.select(_ITEM.row, _ITEM.document).where(
        _ITEM.row.between(rows.start, rows.stop - 1)
    )
    return connection.execute(statement.order_by(_ITEM.row).limit(limit)).all()


def _changed_after(collection_id: int, revision: int) -> sa.ColumnElement[bool]:
    return sa.and_(_ITEM.collection_id == collection_id, _ITEM.revision > revision)


def edited_between(connection: sa.Connection, collection_id: int, low: int, high: int) -> Ints:
    """The row ids of older items whose id or metadata last changed in a revision of (low, high]."""
    edited = _changed_after(collection_id, low), _ITEM.revision <= high, _ITEM.written <= low
    return np.fromiter(connection.scalars(sa.select(_ITEM.row).where(*edited)), np.int64)


def count_after(connection: sa.Connection, collection_id: int, revision: int) -> int:
    statement = sa.select(sa.func.count()).where(_changed_after(collection_id, revision))
    return connection.execute(statement).scalar_one()


def tail_rows_after(connection: sa.Connection, collection: Collection, revision: int) -> int:
    """The size that the tail has if the segments end at a revision."""
    statement = sa.select(sa.func.count(), sa.func.sum(sa.func.length(_ITEM.document)))
    items, size = connection.execute(statement.where(_changed_after(collection.id, revision))).one()
    return collection.as_tail_rows(items, size or 0)


def revision_of_nth(
    connection: sa.Connection, collection_id: int, after: int, n: int
) -> int | None:
    """The revision at which the n-th item after a revision last changed."""
    statement = sa.select(_ITEM.revision).where(_changed_after(collection_id, after))
    return connection.scalars(statement.order_by(_ITEM.revision).offset(n - 1).limit(1)).first()


def lacking_feature(
    connection: sa.Connection,
    collection_id: int,
    feature: Feature,
    after: int = 0,
    limit: int | None = None,
) -> Iterator[ItemRecord]:
    """The items that changed after a revision and have no whole vector of a feature."""
    whole = sa.func.length(_VECTOR.data) == feature.vector_bytes
    has = sa.exists().where(_VECTOR.row == _ITEM.row, _VECTOR.feature == feature.id, whole)
    statement = sa.select(TABLE).where(_changed_after(collection_id, after), ~has).limit(limit)
    return (ItemRecord(*row) for row in connection.execute(statement))


def with_smallest_hashes(connection: sa.Connection, collection: Collection, size: int) -> Ints:
    """Row ids and hashes (n, 2) of a sample that does not depend on ids or order.

    Copies count once.
    """
    # Hashes of at most this many bits should be enough. Copies share one, and may need more.
    bits = HASH_BITS + 2 - max(2, collection.sampled_count * 4 // (5 * size)).bit_length()
    while True:
        low, high = (hash_class(collection.id, each) for each in (0, 2 ** min(bits, HASH_BITS) - 1))
        small = sa.select(sa.func.min(_ITEM.row), _ITEM.hash).where(_ITEM.lot.between(low, high))
        found = _pairs(connection, small.group_by(_ITEM.hash).order_by(_ITEM.hash).limit(size))
        if len(found) == size or bits >= HASH_BITS:
            return found
        bits += 2


def sampled_after(
    connection: sa.Connection, collection_id: int, revision: int, largest_hash: int
) -> Ints:
    """Row ids and hashes (n, 2) of the items changed after a revision that a sample may draw."""
    statement = sa.select(_ITEM.row, _ITEM.hash).where(
        _changed_after(collection_id, revision), _ITEM.hash <= largest_hash, _ITEM.lot != UNSAMPLED
    )
    return _pairs(connection, statement)


def _pairs(connection: sa.Connection, statement: sa.Select[Any, Any]) -> Ints:
    values = chain.from_iterable(connection.execute(statement).all())
    return np.fromiter(values, np.int64).reshape(-1, 2)


def stream(
    connection: sa.Connection,
    collection_id: int,
    features: Sequence[Feature],
    revisions: tuple[int, int],
    size: int,
    among: Sequence[int] | None = None,
) -> Iterator[ItemColumns]:
    """The items whose revision is in (low, high], oldest first and `size` at a time.

    With `among`, only those of these row ids, in no order.
    """
    low, high = revisions
    data = [
        sa.select(_VECTOR.data)
        .where(_VECTOR.row == _ITEM.row, _VECTOR.feature == feature.id)
        .scalar_subquery()
        for feature in features
    ]
    statement = sa.select(_ITEM.revision, *_STREAMED, *data).execution_options(binary=True)
    rows: Sequence[sa.Row[*tuple[Any, ...]]]
    if among is not None:
        for chunk in chunks(among, size):
            found = connection.execute(statement.where(_ITEM.row.in_(chunk))).all()
            if rows := [row for row in found if low < row.revision <= high]:
                yield _as_columns(rows)
        return
    statement = statement.where(_ITEM.collection_id == collection_id, _ITEM.revision <= high)
    statement, after = statement.order_by(_ITEM.revision, _ITEM.row).limit(size), (low + 1, -1)
    while rows := connection.execute(
        statement.where(sa.tuple_(_ITEM.revision, _ITEM.row) > after)
    ).all():
        yield _as_columns(rows)
        if len(rows) < size:
            return
        after = (rows[-1].revision, rows[-1].row)


def _as_columns(rows: Sequence[Sequence[Any]]) -> ItemColumns:
    _, *columns = zip(*rows, strict=True)
    return ItemColumns._make([*columns[: len(_STREAMED)], columns[len(_STREAMED) :]])
