"""The asyncio form of the client."""

import asyncio
import inspect
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.client.relay import LOSE_REPLY
from tests.client.samples import blobs
from warmer import client
from warmer.client import NotFound, ServerWarning, Warmer, aio
from warmer.client.aio import AsyncWarmer


def run(coroutine):
    """In a thread, since the browser's tests keep a loop running in the main one."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, coroutine).result()


def test_every_call_of_the_client_has_its_asyncio_form():
    faces = aio.WRAPPERS | {Warmer: AsyncWarmer}
    classes = [getattr(client, name) for name in client.__all__]
    talking = [each for each in classes if "_connection" in inspect.getsource(each)]
    assert set(faces) == set(talking)
    for blocking, face in faces.items():
        names = {name for name in vars(blocking) if not name.startswith("_")}
        assert names - set(vars(face)) == ({"start"} if blocking is client.Job else set())


def test_a_whole_session_with_a_retry_pages_jobs_and_files(relay, key, tmp_path):
    async def main():
        async with AsyncWarmer(relay.url, key) as warmer:
            points = await warmer.create_collection("c", dim=8)
            await points.upsert(range(30), blobs(30), [{"n": n} for n in range(30)])
            relay.spoil("POST", "/sessions", LOSE_REPLY)
            session = await points.start(["0"], weights={0: 0.5})
            assert [each.id async for each in points.sessions()] == [session.id]
            assert len([hit async for hit in session.ranking(page_size=7)]) == 29
            job = await session.request_batch(3)
            assert len((await job.wait()).items) == 3
            assert job.ended
            await session.export(tmp_path / "labels.jsonl", "labels")
            assert (await points.fields(names="n")).fields["n"].max == 29
            concept = await session.save_concept("first")
            assert await concept.matches().revision == (await points.info()).revision
            assert len(await points.items(page_size=7).to_pandas()) == 30
            assert len((await session.widget(3)).view["batch"]) == 3
            with pytest.warns(ServerWarning, match="no item has the field 'm'"):
                await session.change(filter={"m": 1})
            with pytest.raises(NotFound):
                await warmer.collection("other").info()

    run(main())
    assert '"positive"' in (tmp_path / "labels.jsonl").read_text()


def test_calls_wait_side_by_side_and_can_be_cancelled(relay, key):
    both_arrived = threading.Barrier(2, timeout=60)

    def meet(request):
        both_arrived.wait()

    async def main():
        async with AsyncWarmer(relay.url, key) as warmer:
            relay.fault = meet
            first, second = await asyncio.gather(warmer.whoami(), warmer.whoami())
            assert first == second

            relay.fault = lambda request: (429, {"Retry-After": "3000"})
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(warmer.whoami(), 0.2)
            relay.fault = lambda request: None
            assert await warmer.whoami() == first

    run(main())
