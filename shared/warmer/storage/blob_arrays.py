"""Arrays that stay in the blob store, and are read by ranges of bytes."""

import io
import math
import threading
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from cachetools import LRUCache, cached
from numpy.lib import format as npy
from numpy.typing import NDArray

from warmer.learning.arrays import Ints
from warmer.schemas.problems import Unavailable
from warmer.storage.blobs import Blobs

PAGE_BYTES = 2**14
CACHED_PAGES = 1024
"""Shared by all arrays. They serve the small reads of binary searches."""

GAP_BYTES = 2**16
"""Entries that lie closer than this are read in one request, with all that is between them."""

RUN_BYTES = 2**24


@dataclass(frozen=True, eq=False)
class Blob:
    """One that never changes."""

    store: Blobs
    key: str
    size: int

    def read(self, start: int, stop: int) -> bytes:
        first, last = start // PAGE_BYTES, (stop - 1) // PAGE_BYTES
        if last - first > 1:
            return self._fetch(start, stop)
        pages = b"".join(self._page(number) for number in range(first, last + 1))
        return pages[start - first * PAGE_BYTES : stop - first * PAGE_BYTES]

    @cached(LRUCache(CACHED_PAGES), lock=threading.Lock())
    def _page(self, number: int) -> bytes:
        return self._fetch(number * PAGE_BYTES, min((number + 1) * PAGE_BYTES, self.size))

    def _fetch(self, start: int, stop: int) -> bytes:
        try:
            data = b"".join(self.store.read(self.key, start, stop))
        except FileNotFoundError as error:
            raise Unavailable("a file of the index has been replaced or lost") from error
        if len(data) != stop - start:
            raise Unavailable("a file of the index is cut short; `warmer check` finds it")
        return data


@dataclass(frozen=True, eq=False)
class BlobArray:
    """It can be indexed as NumPy's can, along its first axis alone. Its data begins at `start`."""

    blob: Blob
    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    start: int = 0

    @classmethod
    def of_npy(cls, blob: Blob) -> Self:
        header = io.BytesIO(blob.read(0, min(blob.size, PAGE_BYTES)))
        npy.read_magic(header)
        shape, _, dtype = npy.read_array_header_1_0(header)
        return cls(blob, dtype, shape, header.tell())

    @property
    def entry_bytes(self) -> int:
        return self.dtype.itemsize * math.prod(self.shape[1:])

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._run(0, len(self)), dtype)

    def __getitem__(self, which: int | np.integer[Any] | slice | Ints) -> Any:
        if isinstance(which, np.ndarray):
            return self.take(which)
        if isinstance(which, slice):
            start, stop, _ = which.indices(len(self))
            return self._run(start, max(start, stop))
        index = range(len(self))[which]
        return self._run(index, index + 1)[0]

    def take(self, indexes: Ints, axis: int = 0) -> NDArray[Any]:
        found = np.empty((len(indexes), *self.shape[1:]), self.dtype)
        for run in runs_of(indexes.astype(np.int64) * self.entry_bytes):
            first, last = int(indexes[run[0]]), int(indexes[run[-1]])
            found[run] = self._run(first, last + 1)[indexes[run] - first]
        return found

    def _run(self, start: int, stop: int) -> NDArray[Any]:
        ends = (self.start + self.entry_bytes * each for each in (start, stop))
        return np.frombuffer(self.blob.read(*ends), self.dtype).reshape(-1, *self.shape[1:])


def runs_of(places: Ints) -> list[Ints]:
    """The indexes of places in a blob, by rising place and in groups that one request can read."""
    order = np.argsort(places)
    rising = places[order]
    apart = (np.diff(rising) > GAP_BYTES) | (np.diff(rising // RUN_BYTES) > 0)
    return np.split(order, np.flatnonzero(apart) + 1) if len(order) else []
