"""The answers to what Warmer itself has asked, in batches and in audits.

Labels that people bring say little about how many items match, since people bring what they have
found. But Warmer picks what it asks without knowing the answer. So the share of matches among asked
items of some score is a fair measure of the probability at that score. The score must be the one
that the item had when it was asked: once its kind is followed up, it no longer looks a surprise.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from warmer.learning.arrays import Floats

Way = Literal["chosen", "scouted", "drawn", "audited"]
"""How an item came to be asked: a strategy chose it, it stood for an unlabelled part of the
collection, or it was drawn at random for a batch or for an audit."""

LEVELS = 0.05 * np.sinh(np.linspace(-3.7, 4.7, 29))
"""Answers are tallied at these scores, in the unit of `Evidence`."""

AGES = np.array([0.2, 0.5, 1.0, 2.0])
"""And by how often the labels have doubled since, because the scores' meaning drifts."""

ORDINARY = 0.2
"""Below this score, in the unit of `Evidence`, a match is a surprise."""

_ROWS: dict[Way, int] = {"chosen": 0, "scouted": 1, "drawn": 2, "audited": 2}
_LABELS_OFFSET = 10


class Answer(NamedTuple):
    """`level` is the item's score in the unit of `Evidence`, when the search had `labels`."""

    way: Way
    level: float
    labels: int
    matches: bool
    weight: float = 1.0


def tallies(answers: Sequence[Answer], labels: int) -> Floats:
    """The weights of matches and of others, by way, age and level: (2, 3, ages, levels)."""
    counts = np.zeros((2, 3, len(AGES) + 1, len(LEVELS) + 1))
    if answers:
        ways, levels, then, matches, weights = zip(*answers, strict=True)
        doublings = np.log2((labels + _LABELS_OFFSET) / (np.array(then) + _LABELS_OFFSET))
        cells = (
            1 - np.array(matches, int),
            [_ROWS[way] for way in ways],
            AGES.searchsorted(doublings),
        )
        higher, places = np.modf(np.interp(levels, LEVELS, range(len(LEVELS))))
        np.add.at(counts, (*cells, places.astype(int)), weights * (1 - higher))
        np.add.at(counts, (*cells, places.astype(int) + 1), weights * higher)
    return counts[..., :-1]


class Exploration(NamedTuple):
    """How many items batches have asked far from the matches, and how many of those matched."""

    asked: int = 0
    surprises: int = 0

    @classmethod
    def of(cls, answers: Sequence[Answer]) -> "Exploration":
        far = [x.matches for x in answers if x.way in ("scouted", "drawn") and x.level < ORDINARY]
        return cls(len(far), sum(far))
