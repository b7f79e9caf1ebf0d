"""What a ranker knows of a collection."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from warmer.learning.arrays import Floats, Vectors, count, held, take
from warmer.learning.variation import Variation

SAMPLE_SIZE = 2048

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Tuning:
    """What finished searches have taught a collection. Either mapping may lack any feature.

    `between_matches` is how the matches of one search differ from each other. `means` has a row for
    each search: the mean of its matches, as the feature's distance embeds them. `likeness` has the
    kernel's typical value between that mean and a match.
    """

    between_matches: Mapping[str, Variation] = field(default_factory=dict)
    means: Vectors = field(default_factory=dict)
    likeness: Floats = field(default_factory=lambda: np.zeros(0))


@dataclass(frozen=True, eq=False)
class Profile:
    """A uniform sample of a collection, from which means and scales are derived.

    `distances` names each feature's distance. `sample` holds up to `SAMPLE_SIZE` items in random
    order, and `items` is how many the collection had.

    The next two are learned by jobs. `between_neighbours` is how an item of the whole collection
    differs from its neighbours, and may lack any feature.

    `senses` is empty unless the collection has several. It then names the sense of each feature
    that an item may lack. `least_fits` has, for any feature, the cosine with a sentence that the
    best item seldom reaches unless it matches.
    """

    distances: Mapping[str, str]
    sample: Vectors
    items: int
    between_neighbours: Mapping[str, Variation] = field(default_factory=dict)
    tuning: Tuning = field(default_factory=Tuning)
    senses: Mapping[str, str] = field(default_factory=dict)
    least_fits: Mapping[str, float] = field(default_factory=dict)
    _derived: dict[Callable[..., Any], Any] = field(default_factory=dict, init=False, repr=False)

    def derive(self, derivation: Callable[["Profile"], T]) -> T:
        """`derivation(self)`, computed once and kept for as long as the profile is."""
        if derivation not in self._derived:
            self._derived[derivation] = derivation(self)
        derived: T = self._derived[derivation]
        return derived

    def by_sense(self) -> list["Profile"]:
        """For each sense, the profile of a collection of only its features, and of its items."""
        return self.derive(_by_sense) if len(set(self.senses.values())) > 1 else [self]


def _by_sense(profile: Profile) -> list[Profile]:
    parts, senses = [], profile.senses
    for sense in dict.fromkeys(map(senses.get, sorted(profile.distances))):
        distances = {n: d for n, d in sorted(profile.distances.items()) if senses.get(n) == sense}
        sample = {name: profile.sample[name] for name in distances}
        if sense:
            sample = take(sample, np.any([held(x) for x in sample.values()], axis=0))
        items = profile.items * count(sample) // max(count(profile.sample), 1)
        own = dict.fromkeys(distances, sense) if sense else {}
        parts.append(replace(profile, distances=distances, sample=sample, items=items, senses=own))
    return parts
