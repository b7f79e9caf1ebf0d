"""Keeping items with identical vectors tied, so that their keys alone decide their order.

A float32 matrix product rounds each row according to where the row lies in the matrix, in a way
that differs between processors. Left alone, that noise would order the copies of one picture, and
two searches that scored different candidates would show different copies.
"""

import numpy as np

from warmer.learning.arrays import Ints, Vectors

CHECKSUM_NUMBERS = 16
# Plain sums would often collide, since numbers that were stored in float16 have few bits.
_FACTORS = np.random.default_rng(0).integers(2**63, size=CHECKSUM_NUMBERS, dtype=np.uint64) | 1


def first_copies(vectors: Vectors) -> Ints:
    """For each item, the index of the first item that has the very same float32 vectors."""
    starts = [x[:, :CHECKSUM_NUMBERS].view(np.uint32) for x in vectors.values()]
    checksums = np.sum([bits @ _FACTORS[: bits.shape[1]] for bits in starts], axis=0)
    first, rising = np.arange(len(checksums)), np.sort(checksums)
    if not len(repeated := rising[1:][rising[1:] == rising[:-1]]):
        return first
    seen: dict[bytes, int] = {}
    for index in np.flatnonzero(np.isin(checksums, repeated)).tolist():
        content = b"".join(x[index].tobytes() for x in vectors.values())
        first[index] = seen.setdefault(content, index)
    return first


def with_copies_in_order(order: Ints, first: Ints) -> Ints:
    """`order` with each set of copies in the places that it holds, but by rising index."""
    groups, result = first[order], order.copy()
    result[np.argsort(groups, kind="stable")] = order[np.lexsort((order, groups))]
    return result
