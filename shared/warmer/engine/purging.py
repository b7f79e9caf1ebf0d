"""Jobs that free the space of deleted collections, features and files."""

import time
from collections.abc import Iterator

import orjson
import sqlalchemy as sa

from warmer.engine import jobs
from warmer.engine.access import lock_collection
from warmer.engine.attempts import Attempt
from warmer.engine.resources import Resources
from warmer.engine.uploads import media_prefix
from warmer.engine.writing import SWEEP_SECONDS
from warmer.storage import tables
from warmer.storage.blobs import delete_all
from warmer.storage.parts import read_parts
from warmer.storage.records import Collection, load_collection

ROWS_PER_COMMIT = 5000


def _row_spans(
    attempt: Attempt, collection: Collection
) -> Iterator[tuple[sa.Connection, int, int]]:
    """A short transaction for each run of row ids, so that other writers get their turn."""
    for first in range(collection.first_row, collection.next_row, ROWS_PER_COMMIT):
        with attempt.resources.catalog.write() as tx:
            attempt.checkpoint(
                tx, progress=(first - collection.first_row) / collection.rows_created
            )
            yield tx, first, first + ROWS_PER_COMMIT - 1
        time.sleep(0.005)


def purge_collection(resources: Resources, attempt: Attempt) -> None:
    collection_id = attempt.job.collection_id
    with resources.catalog.read() as connection:
        collection = load_collection(connection, collection_id)
    assert collection is not None  # its row goes in the commit that ends this job
    for tx, first, last in _row_spans(attempt, collection):
        for table in (tables.items, tables.vectors):
            tx.execute(table.delete().where(table.c.row.between(first, last)))
    for prefix in ("media", "exports"):
        delete_all(resources.blobs, f"{prefix}/{collection_id}")
    with resources.catalog.write() as tx:
        attempt.succeed(tx)
        segments = tables.segments
        retiring = segments.update().where(segments.c.collection_id == collection_id)
        tx.execute(retiring.values(live=False, changed_at=0))
        for table in (
            tables.tombstones,
            tables.profiles,
            tables.sources,
            tables.sessions,
            tables.concepts,
        ):
            tx.execute(table.delete().where(table.c.collection_id == collection_id))
        tx.execute(tables.collections.delete().where(tables.collections.c.id == collection_id))


def drop_features(resources: Resources, attempt: Attempt) -> None:
    with resources.catalog.write() as tx:
        collection = lock_collection(tx, attempt.job.collection_id)
    table = tables.vectors
    dropped = table.c.feature.in_(attempt.job.input["features"])
    for tx, first, last in _row_spans(attempt, collection):
        tx.execute(table.delete().where(table.c.row.between(first, last), dropped))
    with resources.catalog.write() as tx:
        attempt.succeed(tx)


def sweep_media(resources: Resources, attempt: Attempt) -> None:
    """Delete the files and thumbnails that nothing names, unless a job may yet name them."""
    collection_id, sources = attempt.job.collection_id, tables.sources.c
    young = time.time() - SWEEP_SECONDS
    with resources.catalog.frozen() as connection:
        collection = load_collection(connection, collection_id)
        revision = collection.revision if collection else 0
        busy = jobs.active(connection, collection_id, "media")
        used = set(
            connection.scalars(
                sa.select(sources.blob).where(sources.collection_id == collection_id)
            )
        )
        for part in read_parts(connection, collection_id, [], 0, revision):
            used.update(orjson.loads(part.documents[i]).get("thumbnail") for i in range(len(part)))
    spared = False
    for key, stored_at in resources.blobs.list(media_prefix(collection_id)):
        if key in used:
            continue
        if stored_at > young or key.split("/")[-2] in busy:
            spared = True
        else:
            resources.blobs.delete(key)
    with resources.catalog.write() as tx:
        changed = lock_collection(tx, collection_id).revision > revision
        attempt.succeed(tx)
        if spared or changed:
            jobs.ensure(resources, tx, "sweep", collection_id, SWEEP_SECONDS)
