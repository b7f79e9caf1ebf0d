"""Passing a request on to one of a service's replicas."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress

import aiohttp
from aiohttp import ClientHandlerType, ClientRequest, ClientResponse
from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send
from yarl import URL

from warmer.backports import cached_property
from warmer.engine import tracing
from warmer.gateway.dispatch import UPLOAD_ROUTE, WAIT_ROUTE
from warmer.http.replicas import Replicas
from warmer.http.trust import credentials
from warmer.schemas.limits import WAIT_SECONDS
from warmer.schemas.problems import Unavailable

PASSED_IN = ("content-type", "content-length", "idempotency-key", "range")
KEPT_BACK = ("date", "connection", "transfer-encoding", "x-request-id", "x-content-type-options")
# Besides any GET: they store nothing.
SAFE_ROUTES = ("search", "search_by_file", "score_vectors", "score_files", "create_token")
_NOT_CONNECTED = aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError


class _Broken(Exception):
    """A call has failed after its connection was made."""


async def _only_once(request: ClientRequest, send: ClientHandlerType) -> ClientResponse:
    """aiohttp would send a DELETE again by itself, which then finds nothing and says so."""
    try:
        return await send(request)
    except _NOT_CONNECTED:
        raise
    except aiohttp.ClientError as error:
        if isinstance(error.__cause__, HTTPException | ClientDisconnect):  # of an upload's sender
            raise error.__cause__ from None
        raise _Broken from error


async def _close_with_the_loop(http: aiohttp.ClientSession) -> None:
    async with http:
        await asyncio.Future()


async def _in_turn(pieces: Sequence[bytes]) -> AsyncIterator[bytes]:
    """Joining a large body costs more than sending its pieces."""
    for piece in pieces:
        yield piece


class Proxy:
    def __init__(self, name: str, urls: Sequence[str], secret: str, timeout_seconds: float) -> None:
        self._name, self._secret, self._replicas = name, secret, Replicas(urls)
        self._timeout_seconds = timeout_seconds

    @cached_property
    def _http(self) -> aiohttp.ClientSession:
        """Made in the event loop. The dispatcher limits how many calls are under way."""
        http = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=30),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=["accept-encoding", "content-type"],
            middlewares=[_only_once],
        )
        self._closing = asyncio.create_task(_close_with_the_loop(http))
        return http

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with suppress(ClientDisconnect):
            reply, body = await self._send(Request(scope, receive))
            headers = {k: v for k, v in reply.headers.items() if k.lower() not in KEPT_BACK}
            async with reply:
                response: Response = (
                    StreamingResponse(reply.content.iter_any(), reply.status, headers)
                    if body is None
                    else Response(body, reply.status, headers)
                )
                await response(scope, receive, send)

    async def _send(self, request: Request) -> tuple[ClientResponse, bytes | None]:
        """The reply, with its body unless that is a download."""
        scope, route = request.scope, request.scope["route"].name
        headers = {name: request.headers[name] for name in PASSED_IN if name in request.headers}
        headers |= credentials(self._secret, scope["state"].get("caller")) | tracing.headers()
        headers["x-request-id"] = scope["state"]["request_id"]
        if not scope["route"].needs:  # the dispatcher has left the body out
            headers.pop("content-length", None)
        streamed = route == UPLOAD_ROUTE
        pieces = [] if streamed else [piece async for piece in request.stream() if piece]
        repeatable = not streamed and (
            request.method in ("GET", "HEAD")
            or route in SAFE_ROUTES
            or (request.method != "DELETE" and "idempotency-key" in request.headers)
        )
        seconds = self._timeout_seconds + (WAIT_SECONDS if route == WAIT_ROUTE else 0)
        timeout = aiohttp.ClientTimeout(sock_connect=1, sock_read=seconds)
        # Byte for byte, so that the replica sees the path that the dispatcher has checked.
        target = b"?".join(filter(None, [scope["raw_path"], scope["query_string"]])).decode()
        for url in self._replicas.in_turn():
            whole = _in_turn(pieces) if len(pieces) > 1 else b"".join(pieces) or None
            try:
                async with self._replicas.unless_frozen(url):
                    reply = await self._http.request(
                        request.method,
                        URL(url + target, encoded=True),
                        headers=headers,
                        data=request.stream() if streamed else whole,
                        timeout=timeout,
                        allow_redirects=False,
                    )
                    return reply, None if route == "download" else await reply.read()
            except _NOT_CONNECTED:
                self._replicas.failed(url)
            except (_Broken, aiohttp.ClientError, ConnectionError) as error:
                self._replicas.failed(url)
                is_slow = isinstance(error, TimeoutError) or isinstance(
                    error.__cause__, TimeoutError
                )
                if is_slow or not repeatable:
                    raise Unavailable(
                        f"the {self._name} service did not answer; the request may or may not "
                        "have taken effect"
                    ) from error
        raise Unavailable(f"no {self._name} service is available")
