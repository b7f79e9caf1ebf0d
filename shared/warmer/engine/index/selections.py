"""Some of a snapshot's items: those that pass a filter, or that a search may still show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from warmer.learning.arrays import Bools, Ints
from warmer.storage.subsets import Subset


def by_block(starts: Ints, positions: Ints) -> Iterator[tuple[int, Ints, Ints]]:
    """Each block that holds some of the positions, which ones, and where in it they lie."""
    owners = starts.searchsorted(positions, "right")
    for owner in np.flatnonzero(np.bincount(owners)[1:]).tolist():
        which = np.flatnonzero(owners == owner + 1)
        yield owner, which, positions[which] - starts[owner]


@dataclass(frozen=True, eq=False)
class Selection:
    """A subset of each block, whose first positions are `starts`. Position -1 is in none.

    Only `only`, `among`, `mask` and `positions` take a pass over every item.
    """

    starts: Ints
    subsets: Sequence[Subset]

    @property
    def count(self) -> int:
        return sum(subset.count for subset in self.subsets)

    def __bool__(self) -> bool:
        return self.count > 0

    def has(self, positions: Ints) -> Bools:
        found = np.zeros(len(positions), bool)
        for owner, which, local in by_block(self.starts, positions):
            found[which] = self.subsets[owner].has(local)
        return found

    def without(self, positions: Ints) -> "Selection":
        subsets = list(self.subsets)
        for owner, _, local in by_block(self.starts, positions):
            subsets[owner] = subsets[owner].without(local)
        return Selection(self.starts, subsets)

    def __and__(self, other: "Selection") -> "Selection":
        pairs = zip(self.subsets, other.subsets, strict=True)
        return Selection(self.starts, [ours & theirs for ours, theirs in pairs])

    def only(self, positions: Ints) -> "Selection":
        mask = np.zeros(self.starts[-1], bool)
        mask[positions[positions >= 0]] = True
        return self.among(mask)

    def among(self, mask: Bools) -> "Selection":
        spans = pairwise(self.starts.tolist())
        return self & Selection(self.starts, [Subset.of(mask[a:b]) for a, b in spans])

    def mask(self) -> Bools:
        """A new array."""
        return np.concatenate([np.zeros(0, bool), *(subset.mask() for subset in self.subsets)])

    def positions(self) -> Ints:
        """Rising."""
        return np.flatnonzero(self.mask())
