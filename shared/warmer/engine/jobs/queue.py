"""Queuing, reading and cancelling jobs. Their state lives in the catalog alone."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import get_args

from warmer.engine import tracing
from warmer.engine.access.lookup import find_collection, owns
from warmer.engine.access.receipts import once
from warmer.engine.access.signing import Signer, read_page
from warmer.engine.jobs.inputs import PART_KIND, JobInput, Queue, part_id, whole_id
from warmer.engine.jobs.results import describe
from warmer.engine.stamps import event_body, new_id, timestamp
from warmer.scheduling import accounts
from warmer.scheduling.accounts import Quota
from warmer.schemas import limits
from warmer.schemas.jobs import ACTIVE, Job, Jobs, JobStatus, JobSummary
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Busy, NotFound
from warmer.storage.catalog import claim_table, collection_table, job_table, webhook_table
from warmer.storage.catalog.database import Catalog, Connection, after_commit
from warmer.storage.catalog.job_endings import JobEndings
from warmer.storage.catalog.job_table import JobRecord
from warmer.storage.job_signals import Transport

CLAIMING_KIND = "media"  # the kind of job that holds claims


def active_jobs(connection: Connection, collection_id: int, *kinds: type[JobInput]) -> list[str]:
    """The ids of a collection's queued and running jobs of these kinds."""
    return job_table.ids(connection, collection_id, [each.kind for each in kinds])


def has_import(connection: Connection, collection_id: int) -> bool:
    """Whether the shards of an import are coming in."""
    return bool(job_table.ids(connection, collection_id, [PART_KIND]))


def lock_claims(tx: Connection, job: JobRecord) -> None:
    """Before a job is ended: its claims, or its whole, change only under the collection's lock."""
    if job.kind in (CLAIMING_KIND, PART_KIND):
        collection_table.by_id(tx, job.collection_id, lock=True)


def census(catalog: Catalog) -> dict[tuple[str, str], int]:
    """How many jobs are running or due, by queue and status."""
    none = {(queue, status): 0 for queue in get_args(Queue) for status in ACTIVE}
    with catalog.read() as connection:
        return none | job_table.count_due(connection)


def _summary(job: JobRecord, collection: str | None) -> JobSummary:
    ended_at = None if job.ended_at is None else timestamp(job.ended_at)
    shown = {
        "collection": collection,
        "created_at": timestamp(job.created_at),
        "ended_at": ended_at,
    }
    return JobSummary.model_validate(job._asdict() | shown)


def _tell_webhooks(tx: Connection, job: JobRecord) -> None:
    for webhook in webhook_table.of_tenant(tx, job.tenant):
        if "job.ended" in webhook.events:
            collection = collection_table.by_id(tx, job.collection_id)
            summary = _summary(job, collection.name if collection else None)
            webhook_table.add_delivery(tx, webhook.id, event_body("job.ended", dict(summary)))


