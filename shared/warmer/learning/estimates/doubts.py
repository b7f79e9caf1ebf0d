"""Which labels are probably slips: those that the other labels contradict most.

Whatever a session's ranker, they are judged by the `auto` ranker's Gaussian process. The labels are
first drawn towards their neighbours among the best results, which tells clusters apart better.
"""

import numpy as np
from scipy.special import expit, logit

from warmer.learning.arrays import Floats, Vectors, count, stack
from warmer.learning.gp.fusion import fused_kernel
from warmer.learning.gp.low_rank import BoundedRegression
from warmer.learning.gp.smoothing import smoothed_coordinates
from warmer.learning.gp.text_prior import text_prior
from warmer.learning.models.model import Feedback
from warmer.learning.profile import Profile
from warmer.learning.rankers.examples import examples
from warmer.learning.space import coordinates

SURROUNDINGS = 500
"""How many of the best unlabelled items should be given."""

NEIGHBOURS_SHARE, STEPS = 0.6, 3
MOST_SMOOTHED = 2000
RIDGE = 1.0
SLIP_RATE = 0.1

EVEN_SCORE, STEEPNESS = 0.47, 10.0
"""The log odds of a match are `STEEPNESS` * (the others' prediction - `EVEN_SCORE`)."""

HALF_EVEN_POSITIVES = 3
"""With this many other positives `EVEN_SCORE` is halved, since few positives predict low scores."""


def slip_chances(profile: Profile, feedback: Feedback, best: Vectors) -> tuple[Floats, Floats]:
    """For each positive and each negative, the chance that it is wrong, if one in ten is."""
    positive, negative = examples(profile, feedback, [feedback.query])
    kernel, labelled = fused_kernel(profile, positive, negative), stack([positive, negative])
    p, n = count(positive), count(labelled)
    z = coordinates(kernel.space, labelled)
    if n <= MOST_SMOOTHED:
        nodes = np.vstack([z, coordinates(kernel.space, best)])
        z = smoothed_coordinates(nodes, NEIGHBOURS_SHARE, STEPS)[:n]
    answers, expected = (np.arange(n) < p).astype(np.float64), np.zeros(n)
    if feedback.text and feedback.text.keys() <= labelled.keys():
        prior, _ = text_prior(profile, feedback.text, p)
        expected = prior.activations(labelled) @ prior.weights
    bounded = BoundedRegression.of(kernel, z, p, expected, np.full(n, RIDGE))
    exact, predicted = bounded.exact, bounded.expected.copy()
    predicted[exact] = bounded.regression.left_out(answers[exact], bounded.expected[exact])
    # For negatives it falls little, or all those near a lone example would be doubted.
    others = p - 1 + HALF_EVEN_POSITIVES * bool(feedback.text)
    even = EVEN_SCORE * (others / (others + HALF_EVEN_POSITIVES) if p else 1)
    against = np.where(answers, even - predicted, predicted - max(even, 0.75 * EVEN_SCORE))
    chances = expit(STEEPNESS * against + logit(SLIP_RATE))
    return chances[: count(feedback.positive)], chances[p:]
