"""Which sessions have ever had a label or an audit's answer for a key, and projects an answer."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from warmer.storage.catalog.statements import Whole, metadata, required

TABLE = sa.Table(
    "mentions",
    metadata,
    sa.Column("session_id", sa.ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("key", Whole, primary_key=True),
    required("collection_id", Whole),
    sa.Index("mentions_by_key", "collection_id", "key"),
)
_ADD = sa.text(
    'INSERT INTO mentions (session_id, "key", collection_id) '
    "VALUES (:session_id, :key, :collection_id) ON CONFLICT DO NOTHING"
)


def add(tx: sa.Connection, collection_id: int, session_id: str, keys: Iterable[int]) -> None:
    row = {"session_id": session_id, "collection_id": collection_id}
    if rows := [row | {"key": key} for key in keys]:
        tx.execute(_ADD, rows)


def some_sessions(
    connection: sa.Connection,
    collection_id: int,
    keys: Sequence[int],
    but: Sequence[str],
    most: int,
) -> set[str]:
    """A few of the sessions that mention one of the keys."""
    statement = sa.select(TABLE.c.session_id).where(
        TABLE.c.collection_id == collection_id,
        TABLE.c.key.in_(keys),
        TABLE.c.session_id.not_in(but),
    )
    return set(connection.scalars(statement.limit(most)))
