"""Routes that write items, also from files of vectors that the server reads where they lie."""

from typing import Annotated

from fastapi import Query

from warmer.http.calls import Call
from warmer.http.routing import Cursor, router, routes_of
from warmer.schemas.base import Id
from warmer.schemas.imports import NewImport, VectorFiles, VectorLayout
from warmer.schemas.items import (
    Deletion,
    ItemIds,
    LabelledIds,
    MetadataChanges,
    Renames,
    Stamps,
    Upsert,
    Written,
)
from warmer.schemas.jobs import ImportJob, Job

writes = router("Items", "write")


@writes.post("/collections/{collection}/items")
async def upsert_items(call: Call, collection: str, body: Upsert) -> Written:
    """All or nothing. While the index lags too far behind, the reply is 429."""
    return await call("writes", call.engine.items.upsert, collection, body)


@writes.patch("/collections/{collection}/items")
async def change_metadata(call: Call, collection: str, body: MetadataChanges) -> Written:
    return await call("writes", call.engine.items.change_metadata, collection, body)


@writes.post("/collections/{collection}/items/rename")
async def rename_items(call: Call, collection: str, body: Renames) -> Written:
    """All or nothing. Vectors, metadata, parts and labels follow."""
    return await call("writes", call.engine.renaming.rename, collection, body)


@writes.post("/collections/{collection}/items/labelled")
async def find_labelled_items(call: Call, collection: str, body: ItemIds) -> LabelledIds:
    """Those of the ids that are, or have a part that is, positive or negative in some session."""
    return await call("slow", call.engine.labelled.among, collection, body)


@writes.post("/collections/{collection}/items/delete")
async def delete_items(call: Call, collection: str, body: Deletion) -> Written:
    """An id takes the items whose parent it is with it. Unknown ids are passed over."""
    return await call("writes", call.engine.items.delete, collection, body)


@writes.post("/collections/{collection}/items/withdraw")
async def withdraw_items(call: Call, collection: str, body: ItemIds) -> Written:
    """Deletes only these items. One that is written again comes back with its labels."""
    return await call("writes", call.engine.items.withdraw, collection, body)


@writes.get("/collections/{collection}/stamps")
async def list_stamps(call: Call, collection: str, cursor: Cursor = None) -> Stamps:
    """The `stamp` of each item that was written with one."""
    return await call("slow", call.engine.browsing.list_stamps, collection, cursor)


@writes.delete("/collections/{collection}/items", status_code=204)
async def delete_item_by_query(
    call: Call, collection: str, item_id: Annotated[Id, Query(alias="id")]
) -> None:
    """For an id that a path cannot hold."""
    await call("writes", call.engine.items.delete_one, collection, item_id)


@writes.delete("/collections/{collection}/items/{item_id:path}", status_code=204)
async def delete_item(call: Call, collection: str, item_id: Id) -> None:
    await call("writes", call.engine.items.delete_one, collection, item_id)


@writes.post("/collections/{collection}/imports", status_code=202, response_model=ImportJob)
async def import_vectors(call: Call, collection: str, body: NewImport) -> Job:
    """Rows are written in the files' order. If one is refused, the job fails there."""
    return await call("slow", call.engine.vector_imports.accept, collection, body)


@writes.post("/imports/inspect")
async def inspect_vectors(call: Call, body: VectorFiles) -> VectorLayout:
    """The features that a collection needs for these files. Of a folder, one shard is opened."""
    return await call("slow", call.engine.vector_imports.inspect, body)


ROUTES = routes_of(writes)
