"""Exact scores of many items, and their order."""

from collections.abc import Callable, Hashable
from functools import partial

import numpy as np

from warmer.engine.index.snapshots import Snapshot
from warmer.engine.result_cache import ResultCache
from warmer.learning.arrays import Floats, Ints, Vectors, count, take
from warmer.learning.models.model import Model
from warmer.learning.space import FeatureTransform, Sized
from warmer.scheduling import second_thread
from warmer.storage.features import widened
from warmer.storage.segments.blocks import Block

CHUNK = 1024
ROUNDING = 1e-5  # float32 scores that are closer than this may really be equal
NUMBERS_AT_ONCE, MOST_AT_ONCE = 2**19, 8192
ALONE = 3
"""So many chunks are scored before a second thread joins in. The first also fills the sizes."""

DENSE = 0.7
"""If this share of a run of items is wanted, scoring them all is quicker than picking."""

SMALL_BLOCK = 2**15
"""A larger block keeps its items' sizes only for a scan, since a round reads few of them."""

SCORED_IN_FULL = 20_000
"""Up to this many items, scoring all of them in float64 is cheap enough for any request."""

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


def _kept_sizes(block: Block, name: str, transform: FeatureTransform) -> Floats:
    """A small block's are in float64, so that they do not depend on where in it an item lies."""

    def measure() -> Floats:
        chunks = np.array_split(block.vectors[name], 1 + len(block) // CHUNK)
        wide = map(_in_float64 if len(block) <= SMALL_BLOCK else widened, chunks)
        with np.errstate(all="ignore"):
            return np.hstack([transform.sizes(each) for each in wide])

    return block.kept((name, transform.shape), measure)


def _in_float64(x: Floats) -> Floats:
    return x.astype(np.float64)


def _keeps_sizes(snapshot: Snapshot) -> bool:
    blocks = (held.block for held in snapshot.held)
    return snapshot.is_small and all(len(x) <= SMALL_BLOCK and not x.is_remote for x in blocks)


def vectors_to_score(snapshot: Snapshot, positions: Ints) -> Vectors:
    """`snapshot.vectors`, with the sizes that are kept for a small collection."""

    def sizes(name: str, transform: FeatureTransform) -> Floats:
        kept = [_kept_sizes(held.block, name, transform) for held in snapshot.held]
        return (kept[0] if len(kept) == 1 else np.hstack(kept)).take(positions, 1)

    vectors = snapshot.vectors(positions)
    return Sized(vectors, sizes) if _keeps_sizes(snapshot) else vectors


def _of_block(block: Block, which: Ints | slice, exact: bool, is_sized: bool) -> Vectors:
    widen = _in_float64 if exact else widened
    vectors = {name: widen(x) for name, x in take(block.vectors, which).items()}
    if not is_sized:
        return vectors
    return Sized(vectors, lambda name, transform: _kept_sizes(block, name, transform)[:, which])


def _score_block(
    model: Model, block: Block, missing: Ints, exact: bool, keeps_sizes: bool, known: Floats
) -> None:
    """Writes the scores of rising positions into `known`, and perhaps of some between them."""
    step = CHUNK if exact else min(max(NUMBERS_AT_ONCE // max(model.width, 1), CHUNK), MOST_AT_ONCE)
    is_scan = not (exact or block.is_remote) and len(missing) > len(block) / 2

    def score(start: int) -> None:
        some = missing[start : start + step]
        run = slice(int(some[0]), int(some[-1]) + 1)
        is_dense = len(some) >= DENSE * (run.stop - run.start)
        which = run if is_dense and not block.is_remote else some
        known[which] = quick_scores(model, _of_block(block, which, exact, keeps_sizes or is_scan))

    starts = range(0, len(missing), step)
    for start in starts[:ALONE]:
        score(start)
    for at in range(ALONE, len(starts), 2):  # in pairs, so that a new request soon gets its core
        second_thread.each(score, starts[at : at + 2])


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
    scores = np.empty(len(positions), np.float32)
    for held, span in snapshot.spans:
        first, last = np.searchsorted(positions, [span.start, span.stop])
        if len(local := positions[first:last] - span.start):
            size = len(held.block)
            unknown = partial(np.full, size, np.nan, np.float32)
            known = results.get((key, held.name, exact), 4 * size, unknown)
            missing = local[np.isnan(known[local])]
            _score_block(model, held.block, missing, exact, _keeps_sizes(snapshot), known)
            scores[first:last] = known[local]
    return scores


def against(score: Callable[[Ints, bool], Floats], positions: Ints, cutoff: float | None) -> Floats:
    """The scores of rising positions, as exact as it takes to say which of them reach a cut-off.

    `score` gives those of some positions, either exactly or in float32, which takes half as long.
    Of many items, only the `CHUNK` nearest the cut-off are scored exactly.
    """
    if len(positions) <= SCORED_IN_FULL:
        return score(positions, True)
    scores = score(positions, False)
    if cutoff is not None:
        gaps = np.abs(scores.astype(np.float64) - cutoff)
        near = np.flatnonzero(gaps <= max(np.partition(gaps, CHUNK)[CHUNK], ROUNDING))
        scores[near] = score(positions[near], True)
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
