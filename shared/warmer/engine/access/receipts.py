"""Idempotency keys. A receipt commits with its write, so a retry finds both or neither."""

from collections.abc import Callable
from hashlib import sha256
from typing import Any, TypeVar

import orjson

from warmer.schemas.keys import Caller
from warmer.schemas.problems import Invalid
from warmer.storage.catalog import receipt_table
from warmer.storage.catalog.database import Catalog, Connection, check_may_add

T = TypeVar("T")


def _name(caller: Caller, key: str) -> str:
    return sha256(orjson.dumps([caller.tenant, caller.principal, key])).hexdigest()


def earlier(catalog: Catalog, caller: Caller) -> Any:
    """The outcome of this same request, if it has one: its checks might no longer pass."""
    if caller.retry is None:
        return None
    with catalog.read() as connection:
        receipt = receipt_table.find(connection, _name(caller, caller.retry.key))
    return receipt.outcome if receipt and receipt.fingerprint == caller.retry.fingerprint else None


def once(tx: Connection, caller: Caller, write: Callable[[], T], deletes: bool = False) -> T:
    """`write()`, whose outcome must survive JSON; or the outcome of the same request earlier."""
    if not deletes:  # so that, whatever callers have written, there is room to delete it
        check_may_add(tx, may_use_reserve=caller.user is None)
    if caller.retry is None:
        return write()
    name, fingerprint = _name(caller, caller.retry.key), caller.retry.fingerprint
    if receipt_table.insert(tx, name, fingerprint, caller.account):
        outcome = write()
        receipt_table.set_outcome(tx, name, outcome)
        return outcome
    receipt = receipt_table.find(tx, name)
    if receipt is None or receipt.fingerprint != fingerprint:
        raise Invalid("this Idempotency-Key has already been used for a different request")
    repeated: T = receipt.outcome
    return repeated
