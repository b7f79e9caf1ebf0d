"""Lets a request use a second thread, while no other request is under way."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache, partial
from typing import TypeVar

from warmer.scheduling import interpreter

S = TypeVar("S")
T = TypeVar("T")

_THREAD = ThreadPoolExecutor(1, "second")


def _by_the_caller(work: Callable[[], T]) -> Callable[[], T]:
    outcome = work()
    return lambda: outcome


def begin(work: Callable[[], T]) -> Callable[[], T]:
    """Offers work to another thread. Calling the result gives the work's outcome.

    If that thread has not started by then, the caller does the work itself, and so never waits in
    line. It pays only if one of the two mostly waits or does array arithmetic, since both of those
    release the interpreter lock.
    """
    if interpreter.is_crowded():
        return _by_the_caller(work)
    future, pending = _THREAD.submit(copy_context().run, work), [work]

    @cache
    def outcome() -> T:
        return pending[0]() if future.cancel() else future.result()

    def forget(_: object) -> None:
        """So that a kept outcome does not keep all that the work has read."""
        if not future.cancelled():
            pending.clear()

    future.add_done_callback(forget)
    return outcome


def each(work: Callable[[S], T], inputs: Sequence[S]) -> list[T]:
    """The caller works from the first input on, and the other thread from the last."""
    offered = [begin(partial(work, one)) for one in inputs[:0:-1]]
    return [*map(work, inputs[:1]), *(outcome() for outcome in reversed(offered))]
