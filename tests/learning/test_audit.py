import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import norm

from warmer.learning.estimates import match_rates
from warmer.learning.estimates.audit import (
    Interval,
    Tally,
    estimate,
    plan,
    provable_recall,
    proved_recall,
)


def tallies(drawn, relevant):
    return [
        Tally(s.population, s.above, len(s.sample), int(relevant[s.sample].sum()), s.probability)
        for s in drawn.strata
    ]


@pytest.mark.parametrize("size", [10, 11, 100, 1000])
@pytest.mark.parametrize(
    ("items", "above"),
    [(0, 0), (1, 1), (7, 2), (120, 119), (1100, 3), (5000, 0), (5000, 5000), (200_000, 80)],
)
def test_a_plan_cuts_the_ranking_into_runs_and_samples_each(items, above, size):
    ranks = np.random.default_rng(0).permutation(items)
    scores, rng = -ranks.astype(float), np.random.default_rng(1)
    strata = plan(scores, 1 / (1 + ranks), 1.0 - above, size, rng).strata

    assert sum(len(set(s.sample)) for s in strata) == min(size, items)
    assert sum(s.population for s in strata if s.above) == above
    first = 0
    for stratum in strata:
        assert len(stratum.sample) > 0
        assert stratum.above == (first < above)
        assert set(ranks[stratum.sample]) <= set(range(first, first + stratum.population))
        run = np.arange(first, first + stratum.population)
        assert stratum.probability == pytest.approx(np.mean(1 / (1 + run)))
        first += stratum.population
    assert first == items


def test_tied_scores_are_sampled_at_random():
    rng = np.random.default_rng(0)
    samples = [
        s.sample for _ in range(200) for s in plan(np.zeros(30), np.ones(30), 0, 10, rng).strata
    ]
    assert len(set(np.concatenate(samples))) == 30


def test_a_census_leaves_no_doubt():
    result = estimate([Tally(10, True, 10, 7), Tally(50, False, 50, 3)], confirmed=5)
    assert result.precision == Interval(12 / 15, 12 / 15, 12 / 15)
    assert result.matches == Interval(15, 15, 15)
    assert result.recall == Interval(12 / 15, 12 / 15, 12 / 15)


@pytest.mark.parametrize("stated", [None, 0.3, 0.9])
def test_a_large_sample_gives_the_textbook_interval(stated):
    precision = estimate([Tally(10**6, True, 400, 240, stated)], confirmed=0).precision
    margin = 1.645 * np.sqrt(0.6 * 0.4 / 400)
    expected = (0.6, 0.6 - margin, 0.6 + margin)
    assert (precision.value, precision.low, precision.high) == pytest.approx(expected, abs=0.007)


@pytest.mark.parametrize(("above", "below"), [(None, None), (0.9, 0.001), (1.0, 0.0)])
def test_clear_answers_overrule_what_was_expected(above, below):
    strata = [Tally(500, True, 300, 0, above), Tally(10_000, False, 300, 270, below)]
    matches = estimate(strata, 0).matches
    assert matches.low < 9000 < matches.high < 1.1 * matches.low


def test_answers_narrow_the_interval_and_higher_confidence_widens_it():
    def width(answered, confidence=0.9):
        strata = [
            Tally(200, True, answered, answered // 2, 0.5),
            Tally(900, False, answered, 0, 0.02),
        ]
        assert estimate(strata, 4, confidence) == estimate(strata, 4, confidence)
        matches = estimate(strata, 4, confidence).matches
        assert 4 <= matches.low <= matches.value <= matches.high <= 1104
        return matches.high - matches.low

    assert width(0) > width(10, 0.99) > width(10) > width(100) > 0


def test_with_nothing_above_the_cutoff_only_the_confirmed_are_returned():
    below = [Tally(1000, False, 20, 5)]
    assert estimate(below, confirmed=3).precision == Interval(1, 1, 1)
    assert estimate(below, confirmed=0).precision == Interval(0, 0, 1)
    assert estimate(below, confirmed=0).recall == Interval(0, 0, 0)


def test_a_sample_without_errors_allows_a_perfect_result():
    result = estimate([Tally(5000, True, 20, 20), Tally(10**6, False, 40, 0)], confirmed=10)
    assert result.precision.low < result.precision.high == 1
    assert result.recall.low < result.recall.high == 1
    assert result.matches.low < 5010 < result.matches.high


def test_intervals_cover_the_truth_and_stay_narrow_for_a_rare_class():
    rng = np.random.default_rng(0)
    covered, ratios = [], []
    for _ in range(50):
        scores = rng.normal(size=10_000)
        relevant = rng.random(len(scores)) < expit(5 * (scores - 2.4))
        stated = expit(5 * (scores - 2.4) + rng.normal(0, 1.5))
        result = estimate(tallies(plan(scores, stated, 2.4, 100, rng), relevant), confirmed=0)
        precision, matches = result.precision, result.matches
        covered.append(precision.low <= relevant[scores >= 2.4].mean() <= precision.high)
        covered.append(matches.low <= relevant.sum() <= matches.high)
        ratios.append(matches.high / matches.low)
    assert np.mean(covered) >= 0.8  # three standard errors under 90%
    assert np.median(ratios) < 4


def test_a_search_that_has_run_dry_is_not_said_to_miss_many():
    strata = [Tally(10 * 2**i, False, 6, 0, 0.03 / 4**i) for i in range(10)]
    matches = estimate(strata, confirmed=99).matches
    assert (matches.low, matches.value) == (99, 99)
    assert 99 < matches.high < 110


def test_draws_follow_the_posterior_that_integration_gives():
    odds = np.linspace(-20, 20, 4001)
    prior = sum(w * norm.pdf(odds, -1, scale) for scale, w in match_rates.SCALES.items())
    prior += match_rates.BLIND_WEIGHT * norm.pdf(odds, -1, match_rates.BLIND_SCALE)
    posterior = np.cumsum(prior * expit(-odds) ** 7)
    expected = np.interp([0.1, 0.5, 0.9], posterior / posterior[-1], odds)
    one = np.ones(1, int)
    rates = match_rates.draw(
        expit(-1.0 * one), 0.0, one, 7 * one, 0 * one, 4000, np.random.default_rng(0)
    )
    np.testing.assert_allclose(logit(np.quantile(rates, [0.1, 0.5, 0.9])), expected, atol=0.15)


def test_one_match_far_down_the_ranking_raises_the_upper_end():
    strata = [Tally(10 * 2**i, False, 6, int(i == 7), 0.03 / 4**i) for i in range(10)]
    assert estimate(strata, confirmed=99).matches.high > 2 * 99


def test_forty_clean_draws_prove_only_what_the_binomial_allows():
    tallies = [Tally(20, True, 20, 20), Tally(1040, False, 40, 0)]
    missed = 1000 * (1 - 0.05 ** (1 / 40))
    assert proved_recall(tallies, 30, 0.9) == pytest.approx(50 / (50 + missed))
    assert provable_recall(20, 1040, 30, 60, 0.9) == proved_recall(tallies, 30, 0.9)
    assert proved_recall([tallies[0], Tally(1040, False, 40, 2)], 30, 0.9) < 50 / (50 + missed)


def test_an_audit_of_every_item_proves_the_true_recall():
    assert proved_recall([Tally(5, True, 5, 4), Tally(9, False, 9, 2)], 4, 0.9) == 0.8
