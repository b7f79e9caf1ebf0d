"""What the `auto` ranker and strategy promise beyond the shared contracts."""

import numpy as np
import pytest
from sklearn.metrics import average_precision_score

from warmer.learning.arrays import take
from warmer.learning.distances import DISTANCES
from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.evaluation.local_searcher import LocalSearcher, Method
from warmer.learning.evaluation.simulation import draw_users, learning_curve
from warmer.learning.gp import trend
from warmer.learning.gp.fusion import fused_kernel
from warmer.learning.gp.kernel import NOISE, RIDGE, posterior, reduce_variance
from warmer.learning.gp.learned_space import learned_space, undamped
from warmer.learning.models.model import Feedback, RankerParameters
from warmer.learning.rankers import fit
from warmer.learning.space import coordinates

CLASSES = np.arange(1000) % 20


def clustered(seed, classes=CLASSES, spread=1.0, dim=64):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(20, dim))[classes] + spread * rng.normal(size=(len(classes), dim))
    return x.astype(np.float32)


def collect(**vectors):
    return Dataset.of(vectors, dict.fromkeys(vectors, "cosine"))


CLEAR, HARD = collect(x=clustered(0)), collect(x=clustered(0, spread=2.0))
RIGHT, WRONG = np.flatnonzero(CLASSES == 0), np.flatnonzero(CLASSES != 0)


def learn(dataset, positive, negative=(), **asked):
    sets = (take(dataset.vectors, np.array(rows, int)) for rows in (positive, negative))
    return fit("auto", dataset.profile, Feedback(*sets, **asked), 0, RankerParameters())


def precision(dataset, model, wanted=0):
    return average_precision_score(wanted == CLASSES, model.score(dataset.vectors))


def test_scores_are_the_posterior_mean_of_the_kernel_and_the_trend(monkeypatch):
    monkeypatch.setattr(trend, "_variance", lambda *_: 0.5)
    positive, negative = RIGHT[:4], WRONG[:9]
    kernel = fused_kernel(HARD.profile, take(HARD.vectors, positive), take(HARD.vectors, negative))
    z = coordinates(kernel.space, HARD.vectors).astype(np.float64) * (1 + 0.8 * 4 / 24) ** 0.5
    u = undamped(HARD.profile, "x").apply(HARD.vectors["x"])
    gram = kernel.gram(z) + 0.5 * (u @ u.T + 0.25)
    rows = np.concatenate([positive, negative])
    ridges = RIDGE * (1 + (9 - 4) / 200) * np.repeat([1, 9 / (4 + 3)], [4, 9])
    weights = np.linalg.solve(gram[np.ix_(rows, rows)] + np.diag(ridges), CLASSES[rows] == 0)
    scores = learn(HARD, positive, negative).score(HARD.vectors)
    np.testing.assert_allclose(scores, gram[:, rows] @ weights, atol=1e-4)


def test_a_concept_that_the_space_damps_is_learned_through_the_trend(monkeypatch):
    x, rng = clustered(0, spread=0.5), np.random.default_rng(1)
    x[:, 0] += (defect := 6 * rng.normal(size=len(x)))
    dataset, (right, wrong) = collect(x=x), (np.flatnonzero(s) for s in (defect > 3, defect <= 3))

    def correlation():
        return np.corrcoef(learn(dataset, right[:6], wrong[:14]).score(dataset.vectors), defect)[
            0, 1
        ]

    with_trend = correlation()
    monkeypatch.setattr(trend.Trend, "beside", lambda *_: None)
    assert with_trend > max(correlation() + 0.05, 0.8)


def test_the_labels_decide_how_steep_the_trend_is():
    classes, rng = np.arange(1000) % 100, np.random.default_rng(0)
    x = rng.normal(size=(100, 64))[classes] + 0.7 * rng.normal(size=(1000, 64))
    x[:, 0] += (defect := 2 * rng.normal(size=len(x)))
    dataset = collect(x=x.astype(np.float32))

    def variance(matches):
        model = learn(dataset, np.flatnonzero(matches)[:50], np.flatnonzero(~matches)[:70])
        return model.terms[0].space["x"].gain ** 2

    assert variance(defect > 0) > 2.5 * variance(classes % 10 == 0)


def test_near_misses_leave_unrelated_items_far_below_the_boundary():
    classes, rng = np.arange(2000) % 200, np.random.default_rng(0)
    kinds = rng.normal(size=(50, 128))[np.arange(200) % 50] + 0.5 * rng.normal(size=(200, 128))
    dataset = collect(x=(kinds[classes] + rng.normal(size=(2000, 128))).astype(np.float32))
    near = np.flatnonzero(np.isin(classes, [50, 100, 150]))[:10]
    model = learn(dataset, np.flatnonzero(classes == 0), near)
    unrelated = model.score(dataset.vectors)[classes % 50 > 0]
    assert unrelated.max() < model.boundary and unrelated.std() < 0.055


def test_variance_is_reduced_as_by_a_search_by_brute_force():
    rng = np.random.default_rng(0)
    z, weights = rng.normal(size=(15, 4)), rng.uniform(size=15)
    gram, chosen = z @ z.T, []

    def left(labels):
        rows = [*range(15), *labels]
        return weights @ posterior(gram[np.ix_(rows, rows)], 15).diagonal()

    for _ in range(4):
        chosen.append(min(set(range(15)) - set(chosen), key=lambda i: left([*chosen, i])))
    assert reduce_variance(gram, weights, 4).tolist() == chosen
    assert posterior(np.ones((2, 2)), 1).item() == pytest.approx(NOISE / (1 + NOISE))


