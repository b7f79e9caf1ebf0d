import json
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from scipy.special import expit

from benchmarks import fit_probabilities, outcomes
from benchmarks.search_cases import BINS, Case
from warmer.learning import rankers
from warmer.learning.arrays import take
from warmer.learning.estimates.answers import Answer
from warmer.learning.estimates.evidence import PICTURES, Evidence, Pictures, gather, with_least_fit
from warmer.learning.estimates.probabilities import Calibration, believe, network
from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.evaluation.local_searcher import Method
from warmer.learning.evaluation.simulation import draw_users
from warmer.learning.models.model import Feedback, RankerParameters


@pytest.fixture(scope="module")
def blobs():
    rng, classes = np.random.default_rng(0), np.arange(900) % 10
    x = rng.normal(size=(10, 40))[classes] + 1.3 * rng.normal(size=(900, 40))
    return Dataset.of({"v": x.astype(np.float32)}, {"v": "cosine"}), classes


@pytest.mark.parametrize("ranker", rankers.RANKERS)
def test_probabilities_hold_on_data_that_they_were_not_fitted_to(blobs, ranker):
    """Fails when a ranker has changed and the network has not been fitted again."""
    dataset, classes = blobs
    stated, truth, f1s = [], [], []
    for user in draw_users(classes, 6, seed=0):
        stage = next(islice(outcomes.stages(dataset, user, Method(ranker)), 3, None))
        ranking = stage.state.ranking
        stated += list(stage.outlook.belief.calibration.probabilities(ranking.scores[ranking.rows]))
        truth += list(user.relevant[ranking.rows])
        precision, recall = stage.exported(stage.outlook.for_f1())
        f1s.append(2 * precision * recall / (precision + recall))
    stated, truth = np.array(stated), np.array(truth)
    assert 0.6 < stated.sum() / truth.sum() < 1.5
    assert np.mean((stated - truth) ** 2) < 0.45 * truth.var()
    assert np.mean(f1s) > 0.75


@pytest.mark.parametrize("ranker", rankers.RANKERS)
@pytest.mark.parametrize(
    "x",
    [np.ones((1, 3)), np.ones((9, 3)), np.eye(3)[[0, 1, 2, 0]] * [[1], [1], [1e30], [1e-30]]],
    ids=["one item", "copies", "outliers"],
)
def test_odd_collections_get_probabilities(ranker, x):
    vectors = {"v": x.astype(np.float32)}
    profile = Dataset.of(vectors, {"v": "euclidean"}).profile
    feedback = Feedback(take(vectors, slice(1)), take(vectors, slice(1, 2)))
    model = rankers.fit(ranker, profile, feedback, 0, RankerParameters())
    calibration = believe(ranker, gather(profile, feedback, model)).calibration
    probabilities = calibration.probabilities(np.array([-3e38, -1, 0, 1, 3e38], np.float32))
    assert (np.diff([0, *probabilities, 1]) >= 0).all()
    assert np.isfinite(np.float32(calibration.score_at(0.5)))


def test_a_probability_leads_back_to_its_score():
    calibration = Calibration(centre=0.1, spread=0.05, offset=-6, slope=0.3, bend=1.5)
    scores = np.array([calibration.score_at(p) for p in (0.001, 0.5, 0.99)])
    np.testing.assert_allclose(calibration.probabilities(scores), [0.001, 0.5, 0.99], rtol=1e-3)


NARROW = Evidence(
    0,
    1,
    np.linspace(-0.05, 0.1, 384),
    np.full(8, 0.6),
    np.full(30, 0.2),
    8,
    30,
    9000,
    (0.8, 0.4, 0.2, 0),
)


def test_a_search_by_examples_is_less_sure_among_regions_and_one_by_a_sentence_is_not():
    def widening(evidence):
        whole, regions = (believe("auto", replace(evidence, by_best_region=x)) for x in (0, 1))
        return regions.curves[:, 0].std() / whole.curves[:, 0].std()

    assert widening(NARROW) > 1.5
    assert widening(replace(NARROW, text_fit=(0.05, 0.03, 0.2))) == 1


