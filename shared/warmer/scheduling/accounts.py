"""Whose account a request or a job is charged to, and how much an account may hold.

Nothing else decides either.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal, NamedTuple

from warmer.schemas.keys import Caller

TENANT_FACTOR = 2


class Account(NamedTuple):
    """Tenants get equal shares, and each tenant's is divided between its members."""

    tenant: str
    member: str


SYSTEM = Account("", "")
_CURRENT = ContextVar("account", default=SYSTEM)


def of_caller(caller: Caller) -> Account:
    """On a server without keys, all callers are one."""
    return Account(caller.tenant, caller.principal)


def of_job(tenant: str, owner: str) -> Account:
    """`tenant` is that of the job's collection, so an index build counts against it too."""
    return Account(tenant, owner)


def of_link(group: str, token: str) -> Account:
    """A signed link names no caller, so each link is a member of a group of links."""
    return Account(group, token)


def current() -> Account:
    """For whom this thread is working."""
    return _CURRENT.get()


@contextmanager
def working_for(account: Account) -> Iterator[None]:
    before = _CURRENT.set(account)
    try:
        yield
    finally:
        _CURRENT.reset(before)


class Quota:
    """Up to `limit`, anyone may take more. Past it, only those who hold less than their share.

    What has been taken cannot be taken back, so the total may pass the limit. A tenant stops at
    `TENANT_FACTOR` times the limit, however many members it has. Not thread-safe.
    """

    def __init__(self, limit: int) -> None:
        self._limit, self._total = limit, 0
        self._held: dict[str, Counter[str]] = {}

    def excess(self, account: Account) -> Literal["member", "tenant"] | None:
        """Who has too much for this account to take more, if anyone."""
        if self._total < self._limit:
            return None
        members = self._held.get(account.tenant, Counter())
        if account.member in members:
            share = self._limit / len(self._held) / len(members)
            if members[account.member] >= share:
                return "member"
        return "tenant" if members.total() >= TENANT_FACTOR * self._limit else None

    def add(self, account: Account, amount: int) -> None:
        """A negative amount gives back."""
        members = self._held.setdefault(account.tenant, Counter())
        members[account.member] += amount
        self._total += amount
        if not members[account.member]:
            del members[account.member]
        if not members:
            del self._held[account.tenant]
