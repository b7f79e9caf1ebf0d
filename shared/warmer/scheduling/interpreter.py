"""Lets short requests use Python's interpreter one after the other.

NumPy and SQLite give up the interpreter lock at each operation. So two rounds that run side by side
hand it to and fro hundreds of times, and together take twice as long as they would in turn.
"""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

TURN_SECONDS = 0.025
"""Work that takes longer goes on beside the next. It has large arrays, or waits for something."""


class _Turn:
    """First come, first served. `takers` have the turn, wait for it, or have stepped aside."""

    def __init__(self) -> None:
        self.takers: set[int] = set()
        self._waiting: deque[tuple[int, threading.Event]] = deque()
        self._holder: int | None = None
        self._ends = 0.0
        self._lock = threading.Lock()

    def take(self) -> None:
        self._waiting.append((threading.get_ident(), granted := threading.Event()))
        while not granted.wait(self._pass_on()):
            pass

    def give_up(self) -> bool:
        """Whether this thread had it."""
        with self._lock:
            if self._holder != threading.get_ident():
                return False
            self._holder, self._ends = None, 0.0
        self._pass_on()
        return True

    def _pass_on(self) -> float:
        """To the next thread, if the turn is over. Gives the seconds until the turn ends."""
        with self._lock:
            if self._ends <= (now := time.monotonic()) and self._waiting:
                (self._holder, granted), self._ends = self._waiting.popleft(), now + TURN_SECONDS
                granted.set()
            return self._ends - now


_TURN = _Turn()


@contextmanager
def in_turn() -> Iterator[None]:
    """Not to be nested."""
    _TURN.takers.add(threading.get_ident())
    try:
        _TURN.take()
        yield
    finally:
        _TURN.takers.discard(threading.get_ident())
        _TURN.give_up()


@contextmanager
def aside() -> Iterator[None]:
    """Around a wait for the disk, the network or a lock. Others take their turns meanwhile."""
    had_turn = _TURN.give_up()
    try:
        yield
    finally:
        if had_turn:
            _TURN.take()


def is_crowded() -> bool:
    """Whether another thread has short work under way."""
    return len(_TURN.takers) > (threading.get_ident() in _TURN.takers)
