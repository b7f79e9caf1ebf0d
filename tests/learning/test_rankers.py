"""The contract that every ranker keeps, saved and exported models included."""

import os

import numpy as np
import onnx
import pytest

from warmer.learning.arrays import count, take
from warmer.learning.distances import DISTANCES
from warmer.learning.models import saving
from warmer.learning.models.model import Feedback, RankerParameters
from warmer.learning.models.onnx_export import to_onnx
from warmer.learning.models.shared_bases import SharedBases
from warmer.learning.profile import Profile
from warmer.learning.rankers import RANKERS, fit

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
import onnxruntime

pytestmark = [
    pytest.mark.parametrize("ranker", RANKERS),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]

CLASSES = np.arange(400) % 10
WANTED = CLASSES == 0
LAYOUTS = [(distance,) for distance in DISTANCES] + [tuple(DISTANCES)]
layouts = pytest.mark.parametrize("layout", LAYOUTS, ids="+".join)


def collection(layout):
    """Ten classes, with one feature per distance, named after it."""
    rng = np.random.default_rng(0)
    vectors = {}
    for distance in layout:
        x = rng.normal(size=(10, 24))[CLASSES] + 0.3 * rng.normal(size=(len(CLASSES), 24))
        histogram = distance in ("chi2", "symmetric_kl")
        vectors[distance] = (np.maximum(x + 1, 0) if histogram else x).astype(np.float32)
    return Profile({distance: distance for distance in layout}, vectors, len(CLASSES))


def learn(ranker, profile, positive=(), negative=(), query=None, text=None, seed=0):
    sets = [take(profile.sample, np.array(rows, int)) for rows in (positive, negative)]
    return fit(ranker, profile, Feedback(*sets, query or {}, text or {}), seed, RankerParameters())


def row(profile, index, features=None):
    return {name: x[index] for name, x in list(profile.sample.items())[:features]}


def sessions(profile):
    """Every kind of feedback that asks for class 0."""
    return [
        {"positive": [0]},
        {"positive": [0, 10, 20], "negative": [1, 2, 3, 4, 5, 6, 7, 8, 9]},
        {"query": row(profile, 0)},
        {"query": row(profile, 0, features=1)},
        {"text": row(profile, 0, features=1)},
        {"text": row(profile, 0, features=1), "negative": [1, 2, 3, 4, 5, 6, 7, 8, 9]},
        {
            "positive": [10, 20],
            "negative": [1, 2, 3, 4, 5, 6, 7, 8, 9],
            "query": row(profile, 0, features=2),
            "text": row(profile, 30, features=1),
        },
    ]


def precision(scores):
    return WANTED[np.argsort(-scores)[: WANTED.sum()]].mean()


@layouts
def test_models_score_together_as_each_does_alone(ranker, layout):
    profile = collection(layout)
    models = [learn(ranker, profile, **each) for each in [*sessions(profile), {"negative": [1]}]]
    wide = {name: x.astype(np.float64) for name, x in profile.sample.items()}
    alone = np.transpose([model.score(wide) for model in models])
    np.testing.assert_allclose(SharedBases.of(models).scores(wide), alone, rtol=1e-5, atol=1e-5)


@layouts
def test_every_kind_of_feedback_finds_the_class_and_so_do_the_probes(ranker, layout):
    profile = collection(layout)
    embedded = {name: DISTANCES[name].embed(x) for name, x in profile.sample.items()}
    for session in sessions(profile):
        model = learn(ranker, profile, **session)
        assert precision(model.score(profile.sample)) >= 0.9, session
        assert model.probes()
        for probe in model.probes():
            values = sum(
                embedded[name] @ direction - probe.curvature[name] * (embedded[name] ** 2).sum(1)
                for name, direction in probe.direction.items()
            )
            assert precision(values) >= 0.9, session


@layouts
def test_saved_and_exported_models_score_the_same(ranker, layout):
    profile = collection(layout)
    items = take(profile.sample, slice(40, None))
    for session in [{}, {"negative": [1]}, *sessions(profile)]:
        model = learn(ranker, profile, **session)
        scores = model.score(items)
        loaded = saving.load(saving.dump(model))
        assert np.array_equal(loaded.score(items), scores)
        assert np.array_equal(loaded.reorder(items, scores), model.reorder(items, scores))
        assert loaded.boundary == model.boundary

        onnx.checker.check_model(exported := to_onnx(loaded, 0.5, None), full_check=True)
        (replayed,) = onnxruntime.InferenceSession(exported).run(["score"], items)
        exact = model.score({name: x.astype(np.float64) for name, x in items.items()})
        assert (scores.dtype, exact.dtype, replayed.dtype) == (np.float32, np.float64, np.float32)
        np.testing.assert_allclose(replayed, exact, rtol=1e-5, atol=1e-6)
        np.testing.assert_allclose(scores, exact, rtol=1e-3, atol=1e-4)


