"""The one form to which every fitted ranker reduces: a weighted sum of simple units.

Saved concepts hold these classes field by field, so a change to what a field means needs a new
format number in `freezing`.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from warmer.learning.arrays import Floats, Ints, Vectors, count
from warmer.learning.distances import DISTANCES, squared_norms
from warmer.learning.model import HEAD, Probe
from warmer.learning.reordering import SMOOTHED, Smoothing, Variety
from warmer.learning.space import Space, blocks, within_reach


def _knee(h: Floats) -> Floats:
    """exp(h) below 0 and 1 + log(1 + h) above: smooth, rising, and never flat at the top."""
    values: Floats = np.exp(np.minimum(h, 0)) + np.log1p(np.maximum(h, 0))
    return values


# A link may overwrite its argument.
LINKS: dict[str, Callable[[Floats], Floats]] = {
    "linear": lambda h: h,
    "square": lambda h: np.square(h, out=h),
    "exp": lambda h: np.exp(h, out=h),
    "gaussian": lambda h: np.exp(-np.square(h), out=h),
    "sine": lambda h: np.sin(h, out=h),
    "knee": _knee,
}


@dataclass(frozen=True, eq=False)
class Dissimilarities:
    """m units link(d(x, anchor) / scale), in one feature's own distance d."""

    feature: str
    distance: str
    anchors: Floats
    scale: float
    link: str
    weights: Floats

    def units(self, vectors: Vectors) -> Floats:
        x = vectors[self.feature]
        distances = DISTANCES[self.distance].pairwise(x, self.anchors.astype(x.dtype, copy=False))
        return LINKS[self.link](within_reach(distances, self.scale))


@dataclass(frozen=True, eq=False)
class Projections:
    """m units link(direction @ z + offset - curvature * z @ z), where z is x placed in `space`."""

    space: Space
    directions: Floats
    offsets: Floats
    curvature: float
    link: str
    weights: Floats

    def units(self, vectors: Vectors) -> Floats:
        precision = np.result_type(*(vectors[name] for name in self.space))
        directions = self.directions.astype(precision, copy=False)
        h = self.offsets.astype(precision)
        for name, block in blocks(self.space).items():
            products, squares = self.space[name].project(vectors[name], directions[:, block])
            products -= self.curvature * squares[:, None]
            products += h
            h = products
        return LINKS[self.link](h)


def bumps(space: Space, centres: Floats, gamma: float, link: str, weights: Floats) -> Projections:
    """Units link(-gamma * |z - centre|^2)."""
    offsets = -gamma * squared_norms(centres)
    return Projections(space, 2 * gamma * centres, offsets, gamma, link, weights)


Term = Dissimilarities | Projections


@dataclass(frozen=True, eq=False)
class Expansion:
    """A `Model` whose score is `bias` plus the sum over `terms` of units @ weights.

    Each term of `credit` has one unit per example, which is near `resting` for an unrelated item.
    `columns` says which of those units belongs to each positive, and `dims` lists every feature.
    """

    terms: tuple[Term, ...]
    bias: float = 0.0
    boundary: float = 0.0
    aims: tuple[Probe, ...] = ()
    reordering: Smoothing | Variety | None = None
    credit: tuple[Term, ...] = ()
    resting: float = 0.0
    columns: tuple[int, ...] = ()
    dims: dict[str, int] = field(default_factory=dict)

    @property
    def depth(self) -> int:
        return SMOOTHED if isinstance(self.reordering, Smoothing) else HEAD

    def score(self, vectors: Vectors) -> Floats:
        scores = np.full(count(vectors), self.bias, np.result_type(*vectors.values()))
        for term in self.terms:
            scores += term.units(vectors) @ term.weights.astype(scores.dtype, copy=False)
        return scores

    def probes(self) -> list[Probe]:
        return list(self.aims)

    def reorder(self, vectors: Vectors, scores: Floats) -> Ints:
        if self.reordering is None or len(scores) < 3:
            return np.arange(len(scores))
        return self.reordering.order(vectors, scores)

    def support(self, vectors: Vectors) -> Floats:
        support = np.zeros((count(vectors), len(self.columns)))
        for term in self.credit:
            support += ((term.units(vectors) - self.resting) * term.weights)[:, list(self.columns)]
        return support
