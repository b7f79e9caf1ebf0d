"""Many byte strings in two flat arrays, which can be mapped from disk."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from warmer.learning.arrays import Ints

_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class Strings:
    """String i is `data[offsets[i]:offsets[i + 1]]`."""

    data: NDArray[np.uint8]
    offsets: Ints

    @classmethod
    def of(cls, values: Sequence[bytes]) -> "Strings":
        return cls(np.frombuffer(b"".join(values), np.uint8), offsets_of(list(map(len, values))))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> bytes:
        return self.data[self.offsets[index] : self.offsets[index + 1]].tobytes()

    def __iter__(self) -> Iterator[bytes]:
        for start in range(0, len(self), _AT_ONCE):
            yield from self.take(np.arange(start, min(start + _AT_ONCE, len(self))))

    def search(self, value: bytes, within: range) -> int:
        """The first index of a sorted run whose string is not less than `value`."""

        def beginning(index: int) -> bytes:  # the rest cannot matter, and may be long
            return self.data[self.offsets[index] : self.offsets[index + 1]][: len(value)].tobytes()

        return within.start + bisect_left(within, value, key=beginning)

    def take(self, indexes: Ints) -> list[bytes]:
        view = self.data.data
        bounds = zip(
            self.offsets[indexes].tolist(), self.offsets[indexes + 1].tolist(), strict=True
        )
        return [bytes(view[start:stop]) for start, stop in bounds]


def offsets_of(lengths: Sequence[int] | Ints) -> Ints:
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(lengths, dtype=np.int64)])
