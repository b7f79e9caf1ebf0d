"""Gaussian process regression on labels of which a few may be slips.

Each label is compared with what the others predict for its item. That prediction has a closed form
(Rasmussen and Williams 2006, equation 5.12), so the kernel is factored only once.
"""

from dataclasses import dataclass

import numpy as np
import scipy
from scipy.linalg import cho_solve
from scipy.linalg.lapack import strtri
from scipy.special import expit

from warmer.learning.arrays import Floats
from warmer.learning.distances import squared_norms
from warmer.learning.gp.kernel import RIDGE

EVEN_SCORE, STEEPNESS = 0.3, 6.0
"""The log odds of a match are `STEEPNESS` * (prediction - `EVEN_SCORE`) / its variance."""

HALF_EVEN_POSITIVES = 10
"""For a positive with this many others `EVEN_SCORE` is halved, since a few predict low scores."""

LEAST_VARIANCE = 0.25

IGNORED_CHANCE = 0.2
"""A label whose chance of being a slip is no higher than this is taken as it is."""

SLIP_RATE, SLIP_RATE_LABELS = 0.04, 20
"""The share of slips that is assumed at first. It weighs as much as this many labels."""

STEPS = 2
"""How often the targets are corrected. With none, every label is taken as it is."""

_BLOCK = 256


@dataclass(frozen=True, eq=False)
class Regression:
    """`factor` is the upper Cholesky factor of the labels' kernel plus a ridge.

    `precisions` (n,) is the diagonal of that matrix's inverse.
    """

    factor: Floats
    precisions: Floats
    ridge: float | Floats

    @classmethod
    def of(cls, gram: Floats, ridge: float | Floats = RIDGE) -> "Regression":
        """Overwrites `gram` (n, n). A label with a larger ridge counts less."""
        if not len(gram):
            return cls(gram, np.zeros(0), ridge)
        gram[np.diag_indices(len(gram))] += ridge
        # SciPy's factorisation would stop every other thread, for seconds if there are many labels.
        lower = np.linalg.cholesky(gram.T)
        # Single precision halves the time, and the ridge keeps the matrix well conditioned.
        inverse = _inverted(lower.astype(np.float32))
        return cls(lower.T, squared_norms(inverse.T).astype(np.float64), ridge)

    def weights(self, targets: Floats) -> Floats:
        weights: Floats = cho_solve((self.factor, False), targets, check_finite=False)
        return weights

    def nonnegative_weights(self, targets: Floats) -> Floats:
        """The weights whose fit is nearest to that of `weights`, among those with none below 0."""
        weights = self.weights(targets)
        if (weights < 0).any():
            weights = scipy.optimize.nnls(self.factor, self.factor @ weights)[0]
        return weights

    def left_out(self, targets: Floats, prior: Floats) -> Floats:
        """What the other labels predict at each label. `prior` (n,) is the score before any."""
        return targets - self.weights(targets - prior) / self.precisions

    def corrected(self, answers: Floats, prior: Floats, unsuspected: int = 0) -> Floats:
        """The answers, 1 or 0, each moved towards the others' prediction by its chance of a slip.

        A target that is moved all the way has no effect on the fit. The share of slips is estimated
        along the way, so that a careful user's labels stay almost as they are. That share is also
        of the `unsuspected` labels, which are not among these.
        """
        variances = np.maximum(1 / self.precisions - self.ridge, LEAST_VARIANCE)
        others = max(answers.sum() - 1, 0)
        even = EVEN_SCORE * np.where(answers, others / (others + HALF_EVEN_POSITIVES), 1)
        targets, rate = answers, SLIP_RATE
        for _ in range(STEPS):
            predicted = self.left_out(targets, prior)
            against = STEEPNESS * (predicted - even) / variances * (1 - 2 * answers)
            for _ in range(3):
                slips = expit(against + np.log(rate / (1 - rate)))
                assumed = SLIP_RATE * SLIP_RATE_LABELS
                rate = min(
                    (assumed + slips.sum()) / (SLIP_RATE_LABELS + len(slips) + unsuspected), 0.25
                )
            moved = np.maximum(slips - IGNORED_CHANCE, 0) / (1 - IGNORED_CHANCE)
            targets = answers + moved * (np.clip(predicted, 0, 1) - answers)
        return targets


def _inverted(lower: Floats) -> Floats:
    """Inverts a lower triangular matrix in place, by halves, so that other threads can go on."""
    if len(lower) <= _BLOCK:
        lower[:] = strtri(lower, lower=True)[0]
        return lower
    half = len(lower) // 2
    first, second = _inverted(lower[:half, :half]), _inverted(lower[half:, half:])
    lower[half:, :half] = -second @ (lower[half:, :half] @ first)
    return lower
