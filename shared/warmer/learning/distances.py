"""The distances that a feature may declare."""

from abc import ABC, abstractmethod

import numpy as np

from warmer.learning.arrays import Bools, Floats

LONGEST = 1e18
"""The squared distance between two vectors of this length still fits a float32."""

SHORTEST = 1e-18
"""A shorter vector has no direction in float32, since its squares underflow."""

KL_SMOOTHING = 0.01
"""The share of a uniform histogram mixed in, so that an empty bin has a logarithm."""


def squared_norms(x: Floats) -> Floats:
    norms: Floats = np.vecdot(x, x)
    return norms


def squared_distances(a: Floats, b: Floats) -> Floats:
    """Squared Euclidean distances (n, m) by one matrix product, for rows near the origin."""
    squares: Floats = a @ b.T
    squares *= -2
    squares += squared_norms(a)[:, None]
    squares += squared_norms(b)
    return np.maximum(squares, 0, out=squares)


class Distance(ABC):
    """Arrays are (n, dim), float32 or float64, and results keep their precision."""

    @abstractmethod
    def pairwise(self, a: Floats, b: Floats) -> Floats:
        """The distance from each row of `a` to each row of `b`: (n, m)."""

    @abstractmethod
    def embed(self, x: Floats) -> Floats:
        """Rows (n, dim) whose Euclidean geometry approximates this distance."""

    def fault(self, x: Floats) -> tuple[int, str] | None:
        """The first row that this distance cannot measure, and why."""
        with np.errstate(all="ignore"):
            lengths = np.sqrt(squared_norms(x.astype(np.result_type(x, np.float32), copy=False)))
            causes = {
                "holds NaN or an infinite value": ~np.isfinite(x).all(axis=1),
                f"is too large: its length exceeds {LONGEST:g}": lengths > LONGEST,
                **self._faults(x, lengths),
            }
        found = [(int(rows.argmax()), cause) for cause, rows in causes.items() if rows.any()]
        return min(found, key=lambda fault: fault[0], default=None)

    def _faults(self, x: Floats, lengths: Floats) -> dict[str, Bools]:
        return {}


class Cosine(Distance):
    """1 - cos(a, b). The zeros of an item that lacks a sense are embedded as zeros."""

    def pairwise(self, a: Floats, b: Floats) -> Floats:
        return np.maximum(1 - self.embed(a) @ self.embed(b).T, 0)

    def embed(self, x: Floats) -> Floats:
        return x * (1 / np.sqrt(np.maximum(squared_norms(x), SHORTEST**2)))[:, None]

    def _faults(self, x: Floats, lengths: Floats) -> dict[str, Bools]:
        return {"is a zero vector, which has no cosine distance": lengths < SHORTEST}


class Euclidean(Distance):
    """|a - b|."""

    def pairwise(self, a: Floats, b: Floats) -> Floats:
        # The matrix product cancels badly far from the origin, and the root magnifies that.
        origin = b.sum(axis=0, dtype=np.float64) / max(len(b), 1)
        return np.sqrt(squared_distances(a - origin, b - origin)).astype(np.result_type(a, b))

    def embed(self, x: Floats) -> Floats:
        return x


class Histogram(Distance):
    """A distance between histograms, which are first scaled to sum to 1.

    Near its minimum each one is a multiple of the squared distance between the bins' roots.
    """

    def shares(self, x: Floats) -> Floats:
        shares: Floats = x / x.sum(axis=1, keepdims=True)
        return shares

    def embed(self, x: Floats) -> Floats:
        return np.sqrt(self.shares(x))

    def _faults(self, x: Floats, lengths: Floats) -> dict[str, Bools]:
        return {
            "has a negative histogram bin": x.min(axis=1, initial=0) < 0,
            "is a histogram whose bins are all zero": lengths < SHORTEST,
        }


class ChiSquared(Histogram):
    """Half the sum of (p - q)^2 / (p + q), which lies between 0 and 1."""

    def pairwise(self, a: Floats, b: Floats) -> Floats:
        from sklearn.metrics.pairwise import additive_chi2_kernel  # slow to import

        if not (len(a) and len(b)):
            return np.zeros((len(a), len(b)), np.result_type(a, b))
        distances: Floats = -0.5 * additive_chi2_kernel(self.shares(a), self.shares(b))
        return distances


class SymmetricKL(Histogram):
    """KL(p, q) + KL(q, p) in nats, after `KL_SMOOTHING`."""

    def pairwise(self, a: Floats, b: Floats) -> Floats:
        p, q = ((1 - KL_SMOOTHING) * self.shares(x) + KL_SMOOTHING / x.shape[1] for x in (a, b))
        log_p, log_q = np.log(p), np.log(q)
        own = (p * log_p).sum(axis=1)[:, None] + (q * log_q).sum(axis=1)
        distances: Floats = np.maximum(own - p @ log_q.T - log_p @ q.T, 0)
        return distances


DISTANCES: dict[str, Distance] = {
    "cosine": Cosine(),
    "euclidean": Euclidean(),
    "chi2": ChiSquared(),
    "symmetric_kl": SymmetricKL(),
}
