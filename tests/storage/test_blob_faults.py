"""A fault of the blob store is an outage that names its cause, and never a missing blob."""

import fcntl
import io
import os
import random
import ssl
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.api import Api, clusters, ids
from tests.support.embedded import Embedded
from tests.support.mock_s3 import mock_s3
from warmer.schemas.problems import Unavailable
from warmer.server import stores
from warmer.server.settings import Settings
from warmer.storage.blobs import FolderBlobs, delete_all
from warmer.storage.catalog.database import Catalog

MEBIBYTE = 2**20
READS = {
    "fetch": lambda blobs, folder: blobs.fetch("a/x", folder),
    "size": lambda blobs, _: blobs.size("a/x"),
    "read": lambda blobs, _: list(blobs.read("a/x", 0, 1)),
}
CALLS = READS | {
    "list": lambda blobs, _: list(blobs.list("a")),
    "delete": lambda blobs, _: blobs.delete("a/deleted"),
    "put": lambda blobs, _: blobs.put("a/large", io.BytesIO(bytes(MEBIBYTE))),
}


@pytest.fixture
def server():
    with mock_s3() as server:
        server.objects["a/x"] = b"1"
        yield server


def blobs_on(server, **settings):
    return stores.shared_blobs(Settings(**server.settings() | settings))


def failures(blobs, folder, calls=CALLS):
    """What each call raises. They run side by side, since some wait."""
    with ThreadPoolExecutor(len(calls)) as threads:
        runs = {name: threads.submit(call, blobs, folder) for name, call in calls.items()}
    return {name: repr(run.exception()) for name, run in runs.items()}


def outage(cause, calls=CALLS):
    return dict.fromkeys(calls, repr(Unavailable(f"the blob store is not available: {cause}")))


@pytest.mark.parametrize(
    ("status", "code", "cause"),
    [
        (404, "NoSuchBucket", "its bucket does not exist"),
        (403, "AccessDenied", "it refuses Warmer's credentials"),
        (301, "PermanentRedirect", "its bucket is in another region"),
        (500, "InternalError", "it answered with status 500"),
        (503, "SlowDown", "it is throttling requests, or is overloaded"),
    ],
)
def test_every_call_names_the_cause(server, tmp_path, status, code, cause):
    server.fault = lambda _: (status, f"<Error><Code>{code}</Code></Error>".encode())
    blobs = blobs_on(server, s3_timeout_seconds=1 if status == 503 else 10)
    assert failures(blobs, tmp_path) == outage(cause)


def test_a_real_store_tells_a_missing_bucket_from_a_missing_key(s3, tmp_path):
    def on(**settings):
        return stores.shared_blobs(Settings(**s3.settings("empty") | settings))

    lost = dict.fromkeys(READS, repr(FileNotFoundError("a/x")))
    assert failures(on(), tmp_path, READS) == lost
    no_bucket = outage("its bucket does not exist", READS)
    assert failures(on(blob_url="s3://missing"), tmp_path, READS) == no_bucket
    refused = outage("it refuses Warmer's credentials")
    assert failures(on(s3_secret_access_key="wrong"), tmp_path) == refused


def test_a_silent_store_is_asked_once_and_never_sent_an_upload(server, tmp_path):
    server.fault = server.stay_silent
    blobs = blobs_on(server, s3_timeout_seconds=1)
    assert failures(blobs, tmp_path) == outage("it did not answer in time")
    methods = Counter(request.command for request in server.requests)
    assert methods == {"GET": 2, "HEAD": 3, "DELETE": 1}


def test_a_download_that_stalls_fails_and_leaves_no_file(server, tmp_path):
    server.before_piece = server.stay_silent
    with pytest.raises(Unavailable, match="did not answer in time"):
        blobs_on(server, s3_timeout_seconds=0.5).fetch("a/x", tmp_path)
    assert list((tmp_path / "a").iterdir()) == []


def test_a_dead_store_is_not_waited_for(tmp_path):
    with mock_s3() as server:
        blobs = blobs_on(server, s3_timeout_seconds=3600)
    assert failures(blobs, tmp_path) == outage("it cannot be reached")


@pytest.mark.parametrize("status", [429, 503])
def test_throttling_is_waited_out(server, tmp_path, status):
    seen = Counter()

    def throttle(request):
        seen[request.command, request.path] += 1
        return (status, b"") if seen[request.command, request.path] <= 4 else None

    server.fault = throttle
    assert failures(blobs_on(server), tmp_path) == dict.fromkeys(CALLS, "None")
    assert server.objects["a/large"] == bytes(MEBIBYTE)


def test_transfers_on_a_slow_link_outlast_the_timeout(server, tmp_path):
    content = random.Random(0).randbytes(6 * MEBIBYTE)
    server.slow_down_to(2.5 * MEBIBYTE)  # a part of 5 MiB takes two timeouts
    blobs = blobs_on(server, s3_timeout_seconds=1)
    blobs.put("a/large", io.BytesIO(content))
    assert blobs.fetch("a/large", tmp_path).read_bytes() == content


