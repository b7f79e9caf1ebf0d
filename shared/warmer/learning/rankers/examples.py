"""Turns a search's feedback into the two sets of examples that a learner expects."""

from collections.abc import Mapping, Sequence

import numpy as np

from warmer.learning.arrays import Floats, Vectors, count, stack, take
from warmer.learning.distances import squared_norms
from warmer.learning.models.model import Feedback
from warmer.learning.profile import Profile
from warmer.learning.space import centred_space, coordinates


def examples(
    profile: Profile, feedback: Feedback, queries: Sequence[Mapping[str, Floats]]
) -> tuple[Vectors, Vectors]:
    """The positives followed by the non-empty `queries`, and the negatives.

    A query that lacks features borrows them from the positive nearest to it. With no positive,
    both sets keep only the features that some query holds. But a query with nothing of a sense
    counts as an item that lacks it.
    """
    nothing = {n: np.zeros(profile.sample[n].shape[1], np.float32) for n in profile.senses}
    rows = [{n: x[None] for n, x in {**nothing, **query}.items()} for query in queries if query]
    if not rows:
        return feedback.positive, feedback.negative
    if count(feedback.positive):
        completed = [{**_nearest(profile, feedback.positive, row), **row} for row in rows]
        return stack([feedback.positive, *completed]), feedback.negative
    held = dict(sorted({name: x for row in rows for name, x in row.items()}.items()))
    return stack([{**held, **row} for row in rows]), {n: feedback.negative[n] for n in held}


def example_weights(feedback: Feedback, positive: Vectors) -> Floats:
    """How much each of the `examples` counts, the positives first. A query counts 1."""
    if feedback.weights is None:
        return np.ones(count(positive) + count(feedback.negative))
    given = count(feedback.positive)
    return np.insert(feedback.weights, given, np.ones(count(positive) - given))


def _nearest(profile: Profile, items: Vectors, row: Vectors) -> Vectors:
    space = {name: profile.derive(centred_space)[name] for name in row}
    return take(
        items,
        np.array([squared_norms(coordinates(space, items) - coordinates(space, row)).argmin()]),
    )
