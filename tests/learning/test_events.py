"""Events from parts, their possible counts, and sets that are unlike what is known."""

import numpy as np
import pytest
from scipy.special import expit

from warmer.learning.estimates import events, novelty
from warmer.learning.estimates.probabilities import Belief, Calibration


def test_parts_that_overlap_touch_or_lie_within_the_gap_are_one_event():
    spans = [(20, 25), (0, 12), (2, 3), (12.005, 14), (16, 17)]
    assert events.runs(spans, 0) == [[1, 2, 3], [4], [0]]
    assert events.runs(spans, 2) == [[1, 2, 3, 4], [0]]


@pytest.mark.parametrize("gap", [0, 3])
def test_the_peaks_give_the_events_of_every_cutoff(gap):
    rng = np.random.default_rng(0)
    starts, scores = rng.uniform(0, 300, 120), rng.integers(0, 25, 120).tolist()
    spans = list(zip(starts, starts + rng.exponential(3, 120), strict=True))
    peaks = list(events.peaks(spans, scores, gap))
    for cutoff in range(26):
        passing = [span for span, score in zip(spans, scores, strict=True) if score >= cutoff]
        counted = sum(scores[best] >= cutoff > saddle for best, saddle in peaks)
        assert counted == len(events.runs(passing, gap))


def test_a_peak_counts_by_its_chance_less_that_of_its_saddle():
    belief = Belief(Calibration(0, 1, 0, 1, 0), np.tile([0.0, 1, 0], (4000, 1)))
    tops, saddles = np.array([np.inf, np.inf, 1, -np.inf]), np.array([-np.inf, 2, -1, -np.inf])
    truths = events.possible_counts(belief, tops, saddles, np.arange(4), 5)
    wanted = [1, 1 - expit(2), expit(1) - expit(-1), 0, 0]
    assert truths.mean(axis=0) == pytest.approx(wanted, abs=0.02)


@pytest.mark.parametrize(("distance", "dim"), [("euclidean", 4), ("cosine", 64), ("chi2", 16)])
def test_only_sets_from_elsewhere_are_unlike(distance, dim):
    rng = np.random.default_rng(0)
    here, there = rng.uniform(1, 4, (2, dim))

    def around(centre, size):
        return {"v": centre * rng.uniform(0.9, 1.1, (size, dim))}

    known = novelty.Known.of({"v": distance}, around(here, 300), np.eye(300, dtype=bool))
    sizes = [5, 6, 20, 64] * 25
    sets = np.repeat(np.arange(100), sizes)
    assert not len(novelty.unlike_sets(known.strangeness(around(here, len(sets))), sets))
    unlike = novelty.unlike_sets(known.strangeness(around(there, len(sets))), sets)
    assert unlike.tolist() == [at for at, size in enumerate(sizes) if size >= novelty.FEWEST_TESTED]


def test_copies_of_known_items_are_not_strange():
    vectors = {"v": np.random.default_rng(0).normal(size=(10, 8)).repeat(10, axis=0)}
    known = novelty.Known.of({"v": "euclidean"}, vectors, np.eye(100, dtype=bool))
    assert not known.strangeness(vectors).any()
