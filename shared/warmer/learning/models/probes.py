"""Probes: what an index should maximise to find a model's best items.

An index can search only by an inner product or a distance, while a model's score may have a peak at
each cluster of positives. So a model gives one `Probe` for each peak, and the items that the index
finds for them are then scored by the model itself.
"""

from collections.abc import Sequence

import numpy as np

from warmer.learning.arrays import Floats, Ints, Vectors, held, take
from warmer.learning.basis_functions import DistanceTerm, ProjectionTerm
from warmer.learning.distances import DISTANCES, squared_norms
from warmer.learning.gp.kernel import Kernel
from warmer.learning.models.model import Probe
from warmer.learning.space import Space, coordinates, feature_columns

MOST_CLUSTERS = 8
MOST_CLUSTERED = 96
ALIKE = 0.08
"""The least cosine, in the kernel's space, between one item and a group that it joins."""

LEADERS = 16
LEADERS_ALIKE = 0.6
"""How many of the best known items `leader_probes` groups, and its value for `ALIKE`."""


def clusters(z: Floats, kernel: Kernel, alike: float = ALIKE) -> list[Ints]:
    """Far-apart groups of rows, by merging the two whose means are most alike.

    Means of several rows are less noisy than single rows, and so must be more alike.
    """
    rows = np.arange(0, len(z), -(-len(z) // MOST_CLUSTERED))
    sums = kernel.gram(z[rows].astype(np.float64))
    members = {row: [row] for row in range(len(rows))}
    scales = np.maximum(sums.diagonal(), 1e-12) ** -0.5
    bars = np.full(len(rows), max(alike, ALIKE))
    excess = sums * scales * scales[:, None] - bars
    np.fill_diagonal(excess, -np.inf)
    for left in range(len(rows), 1, -1):
        a, b = divmod(int(excess.argmax()), len(rows))
        if excess[a, b] < 0 and left <= MOST_CLUSTERS:
            break
        members[a] += members.pop(b)
        bars[a] = max(alike, min(ALIKE * len(members[a]), 0.4))
        sums[a] += sums[b]
        sums[:, a] += sums[:, b]
        scales[a] = max(sums[a, a], 1e-12) ** -0.5
        excess[b] = excess[:, b] = -np.inf
        merged = sums[a] * scales * scales[a] - np.minimum(bars, bars[a])
        excess[a] = excess[:, a] = np.where(excess[a] > -np.inf, merged, -np.inf)
    return [rows[sorted(group)] for group in members.values()]


def linear_probe(space: Space, direction: Floats, curvature: float, near: Floats) -> Probe:
    """The probe for direction @ z - curvature * z @ z, where z is an item's coordinates in `space`.

    It is exact if the space neither normalises nor damps. Otherwise it has the same slope at the
    point `near`.
    """
    directions, curvatures = {}, {}
    for name, block in feature_columns(space).items():
        transform = space[name]
        g, v = direction[block].astype(np.float64) * transform.gain, near[block] / transform.gain
        if transform.stretches:  # near items that lack another sense, this one counts for more
            factor = max(float(np.linalg.norm(v)), 1.0)
            g, v = g * factor, v / factor
        # z is v times a factor that depends on |v|, which is taken to be 1 here.
        flat = (1 - transform.normalisation) * curvature * transform.gain**2
        inward = max(transform.normalisation * float(g @ v) / 2 + flat, 0.0)
        # The index knows |u|^2 exactly. So only what damping takes off it is made linear.
        slope = transform.damp(g - 2 * inward * v) + 2 * inward * transform.undamp(v)
        curvatures[name] = inward / transform.radius**2
        directions[name] = slope / transform.radius + 2 * curvatures[name] * transform.centre
    return Probe(directions, curvatures)


def nearest_probe(space: Space, point: Floats) -> Probe:
    """The probe for the items nearest a point of the space."""
    return linear_probe(space, 2 * point, 1.0, point)


def slope_probe(terms: Sequence[ProjectionTerm], members: Vectors, central: int = 0) -> Probe:
    """The probe that rises as the terms do among `members`. Their links are linear or `exp...`.

    It is fitted at their mean with so many more items at the centre.
    """
    probes = []
    for term in terms:
        z = coordinates(term.space, members)
        near = z.mean(axis=0)
        h = term.directions @ near + term.offsets - term.curvature * squared_norms(z).mean()
        slopes = 1 if term.link == "linear" else np.exp(np.minimum(h, 0)) / (1 + np.maximum(h, 0))
        pulls = term.weights * slopes
        direction = pulls.astype(z.dtype) @ term.directions
        near *= len(z) / (len(z) + central)
        probes.append(linear_probe(term.space, direction, term.curvature * pulls.sum(), near))
    names = sorted({name for probe in probes for name in probe.direction})
    return Probe(
        {n: np.sum([p.direction[n] for p in probes if n in p.direction], axis=0) for n in names},
        {n: float(sum(p.curvature.get(n, 0) for p in probes)) for n in names},
    )


def leader_probes(terms: Sequence[ProjectionTerm], kernel: Kernel, known: Vectors) -> list[Probe]:
    """Probes around the best of the `known` items, for a score with peaks away from the labels."""
    scores = sum(term.activations(known) @ term.weights for term in terms)
    leaders = take(known, np.argsort(-scores, kind="stable")[:LEADERS])
    groups = clusters(coordinates(kernel.space, leaders), kernel, LEADERS_ALIKE)
    return [slope_probe(terms, take(leaders, rows)) for rows in groups]


def dissimilarity_probes(
    space: Space, terms: Sequence[DistanceTerm], positive: Vectors
) -> tuple[Probe, ...]:
    """One probe per cluster of positives, from the terms' slopes in squared embedded distance."""
    z = coordinates(space, positive)
    probes = []
    for rows in clusters(z / len(space) ** 0.5, Kernel(space, 0.5)):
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


def _pulls(term: DistanceTerm, members: Vectors) -> Floats:
    """How fast each weighted basis function falls near `members`, by squared embedded distance."""
    distance = DISTANCES[term.distance]
    x, anchors = members[term.feature].astype(np.float64), term.anchors.astype(np.float64)
    weights = term.weights
    if term.ordinary is not None:
        x, weights = x[held(x)], weights * held(anchors)
    if not len(x):
        return np.zeros(len(anchors))
    centre = distance.embed(x).mean(axis=0)
    spread = squared_norms(distance.embed(x) - centre).mean()
    squares = squared_norms(distance.embed(anchors) - centre) + spread
    h = distance.pairwise(x, anchors).sum(axis=0) / (len(x) * term.scale)
    power = 0.5 if term.distance == "euclidean" else 1.0
    slopes = np.divide(power * h, squares, out=np.zeros_like(h), where=squares > 0)
    if term.link == "square":
        slopes *= 2 * h
    elif term.link in ("gaussian", "gaussian_tail"):
        # The tangent can be flat at the anchor itself, so all anchors share one rate of decay.
        slopes = -np.exp(-(h**2)) * (2 * h * slopes).sum() / max(len(h), 1)
    pulls: Floats = -weights * slopes
    return pulls
