"""Creating, describing, changing and deleting collections."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from warmer.engine.access.lookup import find_collection, lock_collection, read_collection
from warmer.engine.access.receipts import once
from warmer.engine.collections.definitions import FeatureDefiner, check_senses, describe_features
from warmer.engine.collections.positions import PositionsInput, remove_some_positions
from warmer.engine.collections.spaces import is_space_due
from warmer.engine.collections.writes import Write, check_room
from warmer.engine.index.replica import Replica
from warmer.engine.index.sizes import IndexSizes
from warmer.engine.jobs.attempts import Attempt
from warmer.engine.jobs.inputs import IndexInput, PurgeInput, SpaceInput, SwitchInput
from warmer.engine.jobs.queue import JobQueue
from warmer.schemas import collections as schemas
from warmer.schemas.jobs import ACTIVE
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Conflict, NotFound
from warmer.storage.catalog import collection_table, installation_table, job_table, source_table
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Catalog, Connection

PURGE_DELAY_SECONDS = 2  # lets requests that are under way end first
MOST_COUNTED = 32  # in a list for a caller with a filter, since each must be opened to be counted


@dataclass(frozen=True)
class Collections:
    catalog: Catalog
    jobs: JobQueue
    definer: FeatureDefiner
    replica: Replica
    sizes: IndexSizes

    def create(self, caller: Caller, request: schemas.NewCollection) -> schemas.Collection:
        features = self.definer.define_all(caller, request)
        check_senses(features)

        def insert() -> None:
            number = installation_table.next_collection_id(tx)
            named = number, caller.tenant, request.name, request.preset
            collection = Collection(*named, features, len(features), location=request.location)
            if not collection_table.insert(tx, collection):
                raise Conflict(f"there is a collection {request.name!r} already")

        with self.catalog.write() as tx:
            once(tx, caller, insert)
        return self.get(caller, request.name)

    def get(self, caller: Caller, name: str) -> schemas.Collection:
        collection = read_collection(self.catalog, caller, name)
        items = collection.item_count
        if caller.filter:
            items = self.replica.snapshot(collection).passing(caller.filter).count
        return schemas.Collection(items=items, **self._described(caller, [collection])[0])

    def list_all(self, caller: Caller) -> schemas.Collections:
        with self.catalog.read() as connection:
            found = collection_table.of_tenant(connection, caller.tenant)
        seen = [each for each in found if caller.may_use(each.name)]

        def items(collection: Collection) -> int | None:
            if not caller.filter:
                return collection.item_count
            if len(seen) > MOST_COUNTED:  # a bound on items would tell how many are hidden
                return None
            try:
                return self.replica.peek(collection).passing(caller.filter).count
            except NotFound:  # it was deleted meanwhile
                return 0

        listed = [
            schemas.ListedCollection(items=items(each), **described)
            for each, described in zip(seen, self._described(caller, seen), strict=True)
        ]
        return schemas.Collections(collections=sorted(listed, key=lambda each: each.name))

    def change(
        self, caller: Caller, name: str, request: schemas.CollectionChange
    ) -> schemas.Collection:
        """The first files lose their positions at once, and a job sees to any others."""
        with self.catalog.write() as tx:
            before = find_collection(tx, caller, name, lock=True)
            if request.location and not before.location:
                caller.require("admin")
            now = collection_table.save(tx, replace(before, location=request.location))
            if not now.location and remove_some_positions(Write(tx, now, self.jobs, self.sizes)):
                self.jobs.ensure(tx, now.id, PositionsInput())
        return self.get(caller, name)

    def remove_positions(self, attempt: Attempt, _: PositionsInput) -> None:
        after: str | None = ""
        while after is not None:
            with self.catalog.write() as tx:
                collection = lock_collection(tx, attempt.job.collection_id)
                check_room(self.catalog, self.sizes, collection)
                write = Write(tx, collection, self.jobs, self.sizes)
                after = None if collection.location else remove_some_positions(write, after)
                if after is None:
                    attempt.succeed(tx)
                else:
                    attempt.checkpoint(tx, 0)

    def delete(self, caller: Caller, name: str) -> None:
        """The name is free at once; a job removes the contents."""
        with self.catalog.write() as tx:
            collection = find_collection(tx, caller, name, lock=True)
            collection_table.save(tx, replace(collection, name=None))
            ended = job_table.cancel_all(tx, collection.id, "the collection has been deleted")
            self.jobs.wind_up(tx, ended)
            self.jobs.enqueue(tx, collection.id, PurgeInput(), delay_seconds=PURGE_DELAY_SECONDS)
        self.replica.forget(collection.id)

    def _being_indexed(self, connection: Connection, collections: Sequence[Collection]) -> set[int]:
        """Also while a due job is not queued yet, as after a restore, unless one has failed."""
        kinds = [each.kind for each in (IndexInput, SpaceInput, SwitchInput, PositionsInput)]
        jobs = job_table.states(connection, [each.id for each in collections], kinds)
        due = [(c.id, IndexInput.kind) for c in collections if self.sizes.is_build_due(c)]
        due += [(c.id, SpaceInput.kind) for c in collections if is_space_due(c)]
        active = {number for number, _, status in jobs if status in ACTIVE}
        return active | {number for number, kind in due if (number, kind, "failed") not in jobs}

    def _described(self, caller: Caller, collections: Sequence[Collection]) -> list[dict[str, Any]]:
        """All but the number of their items, which may be dear to count."""
        with self.catalog.read() as connection:
            being_indexed = self._being_indexed(connection, collections)
            unfiltered = [] if caller.filter else [each.id for each in collections]
            missing = source_table.count_missing(connection, unfiltered)
        return [
            {
                "name": each.name,
                "preset": each.preset,
                "features": describe_features(each.features),
                "pending_features": describe_features(
                    [x for x in each.all_features if not x.active]
                ),
                "missing_files": missing.get(each.id, 0),
                "revision": each.revision,
                "indexing": each.id in being_indexed,
                "regions": each.has_regions,
                "location": each.location,
                "tuned_on": each.tuned_on,
            }
            for each in collections
        ]
