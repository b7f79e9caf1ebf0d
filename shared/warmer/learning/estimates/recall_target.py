"""Whether a search has met its recall target, and what meeting it would still cost.

The rule is a Bayesian form of QuantCI (Yang, Lewis and Frieder 2021): the recall is a ratio of sums
of probabilities, and must reach the target by most of the curves that the answers leave in play.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from warmer.learning.estimates.answers import Answer
from warmer.learning.estimates.cutoffs import LEAST_PRECISION, Outlook, roughly

LEAST_SURE, SUREST = 0.9, 0.99
"""A target is met if a precise result has it with a chance as high as the target itself, within
these bounds: whoever asks for more also wants to be surer."""

OWED_PER_MATCH, LEAST_OWED, MOST_OWED = 0.8, 50, 150
"""How many items must be asked away from the matches, since other kinds of match may lie there."""

JUDGED_AFTER = 100
"""No target is called out of reach with fewer labels, since the ranking still improves quickly."""

DEAR_PER_MATCH, DEAR_LABELS, HOPEFUL = 5, 500, 0.1
"""A target is out of reach if it takes more further labels than both of the first two allow, by all
but this share of the curves."""

CAUTIOUS = 0.8
"""The labels that are said to be needed suffice by this share of the curves."""


@dataclass(frozen=True)
class Target:
    """`explored` is the share of the owed exploration that has been answered."""

    recall: float
    met: bool
    out_of_reach: bool
    chance: float
    labels_needed: int
    explored: float


class Counts(NamedTuple):
    """A search's labels, the positives among them, and how many more it may hold."""

    labels: int
    positives: int
    room: int


def owed_exploration(positives: int) -> int:
    return min(max(round(OWED_PER_MATCH * positives), LEAST_OWED), MOST_OWED)


def _sure(target: float) -> float:
    return min(max(target, LEAST_SURE), SUREST)


def judge(
    target: float, outlook: Outlook, cutoff: float, answers: Sequence[Answer], counts: Counts
) -> Target:
    """`cutoff` is the default one."""
    unlabelled = round(outlook.returned[-1] - outlook.returned[0])
    chance = outlook.chance_of(target, max(cutoff, outlook.for_precision(LEAST_PRECISION)))
    costs = outlook.labels_needed(target)
    owed = owed_exploration(counts.positives)
    explored = min(sum(each.way != "chosen" for each in answers), owed)
    to_rank = 0 if chance >= _sure(target) else max(round(float(np.quantile(costs, CAUTIOUS))), 1)
    needed = min(to_rank + owed - explored, unlabelled)
    affordable = min(max(DEAR_PER_MATCH * outlook.found[-1], DEAR_LABELS), counts.room)
    is_dear = counts.labels >= JUDGED_AFTER and np.quantile(costs, HOPEFUL) > affordable
    is_lost = bool(needed and (is_dear or counts.room <= 0))
    return Target(target, not needed, is_lost, chance, needed, explored / owed)


def explain(target: Target, room: int) -> str:
    """The reason for the advice, for people."""
    aim = f"The target of {100 * target.recall:g}%"
    cost = f"about {roughly(target.labels_needed):,} more labels"
    if target.met:
        return f"{aim} is met, by an estimate that only an audit can prove."
    if target.out_of_reach:
        limit = f", and the session has room for {room:,}" if target.labels_needed > room else ""
        return (
            f"{aim} looks out of reach: it would take {cost}{limit}. "
            "Settle for less, or try features that tell the matches apart better."
        )
    if target.chance < _sure(target.recall):
        return f"{aim} is not assured yet: its chance is {target.chance:.0%}. Label more batches."
    return (
        f"{aim} seems met for the kinds of match seen so far, but other kinds may lie where "
        f"nothing is labelled. Batches will look there, with {cost}."
    )
