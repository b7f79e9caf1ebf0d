"""The batch strategies, by name."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from warmer.learning.arrays import Bools, Ints, stack, take
from warmer.learning.copies import near_copies
from warmer.learning.selection import Selection
from warmer.learning.strategies import auto, bmal, kqbc, mqactive, simple

Strategy = Callable[[Selection], Ints]

STRATEGIES: dict[str, Strategy] = {
    "auto": auto.select,
    "mqactive": mqactive.select,
    "svmactive": simple.smallest_margin,
    "kqbc": kqbc.select,
    "bmal": bmal.select,
    "random": simple.random,
    "top": simple.top,
}


def choose(name: str, selection: Selection) -> Ints:
    """`min(size, n)` distinct indexes into the pool, with near-copies only if nothing else is left.

    The strategy sees the pool without its near-copies, and only when that leaves it a choice.
    """
    if not (selection.size and len(selection.scores)):
        return np.arange(0)
    is_original = _originals(selection)
    originals = np.flatnonzero(is_original)
    if len(originals) <= selection.size:
        return np.concatenate([originals, np.flatnonzero(~is_original)])[: selection.size]
    narrowed = replace(
        selection,
        pool=take(selection.pool, originals),
        scores=selection.scores[originals],
        at_random=int(is_original[len(is_original) - selection.at_random :].sum()),
    )
    return originals[STRATEGIES[name](narrowed)]


def _originals(selection: Selection) -> Bools:
    """The pool's items that copy neither a labelled item nor an earlier original."""
    profile, feedback, pool = selection.profile, selection.feedback, selection.pool
    labelled = stack([feedback.positive, feedback.negative])
    originals = np.logical_not(near_copies(profile, pool, labelled).any(axis=1))
    copies_earlier = np.tril(near_copies(profile, pool, pool), -1)
    for item in np.flatnonzero(copies_earlier.any(axis=1)):
        originals[item] &= not (copies_earlier[item] & originals).any()
    return originals
