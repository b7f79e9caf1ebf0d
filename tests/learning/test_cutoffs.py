import numpy as np
import pytest
from scipy.special import logit

from warmer.learning.estimates import coverage, recall_target
from warmer.learning.estimates.cutoffs import CAUTION, LEAST_PRECISION, Outlook
from warmer.learning.estimates.probabilities import Calibration

LOG_ODDS = Calibration(centre=0, spread=1, offset=0, slope=1, bend=0)


def outlook(confirmed, probabilities, weights=None):
    return Outlook.of(LOG_ODDS, confirmed, logit(np.array(probabilities, float)), weights)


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
    assert taken(of, of.for_f1()) == sizes[(found / (confirmed + sizes + total)).argmax()]
    assert taken(of, of.for_recall(0.777)) == sizes[found >= 0.777 * total].min()
    assert taken(of, of.for_precision(0.777)) == sizes[precise].max()
    assert taken(of, of.for_recall(1)) == size


def test_with_nothing_left_the_cutoff_is_where_a_match_is_as_likely_as_not():
    assert outlook(5, []).for_f1() == pytest.approx(0, abs=1e-3)
    assert outlook(5, []).expected(0).recall == 1


def test_the_cutoff_for_a_target_meets_it_whatever_the_precision():
    of = outlook(10, [0.1] * 100 + [0.05] * 100)
    assert taken(of, of.by_default(None)) == 0
    assert taken(of, of.by_default(0.7)) == 100


def test_the_cost_of_a_target_is_the_labels_after_which_it_is_met():
    p = np.geomspace(0.5, 0.001, 2000)
    before = outlook(50, p)
    needed = before.labels_needed(0.9)
    depth = int(np.argmax(before.recalls(CAUTION) >= 0.9))

    def precision_after(labels):
        answered = p[depth - labels : depth].sum()
        return (50 + p[:depth].sum()) / (50 + answered + depth - labels)

    assert precision_after(needed) >= LEAST_PRECISION > precision_after(needed - 1)


@pytest.mark.parametrize(
    ("left", "explored", "labels", "room", "met", "out_of_reach", "words"),
    [
        ([0.001] * 1000, 1, 200, 4800, True, False, "is met, with"),
        ([0.001] * 1000, 0.3, 200, 4800, False, False, "other kinds"),
        ([0.001] * 1000, 1, 20, 4980, False, False, "too early"),
        (np.linspace(0.5, 0.3, 100), 1, 200, 4800, False, False, "not assured"),
        (np.linspace(0.5, 0.3, 100), 1, 4990, 10, False, True, "room for 10"),
        (np.linspace(0.02, 0.01, 5000), 1, 200, 4800, False, True, "out of reach"),
        (np.linspace(0.02, 0.01, 5000), 1, 50, 4950, False, False, "not assured"),
    ],
)
def test_a_target_is_judged_with_a_reason(left, explored, labels, room, met, out_of_reach, words):
    of = outlook(60, left)
    target = recall_target.judge(0.8, of, explored, labels, room)
    assert (target.met, target.out_of_reach) == (met, out_of_reach)
    assert (target.labels_needed == 0) == met
    assert words in recall_target.explain(target, of, of.expected(0), room)


def test_exploring_takes_one_item_of_each_group_without_a_label():
    groups = np.repeat([0, 1, 2, 3], [5, 9, 7, 2])
    covered = coverage.Coverage(np.equal.outer(groups, groups), groups == 0)
    assert groups[covered.widen(10, 1)].tolist() == [1, 2, 3]
    assert groups[covered.widen(10, 0.8)].tolist() == [1, 2]
    assert groups[covered.widen(1, 1)].tolist() == [1]
