"""Weights, the half-life, boosts, and scores that come with candidates."""

import numpy as np
import pytest
from scipy.special import logit

from tests.support.api import clusters, ids, names

VECTORS = clusters(300, spread=0.9)  # item i is of kind i % 5


def kinds(results):
    return {int(each["id"]) % 5 for each in results}


def scores(results):
    return {each["id"]: each["score"] for each in results}


@pytest.mark.parametrize("ranker", ["auto", "qds", "svm", "bda", "rocchio"])
def test_the_heavier_of_two_examples_leads(api, ranker):
    search = f"{api.collection(clusters(100))}/search"
    body = {"positive": ["0", "1"], "ranker": ranker, "limit": 10, "reorder": False}
    for light, kind in (("0", 1), ("1", 0)):
        assert kinds(api.post(search, weights={light: 0.1}, **body)["results"]) == {kind}
    plain = api.post(search, **body)["results"]
    assert scores(api.post(search, weights={"0": 1}, **body)["results"]) == scores(plain)


def test_a_weight_is_kept_replaced_and_undone_with_its_label(api):
    session = api.session(api.collection(VECTORS), positive=["0"], weights={"0": 2})
    api.post(f"{session}/labels", positive=["5"], negative=["1"], weights={"5": 0.3, "1": 0.1})
    assert api.get(session)["weights"] == {"0": 2, "5": 0.3, "1": 0.1}
    api.post(f"{session}/labels", positive=["5"])
    assert api.get(session)["weights"] == {"0": 2, "1": 0.1}
    api.post(f"{session}/undo")
    assert api.get(session)["weights"]["5"] == 0.3

    assert len(api.result(api.post(f"{session}/batches"))["items"]) == 10
    assert api.result(api.post(f"{session}/exports"))["url"]
    assert api.get(f"{session}/progress")["positives"] == 2

    version = api.get(session)["version"]
    for body, cause in (
        ({"positive": ["6"], "weights": {"7": 2}}, "'7' has a weight"),
        ({"skip": ["6"], "weights": {"6": 2}}, "'6' has a weight"),
        ({"positive": ["6"], "weights": {"6": 0}}, "greater than 0"),
    ):
        assert cause in api.refused(422, "POST", f"{session}/labels", body)
    assert api.get(session)["version"] == version


def test_a_label_counts_half_after_a_half_life_of_later_labels(api):
    collection = api.collection(VECTORS)
    session = api.session(collection, positive=["0", "5"], half_life=2, reorder=False)
    api.post(f"{session}/labels", positive=["1"], negative=["2"], weights={"1": 0.5})
    api.post(f"{session}/labels", skip=["299"])
    aged = api.post(f"{session}/labels", positive=["6"], negative=["3"])["results"]

    def weighed(weights):
        labels = {"positive": ["0", "5", "1", "6"], "negative": ["2", "3"], "reorder": False}
        return api.post(f"{collection}/search", weights=weights, limit=30, **labels)["results"]

    same = scores(weighed({"0": 0.25, "5": 0.25, "1": 0.25, "2": 0.5}))
    assert scores(aged) == pytest.approx({i: same[i] for i in ids(aged)})

    renewed = api.post(f"{session}/labels", positive=["0", "5"])["results"]
    same = scores(weighed({"1": 0.125, "2": 0.25, "6": 0.5, "3": 0.5}))
    assert scores(renewed) == pytest.approx({i: same[i] for i in ids(renewed)})


def test_a_search_whose_only_match_has_faded_still_looks_for_its_like(api):
    session = api.session(api.collection(VECTORS), positive=["0"], half_life=0.01)
    page = api.post(f"{session}/labels", negative=names(range(1, 200, 5)), limit=5)
    assert kinds(page["results"]) == {0}


@pytest.mark.parametrize("factor", [20, 0.05])
def test_a_boost_multiplies_the_odds_and_teaches_nothing(api, factor):
    collection = api.collection(clusters(1500, spread=0.9), lambda i: {"new": i % 7 == 0})
    session = api.session(collection, positive=["0", "5"], negative=["1"], reorder=False)
    plain = {each["id"]: each for each in api.pages(f"{session}/ranking", limit=1000)}
    cutoff = api.get(f"{session}/cutoff")
    api.call("PATCH", session, {"boost": [{"filter": {"new": True}, "factor": factor}]})

    boosted = api.pages(f"{session}/ranking", limit=400)
    assert sorted(ids(boosted)) == sorted(plain)
    odds = [
        logit(plain[each["id"]]["probability"]) + np.log(factor) * each["metadata"]["new"]
        for each in boosted
    ]
    assert (np.diff(odds) < 0.02).all()
    assert {each["id"]: each for each in boosted} == plain
    assert api.get(f"{session}/cutoff")["cutoff"] == cutoff["cutoff"]


def test_a_boost_that_passes_nothing_leaves_the_reordered_page_as_it_is(api):
    search, body = f"{api.collection(VECTORS)}/search", {"positive": ["0"], "limit": 100}
    idle = [{"filter": {"new": True}, "factor": 9}]
    assert api.post(search, boost=idle, **body)["results"] == api.post(search, **body)["results"]


def test_the_candidates_scores_order_the_page_until_labels_say_otherwise(api):
    collection = api.collection(VECTORS)
    keyword = {str(i): 3 + i / 10 for i in range(50)}
    session = api.session(collection, candidates=keyword)
    assert ids(api.pages(f"{session}/ranking", limit=20)) == names(range(49, -1, -1))
    shown = api.get(session)
    assert list(shown["candidates"].items()) == list(keyword.items())
    assert api.call("PATCH", session, {"candidates": shown["candidates"]}) == shown

    labels = {"positive": names(range(100, 150, 5)), "negative": ["101", "102", "103", "104"]}
    steered = api.post(f"{session}/labels", limit=10, **labels)["results"]
    assert kinds(steered) == {0}
    assert api.call("PATCH", session, {"candidates": list(keyword)})["candidates"] == list(keyword)
    plain = api.get(f"{session}/ranking", limit=10)["results"]
    assert scores(steered).items() <= scores(api.pages(f"{session}/ranking")).items()
    assert (
        np.corrcoef(np.array(ids(steered), int), range(10))[0, 1]
        < (np.corrcoef(np.array(ids(plain), int), range(10))[0, 1])
    )


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"candidates": {"1": "high"}}, "valid number"),
        ({"candidates": [1]}, "valid string"),
        ({"candidates": "1"}, "valid list"),
        ({"boost": [{"filter": {"a": 1}, "factor": 0}]}, "factor"),
        ({"boost": [{"filter": {"$nope": 1}, "factor": 2}]}, "unknown operator"),
        ({"half_life": 0}, "half_life"),
    ],
)
def test_bad_steering_is_refused_with_its_cause(api, body, cause):
    detail = api.refused(422, "POST", f"{api.collection(VECTORS[:5])}/search", body)
    assert cause in detail
    assert "function-after" not in detail


def test_the_index_finds_the_items_that_boosts_lift_from_far_down(api):
    collection = api.collection(clusters(2600, kinds=2), lambda i: {"a": i % 101, "b": i % 3})
    boost = [{"filter": {"a": 0}, "factor": 1000}] * 2 + [{"filter": {"b": 0}, "factor": 0.1}]
    session = api.session(api.indexed(collection), positive=["2"], boost=boost, reorder=False)
    best = ids(api.get(f"{session}/ranking", limit=60))
    assert best == ids(api.get(f"{session}/ranking", limit=60, exact=True))
    assert any(int(each) % 2 for each in best)
