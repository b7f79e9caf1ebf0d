"""What only the embedded form does, or needs a server of its own."""

import signal
import stat
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx
import pytest

from deploy.local.processes import HOST, free_port
from tests.support.api import Api, clusters, ids, item, names
from tests.support.embedded import WARMER, Embedded, environment
from tests.support.peers import Peers, received_bytes, reply_on
from warmer.client import Unauthorized, Warmer
from warmer.client.local_servers import note_path, with_local_key


def test_all_that_was_acknowledged_survives_sigkill(tmp_path):
    vectors, acknowledged, enough = clusters(5000), [], threading.Event()
    with Embedded(tmp_path, exact_items=200, lease_seconds=2) as server:
        api = Api(server)
        collection = api.collection(dim=16)
        session = api.session(collection)

        def write():
            for start in count(0, 20):
                numbers = range(start, start + 20)
                api.post(f"{collection}/items", items=[item(i, vectors[i % 5000]) for i in numbers])
                api.post(f"{session}/labels", positive=[str(start)])
                acknowledged.append(start)
                if start >= 600:
                    enough.set()

        with ThreadPoolExecutor(1) as pool:
            writer = pool.submit(write)
            enough.wait(60)
            job = api.post(f"{session}/exports", content="labels")
            server.stop(signal.SIGKILL)
            assert isinstance(writer.exception(), httpx.TransportError)

    with Embedded(tmp_path, exact_items=200) as server:
        api = Api(server, api.tenant)
        stored = ids(api.pages(f"{api.indexed(collection)}/items", "items", limit=1000))
        assert stored[: acknowledged[-1] + 20] == names(range(acknowledged[-1] + 20))
        assert len(stored) % 20 == 0
        assert api.get(session)["positive"][: len(acknowledged)] == names(acknowledged)
        assert api.result(job)["rows"] > 30
        assert server.stop() == 0


def test_metrics_are_only_on_their_own_port(tmp_path):
    with Embedded(tmp_path, metrics_port=(port := free_port())) as server:
        api = Api(server)
        api.get("/collections")
        assert api.http.get("/metrics").status_code == 404
        metrics = httpx.get(f"http://{HOST}:{port}/metrics", trust_env=False).text
        assert 'warmer_requests_total{route="GET /v1/collections",status="200"} 1.0' in metrics
        assert 'warmer_jobs{queue="batches",status="queued"} 0.0' in metrics


def refusal(*arguments, **settings):
    run = subprocess.run(
        [WARMER, "serve", *arguments], env=environment(**settings), capture_output=True, text=True
    )
    assert run.returncode == 1
    assert "Traceback" not in run.stderr
    return run.stderr


def test_a_server_makes_a_key_that_only_its_owners_clients_find(tmp_path, monkeypatch):
    monkeypatch.delenv("WARMER_API_KEY", raising=False)
    with Embedded(tmp_path) as server:
        file, url = server.data / "api-key", server.url
        key = file.read_text().strip()
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        assert server.greeting.endswith(f"Open {url}/#key={key}\n")
        assert server.http().get("/v1/collections").status_code == 401
        for address in (url, url.replace("127.0.0.1", "localhost")):
            assert Warmer(address).whoami().scope == "admin"
        with monkeypatch.context() as as_another_user, pytest.raises(Unauthorized, match="api-key"):
            as_another_user.setenv("XDG_STATE_HOME", str(tmp_path / "elsewhere"))
            Warmer(url).whoami()
        Warmer(url).create_key()
        server.stop(signal.SIGKILL)
    # Whoever listens at that address next is not sent the key.
    assert "authorization" not in with_local_key(httpx.Request("GET", url)).headers

    with Embedded(tmp_path, "--no-keys") as server:
        assert "--no-keys has no effect" in server.log.read_text()
        assert str(file) in server.greeting and key not in server.greeting
        warmer = Warmer(server.url, key)
        warmer.revoke_key(warmer.whoami().key_id)
    assert not note_path(httpx.URL(server.url)).exists()
    with Embedded(tmp_path) as server:
        assert Warmer(server.url).whoami().scope == "admin"
        assert server.http(key).get("/v1/whoami").status_code == 401


def test_a_server_without_keys_is_for_this_machine_alone(tmp_path):
    everywhere = "--data", tmp_path / "data", "--host", "0.0.0.0"
    assert "only for a server on loopback" in refusal(*everywhere, "--no-keys")
    assert "WARMER_RATE_LIMIT" in refusal("--data", tmp_path / "data", rate_limit="often")
    with Embedded(tmp_path, no_keys=1) as server:
        http = server.http()
        assert http.get("/v1/collections", headers={"Origin": server.url}).status_code == 200
        for foreign in (
            {"Host": "evil.example"},
            {"Origin": "https://evil.example"},
            {"Origin": "null"},
        ):
            for path in ("/v1/collections", "/", "/metrics"):
                assert http.get(path, headers=foreign).status_code == 403
        assert "another Warmer" in refusal("--data", server.data, "--port", "0")

        visitor = Api(server, keyed=False).visitor("ann").http
        assert visitor.get("/v1/whoami").json()["user"] == "ann"
        created = http.post("/v1/keys", json={"scope": "admin"}).json()
        assert visitor.get("/v1/whoami").status_code == 401
        assert http.get("/v1/collections").status_code == 401
        server.http(created["key"]).delete(f"/v1/keys/{created['id']}")
        assert http.get("/v1/collections").status_code == 401


def test_a_rate_limit_holds_for_each_key_and_stalled_peers_are_dropped(tmp_path):
    with Embedded(tmp_path, rate_limit="5/hour", request_timeout_seconds=2) as server:
        api, other = Api(server), Api(server)
        for _ in range(5):
            api.get("/collections")
        limited = api.request("GET", "/collections")
        assert (limited.status_code, int(limited.headers["retry-after"]) > 60) == (429, True)

        shop = Api(server)
        ann, ann_again, bob = map(shop.visitor, ["ann", "ann", "bob"])
        for _ in range(5):
            ann.get("/collections")
        ann_again.refused(429, "GET", "/collections")
        bob.get("/collections")

        other.collection(clusters(200, dim=2), lambda i: {"text": "x" * 60_000})
        with Peers(server) as peers:
            reader = peers.get(other, "/v1/collections/c/items?limit=200")
            assert reader.recv(12) == b"HTTP/1.1 200"
            body = peers.stalled_body(other)
            silent, headers = peers.connect(), peers.connect(b"GET / HTTP/1.1\r\nHost: ")
            assert reply_on(body).status == 408
            assert silent.recv(1) == headers.recv(1) == b""
            assert peers.connect().recv(1) == b""  # by now the reader has had twice its time
            assert received_bytes(reader) < 200 * 60_000


def test_a_server_starts_without_the_slowest_imports():
    code = "import sys, warmer.server.wiring; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "warmer.query.app" in loaded
    assert not {"sklearn", "pandas", "torch", "matplotlib"} & set(loaded)
