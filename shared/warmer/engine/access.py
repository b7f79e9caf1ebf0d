"""Finding what a caller may see. What belongs to someone else is simply not found."""

import uuid
from datetime import UTC, datetime
from functools import cache
from typing import Any

import sqlalchemy as sa

from warmer.engine.resources import Resources
from warmer.schemas.keys import Caller
from warmer.schemas.problems import NotFound
from warmer.storage import tables
from warmer.storage.records import Collection


@cache
def _by_name(lock: bool) -> sa.Select[Any]:
    table = tables.collections
    statement = sa.select(table).where(
        table.c.tenant == sa.bindparam("tenant"), table.c.name == sa.bindparam("name")
    )
    return statement.with_for_update() if lock else statement


def find_collection(
    connection: sa.Connection, caller: Caller, name: str, lock: bool = False
) -> Collection:
    row = connection.execute(_by_name(lock), {"tenant": caller.tenant, "name": name}).first()
    if row is None:
        raise NotFound(f"there is no collection {name!r}")
    return Collection.from_row(row)


def read_collection(resources: Resources, caller: Caller, name: str) -> Collection:
    with resources.catalog.read() as connection:
        return find_collection(connection, caller, name)


def lock_collection(tx: sa.Connection, collection_id: int) -> Collection:
    """Every change to a collection holds this lock, so revisions commit in order."""
    table = tables.collections
    row = tx.execute(sa.select(table).where(table.c.id == collection_id).with_for_update()).first()
    if row is None or row.name is None:
        raise NotFound("the collection has been deleted")
    return Collection.from_row(row)


def owns(caller: Caller, tenant: str, owner: str) -> bool:
    return tenant == caller.tenant and caller.owner in (None, owner)


def new_id() -> str:
    return uuid.uuid4().hex


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")
