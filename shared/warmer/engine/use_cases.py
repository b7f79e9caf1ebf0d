"""Builds every use case, with the stores and the settings that it needs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from warmer.engine.access.roots import Roots, own_places
from warmer.engine.access.signing import Signer
from warmer.engine.collections import encoding
from warmer.engine.collections.browsing import Browsing
from warmer.engine.collections.definitions import FeatureDefiner
from warmer.engine.collections.features import Features
from warmer.engine.collections.grants import Grants
from warmer.engine.collections.items import Items
from warmer.engine.collections.lifecycle import Collections
from warmer.engine.collections.positions import PositionsInput
from warmer.engine.collections.spaces import SpaceLearner
from warmer.engine.exports.label_log import LogExportInput, LogExports
from warmer.engine.exports.sessions import ExportInput, Exports
from warmer.engine.files.downloads import Downloads
from warmer.engine.files.filling import FillInput, Fills
from warmer.engine.files.media_jobs import MediaJobs
from warmer.engine.files.originals import Originals
from warmer.engine.files.previews import Previews
from warmer.engine.files.renaming import Renaming
from warmer.engine.files.uploads import MediaInput, Uploads
from warmer.engine.index.building import Indexer
from warmer.engine.index.opening import SegmentOpener
from warmer.engine.index.replica import Replica
from warmer.engine.index.sizes import IndexSizes
from warmer.engine.jobs.attempts import Handler
from warmer.engine.jobs.inputs import (
    DropFeatureInput,
    IndexInput,
    PurgeInput,
    Queue,
    SpaceInput,
    SweepInput,
    SwitchInput,
)
from warmer.engine.jobs.queue import JobQueue
from warmer.engine.jobs.runner import Runner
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
from warmer.engine.periodic import repeat
from warmer.engine.projects.answers import ProjectAnswers
from warmer.engine.projects.batches import ProjectBatches, ProjectBatchInput
from warmer.engine.projects.exports import ProjectExportInput, ProjectExports
from warmer.engine.projects.lifecycle import Projects
from warmer.engine.projects.progress import ProjectAssessor
from warmer.engine.ranking.queries import Encode, QueryEncoder
from warmer.engine.ranking.recipes import Fitter
from warmer.engine.ranking.views import Views
from warmer.engine.result_cache import ResultCache
from warmer.engine.sessions.batches import Batches, BatchInput
from warmer.engine.sessions.doubts import Doubts
from warmer.engine.sessions.labelled import LabelledItems
from warmer.engine.sessions.lifecycle import Sessions
from warmer.engine.sessions.listing import SessionList
from warmer.engine.sessions.log import SessionLog
from warmer.engine.sessions.rounds import Rounds
from warmer.engine.sessions.second_opinions import SecondOpinions
from warmer.engine.settings import EngineSettings
from warmer.engine.webhooks import sending
from warmer.engine.webhooks.matching import MatchWatcher
from warmer.engine.webhooks.registry import Webhooks
from warmer.media.child_process import ChildPool
from warmer.media.pool import MediaPool
from warmer.scheduling.turns import Capacity, RecentAccounts, Turns
from warmer.storage.blobs import Blobs
from warmer.storage.catalog import installation_table
from warmer.storage.catalog.database import Catalog
from warmer.storage.catalog.job_endings import JobEndings
from warmer.storage.feature_cache import FeatureCache, MemoryCache
from warmer.storage.indexes.interface import CandidateIndex
from warmer.storage.job_signals import Transport
from warmer.storage.media_buckets import MediaBuckets

# A tenant gets none of a single spare slot, so a worker does its upkeep one job at a time.
UPKEEP = Capacity(1, spare=1)
IMPORTS = Capacity(2, spare=2)


class Engine:
    """For the routes to choose from. No use case is given this.

    By default all stays in this process: the cache of vectors, the waking of workers and the
    encoding of queries. `cache_for` takes the installation's id. `stopping` is set once the process
    has been asked to end.
    """

    def __init__(
        self,
        settings: EngineSettings,
        catalog: Catalog,
        blobs: Blobs,
        index: CandidateIndex,
        cache_for: Callable[[str], FeatureCache] = lambda _: MemoryCache(),
        transport: Transport | None = None,
        remote_encoder: Encode | None = None,
    ) -> None:
        self.settings, self.catalog = settings, catalog
        self.stopping, self.recent_accounts = threading.Event(), RecentAccounts()
        with catalog.read() as connection:
            installation = installation_table.read(connection)
        signer = Signer(bytes.fromhex(installation.signing_secret))
        feature_cache, results = cache_for(installation.id), ResultCache()
        scratch, threads = settings.scratch, settings.threads
        self.jobs = jobs = JobQueue(
            catalog, signer, transport or self._wake, JobEndings(catalog), settings.max_queued_jobs
        )

        sizes = IndexSizes(settings.exact_items, settings.segment_items, settings.tail_bytes)
        self.indexer = Indexer(catalog, blobs, index, jobs, sizes, ChildPool(UPKEEP), scratch)
        opener = SegmentOpener(catalog, blobs, index, jobs, scratch, feature_cache)
        self.replica = replica = Replica(catalog, opener, jobs, sizes)

        seconds, memory_bytes = settings.seconds_per_file, settings.decoder_memory_bytes
        self._media = MediaPool(threads, seconds, memory_bytes, settings.device, settings.encoders)
        definer = FeatureDefiner(self._media, Roots(settings.model_roots), settings.photos_model)
        self.collections = Collections(catalog, jobs, definer, replica, sizes)
        self.features = Features(catalog, jobs, definer, self.collections, self.indexer, sizes)
        self.space_learner = SpaceLearner(catalog, jobs, self.indexer.builder)
        self.items = Items(catalog, jobs, sizes)
        self.browsing = Browsing(catalog, signer, replica)
        self.grants = Grants(catalog, signer, replica)

        buckets = MediaBuckets(settings.media_buckets, settings.s3_timeout_seconds)
        roots = Roots(settings.media_roots, own_places(catalog, blobs, scratch), buckets)
        originals = Originals(blobs, self._media, roots, scratch, settings.speech_model)
        cutters = ChildPool(Capacity(max(1, threads // 2)), memory_bytes)
        self._previews = Previews(blobs, cutters, scratch, seconds, settings.preview_bytes)
        self.uploads = Uploads(catalog, blobs, jobs, roots)
        self.media_jobs = MediaJobs(catalog, blobs, jobs, sizes, originals)
        self.fills = Fills(catalog, jobs, originals)
        self.renaming = Renaming(catalog, self.items)
        self.downloads = Downloads(catalog, blobs, signer, roots, self._previews)
        self.encode: Encode = remote_encoder or partial(
            encoding.encode, self._media, partial(originals.fetched, catalog)
        )

        # A shard that waits for its turn keeps its child, so every running job must find one.
        self._readers = ChildPool(Capacity(IMPORTS.total + 1))
        repeat(settings.upkeep_seconds, self._readers.stop_idle, self.stopping)
        self.vector_imports = VectorImports(catalog, jobs, roots, blobs, self._readers, scratch)
        self.shard_jobs = ShardJobs(catalog, jobs, sizes, roots, blobs, self._readers, scratch)

        large_fits = Turns(Capacity(max(1, threads // 2), spare=2))
        fitter = Fitter(catalog, feature_cache, results, large_fits)
        views = Views(catalog, replica, QueryEncoder(self.encode, results, fitter), fitter, results)
        idle = settings.session_idle_seconds, settings.labelled_session_idle_seconds
        log = SessionLog(catalog, views, results, min(filter(None, idle)))
        self.sessions = Sessions(catalog, signer, views, log)
        self.rounds = Rounds(catalog, signer, views, log)
        self.session_list = SessionList(catalog, signer, log)
        self.labelled = LabelledItems(catalog)
        self.second_opinions = SecondOpinions(signer, log)
        self.batches = Batches(catalog, jobs, log, fitter)
        self.doubts = Doubts(signer, log)

        self.finishing = Finishing(signer, log)
        self.match_facets = MatchFacets(log)
        self.audits = Audits(catalog, signer, log)
        self.exports = Exports(catalog, blobs, jobs, log, fitter, scratch, signer)
        self.log_exports = LogExports(catalog, blobs, jobs, scratch, signer)
        self.concepts = Concepts(catalog, log)
        self.concept_scoring = ConceptScoring(catalog, signer, views, self.encode)
        self.tuner = Tuner(catalog, jobs, fitter)

        self.projects = Projects(catalog, views, log)
        self.project_answers = ProjectAnswers(catalog, signer, log)
        self.project_batches = ProjectBatches(catalog, jobs, log, fitter)
        self.project_assessor = ProjectAssessor(log)
        self.project_exports = ProjectExports(catalog, blobs, jobs, log, fitter, scratch, signer)

        self.webhooks = Webhooks(catalog, signer, settings.webhook_hosts)
        self.match_watcher = MatchWatcher(catalog, self.concept_scoring)
        self.sender = sending.Sender(catalog, settings.webhook_hosts, self.stopping)

        self.purging = Purging(catalog, blobs, jobs, self.indexer)
        retention = settings.job_retention_seconds
        self.upkeep = Upkeep(catalog, blobs, jobs, self.indexer, retention, *idle, self.stopping)
        self.checker = Checker(catalog, blobs, jobs, opener, sizes)
        self.runner = self.new_runner(settings.queues)

    def new_runner(self, queues: list[Queue]) -> Runner:
        settings = self.settings
        capacities: dict[Queue, Capacity] = {
            "batches": Capacity(settings.threads, spare=2, contended=max(1, settings.threads - 1)),
            "imports": IMPORTS,
            "exports": Capacity(1, spare=2),
            "upkeep": UPKEEP,
        }
        handlers: list[Handler[Any]] = [
            Handler(BatchInput, self.batches.run),
            Handler(ProjectBatchInput, self.project_batches.run),
            Handler(ProjectExportInput, self.project_exports.run),
            Handler(MediaInput, self.media_jobs.run),
            Handler(ImportInput, self.vector_imports.run),
            Handler(ShardInput, self.shard_jobs.run),
            Handler(FillInput, self.fills.run),
            Handler(ExportInput, self.exports.run),
            Handler(LogExportInput, self.log_exports.run),
            Handler(SwitchInput, self.features.switch),
            Handler(IndexInput, self.indexer.run),
            Handler(SpaceInput, self.space_learner.run),
            Handler(TuneInput, self.tuner.run),
            Handler(PositionsInput, self.collections.remove_positions),
            Handler(PurgeInput, self.purging.purge_collection),
            Handler(DropFeatureInput, self.purging.drop_features),
            Handler(SweepInput, self.purging.sweep_media),
        ]
        return Runner(
            self.jobs,
            handlers,
            {queue: capacities[queue] for queue in queues},
            self.recent_accounts,
            settings.lease_seconds,
            settings.job_attempts,
            self.stopping,
        )

    def _wake(self, queue: str, job_id: str) -> None:
        self.runner.wake(queue, job_id)

    @contextmanager
    def running_jobs(self) -> Iterator[None]:
        self.runner.start()
        if "upkeep" in self.settings.queues:
            repeat(self.settings.upkeep_seconds, self.upkeep.run, self.stopping)
            repeat(sending.POLL_SECONDS, self.sender.start_due, self.stopping)
        try:
            yield
        finally:
            self.stopping.set()
            # Ending the child processes interrupts the jobs that wait for them.
            for children in (self._media, self.indexer.builder, self._readers):
                children.close()
            self.runner.join(self.settings.shutdown_seconds)

    def close(self) -> None:
        for children in (self._readers, self._previews, self._media):
            children.close()
        self.replica.close()
