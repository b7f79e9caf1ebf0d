"""Gaussian process regression, with what all the other labels predict for each labelled item.

That prediction has a closed form (Rasmussen and Williams 2006, equation 5.12), so the kernel is
factored only once.
"""

from dataclasses import dataclass

import numpy as np
import scipy
from scipy.linalg import cho_solve
from scipy.linalg.lapack import strtri

from warmer.learning.arrays import Floats
from warmer.learning.distances import squared_norms
from warmer.learning.gp.kernel import RIDGE

_BLOCK = 256


@dataclass(frozen=True, eq=False)
class Regression:
    """`factor` is the upper Cholesky factor of the labels' kernel plus a ridge.

    `precisions` (n,) is the diagonal of that matrix's inverse.
    """

    factor: Floats
    precisions: Floats

    @classmethod
    def of(cls, gram: Floats, ridge: float | Floats = RIDGE) -> "Regression":
        """Overwrites `gram` (n, n). A label with a larger ridge counts less."""
        if not len(gram):
            return cls(gram, np.zeros(0))
        gram[np.diag_indices(len(gram))] += ridge
        # SciPy's factorisation would stop every other thread, for seconds if there are many labels.
        lower = np.linalg.cholesky(gram.T)
        # Single precision halves the time, and the ridge keeps the matrix well conditioned.
        inverse = _inverted(lower.astype(np.float32))
        return cls(lower.T, squared_norms(inverse.T).astype(np.float64))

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


def _inverted(lower: Floats) -> Floats:
    """Inverts a lower triangular matrix in place, by halves, so that other threads can go on."""
    if len(lower) <= _BLOCK:
        lower[:] = strtri(lower, lower=True)[0]
        return lower
    half = len(lower) // 2
    first, second = _inverted(lower[:half, :half]), _inverted(lower[half:, half:])
    lower[half:, :half] = -second @ (lower[half:, :half] @ first)
    return lower
