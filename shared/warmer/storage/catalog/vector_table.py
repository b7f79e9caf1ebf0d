"""Vectors, by row id and feature id, as the bytes of `Feature.to_bytes`."""

from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from warmer.storage.catalog.statements import (
    Whole,
    chunks,
    insert_many,
    metadata,
    replace_rows,
    required,
)

TABLE = sa.Table(
    "vectors",
    metadata,
    sa.Column("row", Whole, primary_key=True),
    sa.Column("feature", Whole, primary_key=True),
    required("data", sa.LargeBinary()),
)
_BY_ROWS = (
    sa.select(TABLE.c.row, TABLE.c.data)
    .where(
        TABLE.c.feature == sa.bindparam("feature"),
        TABLE.c.row.in_(sa.bindparam("rows", expanding=True)),
    )
    .execution_options(binary=True)
)


def insert(tx: sa.Connection, vectors: Sequence[tuple[int, int, bytes]]) -> None:
    """Each is a new row id, a feature id and the data."""
    insert_many(tx, TABLE, vectors)


def put_pending(tx: sa.Connection, feature: int, by_row: Mapping[int, bytes]) -> None:
    """Nothing reads a pending feature, so its vectors may still change under their row ids."""
    rows = [{"row": row, "feature": feature, "data": data} for row, data in by_row.items()]
    replace_rows(tx, TABLE, rows)


def of_rows(connection: sa.Connection, feature: int, rows: Sequence[int]) -> dict[int, bytes]:
    """By row id."""
    found: dict[int, bytes] = {}
    for chunk in chunks(rows):
        found.update(connection.execute(_BY_ROWS, {"feature": feature, "rows": chunk}).all())
    return found


def of_item(connection: sa.Connection, row: int) -> dict[int, bytes]:
    """By feature id."""
    statement = sa.select(TABLE.c.feature, TABLE.c.data).where(TABLE.c.row == row)
    return dict(connection.execute(statement).all())


def delete(tx: sa.Connection, rows: Sequence[int]) -> None:
    for chunk in chunks(rows):
        tx.execute(TABLE.delete().where(TABLE.c.row.in_(chunk)))


def delete_range(tx: sa.Connection, rows: range, features: Sequence[int] | None = None) -> None:
    """Of these features, or of all."""
    statement = TABLE.delete().where(TABLE.c.row.between(rows[0], rows[-1]))
    tx.execute(statement if features is None else statement.where(TABLE.c.feature.in_(features)))
