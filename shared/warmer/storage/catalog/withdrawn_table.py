"""The keys of withdrawn items and of their parents, kept until their ids come back."""

from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from warmer.storage.catalog.statements import Whole, chunks, metadata, replace_rows, required

TABLE = sa.Table(
    "withdrawn",
    metadata,
    sa.Column("collection_id", Whole, primary_key=True),
    sa.Column("id", sa.Text, primary_key=True),
    required("key", Whole),
)
_ID = TABLE.c


def put(tx: sa.Connection, collection_id: int, keys: Mapping[str, int]) -> None:
    rows = [{"collection_id": collection_id, "id": name, "key": key} for name, key in keys.items()]
    replace_rows(tx, TABLE, rows)


def take(tx: sa.Connection, collection_id: int, ids: Sequence[str]) -> dict[str, int]:
    """Deletes them, and gives their keys by id."""
    own, keys = _ID.collection_id == collection_id, dict[str, int]()
    # Most collections have none, which this spares a long statement in each bulk write.
    if ids and tx.scalar(sa.select(_ID.key).where(own).limit(1)) is not None:
        for chunk in chunks(ids):
            taking = TABLE.delete().where(own, _ID.id.in_(chunk)).returning(_ID.id, _ID.key)
            keys.update((name, key) for name, key in tx.execute(taking))
    return keys


def delete_all(tx: sa.Connection, collection_id: int) -> None:
    tx.execute(TABLE.delete().where(_ID.collection_id == collection_id))
