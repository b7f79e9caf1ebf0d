"""What the `auto` ranker learns from a whole collection and from finished searches."""

from dataclasses import replace

import numpy as np
import onnxruntime
import pytest

from tests.learning.test_auto import CLASSES, HARD, RIGHT, WRONG, collect, learn, precision
from warmer.learning.arrays import take
from warmer.learning.gp.kernel import RIDGE
from warmer.learning.gp.learned_space import between_neighbours
from warmer.learning.gp.regression import Regression
from warmer.learning.gp.tuning import tune
from warmer.learning.models import saving
from warmer.learning.models.onnx_export import to_onnx
from warmer.learning.variation import Variation


def tuned(dataset, kinds):
    searches = [take(dataset.vectors, np.flatnonzero(kind == CLASSES)[:30]) for kind in kinds]
    tuning = tune(dataset.profile, searches)
    return replace(dataset, profile=replace(dataset.profile, tuning=tuning))


def covariance(variation):
    units = variation.axes / np.sqrt(variation.variances)[:, None]
    rest = np.eye(units.shape[1]) - units.T @ units
    return variation.axes.T @ variation.axes + variation.rest * rest


def test_mixed_variations_are_the_mean_of_their_covariances():
    rng = np.random.default_rng(0)
    a, b = (rng.normal(size=(500, 12)) @ rng.normal(size=(12, 12)) for _ in range(2))
    expected = sum(w * x.T @ x / np.square(x).sum() for x, w in ((a, 0.7), (b, 0.3)))
    mixed = Variation.of(a).mixed(Variation.of(b), 0.3)
    np.testing.assert_allclose(covariance(mixed), expected, atol=1e-5)


def test_the_whole_collection_shows_what_a_sparse_sample_cannot():
    """Of 1,000 kinds a profile holds two items each, so most of their neighbours are strangers."""
    rng = np.random.default_rng(0)
    x = np.repeat(rng.normal(size=(1000, 32)), 10, axis=0)
    x[:, 0] += rng.normal(size=len(x))
    variation = between_neighbours("euclidean", rng.permutation(x).astype(np.float32))
    assert variation.axes[0, 0] ** 2 > 0.5


def test_tuning_on_some_kinds_helps_searches_for_others():
    """Every kind comes in two far-apart styles, which neighbours never reveal."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(20, 64))[CLASSES] + 1.3 * rng.normal(size=(len(CLASSES), 64))
    x[:, 0] += rng.choice([-9, 9], len(x))
    plain = collect(x=x.astype(np.float32))
    before, after = (
        np.mean([precision(each, learn(each, [kind]), kind) for kind in range(10, 20)])
        for each in (plain, tuned(plain, range(10)))
    )
    assert after > before + 0.1


def test_known_kinds_are_doubted_unless_they_are_wanted():
    known = tuned(HARD, range(10))
    tuning = replace(known.profile.tuning, means={})
    damped = replace(known, profile=replace(known.profile, tuning=tuning))
    with_kinds, without = (learn(each, RIGHT[30:35]) for each in (known, damped))
    lowered = without.score(HARD.vectors) - with_kinds.score(HARD.vectors)
    nearest = max(range(1, 10), key=lambda k: without.score(HARD.vectors)[k == CLASSES].mean())
    assert lowered[nearest == CLASSES].mean() > 0.01
    assert precision(known, with_kinds) >= precision(damped, without) - 0.005


def test_tuning_does_not_depend_on_order():
    rows = [np.flatnonzero(kind == CLASSES) for kind in range(4)]
    one, other = (
        tune(HARD.profile, [take(HARD.vectors, each[::step]) for each in rows[::step]])
        for step in (1, -1)
    )
    np.testing.assert_array_equal(one.between_matches["x"].axes, other.between_matches["x"].axes)
    np.testing.assert_array_equal(one.means["x"], other.means["x"])


def test_a_tuned_model_is_saved_and_exported_whole():
    model = learn(tuned(HARD, range(1, 10)), RIGHT[:3], WRONG[:3])
    scores = model.score(HARD.vectors)
    np.testing.assert_array_equal(saving.load(saving.dump(model)).score(HARD.vectors), scores)
    runtime = onnxruntime.InferenceSession(to_onnx(model, 0.5, None))
    (exported,) = runtime.run(["score"], dict(HARD.vectors))
    np.testing.assert_allclose(exported, scores, atol=1e-4)


@pytest.mark.parametrize("labels", [5, 600])
def test_left_out_predictions_are_those_of_a_fit_without_the_label(labels):
    rng = np.random.default_rng(0)
    z, targets, prior = rng.normal(size=(labels, 8)) / 3, *rng.uniform(size=(2, labels))
    gram = z @ z.T
    predicted = Regression.of(gram.copy()).left_out(targets, prior)
    for label in (0, labels - 1):
        rest = np.delete(np.arange(labels), label)
        known = gram[np.ix_(rest, rest)] + RIDGE * np.eye(labels - 1)
        expected = prior[label] + gram[label, rest] @ np.linalg.solve(
            known, (targets - prior)[rest]
        )
        assert predicted[label] == pytest.approx(expected, abs=1e-4)
