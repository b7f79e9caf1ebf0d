"""What a sentence's words add to the scores of the items that have them.

An item's share is the part of the sentence that it holds, with rare words counting most. Its lift
rises with that share, and is added to the log-odds that its vectors give it. An item that holds
most of the sentence is also a likely match whatever its vectors are.

Unlike a boost, the lift is part of the score, so the cut-off, counts and exports follow it.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from pydantic import BaseModel
from scipy.special import logit

from warmer.learning.arrays import Floats, Ints
from warmer.learning.estimates.probabilities import UNTAUGHT_ONE_IN, Belief, Calibration
from warmer.storage.segments import texts
from warmer.storage.segments.blocks import Block

FIELDS = {"speech": 1.0, "caption": 0.95, "keywords": 0.95, "place": 0.95}
"""What a word counts in each. All parts have their file's caption, so one that says it leads."""

OTHER_FORM = 0.85
"""What "barks" counts for "bark"."""

MOST_LIFT = 6.0
"""That of a whole sentence, which makes any item a match about nine times in ten."""

LEAST_SHARE = 1 / 3
GOOD_LIFT = 2.3
"""From here on, words alone give more than `LEAST_PROBABILITY`. That is a share of 0.62."""

Held = tuple[Ints, Floats]
"""The rising positions in a block that hold a piece of a sentence, and what it counts in each."""


def having_words(fields: Sequence[str]) -> dict[str, Any]:
    """A filter that passes the items with a text in one of these fields."""
    return {"$or": [{field: {"$prefix": ""}} for field in fields]}


def held_in(block: Block, fields: Sequence[str], piece: str) -> Held:
    counts = np.zeros(len(block), np.float32)
    for field in fields:
        found = texts.holders(block.indexed(), field, piece)
        for positions, worth in zip(found, (1, OTHER_FORM), strict=True):
            counts[positions] = np.maximum(counts[positions], FIELDS[field] * worth)
    positions = np.flatnonzero(counts)
    return positions, counts[positions]


class Wording(BaseModel):
    """All that lifts depend on, besides an item's own words. Jobs and cursors store it.

    `wanted` has the share of each piece of the sentence, and `unwanted` the same for each sentence
    of `without`. `trust` falls as labels contradict the words.
    """

    fields: list[str]
    wanted: dict[str, float]
    unwanted: list[dict[str, float]] = []
    trust: float = 1

    def strengths(self, size: int, held: Callable[[str], Held]) -> Floats:
        """From 0 to 1, for each of a block's items."""

        def shares_of(sentence: Mapping[str, float]) -> Floats:
            shares = np.zeros(size, np.float32)
            for piece, share in sentence.items():
                positions, counts = held(piece)
                shares[positions] += share * counts
            return shares

        shares = shares_of(self.wanted)
        for sentence in self.unwanted:
            shares *= 1 - shares_of(sentence)
        return np.where(shares >= LEAST_SHARE, shares**2, 0)

    def lifts(self, strengths: Floats) -> Floats:
        return MOST_LIFT * self.trust * strengths

    def lifts_in(self, block: Block) -> Floats:
        return self.lifts(self.strengths(len(block), partial(held_in, block, self.fields)))


class KeptWording(Wording):
    """A concept's. `curve` is the one by which its session turned lifts into scores."""

    curve: Calibration


def lifted(calibration: Calibration, scores: Floats, lifts: Floats) -> Floats:
    is_good = lifts >= GOOD_LIFT
    # Lower log-odds would be clipped, and beside a good lift they count for nothing.
    scores = np.where(is_good, np.maximum(scores, calibration.score_at(1e-9)), scores)
    own = logit(calibration.probabilities(scores))
    by_words = np.where(is_good, np.logaddexp(0, -np.log(UNTAUGHT_ONE_IN) - own), 0)
    return calibration.shifted(scores, lifts + by_words)


def by_words_alone(items: int) -> Belief:
    """Where vectors say nothing yet, a score is the log-odds above those of one item among all."""
    curve = -float(np.log(items + UNTAUGHT_ONE_IN)), 1.0, 0.0
    return Belief(Calibration(0.0, 1.0, *curve), np.array([curve]))
