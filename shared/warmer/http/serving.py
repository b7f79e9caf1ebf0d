"""Running an application until a signal asks it to stop."""

import gc
import signal
import socket
import threading
from types import FrameType

import uvicorn
from starlette.types import ASGIApp

from warmer.http.connections import guarded_protocol
from warmer.http.observing import Observed
from warmer.schemas.problems import Unavailable

# Longer than callers keep an idle connection, so that it is they who close it.
KEEP_ALIVE_SECONDS = 75


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise Unavailable(f"cannot listen on {host} port {port}: {error.strerror}") from error


def url_of(listener: socket.socket) -> str:
    """At which this machine reaches it."""
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(
    app: ASGIApp,
    listener: socket.socket,
    stopping: threading.Event,
    shutdown_seconds: int,
    stall_seconds: float | None,
) -> None:
    """On SIGTERM or SIGINT, sets `stopping`, answers the requests under way and returns.

    A server that is open to the public has `stall_seconds`, after which it drops a stalled peer.
    """

    class Server(uvicorn.Server):
        def handle_exit(self, sig: int, frame: FrameType | None) -> None:
            self.force_exit = stopping.is_set() and sig == signal.SIGINT
            self.should_exit = True
            stopping.set()

    config = uvicorn.Config(
        Observed(app),
        http=guarded_protocol(stall_seconds) if stall_seconds else "httptools",
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=shutdown_seconds,
    )
    # A bulk write makes thousands of objects, and each sweep for cycles would visit every module.
    gc.freeze()
    Server(config).run([listener])
