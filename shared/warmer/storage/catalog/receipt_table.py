"""Receipts: the outcome of each request that carried an Idempotency-Key."""

import time
from typing import Any, NamedTuple

import sqlalchemy as sa

from warmer.schemas import limits
from warmer.storage.catalog.statements import (
    index_where_set,
    keep_newest,
    metadata,
    required,
    upsert_into,
)

TABLE = sa.Table(
    "receipts",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    required("fingerprint", sa.Text()),
    sa.Column("outcome", sa.JSON),
    sa.Column("created_at", sa.Double, nullable=False, index=True),
    sa.Column("account", sa.Text),  # of a token's user
    index_where_set("receipts_by_account", "account", "created_at"),
)


class Receipt(NamedTuple):
    fingerprint: str  # a digest of the request
    outcome: Any


def insert(tx: sa.Connection, receipt_id: str, fingerprint: str, account: str | None) -> bool:
    """Says whether the id is new. On PostgreSQL this waits for a first try that still runs."""
    if account:
        keep_newest(tx, limits.USER_RECEIPTS, TABLE.c.created_at, TABLE.c.account == account)
    values = {
        "id": receipt_id,
        "fingerprint": fingerprint,
        "created_at": time.time(),
        "account": account,
    }
    statement = upsert_into(tx, TABLE).values(values).on_conflict_do_nothing()
    return tx.execute(statement.returning(TABLE.c.id)).first() is not None


def set_outcome(tx: sa.Connection, receipt_id: str, outcome: Any) -> None:
    tx.execute(TABLE.update().where(TABLE.c.id == receipt_id).values(outcome=outcome))


def find(connection: sa.Connection, receipt_id: str) -> Receipt | None:
    statement = sa.select(*TABLE.c["fingerprint", "outcome"]).where(TABLE.c.id == receipt_id)
    row = connection.execute(statement).first()
    return None if row is None else Receipt(*row)


def delete_before(tx: sa.Connection, moment: float) -> None:
    tx.execute(TABLE.delete().where(TABLE.c.created_at < moment))
