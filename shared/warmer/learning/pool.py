"""The bounded set of items from which a batch is chosen."""

import numpy as np

from warmer.learning.arrays import Floats, Ints
from warmer.learning.selection import POOL_BOUNDARY, POOL_TOP


def draw(ranked: int, scores: Floats, boundary: float) -> Ints:
    """Indexes of the first `POOL_TOP` ranks, then the `POOL_BOUNDARY` others nearest `boundary`.

    `scores` (n,) belong to items whose first `ranked` are the head of the ranking, in its order.
    """
    top = min(ranked, POOL_TOP, len(scores))
    nearest = np.argsort(np.abs(scores[top:] - boundary), kind="stable")[:POOL_BOUNDARY]
    return np.concatenate([np.arange(top), top + nearest])
