import json
import time
from base64 import urlsafe_b64decode

import pytest

from tests.support.api import Api, clusters, ids, names
from warmer.schemas import limits


@pytest.fixture
def shop(api):
    def metadata(i):
        maker = {"name": f"m{i % 3}", "fee": "secret"}
        return {"kind": i % 5, "n": i, "cost": "secret", "maker": maker, "offers": [maker, 7]}

    return api.collection(clusters(60), metadata)


def test_a_user_sees_only_their_own_sessions_under_any_of_their_tokens(api, shop):
    ann, bob = api.visitor("ann/1"), api.visitor("bob")
    session = ann.session(shop, positive=["0"])
    job = ann.post(f"{session}/batches")
    # Another key with the right to write stands for a key that has been rotated.
    later = api.colleague("write").visitor("ann/1")
    assert later.post(f"{session}/labels", negative=["1"])["version"] == 2
    assert len(later.result(job)["items"]) == 10
    assert ids(later.get(f"{shop}/sessions")["sessions"]) == [session.split("/")[-1]]
    assert api.get(session)["negative"] == ["1"]

    public = api.colleague("search")
    for stranger in (bob, public, public.visitor("ann/1"), Api(api.deployment).visitor("ann/1")):
        stranger.refused(404, "GET", session)
        stranger.refused(404, "GET", f"/jobs/{job['id']}")
    assert bob.get(f"{shop}/sessions")["sessions"] == []


def test_one_users_idempotency_key_is_not_anothers(api, shop):
    made = [
        api.visitor(user).call("POST", f"{shop}/sessions", {}, headers={"Idempotency-Key": "1"})
        for user in ("ann", "bob", "ann")
    ]
    assert made[0]["id"] == made[2]["id"] != made[1]["id"]


def test_other_collections_do_not_exist_for_a_token(api, shop):
    other = api.collection(clusters(20), name="other")
    session = api.visitor("ann").session(other, positive=["0"])
    job = api.visitor("ann").post(f"{session}/batches")
    ann = api.visitor("ann", collections=["c"])
    assert [each["name"] for each in ann.get("/collections")["collections"]] == ["c"]
    assert ann.refused(404, "POST", f"{other}/search", {}) == "there is no collection 'other'"
    for path in (other, f"{other}/items/0", session, f"{session}/ranking", f"/jobs/{job['id']}"):
        ann.refused(404, "GET", path)
    assert api.visitor("ann", collections=[]).get("/collections")["collections"] == []


def test_a_token_is_bound_by_its_own_filter_and_its_keys(api, shop):
    ann = api.colleague("search", {"n": {"$lt": 30}}).visitor("ann", filter={"n": {"$gte": 20}})
    assert sorted(ids(ann.post(f"{shop}/search", limit=100))) == names(range(20, 30))
    assert ann.get(shop)["items"] == 10


def test_no_reply_holds_a_hidden_field_or_a_vector(api, shop):
    bounds = {"fields": ["kind", "maker.name", "offers.name"], "filter": {"cost": "secret"}}
    ann = api.visitor("ann", **bounds)
    session = ann.session(shop, positive=["0"], negative=["1"], group_by="kind")
    shown = ann.get(f"{shop}/items/4")
    name = {"name": "m1"}
    assert shown["metadata"] == {"kind": 4, "maker": name, "offers": [name]}
    assert shown["vectors"] == {}
    replies = [
        ann.get(f"{shop}/items", filter=json.dumps({"maker.name": "m1"})),
        ann.get(f"{shop}/items", id="4"),
        ann.post(f"{shop}/search", positive=["0"], collapse=True, explain=True),
        ann.post(f"{session}/labels", positive=["5"]),
        ann.post(f"{session}/undo"),
        ann.get(f"{session}/labels"),
        ann.get(f"{session}/doubts"),
        ann.get(f"{session}/ranking"),
        ann.result(ann.post(f"{session}/batches")),
    ]
    for text in map(json.dumps, replies):
        assert '"kind"' in text and "secret" not in text and "cost" not in text
    assert (ann.get("/whoami")["user"], ann.get("/whoami")["filter"]) == ("ann", None)
    token = ann.http.headers["authorization"].removeprefix("Bearer wt_")
    assert b"secret" not in urlsafe_b64decode(token + "==")
    assert api.get(f"{shop}/items/4")["metadata"]["cost"] == "secret"


@pytest.mark.parametrize("field", ["cost", "maker", "maker.fee", "kindness", "nothing"])
def test_a_hidden_field_cannot_be_probed(api, shop, field):
    ann = api.visitor("ann", fields=["kind", "maker.name"])
    session, clause = ann.session(shop), {"$or": [{"kind": 1}, {field: {"$exists": True}}]}
    refusals = {ann.refused(403, "GET", f"{shop}/items", params={"filter": json.dumps(clause)})}
    for body in ({"filter": clause}, {"group_by": field}):
        refusals.add(ann.refused(403, "POST", f"{shop}/search", body))
        refusals.add(ann.refused(403, "POST", f"{shop}/sessions", body))
        refusals.add(ann.refused(403, "PATCH", session, body))
    assert refusals == {f"this token may not filter on or group by the field {field!r}"}


