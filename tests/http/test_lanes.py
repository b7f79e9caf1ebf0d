"""Fits that block until the test lets them go stand for heavy ones."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import count

import httpx
import pytest

from tests.support.api import item
from tests.support.engine import ADMIN, Engine
from warmer.engine.ranking import recipes
from warmer.http.observing import Observed
from warmer.http.trust import Guarded, credentials
from warmer.learning import rankers
from warmer.query.app import create_app
from warmer.scheduling import accounts
from warmer.schemas.collections import NewCollection
from warmer.schemas.items import Upsert
from warmer.schemas.keys import Caller
from warmer.schemas.sessions import Search


@pytest.mark.parametrize("body", [{}, {"exact": True}])
def test_a_key_that_fills_every_thread_holds_up_no_other(tmp_path, monkeypatch, body):
    started, release, real_fit, seeds = [], threading.Event(), rankers.fit, count()

    def fit(*arguments):
        started.append(accounts.current())
        assert accounts.current().member != "heavy" or release.wait(60)
        return real_fit(*arguments)

    async def scenario(http):
        def send(tenant, key):
            headers = credentials("secret", Caller(tenant=tenant, key_id=key))
            request = body | {"positive": ["0"], "seed": next(seeds)}
            return http.post("/v1/collections/c/search", json=request, headers=headers)

        heavy = [asyncio.create_task(send("a", "heavy")) for _ in range(20)]
        try:
            async with asyncio.timeout(30):
                while len(started) < 3:  # alone, it gets more threads than there are cores
                    await asyncio.sleep(0.01)
            for other in [("a", "light"), ("b", "light")]:
                assert (await asyncio.wait_for(send(*other), 30)).is_success
                assert other in started
            assert not any(task.done() for task in heavy)
        finally:
            release.set()
        assert all(reply.is_success for reply in await asyncio.gather(*heavy))

    monkeypatch.setattr(rankers, "fit", fit)
    with Engine(tmp_path, threads=2) as engine:
        for tenant in "ab":
            caller = Caller(tenant=tenant)
            engine.collections.create(caller, NewCollection(name="c", features={"v": {"dim": 2}}))
            engine.items.upsert(caller, "c", Upsert(items=[item(i, [1, i]) for i in range(9)]))
        transport = httpx.ASGITransport(Observed(Guarded(create_app(engine), "secret")))
        asyncio.run(scenario(httpx.AsyncClient(transport=transport, base_url="http://query")))


def test_a_key_fits_few_large_models_at_once(tmp_path, monkeypatch):
    """Each takes memory by the square of its labels."""
    running, most, real_fit = [], [], rankers.fit

    def fit(*arguments):
        running.append(None)
        time.sleep(0.05)
        most.append(len(running))
        running.pop()
        return real_fit(*arguments)

    monkeypatch.setattr(rankers, "fit", fit)
    monkeypatch.setattr(recipes, "LARGE_FIT_LABELS", 2)
    with Engine(tmp_path, threads=2) as engine, ThreadPoolExecutor(4) as threads:
        engine.create(2)
        engine.put([[1, i] for i in range(9)])
        searches = [Search(positive=["0", "1", "2"], seed=seed) for seed in range(4)]
        list(threads.map(partial(engine.rounds.search, ADMIN, "c"), searches))
    assert most == [1] * 4
