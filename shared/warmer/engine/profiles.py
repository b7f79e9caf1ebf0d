"""A collection's profile: the row ids of the items whose vectors have the smallest hashes."""

import time

import numpy as np
import sqlalchemy as sa

from warmer.learning.profile import SAMPLE_SIZE
from warmer.schemas.problems import Conflict
from warmer.storage import tables
from warmer.storage.catalog import Catalog
from warmer.storage.records import Collection, update_collection

WRITTEN_SHARE = 0.02  # of the items, after which the profile is replaced
HASH_BITS = 63


def _sample(tx: sa.Connection, collection: Collection) -> list[int]:
    items = tables.items.c
    # Hashes of at most this many bits should be enough. Copies share one, and may need more.
    bits = HASH_BITS + 1 - max(2, collection.item_count * 4 // (5 * SAMPLE_SIZE)).bit_length() + 1
    while True:
        lots = items.lot.between(collection.lot(0), collection.lot(2 ** min(bits, HASH_BITS) - 1))
        statement = sa.select(sa.func.min(items.row)).where(lots).group_by(items.hash)
        rows = list(tx.scalars(statement.order_by(items.hash).limit(SAMPLE_SIZE)))
        if len(rows) == SAMPLE_SIZE or bits >= HASH_BITS:
            return rows
        bits += 2


def replace_profile(tx: sa.Connection, collection: Collection) -> Collection:
    tx.execute(
        tables.profiles.insert().values(
            collection_id=collection.id,
            revision=collection.revision,
            rows=np.array(_sample(tx, collection), "<i8").tobytes(),
            item_count=collection.item_count,
            created_at=time.time(),
        )
    )
    due = collection.writes + max(1, int(WRITTEN_SHARE * collection.item_count))
    return update_collection(
        tx, collection.id, profile_revision=collection.revision, profile_due=due
    )


def read_profile(catalog: Catalog, collection_id: int, revision: int) -> tuple[list[int], int]:
    """The sample's rows, and how many items the collection had."""
    table = tables.profiles
    statement = sa.select(table.c.rows, table.c.item_count).where(
        table.c.collection_id == collection_id, table.c.revision == revision
    )
    with catalog.read() as connection:
        row = connection.execute(statement).first()
    if row is None:
        raise Conflict("the collection has changed too much since this was asked; ask again")
    return np.frombuffer(row.rows, "<i8").tolist(), row.item_count
