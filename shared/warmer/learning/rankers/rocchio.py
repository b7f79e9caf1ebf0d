"""Query point movement (Rocchio 1971)."""

import numpy as np

from warmer.learning.arrays import count
from warmer.learning.expansion import Expansion, Projections, bumps
from warmer.learning.model import Feedback, RankerParameters
from warmer.learning.probing import nearest_probe
from warmer.learning.profile import Profile
from warmer.learning.rankers import published
from warmer.learning.rankers.examples import examples
from warmer.learning.space import place

ALPHA, BETA, GAMMA = 1.0, 0.75, 0.15


def fit(profile: Profile, feedback: Feedback, parameters: RankerParameters) -> Expansion:
    """Minus the squared distance to alpha query + beta mean(positive) - gamma mean(negative).

    The weights are scaled to sum to 1, which changes no cosine ranking and makes the point mean
    something under the other distances.
    """
    positive, negative = examples(profile, feedback, [feedback.query, feedback.text])
    space = published.space_of(profile, positive)
    x, y = place(space, positive), place(space, negative)
    sizes = np.array([count(feedback.positive), len(x) - count(feedback.positive), len(y)])
    weights = np.repeat(np.array([BETA, ALPHA, -GAMMA]) / np.maximum(sizes, 1), sizes)
    weights /= weights.sum()
    point = weights @ np.vstack([x, y])
    model = Expansion(
        (bumps(space, point[None], 1.0, "linear", np.ones(1)),),
        aims=(nearest_probe(space, point),),
        credit=(Projections(space, 2 * x, np.zeros(len(x)), 0.0, "linear", weights[: len(x)]),),
    )
    return published.with_boundary(model, profile, positive, negative)
