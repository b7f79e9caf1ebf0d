"""The threads in which requests do their work, shared fairly between callers."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from contextvars import copy_context
from typing import Literal, TypeVar

from warmer.scheduling.accounts import Account, working_for
from warmer.scheduling.interpreter import in_turn
from warmer.scheduling.turns import Capacity, RecentAccounts, Turns

T = TypeVar("T")
Lane = Literal["quick", "rounds", "slow", "writes", "bodies", "previews"]

SHORT: tuple[Lane, ...] = "quick", "rounds"
SPARE_THREADS = 3
PAUSE_FACTOR = 4
LONGEST_PAUSE_SECONDS = 10


class Lanes:
    """Apart, so that neither a bulk write nor a scan of every item holds up a feedback round."""

    def __init__(self, threads: int, recent: RecentAccounts) -> None:
        all_but_one = max(1, threads - 1)
        sizes: dict[Lane, tuple[int, int]] = {
            "quick": (8, 4),
            "rounds": (threads + 2, all_but_one),
            "slow": (threads + 2, all_but_one),
            "writes": (4, 2),
            "bodies": (1, 1),
            "previews": (threads, threads),
        }
        self._recent = recent
        self._lanes: dict[Lane, tuple[Turns, ThreadPoolExecutor]] = {}
        for lane, (regular, contended) in sizes.items():
            capacity = Capacity(regular, SPARE_THREADS, contended)
            self._lanes[lane] = (
                Turns(capacity, self._recent),
                ThreadPoolExecutor(capacity.total, lane),
            )

    async def run(self, lane: Lane, account: Account, work: Callable[[], T]) -> T:
        turns, executor = self._lanes[lane]
        loop = asyncio.get_running_loop()
        outcome: Future[T] = Future()

        def take_turn() -> None:
            start, cpu_start = time.monotonic(), time.thread_time()
            if outcome.set_running_or_notify_cancel():
                try:
                    with working_for(account), in_turn() if lane in SHORT else nullcontext():
                        outcome.set_result(work())
                except BaseException as error:
                    outcome.set_exception(error)
            seconds, pause = time.monotonic() - start, 0.0
            # A parser stops every other thread. So that it does not do so most of the time,
            # its caller's next body waits.
            if lane == "bodies" and self._recent.has_others(account):
                pause = min(PAUSE_FACTOR * (time.thread_time() - cpu_start), LONGEST_PAUSE_SECONDS)
            if pause:
                loop.call_soon_threadsafe(loop.call_later, pause, turns.release, account, seconds)
            else:
                turns.release(account, seconds)

        self._recent.note(account)
        context = copy_context()  # which holds the request's trace
        turns.request(account, lambda: executor.submit(context.run, take_turn))
        return await asyncio.wrap_future(outcome)
