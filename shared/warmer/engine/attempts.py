"""One worker's try at a job. Every commit checks that the job is still this attempt's."""

import time
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from warmer.engine import jobs
from warmer.engine.resources import Resources
from warmer.schemas.jobs import JobStatus
from warmer.storage import tables

LOST = "its worker crashed or stopped answering"

_JOBS = tables.jobs
_WAS_RUNNING = _JOBS.c.status == "running"
_NEXT = (
    sa.select(_JOBS.c.id)
    .where(
        jobs.IS_ACTIVE,
        _JOBS.c.queue == sa.bindparam("wanted"),
        _JOBS.c.due_at <= sa.bindparam("now"),
        _JOBS.c.id.not_in(sa.bindparam("held", expanding=True)),
    )
    .order_by(_JOBS.c.created_at)
    .limit(1)
)
_CLAIM = (
    _JOBS.update()
    .where(_JOBS.c.id == _NEXT.with_for_update(skip_locked=True).scalar_subquery())
    .values(
        status="running",
        attempts=_JOBS.c.attempts + 1,
        failures=_JOBS.c.failures + sa.case((_WAS_RUNNING, 1), else_=0),
        error=sa.case((_WAS_RUNNING, LOST), else_=_JOBS.c.error),
        due_at=sa.bindparam("until"),
    )
    .returning(_JOBS)
)


class InterruptedAttempt(Exception):
    """The job was cancelled or taken over, or this worker is stopping."""


@dataclass(frozen=True, eq=False)
class Attempt:
    """`job` is the job's row as it was claimed; its `result` is the last checkpoint's."""

    resources: Resources
    job: sa.Row[Any]

    @property
    def _mine(self) -> sa.ColumnElement[bool]:
        return sa.and_(_JOBS.c.id == self.job.id, _JOBS.c.attempts == self.job.attempts)

    def _update(self, tx: sa.Connection, **values: Any) -> bool:
        statement = _JOBS.update().where(self._mine, _WAS_RUNNING).values(values)
        return bool(tx.execute(statement).rowcount)

    def renew(self, tx: sa.Connection, **values: Any) -> bool:
        return self._update(tx, due_at=time.time() + self.resources.options.lease_seconds, **values)

    def checkpoint(self, tx: sa.Connection, **values: Any) -> None:
        """Record `progress` or a `result` so far. Raising here rolls the transaction back."""
        if self.resources.stopping.is_set() or not self.renew(tx, **values):
            raise InterruptedAttempt

    def report(self, progress: float) -> None:
        with self.resources.catalog.write() as tx:
            self.checkpoint(tx, progress=progress)

    def succeed(self, tx: sa.Connection, result: Any = None) -> None:
        if not self._end(tx, "succeeded", progress=1, error=None, result=result):
            raise InterruptedAttempt

    def fail(self, tx: sa.Connection, reason: str) -> None:
        self._end(tx, "failed", error=reason)

    def _end(self, tx: sa.Connection, status: JobStatus, **values: Any) -> bool:
        if self.job.kind == "media":
            jobs.lock_claims(tx, self.job.id)
        return jobs.end(self.resources, tx, self._mine, status, **values)

    def requeue(self, tx: sa.Connection, delay_seconds: float, **values: Any) -> None:
        self._update(tx, status="queued", due_at=time.time() + delay_seconds, **values)


def claim(resources: Resources, queue: str, held: list[str]) -> Attempt | None:
    """The oldest job that is due, or whose lease has run out, apart from those `held` here."""
    now = time.time()
    wanted = {"wanted": queue, "now": now, "held": held}
    with resources.catalog.write() as tx:
        job = tx.execute(_CLAIM, wanted | {"until": now + resources.options.lease_seconds}).first()
    return job and Attempt(resources, job)
