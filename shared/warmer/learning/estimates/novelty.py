"""Whether a set of items is unlike those among which a model was taught.

An item's strangeness is the share of the known items that lie nearer to another known one than it
does: one less its conformal p-value. Among items like the known ones it is uniform from 0 to 1. It
reads no scores, since a call that other noise hides scores as low as no call at all.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from warmer.learning.arrays import Bools, Floats, Ints, Vectors, count
from warmer.learning.distances import squared_distances
from warmer.learning.profile import Profile
from warmer.learning.space import Space, centred_space, coordinates

KNOWN, FEWEST_KNOWN = 512, 20
"""How many random items stand for what is known."""

TESTED, FEWEST_TESTED = 64, 6
"""How many random items stand for a set."""

USUAL, TOLERATED = 0.5, 0.7
"""Mean strangeness: of known items, and what a like set may have. No two nights are quite alike."""

_MARGIN = 2.33 / 12**0.5  # the mean of n uniform values is off by this over root n, once in 100
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Known:
    """`nearest` has the squared distance from each of the `points` to the next, rising."""

    space: Space
    points: Floats
    nearest: Floats

    @classmethod
    def of(cls, distances: Mapping[str, str], sample: Vectors, related: Bools) -> Self:
        """`related` (n, n) marks the pairs that are nearer than a new item can be expected to come.

        They include each item with itself.
        """
        space = centred_space(Profile(distances, sample, count(sample)))
        points = _points(space, sample)
        nearest = np.where(related, np.inf, squared_distances(points, points)).min(axis=1)
        return cls(space, points, np.sort(nearest))

    def strangeness(self, vectors: Vectors) -> Floats:
        nearest = squared_distances(_points(self.space, vectors), self.points).min(axis=1)
        shares: Floats = self.nearest.searchsorted(nearest - _ROUNDING) / len(self.nearest)
        return shares


def _points(space: Space, vectors: Vectors) -> Floats:
    """In float64, so that every process comes to the same verdict."""
    return coordinates(space, {name: vectors[name].astype(np.float64) for name in space})


def unlike_sets(strangeness: Floats, sets: Ints) -> Ints:
    """Of the numbers in `sets` (n,), those whose items are surely stranger than is tolerated."""
    numbers, places, sizes = np.unique(sets, return_inverse=True, return_counts=True)
    means = np.bincount(places, strangeness) / sizes
    return numbers[(sizes >= FEWEST_TESTED) & (means > TOLERATED + _MARGIN / np.sqrt(sizes))]
