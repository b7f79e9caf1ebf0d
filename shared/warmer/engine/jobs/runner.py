"""Runs the jobs of some queues in threads, and keeps their leases.

A transport only wakes it. It takes its jobs from the catalog, where it also looks every second,
so a lost message or a dead worker delays a job and never loses it.
"""

import errno
import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from opentelemetry.trace import SpanKind

from warmer.engine import tracing
from warmer.engine.jobs.attempts import Attempt, Handler, InterruptedAttempt
from warmer.engine.jobs.inputs import Queue
from warmer.engine.jobs.queue import JobQueue
from warmer.engine.periodic import guarded, repeat
from warmer.media.errors import MediaError, PoolClosedError
from warmer.scheduling import accounts
from warmer.scheduling.accounts import Account
from warmer.scheduling.interpreter import in_turn
from warmer.scheduling.turns import Capacity, RecentAccounts, Usage
from warmer.schemas.problems import Problem, Unavailable
from warmer.storage.catalog import job_table
from warmer.storage.catalog.database import Connection

log = logging.getLogger(__name__)
POLL_SECONDS = 1.0
RETRY_SECONDS = 1.0


class Runner:
    """`capacities` says which queues it serves, and how many jobs of each it runs at once.

    The next job is the oldest of the account that has had least of this runner's time. A long job
    is not interrupted; other accounts' jobs run beside it, in the spare slots.
    """

    def __init__(
        self,
        jobs: JobQueue,
        handlers: Sequence[Handler[Any]],
        capacities: Mapping[Queue, Capacity],
        recent: RecentAccounts,
        lease_seconds: float,
        job_attempts: int,
        stopping: threading.Event,
    ) -> None:
        self.handlers = {handler.input_type.kind: handler for handler in handlers}
        self._jobs, self._stopping = jobs, stopping
        self._lease_seconds, self._job_attempts = lease_seconds, job_attempts
        self._signals = {str(queue): threading.Semaphore(0) for queue in capacities}
        self._usage = {str(queue): Usage(each, recent) for queue, each in capacities.items()}
        self._choosing = {str(queue): threading.Lock() for queue in capacities}
        self._held: dict[str, Attempt] = {}
        self._workers = [
            threading.Thread(target=self._work, args=[queue], name=queue, daemon=True)
            for queue, each in capacities.items()
            for _ in range(each.total)
        ]

    def start(self) -> None:
        for thread in self._workers:
            thread.start()
        repeat(self._lease_seconds / 4, self._renew, self._stopping)

    def wake(self, queue: str, job_id: str) -> None:
        if queue in self._signals:
            self._signals[queue].release()

    def join(self, timeout_seconds: float) -> None:
        """Once `stopping` is set. Long jobs go back to their queue, to resume from a checkpoint."""
        for signal in self._signals.values():
            signal.release(len(self._workers))
        deadline = time.monotonic() + timeout_seconds
        for thread in self._workers:
            thread.join(max(0, deadline - time.monotonic()))

    def take(self, queue: str) -> Attempt | None:
        """The oldest due job, whoever's it is, and whether or not this runner serves the queue."""
        taken = self._take(queue, Usage(Capacity(1)))
        return taken and taken[1]

    def _take(self, queue: str, usage: Usage) -> tuple[Account, Attempt] | None:
        held, lease_seconds = list(self._held), self._lease_seconds
        with self._jobs.catalog.read() as connection:
            due = job_table.owners_of_due(connection, queue, held)
        waiting = {accounts.of_job(*owner): owner for owner in due}
        while account := usage.next_of(waiting):  # another worker may be quicker
            with self._jobs.catalog.write() as tx:
                taken = job_table.take(tx, queue, waiting.pop(account), held, lease_seconds)
            if taken:
                usage.start(account)
                return account, Attempt(self._jobs, *taken, lease_seconds, self._stopping)
        return None

    def _renew(self) -> None:
        for attempt in list(self._held.values()):
            with self._jobs.catalog.write() as tx:
                attempt.renew(tx)

    def _work(self, queue: str) -> None:
        while not self._stopping.is_set():
            guarded(partial(self._drain, queue))
            self._signals[queue].acquire(timeout=POLL_SECONDS)

    def _drain(self, queue: str) -> None:
        usage, choosing = self._usage[queue], self._choosing[queue]
        while not self._stopping.is_set():
            with choosing, in_turn():
                taken = self._take(queue, usage)
            if taken is None:
                return
            (account, attempt), start = taken, time.monotonic()
            job = attempt.job
            try:
                span = tracing.continuing(job.trace or {}, f"job {job.kind}", SpanKind.CONSUMER)
                with accounts.working_for(account), span:
                    level = logging.INFO if job.trace and job.attempts == 1 else logging.DEBUG
                    log.log(level, "job %s (%s) starts", job.id, job.kind)
                    self.run(attempt)
            finally:
                with choosing:
                    usage.finish(account, time.monotonic() - start)

    def run(self, attempt: Attempt) -> None:
        self._held[attempt.job.id] = attempt
        try:
            if settle := self._try(attempt):
                # If this fails too, the lease runs out and the job is tried again.
                with suppress(Unavailable), self._jobs.catalog.write() as tx:
                    settle(tx)
        finally:
            del self._held[attempt.job.id]

    def _try(self, attempt: Attempt) -> Callable[[Connection], None] | None:
        """Run the handler. If it does not succeed, return what to do with the job."""
        job = attempt.job
        if job.failures >= self._job_attempts:
            return partial(attempt.fail, reason=f"{job.failures} attempts failed: {job.error}")
        retry = partial(attempt.requeue, delay_seconds=RETRY_SECONDS)
        try:
            self.handlers[job.kind](attempt)
        except (InterruptedAttempt, PoolClosedError):
            return partial(attempt.requeue, delay_seconds=0)
        except (Problem, MediaError) as error:
            if isinstance(error, Problem) and error.retry_after_seconds:
                if error.__cause__:
                    log.warning("job %s waits, as %s: %s", job.id, error, error.__cause__)
                delay_seconds = error.retry_after_seconds
                return partial(attempt.requeue, delay_seconds=delay_seconds, error=str(error))
            return partial(attempt.fail, reason=str(error))
        except Exception as error:
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                return partial(retry, error="the disk of the worker's scratch folder is full")
            log.exception("job %s (%s) failed", job.id, job.kind)
            cause = f"{type(error).__name__}: {error}".splitlines()[0]  # SQL follows on others
            return partial(retry, failures=job.failures + 1, error=cause)
        return None