@pytest.mark.parametrize("rate", [0.05, 0.3])
def test_enough_random_answers_overrule_the_prior(rate):
    ordinary = np.array([0.0])
    assert believe("auto", NARROW).calibration.probabilities(ordinary) < 0.01
    answers = [Answer("audited", 0, 38, index < 600 * rate) for index in range(600)]
    belief = believe("auto", NARROW, answers)
    # The binomial's own deviation, since so many answers leave the prior no say.
    deviation = (rate * (1 - rate) / 600) ** 0.5
    assert belief.calibration.probabilities(ordinary) == pytest.approx(rate, abs=2 * deviation)
    assert belief.probabilities(ordinary).std() == pytest.approx(deviation, rel=0.3)


@pytest.mark.parametrize("ranker", rankers.RANKERS)
def test_where_nothing_fits_a_sentence_only_what_would_fit_is_likely(ranker):
    x = np.random.default_rng(0).normal(size=(95, 768)).astype(np.float32)
    profile, none = Dataset.of({"v": x[:94]}, {"v": "cosine"}).profile, {"v": x[:0]}
    feedback = Feedback(none, none, text={"v": x[94]})
    model = rankers.fit(ranker, profile, feedback, 0, RankerParameters())
    evidence = gather(profile, feedback, model)
    assert with_least_fit(evidence, profile, feedback, model, (0.01, 0.01)) is evidence
    belief = believe(ranker, with_least_fit(evidence, profile, feedback, model, (0.16, 0.16)))
    assert belief.calibration.probabilities(model.score({"v": x[:94]})).max() < 0.1
    assert belief.calibration.probabilities(model.score({"v": x[:1] + x[94]})) > 0.15


def test_old_answers_count_less_than_new_ones():
    later = replace(NARROW, negatives=400)
    old, new = (
        believe("auto", later, [Answer("audited", 0, labels, i < 3) for i in range(10)])
        for labels in (0, 408)
    )
    assert old.calibration.probabilities(np.zeros(1)) < new.calibration.probabilities(np.zeros(1))


def test_the_fit_finds_the_curves_that_made_its_cases(monkeypatch):
    rng, cases, levels = np.random.default_rng(0), [], np.linspace(0.8, -0.1, BINS)
    chances = {3: expit(8 * levels - 6), 40: expit(8 * levels - 3)}
    for positives in [*chances] * 128:
        evidence, matches = (
            replace(NARROW, positives=positives),
            rng.binomial(50, chances[positives]),
        )
        cases.append(Case("auto", evidence, (), levels, np.full(BINS, 50), matches))
    monkeypatch.setattr(fit_probabilities, "EPOCHS", 150)
    monkeypatch.setattr(fit_probabilities, "CURVES", 8)
    fitted = fit_probabilities.fit(cases)
    monkeypatch.setattr("warmer.learning.estimates.probabilities.network", lambda: fitted)
    for case, truth in zip(cases, chances.values(), strict=False):
        stated = believe("auto", case.evidence).calibration.probabilities(levels)
        assert stated == pytest.approx(truth, abs=0.06)


def test_the_command_writes_a_network_like_the_shipped_one(tmp_path, monkeypatch):
    rng, classes = np.random.default_rng(0), np.arange(180) % 6
    vectors = rng.normal(size=(6, 20))[classes] + rng.normal(size=(180, 20))
    np.savez(tmp_path / "items.npz", vectors=vectors, classes=classes)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["fit", "items.npz", "--variants", "1", "--output", "n.json"])
    fit_probabilities.main()
    written = json.loads((tmp_path / "n.json").read_text())
    assert list(written["fitted_on"]["sha256"]) == ["items.npz"]
    for name, shipped in vars(network()).items():
        assert np.shape(written["weights"][name]) == shipped.shape
        assert np.isfinite(written["weights"][name]).all()


def test_the_best_of_many_regions_is_not_taken_for_a_match_by_chance():
    regions = np.random.default_rng(0).normal(size=(400, 50, 32)).astype(np.float32)
    profile = Dataset.of({"v": regions[:, 0]}, {"v": "cosine"}).profile
    feedback = Feedback({"v": regions[0, 1:2]}, {"v": regions[0, :0]})
    model = rankers.fit("auto", profile, feedback, 0, RankerParameters())
    best = np.array([model.score({"v": picture}).max() for picture in regions[1:]])
    pictures = Pictures({"v": np.vstack(regions[-PICTURES:])}, PICTURES)
    unaware, aware = (
        believe("auto", gather(profile, feedback, model, given))
        .calibration.probabilities(best)
        .sum()
        for given in (None, pictures)
    )
    assert aware < 0.6 * unaware
