"""Timing feedback rounds and batches over HTTP."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import count, islice
from statistics import mean, median
from typing import Any

import httpx
import numpy as np
import psutil

from benchmarks.scale.data import searches
from warmer.learning.arrays import Ints

LIMIT = 100
_SEEDS = count()
"""No search is made twice: the server remembers fits, and would skip the second."""


@dataclass(frozen=True)
class Target:
    url: str
    key: str
    collection: str
    classes: Ints

    def connect(self) -> httpx.Client:
        headers = {"Authorization": f"Bearer {self.key}"}
        hooks: Any = {"response": [lambda reply: reply.raise_for_status()]}
        return httpx.Client(
            base_url=f"{self.url}/v1",
            headers=headers,
            timeout=300,
            event_hooks=hooks,
            trust_env=False,
            verify=False,
        )


@dataclass(frozen=True)
class Round:
    session: str
    milliseconds: float
    ids: list[str]


def _ids(page: httpx.Response) -> list[str]:
    return [hit["id"] for hit in page.json()["results"]]


def rounds(
    target: Target, http: httpx.Client, clusters: int = 1, **settings: Any
) -> Iterator[Round]:
    """Each adds 10 labels to a new session of 40, and gets the best 100."""
    for positive, negative in searches(target.classes, clusters, next(_SEEDS)):
        body = {"positive": positive[5:], "negative": negative[5:], **settings}
        session = http.post(f"/collections/{target.collection}/sessions", json=body).json()["id"]
        labels = {"positive": positive[:5], "negative": negative[:5], "limit": LIMIT}
        start = time.perf_counter()
        ids = _ids(http.post(f"/sessions/{session}/labels", json=labels))
        yield Round(session, 1000 * (time.perf_counter() - start), ids)


def warm_up(target: Target) -> None:
    """Bring the mapped files into memory, so that no later figure includes reading them."""
    with target.connect() as http:
        *_, last = islice(rounds(target, http), 100)
        http.get(f"/sessions/{last.session}/ranking", params={"exact": True})


def time_and_recall(target: Target, checked: int, **options: Any) -> tuple[float, float]:
    """The median of 40 rounds, and the share of the exact best 100 that `checked` of them found."""
    with target.connect() as http:
        done = list(islice(rounds(target, http, **options), 2, 42))
        recalls = []
        for each in done[:checked]:
            asked = {"limit": LIMIT, "exact": True}
            exact = _ids(http.get(f"/sessions/{each.session}/ranking", params=asked))
            assert len(exact) == len(each.ids), "a page was not full"
            recalls.append(len(set(exact) & set(each.ids)) / len(exact))
    return median(each.milliseconds for each in done), mean(recalls or [float("nan")])


def time_batches(target: Target) -> float:
    """The median time from the request for a batch of 10 to its result."""
    times = []
    with target.connect() as http:
        for each in islice(rounds(target, http), 30):
            start = time.perf_counter()
            job = http.post(f"/sessions/{each.session}/batches", json={"size": 10}).json()
            job = http.get(f"/jobs/{job['id']}", params={"wait": 30}).json()
            times.append(1000 * (time.perf_counter() - start))
            assert len(job["result"]["items"]) == 10
    return median(times)


def time_long_session(target: Target, labels: int) -> float:
    """The median of 10 rounds in one session that has `labels` already, a fifth of them right."""

    def answers(rows: range) -> dict[str, list[str]]:
        ids, wanted = np.array(rows).astype(str), target.classes[rows] % 5 == 0
        return {"positive": ids[wanted].tolist(), "negative": ids[~wanted].tolist()}

    times = []
    with target.connect() as http:
        made = http.post(f"/collections/{target.collection}/sessions", json=answers(range(labels)))
        for first in range(labels, labels + 100, 10):
            body = {**answers(range(first, first + 10)), "limit": LIMIT}
            start = time.perf_counter()
            http.post(f"/sessions/{made.json()['id']}/labels", json=body)
            times.append(1000 * (time.perf_counter() - start))
    return median(times)


def throughput(target: Target, sessions: int, seconds: float = 8) -> tuple[float, float]:
    """Rounds a second, and the share of the machine's cores that was busy. An error raises."""
    deadline = time.monotonic() + seconds

    def work(_: int) -> int:
        with target.connect() as http:
            return next(
                n for n, _ in enumerate(rounds(target, http)) if time.monotonic() > deadline
            )

    psutil.cpu_percent()
    with ThreadPoolExecutor(sessions) as pool:
        total = sum(pool.map(work, range(sessions)))
    return total / seconds, psutil.cpu_percent() / 100
