"""Who goes next, when several callers wait for a thread, a process or a lock."""

import math
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from cachetools import TTLCache

from warmer.scheduling import accounts
from warmer.scheduling.accounts import Account
from warmer.scheduling.interpreter import aside

HALF_LIFE_SECONDS = 30.0
RECENT_SECONDS = 10.0


@dataclass(frozen=True)
class Capacity:
    """How many things may run at once.

    An account may fill `regular` slots, or only `contended` ones if others have called lately. Work
    cannot be interrupted, so `spare` slots are kept for accounts that have nothing running. One
    tenant gets at most half of those, rounded down.
    """

    regular: int
    spare: int = 0
    contended: int | None = None

    @property
    def total(self) -> int:
        return self.regular + self.spare


class RecentAccounts:
    """Who has asked for something lately, and so is likely to ask again. Thread-safe."""

    def __init__(self) -> None:
        self._members: TTLCache[Account, None] = TTLCache(2, RECENT_SECONDS)
        self._tenants: TTLCache[str, None] = TTLCache(2, RECENT_SECONDS)
        self._lock = threading.Lock()

    def note(self, account: Account) -> None:
        with self._lock:
            self._members[account] = self._tenants[account.tenant] = None

    def has_others(self, account: Account) -> bool:
        with self._lock:
            return any(each != account for each in self._members)

    def has_other_tenants(self, account: Account) -> bool:
        with self._lock:
            return any(each != account.tenant for each in self._tenants)


class Usage:
    """What each account has running and has lately used, and so who is next. Not thread-safe."""

    def __init__(self, capacity: Capacity, recent: RecentAccounts | None = None) -> None:
        self._capacity, self._recent = capacity, recent or RecentAccounts()
        # Both are kept for each account, and for each tenant by its name.
        self._running: Counter[Account | str] = Counter()
        self._used: TTLCache[Account | str, tuple[float, float]] = TTLCache(
            math.inf, 20 * HALF_LIFE_SECONDS
        )
        self._total = 0

    def next_of(self, waiting: Iterable[Account]) -> Account | None:
        """Of those who may start now, the one who has had least; of equals, the first."""
        if self._total >= self._capacity.total:
            return None
        allowed = [account for account in waiting if self._may_start(account)]
        if len(allowed) > 1:
            load = partial(self._load, time.monotonic())
            return min(allowed, key=lambda each: (load(each.tenant), load(each)))
        return next(iter(allowed), None)

    def start(self, account: Account) -> None:
        self._total += 1
        self._running.update([account, account.tenant])

    def finish(self, account: Account, seconds: float) -> None:
        self._total -= 1
        self._running -= Counter([account, account.tenant])
        now = time.monotonic()
        for each in (account, account.tenant):
            self._used[each] = self._load(now, each)[1] + seconds, now

    def _load(self, now: float, whose: Account | str) -> tuple[int, float]:
        seconds, then = self._used.get(whose, (0.0, now))
        fading = 0.5 ** ((now - then) / HALF_LIFE_SECONDS)
        return self._running[whose], seconds * fading

    def _may_start(self, account: Account) -> bool:
        capacity, recent = self._capacity, self._recent
        contended = capacity.contended or capacity.regular
        if self._total < contended:
            return True
        if self._running[account]:
            return self._total < capacity.regular and not recent.has_others(account)
        own = contended if recent.has_other_tenants(account) else capacity.regular
        return self._running[account.tenant] < own + capacity.spare // 2


class Turns:
    """A semaphore that serves accounts fairly, and each one's own calls in order. Thread-safe."""

    def __init__(self, capacity: Capacity, recent: RecentAccounts | None = None) -> None:
        self._usage = Usage(capacity, recent)
        self._waiting: dict[Account, deque[Callable[[], object]]] = {}
        self._lock = threading.Lock()

    def request(self, account: Account, grant: Callable[[], object]) -> None:
        """`grant` is called when the turn has come, and must not block. `release` must follow."""
        with self._lock:
            self._waiting.setdefault(account, deque()).append(grant)
            self._grant()

    def release(self, account: Account, seconds: float) -> None:
        with self._lock:
            self._usage.finish(account, seconds)
            self._grant()

    @contextmanager
    def hold(self) -> Iterator[None]:
        """Waits for a turn of the account that this thread is working for."""
        account, granted = accounts.current(), threading.Event()
        self.request(account, granted.set)
        if not granted.is_set():
            with aside():
                granted.wait()
        start = time.monotonic()
        try:
            yield
        finally:
            self.release(account, time.monotonic() - start)

    def _grant(self) -> None:
        while account := self._usage.next_of(self._waiting):
            grant = self._waiting[account].popleft()
            if not self._waiting[account]:
                del self._waiting[account]
            self._usage.start(account)
            grant()