def test_a_setting_from_a_wider_token_must_be_cleared_and_the_labels_stay(api, shop):
    session = api.visitor("ann").session(shop, positive=["0"], filter={"n": {"$lt": 9}})
    ann = api.visitor("ann", fields=["kind"])
    ann.refused(403, "GET", f"{session}/ranking")
    ann.refused(403, "POST", f"{session}/batches")
    ann.refused(403, "POST", f"{session}/labels", {"positive": ["5"]})
    assert ann.call("PATCH", session, {"filter": None})["positive"] == ["0"]
    assert len(ids(ann.get(f"{session}/ranking"))) == 20


def test_a_users_named_session_does_not_tune_the_collection(api, shop):
    api.visitor("ann").session(shop, positive=names(range(10)), name="mine")
    api.refused(409, "POST", f"{shop}/tune", {})


def test_a_token_ends_with_its_time_or_its_key(api):
    brief, maker = api.visitor("ann", expires_in=1), api.colleague("write")
    ann = maker.visitor("ann")
    api.call("DELETE", f"/keys/{ann.get('/whoami')['key_id']}")
    assert "revoked" in ann.refused(401, "GET", "/whoami")
    time.sleep(1)
    assert "expired" in brief.refused(401, "GET", "/whoami")
    ann.http.headers["authorization"] += "AA"
    assert "not made here" in ann.refused(401, "GET", "/whoami")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"user": ""}, "user"),
        ({"user": "a", "expires_in": 10**6}, "expires_in"),
        ({"user": "a", "filter": {"$and": [{}]}}, "sets no condition"),
        ({"user": "a", "filter": {"n": {"$in": list(range(2000))}}}, "at most 8000"),
    ],
)
def test_a_token_that_cannot_work_is_refused(api, body, cause):
    assert cause in api.refused(422, "POST", "/tokens", {"collections": "*", "fields": "*"} | body)


@pytest.mark.parametrize("name", ["collections", "fields"])
def test_a_token_gets_nothing_unasked(api, name):
    body = {"user": "a", "collections": ["c"], "fields": []}
    assert name in api.refused(422, "POST", "/tokens", body | {name: None})
    assert name in api.refused(422, "POST", "/tokens", body | {name: "c"})
    del body[name]
    assert name in api.refused(422, "POST", "/tokens", body)


def test_erasing_a_user_leaves_all_others(api, shop):
    public, foreign = api.colleague("search"), Api(api.deployment)
    foreign.collection(clusters(5))
    anns = [maker.visitor("ann/é") for maker in (api, public, foreign)]
    callers = [*anns, api.visitor("bob")]
    sessions = [each.session(shop, positive=["0"]) for each in callers]
    job = anns[0].post(f"{sessions[0]}/batches")

    def left():
        pairs = zip(callers, sessions, strict=True)
        return [each.request("GET", session).status_code for each, session in pairs]

    assert api.colleague("search").call("DELETE", "/users?id=ann%2Fé")["sessions"] == 0
    assert left() == [200, 200, 200, 200]
    assert api.call("DELETE", "/users?id=ann%2Fé")["sessions"] == 2
    assert left() == [401, 401, 200, 200]
    callers[:2] = (maker.visitor("ann/é") for maker in (api, public))
    assert left() == [404, 404, 200, 200]
    api.refused(404, "GET", f"/jobs/{job['id']}")
    public.visitor("bob").session(shop)
    assert public.call("DELETE", "/users?id=bob")["sessions"] == 1
    assert left()[-1] == 200
    api.call("DELETE", "/users?id=ann%2Fé")
    assert "erased" in callers[0].refused(401, "GET", "/whoami")


def test_a_visitor_is_not_told_of_a_teams_work_and_joins_it_by_its_id(api, shop):
    session = api.session(shop, shared=True, name="ours")
    project = api.post(f"{shop}/projects", name="ours", classes={"a": {}}, shared=True)
    ann = api.visitor("ann")
    assert ann.get(f"{shop}/sessions")["sessions"] == []
    ann.refused(403, "GET", f"{shop}/projects")
    assert ann.get(session)["name"] == ann.get(f"/projects/{project['id']}")["name"] == "ours"


def test_what_a_user_stores_is_bounded_and_deleting_makes_room(api, shop):
    ann, large = api.visitor("ann"), {"candidates": [f"{i:0200}" for i in range(10_000)]}
    first, second = (ann.session(shop, name="kept", **large) for _ in range(2))
    assert str(limits.USER_BYTES) in ann.refused(422, "POST", f"{shop}/sessions", large)
    assert len(ann.get(f"{shop}/sessions")["sessions"]) == 2
    api.visitor("bob").session(shop, **large)
    ann.post(f"{api.session(shop, shared=True)}/labels", positive=["0"])
    ann.call("DELETE", first)
    ann.post(f"{second}/labels", positive=["0"])
    ann.session(shop, **large)


def test_a_users_sessions_are_listed(api, small):
    searcher = api.colleague("search")
    made = [maker.visitor("a/n").session(small) for maker in (api, searcher)]
    for other in (api, api.visitor("bob")):
        other.session(small)
    listed = api.get(f"{small}/sessions", user="a/n")["sessions"]
    assert [(f"/sessions/{s['id']}", s["user"]) for s in listed] == [(s, "a/n") for s in made[::-1]]
    for caller in (searcher, api.visitor("bob")):
        caller.refused(403, "GET", f"{small}/sessions?user=a/n")
