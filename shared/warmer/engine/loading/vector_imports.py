"""Accepting an import, and its own job, which makes the plan and queues the first shards."""

import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from warmer.engine.access.lookup import living_collection, lock_collection, read_collection
from warmer.engine.access.receipts import earlier
from warmer.engine.access.roots import Roots
from warmer.engine.collections.items import check_no_clash
from warmer.engine.jobs.attempts import Attempt
from warmer.engine.jobs.queue import JobQueue
from warmer.engine.jobs.results import StoredImport
from warmer.engine.loading import children
from warmer.engine.loading.inputs import SHARDS_QUEUED, ImportInput, Plan, ShardInput
from warmer.engine.loading.locations import Locations
from warmer.engine.loading.shard_jobs import entries_of, features_of
from warmer.engine.loading.spool import POLL_SECONDS, spooled
from warmer.engine.workspaces import workspace
from warmer.media.child_process import ChildLostError, ChildPool
from warmer.media.errors import MediaError, PoolClosedError
from warmer.readers.intake import feature_names
from warmer.schemas.imports import NewImport, VectorFiles, VectorLayout
from warmer.schemas.jobs import Job
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Invalid, Unavailable
from warmer.storage.blobs import Blobs
from warmer.storage.catalog.collection_table import Collection
from warmer.storage.catalog.database import Catalog

INSPECTING_SECONDS = 100
PLANNING_SECONDS = 6 * 3600


def _feature_ids(collection: Collection, request: NewImport, plan: Plan) -> list[int]:
    active, pending = (
        {each.name: each.dim for each in collection.all_features if each.active == wanted}
        for wanted in (True, False)
    )
    file, ids = PurePosixPath(request.path).name, {f.name: f.id for f in collection.all_features}
    names = feature_names(file, plan.features, collection.name or "", active, pending)
    return [ids[name] for name in names]


@dataclass(frozen=True)
class VectorImports:
    catalog: Catalog
    jobs: JobQueue
    roots: Roots
    blobs: Blobs
    readers: ChildPool
    scratch: Path

    def inspect(self, caller: Caller, request: VectorFiles) -> VectorLayout:
        locations = self._admitted(caller, request)
        try:
            with workspace(self.scratch) as mirror:
                arguments = locations, request, mirror
                return self.readers.run(INSPECTING_SECONDS, children.layout, *arguments)
        except MediaError as error:
            raise Invalid(str(error)) from None
        except ChildLostError as error:
            raise Invalid(f"opening {request.path!r} {error}") from None
        except PoolClosedError:
            raise Unavailable("the server is stopping") from None
        except OSError as error:
            raise Unavailable(f"the scratch folder cannot be written: {error.strerror}") from error

    def accept(self, caller: Caller, name: str, request: NewImport) -> Job:
        if job_id := earlier(self.catalog, caller):  # the files may have been removed since
            return self.jobs.get(caller, job_id)
        collection = read_collection(self.catalog, caller, name)
        self._admitted(caller, request)
        self.catalog.check_room()
        return self.jobs.submit(caller, collection.id, ImportInput(request=request))

    def _admitted(self, caller: Caller, request: VectorFiles) -> Locations:
        locations = Locations(caller.tenant, self.roots, self.blobs)
        for name in filter(None, [request.path, request.metadata]):
            locations.admit(name)
        return locations

    def _rehearse(
        self, attempt: Attempt, locations: Locations, work: ImportInput, collection: Collection
    ) -> None:
        """So that a number which is taken fails the import before any row is in."""
        features = features_of(collection, work.features)
        produce = partial(children.all_batches, locations, work.request, work.pieces, features)
        with spooled(self.readers, self.scratch, produce) as spool:
            while True:
                while (batch := spool.take()) is None:
                    time.sleep(POLL_SECONDS)
                with self.catalog.read() as connection:
                    check_no_clash(connection, collection, entries_of(batch))
                if batch.is_last:
                    return
                attempt.report(0)  # which stops it if it has been cancelled

    def run(self, attempt: Attempt, work: ImportInput) -> None:
        locations = Locations(attempt.job.tenant, self.roots, self.blobs)
        with workspace(self.scratch) as mirror:
            plan = self.readers.run(
                PLANNING_SECONDS, children.plan, locations, work.request, mirror
            )
        with self.catalog.read() as connection:
            collection = living_collection(connection, attempt.job.collection_id)
        features = _feature_ids(collection, work.request, plan)
        planned = ImportInput(request=work.request, pieces=plan.pieces, features=features)
        if plan.is_numbered and collection.item_count:
            self._rehearse(attempt, locations, planned, collection)
        nothing_yet = StoredImport(
            rows=0,
            replaced=0,
            total_rows=plan.total_rows,
            shards=len(plan.pieces),
            shards_done=0,
            columns=plan.columns,
            notes=plan.notes,
        )
        with self.catalog.write() as tx:
            lock_collection(tx, collection.id)
            attempt.hand_over(tx, planned, nothing_yet)
            for number in range(min(SHARDS_QUEUED, len(plan.pieces))):
                self.jobs.enqueue_part(tx, attempt.job, number, ShardInput(number=number))
