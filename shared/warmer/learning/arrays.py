"""Array conventions, stated once.

A set of n items is `Vectors`: for each feature, an array of shape (n, dim). Row i of every array
belongs to the same item. Vectors are as the user sent them; nothing has normalised them.

Where a collection has several senses, an item that lacks one has zeros in that sense's features,
which are all cosine features.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Vectors = Mapping[str, Floats]


def count(vectors: Vectors) -> int:
    """How many items the set holds."""
    return len(next(iter(vectors.values()), ()))


def held(x: Floats) -> Bools:
    """Which rows of one feature (n, dim) are of items that have its sense."""
    is_held: Bools = np.vecdot(x, x) > 0
    return is_held


def take(vectors: Vectors, which: Ints | Bools | slice) -> dict[str, Floats]:
    return {name: array[which] for name, array in vectors.items()}


def stack(sets: Sequence[Vectors]) -> dict[str, Floats]:
    return {name: np.concatenate([each[name] for each in sets]) for name in sets[0]}
