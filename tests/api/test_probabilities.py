"""Probabilities, the cut-offs that follow from them, and the recall target."""

import csv
import io
import json

import numpy as np
import pytest

from tests.support.api import assert_advice_expects_as_the_cutoff, clusters, ids, names

VECTORS = clusters(300, spread=0.9)
LABELS = {"positive": names(range(0, 50, 5)), "negative": [str(i) for i in range(15) if i % 5]}


def export(api, session, **body):
    return api.deployment.http().get(api.result(api.post(f"{session}/exports", **body))["url"])


def rows(api, session, **body):
    return list(map(json.loads, export(api, session, format="jsonl", **body).text.splitlines()))


def values(reply):
    """What is expected, which must lie within its ranges."""
    expected = dict(reply["expected"])
    assert all(low <= expected[name] <= high for name, (low, high) in expected.pop("range").items())
    return expected


def answer(api, path, items, wanted):
    asked = set(ids(items))
    return api.post(f"{path}/labels", positive=[*asked & wanted], negative=[*asked - wanted])


def chances(results):
    return {each["id"]: each["probability"] for each in results}


@pytest.mark.parametrize("ranker", ["auto", "svm"])
def test_an_item_has_one_probability_wherever_it_is_shown(api, ranker):
    collection = api.collection(VECTORS, lambda i: {"n": i})
    session = api.session(collection, ranker=ranker, **LABELS)
    records = rows(api, session, cutoff=-1e9)
    assert {each["probability"] for each in records[:10]} == {1}
    own = chances(records[10:])
    assert list(own.values()) == sorted(own.values(), reverse=True)
    assert min(own.values()) < 0.05 < 0.8 < max(own.values()) <= 1

    api.post(f"{collection}/concepts", name="c", session=session.split("/")[-1])
    concept = f"{collection}/concepts/c"
    scored = api.post(f"{concept}/score", vectors=[{"v": VECTORS[int(i)].tolist()} for i in own])
    assert [each["probability"] for each in scored["scores"]] == pytest.approx(list(own.values()))
    narrow = {"filter": {"n": {"$gte": 200}}, "ranker": ranker, **LABELS}
    for results in (
        api.pages(f"{session}/ranking", limit=100),
        api.post(f"{collection}/search", **narrow)["results"],
        api.result(api.post(f"{session}/batches"))["items"],
        [each for each in api.pages(f"{concept}/matches") if each["id"] in own],
    ):
        assert chances(results) == pytest.approx({i: own[i] for i in ids(results)}, abs=1e-4)
        assert len(results) >= 10

    curve, score = api.get(concept)["calibration"], records[40]["score"]
    x = (score - curve["centre"]) / curve["spread"]
    log_odds = curve["offset"] + curve["slope"] * x + curve["bend"] * np.arcsinh(x)
    assert 1 / (1 + np.exp(-log_odds)) == pytest.approx(records[40]["probability"], abs=1e-4)


def test_a_search_from_a_sentence_or_from_nothing_has_probabilities(api):
    collection = api.collection(VECTORS)
    query = {"vectors": {"v": (VECTORS[::5].mean(axis=0) + 1).tolist()}, "modality": "text"}
    found = chances(api.post(f"{collection}/search", query=query, limit=300)["results"])
    assert np.mean([found[i] for i in names(range(0, 300, 5))]) > 2 * np.mean([*found.values()])
    blank = api.post(f"{collection}/search")["results"]
    assert list(chances(blank).values()) == pytest.approx([0.02] * 20)


def test_a_recall_or_a_precision_chooses_the_cutoff(api):
    collection = api.collection(VECTORS, lambda i: {"n": i})
    session = api.session(collection, **LABELS)
    everything = [each["probability"] for each in rows(api, session, cutoff=-1e9)]
    for number, asked in enumerate([{}, {"recall": 0.97}, {"precision": 0.95}]):
        cutoff = api.get(f"{session}/cutoff", **asked)
        stated = [each["probability"] for each in rows(api, session, **asked)]
        assert len(stated) == cutoff["confirmed"] + cutoff["predicted"]
        sums = {"precision": np.mean(stated), "recall": sum(stated) / sum(everything)}
        assert values(cutoff) == pytest.approx(sums | {"matches": sum(everything)}, rel=1e-4)
        assert all(0 <= sums[name] - share < 0.02 for name, share in asked.items())
        body = {"name": f"c{number}", "session": session.split("/")[-1], **asked}
        saved = api.post(f"{collection}/concepts", **body)["cutoff"]
        assert saved == pytest.approx(cutoff["cutoff"], abs=1e-4)
    assert_advice_expects_as_the_cutoff(api, session)

    header = next(csv.reader(io.StringIO(export(api, session).content.decode("utf-8-sig"))))
    assert header == ["id", "score", "confirmed", "parent", "time", "metadata.n", "probability"]


def test_bad_shares_are_refused(api, small):
    session = api.session(small, positive=["0"])
    for query in ("recall=0", "recall=80", "precision=nan", "precision=x"):
        assert query.split("=")[0] in api.refused(422, "GET", f"{session}/cutoff?{query}")
    assert "only one" in api.refused(422, "GET", f"{session}/cutoff?recall=0.5&cutoff=0")
    both = {"recall": 0.5, "precision": 0.5}
    assert "only one" in api.refused(422, "POST", f"{session}/exports", both)
    assert "target_recall" in api.refused(422, "PATCH", session, {"target_recall": 1.5})


