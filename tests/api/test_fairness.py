"""A caller that takes too much gets 429, and the others are served."""

import json
import select
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cluster.pictures import local_files
from tests.conftest import SETTINGS
from tests.support.api import Api, clusters
from tests.support.peers import Peers, reply_on, status_on
from tests.support.watching import eventually
from warmer.server.settings import Settings

IN_FLIGHT = Settings().max_in_flight
FORM = "multipart/form-data; boundary=b"


@pytest.fixture
def peers(deployment):
    with Peers(deployment) as made:
        yield made


@pytest.fixture(scope="module")
def bystander(deployment):
    api = Api(deployment)
    api.collection(clusters(20))
    return api


@pytest.fixture(scope="module")
def bulky(deployment):
    """A tenant whose 200 items take more than a connection's buffers hold."""
    api = Api(deployment)
    api.collection(clusters(200, dim=2), lambda i: {"text": "x" * 60_000})
    return api


def is_served(api):
    return len(api.post("/collections/c/search", positive=["0"], limit=1)["results"]) == 1


def cause_of_refusal(peer):
    reply = reply_on(peer)
    assert (reply.status, reply.headers["retry-after"]) == (429, "1")
    return json.load(reply)["detail"]


@pytest.mark.parametrize(("route", "kind"), [("search", "application/json"), ("media", FORM)])
def test_stalled_bodies_hold_up_only_their_own_key(api, small, bystander, peers, route, kind):
    stalling = api.colleague("write")
    stalled = [peers.stalled_body(stalling, f"{small}/{route}", kind) for _ in range(70)]
    assert [status_on(peer) for peer in stalled] == [100] * IN_FLIGHT + [429] * (70 - IN_FLIGHT)
    assert "you have too many requests under way" in cause_of_refusal(stalled[-1])
    assert is_served(api) and is_served(bystander)
    peers.close()
    eventually(lambda: stalling.request("GET", small).is_success)


def test_many_keys_give_a_tenant_at_most_twice_the_limit(api, bystander, peers):
    keys = [api.colleague("search") for _ in range(6)]
    stalled = [peers.stalled_body(key) for key in keys for _ in range(IN_FLIGHT // 2)]
    stalled += [peers.stalled_body(api.colleague("search")) for _ in range(6)]
    assert [status_on(peer) for peer in stalled].count(100) == 2 * IN_FLIGHT
    assert "your tenant's keys together" in cause_of_refusal(stalled[-1])
    assert is_served(bystander)


def test_large_bodies_are_counted_by_their_size(api, small, bystander, peers):
    stalled = [peers.stalled_body(api, size=SETTINGS["max_body_bytes"]) for _ in range(9)]
    assert [status_on(peer) for peer in stalled] == [100] * 8 + [429]
    assert "large bodies" in cause_of_refusal(stalled[-1])
    assert is_served(api)
    padded = b'{"positive": ["0"]}'.ljust(2**21)
    options = {"content": iter([padded]), "headers": {"Content-Type": "application/json"}}
    assert "large bodies" in api.refused(429, "POST", f"{small}/search", **options)
    assert bystander.call("POST", f"{small}/search", **options | {"content": padded})["results"]


def test_callers_without_a_key_take_no_place(bystander, peers):
    for _ in range(70):
        assert status_on(peers.stalled_body(None)) == 401
        assert status_on(peers.send(None, "GET /v1/media/forged", "Content-Length: 9")) == 404
        peers.connect(b"POST /v1/collections HTTP/1.1\r\nHost: ")
    assert is_served(bystander)


def test_an_unread_reply_keeps_its_place(bulky, bystander, peers):
    reading = bulky.colleague("search")
    for _ in range(IN_FLIGHT - 1):
        peers.stalled_body(reading)
    unread = peers.get(reading, "/v1/collections/c/items?limit=200")
    assert status_on(unread) == 200
    assert "requests under way" in reading.refused(429, "GET", "/collections")
    assert is_served(bulky) and is_served(bystander)
    assert len(json.load(reply_on(unread))["items"]) == 200
    assert is_served(reading)


def test_stalled_downloads_hold_up_only_their_own_link(bulky, peers):
    def export(**body):
        session = bulky.session("/collections/c", positive=["0"])
        return bulky.result(bulky.post(f"{session}/exports", format="jsonl", **body))["url"]

    large, other, most = export(cutoff=-1e9), export(content="labels"), SETTINGS["max_downloads"]
    assert [status_on(peers.get(None, large)) for _ in range(most)] == [200] * most
    assert "this link has too many downloads" in cause_of_refusal(peers.get(None, large))
    assert bulky.deployment.http().get(other).json()["id"] == "0"
    assert status_on(peers.send(None, f"GET {other}", "Content-Length: 9")) == 200
    assert is_served(bulky)


def test_one_tenants_imports_and_waits_delay_nobody_else(api, bystander, peers, media_root):
    def start(owner, count, folder):
        return owner.post(
            "/collections/m/media/local",
            files=local_files(media_root / owner.tenant, count, folder),
        )

    colleague = api.colleague("write")
    for owner in (api, bystander):
        owner.post("/collections", name="m", preset="classic")
    backlog = [start(api, 1000, f"{n}/") for n in range(8)]
    try:
        path = f"/v1/jobs/{backlog[-1]['id']}?wait=60"
        waits = [peers.get(api, path) for _ in range(SETTINGS["max_waits"] + 1)]
        (refused,), _, _ = select.select(waits, [], [], 50)
        assert "too many requests waiting for jobs" in cause_of_refusal(refused)
        assert api.get("/collections/m")["name"] == "m"

        with ThreadPoolExecutor(2) as threads:
            results = threads.map(lambda o: o.result(start(o, 1, "own/")), [bystander, colleague])
            assert [result["ingested"] for result in results] == [1, 1]
        assert colleague.get(f"/jobs/{backlog[-1]['id']}")["status"] == "queued"
    finally:
        for job in reversed(backlog):
            api.post(f"/jobs/{job['id']}/cancel")
