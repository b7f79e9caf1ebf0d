"""What a ranker knows of a collection."""

from collections.abc import Mapping
from dataclasses import dataclass

from warmer.learning.arrays import Vectors

SAMPLE_SIZE = 2048


@dataclass(frozen=True, eq=False)
class Profile:
    """A uniform sample of a collection, from which means and scales are derived.

    `distances` names each feature's distance. `sample` holds up to `SAMPLE_SIZE` items in random
    order, and `items` is how many the collection had.
    """

    distances: Mapping[str, str]
    sample: Vectors
    items: int
