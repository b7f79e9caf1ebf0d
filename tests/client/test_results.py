"""Results as frames and as HTML, concepts as classifiers, and the bars of long calls."""

import io
import pickle
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from tests.client.samples import blobs
from warmer.client import NotFound, progress


@pytest.fixture
def points(warmer):
    collection = warmer.create_collection("c", dim=8)
    collection.upsert(range(90), blobs(), [{"cluster": i % 3, "score": -i} for i in range(90)])
    return collection


def test_results_turn_into_frames(points):
    session = points.start([0, 3], [1, 2])
    hits = session.label([6])
    frame = hits.to_pandas()
    assert list(frame) == ["id", "score", "probability", "cluster", "metadata.score"]
    assert frame.to_numpy().tolist() == [
        [hit.id, hit.score, hit.probability, 0, -int(hit.id)] for hit in hits
    ]
    assert list(hits[:0].to_pandas()) == ["id", "score", "probability"]
    assert pickle.loads(pickle.dumps(hits)) == hits
    for listed, rows in [
        (session.batch(7), 7),
        (session.ranking(page_size=30), 85),
        (session.labelled().negative, 2),
        (session.cutoff(around=2).below, 2),
        (points.items({"cluster": 1}), 30),
        (points.start_project("p", {"a": [0], "b": [1]}).batch(4), 4),
    ]:
        assert len(frame := listed.to_pandas()) == rows
        assert list(frame["id"]) == [each.id for each in listed]


def test_looking_at_a_ranking_uses_none_of_it_up(points):
    ranking, whole = points.search([0], page_size=7), [hit.id for hit in points.search([0])]
    assert next(ranking).id == whole[0]
    assert ranking._repr_html_().count("<figure") == 24
    assert list(ranking.to_pandas(30)["id"]) == whole[1:31]
    assert [hit.id for hit in ranking] == whole[1:]


def test_a_page_that_failed_is_asked_for_again(warmer):
    items = warmer.collection("later").items()
    with pytest.raises(NotFound):
        next(items)
    warmer.create_collection("later", dim=8).upsert(["a"], blobs(1))
    assert next(items).id == "a"


def test_matches_give_the_revision_that_they_were_read_at(points):
    concept = points.start([0, 3], [1, 2]).save_concept("first")
    matches = concept.matches(page_size=7)
    next(matches)
    points.upsert(["meanwhile"], blobs(1))
    assert len(list(matches)) == 29
    later = concept.matches(since=matches.revision)
    assert later.revision == points.info().revision
    assert [hit.id for hit in later] == ["meanwhile"]


def test_users_text_stays_text_in_html(warmer):
    collection, bad = warmer.create_collection("c", dim=8), '"><script>x</script>'
    links = [f"https://shop.example/{bad}.mp4", None]
    collection.upsert([bad, "b"], blobs(2), [{bad: bad}] * 2, media_url=links, thumbnail_url=links)
    html = collection.items()._repr_html_()
    assert "<script" not in html and html.count("&lt;script") == 9


@pytest.mark.parametrize("names", [["default"], ["match", "score"]])
def test_a_concept_as_a_classifier_answers_as_the_server_does(warmer, names):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(600, 4 * len(names))).astype(np.float32)
    vectors = dict(zip(names, np.split(rows, len(names), axis=1), strict=True))
    collection = warmer.create_collection("c", features={name: {"dim": 4} for name in names})
    collection.upsert(range(600), vectors)
    is_match = rows[:, 0] > 0.5
    session = collection.start(np.flatnonzero(is_match)[:8], np.flatnonzero(~is_match)[:8])
    concept = session.save_concept("first")
    scores, classifier = concept.score(vectors), concept.to_sklearn()
    collection.delete()

    classifier = clone(pickle.loads(pickle.dumps(classifier)))
    chances = classifier.predict_proba(vectors)
    np.testing.assert_allclose(chances[:, 1], [each.probability for each in scores], atol=1e-3)
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    clear = np.abs([each.score - classifier.concept.cutoff for each in scores]) > 1e-3
    expected = np.array([each.match for each in scores])[clear]
    side_by_side = np.hstack([vectors[name] for name in classifier.concept.features])[clear]
    pipeline = make_pipeline(FunctionTransformer(), classifier).fit(side_by_side, ~expected)
    assert 0 < expected.mean() < 1 and pipeline.score(side_by_side, expected) == 1
    with pytest.raises(ValueError, match="3 numbers each"):
        classifier.predict(rows[:, :3])
    with pytest.raises(ValueError, match="row 0 has no score"):
        classifier.predict(0 * rows)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_a_long_call_shows_a_bar_only_in_a_terminal(warmer, monkeypatch, is_terminal):
    (screen := io.StringIO()).isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    warmer.create_collection("c", dim=8).upsert(range(3), blobs(3))
    assert ("Writing:" in screen.getvalue()) is is_terminal
