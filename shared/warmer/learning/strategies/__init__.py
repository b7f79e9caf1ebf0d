"""The strategies, which choose the batch of items that a user should label next.

Each is one file with a function `select`, and one line of `STRATEGIES`. It is given a `request`,
and chooses from that request's `shortlist`. `published` and `version_space` hold what the papers'
strategies share, and `covariance` what the others do. `exploring` fills a part of each batch of
`auto`. They may import all of `learning` but `evaluation`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from warmer.learning.arrays import Bools, Ints, stack
from warmer.learning.estimates.answers import Way
from warmer.learning.near_copies import near_copies
from warmer.learning.strategies import auto, bmal, exploring, kqbc, mqactive, random, svmactive, top
from warmer.learning.strategies.request import BatchRequest

Strategy = Callable[[BatchRequest], Ints]

STRATEGIES: dict[str, Strategy] = {
    "auto": auto.select,
    "mqactive": mqactive.select,
    "svmactive": svmactive.select,
    "kqbc": kqbc.select,
    "bmal": bmal.select,
    "random": random.select,
    "top": top.select,
}


class Batch(NamedTuple):
    """Indexes into the shortlist, and how each came to be asked."""

    items: Ints
    ways: list[Way]


def choose(name: str, request: BatchRequest) -> Batch:
    """`min(size, n)` distinct items of the shortlist of n.

    The strategy sees the shortlist without its near-copies. If that leaves no more than a batch,
    the strategy is not asked, and near-copies fill the batch up.
    """
    if not (request.size and len(request.scores)):
        return Batch(np.arange(0), [])
    is_original = _originals(request)
    rows = np.flatnonzero(is_original)
    if len(rows) <= request.size:
        items = np.concatenate([rows, np.flatnonzero(~is_original)])[: request.size]
        return Batch(items, ["chosen" for _ in items])
    far = (
        rows[exploring.select(request.narrowed(rows, request.size))] if name == "auto" else rows[:0]
    )
    rows, size = np.setdiff1d(rows, far), request.size - len(far)
    near = rows[STRATEGIES[name](request.narrowed(rows, size))] if size else rows[:0]
    ways: list[Way] = ["drawn" if name == "random" else "chosen" for _ in near]
    ways += ["scouted" if place else "drawn" for place in range(len(far))]
    return Batch(np.concatenate([near, far]), ways)


def _originals(request: BatchRequest) -> Bools:
    """Whether each shortlisted item copies neither a labelled item nor an earlier original."""
    profile, feedback, shortlist = request.profile, request.feedback, request.shortlist
    labelled = stack([feedback.positive, feedback.negative])
    originals = np.logical_not(near_copies(profile, shortlist, labelled).any(axis=1))
    copies = near_copies(profile, shortlist, shortlist)
    np.fill_diagonal(copies, False)
    for item in np.flatnonzero(copies.any(axis=1)):
        originals[item] &= not (copies[item, :item] & originals[:item]).any()
    return originals
