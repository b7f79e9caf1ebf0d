"""A linear trend beside the Gaussian process's bumps.

The learned space damps what differs between neighbours, and a bump says nothing far from its label.
Both hide a concept that is such a difference, as a defect is, or that spans much of the collection.
A linear kernel on undamped coordinates, with a constant, finds those. But a slope also lifts far,
unrelated items, so it is slight unless the labels are much likelier with a steep one.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.blas import dtrsv
from scipy.special import softmax

from warmer.learning.arrays import Floats, Vectors
from warmer.learning.basis_functions import ProjectionTerm
from warmer.learning.gp.kernel import RIDGE, Kernel
from warmer.learning.gp.learned_space import undamped
from warmer.learning.profile import Profile
from warmer.learning.space import FeatureTransform, Space, coordinates

VARIANCE, MOST_VARIANCE = 1.5, 2.0
"""The slope's variance starts at the first, times a square that falls from 1 towards 0 as the space
gains dimensions, since a few labels fix a slope only where there are few."""

FACTORS, LOG_PRIORS = np.array([1, 4, 16]), np.array([0, -1.5, -3])
"""The labels may raise that variance by these factors."""

MOST_WEIGHED = 128
"""It is learned from at most this many labels."""

CONSTANT, LEAST_CONSTANT = 0.25, 0.06
"""The constant's variance, as a share of the slope's, and its floor. Where matches are common it
lifts what is unexplored above what is near a negative."""

LEAST_NORMALISATION = 0.5
"""It bounds the trend, which would otherwise put an outlier above every match."""


@dataclass(frozen=True, eq=False)
class Trend:
    """`labelled` holds the labels' coordinates in `space`."""

    space: Space
    constant: float
    labelled: Floats

    @classmethod
    def beside(
        cls,
        kernel: Kernel,
        profile: Profile,
        labelled: Vectors,
        z: Floats,
        targets: Floats,
        counts: Floats,
    ) -> "Trend":
        """For labels at the kernel's coordinates z, which count so much each.

        Its features have the same shares as the kernel's.
        """
        total = sum(transform.gain**2 for transform in kernel.space.values())
        space = {
            name: replace(profile.derive(_space)[name], gain=each.gain / total**0.5)
            for name, each in kernel.space.items()
        }
        u = coordinates(space, labelled)
        some = np.linspace(0, len(z) - 1, min(len(z), MOST_WEIGHED)).round().astype(int)
        variance = _variance(kernel, z[some], u[some], targets[some], counts[some])
        space = {name: replace(t, gain=t.gain * variance**0.5) for name, t in space.items()}
        return cls(space, max(CONSTANT * variance, LEAST_CONSTANT), u * variance**0.5)

    def gram(self) -> Floats:
        u = self.labelled.astype(np.float64)
        gram: Floats = u @ u.T + self.constant
        return gram

    def fitted(self, weights: Floats) -> tuple[ProjectionTerm, float]:
        """The slope and the constant of a fit that gives the labels these weights."""
        slope = weights @ self.labelled
        term = ProjectionTerm(self.space, slope[None], np.zeros(1), 0.0, "linear", np.ones(1))
        return term, float(self.constant * weights.sum())


def _variance(kernel: Kernel, z: Floats, u: Floats, targets: Floats, counts: Floats) -> float:
    """The geometric mean of a few variances, weighed by their priors and marginal likelihoods.

    Rasmussen and Williams 2006, equation 5.8, with the process's amplitude at its own optimum. The
    constant and the noise's share are the same for each, so that only a slope can speak for one.
    """
    tried = np.minimum(VARIANCE * (1 - kernel.centring) ** 2 * FACTORS, MOST_VARIANCE)
    u, variances = u.astype(np.float64), tried[:, None, None]
    grams = variances * (u @ u.T) + (1 + variances) * np.diag(RIDGE / counts)
    grams += kernel.gram(z.astype(np.float64)) + CONSTANT
    factors = np.linalg.cholesky(grams)
    misfits = [np.square(dtrsv(each.T, targets, trans=1)).sum() for each in factors]
    determinants = np.log(factors.diagonal(axis1=1, axis2=2)).sum(axis=1)
    chances = softmax(LOG_PRIORS - len(z) / 2 * np.log(misfits) - determinants)
    return float(np.prod(tried**chances))


def _space(profile: Profile) -> dict[str, FeatureTransform]:
    space = {name: undamped(profile, name) for name in profile.distances}
    return {
        name: replace(each, normalisation=max(each.normalisation, LEAST_NORMALISATION))
        for name, each in space.items()
    }
