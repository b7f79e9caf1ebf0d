"""Synthetic collections with the shape of neural embeddings, and searches in them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.timing import OF_EACH_KIND
from warmer.learning.arrays import Floats, Ints
from warmer.learning.evaluation.simulation import Answers

CLASSES = 150
OWN_DIRECTIONS = 24
CHUNK = 20_000


@dataclass(frozen=True)
class Synthetic:
    """Overlapping classes. Each varies along directions of its own, on top of shared noise.

    All of it has a power-law spectrum, as the embeddings of image models do.
    """

    items: int
    dim: int
    seed: int = 0

    @property
    def classes(self) -> Ints:
        return np.random.default_rng(0).integers(CLASSES, size=self.items)

    @property
    def lots(self) -> Floats:
        """Uniform numbers, so that `lot < s` is a filter that keeps a share s."""
        return np.random.default_rng(1).random(self.items)

    def chunks(self) -> Iterator[Floats]:
        rng, classes = np.random.default_rng([2, self.seed]), self.classes
        spectrum = (np.arange(self.dim) + 8.0) ** -0.6
        rotation = np.linalg.qr(rng.normal(size=(self.dim, self.dim)))[0]
        shape = (spectrum[:, None] / np.linalg.norm(spectrum) * rotation).astype(np.float32)
        families = rng.standard_normal((CLASSES // 5, self.dim), np.float32).repeat(5, 0)
        centres = 0.45 * (families + rng.standard_normal(families.shape, np.float32))
        own = rng.standard_normal((CLASSES, OWN_DIRECTIONS, self.dim), np.float32)
        own *= 0.6 / OWN_DIRECTIONS**0.5
        for start in range(0, self.items, CHUNK):
            kinds = classes[start : start + CHUNK]
            points = centres[kinds] + 0.5 * rng.standard_normal((len(kinds), self.dim), np.float32)
            for kind in np.unique(kinds):
                rows = np.flatnonzero(kinds == kind)
                points[rows] += (
                    rng.standard_normal((len(rows), OWN_DIRECTIONS), np.float32) @ own[kind]
                )
            points = points @ shape
            yield points / np.linalg.norm(points, axis=1, keepdims=True)


def as_histograms(points: Floats) -> Floats:
    return np.exp(1.5 * points.shape[1] ** 0.5 * points)


def searches(classes: Ints, clusters: int, seed: int) -> Iterator[Answers]:
    """Positives from `clusters` classes, and negatives from the other classes in their families."""
    rng, first = np.random.default_rng(seed), classes[:100_000]
    of_family = [np.flatnonzero(first // 5 == family) for family in range(CLASSES // 5)]
    while True:
        families = rng.choice(CLASSES // 5, clusters, replace=False)
        rows = np.sort(np.concatenate([of_family[family] for family in families]))
        wanted = first[rows] % 5 == 0
        positive, negative = (
            rng.choice(rows[m], OF_EACH_KIND, replace=False) for m in (wanted, ~wanted)
        )
        yield Answers(positive, negative)
