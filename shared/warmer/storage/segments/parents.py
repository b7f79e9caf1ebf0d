"""Finding the parts of files in a block."""

from dataclasses import dataclass

import numpy as np

from warmer.learning.arrays import Ints
from warmer.storage.strings import offsets_of


@dataclass(frozen=True, eq=False)
class Parents:
    """`files` rise. File i has the `sizes[i]` parts that `positions` lists from `starts[i]` on."""

    files: Ints
    starts: Ints
    sizes: Ints
    positions: Ints

    @classmethod
    def of(cls, column: Ints) -> "Parents":
        """From a number for each position's file, which is -1 if it is no part."""
        positions = np.flatnonzero(column >= 0)
        return cls.listed(column[positions], positions)

    @classmethod
    def listed(cls, files: Ints, positions: Ints) -> "Parents":
        order = np.lexsort((positions, files))
        return cls(
            *np.unique(files[order], return_index=True, return_counts=True), positions[order]
        )

    def parts(self, wanted: Ints) -> tuple[Ints, Ints]:
        """For each part of these files, the index of its file in `wanted`, and its position."""
        if not len(self.files):
            return self.files, self.files
        found = np.minimum(np.searchsorted(self.files, wanted), len(self.files) - 1)
        sizes = np.where(self.files[found] == wanted, self.sizes[found], 0)
        owners = np.repeat(np.arange(len(wanted)), sizes)
        shifts = self.starts[found] - offsets_of(sizes)[:-1]
        return owners, self.positions[shifts[owners] + np.arange(len(owners))].astype(np.int64)
