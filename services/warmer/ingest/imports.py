"""Routes for files of vectors that the server reads where they lie."""

from warmer.http.calls import Call
from warmer.http.routing import router, routes_of
from warmer.schemas.imports import NewImport, VectorFiles, VectorLayout
from warmer.schemas.jobs import ImportJob, Job

writes = router("Items", "write")


@writes.post("/collections/{collection}/imports", status_code=202, response_model=ImportJob)
async def import_vectors(call: Call, collection: str, body: NewImport) -> Job:
    """Rows are written in the files' order. If one is refused, the job fails there."""
    return await call("slow", call.engine.vector_imports.accept, collection, body)


@writes.post("/imports/inspect")
async def inspect_vectors(call: Call, body: VectorFiles) -> VectorLayout:
    """The features that a collection needs for these files. Of a folder, one shard is opened."""
    return await call("slow", call.engine.vector_imports.inspect, body)


ROUTES = routes_of(writes)
