"""Lets short requests use Python's interpreter one after the other.

NumPy and SQLite give up the interpreter lock at each operation. So two rounds that run side by side
hand it to and fro hundreds of times, and together take twice as long as they would in turn.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

TURN_SECONDS = 0.025
"""Work that takes longer goes on beside the next. It has large arrays, or waits for something."""


class _Turn:
    """`takers` are the threads that have a turn, wait for one, or have stepped aside."""

    def __init__(self) -> None:
        self.takers: set[int] = set()
        self._changed = threading.Condition()
        self._holder: int | None = None
        self._ends = 0.0

    def take(self) -> None:
        own = threading.get_ident()
        with self._changed:
            while self._holder not in (None, own) and (left := self._ends - time.monotonic()) > 0:
                self._changed.wait(left)
            self._holder, self._ends = own, time.monotonic() + TURN_SECONDS

    def give_up(self) -> bool:
        """Whether this thread had it."""
        with self._changed:
            if had := self._holder == threading.get_ident():
                self._holder = None
                self._changed.notify()
            return had


_TURN = _Turn()


@contextmanager
def in_turn() -> Iterator[None]:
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
