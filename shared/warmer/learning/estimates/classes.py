"""Many classes at once: one Gaussian process with a column of targets for each.

The classes share their labelled items and their kernel, so one inverse and one pass over the
candidates serve them all. This model chooses a project's batches, and says which classes it
confuses. Each class's own ranking still comes from its ranker.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from warmer.learning.arrays import Floats, Ints, Vectors, count, take
from warmer.learning.basis_functions import ProjectionTerm
from warmer.learning.estimates.evidence import SAMPLE, Evidence, centre_of, text_fit
from warmer.learning.estimates.probabilities import JOINT, believe
from warmer.learning.gp.fusion import starting_kernel
from warmer.learning.gp.kernel import RIDGE, Kernel
from warmer.learning.gp.text_prior import text_prior
from warmer.learning.profile import Profile
from warmer.learning.space import coordinates

MOST_ANSWERS = 600
"""The fit uses this many answered items, so that its time is bounded."""

CONFUSED_FROM = 0.2
"""An item that scores less for every class is not recognised at all, rather than confused."""

_CHUNK = 2048


def balanced(matches: Floats, lots: Ints) -> Ints:
    """Up to `MOST_ANSWERS` rows of `matches`: each class's and those of no class in turn.

    `lots` (n,) are random numbers that decide which of a class's rows come first.
    """
    order = np.argsort(lots, kind="stable")
    is_match = matches[order] == 1
    turns = np.where(is_match, is_match.cumsum(axis=0), len(order)).min(axis=1)
    none = ~is_match.any(axis=1)
    # Such items border on every class, so they get a third of the room if there are enough.
    turns = np.where(none, none.cumsum() / max(matches.shape[1] / 2, 1), turns)
    return order[np.argsort(turns, kind="stable")[:MOST_ANSWERS]]


@dataclass(frozen=True, eq=False)
class JointModel:
    """`matches` (n, classes) is 1, 0, or NaN where an item has no label for a class.

    `z` has the n items' coordinates, and `held_out` their scores, each by a fit without it.
    """

    profile: Profile
    kernel: Kernel
    z: Floats
    matches: Floats
    weights: Floats
    priors: Mapping[int, ProjectionTerm]
    texts: Sequence[Mapping[str, Floats]]
    held_out: Floats

    @classmethod
    def fit(
        cls,
        profile: Profile,
        items: Vectors,
        matches: Floats,
        texts: Sequence[Mapping[str, Floats]] = (),
    ) -> "JointModel":
        """`texts` has, for each class, a sentence's embedding or nothing."""
        kernel = starting_kernel(profile, sorted(items))
        z, positives = coordinates(kernel.space, items), (matches == 1).sum(axis=0)
        priors = {c: text_prior(profile, t, positives[c])[0] for c, t in enumerate(texts) if t}
        inverse = np.linalg.inv(kernel.gram(z.astype(np.float64)) + RIDGE * np.eye(len(z)))
        targets = np.nan_to_num(matches - _prior_scores(priors, items, matches.shape[1]))
        for column in np.flatnonzero(np.isnan(matches).any(axis=0)):
            # A target that equals what the others predict has no effect on the fit.
            gaps = np.flatnonzero(np.isnan(matches[:, column]))
            pull = inverse[gaps] @ targets[:, column]
            targets[gaps, column] = -np.linalg.solve(inverse[np.ix_(gaps, gaps)], pull)
        weights = inverse @ targets
        held_out = matches - weights / inverse.diagonal()[:, None]
        return cls(profile, kernel, z, matches, weights.astype(np.float32), priors, texts, held_out)

    def scores(self, vectors: Vectors) -> Floats:
        """(m, classes): about 1 for a match, and 0 for an ordinary item."""
        scores = _prior_scores(self.priors, vectors, self.weights.shape[1])
        for start in range(0, count(vectors), _CHUNK):
            z = coordinates(self.kernel.space, take(vectors, slice(start, start + _CHUNK)))
            scores[start : start + _CHUNK] += self.kernel.between(z, self.z) @ self.weights
        return scores

    def evidence(self) -> list[Evidence]:
        """Of each class by itself."""
        sample = self.scores(take(self.profile.sample, slice(SAMPLE))).astype(np.float64)
        found = []
        for column, labels in enumerate(self.matches.T):
            centre, has_text = centre_of(sample[:, column]), column in self.priors
            positive, negative = (self.held_out[labels == each, column] - centre for each in (1, 0))
            counts = len(positive), len(negative), self.profile.items
            fit = text_fit(self.profile, self.texts[column]) if has_text else None
            found.append(
                Evidence(centre, 1.0, sample[:, column] - centre, positive, negative, *counts, fit)
            )
        return found

    def probabilities(self, scores: Floats) -> Floats:
        curves = (believe(JOINT, each).calibration for each in self.evidence())
        return np.stack([c.probabilities(x) for c, x in zip(curves, scores.T, strict=True)], axis=1)

    def confusion(self) -> Ints:
        """[a, b] counts the items of class a, and not of b, that the others' labels take for b."""
        counts = np.zeros((self.matches.shape[1],) * 2, np.int64)
        rivals = np.where(self.matches == 0, self.held_out, -np.inf)
        items, classes = np.nonzero(self.matches == 1)
        own = np.maximum(self.held_out[items, classes], CONFUSED_FROM)
        mistaken = rivals.max(axis=1)[items] > own
        np.add.at(counts, (classes[mistaken], rivals.argmax(axis=1)[items[mistaken]]), 1)
        return counts


def _prior_scores(priors: Mapping[int, ProjectionTerm], vectors: Vectors, classes: int) -> Floats:
    scores = np.zeros((count(vectors), classes), np.float32)
    for column, prior in priors.items():
        scores[:, column] = prior.activations(vectors) @ prior.weights
    return scores


def excluding(probabilities: Floats) -> Floats:
    """The probabilities (m, classes) of classes that exclude each other: at most 1 in all."""
    shared: Floats = probabilities / np.maximum(probabilities.sum(axis=1, keepdims=True), 1)
    return shared
