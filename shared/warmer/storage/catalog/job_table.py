"""Jobs. `input` and `result` are the JSON of the models that `engine` has for each kind."""

import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypedDict, Unpack

import sqlalchemy as sa

from warmer.schemas.jobs import ACTIVE, JobStatus
from warmer.storage.catalog import collection_table
from warmer.storage.catalog.statements import (
    Whole,
    chunks,
    keep_newest,
    metadata,
    required,
)

LOST = "its worker crashed or stopped answering"
NEVER = 1e18  # when a job is due that has been handed over to its parts

TABLE = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    required("tenant", sa.Text()),
    required("owner", sa.Text()),
    required("collection_id", Whole),
    required("kind", sa.Text()),
    required("queue", sa.Text()),
    required("status", sa.Text()),
    required("progress", sa.Double()),
    required("attempts", Whole),
    required("failures", Whole),
    required("due_at", sa.Double()),
    required("created_at", sa.Double()),
    sa.Column("ended_at", sa.Double),
    sa.Column("error", sa.Text),
    sa.Column("result", sa.JSON),
    required("input", sa.JSON()),
    sa.Column("trace", sa.JSON),
    sa.Index("jobs_by_tenant", "tenant", "created_at"),
    sa.Index("jobs_by_status", "status", "queue", "created_at"),
    sa.Index("jobs_by_owner", "owner", "tenant", "created_at"),
)


class JobRecord(NamedTuple):
    """A job of the system's own has an empty tenant and owner."""

    id: str
    tenant: str
    owner: str
    collection_id: int
    kind: str
    queue: str
    due_at: float  # when a worker may take it; the end of its lease while it runs
    created_at: float
    status: JobStatus = "queued"
    progress: float = 0
    attempts: int = 0
    failures: int = 0  # attempts that crashed; an outage or a shutdown is no failure
    ended_at: float | None = None
    error: str | None = None
    result: Any = None
    trace: dict[str, str] | None = None  # the trace context of the request that queued it


class Owner(NamedTuple):
    """The tenant of a job's collection, and the key that asked for the job, if any."""

    tenant: str
    key_id: str


class JobChanges(TypedDict, total=False):
    progress: float
    failures: int
    error: str | None
    result: Any


_JOB = TABLE.c
_RECORD = [_JOB[name] for name in JobRecord._fields]
_IS_RUNNING = _JOB.status == "running"
_IS_ACTIVE = sa.or_(*(_JOB.status == status for status in ACTIVE))
_BY_ID = sa.select(*_RECORD).where(_JOB.id == sa.bindparam("id"))
_WAITING = (
    sa.select(_JOB.owner, sa.func.count())
    .where(
        _JOB.status == "queued",
        _JOB.queue == sa.bindparam("queue"),
        _JOB.tenant == sa.bindparam("tenant"),
    )
    .group_by(_JOB.owner)
)
_IS_DUE = sa.and_(
    _IS_ACTIVE,
    _JOB.queue == sa.bindparam("wanted"),
    _JOB.due_at <= sa.bindparam("now"),
    _JOB.id.not_in(sa.bindparam("held", expanding=True)),
)
_COLLECTION = collection_table.TABLE.c
_TENANT = sa.func.coalesce(
    sa.select(_COLLECTION.tenant).where(_COLLECTION.id == _JOB.collection_id).scalar_subquery(),
    _JOB.tenant,
)
_DUE = sa.select(_TENANT.label("tenant"), _JOB.owner, _JOB.created_at).where(_IS_DUE).subquery()
_OWNERS = (
    sa.select(_DUE.c.tenant, _DUE.c.owner)
    .group_by(_DUE.c.tenant, _DUE.c.owner)
    .order_by(sa.func.min(_DUE.c.created_at))
)
_NEXT = (
    sa.select(_JOB.id)
    .where(_IS_DUE, _JOB.owner == sa.bindparam("of_owner"), sa.bindparam("of_tenant") == _TENANT)
    .order_by(_JOB.created_at)
    .limit(1)
)
_TAKE = (
    TABLE.update()
    .where(_JOB.id == _NEXT.with_for_update(skip_locked=True).scalar_subquery())
    .values(
        status="running",
        attempts=_JOB.attempts + 1,
        failures=_JOB.failures + sa.case((_IS_RUNNING, 1), else_=0),
        error=sa.case((_IS_RUNNING, LOST), else_=_JOB.error),
        due_at=sa.bindparam("until"),
    )
    .returning(_JOB.input, *_RECORD)
)
_INSERT = TABLE.insert()
# A job that has been handed over is no attempt's, so no late renewal gives it a lease.
_IS_ATTEMPT = sa.and_(
    _JOB.id == sa.bindparam("job"), _JOB.attempts == sa.bindparam("attempt"), _JOB.due_at < NEVER
)
_UPDATE_ATTEMPT = TABLE.update().where(_IS_ATTEMPT, _IS_RUNNING)
_END = TABLE.update().where(_IS_ACTIVE).returning(*_RECORD)
_END_ATTEMPT = _END.where(_IS_ATTEMPT)


