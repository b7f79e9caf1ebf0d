"""Sessions. What a session holds is in `event_table`; deleting it deletes its events and audits.

A project's log has a row here too, under the project's id, which no caller can open as a session.
A transaction locks sessions first, then jobs, then reservations.
"""

import time
from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from warmer.schemas.keys import is_user, user_as_owner
from warmer.storage.catalog import asking_table, collection_table, mention_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.statements import Whole, chunks, index_where_set, metadata, required

TABLE = sa.Table(
    "sessions",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    required("collection_id", Whole),
    required("owner", sa.Text()),
    required("version", Whole),
    required("created_at", sa.Double()),
    sa.Column("used_at", sa.Double, nullable=False, index=True),
    sa.Column("name", sa.Text),
    sa.Column("shared", sa.Boolean, server_default=sa.false(), nullable=False),
    sa.Column("example_set", sa.Text),
    sa.Column("project_id", sa.Text),
    index_where_set("sessions_by_example_set", "example_set"),
    sa.Index("sessions_by_collection", "collection_id", "created_at"),
    sa.Index("sessions_by_owner", "owner", "collection_id", "created_at"),
    sa.Index("sessions_by_sharing", "shared", "collection_id"),
)
_COLLECTIONS = collection_table.TABLE
_HAS_ID = TABLE.c.id == sa.bindparam("session")
_IS_SESSION = TABLE.c.project_id.is_distinct_from(TABLE.c.id)
_IS_CLASS = sa.func.coalesce(TABLE.c.project_id, TABLE.c.id) != TABLE.c.id
_FIND = (
    sa.select(_COLLECTIONS, TABLE, asking_table.latest_of(TABLE.c.id).scalar_subquery())
    .join_from(TABLE, _COLLECTIONS, _COLLECTIONS.c.id == TABLE.c.collection_id)
    .where(_HAS_ID, _IS_SESSION)
)
_AMONG = TABLE.c.id.in_(sa.bindparam("sessions", expanding=True))
# A project before its classes, and else by id, so that two transactions never wait for each other.
_IN_ORDER = _IS_CLASS, TABLE.c.id
_LOCK = sa.select(TABLE).where(_AMONG).order_by(*_IN_ORDER).with_for_update()
_BY_A_USER = TABLE.c.owner.like(user_as_owner("%", "%"))
_UPDATE = TABLE.update().where(_HAS_ID)


class SessionRecord(NamedTuple):
    id: str
    collection_id: int
    owner: str  # the `Caller.principal` that created it
    version: int  # that of its latest event
    created_at: float
    used_at: float
    name: str | None = None  # a copy of the setting, for lists and for expiry
    shared: bool = False  # a copy too, for lists and for who may open it
    example_set: str | None = None  # that of the concept from which it started
    project_id: str | None = None  # set for a project's log, and for its classes


class Found(NamedTuple):
    record: SessionRecord
    collection: Collection
    latest_asking: int


def insert(tx: sa.Connection, session: SessionRecord) -> None:
    tx.execute(TABLE.insert(), session._asdict())


def find(connection: sa.Connection, session_id: str) -> Found | None:
    if (row := connection.execute(_FIND, {"session": session_id}).first()) is None:
        return None
    *own, latest_asking = row[len(_COLLECTIONS.c) :]
    return Found(SessionRecord(*own), collection_table.from_row(row), latest_asking)


def version_of(connection: sa.Connection, log_id: str) -> int:
    """0 if it has just been deleted."""
    return connection.scalar(sa.select(TABLE.c.version).where(_HAS_ID), {"session": log_id}) or 0


def lock_all(tx: sa.Connection, session_ids: Sequence[str]) -> list[SessionRecord]:
    """Those of the sessions that exist. They stay as they are until the transaction ends."""
    return [SessionRecord(*row) for row in tx.execute(_LOCK, {"sessions": session_ids})]


def lock_of_users(
    tx: sa.Connection, tenant: str, owners: Sequence[str], others: Sequence[str]
) -> list[SessionRecord]:
    """A tenant's sessions that these principals own, or that have one of these ids."""
    collections = sa.select(_COLLECTIONS.c.id).where(_COLLECTIONS.c.tenant == tenant)
    wanted = sa.or_(TABLE.c.owner.in_(owners), TABLE.c.id.in_(others))
    statement = sa.select(TABLE).where(wanted, TABLE.c.collection_id.in_(collections))
    rows = tx.execute(statement.order_by(*_IN_ORDER).with_for_update())
    return [SessionRecord(*row) for row in rows]


