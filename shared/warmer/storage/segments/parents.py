"""Finding the parts of files in a block, by the hashes of the files' ids."""

from dataclasses import dataclass

import numpy as np

from warmer.learning.arrays import Ints
from warmer.storage.hashes import short_hash
from warmer.storage.segments.filters import PARENT, Postings
from warmer.storage.segments.terms import AS_STORED
from warmer.storage.strings import offsets_of


@dataclass(frozen=True, eq=False)
class Parents:
    """`hashes` rise. File i has the `sizes[i]` parts that `positions` lists from `starts[i]` on."""

    hashes: Ints
    starts: Ints
    sizes: Ints
    positions: Ints

    @classmethod
    def of(cls, postings: Postings) -> "Parents":
        values, sizes, positions = postings.values(PARENT)
        # Ids are exact. So a part with a term `AS_STORED` is no part of the file of its other term.
        is_exact = np.array([value.startswith(AS_STORED) for value in values], bool)
        if is_exact.any():
            terms = np.repeat(np.arange(len(values)), sizes)
            kept = is_exact[terms] | ~np.isin(positions, positions[is_exact[terms]])
            sizes, positions = np.bincount(terms[kept], minlength=len(values)), positions[kept]
        hashes = np.array([short_hash(value[1:]) for value in values], np.int64)
        order = np.argsort(hashes)
        return cls(hashes[order], offsets_of(sizes)[order], sizes[order], positions)

    @classmethod
    def listed(cls, files: Ints, positions: Ints) -> "Parents":
        """From each part's position, and the hash of its file's id."""
        order = np.lexsort((positions, files))
        return cls(
            *np.unique(files[order], return_index=True, return_counts=True), positions[order]
        )

    def as_column(self, size: int) -> Ints:
        """The hash of the id of each position's file, or -1 if it is no part."""
        column, (owners, positions) = np.full(size, -1), self.parts(self.hashes)
        column[positions] = self.hashes[owners]
        return column

    def parts(self, hashes: Ints) -> tuple[Ints, Ints]:
        """For each part of these files, the index of its file in `hashes`, and its position."""
        if not len(self.hashes):
            return self.hashes, self.hashes
        files = np.minimum(np.searchsorted(self.hashes, hashes), len(self.hashes) - 1)
        sizes = np.where(self.hashes[files] == hashes, self.sizes[files], 0)
        owners = np.repeat(np.arange(len(hashes)), sizes)
        shifts = self.starts[files] - offsets_of(sizes)[:-1]
        return owners, self.positions[shifts[owners] + np.arange(len(owners))].astype(np.int64)
