from itertools import islice

import numpy as np
import pytest
from sklearn.datasets import load_digits

from benchmarks import fit_probabilities, outcomes
from warmer.learning import rankers
from warmer.learning.arrays import take
from warmer.learning.estimates.evidence import PICTURES, Evidence, Pictures
from warmer.learning.estimates.probabilities import Calibration, calibrate
from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.evaluation.local_searcher import Method
from warmer.learning.evaluation.simulation import draw_users
from warmer.learning.models.model import Feedback, RankerParameters


@pytest.fixture(scope="module")
def digits():
    pixels, classes = load_digits(return_X_y=True)
    return Dataset.of({"v": pixels[:900].astype(np.float32)}, {"v": "cosine"}), classes[:900]


@pytest.mark.parametrize("ranker", rankers.RANKERS)
def test_probabilities_hold_on_data_that_they_were_not_fitted_to(digits, ranker):
    """Fails when a ranker has changed and its network has not been fitted again."""
    dataset, classes = digits
    stated, truth, f1s = [], [], []
    for user in draw_users(classes, 6, seed=0):
        stage = next(islice(outcomes.stages(dataset, user, Method(ranker)), 3, None))
        ranking = stage.state.ranking
        stated += list(stage.outlook.calibration.probabilities(ranking.scores[ranking.rows]))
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
    calibration = calibrate(ranker, profile, feedback, model)
    probabilities = calibration.probabilities(np.array([-3e38, -1, 0, 1, 3e38], np.float32))
    assert (np.diff([0, *probabilities, 1]) >= 0).all()
    assert np.isfinite(np.float32(calibration.score_at(0.5)))


def test_a_probability_leads_back_to_its_score():
    calibration = Calibration(centre=0.1, spread=0.05, offset=-6, slope=0.3, bend=1.5)
    scores = np.array([calibration.score_at(p) for p in (0.001, 0.5, 0.99)])
    np.testing.assert_allclose(calibration.probabilities(scores), [0.001, 0.5, 0.99], rtol=1e-3)


def test_the_fit_finds_the_curves_that_made_its_cases():
    rng, cases, offsets = np.random.default_rng(0), [], {3: -5.0, 40: -3.0}
    for positives in [*offsets] * 150:
        labels = np.full(positives, 0.6), np.full(5, 0.2)
        evidence = Evidence(0, 1, np.array([-0.1, 0.1]), *labels, positives, 5, 1000, False)
        scores = np.linspace(-0.1, 0.8, 10)
        chances = 1 / (1 + np.exp(-offsets[positives] - 4 * scores - np.arcsinh(scores / 0.1)))
        items = np.full(10, 50.0)
        cases.append(fit_probabilities.Case(evidence, scores, items, rng.binomial(50, chances)))
    network = fit_probabilities.fit(cases * 4)
    for case, offset in zip(cases, offsets.values(), strict=False):
        found = network.curves(case.evidence.summary()[None])[0]
        terms = np.array([1, 0.3, np.arcsinh(3)])
        assert found @ terms == pytest.approx([offset, 4, 1] @ terms, abs=0.1)


def test_the_command_writes_a_network_for_every_ranker(tmp_path, monkeypatch):
    rng, classes = np.random.default_rng(0), np.arange(180) % 6
    vectors = rng.normal(size=(6, 20))[classes] + rng.normal(size=(180, 20))
    np.savez(tmp_path / "items.npz", vectors=vectors, classes=classes)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["fit", "items.npz", "--variants", "1", "--output", "n.json"])
    fit_probabilities.main()
    assert all(f'"{ranker}"' in (tmp_path / "n.json").read_text() for ranker in rankers.RANKERS)


def test_the_best_of_many_regions_is_not_taken_for_a_match_by_chance():
    regions = np.random.default_rng(0).normal(size=(400, 50, 32)).astype(np.float32)
    profile = Dataset.of({"v": regions[:, 0]}, {"v": "cosine"}).profile
    feedback = Feedback({"v": regions[0, 1:2]}, {"v": regions[0, :0]})
    model = rankers.fit("auto", profile, feedback, 0, RankerParameters())
    best = np.array([model.score({"v": picture}).max() for picture in regions[1:]])
    pictures = Pictures({"v": np.vstack(regions[-PICTURES:])}, PICTURES)
    unaware, aware = (
        calibrate("auto", profile, feedback, model, given).probabilities(best).sum()
        for given in (None, pictures)
    )
    assert aware < 0.6 * unaware
