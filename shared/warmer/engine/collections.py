"""Creating, describing and deleting collections."""

from collections.abc import Iterable
from dataclasses import asdict

import numpy as np
import sqlalchemy as sa

from warmer.engine import encoders, indexing, jobs
from warmer.engine.access import find_collection, read_collection
from warmer.engine.receipts import once
from warmer.engine.replica import snapshot_of
from warmer.engine.resources import Resources
from warmer.schemas import collections as schemas
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Conflict
from warmer.storage import tables
from warmer.storage.catalog import upsert_into
from warmer.storage.records import Collection, Feature, update_collection

PURGE_DELAY_SECONDS = 2  # lets requests that are under way end first


def describe_features(features: Iterable[Feature]) -> dict[str, schemas.Feature]:
    return {feature.name: schemas.Feature.model_validate(asdict(feature)) for feature in features}


def _is_indexing(resources: Resources, connection: sa.Connection, collection: Collection) -> bool:
    """Also before upkeep has queued a build that is due, as after a restore, unless one failed."""
    if jobs.active(connection, collection.id, "index", "switch"):
        return True
    job = tables.jobs.c
    failed = job.collection_id == collection.id, job.kind == "index", job.status == "failed"
    return indexing.is_due(resources, collection) and not connection.scalar(
        sa.select(sa.exists().where(*failed))
    )


def describe(resources: Resources, caller: Caller, collection: Collection) -> schemas.Collection:
    with resources.catalog.read() as connection:
        busy = _is_indexing(resources, connection, collection)
    items = collection.item_count
    if caller.filter:
        items = int(np.count_nonzero(snapshot_of(resources, collection).passing(caller.filter)))
    return schemas.Collection(
        name=collection.name or "",
        preset=collection.preset,
        features=describe_features(collection.features),
        pending_features=describe_features(f for f in collection.all_features if not f.active),
        items=items,
        revision=collection.revision,
        indexing=busy,
    )


def get(resources: Resources, caller: Caller, name: str) -> schemas.Collection:
    return describe(resources, caller, read_collection(resources, caller, name))


def list_all(resources: Resources, caller: Caller) -> schemas.Collections:
    table = tables.collections
    statement = sa.select(table).where(table.c.tenant == caller.tenant, table.c.name.is_not(None))
    with resources.catalog.read() as connection:
        rows = sorted(connection.execute(statement), key=lambda row: row.name)
    described = [describe(resources, caller, Collection.from_row(row)) for row in rows]
    return schemas.Collections(collections=described)


def create(
    resources: Resources, caller: Caller, request: schemas.NewCollection
) -> schemas.Collection:
    features = encoders.define_all(resources, caller, request)
    encoders.check_one_sense(features)
    counter, table = tables.installation.c.collections_created, tables.collections

    def insert() -> None:
        count = tables.installation.update().values({counter: counter + 1}).returning(counter)
        statement = upsert_into(tx, table).values(
            id=tx.scalar(count),
            tenant=caller.tenant,
            name=request.name,
            preset=request.preset,
            definitions=[asdict(feature) for feature in features],
            features_created=len(features),
        )
        if tx.scalar(statement.on_conflict_do_nothing().returning(table.c.id)) is None:
            raise Conflict(f"there is a collection {request.name!r} already")

    with resources.catalog.write() as tx:
        once(tx, caller, insert)
    return get(resources, caller, request.name)


def delete(resources: Resources, caller: Caller, name: str) -> None:
    """The name is free at once; a job removes the contents."""
    with resources.catalog.write() as tx:
        collection = find_collection(tx, caller, name, lock=True)
        update_collection(tx, collection.id, name=None)
        its_jobs = tables.jobs.c.collection_id == collection.id
        jobs.end(resources, tx, its_jobs, "cancelled", error="the collection has been deleted")
        jobs.enqueue(resources, tx, "purge", collection.id, delay_seconds=PURGE_DELAY_SECONDS)
    resources.slots.drop(collection.id)
