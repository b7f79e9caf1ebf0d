"""Copying an installation, between either kind of catalog and blob store."""

import secrets
from pathlib import Path
from tempfile import TemporaryDirectory

import sqlalchemy as sa

from warmer.schemas.problems import Conflict
from warmer.storage import tables
from warmer.storage.blobs import Blobs
from warmer.storage.catalog import Catalog, insert_many

ROWS_PER_READ = 2000
KEPT_BLOBS = ("media", "exports")


def copy_blobs(source: Blobs, target: Blobs) -> None:
    """Index segments are left out, since they are rebuilt."""
    for prefix in KEPT_BLOBS:
        present = {key for key, _ in target.list(prefix)}
        for key, _ in source.list(prefix):
            if key not in present:
                with TemporaryDirectory() as folder:
                    try:
                        path = source.fetch(key, Path(folder))
                    except FileNotFoundError:  # swept since it was listed
                        continue
                    with path.open("rb") as content:
                        target.put(key, content)


def check_empty(connection: sa.Connection) -> None:
    for table in (tables.collections, tables.keys):
        if connection.scalar(sa.select(table.c.id).limit(1)) is not None:
            raise Conflict(f"the target has {table.name} already; restore into a new installation")


def _copy_table(source: sa.Connection, tx: sa.Connection, table: sa.Table) -> None:
    key = list(table.primary_key)
    first = statement = sa.select(table).order_by(*key).limit(ROWS_PER_READ)
    while rows := source.execute(statement).all():
        if table in (tables.items, tables.vectors, tables.tombstones):
            insert_many(tx, table, rows)
        else:
            tx.execute(table.insert(), [row._asdict() for row in rows])
        statement = first.where(
            sa.tuple_(*key) > tuple(rows[-1]._mapping[column] for column in key)
        )


def copy_catalog(source: Catalog, target: Catalog) -> None:
    """All or nothing, as of one moment, while the source goes on taking writes."""
    with source.frozen() as connection, target.write() as tx:
        check_empty(tx)
        for table in reversed(tables.metadata.sorted_tables):
            tx.execute(table.delete())
        for table in tables.metadata.sorted_tables:
            if table is not tables.segments:
                _copy_table(connection, tx, table)
        collection = tables.collections.c
        tx.execute(
            tables.collections.update().values(indexed_revision=0, tail_rows=collection.item_count)
        )
        # From here on the two hand out the same row ids, so they may not share cached vectors.
        tx.execute(tables.installation.update().values(id=secrets.token_hex(4)))
