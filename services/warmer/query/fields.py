"""Routes that sum up items' metadata."""

from typing import Annotated

from fastapi import Query
from pydantic import TypeAdapter

from warmer.engine.collections.facets import Wanted
from warmer.http.bodies import parse_json
from warmer.http.calls import Call
from warmer.http.routing import router, routes_of
from warmer.schemas import limits
from warmer.schemas.base import ShortText
from warmer.schemas.fields import Fields
from warmer.schemas.filters import Filter

api = router("Fields", "search")
_FILTER = TypeAdapter(Filter)

Names = Annotated[
    list[ShortText] | None,
    Query(alias="field", description="Only these fields."),
]
Values = Annotated[int, Query(ge=0, le=limits.PAGE, description="Values for each field.")]


@api.get("/collections/{collection}/fields")
async def list_fields(
    call: Call,
    collection: str,
    names: Names = None,
    limit: Values = 10,
    clause: Annotated[str, Query(alias="filter", description="A filter, as JSON.")] = "{}",
) -> Fields:
    """Each field's types, commonest values and range, among the items that pass the filter."""
    passing = parse_json(_FILTER, "filter", clause)
    wanted = Wanted(names or [], limit)
    return await call("slow", call.engine.browsing.list_fields, collection, passing, wanted)


@api.get("/sessions/{session}/fields")
async def list_match_fields(
    call: Call, session: str, names: Names = None, limit: Values = 10, exact: bool = False
) -> Fields:
    """The same, among the session's matches."""
    wanted = Wanted(names or [], limit)
    return await call("slow", call.engine.match_facets.summarise, session, wanted, exact)


ROUTES = routes_of(api)
