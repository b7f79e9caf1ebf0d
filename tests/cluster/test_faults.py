"""The cluster's parts are killed, frozen or filled under load. Nothing acknowledged may be lost."""

import time
from contextlib import contextmanager
from copy import copy

import pytest
import redis

from deploy.local.processes import Process, temporary_folder
from tests.cluster.pictures import local_files, picture
from tests.cluster.traffic import Traffic
from tests.support.api import Api, clusters, ids, item
from tests.support.small_disk import small_disk, write_until_the_disk_is_full
from tests.support.watching import (
    AFTER_A_CHECKPOINT,
    BEFORE_THE_END,
    direct,
    eventually,
    metric,
    sql,
    trap,
)

pytestmark = pytest.mark.usefixtures("mended")
PROMPT_SECONDS = 10
BATCH_SECONDS = 15


def assert_refused_promptly(api, method, path, body=None, **options):
    start = time.monotonic()
    reply = api.request(method, path, body, **options)
    assert (reply.status_code, "retry-after" in reply.headers) == (503, True), reply.text
    assert time.monotonic() - start < PROMPT_SECONDS
    return reply.json()["detail"]


def kill_a_worker_in_mid_batch(cluster):
    api = Api(cluster)
    session = api.session(api.collection(clusters(300)), positive=["0"], negative=["1"])
    undisturbed = api.result(api.post(f"{session}/batches"))
    with trap(cluster, api.tenant, BEFORE_THE_END) as held:
        job = api.post(f"{session}/batches")
        worker = held.caught()
        killed_at = time.monotonic()
        worker.kill()
    job = api.ended(job)
    assert time.monotonic() - killed_at < BATCH_SECONDS
    assert (job["status"], job["attempts"], job["result"]) == ("succeeded", 2, undisturbed)


def kill_a_worker_in_mid_import(cluster, media_root):
    api = Api(cluster)
    files = local_files(media_root / api.tenant, 120)
    api.post("/collections", name="c", preset="classic")
    with trap(cluster, api.tenant, AFTER_A_CHECKPOINT) as held:
        job = api.post("/collections/c/media/local", files=files)
        held.caught().kill()
    cluster.start()
    assert api.result(job) == {
        "ingested": 120,
        "unchanged": 0,
        "superseded": 0,
        "replaced": [],
        "returned": 0,
        "failed": [],
        "left_out": [],
    }
    assert sorted(ids(api.pages("/collections/c/items", "items"))) == sorted(ids(files))


def kill_a_replica(cluster, traffic, service):
    refusals = traffic.refusals.copy()
    cluster.replicas[service][0].kill()
    traffic.goes_on()
    # The gateway tries the other one, unless a write without an Idempotency-Key was under way.
    assert (traffic.refusals - refusals).total() <= (service == "ingest")


def kill_redis(cluster, traffic):
    server, api, refusals = cluster.backing["redis"], traffic.api, traffic.refusals.copy()
    with redis.Redis.from_url(server.url()) as client:
        client.set("before", 1)
        server.kill()
        traffic.goes_on()
        assert api.result(traffic.jobs[-1])
        assert traffic.refusals == refusals
        server.start()
        assert client.get("before") is None

    def deliveries():
        return [metric(worker, "warmer_deliveries_total") for worker in cluster.replicas["worker"]]

    def every_worker_is_woken():
        traffic.goes_on()
        return all(now > then for now, then in zip(deliveries(), before, strict=True))

    before = deliveries()
    eventually(every_worker_is_woken)


def kill_postgres(cluster, traffic):
    api = traffic.api
    cluster.backing["postgres"].kill()
    assert "catalog" in assert_refused_promptly(api, "POST", f"{traffic.fixed}/search", {})
    assert_refused_promptly(api, "POST", f"{traffic.fixed}/items", {"items": [item(0, [1] * 16)]})
    for replica in cluster.all:
        assert api.http.get(f"{replica.url}/readyz").status_code == 503
        assert api.http.get(f"{replica.url}/healthz").status_code == 200
    eventually(lambda: traffic.doubtful)
    cluster.backing["postgres"].start()
    traffic.goes_on()


def freeze_a_replica_and_a_worker(cluster, traffic):
    """The worker freezes with a job's row locked. Both at once, since each takes its time."""
    api, refusals = Api(cluster), traffic.refusals.copy()
    session = api.session(api.collection(clusters(300)), positive=["0"], negative=["1"])
    with trap(cluster, api.tenant, BEFORE_THE_END) as held:
        job = api.post(f"{session}/batches")
        with held.caught().frozen(), cluster.replicas["query"][0].frozen():
            held.release()
            traffic.goes_on()
            job = api.ended(job)
    assert (job["status"], job["attempts"]) == ("succeeded", 2)
    assert traffic.refusals == refusals
    traffic.goes_on()
    assert api.get(f"/jobs/{job['id']}") == job


def freeze_redis(cluster, traffic):
    refusals = traffic.refusals.copy()
    with cluster.backing["redis"].process.frozen():
        traffic.goes_on()
        assert traffic.api.result(traffic.jobs[-1])
    assert traffic.refusals == refusals


def freeze_postgres(cluster, traffic):
    with cluster.backing["postgres"].process.frozen():
        assert "catalog" in traffic.api.refused(503, "POST", f"{traffic.fixed}/search", {})
    traffic.goes_on()