def insert(tx: sa.Connection, job: JobRecord, job_input: Any) -> None:
    tx.execute(_INSERT, job._asdict() | {"input": job_input})


def find(connection: sa.Connection, job_id: str) -> JobRecord | None:
    row = connection.execute(_BY_ID, {"id": job_id}).first()
    return None if row is None else JobRecord(*row)


def page(
    connection: sa.Connection,
    before: tuple[float, str],
    limit: int,
    hidden_kind: str,
    **wanted: object,
) -> list[JobRecord]:
    """Newest first, from before a time of creation and an id. None stands for any value."""
    statement = sa.select(*_RECORD).where(
        _JOB.kind != hidden_kind,
        sa.tuple_(_JOB.created_at, _JOB.id) < before,
        *(_JOB[name] == value for name, value in wanted.items() if value is not None),
    )
    newest = statement.order_by(_JOB.created_at.desc(), _JOB.id.desc())
    return [JobRecord(*row) for row in connection.execute(newest.limit(limit))]


def input_of(connection: sa.Connection, job_id: str) -> Any:
    """Empty once the job has ended."""
    return connection.scalar(sa.select(_JOB.input).where(_JOB.id == job_id))


def count_waiting(connection: sa.Connection, queue: str, tenant: str) -> dict[str, int]:
    """By owner."""
    return dict(connection.execute(_WAITING, {"queue": queue, "tenant": tenant}).all())


def ids(
    connection: sa.Connection,
    collection_id: int,
    kinds: Sequence[str],
    statuses: Sequence[str] = ACTIVE,
) -> list[str]:
    """Of a collection's jobs of these kinds; by default the queued and running ones."""
    statement = sa.select(_JOB.id).where(
        _JOB.status.in_(statuses), _JOB.collection_id == collection_id, _JOB.kind.in_(kinds)
    )
    return list(connection.scalars(statement))


def states(
    connection: sa.Connection, collection_ids: Sequence[int], kinds: Sequence[str]
) -> set[tuple[int, str, str]]:
    """The collection, kind and status of the active and the failed jobs of these kinds."""
    statement = sa.select(_JOB.collection_id, _JOB.kind, _JOB.status).where(
        _JOB.status.in_([*ACTIVE, "failed"]), _JOB.kind.in_(kinds)
    )
    among = (statement.where(_JOB.collection_id.in_(chunk)) for chunk in chunks(collection_ids))
    return {tuple(row) for each in among for row in connection.execute(each)}


def count_due(connection: sa.Connection) -> dict[tuple[str, str], int]:
    """How many jobs are running or due, by queue and status."""
    due = sa.or_(_IS_RUNNING, _JOB.due_at <= time.time())
    groups = _JOB.queue, _JOB.status
    statement = sa.select(*groups, sa.func.count()).where(_IS_ACTIVE, due).group_by(*groups)
    return {(queue, status): count for queue, status, count in connection.execute(statement)}


def count_failed(connection: sa.Connection) -> dict[str, int]:
    """By queue."""
    statement = sa.select(_JOB.queue, sa.func.count()).where(_JOB.status == "failed")
    return dict(connection.execute(statement.group_by(_JOB.queue)).all())


def waiting_since(connection: sa.Connection) -> dict[str, float]:
    """By queue. A job that is tried again and again has been waiting since it was queued."""
    since = sa.func.min(sa.case((_JOB.attempts > 0, _JOB.created_at), else_=_JOB.due_at))
    statement = sa.select(_JOB.queue, since).where(_JOB.status == "queued")
    return dict(connection.execute(statement.group_by(_JOB.queue)).all())


def tail_rows_awaiting(connection: sa.Connection, kind: str) -> int:
    """Of all the collections that have an active job of this kind."""
    having = sa.select(_JOB.collection_id).where(_IS_ACTIVE, _JOB.kind == kind)
    statement = sa.select(sa.func.sum(_COLLECTION.tail_rows)).where(_COLLECTION.id.in_(having))
    return int(connection.scalar(statement) or 0)


def owners_of_due(connection: sa.Connection, queue: str, held: Sequence[str]) -> list[Owner]:
    """Those for whom `take` would find a job, the owner of the oldest first."""
    wanted = {"wanted": queue, "now": time.time(), "held": held}
    return [Owner(*row) for row in connection.execute(_OWNERS, wanted)]


