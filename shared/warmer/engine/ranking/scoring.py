"""Exact scores of many items, and their order."""

from collections.abc import Hashable
from functools import partial

import numpy as np

from warmer.engine.index.snapshots import HeldBlock, Snapshot
from warmer.engine.result_cache import ResultCache
from warmer.learning.arrays import Floats, Ints, Vectors, count, take
from warmer.learning.models.model import Model
from warmer.learning.space import FeatureTransform, Sized
from warmer.storage.features import widened

CHUNK = 1024
NUMBERS_AT_ONCE, MOST_AT_ONCE = 2**19, 8192
DENSE = 0.7
"""If this share of a run of items is wanted, scoring them all is quicker than picking."""

MOST_SIZED = 2**15
"""The sizes of a larger block's items are not kept, since a round reads few of them."""

LARGEST = float(np.finfo(np.float32).max)


def quick_scores(model: Model, vectors: Vectors) -> Floats:
    """In float32, whose last bits depend on what else is scored in the same call."""
    with np.errstate(all="ignore"):
        scores = np.clip(model.score(vectors), -LARGEST, LARGEST).astype(np.float32, copy=False)
    np.copyto(scores, -LARGEST, where=np.isnan(scores))
    return scores


def stable_scores(model: Model, vectors: Vectors, positions: Ints | None = None) -> Floats:
    """In float64 and then rounded, so that every process gets the same score for an item."""
    positions = np.arange(count(vectors)) if positions is None else positions
    scores = np.empty(len(positions), np.float32)
    for start in range(0, len(positions), CHUNK):
        chunk = take(vectors, positions[start : start + CHUNK])
        wide = {name: array.astype(np.float64) for name, array in chunk.items()}
        scores[start : start + CHUNK] = quick_scores(model, wide)
    return scores


def _kept_sizes(results: ResultCache, held: HeldBlock, name: str, t: FeatureTransform) -> Floats:
    """In float64, so that they do not depend on where in a block an item lies."""

    def measure() -> Floats:
        chunks = np.array_split(held.block.vectors[name], 1 + len(held.block) // CHUNK)
        with np.errstate(all="ignore"):
            return np.hstack([t.sizes(chunk.astype(np.float64)) for chunk in chunks])

    return results.get((held.name, name, t.shape), 16 * len(held.block), measure)


def _keeps_sizes(snapshot: Snapshot) -> bool:
    blocks = (held.block for held in snapshot.held)
    return snapshot.is_small and all(len(x) <= MOST_SIZED and not x.is_remote for x in blocks)


def vectors_to_score(results: ResultCache, snapshot: Snapshot, positions: Ints) -> Vectors:
    """`snapshot.vectors`, with the sizes that are kept for a small collection."""

    def sizes(name: str, transform: FeatureTransform) -> Floats:
        kept = [_kept_sizes(results, held, name, transform) for held in snapshot.held]
        return (kept[0] if len(kept) == 1 else np.hstack(kept)).take(positions, 1)

    vectors = snapshot.vectors(positions)
    return Sized(vectors, sizes) if _keeps_sizes(snapshot) else vectors


def _of_block(
    results: ResultCache, held: HeldBlock, which: Ints | slice, exact: bool, is_sized: bool
) -> Vectors:
    stored = take(held.block.vectors, which)
    vectors = {name: x.astype(np.float64) if exact else widened(x) for name, x in stored.items()}
    if not is_sized:
        return vectors
    return Sized(vectors, lambda name, t: _kept_sizes(results, held, name, t)[:, which])


def remembered_scores(
    results: ResultCache,
    key: Hashable,
    model: Model,
    snapshot: Snapshot,
    positions: Ints,
    exact: bool = True,
) -> Floats:
    """`stable_scores` of rising positions, or else `quick_scores`.

    Each item is scored once for the model of `key`.
    """
    scores, is_sized = np.empty(len(positions), np.float32), _keeps_sizes(snapshot)
    step = CHUNK if exact else min(max(NUMBERS_AT_ONCE // max(model.width, 1), CHUNK), MOST_AT_ONCE)
    for held, span in snapshot.spans:
        first, last = np.searchsorted(positions, [span.start, span.stop])
        if len(local := positions[first:last] - span.start):
            size = len(held.block)
            unknown = partial(np.full, size, np.nan, np.float32)
            known = results.get((key, held.name, exact), 4 * size, unknown)
            missing = local[np.isnan(known[local])]
            for start in range(0, len(missing), step):
                some = missing[start : start + step]
                run = slice(int(some[0]), int(some[-1]) + 1)
                is_dense = len(some) >= DENSE * (run.stop - run.start) and not held.block.is_remote
                which = run if is_dense else some
                known[which] = quick_scores(model, _of_block(results, held, which, exact, is_sized))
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
