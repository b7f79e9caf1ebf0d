"""Queuing, reading and cancelling jobs. Their state lives in the catalog alone."""

import time
from typing import Any, Literal

import sqlalchemy as sa

from warmer.engine import documents
from warmer.engine.access import new_id, owns
from warmer.engine.resources import Resources
from warmer.schemas.jobs import ACTIVE, BatchResult, Job, JobStatus
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Busy, NotFound
from warmer.storage import tables
from warmer.storage.catalog import Catalog, after_commit

Kind = Literal[
    "batch", "media", "fill", "export", "switch", "index", "purge", "drop_feature", "sweep"
]
QUEUES: dict[Kind, str] = {
    "batch": "batches",
    "media": "imports",
    "fill": "imports",
    "export": "exports",
    "switch": "upkeep",
    "index": "upkeep",
    "purge": "upkeep",
    "drop_feature": "upkeep",
    "sweep": "upkeep",
}

_JOBS = tables.jobs
IS_ACTIVE = sa.or_(*(_JOBS.c.status == status for status in ACTIVE))
_BY_ID = sa.select(*(c for c in _JOBS.c if c.name != "input")).where(
    _JOBS.c.id == sa.bindparam("id")
)
_WAITING = sa.select(sa.func.count()).where(
    _JOBS.c.status == "queued",
    _JOBS.c.queue == sa.bindparam("queue"),
    _JOBS.c.tenant == sa.bindparam("tenant"),
)


def enqueue(
    resources: Resources,
    tx: sa.Connection,
    kind: Kind,
    collection_id: int,
    job_input: Any = None,
    *,
    caller: Caller | None = None,
    delay_seconds: float = 0,
    job_id: str | None = None,
) -> str:
    """A job without a caller is the system's own, and no tenant sees it."""
    queue, job_id, now = QUEUES[kind], job_id or new_id(), time.time()
    most = resources.options.max_queued_jobs
    if caller and tx.scalars(_WAITING, {"queue": queue, "tenant": caller.tenant}).one() >= most:
        raise Busy(f"{most} of your jobs are waiting already; let some finish first")
    job = {
        "id": job_id,
        "tenant": caller.tenant if caller else "",
        "owner": caller.key_id if caller else "",
        "collection_id": collection_id,
        "kind": kind,
        "queue": queue,
        "status": "queued",
        "progress": 0,
        "attempts": 0,
        "failures": 0,
        "due_at": now + delay_seconds,
        "created_at": now,
        "input": job_input or {},
    }
    tx.execute(_JOBS.insert(), job)
    if not delay_seconds:
        after_commit(tx, lambda: resources.transport(queue, job_id))
    return job_id


def active(connection: sa.Connection, collection_id: int, *kinds: Kind) -> list[str]:
    """The ids of a collection's queued and running jobs of these kinds."""
    statement = sa.select(_JOBS.c.id).where(
        IS_ACTIVE, _JOBS.c.collection_id == collection_id, _JOBS.c.kind.in_(kinds)
    )
    return list(connection.scalars(statement))


def ensure(
    resources: Resources,
    tx: sa.Connection,
    kind: Kind,
    collection_id: int,
    delay_seconds: float = 0,
) -> None:
    """Queue such a job unless there is one. The caller holds the collection's lock."""
    if not active(tx, collection_id, kind):
        enqueue(resources, tx, kind, collection_id, delay_seconds=delay_seconds)


def lock_claims(tx: sa.Connection, job_id: str) -> None:
    """Before a media job is ended: its claims change only under their collection's lock."""
    its = sa.select(_JOBS.c.collection_id).where(_JOBS.c.id == job_id, _JOBS.c.kind == "media")
    collection = tables.collections.c.id
    tx.execute(sa.select(collection).where(collection.in_(its)).with_for_update())


def end(
    resources: Resources,
    tx: sa.Connection,
    which: sa.ColumnElement[bool],
    status: JobStatus,
    **values: Any,
) -> bool:
    """End the matching jobs that are active, and say whether there were any."""
    statement = (
        _JOBS.update()
        .where(which, IS_ACTIVE)
        .values(status=status, ended_at=time.time(), input={}, **values)
    )
    ended = tx.execute(statement.returning(_JOBS.c.id, _JOBS.c.kind)).all()
    for job in ended:
        if job.kind == "media":
            tx.execute(tables.claims.delete().where(tables.claims.c.job_id == job.id))
        resources.endings.announce(tx, job.id)
    return bool(ended)


def get(resources: Resources, caller: Caller, job_id: str) -> Job:
    with resources.catalog.read() as connection:
        row = connection.execute(_BY_ID, {"id": job_id}).first()
    if row is None or not owns(caller, row.tenant, row.owner):
        raise NotFound(f"there is no job {job_id!r}")
    result = row.result
    if result and row.kind == "batch":
        found = result["documents"], result["scores"]
        hits = documents.hits(resources.signer, row.collection_id, *found)
        result = BatchResult(version=result["version"], items=hits)
    elif result and row.kind == "export":
        result = result | {"url": documents.link(resources.signer, "export", result["blob"])}
    return Job.model_validate(row._asdict() | {"result": result})


def cancel(resources: Resources, caller: Caller, job_id: str) -> Job:
    """What the job has committed so far stays. A job that has ended is left as it is."""
    get(resources, caller, job_id)
    with resources.catalog.write() as tx:
        lock_claims(tx, job_id)
        end(resources, tx, _JOBS.c.id == job_id, "cancelled")
    return get(resources, caller, job_id)


def census(catalog: Catalog) -> dict[tuple[str, str], int]:
    """How many jobs are running or due, by queue and status."""
    counts = {(queue, status): 0 for queue in QUEUES.values() for status in ACTIVE}
    due = sa.or_(_JOBS.c.status == "running", _JOBS.c.due_at <= time.time())
    groups = _JOBS.c.queue, _JOBS.c.status
    with catalog.read() as connection:
        rows = connection.execute(
            sa.select(*groups, sa.func.count()).where(IS_ACTIVE, due).group_by(*groups)
        )
        return counts | {(queue, status): count for queue, status, count in rows}
