"""The terms of which every score is a sum.

A term holds m basis functions of one kind, and a weight for each. A basis function is a link
function of a distance or of a projection. `activations` gives their values (n, m) for n items, and
the term adds `activations @ weights` to the scores.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from warmer.backports import cached_property
from warmer.learning.arrays import Floats, Vectors, held
from warmer.learning.distances import DISTANCES, squared_norms
from warmer.learning.space import Space, feature_columns, scale_and_clip, stretch

TAIL = 1e-4
"""The height of `_exp_tail`'s logarithm: far above rounding, and far below any match's score."""


def _exp_tail(h: Floats) -> Floats:
    """exp(h) - `TAIL` * log(1 - h), for h up to 0. It goes on falling where exp(h) rounds to 0."""
    np.minimum(h, 0, out=h)
    values: Floats = np.exp(h) - TAIL * np.log1p(-h)
    return values


def _exp_log(h: Floats) -> Floats:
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
    "exp_log": _exp_log,
    "exp_tail": _exp_tail,
    "gaussian_tail": lambda h: _exp_tail(-np.square(h)),
}


@dataclass(frozen=True, eq=False)
class DistanceTerm:
    """The basis functions link(d(x, anchor) / scale), where d is one feature's own distance.

    If items may lack the feature, `ordinary` holds some random ones that have it.
    """

    feature: str
    distance: str
    anchors: Floats
    scale: float
    link: str
    weights: Floats
    ordinary: Floats | None = None

    @cached_property
    def lacking(self) -> Floats:
        """For each anchor, the distance where it or the item lacks the feature: an ordinary one."""
        assert self.ordinary is not None
        pairwise, x = DISTANCES[self.distance].pairwise, self.ordinary.astype(np.float64)
        to_anchors = pairwise(x, self.anchors.astype(np.float64)).mean(axis=0)
        lacking: Floats = np.where(held(self.anchors), to_anchors, pairwise(x, x).mean())
        return lacking

    def activations(self, vectors: Vectors) -> Floats:
        x = vectors[self.feature]
        distances = DISTANCES[self.distance].pairwise(x, self.anchors.astype(x.dtype, copy=False))
        if self.ordinary is not None:
            np.copyto(distances, self.lacking, where=~np.outer(held(x), held(self.anchors)))
        return LINKS[self.link](scale_and_clip(distances, self.scale))


@dataclass(frozen=True, eq=False)
class ProjectionTerm:
    """The basis functions link(direction @ z + offset - curvature * z @ z).

    z is an item's coordinates in `space`.
    """

    space: Space
    directions: Floats
    offsets: Floats
    curvature: float
    link: str
    weights: Floats

    def activations(self, vectors: Vectors) -> Floats:
        precision = np.result_type(*(vectors[name] for name in self.space))
        directions = self.directions.astype(precision, copy=False)
        h, factors = self.offsets.astype(precision), stretch(self.space, vectors)
        for name, block in feature_columns(self.space).items():
            products, squares = self.space[name].project(vectors[name], directions[:, block])
            if factors is not None:
                products *= factors[:, None]
                squares *= factors**2
            products -= self.curvature * squares[:, None]
            products += h
            h = products
        return LINKS[self.link](h)


def radial_term(
    space: Space, centres: Floats, gamma: float, link: str, weights: Floats
) -> ProjectionTerm:
    """The radial basis functions link(-gamma * |z - centre|^2), one for each centre."""
    offsets = -gamma * squared_norms(centres)
    return ProjectionTerm(space, 2 * gamma * centres, offsets, gamma, link, weights)


Term = DistanceTerm | ProjectionTerm
