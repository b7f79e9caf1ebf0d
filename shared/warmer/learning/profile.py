"""What a ranker knows of a collection."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from warmer.learning.arrays import Vectors

SAMPLE_SIZE = 2048

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Profile:
    """A uniform sample of a collection, from which means and scales are derived.

    `distances` names each feature's distance. `sample` holds up to `SAMPLE_SIZE` items in random
    order, and `items` is how many the collection had.
    """

    distances: Mapping[str, str]
    sample: Vectors
    items: int
    _derived: dict[Callable[..., Any], Any] = field(default_factory=dict, init=False, repr=False)

    def derive(self, derivation: Callable[["Profile"], T]) -> T:
        """`derivation(self)`, computed once and kept for as long as the profile is."""
        if derivation not in self._derived:
            self._derived[derivation] = derivation(self)
        derived: T = self._derived[derivation]
        return derived
