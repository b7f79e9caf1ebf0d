"""Every use case, for the routes and the job runner to choose from."""

import threading
from dataclasses import dataclass
from typing import Any

from warmer.engine.collections.browsing import Browsing
from warmer.engine.collections.features import PendingFeatures
from warmer.engine.collections.grants import Grants
from warmer.engine.collections.items import Items
from warmer.engine.collections.lifecycle import Collections
from warmer.engine.collections.positions import PositionsInput
from warmer.engine.collections.spaces import SpaceLearner
from warmer.engine.collections.switching import FeatureSwitches
from warmer.engine.exports.sessions import ExportInput, Exports
from warmer.engine.files.downloads import Downloads
from warmer.engine.files.filling import FillInput, Fills
from warmer.engine.files.media_jobs import MediaJobs
from warmer.engine.files.renaming import Renaming
from warmer.engine.files.uploads import MediaInput, Uploads
from warmer.engine.index.building import Indexer
from warmer.engine.index.replica import Replica
from warmer.engine.jobs.attempts import Handler
from warmer.engine.jobs.inputs import (
    DropFeatureInput,
    IndexInput,
    PurgeInput,
    SpaceInput,
    SweepInput,
    SwitchInput,
)
from warmer.engine.jobs.queue import JobQueue
from warmer.engine.loading.inputs import ImportInput, ShardInput
from warmer.engine.loading.shard_jobs import ShardJobs
from warmer.engine.loading.vector_imports import VectorImports
from warmer.engine.maintenance.checking import Checker
from warmer.engine.maintenance.purging import Purging
from warmer.engine.maintenance.upkeep import Upkeep
from warmer.engine.outcomes.audits import Audits
from warmer.engine.outcomes.concept_scoring import ConceptScoring
from warmer.engine.outcomes.concepts import Concepts
from warmer.engine.outcomes.finishing import Finishing
from warmer.engine.outcomes.match_facets import MatchFacets
from warmer.engine.outcomes.tuning import TuneInput, Tuner
from warmer.engine.projects.answers import ProjectAnswers
from warmer.engine.projects.batches import ProjectBatches, ProjectBatchInput
from warmer.engine.projects.exports import ProjectExportInput, ProjectExports
from warmer.engine.projects.lifecycle import Projects
from warmer.engine.projects.progress import ProjectAssessor
from warmer.engine.ranking.queries import Encode
from warmer.engine.sessions.batches import Batches, BatchInput
from warmer.engine.sessions.doubts import Doubts
from warmer.engine.sessions.labelled import LabelledItems
from warmer.engine.sessions.lifecycle import Sessions
from warmer.engine.sessions.listing import SessionList
from warmer.engine.sessions.rounds import Rounds
from warmer.engine.sessions.second_opinions import SecondOpinions
from warmer.scheduling.turns import RecentAccounts
from warmer.storage.catalog.database import Catalog


@dataclass(frozen=True)
class Engine:
    """No use case is given this. `stopping` is set once the process has been asked to end."""

    catalog: Catalog
    stopping: threading.Event
    recent_accounts: RecentAccounts
    encode: Encode
    jobs: JobQueue
    indexer: Indexer
    replica: Replica
    space_learner: SpaceLearner
    collections: Collections
    features: PendingFeatures
    switches: FeatureSwitches
    items: Items
    renaming: Renaming
    labelled: LabelledItems
    browsing: Browsing
    grants: Grants
    sessions: Sessions
    session_list: SessionList
    rounds: Rounds
    second_opinions: SecondOpinions
    batches: Batches
    doubts: Doubts
    finishing: Finishing
    match_facets: MatchFacets
    audits: Audits
    exports: Exports
    concepts: Concepts
    concept_scoring: ConceptScoring
    projects: Projects
    project_answers: ProjectAnswers
    project_batches: ProjectBatches
    project_assessor: ProjectAssessor
    project_exports: ProjectExports
    tuner: Tuner
    uploads: Uploads
    media_jobs: MediaJobs
    vector_imports: VectorImports
    shard_jobs: ShardJobs
    fills: Fills
    downloads: Downloads
    purging: Purging
    upkeep: Upkeep
    checker: Checker

    def job_handlers(self) -> list[Handler[Any]]:
        """Which use case does each kind of job."""
        return [
            Handler(BatchInput, self.batches.run),
            Handler(ProjectBatchInput, self.project_batches.run),
            Handler(ProjectExportInput, self.project_exports.run),
            Handler(MediaInput, self.media_jobs.run),
            Handler(ImportInput, self.vector_imports.run),
            Handler(ShardInput, self.shard_jobs.run),
            Handler(FillInput, self.fills.run),
            Handler(ExportInput, self.exports.run),
            Handler(SwitchInput, self.switches.run),
            Handler(IndexInput, self.indexer.run),
            Handler(SpaceInput, self.space_learner.run),
            Handler(TuneInput, self.tuner.run),
            Handler(PositionsInput, self.collections.remove_positions),
            Handler(PurgeInput, self.purging.purge_collection),
            Handler(DropFeatureInput, self.purging.drop_features),
            Handler(SweepInput, self.purging.sweep_media),
        ]
