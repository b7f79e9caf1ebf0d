"""Spreading calls over the replicas of a service."""

import time
from collections.abc import Sequence
from itertools import count

AVOID_SECONDS = 2.0


class Replicas:
    def __init__(self, urls: Sequence[str]) -> None:
        self._urls = [url.rstrip("/") for url in urls]
        self._turns = count()
        self._failed_at = dict.fromkeys(self._urls, -AVOID_SECONDS)

    def in_turn(self) -> list[str]:
        """The order in which to try them, with those that have just failed last.

        A lone URL comes twice, since it may be a load balancer.
        """
        first, recently = next(self._turns) % len(self._urls), time.monotonic() - AVOID_SECONDS
        urls = self._urls[first:] + self._urls[:first]
        urls.sort(key=lambda url: self._failed_at[url] > recently)
        return urls if len(urls) > 1 else urls * 2

    def failed(self, url: str) -> None:
        self._failed_at[url] = time.monotonic()
