"""MQActive for rare classes."""

import numpy as np

from warmer.learning.arrays import Ints
from warmer.learning.selection import Selection


def select(selection: Selection) -> Ints:
    return np.argsort(np.abs(selection.scores - selection.model.boundary))[: selection.size]