@contextmanager
def vectors_on_a_small_disk(cluster):
    server = cluster.backing["postgres"].process
    if not isinstance(server, Process):
        pytest.skip("PostgreSQL in a container cannot reach a small disk")
    owner = {"user": server.child.uids().real, "group": server.child.gids().real}
    ((size,),) = sql(cluster, "SELECT pg_table_size('vectors')")
    with temporary_folder() as folder, small_disk(folder / "disk", size + 2**24, **owner) as disk:
        sql(cluster, f"CREATE TABLESPACE small LOCATION '{disk.from_outside}'")
        try:
            sql(cluster, "ALTER TABLE vectors SET TABLESPACE small")
            yield disk
        finally:
            sql(cluster, "ALTER TABLE vectors SET TABLESPACE pg_default")
            sql(cluster, "DROP TABLESPACE small")


def fill_the_disk_of_postgres(cluster, traffic):
    api = Api(cluster)
    collection = api.collection(dim=256)
    with vectors_on_a_small_disk(cluster) as disk, disk.full():
        stored = write_until_the_disk_is_full(api, collection)
        found = traffic.api.post(f"{traffic.fixed}/search", **traffic.question)
        assert ids(found) == traffic.answer
        assert api.get(collection)["items"] == stored
        api.call("DELETE", collection)
    traffic.goes_on()


def whole_ranking(api, replica, session):
    api = copy(api)
    with direct(replica, api.tenant) as api.http:
        api.http.base_url = replica.url  # Api adds the version itself
        return ids(api.pages(f"{session}/ranking", limit=200))


def check_items(cluster, traffic):
    api, path = traffic.api, traffic.changing
    listed = ids(api.pages(f"{path}/items", "items", limit=1000))
    expected, writes = dict(traffic.items), len(traffic.revisions)
    for items in traffic.doubtful:
        if set(ids(items)) & set(listed):
            expected |= {each["id"]: each for each in items}
            writes += 1
    assert sorted(listed) == sorted(expected)
    for name, wanted in expected.items():
        assert wanted.items() <= api.get(f"{path}/items/{name}").items()
    for replica in cluster.replicas["query"]:
        assert sorted(whole_ranking(api, replica, api.session(path))) == sorted(expected)
    assert len(set(traffic.revisions)) == len(traffic.revisions)
    # Each write raises the revision by one, so one that was done twice would show.
    assert api.post(f"{path}/items", items=[item("last", [1] * 16)])["revision"] == writes + 1


def check_sessions(traffic):
    api = traffic.api
    listed = api.pages(f"{traffic.fixed}/sessions", "sessions")
    assert sorted(ids(listed)) == sorted(traffic.sessions)
    for name, record in traffic.sessions.items():
        session = api.get(f"/sessions/{name}")
        assert session["version"] == record["version"]
        assert sorted(session["positive"]) == sorted(record["positive"])


def check_jobs(cluster, traffic):
    api = traffic.api
    known = sql(cluster, "SELECT id FROM jobs WHERE tenant = %s", api.tenant)
    assert sorted(name for (name,) in known) == sorted(ids(traffic.jobs))
    for job in traffic.jobs:
        result = api.result(job)
        assert len(result["items"]) == 3 if job["kind"] == "batch" else result["ingested"] == 1
    stored = api.pages(f"{traffic.photos}/items", "items")
    assert {each["id"]: api.http.get(each["media_url"]).content for each in stored} == traffic.files


def test_nothing_acknowledged_is_lost_or_doubled(cluster, api, media_root):
    with Traffic(api) as traffic:
        traffic.goes_on()
        kill_a_worker_in_mid_batch(cluster)
        kill_a_worker_in_mid_import(cluster, media_root)
        traffic.goes_on()
        kill_a_replica(cluster, traffic, "query")
        kill_a_replica(cluster, traffic, "ingest")
        cluster.start()
        traffic.goes_on()
        kill_redis(cluster, traffic)
        kill_postgres(cluster, traffic)
        freeze_a_replica_and_a_worker(cluster, traffic)
        freeze_redis(cluster, traffic)
        freeze_postgres(cluster, traffic)
        fill_the_disk_of_postgres(cluster, traffic)
    assert all(replica.running for replica in cluster.all)
    check_items(cluster, traffic)
    check_sessions(traffic)
    check_jobs(cluster, traffic)


def test_without_s3_callers_are_told_to_come_back(s3, api):
    collection, upload = api.collection(clusters(50)), [("files", ("a.png", picture(1)))]
    api.post("/collections", name="photos", preset="classic")
    api.result(api.call("POST", "/collections/photos/media", files=upload))
    link = api.get("/collections/photos/items/a.png")["media_url"]

    s3.kill()
    more = [("files", ("b.png", picture(2)))]
    assert "blob" in assert_refused_promptly(api, "POST", "/collections/photos/media", files=more)
    assert "blob" in assert_refused_promptly(api, "GET", link.removeprefix("/v1"))
    assert len(ids(api.post(f"{collection}/search", positive=["0"]))) == 20

    s3.start()
    assert api.http.get(link).content == picture(1)
    assert ids(api.pages("/collections/photos/items", "items")) == ["a.png"]


def test_without_a_whole_service_callers_are_told_to_come_back(cluster, api):
    collection = api.collection(clusters(50))
    for replica in cluster.replicas["query"]:
        replica.kill()
    assert "query" in assert_refused_promptly(api, "POST", f"{collection}/search", {})
    assert api.post(f"{collection}/items", items=[item("new", [1] * 16)])["count"] == 1
    cluster.start()
    eventually(lambda: api.request("POST", f"{collection}/search", {}).is_success)
