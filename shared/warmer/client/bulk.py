"""Writes of any size, as requests that stay within the server's limits."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from warmer.client.connection import Connection
from warmer.client.packing import dumps
from warmer.schemas import limits
from warmer.schemas.items import Written
from warmer.schemas.problems import TooLarge

T = TypeVar("T")
BODY_BYTES = 8 * 2**20
Group = list[tuple[str, bytes]]  # each entry's id and JSON


def _groups(entries: Iterable[Any]) -> Iterator[Group]:
    group: Group = []
    size = 0
    for entry in entries:
        encoded = dumps(entry)
        if group and (len(group) == limits.ITEMS_PER_WRITE or size + len(encoded) > BODY_BYTES):
            yield group
            group, size = [], 0
        group.append((entry if isinstance(entry, str) else entry["id"], encoded))
        size += len(encoded)
    yield group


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
    opening = dumps({**rest, field: []}).removesuffix(b"]}")

    def prepare(group: Group) -> tuple[Group, bytes]:
        return group, b"".join([opening, b",".join(dict(group).values()), b"]}"])

    def send(group: Group, body: bytes) -> Iterator[tuple[int, Written]]:
        try:
            written = connection.call(Written, method, path, body)
        except TooLarge:  # the operator has set a lower limit
            if len(group) < 2:
                raise
            yield from send(*prepare(group[: len(group) // 2]))
            yield from send(*prepare(group[len(group) // 2 :]))
        else:
            yield len(group), written

    for prepared in _one_ahead(map(prepare, _groups(entries))):
        yield from send(*prepared)


def total(replies: Iterable[tuple[int, Written]]) -> Written:
    written = [reply for _, reply in replies]
    return Written(count=sum(each.count for each in written), revision=written[-1].revision)
