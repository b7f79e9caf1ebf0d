"""How right and how complete a result is, from a small stratified sample that the user labels.

Matches are rare, so most strata below the cut-off show none, and a textbook interval for each
would allow thousands of matches in the long tail. `match_rates` therefore starts from the search's
probabilities, and lets strata inform each other. docs/results/quality.md measures how often the
intervals hold the truth.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.special import betaincinv

from warmer.learning.arrays import Floats, Ints
from warmer.learning.estimates import match_rates, rank_trend

_SHARE_ABOVE = 0.35  # of the sample
_STRATA_ABOVE = 3
_SAMPLE_PER_STRATUM = 4  # the fewest that justify one more stratum
_RANK_OFFSET = 10  # added to ranks, so that the first few are not a doubling each

_DRAWS = 2000


@dataclass(frozen=True, eq=False)
class Stratum:
    """A run of `population` consecutive ranks, with their mean `probability` of a match.

    `sample` indexes the scores given to `plan`.
    """

    population: int
    above: bool
    sample: Ints
    probability: float


@dataclass(frozen=True, eq=False)
class AuditPlan:
    """The strata, best first. None is empty, and together they hold every item."""

    strata: list[Stratum]


@dataclass(frozen=True)
class Tally:
    """The answers so far for one stratum."""

    population: int
    above: bool
    answered: int
    matches: int
    probability: float | None = None


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    """Precision and recall of the confirmed items plus those above the cut-off; all matches."""

    precision: Interval
    matches: Interval
    recall: Interval


def plan(
    scores: Floats, probabilities: Floats, cutoff: float, size: int, rng: np.random.Generator
) -> AuditPlan:
    """Draws `min(size, n)` of n unlabelled items. A score at the cut-off counts as above it."""
    total = len(scores)
    above = int(np.count_nonzero(scores >= cutoff))
    size_above, size_below = _sizes(above, total - above, size)

    upper = np.linspace(0, above, min(_STRATA_ABOVE, _most_strata(size_above)) + 1)
    start, end = above + _RANK_OFFSET, total + _RANK_OFFSET
    doublings = max(1, int(np.ceil(np.log2(end / start))))
    lower = np.geomspace(start, end, min(doublings, _most_strata(size_below)) + 1) - _RANK_OFFSET

    order = np.argsort(-scores)
    strata = []
    for edges, budget, is_above in ((upper, size_above, True), (lower, size_below, False)):
        members = [order[a:b] for a, b in pairwise(np.unique(np.rint(edges).astype(int)))]
        for index, items in enumerate(members):
            # Equal shares, which suit strata that double; a small one passes on what it cannot use.
            later = members[index + 1 :]
            share = max(-(-budget // (len(later) + 1)), budget - sum(map(len, later)))
            sample = rng.choice(items, min(share, len(items)), replace=False)
            budget -= len(sample)
            strata.append(Stratum(len(items), is_above, sample, float(probabilities[items].mean())))
    return AuditPlan(strata)


def estimate(tallies: Sequence[Tally], confirmed: int, confidence: float = 0.9) -> Estimate:
    """Posterior medians and central intervals, from tallies in the plan's order.

    `confirmed` counts the matches that were labelled before the plan was drawn.
    """
    rng = np.random.default_rng(0)
    tallies = [tally for tally in tallies if tally.population]
    found = np.full(_DRAWS, confirmed)
    missed = np.zeros(_DRAWS, int)
    for tally, rates in zip(tallies, _match_rates(tallies, confirmed, rng), strict=True):
        side = found if tally.above else missed
        side += tally.matches + rng.binomial(tally.population - tally.answered, rates)

    returned = confirmed + sum(tally.population for tally in tallies if tally.above)
    total = found + missed
    precision = _interval(found / returned, confidence) if returned else Interval(0.0, 0.0, 1.0)
    matches = _interval(total, confidence)
    recall = _interval(np.divide(found, total, out=np.ones(_DRAWS), where=total > 0), confidence)
    # As with Jeffreys' interval, a side on which the sample shows no error may have none at all.
    # Otherwise a perfect result would seldom lie in its interval.
    if all(tally.matches == tally.answered for tally in tallies if tally.above):
        precision = replace(precision, high=1.0)
    if not any(tally.matches for tally in tallies if not tally.above):
        recall = replace(recall, high=1.0)
        if any(tally.probability is None for tally in tallies):  # the trend never expects none
            matches = replace(matches, low=_interval(found, confidence).low)
    return Estimate(precision, matches, recall)


def proved_recall(tallies: Sequence[Tally], confirmed: int, confidence: float) -> float:
    """A recall that the answers prove with this confidence, with no help from any probability.

    The share of errors on each side of the cut-off has the bound of Clopper and Pearson (1934).
    Below it, the sample leans towards the better ranks. So the proof assumes only that the ranking
    is no worse than chance there.
    """
    bounds, risk = [], (1 - confidence) / 2
    for is_above in (True, False):
        side = [tally for tally in tallies if tally.above == is_above]
        answered, matches = sum(x.answered for x in side), sum(x.matches for x in side)
        bounding = answered - matches if is_above else matches  # the errors
        errors = (
            betaincinv(bounding + 1, answered - bounding, 1 - risk) if bounding < answered else 1
        )
        left = sum(tally.population for tally in side) - answered
        bounds.append(matches + left * (1 - errors if is_above else errors))
    found = confirmed + bounds[0]
    return float(found / (found + bounds[1])) if found + bounds[1] else 1.0


def provable_recall(above: int, below: int, confirmed: int, size: int, confidence: float) -> float:
    """What `proved_recall` gives at best, for an audit of this size among so many items."""
    size_above, size_below = _sizes(above, below, size)
    best = Tally(above, True, size_above, size_above), Tally(below, False, size_below, 0)
    return proved_recall(best, confirmed, confidence)


def _sizes(above: int, below: int, size: int) -> tuple[int, int]:
    """How many items are drawn from each side of the cut-off."""
    size = min(size, above + below)
    size_above = min(above, max(round(_SHARE_ABOVE * size), size - below))
    return size_above, size - size_above


def _most_strata(sample: int) -> int:
    return max(1, sample // _SAMPLE_PER_STRATUM)


def _match_rates(tallies: Sequence[Tally], confirmed: int, rng: np.random.Generator) -> Floats:
    """Posterior draws (strata, draws)."""
    if not tallies:
        return np.empty((0, _DRAWS))
    edges = _RANK_OFFSET + confirmed + np.cumsum([0, *(tally.population for tally in tallies)])
    log_ranks = np.log(edges[:-1] * edges[1:].astype(float)) / 2
    answered, matches = np.array([(tally.answered, tally.matches) for tally in tallies]).T
    if tallies[0].probability is None:
        return rank_trend.draw(log_ranks, answered, matches, _DRAWS, rng)
    stated = np.array([tally.probability for tally in tallies])
    overall = float(confirmed + stated @ np.diff(edges)) / float(edges[-1])
    return match_rates.draw(stated, overall, log_ranks, answered, matches, _DRAWS, rng)


def _interval(draws: Floats | Ints, confidence: float) -> Interval:
    shares = [0.5, (1 - confidence) / 2, (1 + confidence) / 2]
    return Interval(*map(float, np.quantile(draws, shares, method="inverted_cdf")))
