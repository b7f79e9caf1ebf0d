"""Random items: the baseline of active learning."""

from warmer.learning.arrays import Ints
from warmer.learning.strategies.request import BatchRequest


def select(request: BatchRequest) -> Ints:
    """A uniform sample of the collection, for which the shortlist's rows stand."""
    items = request.stands_for()
    return request.rng.choice(len(items), min(request.size, len(items)), False, items / items.sum())
