"""A non-linear QDS."""

from dataclasses import replace

import numpy as np

from warmer.learning.arrays import count, take
from warmer.learning.distances import squared_distances
from warmer.learning.expansion import Expansion, Projections, bumps
from warmer.learning.model import Feedback, RankerParameters
from warmer.learning.probing import clusters, linear_probe, nearest_probe
from warmer.learning.profile import Profile
from warmer.learning.rankers.examples import examples
from warmer.learning.reordering import Smoothing
from warmer.learning.space import flat_space, place


def fit(profile: Profile, feedback: Feedback, parameters: RankerParameters) -> Expansion:
    queries = [feedback.query] if count(feedback.positive) else [feedback.query, feedback.text]
    positive, negative = examples(profile, feedback, queries)
    flat = profile.derive(flat_space)
    space = {n: replace(flat[n], bend=0.9, gain=len(positive) ** -0.5) for n in positive}
    if not (count(feedback.positive) or feedback.query):
        point = place(space, positive)
        term = bumps(space, point, 1.0, "exp", np.ones(1))
        return Expansion((term,), 0.0, 0.4, (nearest_probe(space, point[0]),))
    sets = [place(space, s) for s in (positive, negative, take(profile.sample, slice(256)))]
    sizes, z = [len(each) for each in sets], np.vstack(sets)
    kernel = np.exp(-squared_distances(z, z))
    gram = kernel + np.diag(np.repeat([0.3, 0.3, 3], sizes))
    weights = np.linalg.solve(gram, np.repeat([1.0, 0, 0], sizes))
    term: Projections = bumps(space, z, 1.0, "exp", weights)
    aims = []
    for rows in clusters(sets[0]):
        pulls = weights * kernel[rows].mean(axis=0)
        aims.append(linear_probe(space, 2 * pulls @ z, pulls.sum(), z[rows].mean(axis=0)))
    return Expansion((term,), 0.0, 0.4, tuple(aims), Smoothing(space, 600), credit=(term,))
