"""Routes that take a result away: progress, the cut-off, audits, exports and concepts."""

from typing import Annotated

from fastapi import Depends, Query, Response, UploadFile
from pybase64 import b64encode_as_string
from pydantic import TypeAdapter, ValidationError

from warmer.engine.outcomes.concept_scoring import Wanted
from warmer.engine.outcomes.event_counts import Counting
from warmer.http.bodies import parse_json
from warmer.http.calls import Call
from warmer.http.routing import Cursor, Limit, router, routes_of
from warmer.query.collections import Clause
from warmer.schemas import limits
from warmer.schemas.base import Finite, Id, Name, ShortText
from warmer.schemas.filters import Filter
from warmer.schemas.jobs import ExportJob, Job
from warmer.schemas.outcomes import (
    AUDIT_SIZE,
    ONE_CUTOFF,
    Audit,
    AuditList,
    AuditSize,
    Concept,
    Concepts,
    Cutoff,
    EventCounts,
    Matches,
    NewAudit,
    NewConcept,
    NewExport,
    Progress,
    Scores,
    ScoreVectors,
    Timeline,
    WithCutoff,
)
from warmer.schemas.problems import Invalid
from warmer.schemas.sessions import Labels

results, saved = router("Results", "search"), router("Concepts", "search")
CONCEPT = "/collections/{collection}/concepts/{concept}"
FILTER = TypeAdapter(Filter)
ONNX = "application/octet-stream"
Share = Annotated[float | None, Query(gt=0, le=1)]
Since = Annotated[int, Query(ge=0, lt=2**53)]
Within = Annotated[Name | None, Query(description="Another collection to look in.")]


async def _wanted(
    collection: str,
    concept: str,
    version: Annotated[
        int | None, Query(ge=1, lt=2**53, description="By default, the latest.")
    ] = None,
) -> Wanted:
    return Wanted(collection, concept, version)


ConceptVersion = Annotated[Wanted, Depends(_wanted)]


async def _cutoff(
    cutoff: Annotated[float | None, Query(ge=-1e30, le=1e30)] = None,
    recall: Share = None,
    precision: Share = None,
) -> WithCutoff:
    try:
        return WithCutoff(cutoff=cutoff, recall=recall, precision=precision)
    except ValidationError:
        raise Invalid(ONE_CUTOFF) from None


async def _counting(
    by: Annotated[
        ShortText | None, Query(description="`hour`, `day`, `hour_of_day`, `file` or a field.")
    ] = None,
    clause: Clause = "{}",
    merge_gap: Annotated[
        Finite, Query(ge=0, description="Parts that are at most this many seconds apart join.")
    ] = 0,
) -> Counting:
    return Counting(by, parse_json(FILTER, "filter", clause), merge_gap)


AskedCutoff = Annotated[WithCutoff, Depends(_cutoff)]
AskedCounts = Annotated[Counting, Depends(_counting)]


@results.get("/sessions/{session}/progress")
async def get_progress(call: Call, session: str) -> Progress:
    """Whether to go on labelling, and the precision and recall to expect."""
    return await call("slow", call.engine.finishing.assess, session)


@results.get("/sessions/{session}/timeline")
async def get_timeline(call: Call, session: str, parent: Id) -> Timeline:
    """How likely each part of one recording or video is to match."""
    return await call("slow", call.engine.finishing.timeline, session, parent)


@results.get("/sessions/{session}/cutoff")
async def count_matches(
    call: Call,
    session: str,
    asked: AskedCutoff,
    around: Annotated[
        int, Query(ge=0, le=limits.PAGE, description="How many items to give from each side.")
    ] = 0,
    audit_size: AuditSize = AUDIT_SIZE,
) -> Cutoff:
    """Scores every item, and says what to expect of the cut-off. Name it in at most one way."""
    return await call(
        "slow", call.engine.finishing.count_matches, session, asked, around, audit_size
    )


@results.get("/sessions/{session}/events")
async def count_events(
    call: Call, session: str, cutoff: AskedCutoff, asked: AskedCounts
) -> EventCounts:
    """Matching parts of one file that overlap or touch are one event."""
    return await call("slow", call.engine.finishing.count_events, session, cutoff, asked)