def take(
    tx: sa.Connection, queue: str, owner: Owner, held: Sequence[str], lease_seconds: float
) -> tuple[JobRecord, Any] | None:
    """Start the owner's oldest job that is due or whose lease has run out, and is not `held`.

    Gives the job and its input.
    """
    now = time.time()
    wanted = {"wanted": queue, "now": now, "held": held, "until": now + lease_seconds}
    wanted |= {"of_tenant": owner.tenant, "of_owner": owner.key_id}
    row = tx.execute(_TAKE, wanted).first()
    return None if row is None else (JobRecord(*row[1:]), row.input)


def _attempt(job: JobRecord) -> dict[str, object]:
    return {"job": job.id, "attempt": job.attempts}


def update_attempt(
    tx: sa.Connection,
    job: JobRecord,
    status: JobStatus,
    due_in_seconds: float,
    **changes: Unpack[JobChanges],
) -> bool:
    """Says whether the attempt of `job` was still running."""
    values = {"status": status, "due_at": time.time() + due_in_seconds, **changes}
    return bool(tx.execute(_UPDATE_ATTEMPT, _attempt(job) | values).rowcount)


def hand_over(tx: sa.Connection, job: JobRecord, job_input: Any, result: Any) -> bool:
    """The job stays running and is never taken again. Says whether its attempt was running."""
    values = {"due_at": NEVER, "input": job_input, "result": result, "error": None}
    return bool(tx.execute(_UPDATE_ATTEMPT, _attempt(job) | values).rowcount)


def update_handed_over(tx: sa.Connection, job_id: str, **changes: Unpack[JobChanges]) -> bool:
    """Says whether the job was still running."""
    statement = TABLE.update().where(_JOB.id == job_id, _IS_RUNNING)
    return bool(tx.execute(statement.values(**changes)).rowcount)


def _end(
    tx: sa.Connection, statement: sa.Executable, status: JobStatus, values: Mapping[str, object]
) -> list[JobRecord]:
    ending = {"status": status, "ended_at": time.time(), "input": {}, **values}
    return [JobRecord(*row) for row in tx.execute(statement, ending).all()]


def end_attempt(
    tx: sa.Connection, job: JobRecord, status: JobStatus, **changes: Unpack[JobChanges]
) -> list[JobRecord]:
    """Like the three below, this returns the jobs that it has ended."""
    return _end(tx, _END_ATTEMPT, status, {**_attempt(job), **changes})


def end(
    tx: sa.Connection, job_id: str, status: JobStatus, **changes: Unpack[JobChanges]
) -> list[JobRecord]:
    return _end(tx, _END.where(_JOB.id == job_id), status, changes)


def cancel(tx: sa.Connection, job_id: str) -> list[JobRecord]:
    return end(tx, job_id, "cancelled")


def cancel_all(tx: sa.Connection, collection_id: int, reason: str) -> list[JobRecord]:
    return _end(tx, _END.where(_JOB.collection_id == collection_id), "cancelled", {"error": reason})


def delete_of_owners(tx: sa.Connection, tenant: str, owners: Sequence[str]) -> None:
    tx.execute(TABLE.delete().where(_JOB.tenant == tenant, _JOB.owner.in_(owners)))


def keep_newest_ended(tx: sa.Connection, tenant: str, owner: str, most: int) -> None:
    own = _JOB.owner == owner, _JOB.tenant == tenant
    keep_newest(tx, most, _JOB.created_at, *own, _JOB.ended_at.is_not(None))


def delete_failed(tx: sa.Connection, collection_id: int, kind: str) -> bool:
    """Says whether the collection had a failed job of this kind."""
    failed = _JOB.status == "failed", _JOB.collection_id == collection_id, _JOB.kind == kind
    return bool(tx.execute(TABLE.delete().where(*failed)).rowcount)


def failed_collections(connection: sa.Connection, kinds: Sequence[str]) -> set[int]:
    failed = _JOB.status == "failed", _JOB.kind.in_(kinds)
    return set(connection.scalars(sa.select(_JOB.collection_id).where(*failed)))


def ended_before(connection: sa.Connection, moment: float, kind: str) -> list[JobRecord]:
    statement = sa.select(*_RECORD).where(_JOB.ended_at < moment, _JOB.kind == kind)
    return [JobRecord(*row) for row in connection.execute(statement)]


def delete_ended_before(tx: sa.Connection, moment: float) -> None:
    tx.execute(TABLE.delete().where(_JOB.ended_at < moment))
