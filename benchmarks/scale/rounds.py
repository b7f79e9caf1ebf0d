"""Timing feedback rounds and batches over HTTP."""

import subprocess
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count, islice, takewhile
from statistics import mean, median
from typing import Any

import httpx
import numpy as np
import psutil

from benchmarks import timing
from benchmarks.http_searcher import HttpSearcher
from benchmarks.scale.data import searches
from benchmarks.servers import Server
from warmer.learning.arrays import Ints
from warmer.learning.evaluation.local_searcher import Method
from warmer.learning.evaluation.simulation import Answers

SEARCHES = 42
"""A timing makes this many, and counts all but the first two."""

_SEEDS = count()
"""No search is made twice: the server remembers fits, and would skip the second."""


@dataclass(frozen=True)
class Target:
    server: Server
    collection: str
    classes: Ints

    def searcher(self, http: httpx.Client, **settings: Any) -> HttpSearcher:
        return HttpSearcher(http, self.collection, Method(), timing.DEPTH, **settings)


@dataclass(frozen=True)
class Round:
    searcher: HttpSearcher
    milliseconds: float


def rounds(
    target: Target, http: httpx.Client, clusters: int = 1, **settings: Any
) -> Iterator[Round]:
    """Each is the last round of a new search."""
    for answers in searches(target.classes, clusters, next(_SEEDS)):
        searcher = target.searcher(http, **settings)
        yield Round(searcher, timing.time_round(searcher, answers))


def warm_up(target: Target) -> None:
    """Bring the mapped files into memory, so that no later figure includes reading them."""
    with target.server.connect() as http:
        *_, last = islice(rounds(target, http), 100)
        last.searcher.exact_ranking()


def time_and_recall(target: Target, checked: int, **options: Any) -> tuple[float, float]:
    """The median of 40 rounds, and the share of the exact best 100 that `checked` of them found."""
    with target.server.connect() as http:
        done = list(islice(rounds(target, http, **options), 2, SEARCHES))
        recalls = [timing.recall(each.searcher) for each in done[:checked]]
    return median(each.milliseconds for each in done), mean(recalls or [float("nan")])


def time_in_turns(*targets: Target) -> list[float]:
    """The median round of each, when they take turns."""
    with ExitStack() as stack:
        own = [rounds(target, stack.enter_context(target.server.connect())) for target in targets]
        turns = islice(zip(*own, strict=True), 100)
        return [median(each.milliseconds for each in done) for done in zip(*turns, strict=True)]


def times_during(target: Target, command: list[str], environment: Mapping[str, str]) -> list[float]:
    """Of the rounds that can be made until the command ends."""
    with (
        subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process,
        target.server.connect() as http,
    ):
        during = takewhile(lambda _: process.poll() is None, rounds(target, http))
        times = [each.milliseconds for each in during]
    assert process.returncode == 0
    return times


def time_clicks(target: Target) -> float:
    """The median time to store a round's labels with `limit: 0`."""
    with target.server.connect() as http:
        searcher = HttpSearcher(http, target.collection, Method(), depth=0)
        drawn = islice(searches(target.classes, 1, next(_SEEDS)), SEARCHES)
        return median(timing.time_round(searcher, answers) for answers in drawn)


def time_batches(target: Target) -> float:
    """The median time from the request for a batch of 10 to its result."""
    times = []
    with target.server.connect() as http:
        for each in islice(rounds(target, http), 30):
            start = time.perf_counter()
            batch = each.searcher.batch()
            times.append(1000 * (time.perf_counter() - start))
            assert len(batch) == 10
    return median(times)


def time_long_session(target: Target, labels: int) -> float:
    """The median of 10 rounds in one session that has `labels` already, a fifth of them right."""

    def answers(rows: Ints) -> Answers:
        wanted = target.classes[rows] % 5 == 0
        return Answers(rows[wanted], rows[~wanted])

    with target.server.connect() as http:
        searcher = target.searcher(http)
        searcher.start(answers(np.arange(labels)), {})
        batches = np.arange(labels, labels + 100).reshape(10, 10)
        return median(timing.time_labels(searcher, answers(rows)) for rows in batches)


def throughput(target: Target, sessions: int, seconds: float = 3) -> tuple[float, float]:
    """Rounds a second, and the share of the machine's cores that was busy. An error raises."""

    def work(http: httpx.Client) -> int:
        done = enumerate(rounds(target, http), 1)
        return next(n for n, _ in done if time.monotonic() > start + seconds)

    with ExitStack() as stack, ThreadPoolExecutor(sessions) as pool:
        clients = [stack.enter_context(target.server.connect()) for _ in range(sessions)]
        psutil.cpu_percent()
        start = time.monotonic()
        total = sum(pool.map(work, clients))
        return total / (time.monotonic() - start), psutil.cpu_percent() / 100
