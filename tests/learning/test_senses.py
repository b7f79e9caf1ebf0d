"""A collection of photos, recordings and videos, in which an item that lacks a sense has zeros."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from tests.learning.test_rankers import learn, onnxruntime
from warmer.learning import strategies
from warmer.learning.arrays import stack, take
from warmer.learning.estimates.evidence import text_fit
from warmer.learning.evaluation.dataset import Dataset
from warmer.learning.evaluation.local_searcher import LocalSearcher, Method
from warmer.learning.evaluation.simulation import Answers, SimulatedUser, learning_curve, simulate
from warmer.learning.gp import clauses
from warmer.learning.gp.tuning import tune
from warmer.learning.models import saving
from warmer.learning.models.matching import matched_senses
from warmer.learning.models.onnx_export import to_onnx
from warmer.learning.near_copies import near_copies, possible_copies
from warmer.learning.profile import Profile
from warmer.learning.rankers import RANKERS
from warmer.storage.features import Feature, senses_of
from warmer.storage.indexes.points import PointMap

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
rankers = pytest.mark.parametrize("ranker", RANKERS)

ITEMS, DIM = 600, 128
SENSES = {"audio": "audio", "image": "image"}
COSINES = dict.fromkeys(SENSES, "cosine")
FEATURES = [Feature(n, name, DIM, "cosine", sense=name) for n, name in enumerate(SENSES)]
PHOTO, RECORDING, VIDEO = (np.arange(ITEMS) % 3 == kind for kind in range(3))
SEEN = np.where(RECORDING, -1, np.arange(ITEMS) // 3 % 20)
HEARD = np.where(PHOTO, -1, np.arange(ITEMS) // 30)
KINDS = {"audio": HEARD, "image": SEEN}
MEANS = dict(zip(SENSES, np.random.default_rng(1).normal(size=(2, 20, DIM)), strict=True))
LEAST_FITS = {"audio": 0.55, "image": 0.27}


def archive():
    """As with real models, the vectors of a sense have much in common, and pictures more so."""
    rng, vectors = np.random.default_rng(0), {}
    for name, common in {"audio": 0.5, "image": 1.5}.items():
        x = common + MEANS[name][KINDS[name]] + 0.7 * rng.normal(size=(ITEMS, DIM))
        vectors[name] = (x * (KINDS[name] >= 0)[:, None]).astype(np.float32)
    return Profile(COSINES, vectors, ITEMS, senses=SENSES, least_fits=LEAST_FITS)


PROFILE = archive()


def rows(mask, most=None):
    return np.flatnonzero(mask)[:most]


def sentence(**kinds):
    """It is of the given kinds. As with real models, its cosines with pictures are the lower."""
    rng, text = np.random.default_rng(2), {}
    for name, noise in {"audio": 0.1, "image": 1.2}.items():
        x = noise * rng.normal(size=DIM) + (MEANS[name][kinds[name]] if name in kinds else 0)
        text[name] = (x - x.mean()).astype(np.float32)
    return text


def precision(scores, wanted):
    return wanted[np.argsort(-scores)[: wanted.sum()]].mean()


@rankers
@pytest.mark.parametrize("negative", [[], rows(SEEN != 0, 12)], ids=["one-sided", "two-sided"])
def test_a_photo_finds_photos_and_videos_and_no_recordings(ranker, negative):
    model = learn(ranker, PROFILE, rows(PHOTO & (SEEN == 0), 2), negative)
    assert precision(model.score(PROFILE.sample), SEEN == 0) >= 0.95


@pytest.mark.parametrize("example", [PHOTO, RECORDING, VIDEO], ids=["photo", "recording", "video"])
@pytest.mark.parametrize("ranker", ["auto", "rocchio", "bda"])
def test_among_unrelated_items_no_kind_of_file_is_ahead(ranker, example):
    first = rows(example, 1)
    is_unrelated = np.all([(x != x[first]) | (x < 0) for x in KINDS.values()], axis=0)
    scores = learn(ranker, PROFILE, first).score(PROFILE.sample)
    matches = np.median(scores[~is_unrelated])
    medians = [np.median(scores[is_unrelated & kind]) for kind in (PHOTO, RECORDING, VIDEO)]
    assert np.ptp(medians) < 0.15 * (matches - np.mean(medians))


@pytest.mark.parametrize("negative", [[], range(1, 9)], ids=["one-sided", "two-sided"])
def test_photos_alone_score_as_they_do_without_a_feature_for_sound(negative):
    photos = take(PROFILE.sample, PHOTO)
    both = Profile(COSINES, photos, 200, senses=SENSES)
    alone = Profile({"image": "cosine"}, {"image": photos["image"]}, 200)
    scores = [learn("auto", each, [0, 20], negative).score(each.sample) for each in (both, alone)]
    np.testing.assert_allclose(*scores, atol=0.003)


@pytest.mark.parametrize("sense", SENSES)
def test_labels_on_videos_teach_which_sense_matters(sense):
    wanted = KINDS[sense] == 0
    model = learn("auto", PROFILE, rows(VIDEO & wanted, 4), rows(VIDEO & ~wanted)[::20])
    gains = {name: each.gain for name, each in model.terms[-1].space.items()}
    assert gains[sense] > 3 * min(gains.values())
    assert precision(model.score(PROFILE.sample), wanted) == 1


@rankers
@pytest.mark.parametrize("sense", SENSES)
def test_a_sentence_that_fits_one_sense_finds_only_that(ranker, sense):
    model, wanted = learn(ranker, PROFILE, text=sentence(**{sense: 4})), KINDS[sense] == 4
    assert precision(model.score(PROFILE.sample), wanted) >= 0.9
    assert set(matched_senses(model, SENSES, take(PROFILE.sample, wanted))) == {sense}


def test_a_sentence_that_fits_both_senses_finds_the_pair_and_then_either():
    model = learn("auto", PROFILE, text=sentence(image=4, audio=0))
    scores, seen, heard = model.score(PROFILE.sample), SEEN == 4, HEARD == 0
    assert precision(scores, seen & heard) == 1
    assert precision(scores, seen | heard) >= 0.95
    for sense, only in ("image", seen & ~heard), ("audio", heard & ~seen):
        assert set(matched_senses(model, SENSES, take(PROFILE.sample, only))) == {sense}


@pytest.mark.parametrize("sense", SENSES)
def test_labels_teach_which_sense_a_sentence_meant(sense):
    wanted, (other,) = KINDS[sense] == 4, SENSES.keys() - {sense}
    unwanted = (KINDS[other] == 4) & ~wanted
    text = sentence(image=4, audio=4)
    model = learn("auto", PROFILE, rows(wanted & VIDEO, 3), rows(unwanted, 3), text=text)
    assert precision(model.score(PROFILE.sample), wanted) == 1
    prior = model.terms[0]
    heights = dict(zip(prior.space, prior.weights[:-1].reshape(2, 2).sum(axis=1), strict=True))
    assert heights[sense] > 2 * heights[other]


@pytest.mark.parametrize(
    ("text", "pieces"),
    [
        ("a tiger in the rain", ["a tiger", "the rain"]),
        ("A tiger, with the sound of rain", ["A tiger", "rain"]),
        ("a video of snow where you can hear a dog", ["snow", "a dog"]),
        ("dog barking,snow", ["dog barking", "snow"]),
        ("the tiger rain", ["the tiger", "rain"]),
        ("u and v and w and x and y and z", ["u and v and w", "x and y and z"]),
        ("the sound of rain", []),
        ("a tiger", []),
        (" , and ", []),
    ],
)
def test_a_sentence_is_cut_between_its_clauses(text, pieces):
    assert clauses.cuts(text)[:2] == pieces
    assert len(clauses.cuts(text * 50)) <= 4


@pytest.mark.parametrize("order", [1, -1], ids=["sight first", "sound first"])
def test_each_sense_takes_the_clause_that_fits_it(order):
    whole, pieces = sentence(), [sentence(image=4), sentence(audio=0)][::order]
    assert text_fit(PROFILE, whole)[2] < LEAST_FITS["image"]
    shared = clauses.shared_out(PROFILE, whole, pieces)
    scores = learn("auto", PROFILE, text=shared).score(PROFILE.sample)
    assert precision(scores, (SEEN == 4) & (HEARD == 0)) == 1


@pytest.mark.parametrize(
    "other", [{}, {"image": 5}, {"image": 4, "audio": 0}], ids=["nothing", "a sight", "both"]
)
def test_a_sentence_stays_whole_unless_a_clause_names_a_sound_of_its_own(other):
    whole = sentence(image=4)
    assert clauses.shared_out(PROFILE, whole, [whole, sentence(**other)]) is whole


def test_marking_half_matches_wrong_keeps_the_pair_first():
    seen, heard = SEEN == 4, HEARD == 0
    halves = np.append(rows(VIDEO & seen & ~heard, 5), rows(VIDEO & heard & ~seen, 5))
    model = learn("auto", PROFILE, [], halves, text=sentence(image=4, audio=0))
    scores = model.score(PROFILE.sample)
    assert scores[seen & heard].min() > max(model.boundary, 2 * scores[~(seen & heard)].max())


@pytest.mark.parametrize("sense", SENSES)
def test_a_lone_video_asks_about_each_sense_and_one_batch_tells_which(sense):
    """Many videos have the very same sound, which would fill the page."""
    rng, heard = np.random.default_rng(0), np.arange(ITEMS) % 7
    kinds = {"audio": heard, "image": np.arange(ITEMS) // 30}
    vectors = {name: MEANS[name][kinds[name]].astype(np.float32) for name in SENSES}
    vectors["image"] += 1.2 * rng.normal(size=(ITEMS, DIM)).astype(np.float32)
    vectors["audio"] += 0.1 * rng.normal(size=(ITEMS, DIM)).astype(np.float32)
    kept = np.append(0, rows(heard + kinds["image"] > 0))  # no other video has both of the first's
    user = SimulatedUser(kinds[sense][kept] == 0, Answers(np.array([0]), np.arange(0)), 0)
    dataset = Dataset.of(take(vectors, kept), COSINES, 0, SENSES)
    first, second = islice(simulate(user, LocalSearcher(dataset, Method(), rng)), 2)
    assert user.relevant[first.ranking.rows[:10]].any()
    assert second.average_precision > 0.95


def test_marking_photos_right_does_not_bury_the_recordings_that_a_sentence_fits():
    model = learn("auto", PROFILE, rows(PHOTO & (SEEN == 4), 4), text=sentence(image=4, audio=0))
    assert precision(model.score(PROFILE.sample), (SEEN == 4) | (HEARD == 0)) >= 0.9


def test_a_sentence_finds_the_few_sounds_that_the_sample_has_missed():
    profile = replace(PROFILE, sample=take(PROFILE.sample, HEARD != 0))
    model = learn("auto", profile, text=sentence(image=4, audio=0))
    assert precision(model.score(PROFILE.sample), (SEEN == 4) | (HEARD == 0)) >= 0.9
    point_map = PointMap.fit(FEATURES, profile.sample)
    points = point_map.points(PROFILE.sample)
    found = [np.argsort(-points @ point_map.query(probe)[0])[:30] for probe in model.probes()]
    assert np.isin(rows(HEARD == 0), found).all()


@pytest.mark.parametrize("sampled", [0, 1, 2])
def test_a_sentence_that_fits_only_the_one_recording_among_photos_finds_it(sampled):
    few = take(PROFILE.sample, np.append(rows(PHOTO), rows(RECORDING)[::40][:2]))
    profile = replace(PROFILE, sample=take(few, slice(200 + sampled)))
    assert learn("auto", profile, text=sentence(audio=0)).score(few).argmax() == 200


@pytest.mark.parametrize("recordings", [1, 2, 5])
def test_a_few_recordings_among_photos_do_not_lead_a_search_for_photos(recordings):
    few = take(PROFILE.sample, np.append(rows(PHOTO), rows(RECORDING)[::40][:recordings]))
    scores = learn("auto", replace(PROFILE, sample=few), [0]).score(few)
    assert scores[200:].max() < np.quantile(scores[:200], 0.8)


@rankers
def test_a_saved_or_exported_concept_gives_the_same_scores(ranker):
    model = learn(ranker, PROFILE, [0, 1, 2], [40, 41, 42, 50], text=sentence(image=0, audio=0))
    wide = {name: x.astype(np.float64) for name, x in PROFILE.sample.items()}
    scores = model.score(wide)
    assert np.isfinite(scores).all()
    assert all(np.isfinite(x).all() for probe in model.probes() for x in probe.direction.values())
    np.testing.assert_array_equal(saving.load(saving.dump(model)).score(wide), scores)
    session = onnxruntime.InferenceSession(to_onnx(model, 0.5, None))
    np.testing.assert_allclose(session.run(None, dict(PROFILE.sample))[0], scores, 1e-4, 1e-5)


@rankers
@pytest.mark.parametrize("labelled", [PHOTO, VIDEO], ids=["photos", "videos"])
def test_an_index_finds_the_matches_whatever_they_lack(ranker, labelled):
    model = learn(ranker, PROFILE, rows(labelled & (SEEN == 0), 4), rows(SEEN != 0)[::50])
    point_map = PointMap.fit(FEATURES, PROFILE.sample)
    points = point_map.points(PROFILE.sample)
    found = [np.argsort(-points @ point_map.query(probe)[0])[:60] for probe in model.probes()]
    assert np.isin(rows(SEEN == 0), found).all()


@pytest.mark.parametrize("strategy", strategies.STRATEGIES)
def test_every_strategy_asks_about_such_items(strategy):
    user = SimulatedUser(HEARD == 0, Answers(np.array([2]), np.arange(0)), 0)
    searcher = LocalSearcher(
        Dataset(PROFILE.sample, PROFILE), Method("auto", strategy), user.searcher_rng()
    )
    curve = learning_curve(user, searcher, 2)[:, 0]
    assert curve[-1] > curve[0]


def test_tuning_takes_searches_that_lack_a_sense():
    searches = [take(PROFILE.sample, x == kind) for x in KINDS.values() for kind in (1, 2)]
    tuning = tune(PROFILE, [*searches, take(PROFILE.sample, PHOTO & (SEEN == 3))])
    assert (tuning.likeness > 0.1).all()
    model = learn("auto", replace(PROFILE, tuning=tuning), [0], [3, 4, 5])
    assert precision(model.score(PROFILE.sample), SEEN == 0) == 1


def test_copies_have_the_same_senses_and_are_alike_in_each():
    three = take(PROFILE.sample, slice(3))
    muted = {"image": three["image"][2:], "audio": three["audio"][:1]}
    dubbed = {"image": three["image"][2:], "audio": PROFILE.sample["audio"][-1:]}
    others = stack([three, muted, dubbed])
    assert near_copies(PROFILE, three, others).tolist() == np.eye(3, 5, dtype=bool).tolist()
    pairs = possible_copies(COSINES, stack([PROFILE.sample, three]), SENSES)
    assert all([n, ITEMS + n] in pairs.tolist() for n in range(3))
    assert (pairs[:, 0] % 3 == pairs[:, 1] % 3).all()


def test_zeros_are_a_fault_unless_there_are_several_senses():
    audio, image = FEATURES
    assert senses_of(FEATURES) == SENSES
    assert not senses_of([image, Feature(2, "own", DIM, "cosine")])
    x = np.array([[0] * DIM, [1] * DIM, [np.nan] * DIM], np.float32)
    assert audio.fault(x) == (0, "is a zero vector, which has no cosine distance")
    assert audio.fault(x, may_lack=True) == (2, "holds NaN or an infinite value")
    assert audio.fault(x[:1], may_lack=True) is None
