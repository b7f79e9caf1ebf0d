"""Routes of the feedback loop."""

from typing import Annotated, Any, TypeVar

from fastapi import Form, Query, UploadFile
from pybase64 import b64encode_as_string
from pydantic import TypeAdapter

from warmer.http.bodies import parse_json, validate
from warmer.http.calls import Call
from warmer.http.lanes import Lane
from warmer.http.routing import Cursor, Limit, router, routes_of
from warmer.schemas.base import Id, ShortText
from warmer.schemas.jobs import BatchJob, Job
from warmer.schemas.problems import Invalid
from warmer.schemas.sessions import (
    Disagreements,
    Doubts,
    LabelledItems,
    LabelledPage,
    LabelRound,
    NewBatch,
    NewSession,
    Page,
    PageOptions,
    Search,
    Session,
    SessionOrder,
    Sessions,
    SessionSettings,
    Undo,
)

T = TypeVar("T", bound=NewSession)
api = router("Sessions", "search")
Body = Annotated[str, Form(description="The JSON that the route without /upload takes.")]
Released = Annotated[list[Id] | None, Query(alias="id", description="By default, all of them.")]
_OBJECT, _SEARCH, _SESSION = (
    TypeAdapter(dict[str, Any]),
    TypeAdapter(Search),
    TypeAdapter(NewSession),
)


def _lane(body: SessionSettings) -> Lane:
    query = body.query
    is_encoded = query and (query.text or query.file or query.region or query.without)
    return "slow" if is_encoded else "rounds"


async def _with_file(call: Call, adapter: TypeAdapter[T], body: str, file: UploadFile) -> T:
    def parse() -> T:
        fields = parse_json(_OBJECT, "body", body)
        if not isinstance(query := fields.get("query") or {}, dict):
            raise Invalid("query must be an object")
        fields["query"] = query | {"file": b64encode_as_string(file.file.read())}
        request: T = validate(adapter, "body", fields)
        return request

    return await call.run("bodies", parse)


@api.post("/collections/{collection}/search")
async def search(call: Call, collection: str, body: Search) -> Page:
    """Stores nothing. For a later page, send the same body with `cursor`."""
    lane = "slow" if body.cursor or body.exact else _lane(body)
    return await call(lane, call.engine.rounds.search, collection, body)


@api.post("/collections/{collection}/search/upload")
async def search_by_file(call: Call, collection: str, file: UploadFile, body: Body = "{}") -> Page:
    """The file is the query, and is not added to the collection."""
    return await search(call, collection, await _with_file(call, _SEARCH, body, file))


@api.post("/collections/{collection}/sessions", status_code=201)
async def create_session(call: Call, collection: str, body: NewSession | None = None) -> Session:
    body = body or NewSession()
    return await call(_lane(body), call.engine.sessions.create, collection, body)


@api.post("/collections/{collection}/sessions/upload", status_code=201)
async def create_session_by_file(
    call: Call, collection: str, file: UploadFile, body: Body = "{}"
) -> Session:
    """The file is the query, and is not added to the collection."""
    return await create_session(call, collection, await _with_file(call, _SESSION, body, file))


@api.get("/collections/{collection}/sessions")
async def list_sessions(
    call: Call,
    collection: str,
    limit: Limit = 100,
    cursor: Cursor = None,
    search: Annotated[str | None, Query(max_length=1024)] = None,
    user: Annotated[
        ShortText | None, Query(description="Only this user's. Needs scope write.")
    ] = None,
    order: SessionOrder = "created_at",
) -> Sessions:
    """Newest first. `search` keeps the named sessions whose name holds each of its words."""
    page = call.engine.session_list.page
    return await call("slow", page, collection, limit, cursor, search, user, order)


@api.get("/sessions/{session}")
async def get_session(call: Call, session: str) -> Session:
    return await call("quick", call.engine.sessions.get, session)


@api.patch("/sessions/{session}")
async def change_session(call: Call, session: str, body: SessionSettings) -> Session:
    """The labels are kept."""
    return await call(_lane(body), call.engine.sessions.change, session, body)


@api.delete("/sessions/{session}", status_code=204)
async def delete_session(call: Call, session: str) -> None:
    await call("quick", call.engine.sessions.delete, session)


@api.post("/sessions/{session}/labels")
async def label(call: Call, session: str, body: LabelRound) -> LabelledPage:
    """One round: store the labels, and return the new first page."""
    return await call("rounds", call.engine.rounds.label, session, body)


@api.get("/sessions/{session}/labels")
async def list_labelled_items(call: Call, session: str, limit: Limit = 100) -> LabelledItems:
    return await call("quick", call.engine.sessions.labelled_items, session, limit)


@api.get("/sessions/{session}/doubts")
async def list_doubts(call: Call, session: str, limit: Limit = 20) -> Doubts:
    """The labels that the others contradict most. To mend one, label the item again."""
    return await call("slow", call.engine.doubts.list_worst, session, limit)


@api.get("/sessions/{session}/disagreements")
async def list_disagreements(call: Call, session: str, limit: Limit = 100) -> Disagreements:
    """The items that one person has marked positive and another negative."""
    return await call("quick", call.engine.second_opinions.disagreements, session, limit)


@api.post("/sessions/{session}/undo")
async def undo(call: Call, session: str, body: Undo | None = None) -> Page:
    """Take back a round of labels, by default the latest. In a shared session, only your own."""
    return await call("rounds", call.engine.rounds.undo, session, body or Undo())


@api.get("/sessions/{session}/ranking")
async def get_ranking(
    call: Call,
    session: str,
    limit: Limit = 20,
    cursor: Cursor = None,
    exact: bool = False,
    explain: bool = False,
) -> Page:
    """`exact` scores every item instead of asking the index."""
    lane: Lane = "slow" if cursor or exact else "rounds"
    options = PageOptions(limit=limit, explain=explain)
    return await call(lane, call.engine.rounds.ranking, session, options, cursor, exact)


@api.post("/sessions/{session}/batches", status_code=202, response_model=BatchJob)
async def request_batch(call: Call, session: str, body: NewBatch | None = None) -> Job:
    """Ask for the items whose labels would teach the session most."""
    return await call("rounds", call.engine.batches.request, session, body or NewBatch())


@api.delete("/sessions/{session}/reservations", status_code=204)
async def release_batches(call: Call, session: str, ids: Released = None) -> None:
    """Give back the items that your batches have reserved."""
    await call("quick", call.engine.batches.release, session, ids)


ROUTES = routes_of(api)