def test_a_store_that_answers_may_hold_a_write_for_longer_than_the_timeout(server):
    server.fault = lambda request: time.sleep(1.5 * (request.command == "PUT"))
    blobs_on(server, s3_timeout_seconds=1).put("a/small", b"2")
    assert server.objects["a/small"] == b"2"


def test_a_reader_may_pause_for_longer_than_the_timeout(server):
    server.objects["a/large"] = content = bytes(16 * MEBIBYTE)
    chunks = blobs_on(server, s3_timeout_seconds=1).read("a/large", 0, len(content))
    first = next(chunks)
    time.sleep(1.5)
    assert first + b"".join(chunks) == content


def test_a_store_without_bulk_delete_is_emptied(server):
    server.objects |= {"a/y": b"2", "b/x": b"3"}
    delete_all(blobs_on(server), "a")
    assert list(server.objects) == ["b/x"]


@pytest.mark.parametrize(
    ("variables", "region"),
    [
        ({}, "us-east-1"),
        ({"AWS_DEFAULT_REGION": "eu-west-1"}, "eu-west-1"),
        ({"AWS_REGION": "eu-north-1"}, "eu-north-1"),
        ({"AWS_REGION": "eu-north-1", "WARMER_S3_REGION": "ap-south-1"}, "ap-south-1"),
    ],
)
def test_requests_are_signed_for_the_region(server, monkeypatch, variables, region):
    for name in ("AWS_REGION", "AWS_DEFAULT_REGION"):
        monkeypatch.delenv(name, raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    blobs_on(server).size("a/x")
    assert f"/{region}/s3/" in server.requests[0].headers["Authorization"]


def test_a_private_authority_is_trusted_only_when_it_is_named(server, certificate, monkeypatch):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate / "cert.pem", certificate / "key.pem")
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    endpoint = server.settings()["s3_endpoint"].replace("http", "https")
    with pytest.raises(Unavailable, match="its certificate is not trusted"):
        blobs_on(server, s3_endpoint=endpoint).size("a/x")
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate / "authority.pem"))
    assert blobs_on(server, s3_endpoint=endpoint).size("a/x") == 1


def test_a_fault_of_the_scratch_folder_is_not_a_missing_blob(server, tmp_path):
    (tmp_path / "a").symlink_to(tmp_path / "nowhere")
    with pytest.raises(Unavailable, match="the scratch folder cannot be written"):
        blobs_on(server).fetch("a/x", tmp_path)


def test_a_folder_that_is_not_mounted_is_an_outage(tmp_path):
    expected = repr(Unavailable("the blob folder cannot be read: No such file or directory"))
    assert failures(FolderBlobs(tmp_path / "volume"), tmp_path, READS) == dict.fromkeys(
        READS, expected
    )


def test_a_folder_that_cannot_be_listed_is_not_taken_for_empty(tmp_path):
    (tmp_path / "a").symlink_to(tmp_path / "a")
    with pytest.raises(Unavailable, match="the blob folder cannot be read"):
        list(FolderBlobs(tmp_path).list("a"))


def test_an_outage_is_a_503_and_costs_no_segment(tmp_path):
    with Embedded(tmp_path, exact_items=50) as server:
        api, blobs = Api(server), server.data / "blobs"
        search = f"{api.indexed(api.collection(clusters(200)))}/search"
        blobs.rename(tmp_path / "unmounted")
        assert "blob folder" in api.refused(503, "POST", search, {"positive": ["0"]})
        (tmp_path / "unmounted").rename(blobs)
        files = set(blobs.rglob("*"))
        assert len(ids(api.post(search, positive=["0"]))) == 20
        api.indexed(search.removesuffix("/search"))
        assert set(blobs.rglob("*")) == files


def test_variables_that_are_meant_for_another_store_are_not_used(server, monkeypatch):
    with mock_s3() as other:
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", other.settings()["s3_endpoint"])
        monkeypatch.setenv("AWS_SESSION_TOKEN", "for-another-provider")
        blobs_on(server, blob_url="s3://bucket/my%20folder/").put("b", b"2")
    assert server.objects["my%20folder/b"] == b"2" and not other.requests
    assert not any("x-amz-security-token" in each.headers for each in server.requests)


def test_where_fsync_is_not_enough_the_drive_is_flushed_too(tmp_path, monkeypatch):
    flushed = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)  # as on macOS
    monkeypatch.setattr(fcntl, "fcntl", lambda file, _: flushed.append(os.fstat(file).st_ino))
    FolderBlobs(tmp_path).put("x", b"1")
    assert flushed == [(tmp_path / "x").stat().st_ino, tmp_path.stat().st_ino]
    with closing(Catalog.in_folder(tmp_path)) as catalog, catalog.read() as connection:
        assert connection.exec_driver_sql("PRAGMA fullfsync").scalar() == 1
