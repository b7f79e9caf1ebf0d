"""Accepting an import, and its own job, which makes the plan and queues the first shards."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from warmer.engine.access.lookup import lock_collection, read_collection
from warmer.engine.access.receipts import earlier
from warmer.engine.jobs.attempts import Attempt
from warmer.engine.jobs.queue import JobQueue
from warmer.engine.jobs.results import StoredImport
from warmer.engine.loading import children
from warmer.engine.loading.inputs import SHARDS_QUEUED, ImportInput, ShardInput
from warmer.engine.loading.locations import Locations
from warmer.engine.loading.plans import Plan
from warmer.engine.workspaces import workspace
from warmer.media.child_pool import ChildPool
from warmer.media.child_process import ChildLostError
from warmer.media.errors import MediaError, PoolClosedError
from warmer.readers.feature_names import feature_names
from warmer.schemas.imports import NewImport, VectorFiles, VectorLayout
from warmer.schemas.jobs import Job
from warmer.schemas.keys import Caller
from warmer.schemas.problems import Invalid, Unavailable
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
    locations: Locations
    readers: ChildPool
    scratch: Path

    def inspect(self, caller: Caller, request: VectorFiles) -> VectorLayout:
        self._check_names(request)
        try:
            with workspace(self.scratch) as mirror:
                arguments = self.locations, request, mirror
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
        self._check_names(request)
        self.catalog.check_room()
        return self.jobs.submit(caller, collection.id, ImportInput(request=request))

    def _check_names(self, request: VectorFiles) -> None:
        for name in filter(None, [request.path, request.metadata]):
            self.locations.stamps(name)

    def run(self, attempt: Attempt, work: ImportInput) -> None:
        with workspace(self.scratch) as mirror:
            arguments = self.locations, work.request, mirror
            plan = self.readers.run(PLANNING_SECONDS, children.plan, *arguments)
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
            collection = lock_collection(tx, attempt.job.collection_id)
            features = _feature_ids(collection, work.request, plan)
            planned = ImportInput(request=work.request, pieces=plan.pieces, features=features)
            attempt.hand_over(tx, planned, nothing_yet)
            for number in range(min(SHARDS_QUEUED, len(plan.pieces))):
                self.jobs.enqueue_part(tx, attempt.job, number, ShardInput(number=number))
