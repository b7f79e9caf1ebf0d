"""Joining the parts of a file into events, and how many events there truly are.

The parts of one call overlap, so their chances must not be added up. Instead the cut-off is thought
of as falling: an event appears at a peak of the scores, and lasts until the saddle at which it runs
into a better one. The chance that a peak is an event of its own is then the probability at the peak
less that at the saddle. These pairs are the persistence of the scores' superlevel sets.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from math import inf

import numpy as np
from scipy.sparse import csr_array

from warmer.learning.arrays import Floats, Ints
from warmer.learning.estimates.probabilities import Belief

Span = tuple[float, float]
"""A start and an end, in seconds."""

ROUNDING_SECONDS = 0.01
_CHUNK = 4096


def runs(spans: Sequence[Span], gap: float) -> list[list[int]]:
    """The indexes of each event's parts, in the order of time. They are at most `gap` apart."""
    events: list[list[int]] = []
    reach = -inf
    for part in sorted(range(len(spans)), key=lambda index: spans[index][0]):
        start, end = spans[part]
        if start > reach:
            events.append([])
        events[-1].append(part)
        reach = max(reach, end + gap + ROUNDING_SECONDS)
    return events


def peaks(
    spans: Sequence[Span], scores: Sequence[float], gap: float
) -> Iterator[tuple[int, float]]:
    """The best part of each event that any cut-off gives, and the score of its saddle, or -inf."""
    starts: list[float] = []
    reaches: list[float] = []
    bests: list[int] = []
    for part in sorted(range(len(spans)), key=lambda index: -scores[index]):
        start, reach = spans[part][0], spans[part][1] + gap + ROUNDING_SECONDS
        touched = slice(bisect_left(reaches, start), bisect_right(starts, reach))
        best = max(bests[touched], key=scores.__getitem__, default=part)
        yield from ((other, scores[part]) for other in bests[touched] if other != best)
        starts[touched] = [min([start, *starts[touched]])]
        reaches[touched] = [max([reach, *reaches[touched]])]
        bests[touched] = [best]
    yield from ((best, -inf) for best in bests)


def _chances(belief: Belief, scores: Floats) -> Floats:
    """By each curve: (k, n). What a person has decided has an infinite score."""
    is_open = np.isfinite(scores)
    chances = np.tile((scores > 0).astype(float), (len(belief.curves), 1))
    chances[:, is_open] = belief.probabilities(scores[is_open])
    return chances


def possible_counts(
    belief: Belief, tops: Floats, saddles: Floats, groups: Ints, count: int
) -> Floats:
    """By each curve, a possible truth of the events in each of `count` groups: (k, count).

    `tops`, `saddles` and `groups` (n,) describe the peaks.
    """
    rng, truths = np.random.default_rng(0), np.zeros((len(belief.curves), count))
    members = csr_array((np.ones(len(tops)), (range(len(tops)), groups)), (len(tops), count))
    for start in range(0, len(tops), _CHUNK):
        some = slice(start, start + _CHUNK)
        chances = _chances(belief, tops[some]) - _chances(belief, saddles[some])
        truths += (rng.random(chances.shape) < chances) @ members[some]
    return truths
