"""Child processes that work out first pages while many are asked for at once.

Much of a round holds Python's interpreter lock, so threads alone cannot keep several cores busy.
A child only reads. It maps the same segment files as its parent, and has its own tail and caches.
"""

import logging
import multiprocessing
import signal
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from cachetools import TTLCache
from pebble import ProcessPool

from warmer.engine.access.signing import Signer
from warmer.engine.labels.state import State
from warmer.engine.ranking.pages import page
from warmer.engine.ranking.recipes import LARGE_FIT_LABELS
from warmer.engine.ranking.views import View, Views
from warmer.media.child_process import exit_with_parent
from warmer.scheduling import second_thread
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Problem
from warmer.schemas.sessions import Page, PageOptions
from warmer.storage.catalog.collection_table import Collection

log = logging.getLogger(__name__)

CROWD, CROWD_SECONDS = 20, 10.0
"""Children are started once this many rounds have overlapped another in so many seconds."""

PATIENCE_SECONDS = 0.03
"""A round waits so long for a busy child. Done in the parent, it would slow every other request."""

IDLE_SECONDS = 600
PAGE_SECONDS = 30
"""A child that takes longer is ended. Opening a collection may take it any time."""

Opener = Callable[[], AbstractContextManager[tuple[Signer, Views]]]
"""Opens the stores in a child, and so must be picklable."""

_opened: list[tuple[Signer, Views]] = []
_held = ExitStack()


def _set_up(opener: Opener) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # it has nothing to finish
    second_thread.disable()  # a child works only while all cores are busy
    threading.Thread(target=exit_with_parent, daemon=True).start()
    _opened.append(_held.enter_context(opener()))


def _first_page(
    caller: Caller,
    collection: Collection,
    state: State,
    session_id: str | None,
    options: PageOptions,
    purpose: str,
) -> Page | None:
    """None leaves the page to the parent, which has the encoders and reports errors."""
    ((signer, views),) = _opened
    with suppress(Problem):
        return page(signer, views.of(caller, collection, state, session_id), options, purpose)
    return None


@dataclass(eq=False)
class _Child:
    """`ready` names the collections that it has open, with their profiles."""

    pool: ProcessPool
    work: Future[Page | None]
    ready: set[Hashable] = field(default_factory=set)
    used_at: float = field(default_factory=time.monotonic)

    def end(self) -> None:
        self.pool.stop()  # type: ignore[no-untyped-call]
        self.pool.join()


class RankingProcesses:
    """Thread-safe. Whatever a child cannot do soon, the calling thread does itself."""

    def __init__(self, signer: Signer, opener: Opener | None = None, most: int = 0) -> None:
        self._signer, self._opener, self._most = signer, opener, most
        self._children: list[_Child] = []
        self._overlaps: TTLCache[object, None] = TTLCache(CROWD, CROWD_SECONDS)
        self._running = 0
        self._lock = threading.Lock()

    @property
    def is_idle(self) -> bool:
        return not self._running

    def first_page(self, view: View, options: PageOptions, purpose: str) -> Page:
        with self._counted() as is_crowded:
            # A large fit is mostly arithmetic, which threads can share, and is slow to send.
            is_light = len(view.state.labels) <= LARGE_FIT_LABELS
            made = self._by_a_child(view, options, purpose) if is_crowded and is_light else None
            return made or page(self._signer, view, options, purpose)

    @contextmanager
    def _counted(self) -> Iterator[bool]:
        with self._lock:
            is_crowded, self._running = self._running > 0, self._running + 1
        try:
            yield is_crowded
        finally:
            with self._lock:
                self._running -= 1

    def _by_a_child(self, view: View, options: PageOptions, purpose: str) -> Page | None:
        collection = view.snapshot.collection
        name = collection.id, collection.generation, collection.space
        shown = PageOptions(limit=options.limit, explain=options.explain)  # not a query's file
        task = view.caller, collection, view.state, view.session_id, shown, purpose
        with self._lock_once_idle(name):
            self._overlaps[object()] = None
            idle = [child for child in self._children if child.work.done()]
            child = next((each for each in idle if name in each.ready), None)
            if not (child := child or next(iter(idle), None) or self._start()):
                return None
            if not child.pool.active:  # it died while idle
                self._children.remove(child)
                self._overlaps.clear()
                return None
            work = child.work = child.pool.schedule(_first_page, task)
            child.used_at = time.monotonic()
            if name not in child.ready:  # it opens the collection by this task, and nobody waits
                child.ready.add(name)
                return None
        try:
            return work.result(PAGE_SECONDS)
        except Exception as error:
            log.warning("a ranking process failed, and is replaced: %r", error)
            self._end(lambda each: each is child)
            return None

    @contextmanager
    def _lock_once_idle(self, name: Hashable) -> Iterator[None]:
        """Holds the lock once a child is idle, or waiting for one is of no more use."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            with self._lock:
                works = [child.work for child in self._children if name in child.ready]
                is_full = works and len(self._children) == self._most
                left = deadline - time.monotonic()
                if not is_full or left <= 0 or any(child.work.done() for child in self._children):
                    yield
                    return
            wait(works, left, FIRST_COMPLETED)

    def _start(self) -> _Child | None:
        if not self._opener or len(self._children) >= self._most or len(self._overlaps) < CROWD:
            return None
        spawn: Any = multiprocessing.get_context("spawn")
        pool = ProcessPool(1, initializer=_set_up, initargs=[self._opener], context=spawn)
        self._children.append(child := _Child(pool, Future()))
        return child

    def _end(self, is_due: Callable[[_Child], bool]) -> None:
        with self._lock:
            due = list(filter(is_due, self._children))
            self._children = [child for child in self._children if child not in due]
            if due:
                self._overlaps.clear()
        for child in due:
            child.end()

    def stop_idle(self) -> None:
        """End the children that have long had no work."""
        self._end(lambda child: time.monotonic() - child.used_at > IDLE_SECONDS)

    def close(self) -> None:
        self._opener = None
        self._end(lambda child: True)
