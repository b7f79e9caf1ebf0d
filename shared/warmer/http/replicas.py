"""Spreading calls over the replicas of a service, and noticing those that have frozen."""

import asyncio
import socket
import threading
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from itertools import count

import httpx

AVOID_SECONDS = 2.0
LOOK_UP_SECONDS = 2.0
FROZEN_SECONDS = 8.0  # a replica whose /healthz is silent for this long has frozen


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
        self._frozen: set[str] = set()
        self._closed = threading.Event()
        # Off the callers' path, since a name server can stall.
        threading.Thread(target=self._follow, name="replicas", daemon=True).start()
        threading.Thread(target=self._watch, name="health", daemon=True).start()

    def _follow(self) -> None:
        self.look_up()
        while not self._closed.wait(LOOK_UP_SECONDS):
            self.look_up()

    def _watch(self) -> None:
        """A frozen process still accepts connections, so a call to it would only wait."""
        timeout = httpx.Timeout(FROZEN_SECONDS, connect=1)
        with httpx.Client(timeout=timeout, trust_env=False) as http:
            while not self._closed.wait(LOOK_UP_SECONDS):
                self._frozen &= set(self._urls)
                for url in self._urls:
                    try:
                        http.get(f"{url}/healthz")
                        self._frozen.discard(url)
                    except httpx.ReadTimeout:
                        self._frozen.add(url)
                    except httpx.TransportError:  # calls find this out quickly themselves
                        self._frozen.discard(url)

    @asynccontextmanager
    async def unless_frozen(self, url: str) -> AsyncIterator[None]:
        """Ends a wait for a replica that freezes, as if its connection had broken."""
        loop = asyncio.get_running_loop()
        timer: asyncio.TimerHandle

        def look() -> None:
            nonlocal timer
            if url in self._frozen:
                deadline.reschedule(loop.time())
            else:
                timer = loop.call_later(1, look)

        timer = loop.call_later(1, look)
        try:
            async with asyncio.timeout(None) as deadline:
                yield
        except TimeoutError:
            if not deadline.expired():  # the call's own
                raise
            raise ConnectionAbortedError("the replica has frozen") from None
        finally:
            timer.cancel()

    def close(self) -> None:
        self._closed.set()

    def look_up(self) -> None:
        """If no name has an address, the last list stays."""
        self._urls = [each for url in self._named for each in addresses(url)] or self._urls
        self._failed_at = {url: at for url in self._urls if (at := self._failed_at.get(url))}

    def in_turn(self) -> list[str]:
        """The order in which to try them, with those that have just failed last, and no frozen one.

        A lone URL comes twice, since it may be a load balancer.
        """
        now, urls = time.monotonic(), [url for url in self._urls if url not in self._frozen]
        first = next(self._turns) % max(len(urls), 1)
        urls = urls[first:] + urls[:first]
        urls.sort(key=lambda url: self._failed_at.get(url, -AVOID_SECONDS) > now - AVOID_SECONDS)
        return urls if len(self._urls) > 1 else urls * 2

    def failed(self, url: str) -> None:
        self._failed_at[url] = time.monotonic()
