import json

import pytest

from tests.cluster.pictures import picture
from tests.support.api import Api, clusters, ids, item, names
from warmer.http.trust import credentials
from warmer.schemas.keys import Caller


def test_a_key_is_needed_and_can_be_revoked(api, deployment):
    created = api.post("/keys", scope="write", name="loader")
    http = deployment.http(created["key"])
    assert http.get("/v1/whoami").json()["tenant"] == api.tenant
    assert created["key"] not in api.request("GET", "/keys").text
    Api(deployment).refused(404, "DELETE", f"/keys/{created['id']}")
    api.call("DELETE", f"/keys/{created['id']}")
    for caller in (http, deployment.http(), deployment.http("wk_guess")):
        reply = caller.get("/v1/collections")
        assert (reply.status_code, reply.headers["www-authenticate"]) == (401, "Bearer")


def test_scopes_limit_what_a_key_may_do(api, small):
    searcher, writer = api.colleague("search"), api.colleague("write")
    searcher.post(f"{searcher.session(small)}/labels", positive=["1"])
    for method, path in [
        ("POST", "/collections"),
        ("POST", f"{small}/items"),
        ("PATCH", f"{small}/items"),
        ("POST", f"{small}/items/delete"),
        ("DELETE", f"{small}/items/1"),
        ("POST", f"{small}/media"),
        ("POST", f"{small}/features"),
        ("GET", f"{small}/sources"),
    ]:
        assert "scope write" in searcher.refused(403, method, path)
    writer.post(f"{small}/items", items=[item("w", range(16))])
    writer.refused(403, "DELETE", small)
    writer.refused(403, "POST", "/keys", {"scope": "admin"})
    writer.refused(403, "POST", "/collections", {"name": "m", "preset": "photos", "model": "a/b"})
    assert "MODEL_ROOTS" in api.refused(
        403, "POST", "/collections", {"name": "m", "preset": "photos", "model": "/m"}
    )


@pytest.mark.parametrize("stranger_is", ["another tenant", "another search key"])
def test_others_cannot_see_a_callers_work(api, small, stranger_is):
    owner = api.colleague("search")
    session = owner.session(small, positive=["0"])
    job, audit = owner.post(f"{session}/batches")["id"], owner.post(f"{session}/audits")["id"]
    owner.post(f"{small}/concepts", name="mine", session=session.split("/")[-1])
    if stranger_is == "another tenant":
        stranger = Api(api.deployment)
        stranger.refused(404, "GET", small)
        stranger.collection(dim=2)
    else:
        stranger = api.colleague("search")
    for method, path in [
        ("GET", session),
        ("DELETE", session),
        ("GET", f"{session}/ranking"),
        ("POST", f"{session}/exports"),
        ("GET", f"/jobs/{job}"),
        ("POST", f"/jobs/{job}/cancel"),
        ("GET", f"/audits/{audit}"),
        ("GET", f"{small}/concepts/mine"),
    ]:
        stranger.refused(404, method, path)
    stranger.refused(404, "POST", f"{session}/labels", {"positive": ["1"]})
    assert stranger.get(f"{small}/sessions")["sessions"] == []
    assert api.get(session)["positive"] == ["0"]


def test_a_keys_filter_binds_everything_that_it_reads(api, small):
    bound, visible = api.colleague("search", {"n": {"$lt": 30}}), set(names(range(30)))
    assert bound.get(small)["items"] == 30
    assert set(ids(bound.pages(f"{small}/items", "items"))) == visible
    bound.refused(404, "GET", f"{small}/items/50")
    assert (
        bound.refused(422, "POST", f"{small}/search", {"positive": ["50"]})
        == "there is no item '50'"
    )

    session = bound.session(small, positive=["0"], filter={"$or": [{"n": {"$gte": 0}}]})
    bound.post(f"{small}/concepts", name="c", session=session.split("/")[-1], cutoff=-100)
    url = bound.result(bound.post(f"{session}/exports", format="jsonl", cutoff=-100))["url"]
    for found in (
        bound.get(f"{session}/ranking", limit=100),
        bound.result(bound.post(f"{session}/batches", size=100))["items"],
        bound.post(f"{session}/audits", size=100)["items"],
        bound.get(f"{small}/concepts/c/matches"),
        [json.loads(line) for line in bound.http.get(url).iter_lines()],
    ):
        assert {"0", *ids(found)} == visible
    bound.refused(403, "GET", f"{small}/concepts/c/onnx")

    api.call("PATCH", f"{small}/items", {"items": [{"id": "0", "metadata": {"n": 99}}]})
    assert bound.get(f"{session}/labels")["positive"] == []


