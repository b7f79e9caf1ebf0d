"""Jobs and their results."""

from typing import Literal

from pydantic import Field, RootModel, SerializeAsAny

from warmer.schemas.base import Reply
from warmer.schemas.items import LeftOut, Replaced
from warmer.schemas.sessions import Hit

JobStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
ACTIVE = ("queued", "running")


class BatchResult(Reply):
    version: int
    items: list[Hit]


class LikelyClass(Reply):
    name: str
    probability: float


class ClassedHit(Hit):
    """`classes` are the likeliest first. `score` and `probability` are for the first of them."""

    classes: list[LikelyClass]


class ProjectBatchResult(Reply):
    version: int
    items: list[ClassedHit]


class FailedFile(Reply):
    id: str
    reason: str


class MediaResult(Reply):
    """Counts of files. `superseded` ones were written or deleted after the job was accepted."""

    ingested: int
    unchanged: int
    superseded: int
    failed: list[FailedFile]
    left_out: list[LeftOut] = []
    replaced: list[Replaced] = []
    returned: int = Field(0, description="How many of the ingested files had been missing.")


class ImportResult(Reply):
    """`rows` are in, of which `replaced` took the place of an item or of an earlier row.

    `columns` says what each column was taken for, and `notes` what was skipped or assumed.
    """

    rows: int
    replaced: int
    total_rows: int | None = Field(description="Null where only reading the files would tell.")
    shards: int
    shards_done: int
    columns: list[str]
    notes: list[str]


class ExportResult(Reply):
    """`url` is signed and needs no key. `note` says why rows were `left_out`, and how many."""

    url: str
    format: str
    rows: int
    version: int
    cutoff: float | None
    left_out: int = 0
    note: str | None = None
    links_expire_at: str | None = None
    splits: dict[str, int] = {}  # the rows in each set
    warnings: list[str] = []


class SwitchResult(Reply):
    features: list[str]


class TuneResult(Reply):
    """How many sessions and concepts were learned from, and how many of their positive items.

    `passed_over` counts the other named sessions and concepts.
    """

    sessions: int
    concepts: int
    matches: int
    passed_over: int


class Job(Reply):
    """`progress` runs from 0 to 1. Each kind of job has a subclass, with its own `result`."""

    id: str
    kind: str
    status: JobStatus
    progress: float
    attempts: int
    result: SerializeAsAny[Reply] | None
    error: str | None


class JobSummary(Reply):
    """A job without its result. `collection` is null once that has been deleted."""

    id: str
    kind: str
    collection: str | None
    status: JobStatus
    error: str | None
    created_at: str
    ended_at: str | None


class Jobs(Reply):
    jobs: list[JobSummary]
    next_cursor: str | None


class BatchJob(Job):
    kind: Literal["batch"]
    result: BatchResult | None


class ProjectBatchJob(Job):
    kind: Literal["project_batch"]
    result: ProjectBatchResult | None


class MediaJob(Job):
    """It shows its `result` so far."""

    kind: Literal["media", "fill"]
    result: MediaResult | None


class ImportJob(Job):
    """It shows its `result` so far."""

    kind: Literal["import"]
    result: ImportResult | None


class ExportJob(Job):
    kind: Literal["export", "project_export", "log_export"]
    result: ExportResult | None


class SwitchJob(Job):
    kind: Literal["switch"]
    result: SwitchResult | None


class TuneJob(Job):
    kind: Literal["tune"]
    result: TuneResult | None


_Kinds = BatchJob | ProjectBatchJob | MediaJob | ImportJob | ExportJob | SwitchJob | TuneJob


class AnyJob(RootModel[_Kinds]):
    """A job, whose `kind` says what its `result` is."""

    root: _Kinds = Field(discriminator="kind")
