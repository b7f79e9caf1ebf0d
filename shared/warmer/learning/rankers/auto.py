"""A non-linear QDS."""

import numpy as np

from warmer.learning.arrays import count, stack, take
from warmer.learning.distances import DISTANCES, squared_distances, squared_norms
from warmer.learning.expansion import Expansion, Projections
from warmer.learning.model import Feedback, Probe, RankerParameters
from warmer.learning.profile import Profile
from warmer.learning.space import flat_space, place


def fit(profile: Profile, feedback: Feedback, parameters: RankerParameters) -> Expansion:
    space = profile.derive(flat_space)
    asked = {**feedback.text, **feedback.query}
    query = {n: asked[n][None] for n in space} if len(asked) == len(space) else None
    positive = stack([feedback.positive, query]) if query else feedback.positive
    sets = [positive, feedback.negative, take(profile.sample, slice(256))]
    sizes = [count(each) for each in sets]
    z = place(space, stack(sets))
    gamma = 1 / len(space)
    gram = np.exp(-gamma * squared_distances(z, z)) + np.diag(np.repeat([0.3, 0.3, 3], sizes))
    weights = np.linalg.solve(gram, np.repeat([1.0, 0 if sizes[0] else -1, 0], sizes))
    term = Projections(space, 2 * gamma * z, -gamma * squared_norms(z), gamma, "exp", weights)
    aims = []
    if sizes[0]:
        centres = {n: DISTANCES[c.distance].embed(positive[n]).mean(0) for n, c in space.items()}
        aims = [Probe({n: 2 * c for n, c in centres.items()}, dict.fromkeys(space, 1.0))]
    return Expansion((term,), 0.0, 0.4, tuple(aims), credit=(term,))
