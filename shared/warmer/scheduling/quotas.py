"""Limits on how much callers may hold, which refuse only those who have more than their share."""

from collections import Counter
from typing import Literal

from warmer.scheduling.sharers import Sharer

TENANT_FACTOR = 2


class Quota:
    """Up to `limit`, anyone may take more. Past it, only those who hold less than their share.

    What has been taken cannot be taken back, so the total may pass the limit. A tenant stops at
    `TENANT_FACTOR` times the limit, however many members it has. Not thread-safe.
    """

    def __init__(self, limit: int) -> None:
        self._limit, self._total = limit, 0
        self._held: dict[str, Counter[str]] = {}

    def excess(self, sharer: Sharer) -> Literal["member", "tenant"] | None:
        """Who has too much for this sharer to take more, if anyone."""
        if self._total < self._limit:
            return None
        members = self._held.get(sharer.tenant, Counter())
        if sharer.member in members:
            share = self._limit / len(self._held) / len(members)
            if members[sharer.member] >= share:
                return "member"
        return "tenant" if members.total() >= TENANT_FACTOR * self._limit else None

    def add(self, sharer: Sharer, amount: int) -> None:
        """A negative amount gives back."""
        members = self._held.setdefault(sharer.tenant, Counter())
        members[sharer.member] += amount
        self._total += amount
        if not members[sharer.member]:
            del members[sharer.member]
        if not members:
            del self._held[sharer.tenant]
