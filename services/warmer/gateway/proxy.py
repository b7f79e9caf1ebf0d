"""Passing a request on to one of a service's replicas."""

from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import httpx
from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from warmer.engine import tracing
from warmer.gateway.dispatch import UPLOAD_ROUTE, WAIT_ROUTE
from warmer.http.replicas import Replicas
from warmer.http.trust import credentials
from warmer.schemas.limits import WAIT_SECONDS
from warmer.schemas.problems import Unavailable

PASSED_IN = (b"content-type", b"content-length", b"idempotency-key", b"range")
KEPT_BACK = ("date", "connection", "transfer-encoding", "x-request-id", "x-content-type-options")
# Besides any GET: they store nothing.
SAFE_ROUTES = ("search", "search_by_file", "score_vectors", "score_files", "create_token")


@dataclass(frozen=True)
class _Pieces:
    """A body as it arrived, which can be sent again. Joining a large one costs more than that."""

    pieces: Sequence[bytes]

    async def __aiter__(self) -> AsyncIterator[bytes]:
        for piece in self.pieces:
            yield piece


async def _whole_body(request: Request) -> bytes | _Pieces:
    pieces = [piece async for piece in request.stream() if piece]
    return _Pieces(pieces) if len(pieces) > 1 else b"".join(pieces)


class Proxy:
    def __init__(self, name: str, urls: Sequence[str], secret: str, timeout_seconds: float) -> None:
        self._name, self._secret, self._replicas = name, secret, Replicas(urls)
        self._timeout_seconds = timeout_seconds
        pooling = httpx.Limits(max_keepalive_connections=64, keepalive_expiry=30)
        # Without a client around it, there are no cookies, redirects or ambient proxies.
        self._transport = httpx.AsyncHTTPTransport(limits=pooling)
        # A pool looks through all its connections at each call, so lasting ones have their own.
        self._lasting = httpx.AsyncHTTPTransport(limits=pooling)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with suppress(ClientDisconnect):
            reply = await self._send(Request(scope, receive))
            headers = {k: value for k, value in reply.headers.items() if k not in KEPT_BACK}
            try:
                response: Response = (
                    Response(reply.content, reply.status_code, headers)
                    if reply.is_closed
                    else StreamingResponse(reply.aiter_raw(), reply.status_code, headers)
                )
                await response(scope, receive, send)
            finally:
                await reply.aclose()

    async def _send(self, request: Request) -> httpx.Response:
        scope, route = request.scope, request.scope["route"].name
        own = credentials(self._secret, scope["state"].get("caller")) | tracing.headers()
        own["x-request-id"] = scope["state"]["request_id"]
        headers = [pair for pair in scope["headers"] if pair[0] in PASSED_IN]
        headers += [(name.encode(), value.encode()) for name, value in own.items()]
        if not scope["route"].needs:  # the dispatcher has left the body out
            headers = [pair for pair in headers if pair[0] != b"content-length"]
        streamed = route == UPLOAD_ROUTE
        content = request.stream() if streamed else await _whole_body(request)
        repeatable = not streamed and (
            request.method in ("GET", "HEAD")
            or route in SAFE_ROUTES
            or (request.method != "DELETE" and "idempotency-key" in request.headers)
        )
        seconds = self._timeout_seconds + (WAIT_SECONDS if route == WAIT_ROUTE else 0)
        extensions = {
            "timeout": httpx.Timeout(seconds, connect=1).as_dict(),
            # Byte for byte, so that the replica sees the path that the dispatcher has checked.
            "target": b"?".join(filter(None, [scope["raw_path"], scope["query_string"]])),
        }
        transport = self._lasting if route in (WAIT_ROUTE, "download") else self._transport
        for url in self._replicas.in_turn():
            outgoing = httpx.Request(
                request.method, url, headers=headers, content=content, extensions=extensions
            )
            try:
                async with self._replicas.unless_frozen(url):
                    reply = await transport.handle_async_request(outgoing)
                    if route != "download":
                        await reply.aread()
                return reply
            except (httpx.ConnectError, httpx.ConnectTimeout):
                self._replicas.failed(url)
            except httpx.TransportError as error:
                self._replicas.failed(url)
                if not repeatable or isinstance(error, httpx.TimeoutException):
                    raise Unavailable(
                        f"the {self._name} service did not answer; the request may or may not "
                        "have taken effect"
                    ) from error
        raise Unavailable(f"no {self._name} service is available")
