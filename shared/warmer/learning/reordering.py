"""The steps that look at several results at once, and so only reorder a ranking's head."""

from dataclasses import dataclass

import numpy as np

from warmer.learning.arrays import Floats, Ints, Vectors, take
from warmer.learning.distances import squared_distances
from warmer.learning.space import Space, place


@dataclass(frozen=True, eq=False)
class Variety:
    """Puts `size` items first that are far apart, by farthest-first traversal (Gonzalez 1985)."""

    space: Space
    size: int

    def order(self, vectors: Vectors, scores: Floats) -> Ints:
        z = place(self.space, vectors)
        gaps = np.full(len(z), np.inf)
        chosen: list[int] = []
        for _ in range(min(self.size, len(z))):
            chosen.append(int(gaps.argmax()))
            gaps = np.minimum(gaps, squared_distances(z, z[chosen[-1:]])[:, 0])
            gaps[chosen[-1]] = -1
        return np.concatenate([chosen, np.flatnonzero(gaps >= 0)])


@dataclass(frozen=True, eq=False)
class Smoothing:
    space: Space
    size: int

    def order(self, vectors: Vectors, scores: Floats) -> Ints:
        z = place(self.space, take(vectors, slice(self.size)))
        squares = squared_distances(z, z)
        np.fill_diagonal(squares, np.inf)
        k = min(10, len(z) - 1)
        neighbours = np.argpartition(squares, k - 1, axis=1)[:, :k]
        own = smooth = scores[: len(z)]
        for _ in range(8):
            smooth = 0.4 * own + 0.6 * smooth[neighbours].mean(axis=1)
        return np.concatenate([np.argsort(-smooth, kind="stable"), np.arange(len(z), len(scores))])