def test_a_direction_in_which_neighbours_differ_is_damped():
    x = clustered(0, spread=0.5)
    x[:, 0] += 6 * np.random.default_rng(1).normal(size=len(x))
    transform = collect(x=x).profile.derive(learned_space)["x"]
    kept = np.linalg.norm(transform.damp(np.eye(64)), axis=1)
    assert kept.argmin() == 0


@pytest.mark.parametrize("dim", [2, 64])
def test_a_feature_of_pure_noise_costs_little(dim):
    noise = np.random.default_rng(1).normal(size=(len(CLASSES), dim)).astype(np.float32)
    vectors = {"x": clustered(0, spread=1.5), "noise": noise}
    noisy = Dataset.of(vectors, {"x": "cosine", "noise": "euclidean"})
    plain = collect(x=vectors["x"])
    with_noise, without = (precision(c, learn(c, RIGHT[:5], WRONG[:15])) for c in (noisy, plain))
    assert with_noise > without - 0.03


def test_labels_decide_which_feature_matters():
    other = np.random.default_rng(1).permutation(CLASSES)
    both = collect(a=clustered(0), b=clustered(1, other))
    for classes, (wanted, unwanted) in [(CLASSES, "ab"), (other, "ba")]:
        rows = np.flatnonzero(classes == 0)[:10], np.flatnonzero(classes != 0)[:20]
        space = fused_kernel(both.profile, *(take(both.vectors, each) for each in rows)).space
        assert (space[wanted].gain / space[unwanted].gain) ** 2 > 1.5


def test_labels_take_over_from_a_text_that_lies_far_from_every_item():
    rng = np.random.default_rng(1)
    x = np.hstack([CLEAR.vectors["x"], np.zeros((len(CLASSES), 16), np.float32)])
    text = {"x": np.append(x[CLASSES == 1].mean(0)[:64], 9 * rng.normal(size=16)).astype("f")}
    pictures = collect(x=x)
    assert precision(pictures, learn(pictures, [], text=text), wanted=1) > 0.95
    corrected = learn(pictures, RIGHT[:10], np.flatnonzero(CLASSES == 1)[:10], text=text)
    assert precision(pictures, corrected) > 0.95


def test_one_wrong_label_in_ten_does_not_wreck_a_ranking():
    positive, negative = [*RIGHT[:18], *WRONG[:2]], [*WRONG[2:20], *RIGHT[18:20]]
    assert precision(CLEAR, learn(CLEAR, positive, negative)) > 0.9


@pytest.mark.parametrize("wanted", [(0,), (0, 1, 2)])
def test_each_far_apart_cluster_gets_one_probe(wanted):
    model = learn(CLEAR, np.flatnonzero(np.isin(CLASSES, wanted))[: 8 * len(wanted)])
    embedded = DISTANCES["cosine"].embed(CLEAR.vectors["x"])
    found = [CLASSES[(embedded @ probe.direction["x"]).argmax()] for probe in model.probes()]
    assert sorted(found) == list(wanted)


@pytest.mark.parametrize(("distance", "least"), [("cosine", 0.97), ("euclidean", 0.85)])
def test_the_probe_for_one_example_holds_the_models_best_items(distance, least):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100, 128))[np.arange(6000) % 100] + 1.5 * rng.normal(size=(6000, 128))
    x = (x * (np.arange(128) + 8.0) ** -0.6 * rng.lognormal(0, 0.15, (6000, 1))).astype(np.float32)
    items, embedded, held = Dataset.of({"x": x}, {"x": distance}), DISTANCES[distance].embed(x), []
    for example in range(10):
        (probe,) = (model := learn(items, [example])).probes()
        values = embedded @ probe.direction["x"] - probe.curvature["x"] * (embedded**2).sum(axis=1)
        held += [np.isin(np.argsort(-model.score(items.vectors))[:30], np.argsort(-values)[:60])]
    assert np.mean(held) >= least


def test_a_query_finds_its_own_copy_first():
    for item in range(10):
        model = learn(HARD, [], query={"x": HARD.vectors["x"][item]})
        scores = model.score(HARD.vectors)
        best = np.argsort(-scores)
        assert best[model.reorder(take(HARD.vectors, best), scores[best])][0] == item


def test_thousands_of_labels_still_rank_and_reorder():
    classes = np.arange(2500) % 20
    many = collect(x=clustered(0, classes))
    model = learn(many, np.flatnonzero(classes[:2000] == 0), np.flatnonzero(classes[:2000] != 0))
    scores = model.score(many.vectors)
    best = 2000 + np.argsort(-scores[2000:])
    assert set(classes[best[model.reorder(take(many.vectors, best), scores[best])][:25]]) == {0}
    assert ((scores > model.boundary) == (classes == 0)).mean() > 0.995


def test_auto_batches_teach_more_than_random_ones():
    def last_precision(user, strategy):
        searcher = LocalSearcher(HARD, Method("auto", strategy), user.searcher_rng())
        return learning_curve(user, searcher, 2)[-1, 0]

    users = draw_users(CLASSES, 6, seed=0)
    chosen, random = (
        np.mean([last_precision(user, name) for user in users]) for name in ("auto", "random")
    )
    assert chosen > random + 0.1
