"""The one form to which every fitted ranker reduces: a weighted sum of simple units."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from warmer.learning.arrays import Floats, Ints, Vectors, count
from warmer.learning.distances import DISTANCES, squared_norms
from warmer.learning.model import Probe
from warmer.learning.space import REACH, Space, place

LINKS: dict[str, Callable[[Floats], Floats]] = {
    "linear": lambda h: h,
    "square": np.square,
    "exp": np.exp,
    "gaussian": lambda h: np.exp(-np.square(h)),
    "sine": np.sin,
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
        limit = min(REACH * self.scale, float(np.finfo(np.float32).max))
        return LINKS[self.link](np.minimum(distances, limit) / self.scale)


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
        z = place(self.space, vectors)
        h = z @ self.directions.astype(z.dtype, copy=False).T
        h += self.offsets.astype(z.dtype, copy=False)
        if self.curvature:
            h -= self.curvature * squared_norms(z)[:, None]
        return LINKS[self.link](h)


Term = Dissimilarities | Projections


@dataclass(frozen=True, eq=False)
class Expansion:
    """A `Model` whose score is the sum over terms of units @ weights, plus a bias."""

    terms: tuple[Term, ...]
    bias: float
    boundary: float
    aims: tuple[Probe, ...]
    positives: int

    def score(self, vectors: Vectors) -> Floats:
        scores = np.full(count(vectors), self.bias, np.result_type(*vectors.values()))
        for term in self.terms:
            scores += term.units(vectors) @ term.weights.astype(scores.dtype, copy=False)
        return scores

    def probes(self) -> list[Probe]:
        return list(self.aims)

    def reorder(self, vectors: Vectors, scores: Floats) -> Ints:
        return np.arange(len(scores))

    def support(self, vectors: Vectors) -> Floats:
        return np.zeros((count(vectors), self.positives))