@layouts
def test_nothing_gives_a_varied_sample_that_follows_the_seed(ranker, layout):
    profile = collection(layout)
    pages = []
    for seed in (0, 0, 1):
        model = learn(ranker, profile, seed=seed)
        assert model.probes() == []
        scores = model.score(profile.sample)
        best = np.argsort(-scores)
        pages.append(best[model.reorder(take(profile.sample, best), scores[best])][:10].tolist())
        assert len(set(CLASSES[pages[-1]])) >= 9
    assert pages[0] == pages[1] != pages[2]


@layouts
def test_negatives_alone_push_their_neighbours_down(ranker, layout):
    profile = collection(layout)
    assert precision(-learn(ranker, profile, negative=[0, 10]).score(profile.sample)) >= 0.9


def test_a_score_depends_on_neither_the_other_items_nor_the_order_of_labels(ranker):
    profile = collection(LAYOUTS[-1])
    model = learn(ranker, profile, [0, 10, 5], [1, 2, 3])
    shuffled = learn(ranker, profile, [5, 0, 10], [3, 1, 2])
    scores = model.score(profile.sample)
    assert np.array_equal(shuffled.score(profile.sample), scores)
    assert np.array_equal(
        shuffled.support(profile.sample), model.support(profile.sample)[:, [2, 0, 1]]
    )
    np.testing.assert_allclose(model.score(take(profile.sample, slice(77, 78))), scores[77], 1e-3)
    assert model.score(take(profile.sample, slice(0))).shape == (0,)


def test_support_names_the_positive_that_an_item_resembles(ranker):
    profile = collection(["cosine"])
    model = learn(ranker, profile, [2, 0, 1], [3, 4, 5, 6], query=row(profile, 7))
    support = model.support(take(profile.sample, np.array([50, 51, 52])))
    assert support.shape == (3, 3)
    assert support.argmax(axis=1).tolist() == [1, 2, 0]


def test_the_boundary_separates_matches_from_the_rest(ranker):
    profile = collection(["euclidean"])
    model = learn(ranker, profile, range(0, 100, 10), [i for i in range(30) if i % 10])
    assert ((model.score(profile.sample) > model.boundary) == WANTED).mean() >= 0.97


@pytest.mark.parametrize(("scale", "offset"), [(1e-15, 0), (1e15, 0), (1, 1e4)])
def test_units_and_origin_do_not_matter(ranker, scale, offset):
    plain = collection(["euclidean"])
    moved = Profile(plain.distances, {"euclidean": plain.sample["euclidean"] * scale + offset}, 400)
    expected, found = (learn(ranker, p, [0, 10], [1, 2, 3]).score(p.sample) for p in (plain, moved))
    np.testing.assert_allclose(found, expected, atol=0.01 * np.ptp(expected))


@pytest.mark.parametrize("distance", DISTANCES)
@pytest.mark.parametrize(
    "rows",
    [
        [[1, 2]],
        [[1, 2], [2, 1]],
        [[1, 2, 3]] * 5,
        [[1], [2], [3], [4]],
        [[1e-12, 0], [0, 1e-12], [1e-12, 1e-12], [2e-12, 1e-12], [1e17, 1e17]],
    ],
    ids=["one", "two", "identical", "1-D", "outlier"],
)
def test_degenerate_collections_and_contradictions_give_finite_answers(ranker, distance, rows):
    x = np.array(rows, np.float32)
    profile = Profile({"x": distance}, {"x": x}, len(x))
    items = {"x": np.vstack([x, x[:, ::-1] + 1, np.full_like(x, 1e17)])}
    last = len(x) - 1
    for session in [
        {},
        {"positive": [0]},
        {"positive": [last]},
        {"negative": [last]},
        {"text": {"x": x[0]}},
        {"positive": [0], "negative": [0]},
        {"positive": [0, last], "negative": [0, last], "text": {"x": x[last]}},
    ]:
        model = learn(ranker, profile, **session)
        scores = model.score(items)
        assert np.isfinite([*scores, model.boundary, *model.support(items).flat]).all()
        assert sorted(model.reorder(items, scores)) == list(range(count(items)))
        assert all(np.isfinite(probe.direction["x"]).all() for probe in model.probes())
