"""What to expect of each cut-off, and the cut-off that serves a given aim.

The result of a search is its confirmed items plus the unlabelled ones at or above the cut-off. Sums
of probabilities stand in for the counts of matches that are not known. Their ranges come from
a possible truth for each of the curves that the belief holds.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from warmer.backports import cached_property
from warmer.learning.arrays import Bools, Floats, Ints
from warmer.learning.estimates.probabilities import Belief

AMPLE = 0.995
"""The default cut-off goes no lower than it takes to meet a target with this probability."""

LEAST_PRECISION = 0.85
"""A target counts as met only at this expected precision: returning everything would meet any."""

LEAST_PROBABILITY = 0.15
"""No less likely item is a match by default. So where nothing fits, the result is empty."""

MISFIT = 0.5
"""No curve of three numbers fits a search exactly, however many answers it has. So on each side of
a cut-off, the log-odds are taken to be off by an error with this deviation."""

_RANGE = 0.05, 0.95
_RUNS = 64


@dataclass(frozen=True)
class Ranges:
    """Each holds the truth nine times in ten."""

    precision: tuple[float, float]
    recall: tuple[float, float]
    matches: tuple[float, float]


@dataclass(frozen=True)
class Expected:
    """The result's precision and recall, and the number of matches on both sides of the cut-off."""

    precision: float
    recall: float
    matches: float
    range: Ranges


