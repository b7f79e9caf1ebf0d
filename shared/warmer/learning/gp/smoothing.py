"""How the `auto` ranker reorders its best results: pseudo-labels, smoothing, a varied first page.

These steps compare results with each other, so they cannot be part of an item's own score.
"""

from dataclasses import dataclass

import numpy as np

from warmer.learning.arrays import Floats, Ints, Vectors, take
from warmer.learning.distances import squared_distances, squared_norms
from warmer.learning.gp.fusion import nearest_by_sense
from warmer.learning.gp.kernel import RIDGE, Kernel, nearest_labels, posterior, reduce_variance
from warmer.learning.space import coordinates

SMOOTHED = 300
"""How many of the best items are smoothed."""

LEAST_SCORE = 0.01
"""An item that scores less is like no positive, and stays in its place. A filter may leave no
others, and pseudo-labels among them would put the middle of the crowd before its nearest item."""

PSEUDO_LABELS, PSEUDO_NOISE = 20, 6.0
"""This many of the best items count as positives, with so much variance that each says little."""

FEWEST_PSEUDO_LABELS, ITEMS_PER_PSEUDO_LABEL = 4, 100
"""A small collection gets fewer, since most of its best 20 are no matches."""

NEIGHBOURHOOD = 0.055
"""An edge weakens by a factor of e per this share of the graph's median squared distance."""

NEIGHBOURS_SHARE = 0.7
"""The share of a smoothed score that comes from the item's neighbours."""

STEPS = 5

PAGE = 10
CONTENDERS = 100
"""The first page has `PAGE` items, which are chosen among this many of the best."""

VARIETY_BONUS = 15.0
"""The share by which a score rises, per standard deviation that its label would explain."""


@dataclass(frozen=True, eq=False)
class Smoothing:
    """Raises what is like the best items, mixes neighbours' scores, then fills the first page.

    `labelled` holds the labels' coordinates, which join the graph with their `targets` as scores.
    `items` is the size of the collection. A model saved without it uses every pseudo-label.
    """

    kernel: Kernel
    labelled: Floats
    targets: Floats
    items: int = ITEMS_PER_PSEUDO_LABEL * PSEUDO_LABELS

    def order(self, vectors: Vectors, scores: Floats) -> Ints:
        order, space = self._smoothed(vectors, scores), self.kernel.space
        if not any(transform.may_lack for transform in space.values()):
            return order
        best, positive = take(vectors, slice(SMOOTHED)), self.labelled[self.targets > 0.5]
        is_telling = np.isin(order, nearest_by_sense(space, best, positive, len(self.labelled), 1))
        is_later = ~is_telling & (np.cumsum(~is_telling) > PAGE - is_telling.sum())
        return order[np.argsort(is_later, kind="stable")]

    def _smoothed(self, vectors: Vectors, scores: Floats) -> Ints:
        n = int(np.count_nonzero(scores[:SMOOTHED] >= LEAST_SCORE))
        if n <= PAGE:  # they all fit on the first page, and are too few to vouch for each other
            return np.arange(len(scores))
        z = coordinates(self.kernel.space, take(vectors, slice(n))).astype(np.float32, copy=False)
        near = nearest_labels(z, self.labelled)
        nodes = np.vstack([z, self.labelled[near]], dtype=np.float32)
        squares, lengths = squared_distances(nodes, nodes), squared_norms(nodes)
        labels = np.arange(n, len(nodes))
        assumed = max(self.items // ITEMS_PER_PSEUDO_LABEL, FEWEST_PSEUDO_LABELS)
        rows = np.append(np.arange(min(assumed, PSEUDO_LABELS, n)), labels)
        across = self.kernel.of_squares(squares[rows], lengths[rows], lengths)
        raised = with_pseudo_labels(across, rows, scores[:n])
        own = np.concatenate([raised, self.targets[near]], dtype=np.float32)
        smooth = diffuse(neighbour_weights(squares), own)[:n]
        order = np.argsort(-smooth, kind="stable")
        best = order[:CONTENDERS]
        rows = np.append(best, labels)
        gram = self.kernel.of_squares(squares[rows].take(rows, 1), lengths[rows], lengths[rows])
        page = first_page(posterior(gram, len(best)), smooth[best])
        return np.concatenate([order[page], np.delete(order, page), np.arange(n, len(scores))])


def with_pseudo_labels(across: Floats, rows: Ints, scores: Floats) -> Floats:
    """The scores (n,), best first, as they would be if the first few were doubtful positives.

    The nodes are these n items followed by the labels. `rows` lists those few and the labels, and
    `across` is the kernel between them and all nodes.
    """
    n = len(scores)
    assumed = rows[rows < n]
    noise = np.where(rows < n, PSEUDO_NOISE, RIDGE)
    shortfalls = np.zeros(len(rows))
    shortfalls[assumed] = np.maximum(1 - scores[assumed], 0)
    weights = np.linalg.solve(across[:, rows] + np.diag(noise), shortfalls)
    raised: Floats = scores + weights.astype(across.dtype) @ across[:, :n]
    return raised


def first_page(covariance: Floats, scores: Floats) -> Ints:
    """Sorted indexes of the best item, and of others that score well and differ from each other.

    People label what they see first, and ten results that are all alike teach as much as one.
    """
    merit = np.maximum(scores, 0)

    def objective(removed: Floats) -> Floats:
        values: Floats = scores + VARIETY_BONUS * merit * np.sqrt(removed)
        values[0] = np.inf
        return values

    return np.sort(reduce_variance(covariance, merit / (merit.sum() or 1), PAGE, objective))


def neighbour_weights(squares: Floats) -> Floats:
    """The share (n, n) that each row takes from each other, given their squared distances.

    An item's influence on its neighbours is divided by the root of its degree. Otherwise a dense
    cluster would decide the scores of everything near it.
    """
    width = max(NEIGHBOURHOOD * float(np.median(squares[::7, ::5])), 1e-6)
    edges = squares * (-1 / width)
    np.exp(edges.clip(-40, 0, out=edges), out=edges)
    np.fill_diagonal(edges, 0)
    ones = np.ones(len(edges), edges.dtype)
    edges *= (edges @ ones) ** -0.5
    edges *= (1 / (edges @ ones))[:, None]
    return edges


def diffuse(weights: Floats, own: Floats, share: float | None = None, steps: int = STEPS) -> Floats:
    """Values (n,) or (n, dim), each mixed with its neighbours' over a few steps."""
    share = NEIGHBOURS_SHARE if share is None else share
    smooth = own
    for _ in range(steps):
        smooth = (1 - share) * own + share * (weights @ smooth)
    return smooth


def smoothed_coordinates(z: Floats, share: float, steps: int) -> Floats:
    """Rows (n, dim) drawn towards their neighbours, so that a cluster acts as one. Lengths stay."""
    if len(z) < 3:
        return z
    smooth = diffuse(neighbour_weights(squared_distances(z, z)), z, share, steps)
    factors = np.sqrt(squared_norms(z) / np.maximum(squared_norms(smooth), 1e-12))
    return smooth * factors[:, None]
