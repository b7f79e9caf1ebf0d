"""Writes of any size, as requests that stay within the server's limits."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from typing import Any, TypeVar

from warmer.client.connection import Connection
from warmer.client.packing import dumps
from warmer.client.progress import progress
from warmer.schemas import limits
from warmer.schemas.items import Written
from warmer.schemas.problems import TooLarge

T = TypeVar("T")
BODY_BYTES = 8 * 2**20


def groups(entries: Iterable[T], most: int) -> Iterator[list[T]]:
    """As many as fit in a body, if all are as large as the first."""
    rest = iter(entries)
    for first in rest:
        fitting = int(0.95 * BODY_BYTES / len(dumps(first)))
        yield [first, *islice(rest, max(0, min(most, fitting) - 1))]


def _one_ahead(values: Iterator[T]) -> Iterator[T]:
    """Prepares the next value in a thread while the caller uses this one."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, values, None)
        while (value := coming.result()) is not None:
            coming = thread.submit(next, values, None)
            yield value


def write(
    connection: Connection, method: str, path: str, field: str, entries: Iterable[Any], **rest: Any
) -> Iterator[tuple[int, Written]]:
    """Send the list `field` in order. Yields the number of entries in each request, and its reply.

    Of entries with one id the last wins, wherever the requests happen to be cut.
    """

    def prepare(group: list[Any]) -> tuple[list[Any], bytes]:
        by_id = {entry if isinstance(entry, str) else entry["id"]: entry for entry in group}
        return group, dumps({**rest, field: list(by_id.values())})

    def send(group: list[Any], body: bytes) -> Iterator[tuple[int, Written]]:
        if len(group) < 2:
            yield len(group), connection.call(Written, method, path, body)
            return
        if len(body) <= BODY_BYTES:
            with suppress(TooLarge):  # the operator has set a lower limit
                yield len(group), connection.call(Written, method, path, body)
                return
        yield from send(*prepare(group[: len(group) // 2]))
        yield from send(*prepare(group[len(group) // 2 :]))

    requests = _one_ahead(map(prepare, groups(entries, limits.ITEMS_PER_WRITE)))
    yield from send(*next(requests, prepare([])))  # with no entries, still gives the revision
    for request in requests:
        yield from send(*request)


def total(replies: Iterable[tuple[int, Written]], entries: int) -> Written:
    written, done = [], 0
    with progress("Writing", entries) as show:
        for count, reply in replies:
            written.append(reply)
            show(done := done + count)
    warnings = [warning for each in written for warning in each.warnings]
    count = sum(each.count for each in written)
    return Written(count=count, revision=written[-1].revision, warnings=warnings)
