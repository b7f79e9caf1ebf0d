"""What each kind of job stores as its result, and how a reply shows it."""

from itertools import compress

from pydantic import BaseModel

from warmer.engine import documents
from warmer.engine.access.links import Links
from warmer.engine.access.signing import Signer
from warmer.engine.jobs.inputs import part_id
from warmer.readers.reading import Note, as_sentences
from warmer.schemas.jobs import (
    AnyJob,
    BatchResult,
    ClassedHit,
    ExportResult,
    ImportResult,
    Job,
    LikelyClass,
    MediaResult,
    ProjectBatchResult,
    SwitchResult,
    TuneResult,
)
from warmer.schemas.keys import Caller
from warmer.storage.catalog import item_table, job_table
from warmer.storage.catalog.database import Catalog
from warmer.storage.catalog.job_table import JobRecord


class StoredBatch(BaseModel):
    """The chosen items' row ids and scores, for a version of the session."""

    version: int
    rows: list[int] = []
    scores: list[float] = []
    probabilities: list[float] | None = None
    classes: list[list[LikelyClass]] | None = None  # in a project's batch


class StoredExport(BaseModel):
    blob: str
    format: str
    rows: int
    version: int
    cutoff: float | None = None
    left_out: int = 0
    note: str | None = None
    links_expire_at: str | None = None
    splits: dict[str, int] = {}
    warnings: list[str] = []


class StoredImport(ImportResult):
    """Shard number `shards_done` has the turn to write, and `shard_rows` of its rows are in."""

    shard_rows: int = 0
    noted: dict[str, Note] = {}  # on the shards that have ended


Result = StoredBatch | StoredExport | StoredImport | MediaResult | SwitchResult | TuneResult
RESULTS: dict[str, type[Result]] = {
    "batch": StoredBatch,
    "export": StoredExport,
    "project_batch": StoredBatch,
    "project_export": StoredExport,
    "log_export": StoredExport,
    "media": MediaResult,
    "import": StoredImport,
    "fill": MediaResult,
    "switch": SwitchResult,
    "tune": TuneResult,
}
EXPORT_KINDS = [kind for kind, result in RESULTS.items() if result is StoredExport]


def no_files_yet() -> MediaResult:
    return MediaResult(ingested=0, unchanged=0, superseded=0, failed=[])


def _as_now(catalog: Catalog, links: Links, batch: StoredBatch) -> BatchResult | ProjectBatchResult:
    """The items that are still there for the caller, with their present ids and metadata."""
    with catalog.read() as connection:
        found = {item.row: item.document for item in item_table.by_rows(connection, batch.rows)}
    seen = [
        row in found and documents.passes(found[row], links.caller.filter) for row in batch.rows
    ]
    hits = links.hits(
        [found[row] for row in compress(batch.rows, seen)],
        list(compress(batch.scores, seen)),
        batch.probabilities and list(compress(batch.probabilities, seen)),
    )
    if batch.classes is None:
        return BatchResult(version=batch.version, items=hits)
    pairs = zip(hits, compress(batch.classes, seen), strict=True)
    classed = [ClassedHit(**dict(hit), classes=classes) for hit, classes in pairs]
    return ProjectBatchResult(version=batch.version, items=classed)


def _of_writing_shard(catalog: Catalog, job: JobRecord, done: StoredImport) -> dict[str, object]:
    """An import that stands still shows what its shard is waiting for."""
    with catalog.read() as connection:
        shard = job_table.find(connection, part_id(job.id, done.shards_done))
    return {"error": shard.error} if shard and job.status == "running" else {}


def describe(catalog: Catalog, signer: Signer, caller: Caller, job: JobRecord) -> Job:
    """Links expire, so they are made each time that the job is read."""
    result: BaseModel | None = job.result and RESULTS[job.kind].model_validate(job.result)
    links = Links(signer, caller, job.collection_id)
    if isinstance(result, StoredBatch):
        result = _as_now(catalog, links, result)
    elif isinstance(result, StoredExport):
        result = ExportResult(url=links.to("export", result.blob), **result.model_dump())
    shown: dict[str, object] = {}
    if isinstance(result, StoredImport):
        shown = _of_writing_shard(catalog, job, result)
        notes = [*as_sentences(result.noted), *result.notes]
        result = ImportResult(**result.model_dump() | {"notes": notes})
    shown["result"] = result
    if caller.filter:
        # An export's steps are shares of the whole collection, and would tell its size.
        shown["progress"] = float(job.status == "succeeded")
    return AnyJob.model_validate(job._asdict() | shown).root