def test_a_caller_cannot_name_itself_in_a_header(api, small):
    forged = credentials("a guess", Caller(tenant=api.tenant))
    Api(api.deployment).refused(404, "GET", small, headers=forged)
    assert api.http.post("/internal/encode", json={"features": []}).status_code == 404


def test_cors_is_granted_to_the_named_origin_alone(deployment):
    def preflight(origin):
        asking = {
            "Access-Control-Request-Method": "POST",
            "Access-Control-Request-Headers": "authorization",
        }
        reply = deployment.http().options("/v1/collections", headers={"Origin": origin, **asking})
        return reply.headers.get("access-control-allow-origin")

    assert preflight("https://shop.example") == "https://shop.example"
    assert preflight("https://other.example") is None


def test_probes_metrics_and_request_ids(api, deployment):
    http = deployment.http()
    assert [http.get(path).status_code for path in ("/healthz", "/readyz", "/docs", "/")] == [
        200
    ] * 4
    reply = api.request("GET", "/collections", headers={"X-Request-Id": "trace-1"})
    assert reply.headers.get_list("x-request-id") == ["trace-1"]
    assert http.get("/metrics").status_code == 404
    assert "https://" not in http.get("/docs").text


@pytest.mark.parametrize(
    ("slip", "cause"),
    [
        ({"knid": {"$ne": 1}}, "the field 'knid'"),
        ({"n": {"$lt": 50}, "knid": {"$nin": [1, 2]}}, "the field 'knid'"),
        ({"$or": [{"n": 1}, {"kind.of": {"$exists": False}}]}, "the field 'kind.of'"),
        ({"knid": None}, "the field 'knid'"),
        ({"kind": {"$ne": "1"}}, "text in the field 'kind'"),
        ({"kind": {"$nin": [True]}}, "true or false in the field 'kind'"),
    ],
)
def test_a_condition_that_no_item_could_fail_neither_deletes_nor_grants(api, small, slip, cause):
    token = {"user": "ann", "collections": "*", "fields": "*"}
    for path, body in ((f"{small}/items/delete", {}), ("/keys", {}), ("/tokens", token)):
        assert f"no item has {cause}," in api.refused(422, "POST", path, body | {"filter": slip})
    assert api.get(small)["items"] == 100


def test_a_condition_that_some_item_could_fail_deletes_and_grants(api, small):
    api.collection(clusters(3), name="other")
    clause = {"kind": {"$nin": [1, "one"]}, "$parent": {"$exists": False}}
    assert api.colleague("search", clause).get(small)["items"] == 80
    assert api.visitor("ann", filter=clause).get(small)["items"] == 80
    token = {"user": "ann", "collections": ["other"], "fields": "*", "filter": clause}
    assert "no item has the field 'kind'" in api.refused(422, "POST", "/tokens", token)
    for count in (80, 0):
        assert api.post(f"{small}/items/delete", filter=clause)["count"] == count


def test_links_end_with_the_key_that_got_them(api):
    api.post("/collections", name="p", preset="classic")
    api.result(api.call("POST", "/collections/p/media", files=[("files", ("a.png", picture(1)))]))
    leaver, anyone = api.colleague("write"), api.deployment.http()
    session = leaver.session("/collections/p", positive=["a.png"])
    export = leaver.post(f"{session}/exports", format="jsonl", include=["links"], link_days=30)
    links = [leaver.result(export)["url"]]
    ann = leaver.visitor("ann", originals=True)
    shown = [each.get("/collections/p/items/a.png") for each in (leaver, ann)]
    for each in (anyone.get(links[0]).json(), *shown):
        links += each["media_url"], each["thumbnail_url"]
    assert {anyone.get(link).status_code for link in links} == {200}

    own_id, admins = (each.get("/whoami")["key_id"] for each in (leaver, api))
    api.call("DELETE", f"/keys/{own_id}")
    assert {anyone.get(link).status_code for link in links} == {403}
    assert {anyone.get(links[1].replace(own_id, x)).status_code for x in (admins, "")} == {404}
    assert anyone.get(api.get("/collections/p/items/a.png")["media_url"]).status_code == 200
