from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import numpy as np
import pytest

from tests.support.api import clusters, ids, item, names
from warmer.schemas.collections import DistanceName
from warmer.schemas.sessions import RankerName, StrategyName


def kinds(results):
    return [int(item_id) % 5 for item_id in ids(results)]


@pytest.mark.parametrize("distance", get_args(DistanceName))
def test_every_ranker_finds_the_cluster_under_every_distance(api, distance):
    collection = api.collection(np.exp(clusters(100, spread=0.15)), distance=distance)
    for ranker in get_args(RankerName):
        alone = api.post(f"{collection}/search", ranker=ranker, positive=["0"], limit=10)
        taught = api.post(
            f"{collection}/search",
            ranker=ranker,
            positive=["0", "5", "10"],
            negative=["1", "2", "3", "4"],
            limit=10,
        )
        assert kinds(alone) == kinds(taught) == [0] * 10, ranker


def test_a_session_with_nothing_shows_a_varied_sample(api, small):
    first = api.post(f"{small}/search", limit=10)
    assert set(kinds(first)) == set(range(5))
    assert ids(api.post(f"{small}/search", limit=10)) == ids(first)
    assert ids(api.post(f"{small}/search", limit=10, seed=1)) != ids(first)


def test_negatives_alone_push_their_neighbours_down(api, small):
    assert kinds(api.post(f"{small}/search", negative=["2"], limit=100))[-19:] == [2] * 19


def test_a_round_stores_labels_and_returns_the_ranking(api, small):
    session = api.session(small, positive=["0"])
    page = api.post(f"{session}/labels", positive=["5"], negative=["1"], skip=["10"], limit=1000)
    assert page["version"] == page.pop("round") == 2
    assert set(ids(page)) == set(names(range(100))) - {"0", "5", "1", "10"}
    assert api.get(f"{session}/ranking", limit=1000) == page
    assert ids(api.get(f"{session}/ranking", limit=7)) == ids(page)[:7]
    state = api.get(session)
    assert (state["positive"], state["negative"], state["skip"]) == (["0", "5"], ["1"], ["10"])
    assert ids(api.get(f"{session}/labels")["positive"]) == ["5", "0"]

    assert api.post(f"{session}/labels", positive=["5"])["version"] == 2
    api.post(f"{session}/labels", negative=["5"], clear=["1"])
    assert api.get(session)["negative"] == ["5"]


def test_a_search_equals_a_session_whatever_the_order_of_labels(api, small):
    session = api.session(small, negative=["2"])
    api.post(f"{session}/labels", positive=["5"], negative=["1"])
    page = api.post(f"{session}/labels", positive=["0"])
    assert (
        api.post(f"{small}/search", positive=["0", "5"], negative=["1", "2"])["results"]
        == page["results"]
    )
    assert len(api.get(f"{small}/sessions")["sessions"]) == 1


def test_a_ranking_depends_on_neither_ids_nor_insertion_order(api):
    vectors, order = clusters(300), np.random.default_rng(1).permutation(300)
    first, second = api.collection(vectors), api.collection(vectors[order], name="shuffled")
    there = np.argsort(order)
    expected = ids(api.post(f"{first}/search", positive=["0", "5"], negative=["1"], limit=50))
    found = ids(
        api.post(
            f"{second}/search", positive=names(there[[0, 5]]), negative=names(there[[1]]), limit=50
        )
    )
    assert names(order[list(map(int, found))]) == expected


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"positive": ["5", "nobody"]}, "no item 'nobody'"),
        ({"positive": ["5"], "clear": ["nobody"]}, "no item 'nobody'"),
        ({"positive": ["5"], "negative": ["5"]}, "'5' is in both positive and negative"),
        ({"positive": [5]}, "positive[0]"),
    ],
)
def test_bad_labels_change_nothing(api, small, body, cause):
    session = api.session(small, positive=["0"])
    before = api.get(session)
    assert cause in api.refused(422, "POST", f"{session}/labels", body)
    assert api.get(session) == before


def test_labels_of_deleted_and_replaced_items(api, small):
    session = api.session(small, positive=["0", "5"])
    api.call("DELETE", f"{small}/items/5")
    assert api.get(session)["ignored"] == ["5"]
    assert kinds(api.get(f"{session}/ranking", limit=5)) == [0] * 5
    api.post(f"{small}/items", items=[item(0, clusters(100)[1])])
    assert kinds(api.get(f"{session}/ranking", limit=5)) == [1] * 5
    api.post(f"{session}/labels", clear=["5"])
    assert api.get(session)["ignored"] == []
    api.post(f"{small}/items/delete", ids=names(range(100)))
    assert api.get(f"{session}/ranking")["results"] == []
    assert api.get(f"{session}/progress")["advice"] == "start"


def test_an_empty_collection_answers_with_nothing(api):
    session = api.session(api.collection(dim=3), query={"vectors": {"v": [1, 2, 3]}})
    nothing = {"version": 1, "results": [], "next_cursor": None, "warnings": []}
    assert api.get(f"{session}/ranking") == nothing
    assert api.result(api.post(f"{session}/batches"))["items"] == []
    api.refused(409, "GET", f"{session}/cutoff")


