"""Items that a batch has reserved. `scope` is the id of the session or project that asked."""

import time
from collections.abc import Sequence

import sqlalchemy as sa

from warmer.schemas import limits
from warmer.storage.catalog.statements import (
    Whole,
    chunks,
    index_where_set,
    keep_newest,
    metadata,
    replace_rows,
    required,
)

TABLE = sa.Table(
    "reservations",
    metadata,
    sa.Column("scope", sa.Text, primary_key=True),
    sa.Column("key", Whole, primary_key=True),
    required("holder", sa.Text()),
    required("expires_at", sa.Double()),
    sa.Column("account", sa.Text),  # of a token's user
    index_where_set("reservations_by_account", "account", "expires_at"),
)
_HOLDERS = sa.select(TABLE.c.key, TABLE.c.holder).where(
    TABLE.c.scope == sa.bindparam("scope"), TABLE.c.expires_at > sa.bindparam("now")
)


def holders(connection: sa.Connection, scope: str) -> dict[int, str]:
    """The `Caller.principal` that holds each reserved item, by the item's key."""
    return dict(connection.execute(_HOLDERS, {"scope": scope, "now": time.time()}).all())


def put(
    tx: sa.Connection,
    scope: str,
    keys: Sequence[int],
    holder: str,
    seconds: float,
    account: str | None,
) -> None:
    row = {
        "scope": scope,
        "holder": holder,
        "expires_at": time.time() + seconds,
        "account": account,
    }
    replace_rows(tx, TABLE, [row | {"key": each} for each in keys])
    if account:
        keep_newest(tx, limits.USER_RESERVATIONS, TABLE.c.expires_at, TABLE.c.account == account)


def release(tx: sa.Connection, scope: str, holder: str, keys: Sequence[int] | None = None) -> None:
    """These items, or all that the holder has."""
    held = TABLE.delete().where(TABLE.c.scope == scope, TABLE.c.holder == holder)
    if keys is None:
        tx.execute(held)
    for chunk in chunks(keys or ()):
        tx.execute(held.where(TABLE.c.key.in_(chunk)))


def scopes_of(connection: sa.Connection, accounts: Sequence[str]) -> list[str]:
    statement = sa.select(TABLE.c.scope).where(TABLE.c.account.in_(accounts))
    return list(connection.scalars(statement.distinct()))


def release_accounts(tx: sa.Connection, accounts: Sequence[str]) -> None:
    tx.execute(TABLE.delete().where(TABLE.c.account.in_(accounts)))


def delete_expired(tx: sa.Connection, now: float) -> None:
    tx.execute(TABLE.delete().where(TABLE.c.expires_at < now))
