"""Routes that read collections, their items, the items' metadata, and all their labels."""

from typing import Annotated

from fastapi import Query
from pydantic import TypeAdapter

from warmer.engine.collections.facets import Wanted
from warmer.http.bodies import parse_json
from warmer.http.calls import Call
from warmer.http.routing import Cursor, Limit, router, routes_of
from warmer.schemas import limits
from warmer.schemas.base import Id, ShortText
from warmer.schemas.collections import Collection, Collections
from warmer.schemas.fields import Fields
from warmer.schemas.filters import Filter
from warmer.schemas.items import FoundIds, Items, ItemWithVectors, Lookup
from warmer.schemas.jobs import ExportJob, Job
from warmer.schemas.outcomes import NewLogExport
from warmer.schemas.tokens import NewToken, Token

of_collections, of_items = router("Collections", "search"), router("Items", "search")
of_fields, of_keys = router("Fields", "search"), router("Keys", "search")
of_labels = router("Sessions", "write")
_FILTER = TypeAdapter(Filter)

Clause = Annotated[str, Query(alias="filter", description="A filter, as JSON.")]
Names = Annotated[list[ShortText] | None, Query(alias="field", description="Only these fields.")]
Values = Annotated[int, Query(ge=0, le=limits.PAGE, description="Values for each field.")]


@of_collections.get("/collections")
async def list_collections(call: Call) -> Collections:
    return await call("quick", call.engine.collections.list_all)


@of_collections.get("/collections/{collection}")
async def get_collection(call: Call, collection: str) -> Collection:
    return await call("quick", call.engine.collections.get, collection)


@of_items.get("/collections/{collection}/items")
async def list_items(
    call: Call,
    collection: str,
    limit: Limit = 100,
    cursor: Cursor = None,
    parent: Id | None = None,
    clause: Clause = "{}",
    item_id: Annotated[Id | None, Query(alias="id")] = None,
) -> Items | ItemWithVectors:
    """A page of items, oldest first; or with `id`, that one item."""
    if item_id is not None:
        return await call("quick", call.engine.browsing.get_item, collection, item_id)
    wanted = parse_json(_FILTER, "filter", clause)
    return await call(
        "slow", call.engine.browsing.list_items, collection, limit, cursor, parent, wanted
    )


@of_items.post("/collections/{collection}/items/lookup")
async def look_up_ids(call: Call, collection: str, body: Lookup) -> FoundIds:
    """Which ids name an item or a file, and how each is spelled in the collection."""
    return await call("slow", call.engine.browsing.look_up, collection, body)


@of_items.get("/collections/{collection}/items/{item_id:path}")
async def get_item(call: Call, collection: str, item_id: Id) -> ItemWithVectors:
    return await call("quick", call.engine.browsing.get_item, collection, item_id)


@of_fields.get("/collections/{collection}/fields")
async def list_fields(
    call: Call, collection: str, names: Names = None, limit: Values = 10, clause: Clause = "{}"
) -> Fields:
    """Each field's types, commonest values and range, among the items that pass the filter."""
    passing = parse_json(_FILTER, "filter", clause)
    wanted = Wanted(names or [], limit)
    return await call("slow", call.engine.browsing.list_fields, collection, passing, wanted)


@of_fields.get("/sessions/{session}/fields")
async def list_match_fields(
    call: Call, session: str, names: Names = None, limit: Values = 10, exact: bool = False
) -> Fields:
    """The same, among the session's matches."""
    wanted = Wanted(names or [], limit)
    return await call("slow", call.engine.match_facets.summarise, session, wanted, exact)


@of_labels.post("/collections/{collection}/exports", status_code=202, response_model=ExportJob)
async def request_log_export(call: Call, collection: str, body: NewLogExport | None = None) -> Job:
    """Every label of every session and project, with its author, time and rank."""
    return await call("quick", call.engine.log_exports.request, collection, body or NewLogExport())


# It is in this service because it reads the collections' metadata.
@of_keys.post("/tokens", status_code=201)
async def create_token(call: Call, body: NewToken) -> Token:
    """Stores nothing. The token is sent as a key is, and ends when its key is revoked."""
    return await call("quick", call.engine.grants.create_token, body)


ROUTES = routes_of(of_collections, of_items, of_fields, of_labels, of_keys)
