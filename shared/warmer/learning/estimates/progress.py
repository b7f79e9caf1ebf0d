"""Whether more labels will help, judged by how much the last ones changed the best results."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np

from warmer.learning.arrays import Ints

ROUND_LABELS = 10
"""The fewest labels that count as a round. One label seldom moves a ranking, settled or not."""

ROUNDS = 3
"""How many of the latest rounds the stability covers."""

DEPTH = 100
"""How many of the best items are compared from one round to the next."""

SETTLED = 0.93
"""The stability at which stopping is advised. docs/results/quality.md shows the trade-off."""

FEW_MATCHES = 0.1
"""If no more than this share of the latest rounds' labels matched, few matches seem to be left."""

_FEWEST_OF_A_KIND = 3


@dataclass(frozen=True)
class Progress:
    """`history` holds the share of the best items that each recent round kept, oldest first.

    `stability` is its mean, or None before there are two models to compare.
    """

    stability: float | None
    history: list[float]
    advice: Literal["start", "continue", "stop"]
    reason: str


def assess(
    tops: Sequence[Ints], rounds: Sequence[tuple[int, int]], settled: float = SETTLED
) -> Progress:
    """Advice from the best `DEPTH` items after each of the last `ROUNDS` + 1 rounds, oldest first.

    Each top is best first and includes the labelled items, so that confirming a result does not
    count as a change. `rounds` holds the (positives, negatives) that each round added; those
    before the last `ROUNDS` may be summed into one.
    """
    history = _kept(tops, DEPTH)
    stability = float(np.mean(history)) if history else None
    positives = sum(yes for yes, _ in rounds)
    negatives = sum(no for _, no in rounds)
    found = sum(yes for yes, _ in rounds[-ROUNDS:])
    labels = sum(yes + no for yes, no in rounds[-ROUNDS:])

    if not positives:
        return Progress(stability, history, "start", "Mark an item that matches what you want.")
    if stability is None or len(history) < ROUNDS:
        reason = "It is too early to tell. Label a few more rounds."
    elif positives < _FEWEST_OF_A_KIND:
        reason = "Few matches are known. More examples should help, if there are any."
    elif negatives < _FEWEST_OF_A_KIND:
        reason = "Mark some wrong items too, to show where the matches end."
    elif stability >= settled:
        reason = (
            f"The last {ROUNDS} rounds kept {stability:.0%} of the best results each. "
            "More labels will change little."
        )
        return Progress(stability, history, "stop", reason)
    # With few matches, most of the top is wrong items, whose order never settles.
    elif (
        0 <= found <= FEW_MATCHES * labels
        and np.mean(_kept(tops, min(positives, DEPTH))) >= settled
    ):
        reason = (
            f"{found or 'None'} of the last {labels} labels matched, and the very best results are "
            "steady. More labels will find few matches."
        )
        return Progress(stability, history, "stop", reason)
    else:
        reason = f"Each round still changes about {1 - stability:.0%} of the best results."
    return Progress(stability, history, "continue", reason)


def _kept(tops: Sequence[Ints], depth: int) -> list[float]:
    """The share of the best `depth` that each of the latest rounds kept."""
    shares = []
    for before, after in pairwise(top[:depth] for top in tops[-ROUNDS - 1 :]):
        longer = max(len(before), len(after))
        shares.append(len(np.intersect1d(before, after)) / longer if longer else 1.0)
    return shares
