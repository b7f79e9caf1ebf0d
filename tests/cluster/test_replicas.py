import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa

from tests.support.api import clusters, ids, item, names
from tests.support.watching import BEFORE_THE_END, direct, eventually, metric, trap
from warmer.http.replicas import Replicas
from warmer.http.trust import credentials
from warmer.schemas.keys import Caller
from warmer.storage.catalog import (
    installation_table,
)
from warmer.storage.catalog.database import Catalog


def test_a_write_through_one_replica_shows_in_the_next_read_from_another(cluster, api):
    vectors = clusters(2500)
    collection = api.indexed(api.collection(vectors))
    session = api.session(collection, positive=["0"])
    ingests, queries = (
        [direct(replica, api.tenant) for replica in cluster.replicas[service]]
        for service in ("ingest", "query")
    )
    for n in range(10):
        writer, labeller, reader = ingests[n % 2], queries[n % 2], queries[1 - n % 2]
        name = f"new-{n}"
        body = {"items": [item(name, vectors[0] + 0.001 * (n + 1))]}
        writer.post(f"{collection}/items", json=body).raise_for_status()
        assert name in ids(reader.get(f"{session}/ranking").json())

        labelled = labeller.post(f"{session}/labels", json={"positive": [name]}).json()
        read = reader.get(f"{session}/ranking").json()
        assert name not in ids(read)
        assert (read["version"], read["results"]) == (labelled["version"], labelled["results"])
        following = {"cursor": labelled["next_cursor"]}
        pages = [query.get(f"{session}/ranking", params=following).json() for query in queries]
        assert pages[0]["results"] == pages[1]["results"]


def test_concurrent_labels_all_count_and_calls_are_spread(cluster, api):
    session = api.session(api.collection(clusters(200)))
    start, route = api.get(session)["version"], "POST /v1/sessions/{session}/labels"

    def served():
        return [metric(q, "warmer_requests_total", route=route) for q in cluster.replicas["query"]]

    before, wanted = served(), names(range(40))
    with ThreadPoolExecutor(10) as threads:
        list(threads.map(lambda name: api.post(f"{session}/labels", positive=[name]), wanted))
    after = api.get(session)
    assert (sorted(after["positive"]), after["version"]) == (sorted(wanted), start + 40)
    assert all(now - then >= 15 for now, then in zip(served(), before, strict=True))


@pytest.mark.parametrize(
    ("service", "method", "path"),
    [
        ("ingest", "POST", "/v1/collections"),
        ("query", "GET", "/v1/collections"),
        ("query", "GET", "/v1/jobs/any"),
    ],
)
def test_inner_services_refuse_callers_without_the_secret(cluster, api, service, method, path):
    forged = credentials("not the cluster's secret", Caller(tenant=api.tenant))
    for replica in cluster.replicas[service]:
        for headers in ({}, forged):  # and with a good API key, which is only for the gateway
            assert api.http.request(method, replica.url + path, headers=headers).status_code == 403


def test_the_gateway_passes_on_no_claim_of_its_callers(cluster, api):
    api.collection(dim=2)
    secret = cluster.replicas["gateway"][0].environment["WARMER_CLUSTER_SECRET"]
    claim = credentials(secret, Caller(tenant=api.tenant))
    assert cluster.http().get("/v1/collections/c", headers=claim).status_code == 401
    assert cluster.http(cluster.key()).get("/v1/collections/c", headers=claim).status_code == 404


@pytest.mark.usefixtures("mended")
def test_a_stopping_replica_answers_the_requests_under_way(cluster, api):
    session = api.session(api.collection(clusters(100)), positive=["0"])
    replica = cluster.replicas["query"][0]
    with trap(cluster, api.tenant, BEFORE_THE_END) as held, ThreadPoolExecutor(1) as thread:
        job = api.post(f"{session}/batches")
        held.caught()
        path, client = f"/jobs/{job['id']}", direct(replica, api.tenant)
        client.get(path)
        with socket.create_connection((client.base_url.host, client.base_url.port)) as waiting:
            headers = "".join(f"{name}: {value}\r\n" for name, value in client.headers.items())
            waiting.sendall(f"GET /v1{path}?wait=60 HTTP/1.1\r\nHost: a\r\n{headers}\r\n".encode())
            client.get(path)  # by its reply, the replica has read the earlier request too
            status = thread.submit(replica.stop)
            assert waiting.recv(4096).startswith(b"HTTP/1.1 200")
    assert status.result() == 0
    assert api.result(job)["items"]


def test_replicas_that_start_together_migrate_in_turn(postgres):
    url, together = postgres.new_database(), threading.Barrier(6)

    def start(_):
        with closing(Catalog(url)) as catalog:
            together.wait()
            catalog.migrate()
            with catalog.read() as connection:
                return connection.execute(sa.select(installation_table.TABLE)).one()

    with ThreadPoolExecutor(6) as threads:
        assert len(set(threads.map(start, range(6)))) == 1


def test_one_name_stands_for_all_its_addresses(monkeypatch):
    known, real = ["127.0.0.2", "::1"], socket.getaddrinfo

    def look_up(host, *arguments, **options):
        if host != "query.invalid":
            return real(host, *arguments, **options)
        if not known:
            raise socket.gaierror
        return [found for each in known for found in real(each, *arguments, **options)]

    def firsts():
        return {replicas.in_turn()[0] for _ in range(4)}

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    replicas = Replicas(["http://query.invalid:8000/"])
    eventually(lambda: firsts() == {"http://127.0.0.2:8000", "http://[::1]:8000"})
    replicas.failed("http://[::1]:8000")
    assert firsts() == {"http://127.0.0.2:8000"}
    known[:] = ["127.0.0.3"]
    eventually(lambda: firsts() == {"http://127.0.0.3:8000"})
    known.clear()
    replicas.look_up()
    assert firsts() == {"http://127.0.0.3:8000"}
    replicas.close()