def test_undo_takes_back_one_round_at_a_time(api, small):
    session = api.session(small, positive=["0"])
    start = api.get(f"{session}/ranking")
    middle = api.post(f"{session}/labels", positive=["5"], negative=["1"])
    api.post(f"{session}/labels", negative=["5"], clear=["0"])
    retry = {"headers": {"Idempotency-Key": "undo"}}
    for _ in range(2):
        assert api.call("POST", f"{session}/undo", **retry)["results"] == middle["results"]
    last = api.post(f"{session}/undo")
    assert (last["results"], last["version"]) == (start["results"], 5)
    assert "no labels" in api.refused(409, "POST", f"{session}/undo")


def test_concurrent_labels_all_count(api, small):
    session = api.session(small)
    with ThreadPoolExecutor(8) as pool:
        pages = list(
            pool.map(lambda i: api.post(f"{session}/labels", positive=[str(i)]), range(24))
        )
    assert sorted(page["version"] for page in pages) == list(range(2, 26))
    assert set(api.get(session)["positive"]) == set(names(range(24)))


def test_patch_changes_settings_and_keeps_labels(api, small):
    session = api.session(
        small, negative=["1"], query={"vectors": {"v": clusters(100)[3].tolist()}}
    )
    assert ids(api.get(f"{session}/ranking"))[0] in names(range(3, 100, 5))
    changed = api.call("PATCH", session, {"filter": {"kind": 4}, "ranker": "qds"})
    assert (changed["negative"], changed["ranker"], changed["query"]["vectors"]) == (
        ["1"],
        "qds",
        True,
    )
    assert kinds(api.get(f"{session}/ranking", limit=100)) == [4] * 20
    cleared = api.call(
        "PATCH", session, {"filter": None, "query": None, "candidates": ["7", "1", "gone"]}
    )
    assert (cleared["query"], cleared["version"]) == (None, 3)
    assert ids(api.get(f"{session}/ranking")) == ["7"]
    api.call("DELETE", session)
    api.refused(404, "GET", session)


def test_patch_tells_true_from_one(api, small):
    session = api.session(small, filter={"kind": 1})
    assert api.call("PATCH", session, {"filter": {"kind": True}})["filter"]["kind"] is True
    assert api.get(f"{session}/ranking")["results"] == []


def test_queries_that_cannot_work_say_why(api, small):
    assert "no encoder" in api.refused(422, "POST", f"{small}/search", {"query": {"text": "a dog"}})
    assert "length 2" in api.refused(
        422, "POST", f"{small}/search", {"query": {"vectors": {"v": [1, 2]}}}
    )
    assert "qds" in api.refused(422, "POST", f"{small}/search", {"ranker": "best"})


def test_sessions_are_listed_newest_first(api, small):
    created = [api.post(f"{small}/sessions")["id"] for _ in range(5)]
    assert ids(api.pages(f"{small}/sessions", "sessions", limit=2)) == created[::-1]
    retry = {"headers": {"Idempotency-Key": "once"}}
    assert len({api.call("POST", f"{small}/sessions", {}, **retry)["id"] for _ in range(2)}) == 1


def test_a_retried_start_finds_its_session_after_its_example_is_deleted(api, small):
    start = "POST", f"{small}/sessions", {"positive": ["0"]}
    first = api.call(*start, headers={"Idempotency-Key": "start"})
    api.post(f"{small}/items/delete", ids=["0"])
    again = api.call(*start, headers={"Idempotency-Key": "start"})
    assert (again["id"], again["ignored"]) == (first["id"], ["0"])


def test_results_name_the_examples_behind_them(api, small):
    page = api.post(f"{small}/search", positive=["1", "0"], negative=["2"], limit=30, explain=True)
    assert [hit["because"][0] for hit in page["results"]] == names(kinds(page))


def test_near_copies_are_collapsed(api, small):
    api.post(
        f"{small}/items", items=[item(f"copy{i}", clusters(100)[5] + 1e-4 * i) for i in (1, 2)]
    )
    page = api.post(f"{small}/search", positive=["0"], collapse=True, limit=1000)
    (folded,) = [hit for hit in page["results"] if hit["duplicates"]]
    assert {folded["id"], *folded["duplicates"]} == {"5", "copy1", "copy2"}
    assert len(page["results"]) == 99


@pytest.mark.parametrize("strategy", get_args(StrategyName))
def test_a_batch_holds_new_items_that_pass_the_filter(api, small, strategy):
    session = api.session(small, positive=["0"], negative=["1"], filter={"n": {"$lt": 40}})
    api.post(f"{session}/labels", skip=["5"])
    batch = api.result(
        api.post(f"{session}/batches", size=8, strategy=strategy, exclude=["10", "gone"])
    )
    left = set(names(range(40))) - {"0", "1", "5", "10"}
    assert batch["version"] == 2
    assert len(set(ids(batch["items"])) & left) == len(batch["items"]) == 8
    assert all(hit["metadata"]["n"] == int(hit["id"]) for hit in batch["items"])
    everything = api.result(
        api.post(f"{session}/batches", size=100, strategy=strategy, exclude=["10"])
    )
    assert sorted(ids(everything["items"])) == sorted(left)


def test_the_top_strategy_is_the_top_of_the_ranking(api, small):
    session = api.session(small, positive=["0"])
    batch = api.result(api.post(f"{session}/batches", strategy="top"))
    assert ids(batch["items"]) == ids(api.get(f"{session}/ranking", limit=10))
