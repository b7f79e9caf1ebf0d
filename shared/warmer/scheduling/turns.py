"""Who goes next, when several callers wait for a thread, a process or a lock."""

import math
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial

from cachetools import TTLCache

from warmer.scheduling import sharers
from warmer.scheduling.sharers import Sharer

HALF_LIFE_SECONDS = 30.0
PRESENT_SECONDS = 10.0


@dataclass(frozen=True)
class Places:
    """How many things may run at once.

    Any sharer may fill `regular` places, or only `crowded` ones while others are present. Work
    cannot be interrupted, so `spare` places are kept for sharers that have nothing running. One
    tenant gets at most half of those, rounded down.
    """

    regular: int
    spare: int = 0
    crowded: int | None = None

    @property
    def total(self) -> int:
        return self.regular + self.spare


class Presence:
    """Who has asked for something lately, and so is likely to ask again. Thread-safe."""

    def __init__(self) -> None:
        self._members: TTLCache[Sharer, None] = TTLCache(2, PRESENT_SECONDS)
        self._tenants: TTLCache[str, None] = TTLCache(2, PRESENT_SECONDS)
        self._lock = threading.Lock()

    def note(self, sharer: Sharer) -> None:
        with self._lock:
            self._members[sharer] = self._tenants[sharer.tenant] = None

    def has_others(self, sharer: Sharer) -> bool:
        with self._lock:
            return any(each != sharer for each in self._members)

    def has_other_tenants(self, sharer: Sharer) -> bool:
        with self._lock:
            return any(each != sharer.tenant for each in self._tenants)


class Usage:
    """What each sharer has running and has lately used, and so who is next. Not thread-safe."""

    def __init__(self, places: Places, presence: Presence | None = None) -> None:
        self._places, self._presence = places, presence or Presence()
        # Both are kept for each sharer, and for each tenant by its name.
        self._running: Counter[Sharer | str] = Counter()
        self._used: TTLCache[Sharer | str, tuple[float, float]] = TTLCache(
            math.inf, 20 * HALF_LIFE_SECONDS
        )
        self._total = 0

    def next_of(self, waiting: Iterable[Sharer]) -> Sharer | None:
        """Of those who may start now, the one who has had least; of equals, the first."""
        if self._total >= self._places.total:
            return None
        allowed = [sharer for sharer in waiting if self._may_start(sharer)]
        if len(allowed) > 1:
            load = partial(self._load, time.monotonic())
            return min(allowed, key=lambda each: (load(each.tenant), load(each)))
        return next(iter(allowed), None)

    def start(self, sharer: Sharer) -> None:
        self._total += 1
        self._running.update([sharer, sharer.tenant])

    def finish(self, sharer: Sharer, seconds: float) -> None:
        self._total -= 1
        self._running -= Counter([sharer, sharer.tenant])
        now = time.monotonic()
        for account in (sharer, sharer.tenant):
            self._used[account] = self._load(now, account)[1] + seconds, now

    def _load(self, now: float, account: Sharer | str) -> tuple[int, float]:
        seconds, then = self._used.get(account, (0.0, now))
        fading = 0.5 ** ((now - then) / HALF_LIFE_SECONDS)
        return self._running[account], seconds * fading

    def _may_start(self, sharer: Sharer) -> bool:
        places, presence = self._places, self._presence
        crowded = places.crowded or places.regular
        if self._total < crowded:
            return True
        if self._running[sharer]:
            return self._total < places.regular and not presence.has_others(sharer)
        own = crowded if presence.has_other_tenants(sharer) else places.regular
        return self._running[sharer.tenant] < own + places.spare // 2


class Turns:
    """A semaphore that serves sharers fairly, and each sharer's own calls in order. Thread-safe."""

    def __init__(self, places: Places, presence: Presence | None = None) -> None:
        self._usage = Usage(places, presence)
        self._waiting: dict[Sharer, deque[Callable[[], object]]] = {}
        self._lock = threading.Lock()

    def request(self, sharer: Sharer, grant: Callable[[], object]) -> None:
        """`grant` is called when the turn has come, and must not block. `release` must follow."""
        with self._lock:
            self._waiting.setdefault(sharer, deque()).append(grant)
            self._grant()

    def release(self, sharer: Sharer, seconds: float) -> None:
        with self._lock:
            self._usage.finish(sharer, seconds)
            self._grant()

    @contextmanager
    def hold(self) -> Iterator[None]:
        """Waits for a turn of the sharer that this thread is working for."""
        sharer, granted = sharers.current(), threading.Event()
        self.request(sharer, granted.set)
        granted.wait()
        start = time.monotonic()
        try:
            yield
        finally:
            self.release(sharer, time.monotonic() - start)

    def _grant(self) -> None:
        while sharer := self._usage.next_of(self._waiting):
            grant = self._waiting[sharer].popleft()
            if not self._waiting[sharer]:
                del self._waiting[sharer]
            self._usage.start(sharer)
            grant()


class FairLock(AbstractContextManager[None]):
    """A lock that goes to the waiting sharer who has held it least."""

    def __init__(self) -> None:
        self._turns = Turns(Places(1))

    def __enter__(self) -> None:
        turn = self._turns.hold()
        turn.__enter__()
        self._turn = turn

    def __exit__(self, *_: object) -> None:
        self._turn.__exit__(None, None, None)
