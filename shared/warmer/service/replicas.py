"""Spreading calls over the replicas of a service."""

import socket
import threading
import time
from collections.abc import Sequence
from itertools import count

import httpx

AVOID_SECONDS = 2.0
LOOK_UP_SECONDS = 2.0


def addresses(url: str) -> list[str]:
    """A URL for each address of its host: Compose and Kubernetes give all replicas one name."""
    parsed = httpx.URL(url)
    if parsed.scheme != "http":  # a certificate is for the name
        return [url]
    try:
        found = socket.getaddrinfo(parsed.host, None, type=socket.SOCK_STREAM)
    except OSError:
        return []
    return sorted({str(parsed.copy_with(host=address[0])) for *_, address in found})


class Replicas:
    def __init__(self, urls: Sequence[str]) -> None:
        self._urls = self._named = [url.rstrip("/") for url in urls]
        self._turns = count()
        self._failed_at: dict[str, float] = {}
        self._closed = threading.Event()
        # Off the callers' path, since a name server can stall.
        threading.Thread(target=self._follow, name="replicas", daemon=True).start()

    def _follow(self) -> None:
        self.look_up()
        while not self._closed.wait(LOOK_UP_SECONDS):
            self.look_up()

    def close(self) -> None:
        self._closed.set()

    def look_up(self) -> None:
        """If no name has an address, the last list stays."""
        self._urls = [each for url in self._named for each in addresses(url)] or self._urls
        self._failed_at = {url: at for url in self._urls if (at := self._failed_at.get(url))}

    def in_turn(self) -> list[str]:
        """The order in which to try them, with those that have just failed last.

        A lone URL comes twice, since it may be a load balancer.
        """
        now, urls = time.monotonic(), self._urls
        first = next(self._turns) % len(urls)
        urls = urls[first:] + urls[:first]
        urls.sort(key=lambda url: self._failed_at.get(url, -AVOID_SECONDS) > now - AVOID_SECONDS)
        return urls if len(urls) > 1 else urls * 2

    def failed(self, url: str) -> None:
        self._failed_at[url] = time.monotonic()
