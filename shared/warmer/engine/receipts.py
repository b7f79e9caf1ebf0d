"""Idempotency keys. A receipt commits with its write, so a retry finds both or neither."""

import time
from collections.abc import Callable
from hashlib import sha256
from typing import Any, TypeVar

import orjson
import sqlalchemy as sa

from warmer.schemas.keys import Caller
from warmer.schemas.problems import Invalid
from warmer.storage import tables
from warmer.storage.catalog import Catalog, upsert_into

T = TypeVar("T")


def _name(caller: Caller, key: str) -> str:
    return sha256(orjson.dumps([caller.tenant, caller.key_id, key])).hexdigest()


def earlier(catalog: Catalog, caller: Caller) -> Any:
    """The outcome of this same request, if it has one: its checks might no longer pass."""
    if caller.retry is None:
        return None
    table = tables.receipts.c
    same = (
        table.id == _name(caller, caller.retry.key),
        table.fingerprint == caller.retry.fingerprint,
    )
    with catalog.read() as connection:
        return connection.scalar(sa.select(table.outcome).where(*same))


def once(tx: sa.Connection, caller: Caller, write: Callable[[], T]) -> T:
    """`write()`, whose outcome must survive JSON; or the outcome of the same request earlier."""
    if caller.retry is None:
        return write()
    table, fingerprint = tables.receipts, caller.retry.fingerprint
    name = _name(caller, caller.retry.key)
    # On PostgreSQL this waits for a first try that is still running.
    claim = upsert_into(tx, table).values(id=name, fingerprint=fingerprint, created_at=time.time())
    if tx.execute(claim.on_conflict_do_nothing().returning(table.c.id)).first():
        outcome = write()
        tx.execute(table.update().where(table.c.id == name).values(outcome=outcome))
        return outcome
    receipt = tx.execute(sa.select(table).where(table.c.id == name)).one()
    if receipt.fingerprint != fingerprint:
        raise Invalid("this Idempotency-Key has already been used for a different request")
    repeated: T = receipt.outcome
    return repeated