def test_a_recall_target_finds_a_kind_that_no_label_has_shown(api):
    wanted = {str(i) for i in range(900) if i % 15 in (0, 7)}
    collection = api.collection(clusters(900, kinds=15))
    session = api.session(collection, positive=["0"], target_recall=0.9)
    for _ in range(12):
        answer(api, session, api.result(api.post(f"{session}/batches", size=20))["items"], wanted)
        if (progress := api.get(f"{session}/progress"))["advice"] == "stop":
            break
    assert (progress["advice"], progress["target"]["met"]) == ("stop", True)
    exported = set(ids(rows(api, session)))
    assert len(exported & wanted) >= 0.9 * len(wanted)
    assert len(exported & wanted) >= 0.8 * len(exported)

    # The user turns out to want more kinds, which an audit shows.
    before = api.get(f"{session}/cutoff", audit_size=100)
    audit, wanted = (
        api.post(f"{session}/audits", size=100),
        {str(i) for i in range(900) if i % 15 < 8},
    )
    assert audit["provable_recall"] == before["provable_recall"] < 0.9
    estimate = answer(api, f"/audits/{audit['id']}", audit["items"], wanted)["estimate"]
    after, progress = api.get(f"{session}/cutoff"), api.get(f"{session}/progress")
    assert after["cutoff"] == before["cutoff"]
    assert estimate["proved_recall"] < estimate["recall"]["value"] < 0.5
    assert after["expected"]["range"]["recall"][1] < 0.8
    assert after["expected"]["matches"] == pytest.approx(estimate["matches"]["value"], rel=0.3)
    assert (progress["advice"], progress["target"]["met"]) == ("continue", False)


def test_only_what_was_asked_and_mostly_answered_says_how_many_match(api):
    collection = api.collection(clusters(900, kinds=15))
    session = api.session(collection, positive=names(range(0, 90, 15)), negative=names(range(1, 9)))
    asked = ids(api.result(api.post(f"{session}/batches", size=40, strategy="random"))["items"])

    def beside_the_same_labels_unasked():
        labels = api.get(session)
        twin = api.session(collection, positive=labels["positive"], negative=labels["negative"])
        return [values(api.get(f"{each}/cutoff"))["matches"] for each in (session, twin)]

    api.post(f"{session}/labels", positive=asked[:16])
    ours, theirs = beside_the_same_labels_unasked()
    assert ours == theirs
    api.post(f"{session}/labels", negative=asked[16:])
    ours, theirs = beside_the_same_labels_unasked()
    assert ours == pytest.approx(0.4 * 900, rel=0.25)
    assert ours != theirs
    api.call("PATCH", session, {"filter": {"n": {"$exists": False}}})
    assert values(api.get(f"{session}/cutoff"))["matches"] == theirs


def test_a_target_that_the_features_cannot_meet_is_called_out_of_reach(api):
    collection = api.collection(np.random.default_rng(0).normal(size=(3000, 16)))
    session = api.session(collection, target_recall=0.95, positive=["0"], negative=["1"])
    asked = api.result(api.post(f"{session}/batches", size=100, strategy="random"))["items"]
    answer(api, session, asked, set(ids(asked[:3])))
    progress = api.get(f"{session}/progress")
    assert (progress["advice"], progress["target"]["out_of_reach"]) == ("out_of_reach", True)
    assert 1000 < progress["target"]["labels_needed"] <= 2898
    assert "out of reach" in progress["reason"]
    assert api.call("PATCH", session, {"target_recall": None})["target_recall"] is None
    assert "a recall of" in api.get(f"{session}/progress")["reason"]


@pytest.mark.parametrize("settings", [{}, {"target_recall": 1}])
@pytest.mark.parametrize("positives", [0, 2])
def test_a_user_who_has_labelled_everything_is_told_to_stop(api, settings, positives):
    labels = {"positive": names(range(positives)), "negative": names(range(positives, 6))}
    session = api.session(api.collection(VECTORS[:6]), **labels, **settings)
    progress = api.get(f"{session}/progress")
    assert (progress["advice"], progress["reason"]) == (
        "stop",
        "Every item of this search is labelled.",
    )


def test_the_advice_on_a_large_collection_estimates_what_the_cutoff_counts(api):
    vectors = clusters(22_000, dim=8, spread=0.6)
    collection = api.indexed(api.collection(vectors))
    session = api.session(collection, target_recall=0.8, **LABELS)
    exact = values(api.get(f"{session}/cutoff"))
    assert values(api.get(f"{session}/progress")) == pytest.approx(exact, rel=0.1)
    assert exact["matches"] > 2000  # so most of them lie past the head


def test_a_target_waits_for_a_first_match(api, small):
    query = {"vectors": {"v": VECTORS[0].tolist()}, "modality": "text"}
    for session in (api.session(small, target_recall=0.9, query=each) for each in (None, query)):
        assert api.get(f"{session}/progress")["advice"] == "start"
        assert len(api.result(api.post(f"{session}/batches"))["items"]) == 10
