"""One worker's try at a job. Every commit checks that the job is still this attempt's."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar, Unpack

from warmer.engine.jobs.inputs import JobInput
from warmer.engine.jobs.queue import JobQueue, lock_claims
from warmer.engine.jobs.results import Result
from warmer.schemas.jobs import JobStatus
from warmer.storage.catalog import job_table
from warmer.storage.catalog.database import Connection
from warmer.storage.catalog.job_table import JobChanges, JobRecord

T = TypeVar("T", bound=JobInput)


class InterruptedAttempt(Exception):
    """The job was cancelled or taken over, or this worker is stopping."""


@dataclass(frozen=True, eq=False)
class Attempt:
    """`job` is the job as it was taken; its `result` is that of the last checkpoint."""

    queue: JobQueue
    job: JobRecord
    stored_input: Any
    lease_seconds: float
    stopping: threading.Event

    def renew(self, tx: Connection, **changes: Unpack[JobChanges]) -> bool:
        return job_table.update_attempt(tx, self.job, "running", self.lease_seconds, **changes)

    def checkpoint(self, tx: Connection, progress: float, result: Result | None = None) -> None:
        """Record how far the job has come. Raising here rolls the transaction back."""
        so_far = result and result.model_dump()
        if self.stopping.is_set() or not self.renew(tx, progress=progress, result=so_far):
            raise InterruptedAttempt

    def report(self, progress: float) -> None:
        with self.queue.catalog.write() as tx:
            self.checkpoint(tx, progress)

    def succeed(self, tx: Connection, result: Result | None = None) -> None:
        stored = result and result.model_dump()
        if not self._end(tx, "succeeded", progress=1, error=None, result=stored):
            raise InterruptedAttempt

    def hand_over(self, tx: Connection, work: JobInput, result: Result) -> None:
        """In place of `succeed`, for a job that has queued its parts. They can read `work`."""
        if not job_table.hand_over(tx, self.job, work.model_dump(), result.model_dump()):
            raise InterruptedAttempt

    def fail(self, tx: Connection, reason: str) -> None:
        # It may quote a damaged file, and PostgreSQL stores neither NUL nor broken Unicode.
        text = reason.encode(errors="backslashreplace").decode().replace("\0", "")
        self._end(tx, "failed", error=text)

    def _end(self, tx: Connection, status: JobStatus, **changes: Unpack[JobChanges]) -> bool:
        lock_claims(tx, self.job)
        ended = job_table.end_attempt(tx, self.job, status, **changes)
        self.queue.wind_up(tx, ended)
        return bool(ended)

    def requeue(self, tx: Connection, delay_seconds: float, **changes: Unpack[JobChanges]) -> None:
        job_table.update_attempt(tx, self.job, "queued", delay_seconds, **changes)


@dataclass(frozen=True)
class Handler(Generic[T]):
    """`run` does one kind of job, and ends by calling `Attempt.succeed`."""

    input_type: type[T]
    run: Callable[[Attempt, T], None]

    def __call__(self, attempt: Attempt) -> None:
        self.run(attempt, self.input_type.model_validate(attempt.stored_input))
