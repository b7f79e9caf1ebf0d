"""What to expect of each cut-off, and the cut-off that serves a given aim.

The result of a search is its confirmed items plus the unlabelled ones at or above the cut-off. Sums
of probabilities stand in for the counts of matches that are not known.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from warmer.learning.arrays import Bools, Floats
from warmer.learning.estimates.probabilities import Calibration

CAUTION = 1.5
"""A recall target must hold even if this many times the expected matches lie below the cut-off."""

LEAST_PRECISION = 0.85
"""A target counts as met only at this expected precision: returning everything would meet any."""


@dataclass(frozen=True)
class Expected:
    """The result's precision and recall, and the number of matches on both sides of the cut-off."""

    precision: float
    recall: float
    matches: float

    def in_words(self) -> str:
        return (
            f"Expect a recall of {self.recall:.0%} at a precision of {self.precision:.0%}, "
            f"out of about {roughly(self.matches):,} matches."
        )


@dataclass(frozen=True, eq=False)
class Outlook:
    """Every result that a cut-off can give, by its depth: how many of the n `scores` it takes in.

    `scores` are the distinct scores of the unlabelled items, best first. `returned` and `found`
    (n + 1,) are the size of each result and the matches expected in it.
    """

    calibration: Calibration
    scores: Floats
    returned: Floats
    found: Floats

    @classmethod
    def of(
        cls, calibration: Calibration, confirmed: int, scores: Floats, weights: Floats | None = None
    ) -> Self:
        """If the scores are a sample, `weights` says how many unlabelled items each stands for."""
        distinct, group = np.unique(scores.astype(np.float32), return_inverse=True)
        distinct, items = distinct[::-1], np.bincount(group, weights)[::-1]
        matches = items * calibration.probabilities(distinct)
        returned, found = (np.cumsum(np.append(float(confirmed), x)) for x in (items, matches))
        return cls(calibration, distinct, returned, found)

    def expected(self, cutoff: float) -> Expected:
        depth = int(np.count_nonzero(self.scores >= np.float32(cutoff)))
        precision, recall = float(self.precisions()[depth]), float(self.recalls()[depth])
        return Expected(precision, recall, float(self.found[-1]))

    def precisions(self) -> Floats:
        """An empty result holds no wrong item, so its precision is 1."""
        return _share(self.found, self.returned)

    def recalls(self, caution: float = 1.0) -> Floats:
        return _share(self.found, self.found + caution * (self.found[-1] - self.found))

    def for_f1(self) -> float:
        """The cut-off of highest expected F1.

        An item raises the expected F1 if its probability is above half of it. That places the
        cut-off between two scores, which matters to a concept, since it goes on to score new items.
        """
        f1 = _share(2 * self.found, self.returned + self.found[-1])
        return self._cutoff(int(f1.argmax()), float(f1.max()) / 2)

    def for_recall(self, recall: float, caution: float = 1.0) -> float:
        """The cut-off of the smallest result that is expected to have this recall."""
        return self._cutoff(_first(self.recalls(caution) >= recall))

    def for_precision(self, precision: float) -> float:
        """The cut-off of the largest result that is expected to have this precision."""
        return self._cutoff(len(self.scores) - _first(self.precisions()[::-1] >= precision))

    def by_default(self, target_recall: float | None) -> float:
        """With a target, the result grows to meet it, and with `CAUTION` if precision allows."""
        if target_recall is None:
            return self.for_f1()
        cautious = max(self.for_recall(target_recall, CAUTION), self.for_precision(LEAST_PRECISION))
        return min(self.for_f1(), self.for_recall(target_recall), cautious)

    def labels_needed(self, target_recall: float) -> int:
        """How many of the best items must be labelled before the target is met, or 0 if it is.

        Each wrong item that is labelled leaves the result, which raises its precision. The labels
        are spent from the cut-off upwards, where wrong items are commonest, and teach nothing.
        """
        depth = _first(self.recalls(CAUTION) >= target_recall)
        wrong = (self.returned - self.found)[: depth + 1]
        allowed = self.found[depth] * (1 / LEAST_PRECISION - 1)
        if wrong[-1] <= allowed:
            return 0
        kept = np.interp(allowed, wrong, self.returned[: depth + 1])
        return int(np.ceil(self.returned[depth] - kept))

    def _cutoff(self, depth: int, probability: float = 0.5) -> float:
        """Of the float32 cut-offs that give this depth, the nearest to `probability`."""
        cutoff = np.float32(self.calibration.score_at(probability))
        if depth < len(self.scores):
            cutoff = max(cutoff, np.nextafter(self.scores[depth], np.float32(np.inf)))
        return float(min(cutoff, self.scores[depth - 1]) if depth else cutoff)


def roughly(number: float) -> int:
    """To two significant digits, which is as much as any of these estimates is worth."""
    return round(float(f"{number:.2g}"))


def _share(part: Floats, whole: Floats) -> Floats:
    shares: Floats = np.divide(part, whole, out=np.ones(len(part)), where=whole > 0)
    return shares


def _first(holds: Bools) -> int:
    return int(holds.argmax())
