"""The strategies that look at nothing but the ranking."""

import numpy as np

from warmer.learning.arrays import Ints, count
from warmer.learning.selection import Selection


def top(selection: Selection) -> Ints:
    """The best results, as in classic relevance feedback."""
    return np.arange(len(selection.scores))[: selection.size]


def smallest_margin(selection: Selection) -> Ints:
    """SVMActive (Tong and Chang, 2001): the items nearest the boundary."""
    margins = np.abs(selection.scores - selection.model.boundary)
    return np.argsort(margins, kind="stable")[: selection.size]


def random(selection: Selection) -> Ints:
    """A uniform sample of the collection.

    Only the pool's last rows are one, and they were drawn from what the others left. So each row
    is weighted by the number of items that it stands for.
    """
    rows, drawn = len(selection.scores), selection.at_random
    weights = np.ones(rows)
    if drawn:
        labelled = count(selection.feedback.positive) + count(selection.feedback.negative)
        weights[-drawn:] = max(1, (selection.profile.items - labelled - rows + drawn) / drawn)
    return selection.rng.choice(rows, min(selection.size, rows), False, weights / weights.sum())
