"""Results that are dear to compute and never change under their key."""

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from cachetools import LRUCache

T = TypeVar("T")

CAPACITY_BYTES = 96 * 2**20


class Memo:
    def __init__(self) -> None:
        self._entries: LRUCache[Hashable, tuple[Any, int]] = LRUCache(
            CAPACITY_BYTES, getsizeof=lambda entry: entry[1]
        )
        self._lock = threading.Lock()

    def get(self, key: Hashable, size_bytes: int, compute: Callable[[], T]) -> T:
        with self._lock:
            entry = self._entries.get(key)
        if entry is None:
            entry = compute(), min(size_bytes + 1024, CAPACITY_BYTES // 3)
            with self._lock:
                self._entries[key] = entry
        value: T = entry[0]
        return value
