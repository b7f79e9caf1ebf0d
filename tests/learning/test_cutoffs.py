import numpy as np
import pytest
import scipy.stats
from scipy.special import expit, logit

from warmer.learning.estimates import cutoffs, recall_target
from warmer.learning.estimates.answers import Answer
from warmer.learning.estimates.cutoffs import LEAST_PRECISION, LEAST_PROBABILITY, Outlook
from warmer.learning.estimates.probabilities import Belief, Calibration

LOG_ODDS = Calibration(centre=0, spread=1, offset=0, slope=1, bend=0)


def outlook(confirmed, probabilities, weights=None, doubt=0):
    """The scores are log-odds, which may all be off by up to `doubt`."""
    curves = np.column_stack([np.linspace(-doubt, doubt, 2000), np.ones(2000), np.zeros(2000)])
    scores = logit(np.array(probabilities, float))
    return Outlook.of(Belief(LOG_ODDS, curves), confirmed, scores, weights)


def taken(of, cutoff):
    return of.returned[np.count_nonzero(of.scores >= np.float32(cutoff))] - of.returned[0]


def test_expectations_are_sums_of_probabilities():
    expected = outlook(2, [0.9, 0.6, 0.25, 0.25]).expected(0)
    assert expected.matches == pytest.approx(4)
    assert (expected.precision, expected.recall) == pytest.approx((3.5 / 4, 3.5 / 4))


def test_a_weight_counts_as_so_many_items():
    weighted, plain = outlook(1, [0.8, 0.1], [1, 30]), outlook(1, [0.8, *[0.1] * 30])
    np.testing.assert_allclose(weighted.found, plain.found)
    np.testing.assert_allclose(weighted.returned, plain.returned)


@pytest.mark.parametrize("seed", range(20))
def test_each_cutoff_is_the_one_that_trying_them_all_finds(seed):
    rng = np.random.default_rng(seed)
    confirmed, size = rng.integers(4), rng.integers(1, 40)
    p = rng.beta(0.5, 1, size).clip(0.02, 0.98).round(1).clip(0.01, 0.99)  # with ties
    results = [p[p >= least] for least in [2, *np.unique(p)[::-1]]]
    sizes = np.array([len(each) for each in results])
    found, total = confirmed + np.array([each.sum() for each in results]), confirmed + p.sum()
    precise = found >= 0.777 * (confirmed + sizes)
    of = outlook(confirmed, p)
    f1 = np.where(sizes <= sum(p >= LEAST_PROBABILITY), found / (confirmed + sizes + total), -1)
    assert taken(of, of.for_f1()) == sizes[f1.argmax()]
    assert taken(of, of.for_recall(0.777)) == sizes[found >= 0.777 * total].min()
    assert taken(of, of.for_precision(0.777)) == sizes[precise].max()
    assert taken(of, of.for_recall(1)) == size


def test_with_nothing_left_the_cutoff_is_where_a_match_is_as_likely_as_not():
    assert outlook(5, []).for_f1() == pytest.approx(0, abs=1e-3)
    assert outlook(5, []).expected(0).recall == 1


def test_ranges_are_those_of_the_binomial_when_the_curve_is_sure(monkeypatch):
    monkeypatch.setattr(cutoffs, "MISFIT", 0)
    ranges = outlook(10, [0.8] * 50 + [0.02] * 1000).expected(0).range
    right = scipy.stats.binom(50, 0.8)
    assert ranges.precision == pytest.approx((10 + right.ppf([0.05, 0.95])) / 60, abs=0.02)
    total = np.convolve(right.pmf(range(51)), scipy.stats.binom(1000, 0.02).pmf(range(99)))
    assert ranges.matches == pytest.approx(10 + total.cumsum().searchsorted([0.05, 0.95]), abs=1)


def test_ranges_are_those_of_the_sum_when_the_items_have_unlike_chances(monkeypatch):
    monkeypatch.setattr(cutoffs, "MISFIT", 0)
    chances = np.repeat([0.99, 0.9, 0.5, 0.05, 0.001], [60, 30, 20, 100, 2000])
    exact = np.random.default_rng(0).binomial(1, chances, (4000, len(chances))).sum(axis=1)
    bounds = outlook(0, chances).expected(0).range.matches
    assert bounds == pytest.approx(np.quantile(exact, [0.05, 0.95]), abs=1.5)


