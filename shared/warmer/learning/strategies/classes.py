"""A batch for many classes at once, where one answer is a label for each of them.

It is `auto`'s rule, summed over the classes. They share one covariance, so an item is worth the
variance that its answer removes from the items about which any class is unsure. The classes that
are most unsure therefore get most of a batch.
"""

import numpy as np
from scipy.special import ndtr

from warmer.learning.arrays import Floats, Ints, Vectors, take
from warmer.learning.estimates.classes import JointModel
from warmer.learning.gp.kernel import reduce_variance
from warmer.learning.near_copies import near_copies
from warmer.learning.space import coordinates
from warmer.learning.strategies.covariance import covariance_of

SHORTLIST, CANDIDATES = 600, 300

EVEN_SCORE, SPREAD = 0.25, 0.25
"""An item matches half of the hypotheses at this score, about which they have this deviation."""


def shortlist(scores: Floats, size: int = SHORTLIST) -> Ints:
    """Rows of `scores` (m, classes): in turn each class's best, and its nearest to the boundary."""
    depth = min(size, len(scores), 4 * size // scores.shape[1] + 1)
    lists = []
    for costs in (-scores.T, np.abs(scores.T - EVEN_SCORE)):
        best = np.argpartition(costs, depth - 1, axis=1)[:, :depth]
        order = np.argsort(np.take_along_axis(costs, best, 1), axis=1, kind="stable")
        lists.append(np.take_along_axis(best, order, 1))
    in_turn = np.vstack(lists).T.ravel()
    return in_turn[np.sort(np.unique(in_turn, return_index=True)[1])][:size]


def select(model: JointModel, items: Vectors, scores: Floats, size: int) -> Ints:
    """`min(size, m)` distinct rows of m `items`, which come in the order of `shortlist`."""
    if len(scores) <= size or not size:
        return np.arange(min(size, len(scores)))
    first = take(items, slice(max(CANDIDATES, 2 * size)))
    is_copy = np.tril(near_copies(model.profile, first, first), -1).any(axis=1)
    rows = np.flatnonzero(~is_copy)
    if len(rows) <= size:
        return np.concatenate([rows, np.flatnonzero(is_copy)])[:size]
    z = coordinates(model.kernel.space, take(items, rows))
    # An item that some class has no label for is still unknown to that class.
    known = model.z[~np.isnan(model.matches).any(axis=1)]
    covariance = covariance_of(model.kernel, z, known)
    deviations = SPREAD * np.sqrt(np.maximum(covariance.diagonal(), 1e-6))
    shares = ndtr((scores[rows] - EVEN_SCORE) / deviations[:, None])
    disagreement = ((shares * (1 - shares)).sum(axis=1) + 1e-9).astype(covariance.dtype)
    return rows[reduce_variance(covariance, disagreement, size)]
