"""Limits on connections from outside, which uvicorn lacks. They apply before any key is known."""

import asyncio
from typing import Any, ClassVar

from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from warmer.http import problems
from warmer.schemas import limits

MOST_PIPELINED = 32
MOST_WAITING = 4096
_LONG_URL = 414, f"a URL may take at most {limits.URL_BYTES} bytes; send a long filter in a body"
_LONG_HEADERS = 431, f"the headers may take at most {limits.HEADER_BYTES} bytes"


def guarded_protocol(timeout_seconds: float) -> type[asyncio.Protocol]:
    return type("Protocol", (_Protocol,), {"timeout_seconds": timeout_seconds, "waiting": {}})


class _Protocol(HttpToolsProtocol):
    """Drops a connection whose peer stalls in a request's headers, or stops reading a reply."""

    timeout_seconds: ClassVar[float]
    waiting: ClassVar[dict["_Protocol", asyncio.TimerHandle]]  # for their peers; oldest first

    _header_bytes = _unparsed_bytes = 0
    _fault: tuple[int, str] | None = None
    _refused = False

    def _is_answering(self) -> bool:
        return bool(self.pipeline) or (self.cycle is not None and not self.cycle.response_complete)

    def _restart_clock(self, at_least_seconds: float = 0) -> None:
        """It runs while the peer is to move next. The dispatcher times a request's body."""
        self._stop_clock()
        if self.flow.write_paused or self._refused or not self._is_answering():
            seconds = max(self.timeout_seconds, at_least_seconds)
            self.waiting[self] = self.loop.call_later(seconds, self._drop)
            # Or anyone could take all the files that the process may open.
            if len(self.waiting) > MOST_WAITING:
                next(iter(self.waiting))._drop()

    def _stop_clock(self) -> None:
        if timer := self.waiting.pop(self, None):
            timer.cancel()

    def _drop(self) -> None:
        self._stop_clock()
        self.transport.abort()  # closing would wait until the peer has read everything

    def _refuse(self, fault: tuple[int, str]) -> None:
        """In a callback, where an error makes the parser stop and call `send_400_response`."""
        self._fault = fault
        raise ValueError(fault)

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        transport.set_write_buffer_limits(0)  # so that any unread byte starts the clock
        self._restart_clock()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._stop_clock()

    def data_received(self, data: bytes) -> None:
        if self._refused:
            return
        self._unparsed_bytes += len(data)
        super().data_received(data)
        # The parser keeps a header to itself until it ends.
        if self._unparsed_bytes > limits.HEADER_BYTES and not self._refused:
            self._fault = _LONG_HEADERS
            self.send_400_response("")

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._header_bytes = 0
        if len(self.pipeline) >= MOST_PIPELINED:
            self._refuse((400, "too many requests were sent ahead"))
        if not self.flow.write_paused:
            self._restart_clock()

    def on_url(self, url: bytes) -> None:
        super().on_url(url)
        self._unparsed_bytes = 0
        if len(self.url) > limits.URL_BYTES:
            self._refuse(_LONG_URL)

    def on_header(self, name: bytes, value: bytes) -> None:
        super().on_header(name, value)
        self._header_bytes += len(name) + len(value) + len(": \r\n")
        if self._header_bytes > limits.HEADER_BYTES:
            self._refuse(_LONG_HEADERS)

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        self._unparsed_bytes = 0
        if not self.flow.write_paused:
            self._stop_clock()

    def on_body(self, body: bytes) -> None:
        super().on_body(body)
        self._unparsed_bytes = 0
        if self.cycle.response_complete:  # most clients send it all before they read a refusal
            self._restart_clock()

    def on_response_complete(self) -> None:
        is_last = not self.pipeline
        super().on_response_complete()
        if is_last and not self.flow.write_paused:
            self._restart_clock(self.timeout_keep_alive)

    def pause_writing(self) -> None:
        super().pause_writing()
        self._restart_clock()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._restart_clock(self.timeout_keep_alive)

    def send_400_response(self, msg: str) -> None:
        if self._is_answering() and (self.pipeline or self.cycle.response_started):
            self._drop()
            return
        status, detail = self._fault or (400, "the request is not valid HTTP")
        reply = problems.response(status, detail, {"Connection": "close"})
        headers = b"".join(b"%s: %s\r\n" % pair for pair in reply.raw_headers)
        self.transport.write(STATUS_LINE[status] + headers + b"\r\n" + reply.body)
        if self._is_answering():
            self.transport.close()
        else:  # closing while the peer still sends would make it lose the reply
            self.transport.write_eof()
        self._refused = True
        self._restart_clock()
