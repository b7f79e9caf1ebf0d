"""With no negative, a nearer item never scores below a farther one."""

import numpy as np
import pytest

from warmer.learning.arrays import take
from warmer.learning.distances import DISTANCES
from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.models.model import Feedback, RankerParameters
from warmer.learning.rankers import RANKERS, fit
from warmer.learning.space import coordinates

rankers = pytest.mark.parametrize("ranker", RANKERS)
LINE = np.arange(300.0)


def collect(x, distance="euclidean"):
    return Dataset.of({"x": np.reshape(x, (len(x), -1)).astype(np.float32)}, {"x": distance})


def learn(ranker, dataset, positive=(), **asked):
    sets = (take(dataset.vectors, np.array(rows, int)) for rows in (positive, ()))
    return fit(ranker, dataset.profile, Feedback(*sets, **asked), 0, RankerParameters())


def shown_scores(model, dataset):
    return model.score({"x": dataset.vectors["x"].astype(np.float64)}).astype(np.float32)


def assert_falling(scores, distances, margin):
    """Of two items whose distances differ by more than this share, the nearer scores higher."""
    nearer = distances[:, None] < (1 - margin) * distances
    assert (scores[:, None] > scores)[nearer].all()


@rankers
@pytest.mark.parametrize("distance", DISTANCES)
def test_a_score_falls_with_the_distance_that_the_model_measures(ranker, distance):
    rng = np.random.default_rng(0)
    for dim in (2, 3, 8, 100):
        x = rng.normal(size=(6, dim))[np.arange(200) % 6] + 0.3 * rng.normal(size=(200, dim))
        x[-8:] *= np.geomspace(3, 1e4, 8)[:, None]
        is_histogram = distance in ("chi2", "symmetric_kl")
        dataset = collect((x**2 if is_histogram else x) * 10.0 ** rng.integers(-6, 7), distance)
        wide, example = dataset.vectors["x"].astype(np.float64), rng.integers(192)
        query = {"x": dataset.vectors["x"][example]}
        for model in learn(ranker, dataset, [example]), learn(ranker, dataset, query=query):
            if ranker in ("qds", "svm"):
                distances = DISTANCES[distance].pairwise(wide, wide[[example]])[:, 0]
            else:
                z = coordinates(model.terms[0].space, {"x": wide})
                distances = np.linalg.norm(z - z[example], axis=1)
            # Beside the example, a score is too flat for float32 to tell items apart.
            apart = distances > 0.05 * np.median(distances)
            assert_falling(shown_scores(model, dataset)[apart], distances[apart], 1e-3)


@rankers
@pytest.mark.parametrize(("dim", "scale"), [(1, 1), (1, 1e-9), (2, 1e9), (40, 1)])
@pytest.mark.parametrize("example", [0, 100, 150, 299])
def test_on_a_line_that_distance_is_the_users_own(ranker, dim, scale, example):
    dataset = collect(scale * np.outer(LINE, np.random.default_rng(0).normal(size=dim)))
    scores = shown_scores(learn(ranker, dataset, [example]), dataset)
    assert_falling(scores, np.abs(LINE - example), 3e-3)


@rankers
@pytest.mark.parametrize("outliers", [[1e3, 2e3, 1e4, 1e5], [1e9], [1e17]])
def test_outliers_come_last_and_leave_the_others_in_order(ranker, outliers):
    dataset = collect(np.append(LINE, outliers))
    assert (np.diff(shown_scores(learn(ranker, dataset, [0]), dataset)) < 0).all()


@rankers
def test_on_a_circle_a_score_falls_with_the_angle(ranker):
    angles = np.radians(np.arange(360))
    dataset = collect(np.column_stack([np.cos(angles), np.sin(angles)]), "cosine")
    scores = shown_scores(learn(ranker, dataset, [0]), dataset)
    assert_falling(scores, np.minimum(angles, 2 * np.pi - angles), 0.03)


@rankers
@pytest.mark.parametrize("positives", [2, 5, 60])
def test_an_item_that_is_nearer_to_every_positive_scores_higher(ranker, positives):
    rng, dataset = np.random.default_rng(0), collect(LINE)
    for _ in range(5):
        positive = rng.choice(rng.integers(positives, 200), positives, replace=False)
        scores = shown_scores(learn(ranker, dataset, positive), dataset)
        assert (np.diff(scores[positive.max() :]) < 0).all()


def test_no_positive_lowers_its_neighbours():
    """A plain regression gives negative weights to positives that others surround."""
    dataset = collect(np.random.default_rng(0).normal(size=(400, 3)))
    weights = learn("auto", dataset, range(200)).terms[0].weights
    assert weights.min() == 0 < weights.max()


@pytest.mark.parametrize(("first", "last"), [(294, 299), (55, 299), (100, 130), (20, 29)])
def test_far_items_or_a_few_near_ones_are_not_reordered(first, last):
    dataset = collect(LINE)
    model, kept = learn("auto", dataset, [0]), take(dataset.vectors, slice(first, last + 1))
    assert model.reorder(kept, model.score(kept)).tolist() == list(range(last + 1 - first))


def test_very_many_labels_among_outliers_can_be_fitted():
    rng = np.random.default_rng(0)
    places = np.append(rng.uniform(1e4, 2e4, 800), rng.normal(size=9200))
    for dim in (3, 5, 8):
        dataset = collect(np.outer(places, rng.normal(size=dim)))
        scores = shown_scores(learn("auto", dataset, range(1000)), dataset)
        assert scores[:800] == pytest.approx(1, abs=0.05)
