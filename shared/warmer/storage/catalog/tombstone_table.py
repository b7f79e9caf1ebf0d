"""Tombstones. Each says that any copy of a row that was read before a revision is out of date."""

import time
from collections.abc import Sequence
from itertools import chain

import numpy as np
import sqlalchemy as sa

from warmer.learning.arrays import Ints
from warmer.storage.catalog import item_table
from warmer.storage.catalog.collection_table import id_at
from warmer.storage.catalog.item_table import ItemRecord
from warmer.storage.catalog.statements import (
    Whole,
    insert_many,
    metadata,
    required,
)
from warmer.storage.hashes import id_hashes

TABLE = sa.Table(
    "tombstones",
    metadata,
    sa.Column("collection_id", Whole, primary_key=True),
    sa.Column("revision", Whole, primary_key=True),
    sa.Column("row", Whole, primary_key=True),
    required("key", Whole),
    required("created_at", sa.Double()),
    sa.Column("id_hash", Whole),
)
_TOMBSTONE = TABLE.c
_FORMER = sa.select(*_TOMBSTONE["key", "row"]).where(
    _TOMBSTONE.collection_id == sa.bindparam("collection"),
    _TOMBSTONE.revision > sa.bindparam("after"),
    _TOMBSTONE.row < sa.bindparam("next_row"),
    _TOMBSTONE.key.in_(sa.bindparam("keys", expanding=True)),
)


def _after(collection_id: int, revision: int) -> sa.ColumnElement[bool]:
    return sa.and_(_TOMBSTONE.collection_id == collection_id, _TOMBSTONE.revision > revision)


def insert(tx: sa.Connection, revision: int, items: Sequence[ItemRecord]) -> None:
    now = time.time()
    hashes = id_hashes([id_at(item.address) for item in items]).tolist()
    pairs = zip(items, hashes, strict=True)
    insert_many(tx, TABLE, [(i.collection_id, revision, i.row, i.key, now, h) for i, h in pairs])


def since(connection: sa.Connection, collection_id: int, revision: int) -> tuple[Ints, Ints]:
    """The revisions and the row ids of the tombstones after a revision."""
    statement = sa.select(*_TOMBSTONE["revision", "row"]).where(_after(collection_id, revision))
    pairs = np.fromiter(chain.from_iterable(connection.execute(statement)), np.int64)
    return pairs[::2], pairs[1::2]


def revision_of_nth(
    connection: sa.Connection, collection_id: int, after: int, n: int
) -> int | None:
    """The revision of the n-th tombstone after a revision, if there are that many."""
    statement = sa.select(_TOMBSTONE.revision).where(_after(collection_id, after))
    return connection.scalars(
        statement.order_by(_TOMBSTONE.revision).offset(n - 1).limit(1)
    ).first()


def former_rows(
    connection: sa.Connection,
    collection_id: int,
    keys: Sequence[int],
    revision: int,
    next_row: int,
) -> dict[int, int]:
    """By key, the row ids that items had at a revision, if they have changed since."""
    since = {"collection": collection_id, "after": revision, "next_row": next_row}
    return dict(connection.execute(_FORMER, since | {"keys": keys}).all())


def lately_changed(connection: sa.Connection, collection_id: int, ids: Sequence[str]) -> set[str]:
    """Those of the ids that have a tombstone."""
    by_hash = dict(zip(id_hashes(ids).tolist(), ids, strict=True))
    own = _after(collection_id, 0), _TOMBSTONE.id_hash.in_(by_hash)
    return {by_hash[each] for each in connection.scalars(sa.select(_TOMBSTONE.id_hash).where(*own))}


def dead_rows(
    connection: sa.Connection, collection_id: int, revisions: tuple[int, int], needed_from: int
) -> list[int]:
    """The row ids with a tombstone in (low, high] that no item has had since `needed_from`."""
    low, high = revisions
    lives = sa.exists().where(item_table.TABLE.c.row == _TOMBSTONE.row)
    # A change of metadata leaves a tombstone too, and the row may have died only later.
    later = sa.select(_TOMBSTONE.row).where(_after(collection_id, needed_from)).correlate(None)
    statement = sa.select(_TOMBSTONE.row).where(
        _after(collection_id, low),
        _TOMBSTONE.revision <= high,
        ~lives,
        _TOMBSTONE.row.not_in(later),
    )
    return list(connection.scalars(statement))


def delete_through(tx: sa.Connection, collection_id: int, revision: int) -> None:
    old = _TOMBSTONE.collection_id == collection_id, _TOMBSTONE.revision <= revision
    tx.execute(TABLE.delete().where(*old))
