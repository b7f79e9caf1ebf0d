"""Near-copies: the same picture or sound, re-encoded, resized or slightly edited.

Two items may be copies if they are far closer to each other than to the rest of their neighbours.
The nearest neighbour is no yardstick, since most items may have a copy. Distances are squared.
"""

from collections.abc import Mapping
from functools import reduce

import numpy as np

from warmer.learning.arrays import Bools, Floats, Ints, Vectors, count, take
from warmer.learning.distances import squared_distances
from warmer.learning.neighbours import nearest
from warmer.learning.profile import SAMPLE_SIZE, Profile
from warmer.learning.space import centred_space, coordinates

POSSIBLE = 0.3
"""A possible copy lies within this share of the distance to the last of an item's neighbours."""

SURE = 0.125
"""A sure copy lies within this share of the median distance to the nearest item beyond those."""

POSSIBLE_ANYWHERE = 0.02
"""In units of the items' spread. It holds for an item whose neighbours are all its copies."""

NEIGHBOURS, FEWER_NEIGHBOURS = 20, 8
"""Sure copies are judged among fewer, so that a small, tight class does not pass for copies."""

_ROUNDING = 1e-5
_SCREENED = 4


def possible_copies(
    distances: Mapping[str, str], items: Vectors, senses: Mapping[str, str] | None = None
) -> Ints:
    """Pairs (m, 2) of the items, which come in random order. For where a missed copy does harm."""
    sample = take(items, slice(SAMPLE_SIZE))
    space = centred_space(Profile(distances, sample, count(items), senses=senses or {}))
    points = coordinates(space, items) / len(space) ** 0.5
    others, apart = _neighbours(points, points, NEIGHBOURS)
    reach = apart.max(axis=1)
    limit = np.maximum(POSSIBLE * np.minimum(reach[:, None], reach[others]), POSSIBLE_ANYWHERE)
    ones, ranks = np.nonzero(apart <= limit)
    return np.column_stack([ones, others[ones, ranks]])


def near_copies(profile: Profile, a: Vectors, b: Vectors) -> Bools:
    """Whether each item of `a` is a sure copy of each item of `b`: (n, m).

    Copies have the same senses, and are alike in each.
    """
    return reduce(np.logical_and, (_alike(part, a, b) for part in profile.by_sense()))


def _alike(profile: Profile, a: Vectors, b: Vectors) -> Bools:
    space, limit = profile.derive(centred_space), profile.derive(_sure_limit)
    z = coordinates(space, a)
    w = z if b is a else coordinates(space, b)
    # A distance is no less than in some of the coordinates, and those rule out nearly every pair.
    some = z[:, ::_SCREENED].copy()
    alike = squared_distances(some, some if b is a else w[:, ::_SCREENED].copy()) <= limit
    is_itself = np.eye(len(z), dtype=bool) if b is a else np.False_
    rows = np.flatnonzero((alike & ~is_itself).any(axis=1))
    columns = np.flatnonzero(alike[rows].any(axis=0))
    alike[np.ix_(rows, columns)] &= squared_distances(z[rows], w[columns]) <= limit
    return alike


def _sure_limit(profile: Profile) -> float:
    if not count(profile.sample):
        return _ROUNDING
    sample = coordinates(profile.derive(centred_space), profile.sample)
    _, apart = _neighbours(sample[:256], sample, FEWER_NEIGHBOURS)
    is_distinct = apart > np.maximum(POSSIBLE * apart.max(axis=1, keepdims=True), 10 * _ROUNDING)
    gaps = np.where(is_distinct, apart, np.inf).min(axis=1)[is_distinct.any(axis=1)]
    return SURE * float(np.median(gaps)) if len(gaps) else _ROUNDING


def _neighbours(some: Floats, points: Floats, most: int) -> tuple[Ints, Floats]:
    """For some of the points, the indexes of itself and its nearest others, and their distances."""
    return nearest(some, points, min(1 + min(most, max(3, len(points) // 3)), len(points)))
