"""Several child processes, which callers share fairly."""

from collections.abc import Callable
from typing import Any, TypeVar

from warmer.media.child_process import ChildProcess
from warmer.scheduling.turns import Places, Turns

T = TypeVar("T")


class ChildPool:
    """Thread-safe. A child starts only when all that have started are busy."""

    def __init__(self, places: Places, memory_bytes: int | None = None) -> None:
        self._children = [ChildProcess(memory_bytes) for _ in range(places.total)]
        self._idle = list(self._children)
        self._turns = Turns(places)

    def run(self, seconds: float, function: Callable[..., T], *args: Any) -> T:
        with self._turns.hold():
            child = self._idle.pop()
            try:
                return child.run(seconds, function, *args)
            finally:
                self._idle.append(child)

    def stop_idle(self) -> None:
        """End the children that are not busy."""
        for child in self._children:
            child.stop_idle()

    def close(self) -> None:
        for child in self._children:
            child.close()
