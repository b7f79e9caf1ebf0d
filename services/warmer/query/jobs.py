"""Routes that list, follow and cancel jobs."""

import asyncio
from contextlib import suppress
from typing import Annotated

from fastapi import Query

from warmer.http.calls import Call
from warmer.http.routing import Cursor, Limit, router, routes_of
from warmer.schemas import limits
from warmer.schemas.base import ShortText
from warmer.schemas.jobs import ACTIVE, AnyJob, Job, Jobs, JobStatus

api = router("Jobs", "search")
RECHECK_SECONDS = 1.0  # in case a notification is lost


@api.get("/jobs")
async def list_jobs(
    call: Call,
    collection: Annotated[ShortText | None, Query()] = None,
    status: JobStatus | None = None,
    limit: Limit = 100,
    cursor: Cursor = None,
) -> Jobs:
    """Newest first, and without their results. A search key gets only its own."""
    return await call("quick", call.engine.jobs.page, collection, status, limit, cursor)


@api.get("/jobs/{job}", response_model=AnyJob)
async def get_job(
    call: Call, job: str, wait: Annotated[float, Query(ge=0, le=limits.WAIT_SECONDS)] = 0
) -> Job:
    """With `wait`, the reply comes as soon as the job ends, or after that many seconds."""
    loop, ended = asyncio.get_running_loop(), asyncio.Event()
    deadline = loop.time() + wait
    with call.engine.jobs.endings.watching(job, lambda: loop.call_soon_threadsafe(ended.set)):
        while True:
            ended.clear()
            state = await call("quick", call.engine.jobs.get, job)
            left = deadline - loop.time()
            if state.status not in ACTIVE or left <= 0 or call.engine.stopping.is_set():
                return state
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), min(left, RECHECK_SECONDS))


@api.post("/jobs/{job}/cancel", response_model=AnyJob)
async def cancel_job(call: Call, job: str) -> Job:
    """What the job has committed so far stays. A job that has ended is left as it is."""
    return await call("quick", call.engine.jobs.cancel, job)


ROUTES = routes_of(api)
