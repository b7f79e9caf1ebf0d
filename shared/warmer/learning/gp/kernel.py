"""The Gaussian process's kernel, its posterior covariance, and the labels that reduce it most."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from warmer.learning.arrays import Floats, Ints
from warmer.learning.distances import squared_distances, squared_norms
from warmer.learning.space import Space

NOISE = 0.1
"""The variance of a label about the score, where the score's own prior variance is about 1."""

RIDGE = 0.3
"""Added to the kernel's diagonal in a fit, so that no one label decides the scores near it."""

MOST_LABELS = 150
"""Smoothing and choosing a batch consider only this many labels, so that their time is bounded."""


@dataclass(frozen=True, eq=False)
class Kernel:
    """exp(-|a - b|^2) - centring * exp(-|a|^2 - |b|^2), between coordinates in `space`.

    The second term is what a negative at the collection's centre would take away. It makes an
    unrelated item score 0 however many positives there are.
    """

    space: Space
    centring: float

    def gram(self, z: Floats) -> Floats:
        lengths = squared_norms(z)
        return self.of_squares(squared_distances(z, z), lengths, lengths)

    def between(self, a: Floats, b: Floats) -> Floats:
        """The kernel (n, m) between two sets of rows."""
        return self.of_squares(squared_distances(a, b), squared_norms(a), squared_norms(b))

    def of_squares(self, squares: Floats, first: Floats, second: Floats) -> Floats:
        """The kernel (n, m) from squared distances, which it overwrites, and squared norms."""
        gram = np.exp(np.negative(squares, out=squares), out=squares)
        gram -= np.outer(self.centring * np.exp(-first), np.exp(-second))
        return gram


def nearest_labels(z: Floats, labelled: Floats) -> Ints:
    """Indexes of the `MOST_LABELS` rows of `labelled` that come nearest to some row of z."""
    if len(labelled) <= MOST_LABELS:
        return np.arange(len(labelled))
    return np.argsort(squared_distances(labelled, z).min(axis=1), kind="stable")[:MOST_LABELS]


def posterior(gram: Floats, n: int) -> Floats:
    """The covariance (n, n) of the first n rows' scores, given that the others are labelled."""
    known = gram[n:, n:] + NOISE * np.eye(len(gram) - n, dtype=gram.dtype)
    covariance: Floats = gram[:n, :n] - gram[:n, n:] @ (np.linalg.inv(known) @ gram[n:, :n])
    return covariance


def reduce_variance(
    covariance: Floats,
    weights: Floats,
    size: int,
    objective: Callable[[Floats], Floats] = lambda removed: removed,
) -> Ints:
    """Greedily, the `size` items whose labels would remove most of the weighted variance.

    `objective` turns the variance (n,) that each label would remove into what is maximised.
    """
    covariance = covariance.copy()
    chosen: list[int] = []
    for _ in range(min(size, len(covariance))):
        variances = np.maximum(covariance.diagonal(), 0) + NOISE
        values = objective(weights @ np.square(covariance) / variances)
        values[chosen] = -np.inf
        chosen.append(pick := int(values.argmax()))
        covariance -= np.outer(covariance[pick], covariance[pick] / variances[pick])
    return np.array(chosen)
