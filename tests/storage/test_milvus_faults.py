"""Milvus Lite when it is frozen, refuses a call, or has released or lost a collection."""

import os
import signal
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

import grpc
import numpy as np
import pytest
from pymilvus import MilvusException

from tests.support.engine import Engine
from warmer.schemas.problems import Unavailable
from warmer.storage.catalog import job_table
from warmer.storage.indexes.milvus import MilvusIndex
from warmer.storage.subsets import Subset

POINTS = np.eye(8, dtype=np.float32)


def nearest(searcher):
    return searcher.search(POINTS[3], 1, Subset.whole(len(POINTS)), effort=100)[0].tolist()


def build(index, points=(POINTS,)):
    index.build(name := uuid.uuid4().hex, None, len(POINTS), POINTS, points)
    return name


@pytest.fixture
def index(milvus_url):
    return MilvusIndex(milvus_url)


def test_a_released_collection_is_loaded_again_and_a_lost_one_is_named(index):
    searcher = index.open(name := build(index), None)
    with index.client() as client:
        client.release_collection(searcher.name)
    assert nearest(searcher) == [3]
    index.drop(name)
    with pytest.raises(Unavailable, match="lost a segment's index"):
        nearest(searcher)


def test_no_call_waits_for_a_frozen_server(index, milvus):
    name, hasty = build(index), replace(index, call_seconds=1, build_seconds=1)
    searcher, (server, _) = replace(index.open(name, None), index=hasty), milvus

    def freeze():
        server.send_signal(signal.SIGSTOP)
        os.waitpid(server.pid, os.WUNTRACED)  # its threads stop a moment after the signal

    def frozen_after(chunks):
        yield from [POINTS] * chunks
        freeze()
        yield from [POINTS] * (1 - chunks)

    for chunks, timeout in ((0, "call_seconds"), (1, "build_seconds")):  # an insert; the flush
        with ExitStack() as stack, pytest.raises(Unavailable, match="did not answer in time"):
            stack.callback(server.send_signal, signal.SIGCONT)
            build(replace(index, **{timeout: 2}), frozen_after(chunks))
    calls = [(nearest, searcher), (hasty.open, name, None), (hasty.drop, "gone"), (build, hasty)]
    with ThreadPoolExecutor(len(calls)) as threads, ExitStack() as stack:
        stack.callback(server.send_signal, signal.SIGCONT)
        freeze()
        errors = [run.exception(60) for run in [threads.submit(*call) for call in calls]]
    assert set(map(repr, errors)) == {
        repr(Unavailable("Milvus is not available: it did not answer in time"))
    }
    assert nearest(replace(searcher, index=index)) == [3]


def test_a_refused_token_is_an_outage():
    class Refusing(grpc.GenericRpcHandler):
        def service(self, _):
            return grpc.unary_unary_rpc_method_handler(
                lambda _, call: call.abort(grpc.StatusCode.UNAUTHENTICATED, "no")
            )

    server = grpc.server(ThreadPoolExecutor(1), [Refusing()])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        with pytest.raises(Unavailable, match="refuses Warmer's token"):
            MilvusIndex(f"http://127.0.0.1:{port}", "wrong").open("segment", None)
    finally:
        server.stop(None)


def test_a_refused_build_leaves_no_copy_and_waits(index, tmp_path, monkeypatch):
    """Milvus Lite has no limits, so its client gives the answer that a full server would."""

    def refuse(*_, **__):
        raise MilvusException(9, "quota exceeded[reason=memory quota exceeded]")

    with (
        Engine(tmp_path, index="milvus", milvus_url=index.url, exact_items=100) as engine,
        index.client() as client,
    ):
        before = set(client.list_collections())
        engine.create(8)
        engine.put(np.random.default_rng(0).normal(size=(300, 8)))
        with monkeypatch.context() as patch:
            patch.setattr(client, "load_collection", refuse)
            while attempt := engine.runner.take("upkeep"):
                engine.runner.run(attempt)
        (job,) = (each for each in engine.rows(job_table.TABLE) if each.kind == "index")
        assert job.attempts == 1 and "Milvus refuses to build an index: it has reached" in job.error
        assert job.status == "queued" and job.due_at > job.created_at + 299
        assert set(client.list_collections()) == before
        engine.work("upkeep")
        assert len(set(client.list_collections()) - before) == 1
