"""The blobs that the catalog names and that cannot be rebuilt, and which of them a store lacks."""

import math
from collections.abc import Iterator

import orjson

from warmer.engine import documents
from warmer.engine.files.uploads import MediaInput
from warmer.engine.jobs.queue import active_jobs
from warmer.engine.jobs.results import EXPORT_KINDS
from warmer.storage.blob_keys import KEPT_BLOBS
from warmer.storage.blobs import Blobs
from warmer.storage.catalog import collection_table, job_table, missing_item_table, source_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Catalog, Connection
from warmer.storage.segments.blocks import read_blocks


def thumbnails(
    connection: Connection, collection_id: int, revision: int
) -> Iterator[tuple[str, str]]:
    for block in read_blocks(connection, collection_id, [], 0, revision):
        yield from documents.thumbnails(block.documents)
    for file_id, document in missing_item_table.documents(connection, collection_id):
        yield orjson.loads(document)["thumbnail"], file_id


def media(connection: Connection, collection: Collection) -> Iterator[tuple[str, str]]:
    """The key of each file, thumbnail and upload that still waits, with the id of its file."""
    for page in source_table.pages(connection, collection.id):
        yield from ((each.blob, each.id) for each in page if each.blob)
    yield from thumbnails(connection, collection.id, collection.revision)
    for job_id in active_jobs(connection, collection.id, MediaInput):
        waiting = MediaInput.model_validate(job_table.input_of(connection, job_id)).files
        yield from ((each.blob, each.id) for each in waiting if each.blob)


def every(catalog: Catalog) -> Iterator[tuple[str, str]]:
    """Each key, with words that tell an operator what the blob belongs to."""
    with catalog.frozen() as connection:
        where = {}
        for each in collection_table.every(connection):
            if each.name:
                where[each.id] = f"in collection {each.name!r} of tenant {each.tenant!r}"
                for key, file_id in media(connection, each):
                    yield key, f"{file_id!r} {where[each.id]}"
        for kind in EXPORT_KINDS:
            for job in job_table.ended_before(connection, math.inf, kind):
                if job.status == "succeeded" and job.collection_id in where:
                    yield job.result["blob"], f"export {job.id} {where[job.collection_id]}"


def lacking(catalog: Catalog, blobs: Blobs) -> dict[str, str]:
    """Those of `every` that the store lacks. Only for a catalog that takes no writes meanwhile."""
    stored = {key for prefix in KEPT_BLOBS for key, _ in blobs.list(prefix)}
    return {key: words for key, words in every(catalog) if key not in stored}
