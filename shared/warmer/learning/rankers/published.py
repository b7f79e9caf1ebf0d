"""What the published rankers share. Their papers know no text, so it is one more example."""

from dataclasses import replace
from itertools import compress

import numpy as np

from warmer.learning.arrays import Floats, Vectors, count, held, take
from warmer.learning.basis_functions import DistanceTerm
from warmer.learning.distances import DISTANCES
from warmer.learning.gp.sense_fits import sentence_leads
from warmer.learning.models.basis_model import BasisModel
from warmer.learning.models.model import Feedback
from warmer.learning.profile import Profile
from warmer.learning.rankers.examples import examples
from warmer.learning.space import Space, centred_space, without_outliers

MATCHING_SHARE = 0.02
"""The share of a collection that is taken to match until there are negatives."""

ORDINARY = 32
"""So many random items stand in for one that lacks a sense."""

MOST_BEHIND = 0.7
"""As an example, a sentence lacks any sense that is further behind in `sentence_leads`."""


def all_examples(profile: Profile, feedback: Feedback) -> tuple[Vectors, Vectors]:
    """The positives followed by the query and the text, and the negatives."""
    text = feedback.text
    if text and profile.senses:
        leads = sentence_leads(profile, text)
        parts = compress(profile.by_sense(), leads < leads.max() - MOST_BEHIND)
        unfit = {name for part in parts for name in part.distances}
        text = {name: x for name, x in text.items() if name not in unfit}
    return examples(profile, feedback, [feedback.query, text])


def typical_distances(profile: Profile) -> dict[str, float]:
    """Each feature's median distance between two different items."""
    typical = {}
    samples = {name: x for part in profile.by_sense() for name, x in part.sample.items()}
    for name, distance in profile.distances.items():
        x = without_outliers(distance, samples[name][:256].astype(np.float64))
        different = np.unique(x, axis=0)
        pairs = DISTANCES[distance].pairwise(different, different)[
            np.triu_indices(len(different), 1)
        ]
        pairs = pairs[pairs > (1e-30 if distance == "euclidean" else 1e-9)]
        typical[name] = float(np.median(pairs)) if len(pairs) else 1.0
    return typical


def distance_term(
    profile: Profile, name: str, anchors: Floats, scale: float, link: str
) -> DistanceTerm:
    """With weights of 1."""
    ordinary = None
    if name in profile.senses and len(rows := np.flatnonzero(held(profile.sample[name]))):
        ordinary = profile.sample[name][rows[:ORDINARY]]
    weights = np.ones(len(anchors))
    return DistanceTerm(name, profile.distances[name], anchors, scale, link, weights, ordinary)


def space_of(profile: Profile, vectors: Vectors) -> Space:
    """The centred space of the features that `vectors` holds."""
    return {
        name: transform
        for name, transform in profile.derive(centred_space).items()
        if name in vectors
    }


def support_vector_machine(
    gram: Floats, positives: int, c: float, counts: Floats | None = None
) -> tuple[Floats, float]:
    """A signed weight per example, and the bias. The first `positives` rows are the positives.

    `counts` scales the cost of each example's error.
    """
    from sklearn.svm import SVC  # slow to import

    machine = SVC(kernel="precomputed", C=c, max_iter=200_000)
    machine.fit(gram, np.arange(len(gram)) < positives, sample_weight=counts)
    weights = np.zeros(len(gram))
    weights[machine.support_] = machine.dual_coef_[0]
    return weights, float(machine.intercept_[0])


def with_boundary(
    model: BasisModel, profile: Profile, positive: Vectors, negative: Vectors
) -> BasisModel:
    """Gives a boundary to a score that has none of its own.

    It lies midway between the lowest positives' scores and the highest negatives'. With no
    negative, `MATCHING_SHARE` of the collection lies above it.
    """
    if count(negative):
        low = np.quantile(model.score(positive), 0.1)
        high = np.quantile(model.score(negative), 1 - MATCHING_SHARE)
        return replace(model, boundary=float(low + high) / 2)
    scores = model.score(take(profile.sample, slice(256)) if count(profile.sample) else positive)
    return replace(model, boundary=float(np.quantile(scores, 1 - MATCHING_SHARE)))
