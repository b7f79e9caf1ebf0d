"""Exact scores of many items, and their order."""

from collections.abc import Hashable
from functools import partial

import numpy as np

from warmer.engine.index.snapshots import Snapshot
from warmer.engine.result_cache import ResultCache
from warmer.learning.arrays import Floats, Ints, Vectors, count, take
from warmer.learning.models.model import Model

CHUNK = 1024
LARGEST = float(np.finfo(np.float32).max)


def quick_scores(model: Model, vectors: Vectors) -> Floats:
    """In float32, whose last bits depend on what else is scored in the same call."""
    with np.errstate(all="ignore"):
        scores = np.clip(model.score(vectors), -LARGEST, LARGEST).astype(np.float32, copy=False)
    return np.nan_to_num(scores, copy=False, nan=-LARGEST)


def stable_scores(model: Model, vectors: Vectors, positions: Ints | None = None) -> Floats:
    """In float64 and then rounded, so that every process gets the same score for an item."""
    positions = np.arange(count(vectors)) if positions is None else positions
    scores = np.empty(len(positions), np.float32)
    for start in range(0, len(positions), CHUNK):
        chunk = take(vectors, positions[start : start + CHUNK])
        wide = {name: array.astype(np.float64) for name, array in chunk.items()}
        scores[start : start + CHUNK] = quick_scores(model, wide)
    return scores


def remembered_scores(
    results: ResultCache, key: Hashable, model: Model, snapshot: Snapshot, positions: Ints
) -> Floats:
    """`stable_scores` of rising positions. Each item is scored once for the model of `key`."""
    scores = np.empty(len(positions), np.float32)
    for held, span in snapshot.spans:
        first, last = np.searchsorted(positions, [span.start, span.stop])
        if len(local := positions[first:last] - span.start):
            size = len(held.block)
            known = results.get(
                (key, held.name), 4 * size, partial(np.full, size, np.nan, np.float32)
            )
            missing = local[np.isnan(known[local])]
            known[missing] = stable_scores(model, held.block.vectors, missing)
            scores[first:last] = known[local]
    return scores


def ordered(scores: Floats | Ints, keys: Ints, limit: int | None = None) -> Ints:
    """Indexes by falling score, then by rising key."""
    if limit is None or limit >= len(scores):
        return np.lexsort((keys, -scores))
    contenders = np.flatnonzero(scores >= np.partition(scores, -limit)[-limit])
    return contenders[np.lexsort((keys[contenders], -scores[contenders]))[:limit]]


def page_after(
    scores: Floats, keys: Ints, after: tuple[float, int] | None, limit: int
) -> tuple[Ints, tuple[float, int] | None]:
    """The first indexes that `ordered` puts after a score and key, or from the start.

    If more are left, this also gives the `after` of the next page.
    """
    later = np.arange(len(scores))
    if after is not None:
        score, key = after
        later = np.flatnonzero((scores < score) | ((scores == score) & (keys > key)))
    chosen = later[ordered(scores[later], keys[later], limit)]
    if len(later) <= limit:
        return chosen, None
    return chosen, (float(scores[chosen[-1]]), int(keys[chosen[-1]]))
