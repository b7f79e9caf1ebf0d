"""What a session's batches and audits have asked, with the scores that the items had then."""

from typing import NamedTuple

import sqlalchemy as sa

from warmer.storage.catalog.statements import Whole, metadata, required

KEPT = 1000
"""How many of a session's latest askings are kept."""

TABLE = sa.Table(
    "askings",
    metadata,
    sa.Column("session_id", sa.ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("number", Whole, primary_key=True),
    required("version", Whole),
    required("labels", Whole),
    required("items", sa.JSON()),
)
_OF_SESSION = TABLE.c.session_id == sa.bindparam("session")
_READ = (
    sa.select(TABLE.c.version, TABLE.c.labels, TABLE.c["items"])
    .where(_OF_SESSION)
    .order_by(TABLE.c.number)
)
_INSERT = TABLE.insert()


class Asking(NamedTuple):
    """The session was at `version`, and its model had learned from so many `labels`.

    Each of `items` is the key of an item or a file, and the way and level of `learning`'s `Answer`.
    """

    version: int
    labels: int
    items: list[tuple[int, str, float]]


def latest_of(session_id: sa.ColumnElement[str]) -> sa.Select[int]:
    """A number that changes with each new asking, and is 0 before the first."""
    number = sa.func.coalesce(sa.func.max(TABLE.c.number), 0)
    return sa.select(number).where(TABLE.c.session_id == session_id)


_LATEST = latest_of(sa.bindparam("session"))


def latest(connection: sa.Connection, session_id: str) -> int:
    return connection.scalars(_LATEST, {"session": session_id}).one()


def add(tx: sa.Connection, session_id: str, asking: Asking) -> None:
    """Under the session's lock."""
    if not asking.items:
        return
    number = latest(tx, session_id) + 1
    tx.execute(_INSERT, {"session_id": session_id, "number": number, **asking._asdict()})
    if number > KEPT:
        old = TABLE.delete().where(_OF_SESSION, TABLE.c.number <= number - KEPT)
        tx.execute(old, {"session": session_id})


def read(connection: sa.Connection, session_id: str) -> list[Asking]:
    """Oldest first."""
    return [Asking(*row) for row in connection.execute(_READ, {"session": session_id})]
