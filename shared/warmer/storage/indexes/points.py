"""The space that candidate indexes search, in which any probe is one inner product.

A probe is linear in each feature's embedding and in that embedding's squared length. An item's
point is therefore its embeddings followed by their squared lengths, and one index serves all four
distances and any weighting of the features.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from warmer.learning.arrays import Floats, Vectors, held
from warmer.learning.distances import DISTANCES
from warmer.learning.models.model import Probe
from warmer.storage.features import Feature, senses_of, widened

# Keeps the squared lengths from dominating the clustering of the points.
LENGTH_WEIGHT = 0.1


@dataclass(frozen=True, eq=False)
class PointMap:
    """Maps items to points, and probes to queries.

    Each feature is centred and scaled first, so that 8-bit codes keep what matters. An item that
    lacks a sense lies at its centre, where every probe takes it for an ordinary item.
    """

    features: Sequence[Feature]
    centres: Sequence[Floats]
    scales: Sequence[float]

    @classmethod
    def fit(cls, features: Sequence[Feature], sample: Vectors) -> "PointMap":
        embedded = [DISTANCES[f.distance].embed(widened(sample[f.name])) for f in features]
        senses = senses_of(features)
        embedded = [
            e[held(e)] if f.name in senses and e.any() else e
            for f, e in zip(features, embedded, strict=True)
        ]
        centres = [e.mean(0, dtype=np.float64).astype(np.float32) for e in embedded]
        spreads = [float(np.sqrt(e.var(0, dtype=np.float64).sum())) for e in embedded]
        return cls(features, centres, [spread or 1.0 for spread in spreads])

    @property
    def dim(self) -> int:
        """Padded to a multiple of 16, which FAISS's fastest kernels need."""
        return -(-sum(feature.dim + 1 for feature in self.features) // 16) * 16

    def points(self, vectors: Vectors) -> Floats:
        points = np.zeros((len(vectors[self.features[0].name]), self.dim), np.float32)
        start, senses = 0, senses_of(self.features)
        for feature, centre, scale in zip(self.features, self.centres, self.scales, strict=True):
            block = points[:, start : start + feature.dim]
            embedded = DISTANCES[feature.distance].embed(widened(vectors[feature.name]))
            np.subtract(embedded, centre, out=block)
            block /= scale
            if feature.name in senses:
                block[~held(embedded)] = 0
            points[:, start + feature.dim] = LENGTH_WEIGHT * np.einsum("ij,ij->i", block, block)
            start += feature.dim + 1
        return points

    def query(self, probe: Probe) -> tuple[Floats, float]:
        """A vector (dim,) and an offset: the probe's value is vector @ point + offset."""
        query, offset, start = np.zeros(self.dim, np.float32), 0.0, 0
        for feature, low, scale in zip(self.features, self.centres, self.scales, strict=True):
            if feature.name in probe.direction:
                centre, direction = low.astype(np.float64), probe.direction[feature.name]
                # Unit vectors all have one length, so their curvature changes no order.
                flat = feature.distance == "cosine"
                curvature = 0.0 if flat else probe.curvature.get(feature.name, 0.0)
                stop = start + feature.dim
                query[start:stop] = scale * (direction - 2 * curvature * centre)
                query[stop] = -curvature * scale**2 / LENGTH_WEIGHT
                offset += float(direction @ centre - curvature * centre @ centre)
            start += feature.dim + 1
        return query, offset
