"""Routes that read collections and items."""

from typing import Annotated

from fastapi import Query
from pydantic import TypeAdapter

from warmer.http.bodies import parse_json
from warmer.http.calls import Call
from warmer.http.routing import Cursor, Limit, router, routes_of
from warmer.schemas.base import Id
from warmer.schemas.collections import Collection, Collections
from warmer.schemas.filters import Filter
from warmer.schemas.items import FoundIds, Items, ItemWithVectors, Lookup

of_collections, of_items = router("Collections", "search"), router("Items", "search")
_FILTER = TypeAdapter(Filter)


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
    clause: Annotated[str, Query(alias="filter", description="A filter, as JSON.")] = "{}",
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


ROUTES = routes_of(of_collections, of_items)