def test_a_range_allows_for_a_curve_that_does_not_fit():
    bounds = outlook(0, [0.1], [10**6]).expected(0).range.matches
    errors = scipy.stats.norm(0, cutoffs.MISFIT).ppf([0.05, 0.95])
    assert bounds == pytest.approx(10**6 * expit(logit(0.1) + errors), rel=0.03)


def test_doubt_about_the_curve_widens_the_ranges():
    sure, unsure = (outlook(10, [0.02] * 1000, doubt=x).expected(0).range for x in (0, 2))
    assert unsure.recall[0] < sure.recall[0] < sure.recall[1] < unsure.recall[1]


def test_where_nothing_is_likely_the_default_result_is_empty():
    of = outlook(0, np.linspace(0.1, 0.01, 94))
    assert taken(of, of.by_default(None)) == taken(of, of.by_default(0.9)) == 0


def test_a_target_widens_the_result_only_while_it_stays_precise():
    of = outlook(100, np.geomspace(0.4, 0.001, 3000))
    result = of.expected(of.by_default(0.9))
    assert result.recall < 0.9
    assert of.by_default(0.9) == of.by_default(None)
    of = outlook(100, np.geomspace(0.4, 0.001, 100))
    assert taken(of, of.by_default(None)) == 0 < taken(of, of.by_default(0.99))
    assert of.expected(of.by_default(0.99)).precision == pytest.approx(LEAST_PRECISION, abs=0.01)


def test_the_cost_of_a_target_is_the_wrong_items_that_it_would_let_in():
    costs = outlook(50, [0.1] * 2000).labels_needed(1)
    assert np.median(costs) == pytest.approx(2050 - 250 / LEAST_PRECISION, rel=0.01)


@pytest.mark.parametrize(
    ("left", "doubt", "explored", "labels", "room", "advice", "words"),
    [
        ([0.001] * 1000, 0, 60, 200, 4800, "met", "is met"),
        ([0.005] * 1000, 3, 60, 200, 4800, "", "not assured"),
        ([0.001] * 1000, 0, 49, 200, 4800, "", "other kinds"),
        (np.linspace(0.5, 0.3, 100), 0, 60, 200, 4800, "", "not assured"),
        (np.linspace(0.5, 0.3, 100), 0, 60, 4999, 1, "lost", "room for 1"),
        (np.linspace(0.02, 0.01, 5000), 0, 60, 200, 4800, "lost", "out of reach"),
        (np.linspace(0.02, 0.01, 5000), 3, 60, 200, 4800, "", "not assured"),
        (np.linspace(0.02, 0.01, 5000), 0, 60, 50, 4950, "", "not assured"),
    ],
)
def test_a_target_is_judged_with_a_reason(left, doubt, explored, labels, room, advice, words):
    of, answers = outlook(60, left, doubt=doubt), [Answer("drawn", 0, 0, False)] * explored
    counts = recall_target.Counts(labels, 60, room)
    target = recall_target.judge(0.8, of, of.by_default(0.8), answers, counts)
    assert (target.met, target.out_of_reach) == (advice == "met", advice == "lost")
    assert (target.labels_needed == 0) == target.met
    assert words in recall_target.explain(target, room)


@pytest.mark.parametrize(
    ("recall", "chance", "met"),
    [(0.5, 0.89, False), (0.9, 0.91, True), (0.95, 0.94, False), (0.999, 0.992, True)],
)
def test_a_higher_target_takes_more_certainty(monkeypatch, recall, chance, met):
    monkeypatch.setattr(Outlook, "chance_of", lambda *_: chance)
    answers, counts = [Answer("drawn", 0, 0, False)] * 60, recall_target.Counts(200, 60, 4800)
    assert recall_target.judge(recall, outlook(60, [0.001] * 1000), 0, answers, counts).met == met