@dataclass(frozen=True, eq=False)
class Outlook:
    """Every result that a cut-off can give, by its depth: how many of the n `scores` it takes in.

    `scores` are the distinct scores of the unlabelled items, best first. `returned` and `found`
    (n + 1,) are the size of each result and the matches expected in it.
    """

    belief: Belief
    scores: Floats
    returned: Floats
    found: Floats

    @classmethod
    def of(
        cls, belief: Belief, confirmed: int, scores: Floats, weights: Floats | None = None
    ) -> Self:
        """If the scores are a sample, `weights` says how many unlabelled items each stands for."""
        distinct, items = np.unique(scores := scores.astype(np.float32), return_counts=True)
        if weights is not None:
            items = np.bincount(distinct.searchsorted(scores), weights)
        distinct, items = distinct[::-1], items[::-1]
        matches = items * belief.calibration.probabilities(distinct)
        returned, found = (np.cumsum(np.append(float(confirmed), x)) for x in (items, matches))
        return cls(belief, distinct, returned, found)

    def depth(self, cutoff: float) -> int:
        return int(np.count_nonzero(self.scores >= np.float32(cutoff)))

    def expected(self, cutoff: float) -> Expected:
        depth = self.depth(cutoff)
        found, matches = self._truths(depth)
        values = self.precisions()[depth], self.recalls()[depth], self.found[-1]
        draws = (
            _share(found, np.full(len(found), self.returned[depth])),
            _share(found, matches),
            matches,
        )
        ranges = (_range(value, each) for value, each in zip(values, draws, strict=True))
        precision, recall, total = map(float, values)
        return Expected(precision, recall, total, Ranges(*ranges))

    def _runs(self, depth: int = 0) -> tuple[Ints, Floats, Floats]:
        """Rising depths with this one, the items between them, and their chances by each curve."""
        steps = np.geomspace(1, len(self.scores) + 1, _RUNS).round().astype(int) - 1
        depths = np.union1d(steps, [depth])
        items = np.diff(self.returned[depths])
        totals = np.cumsum(np.append(0, np.diff(self.returned) * self.scores))
        return depths, items.round(), self.belief.probabilities(np.diff(totals[depths]) / items)

    @cached_property
    def _possible(self) -> tuple[Ints, Floats]:
        """Rising depths, and by each curve a possible truth of `found` at them."""
        depths, items, chances = self._runs()
        matches = np.random.default_rng(0).binomial(items.astype(int), chances)
        return depths, self.returned[0] + np.pad(matches, [(0, 0), (1, 0)]).cumsum(axis=1)

    def _truths(self, depth: int) -> tuple[Floats, Floats]:
        """By each curve, the matches that a result may hold, and that there may be in all."""
        depths, items, chances = self._runs(depth)
        rng, is_within = np.random.default_rng(0), depths[1:] <= depth
        within, beyond = (_matches(items * side, chances, rng) for side in (is_within, ~is_within))
        return self.returned[0] + within, self.returned[0] + within + beyond

    def _depths_for(self, recall: float) -> tuple[Ints, Ints, Floats]:
        """`_possible`, after the column at which each curve's truth reaches this recall."""
        depths, possible = self._possible
        return (possible >= recall * possible[:, -1:]).argmax(axis=1), depths, possible

    def precisions(self) -> Floats:
        """An empty result holds no wrong item, so its precision is 1."""
        return _share(self.found, self.returned)

    def recalls(self) -> Floats:
        return _share(self.found, np.full(len(self.found), self.found[-1]))

    def for_f1(self) -> float:
        """The cut-off of highest expected F1, among those that pass no unlikely item.

        An item raises the expected F1 if its probability is above half of it. That places the
        cut-off between two scores, which matters to a concept, since it goes on to score new items.
        """
        likely = self.depth(self.belief.calibration.score_at(LEAST_PROBABILITY))
        f1 = _share(2 * self.found, self.returned + self.found[-1])[: likely + 1]
        return self._cutoff(int(f1.argmax()), max(float(f1.max()) / 2, LEAST_PROBABILITY))

    def for_recall(self, recall: float) -> float:
        """The cut-off of the smallest result that is expected to have this recall."""
        return self._cutoff(_first(self.recalls() >= recall))

    def for_precision(self, precision: float) -> float:
        """The cut-off of the largest result that is expected to have this precision."""
        return self._cutoff(len(self.scores) - _first(self.precisions()[::-1] >= precision))

    def by_default(self, target_recall: float | None) -> float:
        """With a target, the result grows towards it for as long as it stays precise."""
        if target_recall is None:
            return self.for_f1()
        columns, depths, _ = self._depths_for(target_recall)
        ample = self._cutoff(int(depths[int(np.quantile(columns, AMPLE, method="higher"))]))
        return min(self.for_f1(), max(ample, self.for_precision(LEAST_PRECISION)))

    def chance_of(self, recall: float, cutoff: float) -> float:
        found, matches = self._truths(self.depth(cutoff))
        return float(np.mean(found >= recall * matches))

    def labels_needed(self, recall: float) -> Floats:
        """By each curve, how many labels it takes to have this recall in a precise result.

        Each wrong item that is labelled leaves the result, which raises its precision. The labels
        are taken to teach nothing.
        """
        columns, depths, possible = self._depths_for(recall)
        found = possible[np.arange(len(columns)), columns]
        needed: Floats = np.maximum(self.returned[depths[columns]] - found / LEAST_PRECISION, 0)
        return needed

    def _cutoff(self, depth: int, probability: float = 0.5) -> float:
        """Of the float32 cut-offs that give this depth, the nearest to `probability`."""
        cutoff = np.float32(self.belief.calibration.score_at(probability))
        if depth < len(self.scores):
            cutoff = max(cutoff, np.nextafter(self.scores[depth], np.float32(np.inf)))
        return float(min(cutoff, self.scores[depth - 1]) if depth else cutoff)


def _matches(items: Floats, chances: Floats, rng: np.random.Generator) -> Ints:
    """A draw (k,) of how many match in all, of runs of `items` (n,) with `chances` (k, n).

    It is one binomial with about the same mean and variance as the sum of the runs' binomials.
    """
    odds = chances * rng.lognormal(0, MISFIT, (len(chances), 1))
    chances = odds / (odds + (1 - chances))
    mean, squares = chances @ items, np.square(chances) @ items
    trials = np.minimum(np.ceil(mean**2 / np.maximum(squares, 1e-300)), items.sum())
    drawn: Ints = rng.binomial(trials.astype(int), np.minimum(mean / np.maximum(trials, 1), 1))
    return drawn


def _range(value: float, draws: Floats) -> tuple[float, float]:
    low, high = np.quantile(draws, _RANGE, method="inverted_cdf")
    return float(min(low, value)), float(max(high, value))


def roughly(number: float) -> int:
    """To two significant digits, which is as much as any of these estimates is worth."""
    return round(float(f"{number:.2g}"))


def _share(part: Floats, whole: Floats) -> Floats:
    shares: Floats = np.divide(part, whole, out=np.ones(len(part)), where=whole > 0)
    return shares


def _first(holds: Bools) -> int:
    return int(holds.argmax())
