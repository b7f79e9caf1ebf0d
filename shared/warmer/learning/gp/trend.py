"""A linear trend beside the Gaussian process's bumps.

The learned space damps what differs between neighbours, and a bump says nothing far from its label.
Both hide a concept that is such a difference, as a defect is, or that spans much of the collection.
A linear kernel on undamped coordinates, with a constant, finds those.
"""

from dataclasses import dataclass, replace

import numpy as np

from warmer.learning.arrays import Floats, Vectors
from warmer.learning.basis_functions import ProjectionTerm
from warmer.learning.gp.kernel import Kernel
from warmer.learning.gp.learned_space import undamped
from warmer.learning.profile import Profile
from warmer.learning.space import FeatureTransform, Space, coordinates

VARIANCE, LEAST_VARIANCE = 1.3, 0.25
"""The trend's prior variance falls from the first to the second as the space gains dimensions,
since a few labels fix a slope only where there are few."""

CONSTANT = 0.25
"""The constant's variance, as a share of the slope's."""

LEAST_NORMALISATION = 0.5
"""It bounds the trend, which would otherwise put an outlier above every match."""


@dataclass(frozen=True, eq=False)
class Trend:
    """`labelled` holds the labels' coordinates in `space`."""

    space: Space
    constant: float
    labelled: Floats

    @classmethod
    def beside(cls, kernel: Kernel, profile: Profile, labelled: Vectors) -> "Trend":
        """Its features have the same shares as the kernel's."""
        variance = max(VARIANCE * (1 - kernel.centring), LEAST_VARIANCE)
        total = sum(transform.gain**2 for transform in kernel.space.values())
        space = {
            name: replace(profile.derive(_space)[name], gain=each.gain * (variance / total) ** 0.5)
            for name, each in kernel.space.items()
        }
        return cls(space, CONSTANT * variance, coordinates(space, labelled))

    def gram(self) -> Floats:
        u = self.labelled.astype(np.float64)
        gram: Floats = u @ u.T + self.constant
        return gram

    def fitted(self, weights: Floats) -> tuple[ProjectionTerm, float]:
        """The slope and the constant of a fit that gives the labels these weights."""
        slope = weights @ self.labelled
        term = ProjectionTerm(self.space, slope[None], np.zeros(1), 0.0, "linear", np.ones(1))
        return term, float(self.constant * weights.sum())


def _space(profile: Profile) -> dict[str, FeatureTransform]:
    space = {name: undamped(profile, name) for name in profile.distances}
    return {
        name: replace(each, normalisation=max(each.normalisation, LEAST_NORMALISATION))
        for name, each in space.items()
    }
