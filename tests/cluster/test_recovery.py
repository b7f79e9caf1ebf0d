"""What tests/engine/test_recovery.py shows in one process, with PostgreSQL, S3 and replicas."""

from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa

from tests.cluster.commands import warmer
from tests.support.api import clusters, ids
from tests.support.watching import direct, eventually, sql
from warmer.schemas.problems import Unavailable
from warmer.server import stores
from warmer.server.settings import Settings
from warmer.storage.blob_keys import segment_prefix
from warmer.storage.catalog.database import Catalog

LIVE_SEGMENTS = (
    "SELECT collection_id, segments.id FROM segments JOIN collections "
    "ON collections.id = collection_id WHERE live AND tenant = %s"
)


def settings_of(replica):
    own = {k: v for k, v in replica.environment.items() if k.startswith("WARMER_")}
    return Settings(**{name.removeprefix("WARMER_").lower(): value for name, value in own.items()})


def best(client, collection):
    reply = client.post(f"{collection}/search", json={"positive": ["0"]})
    return ids(reply.raise_for_status().json())


def test_replicas_mend_damaged_segments_and_drop_deleted_ones(cluster, api, blob_servers):
    replicas = cluster.replicas["query"]
    first, second = (direct(replica, api.tenant) for replica in replicas)
    blobs = stores.shared_blobs(settings_of(replicas[0]))
    scratches = [Path(replica.environment["WARMER_SCRATCH"]) for replica in replicas]
    collection = api.indexed(api.collection(clusters(2100)))
    (segment,) = sql(cluster, LIVE_SEGMENTS, api.tenant)
    key = f"{segment_prefix(*segment)}/index.faiss"

    whole = blobs.fetch(key, scratches[0]).read_bytes()
    if blob_servers:  # a folder's files are read in place
        # Only a replica's own copy is damaged, so it fetches the file again.
        (scratches[0] / key).write_bytes(whole[: len(whole) // 2])
    expected = best(first, collection)
    assert sql(cluster, LIVE_SEGMENTS, api.tenant) == [segment]

    blobs.put(key, whole[: len(whole) // 2])
    assert best(second, collection) == expected
    api.indexed(collection)
    (rebuilt,) = sql(cluster, LIVE_SEGMENTS, api.tenant)
    assert rebuilt != segment
    assert best(first, collection) == best(second, collection) == expected

    api.call("DELETE", collection)
    copies = [(scratch / key).parents[1] for scratch in scratches]
    eventually(lambda: not any(folder.exists() for folder in copies))
    eventually(lambda: not list(blobs.list(f"segments/{segment[0]}")))


def test_check_mends_a_running_cluster(cluster, api):
    worker = cluster.replicas["worker"][0]
    collection = api.indexed(api.collection(clusters(2100)))
    (segment,) = sql(cluster, LIVE_SEGMENTS, api.tenant)
    stores.shared_blobs(settings_of(worker)).delete(f"{segment_prefix(*segment)}/documents")
    # Other tests leave faults of their own in the shared cluster, so the status is not known.
    said = " ".join(warmer("check", env=worker.environment, status=None).split())
    assert f"segment {segment[1]} is queued for a rebuild, as its file documents is missing" in said
    api.indexed(collection)
    assert sql(cluster, LIVE_SEGMENTS, api.tenant) not in ([], [segment])


@pytest.fixture(params=["sqlite", "postgresql"])
def catalog(request, tmp_path, postgres):
    url = postgres.new_database() if request.param == "postgresql" else None
    with closing(Catalog(url) if url else Catalog.in_folder(tmp_path)) as opened:
        yield opened


def test_only_a_passing_fault_of_the_database_is_an_outage(catalog):
    too_many_columns = f"SELECT {', '.join('1' * 3000)}"
    for statement in ("SELECT nothing_like_it", too_many_columns):
        with pytest.raises(sa.exc.DBAPIError), catalog.read() as connection:
            connection.exec_driver_sql(statement)
    read_only = "PRAGMA query_only=ON" if catalog.is_sqlite else "SET TRANSACTION READ ONLY"
    with pytest.raises(Unavailable, match="read-only"), catalog.write() as tx:
        tx.exec_driver_sql(read_only)
        tx.exec_driver_sql("CREATE TABLE more (n INTEGER)")
