"""Some of a block's positions, held so that leaving out a few takes no pass over them all."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_128_digest

from warmer.learning.arrays import Bools, Ints

Bits = NDArray[np.uint8]
"""A bit for each position, the first in the lowest bit of the first byte."""

MOST_LISTED = 512
"""If more positions than this are left out, their bits are cleared instead."""


def _all_set(size: int) -> Bits:
    bits = np.full(-(-size // 8), 255, np.uint8)
    bits[-1] >>= -size % 8
    return bits


@dataclass(frozen=True, eq=False)
class Subset:
    """Of the positions below `size`, those whose bit is set and that `left_out` does not list.

    Without `bits`, every bit is set. `left_out` rises, and lists only positions whose bit is set.
    """

    size: int
    count: int
    bits: Bits | None = None
    left_out: Ints = field(default_factory=lambda: np.zeros(0, np.int64))

    @classmethod
    def whole(cls, size: int) -> Self:
        return cls(size, size)

    @classmethod
    def of(cls, mask: Bools) -> Self:
        if (count := int(np.count_nonzero(mask))) == len(mask):
            return cls.whole(count)
        return cls(len(mask), count, np.packbits(mask, bitorder="little"))

    @property
    def digest(self) -> bytes:
        """Equal for subsets of one block that were made in the same way."""
        return xxh3_128_digest(b"" if self.bits is None else self.bits.data) + xxh3_128_digest(
            self.left_out.tobytes()
        )

    def has(self, positions: Ints) -> Bools:
        found = np.ones(len(positions), bool)
        if self.bits is not None:
            found = (self.bits.take(positions >> 3) >> (positions & 7) & 1).astype(bool)
        if len(self.left_out):
            found &= (
                self.left_out.take(self.left_out.searchsorted(positions), mode="clip") != positions
            )
        return found

    def without(self, positions: Ints) -> "Subset":
        if not len(positions) or not len(gone := positions[self.has(positions)]):
            return self
        left_out = np.sort(np.concatenate([self.left_out, gone]))
        left_out = left_out[np.append(True, left_out[1:] != left_out[:-1])]
        count = self.count + len(self.left_out) - len(left_out)
        if len(left_out) <= MOST_LISTED:
            return Subset(self.size, count, self.bits, left_out)
        bits = _all_set(self.size) if self.bits is None else self.bits.copy()
        np.bitwise_and.at(bits, left_out >> 3, ~(1 << (left_out & 7)).astype(np.uint8))
        return Subset(self.size, count, bits)

    def __and__(self, other: "Subset") -> "Subset":
        if other.bits is None or other.bits is self.bits:
            return self.without(other.left_out)
        if self.bits is None:
            return other.without(self.left_out)
        bits = self.bits & other.bits
        both = Subset(self.size, int(np.bitwise_count(bits).sum()), bits)
        return both.without(np.concatenate([self.left_out, other.left_out]))

    def mask(self) -> Bools:
        """A new array."""
        mask = np.ones(self.size, bool)
        if self.bits is not None:
            mask = np.unpackbits(self.bits, count=self.size, bitorder="little").view(bool)
        mask[self.left_out] = False
        return mask

    def positions(self) -> Ints:
        """Rising."""
        return np.flatnonzero(self.mask())
