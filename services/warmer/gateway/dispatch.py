"""Checks each request from outside, and hands it to the service that has its route."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from warmer.gateway.admission import LINKS, OPEN_TO_TOKENS, Admission, InFlight
from warmer.http import problems
from warmer.http.routing import PREFIX, Route
from warmer.scheduling import accounts
from warmer.scheduling.accounts import Account
from warmer.schemas.problems import Forbidden, Invalid, NotFound, Problem

UPLOAD_ROUTE = "upload_media"
WAIT_ROUTE = "get_job"
LARGE_BODY_BYTES = 2**20
LARGEST_BODIES_AT_ONCE = 8
REPLY_PIECE_BYTES = 2**18
_CONTROL = re.compile(r"[\x00\n]")


@dataclass(frozen=True)
class Service:
    routes: Sequence[Route]
    app: ASGIApp


@dataclass(frozen=True)
class Limits:
    max_body_bytes: int
    max_upload_bytes: int
    max_in_flight: int
    max_waits: int
    max_downloads: int
    request_timeout_seconds: float


def _in_pieces(send: Send) -> Send:
    """The server takes a piece only once the last has left, so a slow reader stays counted."""

    async def send_pieces(message: Message) -> None:
        body = message.get("body", b"")
        last = max(0, len(body) - 1) // REPLY_PIECE_BYTES * REPLY_PIECE_BYTES
        for start in range(0, last, REPLY_PIECE_BYTES):
            await send(
                {**message, "body": body[start : start + REPLY_PIECE_BYTES], "more_body": True}
            )
        await send({**message, "body": body[last:]} if last else message)

    return send_pieces


def _without_body(receive: Receive) -> Receive:
    """For a signed link. Nobody waits for a body that is sent with it, or keeps one."""
    messages = [{"type": "http.request"}]

    async def receive_nothing() -> Message:
        if messages:
            return messages.pop()
        while (message := await receive())["type"] == "http.request":
            pass
        return message

    return receive_nothing


class Dispatcher:
    def __init__(
        self, admission: Admission, limits: Limits, services: Sequence[Service], outside: ASGIApp
    ) -> None:
        self._admission, self._limits, self._outside = admission, limits, outside
        self._table = [(route, service.app) for service in services for route in service.routes]
        # Waits and downloads last long and hold no thread, so they are counted apart.
        self._requests = InFlight(limits.max_in_flight, "requests under way")
        self._waits = InFlight(limits.max_waits, "requests waiting for jobs")
        self._downloads = InFlight(limits.max_downloads, "downloads under way", LINKS)
        self._bodies = InFlight(
            LARGEST_BODIES_AT_ONCE * limits.max_body_bytes, "large bodies under way"
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await self._admit(scope, receive, send)
        except (Problem, HTTPException) as error:
            await problems.refusal(error)(scope, receive, send)

    async def _admit(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, app = Headers(scope=scope), self._outside
        if _CONTROL.search(scope["path"]):
            raise Invalid("a path may not hold a NUL or a line break; pass such an id as ?id=")
        route = None
        if scope["path"].startswith(f"{PREFIX}/"):
            route, app = self._find(scope["method"], scope["path"])
            scope["route"] = route
        with ExitStack() as held:
            if route and route.needs:
                caller = scope["state"]["caller"] = await self._admission.identify(headers)
                self._admission.count(account := accounts.of_caller(caller))
                if caller.user is not None and route.name not in OPEN_TO_TOKENS:
                    raise Forbidden("this needs an API key; a user's token may not do it")
                in_flight = self._waits if route.name == WAIT_ROUTE else self._requests
                held.enter_context(in_flight.hold(account))
                receive = self._bounded(receive, headers, route, account, held)
            elif route:  # a signed link, which pages of other sites may follow
                account = await self._admission.admit_link(scope["path"].rpartition("/")[2])
                held.enter_context(self._downloads.hold(account))
                receive = _without_body(receive)
            elif self._admission.is_foreign(headers):
                await asyncio.to_thread(self._admission.is_open, headers)
            await app(scope, receive, _in_pieces(send))

    def _find(self, method: str, path: str) -> tuple[Route, ASGIApp]:
        allowed: set[str] = set()
        for route, app in self._table:
            if route.path_regex.match(path):
                if method in (route.methods or ()):
                    return route, app
                allowed.update(route.methods or ())
        if not allowed:
            raise NotFound("there is no such route; /docs lists them")
        choice = ", ".join(sorted(allowed))
        raise HTTPException(405, f"this route takes {choice}", {"Allow": choice})

    def _bounded(
        self, receive: Receive, headers: Headers, route: Route, account: Account, held: ExitStack
    ) -> Receive:
        """Refuses a body that is too large, that stalls, or that its sender has no room for."""
        limits, received, reserved, complete = self._limits, 0, 0, False
        is_upload = route.name == UPLOAD_ROUTE
        most = limits.max_upload_bytes if is_upload else limits.max_body_bytes
        # FastAPI turns any other kind of error into a 400 while it reads a body.
        too_large = HTTPException(413, f"the body may take at most {most} bytes")

        def check(size: int) -> None:
            nonlocal reserved
            if size > most:
                raise too_large
            if size > LARGE_BODY_BYTES and not reserved:
                # Most of a larger upload is on disk. A body of unknown length may be the largest.
                reserved = min(int(headers.get("content-length", most)), limits.max_body_bytes)
                held.enter_context(self._bodies.hold(account, reserved))

        check(int(headers.get("content-length", 0)))

        async def counted() -> Message:
            nonlocal received, complete
            try:
                async with asyncio.timeout(None if complete else limits.request_timeout_seconds):
                    message = await receive()
            except TimeoutError:
                raise HTTPException(408, "the body stopped arriving") from None
            received += len(message.get("body", b""))
            complete = not message.get("more_body")
            check(received)
            return message

        return counted
