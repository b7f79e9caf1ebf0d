"""Probes: what an index should maximise to find a model's best items."""

from collections.abc import Sequence

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from warmer.learning.arrays import Floats, Ints, Vectors, count, take
from warmer.learning.distances import DISTANCES, squared_distances, squared_norms
from warmer.learning.expansion import Dissimilarities
from warmer.learning.model import Probe
from warmer.learning.space import Space, place

MOST_CLUSTERS = 8
MOST_CLUSTERED = 256
FAR_APART = 1.5
"""A squared distance between clusters, where 2 is that between unrelated items."""


def clusters(z: Floats) -> list[Ints]:
    """Far-apart groups of rows, by average linkage. The rows' features have gains of norm 1."""
    rows = np.arange(0, len(z), -(-len(z) // MOST_CLUSTERED))
    if len(rows) == 1:
        return [rows]
    tree = linkage(squared_distances(z[rows], z[rows])[np.triu_indices(len(rows), 1)], "average")
    groups = fcluster(tree, FAR_APART, "distance")
    if groups.max() > MOST_CLUSTERS:
        groups = fcluster(tree, MOST_CLUSTERS, "maxclust")
    return [rows[groups == group] for group in np.unique(groups)]


def linear_probe(space: Space, direction: Floats, curvature: float, near: Floats) -> Probe:
    """The probe for direction @ z - curvature * z @ z, exact in a space without a bend.

    A bent chart divides by a length, which is linearised about the point `near` of the space.
    """
    directions, curvatures, start = {}, {}, 0
    for name, chart in space.items():
        block = slice(start, start := start + len(chart.centre))
        g, z = direction[block].astype(np.float64), near[block]
        # z = stretch * u, and |u| is taken to be 1 wherever the chart bends.
        inward = chart.bend * float(g @ z) / 2 + (1 - chart.bend) * curvature * chart.gain**2
        curvatures[name] = max(inward, 0.0) / chart.radius**2
        directions[name] = g * chart.gain / chart.radius + 2 * curvatures[name] * chart.centre
    return Probe(directions, curvatures)


def nearest_probe(space: Space, point: Floats) -> Probe:
    """The probe for the items nearest a point of the space."""
    return linear_probe(space, 2 * point, 1.0, point)


def dissimilarity_probes(
    space: Space, terms: Sequence[Dissimilarities], positive: Vectors
) -> tuple[Probe, ...]:
    """One probe per cluster of positives, from the terms' slopes in squared embedded distance."""
    z = place(space, positive)
    probes = []
    for rows in clusters(z / len(space) ** 0.5):
        directions, curvatures = {}, {}
        for term in terms:
            pulls = _pulls(term, take(positive, rows))
            anchors = DISTANCES[term.distance].embed(term.anchors.astype(np.float64))
            directions[term.feature], curvatures[term.feature] = 2 * pulls @ anchors, pulls.sum()
        # On a sphere the curvature is a constant; elsewhere only a positive one has a maximum.
        bounded = all(curvatures[t.feature] > 0 for t in terms if t.distance == "euclidean")
        if bounded and any(direction.any() for direction in directions.values()):
            probes.append(Probe(directions, {n: max(float(c), 0) for n, c in curvatures.items()}))
        else:
            probes.append(nearest_probe(space, z[rows].mean(axis=0)))
    return tuple(probes)


def _pulls(term: Dissimilarities, members: Vectors) -> Floats:
    """How fast each weighted unit falls with the squared embedded distance, near `members`."""
    distance = DISTANCES[term.distance]
    x, anchors = members[term.feature].astype(np.float64), term.anchors.astype(np.float64)
    centre = distance.embed(x).mean(axis=0)
    spread = squared_norms(distance.embed(x) - centre).mean()
    squares = squared_norms(distance.embed(anchors) - centre) + spread
    h = distance.pairwise(x, anchors).sum(axis=0) / (count(members) * term.scale)
    power = 0.5 if term.distance == "euclidean" else 1.0
    slopes = np.divide(power * h, squares, out=np.zeros_like(h), where=squares > 0)
    if term.link == "square":
        slopes *= 2 * h
    elif term.link == "gaussian":
        # The tangent can be flat at the anchor itself, so all units share one rate of decay.
        slopes = -np.exp(-(h**2)) * (2 * h * slopes).sum() / max(len(h), 1)
    pulls: Floats = -term.weights * slopes
    return pulls
