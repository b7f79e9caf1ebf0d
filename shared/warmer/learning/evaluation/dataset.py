"""A collection that is held in memory."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from warmer.learning.arrays import Vectors, count, take
from warmer.learning.gp.learned_space import between_neighbours, items_searched
from warmer.learning.profile import SAMPLE_SIZE, Profile


@dataclass(frozen=True, eq=False)
class Dataset:
    """Every item's vectors, and the profile that rankers get. An item is known by its row."""

    vectors: Vectors
    profile: Profile

    @classmethod
    def of(
        cls,
        vectors: Vectors,
        distances: Mapping[str, str],
        seed: int = 0,
        senses: Mapping[str, str] | None = None,
        least_fits: Mapping[str, float] | None = None,
    ) -> Self:
        """With the space that a server's job would learn. `seed` chooses the samples."""
        senses = senses or {}
        shuffled = np.random.default_rng(seed).permutation(count(vectors))
        searched = shuffled[: items_searched(sum(x.shape[1] for x in vectors.values()))]
        learned = {
            name: variation
            for name, x in vectors.items()
            if (variation := between_neighbours(distances[name], x[searched], name in senses))
        }
        sample = take(vectors, shuffled[:SAMPLE_SIZE])
        profile = Profile(distances, sample, count(vectors), learned)
        return cls(vectors, replace(profile, senses=senses, least_fits=least_fits or {}))
