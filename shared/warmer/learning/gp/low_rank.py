"""Fitting very many labels in a time that grows only in proportion to their number.

The kernel is split into a smooth part of low rank and a rest. The smooth part is its linear term,
and Nyström's approximation of its other terms at a few cluster centres. Most labels teach through
that part alone, with the rest as their own noise, as in FITC (Snelson and Ghahramani 2006). They
form the low-rank part. The labels that it explains worst keep the whole kernel, and are fitted
exactly, with the low-rank part's posterior as their prior.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_solve, solve_triangular
from scipy.sparse import csr_array

from warmer.learning.arrays import Floats, Ints
from warmer.learning.distances import squared_norms
from warmer.learning.gp.kernel import Kernel
from warmer.learning.gp.regression import Regression

MOST_IN_FULL = 768
"""Up to this many labels, it is no dearer to give all of them the whole kernel."""


class Budget(NamedTuple):
    """How many labels keep the whole kernel, and how many centres are found among how many."""

    exact: int
    centres: int
    clustered: int


USUAL, AMPLE = Budget(512, 64, 800), Budget(1536, 256, 6000)
MISS = 0.3
"""If more labels than the usual budget keeps are missed by this much, the ample one is used."""

FEWEST_FEATURES = 256
"""A space of few dimensions gets more centres, since its linear term says little."""

MOST_DIRECTIONS = 512
"""In a space of more dimensions, the linear term is kept only along this many."""

FAR = 100.0
"""Past this squared length of a label, float32 could round the kernel into an indefinite one."""

_CLUSTERING_STEPS = 2
_JITTER = 1e-4
_STEP = 0.05


@dataclass(frozen=True, eq=False)
class _Features:
    """r numbers for each item, whose inner products are the smooth part of the kernel.

    `whitening` makes those of the `centres` orthonormal. `directions` are orthonormal rows.
    """

    centring: float
    centres: Floats
    whitening: Floats
    directions: Floats | None

    @classmethod
    def for_labels(cls, kernel: Kernel, z: Floats, positives: int, budget: Budget) -> "_Features":
        wanted = max(budget.centres, FEWEST_FEATURES - z.shape[1])
        of_positives = min(positives, max(wanted // 2, wanted - (len(z) - positives)))
        parts = (z[:positives], of_positives), (z[positives:], wanted - of_positives)
        centres = np.vstack(
            [_centres(part, count, budget.clustered) for part, count in parts if count]
        )
        wide = centres.astype(np.float64)
        whitening = _inverse_root(_nonlinear(wide, wide) + _JITTER * np.eye(len(wide)))
        directions = None
        if z.shape[1] > MOST_DIRECTIONS:
            starts = np.linspace(
                0, len(z), MOST_DIRECTIONS - len(centres), endpoint=False, dtype=int
            )
            sums = np.add.reduceat(z, starts) / np.sqrt(len(z) / len(starts))
            spanning = np.vstack([wide, sums])
            gram = spanning @ spanning.T
            gram[np.diag_indices(len(gram))] += _JITTER * max(gram.diagonal().mean(), 1)
            directions = (_inverse_root(gram) @ spanning).astype(z.dtype)
        return cls(kernel.centring, centres, whitening.astype(z.dtype), directions)

    def of(self, z: Floats) -> Floats:
        along = z if self.directions is None else z @ self.directions.T
        central, m = np.exp(-squared_norms(z))[:, None], len(self.centres)
        phi = np.empty((len(z), m + along.shape[1] + 1), z.dtype)
        phi[:, :m] = _nonlinear(z, self.centres) @ self.whitening.T
        np.multiply(along, 2**0.5 * central, out=phi[:, m:-1])
        phi[:, -1:] = central * max(1 - self.centring, 0) ** 0.5
        return phi

    def as_bumps(self, weights: Floats) -> tuple[Floats, Floats]:
        """The function `of(z) @ weights`, as centres c and weights of exp(-|z - c|^2)."""
        m = len(self.centres)
        heights = self.whitening.T @ weights[:m]
        inner = heights * np.exp(-squared_norms(self.centres))
        along = weights[m:-1] if self.directions is None else weights[m:-1] @ self.directions
        slope = 2**0.5 * along - 2 * inner @ self.centres
        constant = weights[-1] * max(1 - self.centring, 0) ** 0.5 - inner.sum()
        # exp(-|z|^2) * (slope @ z) is a difference of two bumps on either side of the origin.
        length = max(float(np.linalg.norm(slope)), 1e-30)
        step, height = _STEP * slope / length, length * np.exp(_STEP**2) / (4 * _STEP)
        centres = np.vstack([self.centres, step, -step, 0 * step], dtype=self.centres.dtype)
        return centres, np.append(heights, [height, -height, constant])


@dataclass(frozen=True, eq=False)
class LowRankPart:
    """`exact` has the rising indexes of the labels that keep the whole kernel.

    `missed` counts those that the smooth part alone would miss by `MISS`.
    `scores` (n,) is what all the others predict at each label. The posterior of the features'
    weights has the `mean` (r,), and the precision `factor @ factor.T`. `exact_features` is (m, r).
    """

    exact: Ints
    missed: int
    scores: Floats
    features: _Features
    exact_features: Floats
    mean: Floats
    factor: Floats

    @classmethod
    def of(
        cls,
        kernel: Kernel,
        z: Floats,
        positives: int,
        targets: Floats,
        ridges: Floats,
        budget: Budget,
    ) -> "LowRankPart":
        """For labels z, the positives first, each with its own ridge."""
        features = _Features.for_labels(kernel, z, positives, budget)
        phi = features.of(z)
        own = 1 - kernel.centring * np.exp(-2 * squared_norms(z))
        scales = ((ridges + np.maximum(own - squared_norms(phi), 0)) ** -0.5).astype(phi.dtype)
        phi *= scales[:, None]
        scaled = (targets * scales).astype(phi.dtype)
        precision = (phi.T @ phi).astype(np.float64)
        # A little more than the prior's 1, so that rounding cannot leave it indefinite.
        precision[np.diag_indices(len(precision))] += 1 + 1e-6 * precision.trace()
        pull = (scaled @ phi).astype(np.float64)
        misses = np.abs(scaled - phi @ np.linalg.solve(precision, pull).astype(phi.dtype)) / scales
        missed = int(np.count_nonzero(misses > MISS))
        exact = np.sort(np.argsort(-misses * scales**2, kind="stable")[: budget.exact])
        theirs = phi[exact]
        factor = np.linalg.cholesky(precision - theirs.T @ theirs)
        mean = cho_solve((factor, True), pull - scaled[exact] @ theirs, check_finite=False)
        scores = phi @ mean.astype(phi.dtype) / scales
        return cls(exact, missed, scores, features, theirs / scales[exact, None], mean, factor)

    def conditioned(self, gram: Floats) -> Floats:
        """The covariance of the exact labels given the others, from their kernel `gram` (m, m)."""
        phi = self.exact_features
        left = solve_triangular(
            self.factor.astype(phi.dtype), phi.T, lower=True, check_finite=False
        )
        covariance: Floats = (gram - phi @ phi.T + left.T @ left).astype(np.float64)
        return covariance

    def bumps(self, weights: Floats) -> tuple[Floats, Floats]:
        """What the low-rank part adds to a fit with these weights (m,) on the exact labels."""
        pulled = weights @ self.exact_features
        left = cho_solve((self.factor, True), pulled, check_finite=False)
        return self.features.as_bumps(self.mean - pulled + left)


@dataclass(frozen=True, eq=False)
class BoundedRegression:
    """A `regression` on the labels at the rising indexes `exact`: all of them, if they are few.

    `expected` (n,) is each label's prior score, with what the `low_rank` adds if there is one.
    """

    regression: Regression
    exact: Ints
    expected: Floats
    low_rank: LowRankPart | None

    @classmethod
    def of(
        cls,
        kernel: Kernel,
        z: Floats,
        positives: int,
        prior: Floats,
        ridges: Floats,
        trend: Floats | float = 0.0,
    ) -> "BoundedRegression":
        """The target is 1 at the first `positives` rows of z, and 0 at the others.

        `trend` (n, n) is added to the kernel. It is only for up to `MOST_IN_FULL` labels.
        """
        low_rank, targets = None, (np.arange(len(z)) < positives) - prior
        if len(z) > MOST_IN_FULL:
            z = z.astype(np.float64) if squared_norms(z).max() > FAR else z
            low_rank = LowRankPart.of(kernel, z, positives, targets, ridges, USUAL)
        if low_rank and low_rank.missed > USUAL.exact:
            is_needed = len(z) > AMPLE.exact
            low_rank = (
                LowRankPart.of(kernel, z, positives, targets, ridges, AMPLE) if is_needed else None
            )
        if low_rank is None:
            regression = Regression.of(kernel.gram(z.astype(np.float64)) + trend, ridges)
            return cls(regression, np.arange(len(z)), prior, None)
        exact = low_rank.exact
        regression = Regression.of(low_rank.conditioned(kernel.gram(z[exact])), ridges[exact])
        return cls(regression, exact, prior + low_rank.scores, low_rank)


def _nonlinear(a: Floats, b: Floats) -> Floats:
    """exp(-|a - b|^2) without the constant and the linear term of its series in a @ b."""
    products, first, second = a @ (2 * b.T), squared_norms(a)[:, None], squared_norms(b)
    rest: Floats = products - first
    rest -= second
    np.exp(np.minimum(rest, 0, out=rest), out=rest)
    products += 1
    products *= np.exp(-first)
    products *= np.exp(-second)
    rest -= products
    return rest


def _centres(z: Floats, count: int, most: int) -> Floats:
    """By k-means. Each mean gets its members' typical length, as an item would have."""
    if len(z) <= count:
        return z
    z = np.ascontiguousarray(z[:: -(-len(z) // most)])
    centres, squares = z[np.linspace(0, len(z), count, endpoint=False, dtype=int)], squared_norms(z)
    for _ in range(_CLUSTERING_STEPS):
        nearest = (z @ (2 * centres.T) - squared_norms(centres)).argmax(axis=1)
        members = csr_array((np.ones(len(z), z.dtype), (nearest, np.arange(len(z)))))
        sizes = members.sum(axis=1)
        sums, lengths = (members @ z)[sizes > 0], (members @ squares)[sizes > 0] / sizes[sizes > 0]
        centres = sums * np.sqrt(lengths / np.maximum(squared_norms(sums), 1e-12))[:, None]
    return centres


def _inverse_root(matrix: Floats) -> Floats:
    """The lower triangular R for which `R.T @ R` is the matrix's inverse."""
    lower = np.linalg.cholesky(matrix)
    root: Floats = solve_triangular(lower, np.eye(len(lower)), lower=True, check_finite=False)
    return root