@results.post("/sessions/{session}/audits", status_code=201)
async def create_audit(call: Call, session: str, body: NewAudit | None = None) -> Audit:
    """Draw a stratified random sample for the user to judge."""
    return await call("slow", call.engine.audits.create, session, body or NewAudit())


@results.get("/sessions/{session}/audits")
async def list_audits(
    call: Call, session: str, limit: Limit = 100, cursor: Cursor = None
) -> AuditList:
    """Newest first. To take one up again, read it and answer its `items`."""
    return await call("slow", call.engine.audits.list_all, session, limit, cursor)


@results.get("/audits/{audit}")
async def get_audit(call: Call, audit: str) -> Audit:
    return await call("slow", call.engine.audits.get, audit)


@results.post("/audits/{audit}/labels")
async def answer_audit(call: Call, audit: str, body: Labels) -> Audit:
    """The answers do not teach the session, but its exports and counts of matches heed them."""
    return await call("slow", call.engine.audits.answer, audit, body)


@results.post("/sessions/{session}/exports", status_code=202, response_model=ExportJob)
async def request_export(call: Call, session: str, body: NewExport | None = None) -> Job:
    return await call("slow", call.engine.exports.request, session, body or NewExport())


@saved.post("/collections/{collection}/concepts", status_code=201)
async def save_concept(call: Call, collection: str, body: NewConcept) -> Concept:
    """Freeze a session's model with its labels. It outlives the session and its examples."""
    return await call("slow", call.engine.concepts.save, collection, body)


@saved.get("/collections/{collection}/concepts")
async def list_concepts(call: Call, collection: str) -> Concepts:
    return await call("quick", call.engine.concepts.list_all, collection)


@saved.get(CONCEPT)
async def get_concept(call: Call, wanted: ConceptVersion) -> Concept:
    return await call("quick", call.engine.concepts.get, *wanted)


@saved.get(f"{CONCEPT}/versions")
async def list_concept_versions(call: Call, collection: str, concept: str) -> Concepts:
    """Newest first."""
    return await call("quick", call.engine.concepts.versions, collection, concept)


@saved.delete(CONCEPT, status_code=204)
async def delete_concept(call: Call, collection: str, concept: str) -> None:
    await call("quick", call.engine.concepts.delete, collection, concept)


@saved.post(f"{CONCEPT}/score")
async def score_vectors(call: Call, wanted: ConceptVersion, body: ScoreVectors) -> Scores:
    return await call("slow", call.engine.concept_scoring.score_vectors, wanted, body.vectors)


@saved.post(f"{CONCEPT}/score/upload")
async def score_files(call: Call, wanted: ConceptVersion, files: list[UploadFile]) -> Scores:
    """The files are not added to the collection."""
    sent = [(file.filename or "", b64encode_as_string(await file.read())) for file in files]
    return await call("slow", call.engine.concept_scoring.score_files, wanted, sent)


@saved.get(f"{CONCEPT}/matches")
async def list_matches(
    call: Call,
    wanted: ConceptVersion,
    since: Since = 0,
    limit: Limit = 100,
    cursor: Cursor = None,
    within: Within = None,
) -> Matches:
    """The matches among the items added or replaced after revision `since`, best first."""
    return await call(
        "slow", call.engine.concept_scoring.matches, wanted, since, limit, cursor, within
    )


@saved.get(f"{CONCEPT}/events")
async def count_concept_events(
    call: Call, wanted: ConceptVersion, asked: AskedCounts, since: Since = 0, within: Within = None
) -> EventCounts:
    """As for a session. It also says which groups are unlike what the concept was taught on."""
    return await call(
        "slow", call.engine.concept_scoring.count_events, wanted, asked, since, within
    )


@saved.get(f"{CONCEPT}/onnx", response_class=Response, responses={200: {"content": {ONNX: {}}}})
async def download_onnx(call: Call, wanted: ConceptVersion) -> Response:
    """One float32 input of shape (n, dim) for each feature; the output is `score`."""
    model = await call("slow", call.engine.concept_scoring.as_onnx, wanted)
    saving = {"Content-Disposition": 'attachment; filename="concept.onnx"'}
    return Response(model, headers=saving, media_type=ONNX)


ROUTES = routes_of(results, saved)
