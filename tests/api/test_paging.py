"""Collections that are larger than the head of a ranking, and have an index."""

import json
from itertools import product

import numpy as np
import pytest

from tests.support.api import Api, clusters, ids, item, names
from warmer.learning.rankers import RANKERS

SIZE = 6000
VECTORS = clusters(SIZE, kinds=40, dim=24, spread=0.6)
VECTORS[4000:4500] = VECTORS[4000]  # ties


def _fill(api):
    return api.indexed(api.collection(VECTORS, lambda i: {"n": i, "album": i // 4}))


def _exported_scores(api, session):
    url = api.result(api.post(f"{session}/exports", format="jsonl", cutoff=-9))["url"]
    rows = map(json.loads, api.http.get(url).iter_lines())
    return {row["id"]: row["score"] for row in rows if not row["confirmed"]}


@pytest.fixture(scope="module")
def large(deployment):
    api = Api(deployment)
    return api, _fill(api)


@pytest.mark.parametrize("labels", [{"positive": ["0", "40"], "negative": ["1"]}, {}])
def test_paging_to_the_end_gives_every_item_once(large, labels):
    api, collection = large
    session = api.session(collection, **labels)
    found = api.pages(f"{session}/ranking", limit=333)
    labelled = {item_id for each in labels.values() for item_id in each}
    assert sorted(ids(found)) == sorted(set(names(range(SIZE))) - labelled)
    past_head = [hit["score"] for hit in found[1000:]]
    assert past_head == sorted(past_head, reverse=True)
    assert ids(api.pages(f"{session}/ranking", limit=1000)) == ids(found)


@pytest.mark.parametrize("clause", [None, {"n": {"$gte": 3000}}, {"n": {"$lt": 60}}])
@pytest.mark.parametrize("positive", [["0", "40", "80"], ["0", "40", "1", "41", "2", "42"]])
def test_the_index_finds_what_exact_scoring_finds(large, clause, positive):
    api, collection = large
    body = {"positive": positive, "negative": ["3", "4"], "filter": clause, "limit": 50}
    indexed, exact = (ids(api.post(f"{collection}/search", exact=e, **body)) for e in (False, True))
    assert len(indexed) == 50
    assert len(set(indexed) & set(exact)) >= 47


def test_a_stateless_search_pages_too(large):
    api, collection = large
    body = {"positive": ["0"], "limit": 600}
    first = api.post(f"{collection}/search", **body)
    second = api.post(f"{collection}/search", cursor=first["next_cursor"], **body)
    session = api.session(collection, positive=["0"])
    assert ids(first) + ids(second) == ids(api.pages(f"{session}/ranking", limit=1000))[:1200]
    other = body | {"positive": ["1"], "cursor": first["next_cursor"]}
    assert "cursor" in api.refused(422, "POST", f"{collection}/search", other)
    api.refused(422, "GET", f"{session}/ranking", params={"cursor": first["next_cursor"]})


def test_each_group_appears_once_with_its_best_item(large):
    api, collection = large
    plain = api.pages(f"{api.session(collection, positive=['0'])}/ranking", limit=1000)
    grouped = api.session(collection, positive=["0"], group_by="album")
    best = {}
    for hit in plain:
        best.setdefault(hit["metadata"]["album"], hit["id"])
    assert ids(api.pages(f"{grouped}/ranking", limit=400)) == list(best.values())


def test_a_cursor_keeps_its_ranking_while_everything_changes(api):
    collection = _fill(api)
    session = api.session(collection, positive=["0", "40"], negative=["1"])
    whole = ids(api.pages(f"{session}/ranking", limit=1000))
    first = api.get(f"{session}/ranking", limit=100)

    deleted = {whole[150], whole[3000]}
    api.post(f"{collection}/items/delete", ids=[*deleted, "40"])
    newcomers = [item(f"new{i}", vector) for i, vector in enumerate(VECTORS[:400] + 0.01)]
    api.post(f"{collection}/items", items=[*newcomers, item(0, np.ones(24))])
    api.post(f"{session}/labels", negative=whole[200:205])

    rest = ids(api.pages(f"{session}/ranking", cursor=first["next_cursor"], limit=1000))
    assert ids(first) + rest == [item_id for item_id in whole if item_id not in deleted]
    now = set(ids(api.pages(f"{session}/ranking", limit=1000)))
    assert now >= set(ids(newcomers))
    assert not now & deleted


@pytest.mark.parametrize("exact", [False, True])
def test_without_reordering_items_come_by_their_own_scores(large, exact):
    api, collection = large
    body = {"positive": ["0", "40"], "negative": ["1"]}
    session = api.session(collection, **body)
    own = _exported_scores(api, session)
    by_default = api.get(f"{session}/ranking", limit=100)
    assert api.call("PATCH", session, {"reorder": False})["reorder"] is False

    found = api.pages(f"{session}/ranking", limit=700, exact=exact)
    assert (len(found), {hit["id"]: hit["score"] for hit in found}) == (len(own), own)
    scores = [hit["score"] for hit in found]
    for run in [scores] if exact else [scores[:1000], scores[1000:]]:
        assert run == sorted(run, reverse=True)
    assert ids(by_default) != ids(found[:100])

    body |= {"reorder": False, "exact": exact, "limit": 50}
    first = api.post(f"{collection}/search", **body)
    second = api.post(f"{collection}/search", cursor=first["next_cursor"], **body)
    assert first["results"] + second["results"] == found[:100]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"group_by": "album"},
        {"collapse": True},
        {"boost": [{"filter": {"n": {"$lt": 2000}}, "factor": 30}]},
        {"candidates": {str(i): i % 17 for i in range(900)}},
    ],
    ids=lambda settings: next(iter(settings), "plain"),
)
def test_every_score_that_is_shown_is_the_items_own(large, settings):
    api, collection = large
    labels = {"positive": ["0", "40"], "negative": ["1"]}
    own = _exported_scores(api, api.session(collection, **labels))
    session = api.session(collection, **labels, **settings)
    ranked, cutoff = (
        api.pages(f"{session}/ranking", limit=700),
        api.get(f"{session}/cutoff", around=5),
    )
    batch = api.result(api.post(f"{session}/batches"))["items"]
    for hits in ranked, batch, cutoff["above"] + cutoff["below"]:
        assert hits
        assert [hit["score"] for hit in hits] == [own[hit["id"]] for hit in hits]
    if "group_by" not in settings and "collapse" not in settings:
        assert sum(hit["score"] >= cutoff["cutoff"] for hit in ranked) == cutoff["predicted"]


@pytest.mark.parametrize("size", [300, SIZE])
def test_items_far_from_the_example_come_nearest_first(api, size):
    line = np.arange(size)[:, None]
    collection = api.indexed(api.collection(line, lambda i: {"n": i}, distance="euclidean"))
    starts = {"positive": ["0"]}, {"query": {"item": "0"}}, {"query": {"vectors": {"v": [0]}}}
    for ranker, start, first in product(RANKERS, starts, [size - 6, size // 2]):
        far = names(range(first, size))
        for kept in {"filter": {"n": {"$gte": first}}}, {"candidates": far[:500]}:
            page = api.post(f"{collection}/search", ranker=ranker, limit=20, **start, **kept)
            assert ids(page) == far[:20], (ranker, start, first)
