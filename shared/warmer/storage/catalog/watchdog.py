"""Ending the statements that wait for a PostgreSQL server which has frozen.

The server's machine still acknowledges every packet then, so no timeout of TCP's ends the wait. A
limit on each statement's time would also end the slow statements of a healthy server.
"""

import os
import socket
import threading
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

import psycopg
import sqlalchemy as sa
from psycopg.pq import TransactionStatus

LOOK_SECONDS = 1.5
ANSWER_SECONDS = 4

Server = tuple[str, str, int]
"""A host's name, its address and the port."""


class Watchdog:
    """When a statement takes long, it asks whether the server still accepts a connection."""

    def __init__(self, engine: sa.Engine) -> None:
        arguments = engine.dialect.create_connect_args(engine.url)[1]
        self._arguments: dict[str, Any] = {**arguments, "connect_timeout": ANSWER_SECONDS}
        self._servers: WeakKeyDictionary[psycopg.Connection[Any], Server] = WeakKeyDictionary()
        self._lock, self._closed = threading.Lock(), threading.Event()
        sa.event.listen(engine, "connect", self._add)
        threading.Thread(target=self._watch, name="catalog-watchdog", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _add(self, connection: psycopg.Connection[Any], _: Any) -> None:
        info = connection.info
        with self._lock:
            self._servers[connection] = info.host, info.hostaddr, info.port

    def _waiting(self) -> dict[psycopg.Connection[Any], Server]:
        with self._lock:
            servers = list(self._servers.items())
        active = TransactionStatus.ACTIVE
        return {c: server for c, server in servers if c.pgconn.transaction_status == active}

    def _is_silent(self, server: Server) -> bool:
        """The URL may lead to other servers too, as it does after a failover."""
        address: dict[str, Any] = dict(zip(("host", "hostaddr", "port"), server, strict=True))
        try:
            psycopg.connect(**self._arguments | address).close()
        except psycopg.OperationalError as error:  # a refusal is an answer too
            return isinstance(error, psycopg.errors.ConnectionTimeout)
        return False

    def _watch(self) -> None:
        before: set[psycopg.Connection[Any]] = set()
        while not self._closed.wait(LOOK_SECONDS):
            now = self._waiting()
            for server in filter(self._is_silent, {now[each] for each in now.keys() & before}):
                for connection, its_server in self._waiting().items():
                    if its_server == server:
                        _disconnect(connection)
            before = set(now)


def _disconnect(connection: psycopg.Connection[Any]) -> None:
    """Shutting the socket down wakes the thread that waits on it, and closing it would not."""
    with suppress(OSError, psycopg.Error), socket.socket(fileno=os.dup(connection.fileno())) as own:
        own.shutdown(socket.SHUT_RDWR)
