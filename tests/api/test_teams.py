"""Shared sessions: who may do what, whose label counts, and batches for several people."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from tests.support.api import Api, clusters, ids, names


@pytest.fixture
def shared(api, small):
    return api.session(small, positive=["0"], shared=True, name="zeros")


def batch(person, session, **body):
    return ids(person.result(person.post(f"{session}/batches", **body))["items"])


def answer(person, session, items):
    positive = [each for each in items if int(each) % 5 == 0]
    negative = [each for each in items if each not in positive]
    person.post(f"{session}/labels", positive=positive, negative=negative, limit=0)


def test_guests_label_in_a_shared_session_but_do_not_manage_it(api, small, shared):
    private = api.session(small)
    for guest in (api.colleague("search"), api.visitor("ann")):
        guest.post(f"{shared}/labels", positive=["5"])
        guest.refused(404, "GET", private)
        guest.refused(403, "PATCH", shared, {"shared": False})
        guest.refused(403, "DELETE", shared)
        guest.refused(403, "POST", f"{shared}/labels", {"negative": ["0"], "settle": True})
    listed = api.colleague("search").get(f"{small}/sessions")["sessions"]
    assert [each["name"] for each in listed] == ["zeros"]
    api.visitor("bob", collections=["other"]).refused(404, "GET", shared)
    Api(api.deployment).refused(404, "GET", shared)
    api.call("PATCH", shared, {"shared": False})
    guest.refused(404, "GET", shared)


def test_a_search_keys_users_join_only_what_it_or_they_have_shared(api, small, shared):
    key = api.colleague("search")
    ann, bob = key.visitor("ann"), key.visitor("bob")
    project = api.post(f"{small}/projects", name="p", classes={"a": {}}, shared=True)["id"]
    ann.refused(404, "POST", f"{shared}/labels", {"negative": ["0"]})
    ann.refused(404, "POST", f"/projects/{project}/labels", {"answers": {"0": "a"}})
    for maker in (key, bob):
        session = maker.session(small, shared=True)
        ann.post(f"{session}/labels", positive=["5"])
        assert maker.get(session)["positive"] == ["5"]


def test_a_session_that_a_token_shares_opens_by_its_id_alone(api, small):
    session, bob = api.visitor("ann").session(small, shared=True), api.visitor("bob")
    bob.post(f"{session}/labels", positive=["1"])
    assert bob.get(f"{small}/sessions")["sessions"] == []


def test_every_label_has_its_author_and_time(api, shared):
    key = api.post("/keys", name="Zoë")["key"]
    api.deployment.http(key).post(f"/v1{shared}/labels", json={"positive": ["5"]})
    api.visitor("ann").post(f"{shared}/labels", positive=["10", "15"])
    found, own = api.get(f"{shared}/labels")["positive"], api.get("/whoami")["key_id"]
    assert [each["author"] for each in found] == ["ann", "ann", "Zoë", own]
    times = [datetime.fromisoformat(each["labelled_at"]).timestamp() for each in found]
    assert times == sorted(times, reverse=True) and abs(times[0] - time.time()) < 600
    assert api.get(shared)["authors"] == {"ann": 2, "Zoë": 1, own: 1}


def test_undo_and_clear_touch_only_ones_own_labels(api, shared):
    ann, bob = api.visitor("ann"), api.visitor("bob")
    ann.post(f"{shared}/labels", positive=["5"], negative=["1"])
    bob.post(f"{shared}/labels", positive=["10"], negative=["1"], clear=["5"], skip=["0"])
    assert api.get(shared)["positive"] == ["0", "5", "10"]
    ann.post(f"{shared}/undo")
    state = ann.get(shared)
    assert (state["positive"], state["negative"], state["can_undo"]) == (["0", "10"], ["1"], False)
    assert "of yours" in ann.refused(409, "POST", f"{shared}/undo")
    assert bob.post(f"{shared}/undo", limit=0)["results"] == []
    assert (api.get(shared)["positive"], api.get(shared)["negative"]) == (["0"], [])


def test_disagreements_are_listed_doubted_and_settled(api, shared):
    ann, bob, cy = map(api.visitor, ["ann", "bob", "cy"])
    answer(ann, shared, names(range(1, 30)))
    bob.post(f"{shared}/labels", positive=["5"], negative=["10"])
    found = cy.get(f"{shared}/disagreements")
    assert (found["compared"], found["total"], ids(found)) == (2, 1, ["10"])
    said = [(each["author"], each["label"]) for each in found["results"][0]["opinions"]]
    assert said == [("ann", "positive"), ("bob", "negative")]
    assert "10" in api.get(shared)["negative"]

    cy.post(f"{shared}/labels", positive=["10"])
    bob.post(f"{shared}/labels", negative=["10"], weights={"10": 2})
    assert "10" in api.get(shared)["positive"]
    assert len(batch(bob, shared)) == 10  # a job's input holds the weight
    worst = api.get(f"{shared}/doubts")["results"][0]
    assert (worst["id"], worst["doubt"], len(worst["opinions"])) == ("10", 1, 3)

    api.post(f"{shared}/labels", negative=["10"], settle=True)
    assert "10" in api.get(shared)["negative"] and api.get(f"{shared}/disagreements")["total"] == 0
    api.post(f"{shared}/undo")
    assert ids(api.get(f"{shared}/disagreements")) == ["10"]


def test_a_guest_learns_nothing_of_the_labelled_items_that_it_may_not_see(api, small):
    labels = {"positive": ["0", "5"], "negative": ["1", "6"], "weights": {"0": 2}}
    session = api.session(small, shared=True, candidates=["2", "7"], **labels)
    api.visitor("bob").post(f"{session}/labels", negative=["0"])
    guest = api.visitor("ann", filter={"n": {"$gte": 5}})
    state = guest.get(session)
    assert (state["positive"], state["negative"], state["ignored"]) == (["5"], ["6"], [])
    assert (state["candidates"], state["weights"], "bob" in state["authors"]) == (["7"], {}, False)
    (listed,) = api.colleague("search", {"n": {"$gte": 5}}).get(f"{small}/sessions")["sessions"]
    assert (listed["positives"], listed["negatives"], listed["cover"]["id"]) == (1, 1, "5")
    assert guest.get(f"{session}/disagreements")["compared"] == 0
    assert "no item '1'" in guest.refused(422, "POST", f"{session}/labels", {"positive": ["1"]})


def test_erasing_a_user_takes_their_labels_from_shared_sessions(api, shared):
    ann, bob = api.visitor("ann"), api.visitor("bob")
    bob.post(f"{shared}/labels", positive=["5"])
    ann.post(f"{shared}/labels", negative=["5", "1"])
    ann.post(f"{shared}/labels", positive=["10"])
    bob.post(f"{shared}/labels", negative=["2"])
    stranger = Api(api.deployment).call("DELETE", "/users", params={"id": "ann"})
    assert stranger["shared_sessions"] == 0
    assert api.call("DELETE", "/users", params={"id": "ann"})["shared_sessions"] == 1
    for _ in range(2):  # each replica
        state = api.get(shared)
        assert (state["positive"], state["negative"]) == (["0", "5"], ["2"])
    assert api.call("DELETE", "/users", params={"id": "ann"})["shared_sessions"] == 0


def test_reserved_items_go_to_nobody_else_until_released_or_expired(api, shared):
    ann, bob = api.visitor("ann"), api.visitor("bob")
    first = batch(ann, shared, size=90, reserve_seconds=600)
    assert set(batch(bob, shared, size=100)) == set(names(range(1, 100))) - set(first)
    assert len(batch(ann, shared, size=100)) == 99
    assert len(batch(ann, shared, size=100, reserve_seconds=600)) == 9
    assert batch(bob, shared) == []
    bob.call("DELETE", f"{shared}/reservations", params={"id": first[1]})
    ann.call("DELETE", f"{shared}/reservations", params={"id": first[0]})
    assert batch(bob, shared) == first[:1]
    ann.call("DELETE", f"{shared}/reservations")
    assert len(batch(bob, shared, size=100, reserve_seconds=1)) == 99
    time.sleep(1.1)
    assert len(batch(ann, shared, size=100)) == 99


@pytest.mark.parametrize("share", [0, 0.25])
def test_eight_people_at_once_lose_nothing_and_repeat_only_what_is_asked(api, share):
    collection = api.collection(clusters(240))
    session = api.session(collection, shared=True, second_opinions=share)

    def work(number):
        person, judged = api.visitor(f"person {number}"), []
        while items := batch(person, session, size=10, reserve_seconds=600):
            answer(person, session, items)
            judged += items
        return judged

    with ThreadPoolExecutor(8) as pool:
        judged = list(pool.map(work, range(8)))
    judged += [work(8)]  # the last labels' second opinions
    assert all(len(set(each)) == len(each) for each in judged)
    times = Counter(Counter(item for each in judged for item in each).values())
    assert times[1] + times[2] == 240 and abs(times[2] - 240 * share) <= 80 * share
    state = api.get(session)
    assert set(state["positive"]) == set(names(range(0, 240, 5))) and len(state["negative"]) == 192
    assert state["authors"] == {f"person {n}": len(each) for n, each in enumerate(judged) if each}
    assert api.get(f"{session}/disagreements")["compared"] == times[2]


def test_the_list_has_names_counts_and_a_cover_and_can_be_searched(api, small):
    api.session(small, name="Crème brûlée", positive=["5", "0"], negative=["1"])
    api.session(small, name="100% cream")
    api.session(small)
    api.call("DELETE", f"{small}/items/5")

    def found(search):
        return [
            each["name"]
            for each in api.pages(f"{small}/sessions", "sessions", search=search, limit=1)
        ]

    assert found(None) == [None, "100% cream", "Crème brûlée"]
    assert found("") == found("CRE") == ["100% cream", "Crème brûlée"]
    assert (found("brulee creme"), found("%"), found("tart")) == (
        ["Crème brûlée"],
        ["100% cream"],
        [],
    )
    api.session(small, name="Søren in Łódź")
    assert found("soren lodz") == found("SØREN") == ["Søren in Łódź"]
    oldest = api.get(f"{small}/sessions")["sessions"][-1]
    assert (oldest["positives"], oldest["negatives"], oldest["cover"]["id"]) == (1, 1, "0")


def test_an_undo_that_names_its_round_leaves_those_of_others_with_the_same_key(api, small):
    session = api.session(small, positive=["0"])
    retried = {"body": {"positive": ["5"]}, "headers": {"Idempotency-Key": "mine"}}
    mine = api.call("POST", f"{session}/labels", **retried)["round"]
    api.post(f"{session}/labels", negative=["1"])
    assert api.call("POST", f"{session}/labels", **retried)["round"] == mine
    assert api.post(f"{session}/labels", negative=["1"])["round"] is None
    api.post(f"{session}/undo", round=mine)
    assert [api.get(session)[kind] for kind in ("positive", "negative")] == [["0"], ["1"]]
    for gone in (mine, 1, 99):
        assert f"round {gone}" in api.refused(409, "POST", f"{session}/undo", {"round": gone})

    project = api.post(f"{small}/projects", name="p", classes={"a": {}, "b": {}})
    path = f"/projects/{project['id']}"
    mine = api.post(f"{path}/labels", answers={"0": "a"})["round"]
    api.post(f"{path}/labels", answers={"5": "a"})
    assert api.post(f"{path}/undo", round=mine)["changed"] == 1
    assert api.get(f"/sessions/{project['sessions']['a']}")["positive"] == ["5"]
    api.refused(409, "POST", f"{path}/undo", {"round": mine})


def test_nobody_undoes_anothers_round_in_a_shared_session(api, shared):
    theirs = api.visitor("ann").post(f"{shared}/labels", positive=["5"])["round"]
    api.visitor("bob").refused(409, "POST", f"{shared}/undo", {"round": theirs})
