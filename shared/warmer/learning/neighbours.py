"""Each point's nearest others, by exact search."""

import numpy as np

from warmer.learning.arrays import Floats, Ints
from warmer.learning.distances import squared_distances

_CELLS_AT_ONCE = 2**23


def nearest(some: Floats, points: Floats, count: int) -> tuple[Ints, Floats]:
    """For each row of `some`, the indexes of its `count` nearest points and the squared distances.

    Both are (n, count), the nearest first.
    """
    indexes, squares = [], []
    for chunk in np.array_split(some, 1 + len(some) * len(points) // _CELLS_AT_ONCE):
        to_all = squared_distances(chunk, points)
        found = np.argpartition(to_all, count - 1, axis=1)[:, :count]
        order = np.take_along_axis(to_all, found, axis=1).argsort(axis=1)
        indexes.append(np.take_along_axis(found, order, axis=1))
        squares.append(np.take_along_axis(to_all, indexes[-1], axis=1))
    return np.concatenate(indexes), np.concatenate(squares)
