"""Spawned processes that run calls in turn, and are replaced when they hang or die."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any, TypeVar

from joblib.externals.loky.backend import get_context
from pebble import ProcessExpired, ProcessPool

from warmer.media.errors import PoolClosedError
from warmer.scheduling.turns import Capacity, Turns

T = TypeVar("T")

NICENESS = 10
CRASHED = "crashed or ran out of memory"


class ChildLostError(Exception):
    """The child crashed or ran out of time. The message completes "decoding ..."."""


class ChildCrashedError(ChildLostError):
    """The child died, as it does when the system kills it for want of memory."""


class ChildProcess:
    """Starts on its first call.

    Each child has a pebble pool to itself: a pool's workers share locks, so one that is killed
    at the wrong moment would stall the others.
    """

    def __init__(self, memory_bytes: int | None = None) -> None:
        self._memory_bytes = memory_bytes
        self._pool: ProcessPool | None = None
        self._running: Future[Any] | None = None
        self._closed = False
        self._state = threading.Lock()
        self._busy = threading.Lock()
        self._turns = Turns(Capacity(1))

    def run(self, seconds: float, function: Callable[..., T], *args: Any) -> T:
        # A thread that releases a plain lock can take it again before a waiting thread does, so
        # an import would keep the child from a query.
        with self._turns.hold(), self._busy:
            return self._run(seconds, function, args)

    def _run(self, seconds: float, function: Callable[..., T], args: tuple[Any, ...]) -> T:
        try:
            try:
                return self._call(seconds, function, args)
            except BrokenProcessPool:  # it died while idle, so this call is not to blame
                self._stop()
                return self._call(seconds, function, args)
        except TimeoutError:
            self._stop()
            raise ChildLostError(f"took longer than the limit of {seconds:g} s") from None
        except ProcessExpired:
            self._stop()
            raise ChildCrashedError(CRASHED) from None
        except CancelledError:
            raise PoolClosedError from None

    def stop_idle(self) -> None:
        """End the process unless it is busy. The next call starts another."""
        if self._busy.acquire(blocking=False):
            try:
                self._stop()
            finally:
                self._busy.release()

    def close(self) -> None:
        with self._state:
            self._closed = True
            if self._running is not None:
                self._running.cancel()
        self._stop()

    def _call(self, seconds: float, function: Callable[..., T], args: tuple[Any, ...]) -> T:
        with self._state:
            if self._closed:
                raise PoolClosedError
            if self._pool is None:
                # Unlike Python's own, loky's children do not run the program's main script again.
                spawn = get_context("loky")
                self._pool = ProcessPool(
                    1, initializer=_set_up_child, initargs=[self._memory_bytes], context=spawn
                )
            if not self._pool.active:
                raise BrokenProcessPool
            future: Future[T] = self._pool.schedule(function, args, timeout=seconds)
            self._running = future
        return future.result()

    def _stop(self) -> None:
        with self._state:
            pool, self._pool = self._pool, None
        if pool is not None:
            pool.stop()  # type: ignore[no-untyped-call]
            pool.join()


def _set_up_child(memory_bytes: int | None) -> None:
    # Pebble's Python handler would have to wait for a decoder that is stuck in C.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=exit_with_parent, daemon=True).start()
    gc.set_threshold(10_000)  # importing PyTorch makes many objects, and few cycles
    if sys.platform != "win32":
        os.nice(NICENESS)
    if sys.platform == "linux" and memory_bytes is not None:
        import resource

        # OpenBLAS reserves memory for every core when it is imported, and exits if it cannot.
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        # The limit is added to what imports have already reserved.
        reserved = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
        _, ceiling = resource.getrlimit(resource.RLIMIT_DATA)
        if ceiling == resource.RLIM_INFINITY or reserved + memory_bytes < ceiling:
            resource.setrlimit(resource.RLIMIT_DATA, (reserved + memory_bytes, ceiling))


def exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    while os.getppid() == parent.pid:
        time.sleep(0.2)
    os._exit(1)


class ChildPool:
    """Callers share it fairly. A child starts only when all that have started are busy."""

    def __init__(self, capacity: Capacity, memory_bytes: int | None = None) -> None:
        self._children = [ChildProcess(memory_bytes) for _ in range(capacity.total)]
        self._idle = list(self._children)
        self._turns = Turns(capacity)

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
