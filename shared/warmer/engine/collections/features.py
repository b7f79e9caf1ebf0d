"""Changing a live collection's features.

A new one is pending until it is filled. A switch then turns it on and drops others, in one step.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from warmer.engine import documents
from warmer.engine.access.lookup import find_collection, lock_collection, read_collection
from warmer.engine.access.receipts import once
from warmer.engine.collections import vectors
from warmer.engine.collections.definitions import FeatureDefiner, check_senses
from warmer.engine.collections.items import check_distinct
from warmer.engine.collections.lifecycle import Collections
from warmer.engine.collections.profiles import with_new_profile
from warmer.engine.collections.spaces import learn_space_later
from warmer.engine.index.building import Indexer
from warmer.engine.index.layouts import indexed_through, swap_segments
from warmer.engine.index.sizes import IndexSizes
from warmer.engine.jobs.attempts import Attempt
from warmer.engine.jobs.inputs import DropFeatureInput, IndexInput, SwitchInput
from warmer.engine.jobs.queue import JobQueue, active_jobs
from warmer.schemas import collections as schemas
from warmer.schemas import limits
from warmer.schemas.items import Written
from warmer.schemas.jobs import Job, SwitchResult
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Conflict, Invalid, NotFound
from warmer.storage.catalog import collection_table, item_table, segment_table, vector_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Catalog, Connection
from warmer.storage.features import Feature

DROP_DELAY_SECONDS = 60  # lets jobs that were queued with the old features end first


def _named(collection: Collection, name: str) -> Feature:
    for feature in collection.all_features:
        if feature.name == name:
            return feature
    raise NotFound(f"there is no feature {name!r}")


def pending(collection: Collection, name: str) -> Feature:
    if (feature := _named(collection, name)).active:
        raise Conflict(f"the feature {name!r} is active; this needs a pending one")
    return feature


def _check_not_switching(tx: Connection, collection: Collection) -> None:
    if active_jobs(tx, collection.id, SwitchInput):
        raise Conflict("the collection's features are being switched; wait for that job")


def _drop_vectors_later(
    tx: Connection, jobs: JobQueue, collection: Collection, dropped: Sequence[Feature]
) -> None:
    if dropped:
        work = DropFeatureInput(features=[feature.id for feature in dropped])
        jobs.enqueue(tx, collection.id, work, delay_seconds=DROP_DELAY_SECONDS)


def _switched(collection: Collection, work: SwitchInput) -> Collection:
    """The collection with its features as they will be."""
    check_distinct([*work.activate, *work.drop])
    for name in work.activate:
        pending(collection, name)
    if unknown := set(work.drop) - {feature.name for feature in collection.all_features}:
        raise NotFound(f"there is no feature {min(unknown)!r}")
    features = [
        replace(feature, active=feature.active or feature.name in work.activate)
        for feature in collection.all_features
        if feature.name not in work.drop
    ]
    if not any(feature.active for feature in features):
        raise Invalid("a collection needs at least one active feature")
    check_senses([feature for feature in features if feature.active], collection.features)
    return replace(collection, all_features=features)


def _check_filled(
    connection: Connection, collection: Collection, work: SwitchInput, after: int
) -> None:
    for name in work.activate:
        feature = pending(collection, name)
        if lacking := list(
            item_table.lacking_feature(connection, collection.id, feature, after, 1)
        ):
            item_id = documents.item_id(lacking[0].document)
            raise Conflict(f"item {item_id!r} has no vector of feature {name!r} yet; fill it first")


@dataclass(frozen=True)
class Features:
    catalog: Catalog
    jobs: JobQueue
    definer: FeatureDefiner
    collections: Collections
    indexer: Indexer
    sizes: IndexSizes

    def add(self, caller: Caller, name: str, request: schemas.NewFeature) -> schemas.Collection:
        regions = read_collection(self.catalog, caller, name).has_regions
        defined = self.definer.define(caller, 0, request.name, request, regions)

        def append() -> None:
            collection = find_collection(tx, caller, name, lock=True)
            if any(feature.name == request.name for feature in collection.all_features):
                raise Conflict(f"there is a feature {request.name!r} already")
            if len(collection.all_features) >= limits.FEATURES:
                raise Invalid(f"a collection may have at most {limits.FEATURES} features")
            feature = replace(defined, id=collection.features_created, active=False)
            features = [*collection.all_features, feature]
            check_senses(features, collection.all_features)
            collection_table.save(
                tx, replace(collection, all_features=features, features_created=feature.id + 1)
            )

        with self.catalog.write() as tx:
            once(tx, caller, append)
        return self.collections.get(caller, name)

    def change(
        self, caller: Caller, name: str, feature_name: str, request: schemas.FeatureChange
    ) -> schemas.Collection:
        before = _named(read_collection(self.catalog, caller, name), feature_name)
        if before.encoder or before.distance not in schemas.SENTENCE_DISTANCES:
            raise Invalid("text_encoder is for your own vectors, of a cosine or euclidean distance")
        changed = self.definer.with_text_encoder(before, request.text_encoder)
        with self.catalog.write() as tx:
            collection = find_collection(tx, caller, name, lock=True)
            if (now := _named(collection, feature_name)) not in (before, changed):
                raise Conflict("the feature has just changed; send this again")
            if now != changed:  # replicas read a collection again when its revision rises
                features = [changed if each == now else each for each in collection.all_features]
                revision = collection.revision + 1
                collection_table.save(
                    tx, replace(collection, all_features=features, revision=revision)
                )
        return self.collections.get(caller, name)

    def abandon(self, caller: Caller, name: str, feature_name: str) -> None:
        with self.catalog.write() as tx:
            collection = find_collection(tx, caller, name, lock=True)
            feature = pending(collection, feature_name)
            _check_not_switching(tx, collection)
            others = [each for each in collection.all_features if each != feature]
            collection_table.save(tx, replace(collection, all_features=others))
            _drop_vectors_later(tx, self.jobs, collection, [feature])

    def put_vectors(
        self, caller: Caller, name: str, feature_name: str, request: schemas.FeatureVectors
    ) -> Written:
        ids = [item.id for item in request.items]
        check_distinct(ids)
        self.catalog.check_room()

        def put() -> dict[str, int]:
            collection = find_collection(tx, caller, name, lock=True)
            feature = pending(collection, feature_name)
            _check_not_switching(tx, collection)
            sent = [item.vector for item in request.items]
            array = vectors.parse(feature, sent, lambda index: f"item {ids[index]!r}")
            rows = {item.address: item.row for item in item_table.by_ids(tx, collection, ids)}
            data = {}
            for item_id, vector in zip(ids, array, strict=True):
                if collection.address(item_id) not in rows:
                    raise NotFound(f"there is no item {item_id!r}")
                data[rows[collection.address(item_id)]] = feature.to_bytes(vector)
            vector_table.put_pending(tx, feature.id, data)
            return {"count": len(ids), "revision": collection.revision}

        with self.catalog.write() as tx:
            return Written(**once(tx, caller, put))

    def request_switch(self, caller: Caller, name: str, request: schemas.FeatureSwitch) -> Job:
        work = SwitchInput(activate=request.activate, drop=request.drop)

        def accept() -> str:
            collection = find_collection(tx, caller, name, lock=True)
            if not (work.activate or work.drop):
                raise Invalid("name a feature to activate or to drop")
            _check_not_switching(tx, collection)
            _switched(collection, work)
            return self.jobs.enqueue(tx, collection.id, work, caller=caller)

        with self.catalog.write() as tx:
            job_id = once(tx, caller, accept)
        return self.jobs.get(caller, job_id)

    def switch(self, attempt: Attempt, work: SwitchInput) -> None:
        """Index the new features while the old ones still answer, then change in one commit."""
        with self.catalog.write() as tx:
            before = lock_collection(tx, attempt.job.collection_id)
        with self.catalog.read() as connection:
            _check_filled(connection, before, work, 0)
        future, built, high = _switched(before, work), [], 0
        if before.item_count >= self.sizes.build_threshold(future):
            while high < before.revision:
                low, high = high, self.indexer.segment_end(before, high)
                built.append(self.indexer.build(future, low, high))
                attempt.report(high / before.revision)

        with self.catalog.write() as tx:
            now = lock_collection(tx, before.id)
            _check_filled(tx, now, work, before.revision)
            now = indexed_through(tx, _switched(now, work), high)
            attempt.succeed(tx, SwitchResult(features=[feature.name for feature in now.features]))
            now = replace(now, generation=now.generation + 1, revision=now.revision + 1)
            # The old profile may name deleted items, which the new features were never filled for.
            now = swap_segments(
                tx, with_new_profile(tx, now), segment_table.live(tx, now.id), built
            )
            dropped = [feature for feature in before.all_features if feature.name in work.drop]
            _drop_vectors_later(tx, self.jobs, now, dropped)
            learn_space_later(tx, self.jobs, now)
            if self.sizes.is_build_due(now):
                self.jobs.ensure(tx, now.id, IndexInput())
