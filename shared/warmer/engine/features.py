"""Adding a feature to a live collection: it is pending until it is filled and switched on."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import orjson
import sqlalchemy as sa

from warmer.engine import collections, encoders, indexing, jobs, vectors
from warmer.engine.access import find_collection, lock_collection, read_collection
from warmer.engine.attempts import Attempt
from warmer.engine.items import check_distinct
from warmer.engine.profiles import replace_profile
from warmer.engine.receipts import once
from warmer.engine.resources import Resources
from warmer.engine.writing import Write
from warmer.schemas import collections as schemas
from warmer.schemas import limits
from warmer.schemas.items import Written
from warmer.schemas.jobs import Job
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Conflict, Invalid, NotFound
from warmer.storage import tables
from warmer.storage.catalog import replace_rows
from warmer.storage.records import Collection, Feature, update_collection

DROP_DELAY_SECONDS = 60  # lets jobs that were queued with the old features end first


def pending(collection: Collection, name: str) -> Feature:
    for feature in collection.all_features:
        if feature.name == name:
            if feature.active:
                raise Conflict(f"the feature {name!r} is active; this needs a pending one")
            return feature
    raise NotFound(f"there is no feature {name!r}")


def lacking(collection: Collection, feature: Feature, after: int = 0) -> sa.ColumnElement[bool]:
    """Selects the items that changed after a revision and have no vector of a feature."""
    items, stored = tables.items.c, tables.vectors.c
    has = sa.exists().where(stored.row == items.row, stored.feature == feature.id)
    return sa.and_(items.collection_id == collection.id, items.revision > after, ~has)


def store(tx: sa.Connection, feature: Feature, data: dict[int, bytes]) -> None:
    """Nothing reads a pending feature, so its vectors may still change under their row ids."""
    rows = [{"row": row, "feature": feature.id, "data": vector} for row, vector in data.items()]
    replace_rows(tx, tables.vectors, rows)


def _check_not_switching(tx: sa.Connection, collection: Collection) -> None:
    if jobs.active(tx, collection.id, "switch"):
        raise Conflict("the collection's features are being switched; wait for that job")


def add(
    resources: Resources, caller: Caller, name: str, request: schemas.NewFeature
) -> schemas.Collection:
    read_collection(resources, caller, name)
    defined = encoders.define(resources, caller, 0, request.name, request)

    def append() -> None:
        collection = find_collection(tx, caller, name, lock=True)
        if any(feature.name == request.name for feature in collection.all_features):
            raise Conflict(f"there is a feature {request.name!r} already")
        if len(collection.definitions) >= limits.FEATURES:
            raise Invalid(f"a collection may have at most {limits.FEATURES} features")
        encoders.check_one_sense([*collection.all_features, defined])
        feature = replace(defined, id=collection.features_created, active=False)
        definitions = [*collection.definitions, asdict(feature)]
        update_collection(
            tx, collection.id, definitions=definitions, features_created=feature.id + 1
        )

    with resources.catalog.write() as tx:
        once(tx, caller, append)
    return collections.get(resources, caller, name)


def _drop_vectors(
    resources: Resources, tx: sa.Connection, collection: Collection, dropped: Sequence[int]
) -> None:
    if dropped:
        work = {"features": dropped}
        jobs.enqueue(
            resources, tx, "drop_feature", collection.id, work, delay_seconds=DROP_DELAY_SECONDS
        )


def abandon(resources: Resources, caller: Caller, name: str, feature_name: str) -> None:
    with resources.catalog.write() as tx:
        collection = find_collection(tx, caller, name, lock=True)
        feature = pending(collection, feature_name)
        _check_not_switching(tx, collection)
        others = [each for each in collection.definitions if each["id"] != feature.id]
        update_collection(tx, collection.id, definitions=others)
        _drop_vectors(resources, tx, collection, [feature.id])


def put_vectors(
    resources: Resources,
    caller: Caller,
    name: str,
    feature_name: str,
    request: schemas.FeatureVectors,
) -> Written:
    ids = [item.id for item in request.items]
    check_distinct(ids)

    def put() -> dict[str, int]:
        collection = find_collection(tx, caller, name, lock=True)
        feature = pending(collection, feature_name)
        _check_not_switching(tx, collection)
        sent = [item.vector for item in request.items]
        array = vectors.parse(feature, sent, lambda index: f"item {ids[index]!r}")
        rows = {item.address: item.row for item in Write(resources, tx, collection).find(ids)}
        data = {}
        for item_id, vector in zip(ids, array, strict=True):
            if collection.address(item_id) not in rows:
                raise NotFound(f"there is no item {item_id!r}")
            data[rows[collection.address(item_id)]] = vector.tobytes()
        store(tx, feature, data)
        return {"count": len(ids), "revision": collection.revision}

    with resources.catalog.write() as tx:
        return Written(**once(tx, caller, put))


def _switched(collection: Collection, request: schemas.FeatureSwitch) -> list[Feature]:
    """All features, pending ones too, as they will be."""
    check_distinct([*request.activate, *request.drop])
    for name in request.activate:
        pending(collection, name)
    if unknown := set(request.drop) - {feature.name for feature in collection.all_features}:
        raise NotFound(f"there is no feature {min(unknown)!r}")
    features = [
        replace(feature, active=feature.active or feature.name in request.activate)
        for feature in collection.all_features
        if feature.name not in request.drop
    ]
    if not any(feature.active for feature in features):
        raise Invalid("a collection needs at least one active feature")
    return features


def _check_filled(
    connection: sa.Connection, collection: Collection, request: schemas.FeatureSwitch, after: int
) -> None:
    for name in request.activate:
        missing = lacking(collection, pending(collection, name), after)
        if document := connection.scalar(
            sa.select(tables.items.c.document).where(missing).limit(1)
        ):
            item_id = orjson.loads(document)["id"]
            raise Conflict(f"item {item_id!r} has no vector of feature {name!r} yet; fill it first")


def switch(resources: Resources, caller: Caller, name: str, request: schemas.FeatureSwitch) -> Job:
    def accept() -> str:
        collection = find_collection(tx, caller, name, lock=True)
        if not (request.activate or request.drop):
            raise Invalid("name a feature to activate or to drop")
        _check_not_switching(tx, collection)
        _switched(collection, request)
        work = request.model_dump()
        return jobs.enqueue(resources, tx, "switch", collection.id, work, caller=caller)

    with resources.catalog.write() as tx:
        job_id = once(tx, caller, accept)
    return jobs.get(resources, caller, job_id)


def run_switch(resources: Resources, attempt: Attempt) -> None:
    """Index the new features while the old ones still answer, then change over in one commit."""
    request = schemas.FeatureSwitch(**attempt.job.input)
    with resources.catalog.write() as tx:
        before = lock_collection(tx, attempt.job.collection_id)
    with resources.catalog.read() as connection:
        _check_filled(connection, before, request, 0)
    future = replace(before, definitions=[asdict(each) for each in _switched(before, request)])
    built, high = [], 0
    if before.item_count >= indexing.build_threshold(resources.options, future):
        while high < before.revision:
            low, high = high, indexing.next_high(resources, before, high)
            built.append(indexing.build(resources, before, future.features, low, high))
            attempt.report(high / before.revision)

    with resources.catalog.write() as tx:
        now = lock_collection(tx, before.id)
        _check_filled(tx, now, request, before.revision)
        features = _switched(now, request)
        attempt.succeed(tx, {"features": [feature.name for feature in features if feature.active]})
        now = indexing.swap(
            tx,
            now,
            indexing.live_segments(tx, now.id),
            built,
            definitions=[asdict(feature) for feature in features],
            generation=now.generation + 1,
            revision=now.revision + 1,
            indexed_revision=high,
            tail_rows=indexing.items_after(tx, now.id, high),
        )
        # The old profile may name deleted items, which the new features were never filled for.
        replace_profile(tx, now)
        dropped = [feature.id for feature in before.all_features if feature.name in request.drop]
        _drop_vectors(resources, tx, now, dropped)
        if indexing.is_due(resources, now):
            jobs.ensure(resources, tx, "index", now.id)
