"""Whose share a request or a job counts against. Nothing else decides this."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from warmer.schemas.keys import Caller


class Sharer(NamedTuple):
    """Tenants get equal shares, and each tenant's is divided between its members."""

    tenant: str
    member: str


SYSTEM = Sharer("", "")
_CURRENT = ContextVar("sharer", default=SYSTEM)


def of_caller(caller: Caller) -> Sharer:
    """On a server without keys, all callers are one."""
    return Sharer(caller.tenant, caller.principal)


def of_job(tenant: str, owner: str) -> Sharer:
    """`tenant` is that of the job's collection, so an index build counts against it too."""
    return Sharer(tenant, owner)


def of_link(group: str, token: str) -> Sharer:
    """A signed link names no caller, so each link is a member of a group of links."""
    return Sharer(group, token)


def current() -> Sharer:
    """For whom this thread is working."""
    return _CURRENT.get()


@contextmanager
def working_for(sharer: Sharer) -> Iterator[None]:
    before = _CURRENT.set(sharer)
    try:
        yield
    finally:
        _CURRENT.reset(before)
