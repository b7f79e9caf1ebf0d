"""The embedded form inside a user's program. A client hands it requests without any socket."""

import asyncio
import os
import shutil
import sys
import tempfile
import threading
import weakref
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
from threadpoolctl import ThreadpoolController, threadpool_limits

from warmer.client.extras import collecting_rarely
from warmer.http.observing import Observed
from warmer.schemas.problems import Problem
from warmer.server import open_files, wiring
from warmer.server import settings as configuration
from warmer.storage.catalog.database import SQLITE_FILE

URL = "http://localhost"
CLOSED = "this Warmer has been closed"
SWITCH_SECONDS = 0.0005
SETTINGS = {
    "no_keys": False,
    "rate_limit": "1000000/second",
    # The program may read whatever its user may.
    "media_roots": "/",
    "model_roots": "/",
}


class _Tuning:
    """A server tunes its whole process. This one is the user's, so it is tuned only while held."""

    def __init__(self) -> None:
        self._blas = ThreadpoolController().select(user_api="blas")
        self._lock, self._holders, self._undo = threading.Lock(), 0, ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                self._undo.enter_context(self._blas.limit(limits=1))
                self._undo.enter_context(collecting_rarely())
                self._undo.callback(sys.setswitchinterval, sys.getswitchinterval())
                sys.setswitchinterval(SWITCH_SECONDS)
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._undo.close()


_tuned = _Tuning()


class _Host:
    """One engine, and the thread in which it answers. Without a folder, it uses a temporary one."""

    def __init__(self, folder: Path | None) -> None:
        self.clients, self.pid = 0, os.getpid()
        open_files.raise_limit()
        with ExitStack() as stack:
            if folder is None:
                folder = Path(tempfile.mkdtemp(prefix="warmer-")).resolve()
                stack.callback(shutil.rmtree, folder, ignore_errors=True)
            self.folder = folder
            settings = configuration.load(data=folder, **SETTINGS)
            settings.metrics_port = None
            with _tuned, threadpool_limits(1):  # afterwards, they undo what the wiring has set
                process = stack.enter_context(wiring.embedded(settings))
            assert process.owner
            self.key, self._catalog_file = process.owner.key, (folder / SQLITE_FILE).stat()
            self._app = httpx.ASGITransport(Observed(process.app))
            self._loop = asyncio.new_event_loop()
            self._closing = asyncio.Event()
            thread = threading.Thread(target=self._serve, name="warmer", daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(self._loop.call_soon_threadsafe, self._closing.set)
            self._held = stack.pop_all()

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._closing.wait())

    async def _answer(self, request: httpx.Request) -> httpx.Response:
        with _tuned:
            reply = await self._app.handle_async_request(request)
        body = httpx.ByteStream(await reply.aread())
        return httpx.Response(reply.status_code, headers=reply.headers, stream=body)

    def submit(self, request: httpx.Request) -> Future[httpx.Response]:
        if self.pid != os.getpid():
            raise Problem("this Warmer runs in the process from which this one was forked")
        with _lock:
            if _hosts.get(self.folder) is not self:
                raise Problem(CLOSED)
            return asyncio.run_coroutine_threadsafe(self._answer(request), self._loop)

    @property
    def has_its_files(self) -> bool:
        with suppress(OSError):
            return os.path.samestat(self._catalog_file, (self.folder / SQLITE_FILE).stat())
        return False

    def close(self) -> None:
        if self.pid == os.getpid() and _hosts.get(self.folder) is self:
            del _hosts[self.folder]
            self._held.close()


_hosts: dict[Path, _Host] = {}
_lock = threading.RLock()


def _join(folder: Path | None) -> _Host:
    """Clients of one folder share its engine, so that a notebook's cell can be run again."""
    with _lock:
        host = _hosts.get(folder) if folder else None
        if host and not host.has_its_files:  # the user has deleted the folder, to start afresh
            host.close()
            host = None
        host = host or _Host(folder)
        _hosts[host.folder] = host
        host.clients += 1
        return host


def _leave(host: _Host) -> None:
    with _lock:
        host.clients -= 1
        if not host.clients:
            host.close()


def _leave_soon(host: _Host) -> None:
    """The garbage collector may call this in a thread that closing would wait for."""
    threading.Thread(target=_leave, args=[host], name="warmer-closing").start()


def _close_all() -> None:
    with _lock:
        for host in list(_hosts.values()):
            host.close()


# `atexit` comes too late: Python has shut its thread pools by then, which would fail running jobs.
threading._register_atexit(_close_all)  # type: ignore[attr-defined]


class Transport(httpx.BaseTransport, httpx.AsyncBaseTransport):
    """The engine runs until its last transport is closed or dropped."""

    def __init__(self, folder: Path | None) -> None:
        self._host = _join(folder and configuration.load(data=folder).data.resolve())
        self.key = self._host.key
        self._when_dropped = weakref.finalize(self, _leave_soon, self._host)
        self._when_dropped.atexit = False

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        answer = self._host.submit(request)
        try:
            return answer.result()
        except CancelledError:
            raise Problem(CLOSED) from None
        finally:
            answer.cancel()  # after Ctrl-C

    async def handle_async_request(self, request: httpx.Request) -> httpx.Response:
        return await asyncio.wrap_future(self._host.submit(request))

    def close(self) -> None:
        if self._when_dropped.detach():
            _leave(self._host)

    async def aclose(self) -> None:
        await asyncio.to_thread(self.close)