@dataclass(frozen=True)
class JobQueue:
    catalog: Catalog
    signer: Signer
    transport: Transport
    endings: JobEndings
    max_queued_jobs: int

    def enqueue(
        self,
        tx: Connection,
        collection_id: int,
        work: JobInput,
        *,
        caller: Caller | None = None,
        delay_seconds: float = 0,
        job_id: str | None = None,
    ) -> str:
        """A job without a caller is the system's own, and no tenant sees it."""
        now = time.time()
        if caller:
            self._check_room(tx, work.queue, caller)
            if caller.user is not None:
                job_table.keep_newest_ended(tx, caller.tenant, caller.principal, limits.USER_JOBS)
        job = JobRecord(
            id=job_id or new_id(),
            tenant=caller.tenant if caller else "",
            owner=caller.principal if caller else "",
            collection_id=collection_id,
            kind=work.kind,
            queue=work.queue,
            due_at=now + delay_seconds,
            created_at=now,
        )
        self._insert(tx, job, work)
        return job.id

    def enqueue_part(self, tx: Connection, whole: JobRecord, number: int, work: JobInput) -> None:
        """It counts against the share of the whole's owner, and is never refused."""
        now, owner = time.time(), (whole.tenant, whole.owner, whole.collection_id)
        job = JobRecord(part_id(whole.id, number), *owner, work.kind, work.queue, now, now)
        self._insert(tx, job, work)

    def _insert(self, tx: Connection, job: JobRecord, work: JobInput) -> None:
        job_table.insert(tx, job._replace(trace=tracing.headers()), work.model_dump())
        if job.due_at <= job.created_at:
            after_commit(tx, lambda: self.transport(job.queue, job.id))

    def _check_room(self, tx: Connection, queue: Queue, caller: Caller) -> None:
        """Each tenant has a quota of its own, which its keys share."""
        quota = Quota(self.max_queued_jobs)
        for owner, count in job_table.count_waiting(tx, queue, caller.tenant).items():
            quota.add(accounts.of_job(caller.tenant, owner), count)
        if excess := quota.excess(accounts.of_caller(caller)):
            whose = "your" if excess == "member" else "your tenant's"
            raise Busy(f"too many of {whose} jobs are waiting already; let some finish first")

    def submit(self, caller: Caller, collection_id: int, work: JobInput) -> Job:
        """Queue a caller's job in a transaction of its own."""
        with self.catalog.write() as tx:
            job_id = once(tx, caller, lambda: self.enqueue(tx, collection_id, work, caller=caller))
        return self.get(caller, job_id)

    def ensure(
        self, tx: Connection, collection_id: int, work: JobInput, delay_seconds: float = 0
    ) -> None:
        """Queue such a job unless there is one. The caller holds the collection's lock."""
        if not active_jobs(tx, collection_id, type(work)):
            self.enqueue(tx, collection_id, work, delay_seconds=delay_seconds)

    def wind_up(self, tx: Connection, ended: Sequence[JobRecord]) -> None:
        """Release what jobs that have just ended held, and wake those who wait for them."""
        for job in ended:
            if job.kind == CLAIMING_KIND:
                claim_table.delete_of_job(tx, job.id)
            if job.kind == PART_KIND and job.status == "failed":
                self.wind_up(tx, job_table.end(tx, whole_id(job.id), "failed", error=job.error))
            if job.tenant and job.kind != PART_KIND:
                _tell_webhooks(tx, job)
            self.endings.announce(tx, job.id)

    def _find(self, caller: Caller, job_id: str) -> JobRecord:
        with self.catalog.read() as connection:
            job = job_table.find(connection, job_id)
            if job and caller.collections is not None:
                collection = collection_table.by_id(connection, job.collection_id)
                job = job if collection and caller.may_use(collection.name) else None
        if job is None or job.kind == PART_KIND or not owns(caller, job.tenant, job.owner):
            raise NotFound(f"there is no job {job_id!r}")
        return job

    def get(self, caller: Caller, job_id: str) -> Job:
        return describe(self.catalog, self.signer, caller, self._find(caller, job_id))

    def page(
        self,
        caller: Caller,
        collection: str | None,
        status: JobStatus | None,
        limit: int,
        cursor: str | None,
    ) -> Jobs:
        """Newest first. Not for a token, which may be limited to some collections."""
        with self.catalog.read() as connection:
            only = (
                None if collection is None else find_collection(connection, caller, collection).id
            )
            read = partial(
                job_table.page,
                connection,
                hidden_kind=PART_KIND,
                tenant=caller.tenant,
                owner=caller.owner,
                collection_id=only,
                status=status,
            )
            found, onward = read_page(self.signer, "jobs", cursor, limit, read)
            names = {c.id: c.name for c in collection_table.of_tenant(connection, caller.tenant)}
        summaries = [_summary(job, names.get(job.collection_id)) for job in found]
        return Jobs(jobs=summaries, next_cursor=onward)

    def cancel(self, caller: Caller, job_id: str) -> Job:
        """What the job has committed so far stays. A job that has ended is left as it is."""
        job = self._find(caller, job_id)
        with self.catalog.write() as tx:
            lock_claims(tx, job)
            self.wind_up(tx, job_table.cancel(tx, job_id))
        return self.get(caller, job_id)
