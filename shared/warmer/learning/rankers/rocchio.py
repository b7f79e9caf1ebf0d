"""Query point movement (Rocchio 1971)."""

import numpy as np

from warmer.learning.arrays import count
from warmer.learning.basis_functions import ProjectionTerm, radial_term
from warmer.learning.models.basis_model import BasisModel
from warmer.learning.models.model import Feedback, RankerParameters
from warmer.learning.models.probes import nearest_probe
from warmer.learning.profile import Profile
from warmer.learning.rankers import published
from warmer.learning.rankers.examples import example_weights
from warmer.learning.space import coordinates

ALPHA, BETA, GAMMA = 1.0, 0.75, 0.15


def fit(profile: Profile, feedback: Feedback, parameters: RankerParameters) -> BasisModel:
    """Minus the squared distance to alpha query + beta mean(positive) - gamma mean(negative).

    The weights are scaled to sum to 1, which changes no cosine ranking and makes the point mean
    something under the other distances.
    """
    positive, negative = published.all_examples(profile, feedback)
    space = published.space_of(profile, positive)
    x, y = coordinates(space, positive), coordinates(space, negative)
    sizes = np.array([count(feedback.positive), len(x) - count(feedback.positive), len(y)])
    groups = np.split(example_weights(feedback, positive), np.cumsum(sizes)[:2])
    shares = np.concatenate([each / (each.sum() or 1) for each in groups])
    weights = np.repeat([BETA, ALPHA, -GAMMA], sizes) * shares
    weights /= weights.sum()
    point = weights @ np.vstack([x, y])
    model = BasisModel(
        (radial_term(space, point[None], 1.0, "linear", np.ones(1)),),
        index_probes=(nearest_probe(space, point),),
        support_terms=(
            ProjectionTerm(space, 2 * x, np.zeros(len(x)), 0.0, "linear", weights[: len(x)]),
        ),
    )
    return published.with_boundary(model, profile, positive, negative)
