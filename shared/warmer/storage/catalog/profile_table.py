"""Profiles: the sample of a collection from which rankers learn its shape, at a revision."""

import time
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa

from warmer.learning.arrays import Ints
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.statements import (
    Whole,
    metadata,
    required,
)

TABLE = sa.Table(
    "profiles",
    metadata,
    sa.Column("collection_id", Whole, primary_key=True),
    sa.Column("revision", Whole, primary_key=True),
    required("rows", sa.LargeBinary()),  # little-endian int64
    required("item_count", Whole),
    required("created_at", sa.Double()),
    sa.Column("hashes", sa.LargeBinary),  # of those rows' vectors; older profiles lack them
)


class ProfileRecord(NamedTuple):
    """The sample's row ids, and how many items the collection had."""

    rows: list[int]
    item_count: int


def insert(tx: sa.Connection, collection: Collection, sample: Ints) -> None:
    """`sample` (n, 2) has each item's row id and hash."""
    rows, hashes = (column.astype("<i8").tobytes() for column in sample.T)
    values = collection.id, collection.revision, rows, collection.sampled_count, time.time(), hashes
    tx.execute(TABLE.insert(), dict(zip(TABLE.c.keys(), values, strict=True)))


def current_sample(connection: sa.Connection, collection: Collection) -> Ints | None:
    """As `insert` was given it."""
    statement = sa.select(*TABLE.c["rows", "hashes"]).where(
        TABLE.c.collection_id == collection.id, TABLE.c.revision == collection.profile_revision
    )
    row = connection.execute(statement).first()
    if row is None or row.hashes is None:
        return None
    return np.column_stack([np.frombuffer(column, "<i8") for column in row])


def find(connection: sa.Connection, collection_id: int, revision: int) -> ProfileRecord | None:
    statement = sa.select(*TABLE.c["rows", "item_count"]).where(
        TABLE.c.collection_id == collection_id, TABLE.c.revision == revision
    )
    row = connection.execute(statement).first()
    return (
        None
        if row is None
        else ProfileRecord(np.frombuffer(row.rows, "<i8").tolist(), row.item_count)
    )


def created_at(connection: sa.Connection, collection: Collection) -> float:
    """Of the current profile, or 0 if it has just been replaced and deleted."""
    statement = sa.select(TABLE.c.created_at).where(
        TABLE.c.collection_id == collection.id, TABLE.c.revision == collection.profile_revision
    )
    return connection.scalar(statement) or 0.0


def revision_at(connection: sa.Connection, collection_id: int, moment: float) -> int | None:
    """The revision of the profile that was current at a time."""
    earlier = TABLE.c.collection_id == collection_id, TABLE.c.created_at < moment
    revision: int | None = connection.scalar(
        sa.select(sa.func.max(TABLE.c.revision)).where(*earlier)
    )
    return revision


def delete_through(tx: sa.Connection, collection_id: int, revision: int) -> None:
    old = TABLE.c.collection_id == collection_id, TABLE.c.revision <= revision
    tx.execute(TABLE.delete().where(*old))