def advance(tx: sa.Connection, session_id: str, version: int) -> None:
    tx.execute(_UPDATE, {"session": session_id, "version": version, "used_at": time.time()})


def copy_settings(tx: sa.Connection, session_id: str, name: str | None, shared: bool) -> None:
    tx.execute(_UPDATE, {"session": session_id, "name": name, "shared": shared})


def mark_used(tx: sa.Connection, session_id: str) -> None:
    tx.execute(_UPDATE, {"session": session_id, "used_at": time.time()})


def page(
    connection: sa.Connection,
    collection_id: int,
    owner: str | None,
    before: tuple[float, str],
    limit: int,
    named: bool = False,
    made_by: Sequence[str] | None = None,
    order: str = "created_at",
) -> list[SessionRecord]:
    """Newest first, from before a time in the column `order` and an id. No owner stands for any.

    A key also gets those that keys share. A token's user does not, so that no visitor of a product
    comes upon a team's work.
    """
    shared = sa.and_(TABLE.c.shared == sa.true(), ~_BY_A_USER)
    offered = sa.false() if is_user(owner or "") else shared
    statement = sa.select(TABLE).where(
        TABLE.c.collection_id == collection_id,
        _IS_SESSION,
        sa.true() if owner is None else sa.or_(TABLE.c.owner == owner, offered),
        TABLE.c.name.is_not(None) if named else sa.true(),
        sa.true() if made_by is None else TABLE.c.owner.in_(made_by),
        sa.tuple_(TABLE.c[order], TABLE.c.id) < before,
    )
    newest = statement.order_by(TABLE.c[order].desc(), TABLE.c.id.desc())
    return [SessionRecord(*row) for row in connection.execute(newest.limit(limit))]


def collections_used_last(connection: sa.Connection, sessions: int) -> list[int]:
    """The ids of the collections of so many sessions, the latest first."""
    statement = sa.select(TABLE.c.collection_id).order_by(TABLE.c.used_at.desc()).limit(sessions)
    return list(dict.fromkeys(connection.scalars(statement)))


def _is_named(collection_id: int) -> sa.ColumnElement[bool]:
    """And made with a key: a product's users may not steer what its collection learns."""
    return sa.and_(TABLE.c.collection_id == collection_id, TABLE.c.name.is_not(None), ~_BY_A_USER)


def named(connection: sa.Connection, collection_id: int, limit: int) -> list[SessionRecord]:
    """Of every key, newest first."""
    statement = sa.select(TABLE).where(_is_named(collection_id)).order_by(TABLE.c.created_at.desc())
    return [SessionRecord(*row) for row in connection.execute(statement.limit(limit))]


def count_named(connection: sa.Connection, collection_id: int) -> int:
    return connection.scalars(sa.select(sa.func.count()).where(_is_named(collection_id))).one()


def _delete(tx: sa.Connection, *conditions: sa.ColumnElement[bool], waits: bool = True) -> None:
    """Unless it waits, it passes over the sessions that are in use."""
    found = sa.select(TABLE.c.id).where(*conditions).order_by(*_IN_ORDER).correlate(None)
    tx.execute(TABLE.delete().where(TABLE.c.id.in_(found.with_for_update(skip_locked=not waits))))


def delete(tx: sa.Connection, session_ids: Sequence[str]) -> None:
    for chunk in chunks(session_ids):
        _delete(tx, TABLE.c.id.in_(chunk))


def _is_idle(unused_since: float) -> sa.ColumnElement[bool]:
    """A project never expires."""
    return sa.and_(TABLE.c.used_at < unused_since, TABLE.c.project_id.is_(None))


def delete_idle(tx: sa.Connection, unused_since: float) -> None:
    """Those of tokens' users, and those that have neither a name nor ever had a label."""
    is_labelled = sa.exists().where(mention_table.TABLE.c.session_id == TABLE.c.id)
    is_blank = sa.and_(TABLE.c.name.is_(None), ~is_labelled)
    _delete(tx, _is_idle(unused_since), sa.or_(_BY_A_USER, is_blank), waits=False)


def delete_unnamed(tx: sa.Connection, unused_since: float) -> None:
    _delete(tx, _is_idle(unused_since), TABLE.c.name.is_(None), waits=False)


def delete_all(tx: sa.Connection, collection_id: int) -> None:
    _delete(tx, TABLE.c.collection_id == collection_id)
