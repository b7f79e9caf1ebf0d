import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import redis

from deploy.local.cluster import Replica
from tests.cluster.pictures import local_files
from tests.support.api import clusters
from tests.support.watching import (
    AFTER_A_CHECKPOINT,
    BEFORE_THE_END,
    WHILE_WRITING_ITEMS,
    eventually,
    metric,
    sql,
    trap,
)

NEVER_POLLING = (
    "from warmer.engine.jobs import runner; runner.POLL_SECONDS = 3600;"
    "from warmer.cli.main import app; app(['worker'])"
)


@pytest.fixture
def session(api):
    return api.session(api.collection(clusters(300)), positive=["0"], negative=["1"])


def test_workers_read_vectors_through_redis(cluster, api, session):
    with redis.Redis.from_url(cluster.backing["redis"].url()) as client:
        before = set(client.keys("warmer:*"))
        first = api.result(api.post(f"{session}/batches"))
        cached = set(client.keys("warmer:*")) - before
        assert {vector.tobytes() for vector in clusters(300)[:2]} <= set(client.mget(cached))
        assert all(client.ttl(key) > 0 for key in cached)  # or Redis could not evict them
        hits = client.info()["keyspace_hits"]
        assert api.result(api.post(f"{session}/batches")) == first
        assert client.info()["keyspace_hits"] - hits > 100


def test_a_batch_is_served_while_imports_fill_every_worker(cluster, api, media_root):
    api.post("/collections", name="c", preset="classic")
    imports = [
        api.post(
            "/collections/c/media/local", files=local_files(media_root / api.tenant, 1000, f"{n}/")
        )
        for n in range(8)
    ]
    eventually(lambda: api.get("/collections/c")["items"] > 20)
    example = api.get("/collections/c/items")["items"][0]["id"]
    session = api.session("/collections/c", positive=[example])
    assert len(api.result(api.post(f"{session}/batches", size=5))["items"]) == 5
    # The last has not even started, so a batch in the same line would still be waiting.
    assert api.get(f"/jobs/{imports[-1]['id']}")["status"] == "queued"

    for job in reversed(imports):
        api.post(f"/jobs/{job['id']}/cancel")
    ended = [api.ended(job) for job in imports]
    assert ended[-1]["status"] == "cancelled"
    done = sum(job["result"]["ingested"] for job in ended if job["result"])
    assert api.get("/collections/c")["items"] == done


def test_an_import_can_be_cancelled_in_the_middle_of_a_commit(cluster, api, media_root):
    """The two take the same locks, and would deadlock if they took them in different orders."""
    api.post("/collections", name="c", preset="classic")
    blocked = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'transactionid'"
    with ThreadPoolExecutor(1) as thread, trap(cluster, api.tenant, WHILE_WRITING_ITEMS) as held:
        job = api.post(
            "/collections/c/media/local", files=local_files(media_root / api.tenant, 1000)
        )
        held.caught()
        cancelling = thread.submit(api.post, f"/jobs/{job['id']}/cancel")
        eventually(lambda: sql(cluster, blocked))
    job = cancelling.result()
    assert job["status"] == "cancelled"
    assert api.get("/collections/c")["items"] == job["result"]["ingested"] > 0


def test_a_job_that_always_raises_fails_with_its_reason(cluster, api, session):
    job = api.post(f"{session}/batches")
    api.result(job)
    again = (
        """UPDATE jobs SET status = 'queued', due_at = 0, result = NULL, input = '{"pool": []}'"""
    )
    sql(cluster, f"{again} WHERE id = %s", job["id"])
    job = api.ended(job)
    assert job["status"] == "failed"
    assert job["error"].startswith("4 attempts failed: ValidationError")


@pytest.mark.usefixtures("mended")
def test_a_job_that_kills_every_worker_fails_with_its_reason(cluster, api, session):
    with trap(cluster, api.tenant, BEFORE_THE_END) as held:
        job = api.post(f"{session}/batches")
        for _ in range(4):
            worker = held.caught()
            worker.kill()
            held.release()
            held.arm()
            worker.start()
            sql(cluster, "UPDATE jobs SET due_at = 0 WHERE id = %s", job["id"])  # the lease is over
    job = api.ended(job)
    assert job["status"] == "failed"
    assert job["error"] == "4 attempts failed: its worker crashed or stopped answering"


@pytest.mark.usefixtures("mended")
def test_a_stopping_worker_hands_its_job_on(cluster, api, media_root):
    api.post("/collections", name="c", preset="classic")
    with trap(cluster, api.tenant, AFTER_A_CHECKPOINT) as held:
        job = api.post(
            "/collections/c/media/local", files=local_files(media_root / api.tenant, 200)
        )
        worker = held.caught()
        worker.child.terminate()
        eventually(lambda: not worker.is_ready())
    assert worker.child.wait(120) == 0
    assert api.result(job) == {
        "ingested": 200,
        "unchanged": 0,
        "superseded": 0,
        "replaced": [],
        "returned": 0,
        "failed": [],
        "left_out": [],
    }
    # Had its lease run out, that would have counted as a failure.
    assert sql(cluster, "SELECT failures FROM jobs WHERE id = %s", job["id"]) == [(0,)]


@pytest.mark.usefixtures("mended")
def test_an_import_of_vectors_outlives_the_worker_that_writes_it(cluster, api, media_root):
    (folder := media_root / api.tenant).mkdir()
    for at, part in enumerate(np.split(clusters(6020), [6000, 6010])):
        np.save(folder / f"v_{at}.npy", part)
    collection = api.collection(dim=16)
    with trap(cluster, api.tenant, AFTER_A_CHECKPOINT) as held:
        job = api.post(f"{collection}/imports", path=str(folder))
        held.caught().kill()
        assert api.get(collection)["items"] == 5000
    over = "UPDATE jobs SET due_at = 0 WHERE tenant = %s AND kind = 'shard'"
    sql(cluster, over, api.tenant)  # every lease
    result = api.result(job)
    assert (result["rows"], result["replaced"], api.get(collection)["items"]) == (6020, 0, 6020)
    assert api.get(f"{collection}/items/6019")["vectors"]["v"] == clusters(6020)[-1].tolist()


@pytest.mark.usefixtures("mended")
def test_celery_delivers_jobs(cluster, api, session, tmp_path):
    """With no worker that looks in the catalog by itself, only a message can start a job."""
    workers = cluster.replicas["worker"]
    assert [worker.stop() for worker in workers] == [0, 0]
    waiting = api.post(f"{session}/batches")
    gateway = cluster.replicas["gateway"][0]
    assert metric(gateway, "warmer_jobs", queue="batches", status="queued") >= 1

    command = [sys.executable, "-c", NEVER_POLLING]
    worker = Replica(command, workers[0].environment, tmp_path / "worker.log")
    worker.start()
    try:
        worker.wait_until_ready()
        api.result(waiting)
        for _ in range(3):
            time.sleep(0.3)  # until it has gone back to sleep
            job = api.post(f"{session}/batches")
            assert api.get(f"/jobs/{job['id']}", wait=60)["status"] == "succeeded"
        assert metric(worker, "warmer_deliveries_total", queue="batches") >= 3
    finally:
        worker.stop()
