"""How much each caller may have under way at one gateway."""

from collections.abc import Iterator
from contextlib import contextmanager

from starlette.exceptions import HTTPException

from warmer.scheduling.quotas import Quota
from warmer.scheduling.sharers import Sharer

KEYS = {"member": "you have", "tenant": "your tenant's keys together have"}
LINKS = {"member": "this link has", "tenant": "this collection's links have"}


class Slots:
    """`what` and `holders` are for the message."""

    def __init__(self, limit: int, what: str, holders: dict[str, str] = KEYS) -> None:
        self._quota, self._what, self._holders = Quota(limit), what, holders

    @contextmanager
    def hold(self, sharer: Sharer, amount: int = 1) -> Iterator[None]:
        if excess := self._quota.excess(sharer):
            cause = f"{self._holders[excess]} too many {self._what}; let some finish first"
            # FastAPI turns any other kind of error into a 400 while it reads a body.
            raise HTTPException(429, cause, {"Retry-After": "1"})
        self._quota.add(sharer, amount)
        try:
            yield
        finally:
            self._quota.add(sharer, -amount)
