"""When each user was last erased. A row stays until the tokens from before it have expired."""

import time
from collections.abc import Iterable

import sqlalchemy as sa

from warmer.storage.catalog.statements import metadata, replace_rows

TABLE = sa.Table(
    "erasures",
    metadata,
    sa.Column("account", sa.Text, primary_key=True),
    sa.Column("erased_at", sa.Double, nullable=False, index=True),
)
_LATEST = sa.select(TABLE.c.erased_at).where(TABLE.c.account == sa.bindparam("account"))


def put(tx: sa.Connection, accounts: Iterable[str]) -> None:
    replace_rows(tx, TABLE, [{"account": each, "erased_at": time.time()} for each in accounts])


def latest(connection: sa.Connection, account: str | None) -> float | None:
    erased_at: float | None = connection.scalar(_LATEST, {"account": account})
    return erased_at


def delete_before(tx: sa.Connection, moment: float) -> None:
    tx.execute(TABLE.delete().where(TABLE.c.erased_at < moment))
