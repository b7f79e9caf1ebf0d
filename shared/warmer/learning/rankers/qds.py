"""The query-based dissimilarity space (Bruno, Moenne-Loccoz and Marchand-Maillet 2006)."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from warmer.learning.arrays import Floats, Ints, Vectors, count, stack, take
from warmer.learning.basis_functions import DistanceTerm
from warmer.learning.models.basis_model import BasisModel
from warmer.learning.models.model import Feedback, RankerParameters
from warmer.learning.models.probes import dissimilarity_probes
from warmer.learning.profile import Profile
from warmer.learning.rankers import published
from warmer.learning.rankers.examples import example_weights

C = 10.0
MOST_COORDINATES = 2048
"""Over all features. Each costs a number for every label, and a distance for every scored item."""

_ROWS_AT_ONCE = 256


def fit(profile: Profile, feedback: Feedback, parameters: RankerParameters) -> BasisModel:
    """A linear SVM on each item's distances to the positives (equations 2 and 3).

    With no negative, the smaller the norm of those distances, the better (section 4). The paper
    has one feature and gives no C. Here each feature is a block, in units of its typical
    distance, and the kernel is the mean over coordinates, so that one C suits any session.

    If the positives would give more than `MOST_COORDINATES`, only some of them serve as
    prototypes, to which distances are taken. The SVM still learns from every label.
    """
    positive, negative = published.all_examples(profile, feedback)
    scales = profile.derive(published.typical_distances)
    p, counts = count(positive), example_weights(feedback, positive)
    m = min(p, MOST_COORDINATES // len(positive))
    prototypes = np.linspace(0, p - 1, m).round().astype(int)
    terms = tuple(
        published.distance_term(profile, name, x, scales[name], "linear")
        for name, x in take(positive, prototypes).items()
    )
    bias = 0.0
    if count(negative):
        coordinates = _coordinates(terms, stack([positive, negative]))
        # Centring changes no decision, and keeps the solver's single-precision kernel accurate.
        centre = coordinates.mean(axis=0)
        coordinates -= centre
        gram = coordinates @ coordinates.T
        gram /= len(centre)
        alphas, bias = published.support_vector_machine(gram, p, parameters.c or C, counts)
        weights = alphas @ coordinates / len(centre)
        bias -= float(weights @ centre)
        blocks = np.split(weights, len(terms))
        terms = tuple(replace(t, weights=w) for t, w in zip(terms, blocks, strict=True))
    else:
        shares = counts[prototypes] / counts[prototypes].sum()
        terms = tuple(replace(t, link="square", weights=-shares) for t in terms)
    probes = dissimilarity_probes(published.space_of(profile, positive), terms, positive)
    support = tuple(
        replace(t, anchors=positive[t.feature], weights=_spread(t.weights, prototypes, p))
        for t in terms
    )
    model = BasisModel(
        terms, bias, index_probes=probes, support_terms=support, support_baseline=1.0
    )
    return model if count(negative) else published.with_boundary(model, profile, positive, negative)


def _coordinates(terms: Sequence[DistanceTerm], labelled: Vectors) -> Floats:
    """The terms' basis functions side by side: (labels, coordinates)."""
    coordinates = np.empty((count(labelled), sum(len(term.weights) for term in terms)))
    for start in range(0, len(coordinates), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        coordinates[rows] = np.hstack([term.activations(take(labelled, rows)) for term in terms])
    return coordinates


def _spread(weights: Floats, prototypes: Ints, positives: int) -> Floats:
    """A weight for every positive. One that is no prototype adds nothing to a score."""
    spread = np.zeros(positives)
    spread[prototypes] = weights
    return spread
