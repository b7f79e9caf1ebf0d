"""The sizes and the figure that the quality benchmark and the ablations share.

A user labels `ROUNDS` batches of `BATCH` items. The figure is the average precision of the items
marked right followed by the best `DEPTH` unlabelled ones.
"""

from collections.abc import Iterable

import numpy as np

from warmer.learning.arrays import Floats
from warmer.learning.evaluation.simulation import (
    MEASURES,
    Ranking,
    Searcher,
    SimulatedUser,
    learning_curve,
)

SEARCHES, ROUNDS, BATCH, DEPTH = 100, 5, 10, 1000
LABELS = range(0, ROUNDS * BATCH + 1, BATCH)
ESTIMATED_AT = 20, 50, 100, 200
"""Counts and their ranges are compared with the truth after so many labels."""


def curves(searches: Iterable[tuple[SimulatedUser, Searcher[Ranking]]]) -> Floats:
    """The figure of each search at each number of `LABELS`."""
    measured = np.array([learning_curve(user, searcher, ROUNDS) for user, searcher in searches])
    return measured[..., MEASURES.index("average_precision")]


def mean_after_labels(curves: Floats) -> Floats:
    """One number for each search: its curve's mean, leaving out the start."""
    return curves[:, 1:].mean(axis=1)
