"""Builds the engine: gives each use case the stores and the settings that it needs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial

from warmer.engine.access.roots import Roots, own_places
from warmer.engine.access.signing import Signer
from warmer.engine.collections import encoding
from warmer.engine.collections.browsing import Browsing
from warmer.engine.collections.definitions import FeatureDefiner
from warmer.engine.collections.features import PendingFeatures
from warmer.engine.collections.grants import Grants
from warmer.engine.collections.items import Items
from warmer.engine.collections.lifecycle import Collections
from warmer.engine.collections.spaces import SpaceLearner
from warmer.engine.collections.switching import FeatureSwitches
from warmer.engine.exports.sessions import Exports
from warmer.engine.files.downloads import Downloads
from warmer.engine.files.filling import Fills
from warmer.engine.files.media_jobs import MediaJobs
from warmer.engine.files.originals import Originals
from warmer.engine.files.previews import Previews
from warmer.engine.files.renaming import Renaming
from warmer.engine.files.uploads import Uploads
from warmer.engine.index.building import Indexer
from warmer.engine.index.opening import SegmentOpener
from warmer.engine.index.replica import Replica
from warmer.engine.index.sizes import IndexSizes
from warmer.engine.jobs.inputs import Queue
from warmer.engine.jobs.queue import JobQueue
from warmer.engine.jobs.runner import Runner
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
from warmer.engine.outcomes.tuning import Tuner
from warmer.engine.periodic import repeat
from warmer.engine.projects.answers import ProjectAnswers
from warmer.engine.projects.batches import ProjectBatches
from warmer.engine.projects.exports import ProjectExports
from warmer.engine.projects.lifecycle import Projects
from warmer.engine.projects.progress import ProjectAssessor
from warmer.engine.ranking.processes import Opener, RankingProcesses
from warmer.engine.ranking.queries import Encode, QueryEncoder
from warmer.engine.ranking.recipes import Fitter
from warmer.engine.ranking.views import Views
from warmer.engine.result_cache import ResultCache
from warmer.engine.sessions.batches import Batches
from warmer.engine.sessions.doubts import Doubts
from warmer.engine.sessions.labelled import LabelledItems
from warmer.engine.sessions.lifecycle import Sessions
from warmer.engine.sessions.listing import SessionList
from warmer.engine.sessions.log import SessionLog
from warmer.engine.sessions.rounds import Rounds
from warmer.engine.sessions.second_opinions import SecondOpinions
from warmer.engine.use_cases import Engine
from warmer.media.child_process import ChildPool
from warmer.media.pool import MediaPool
from warmer.scheduling.turns import Capacity, RecentAccounts, Turns
from warmer.server import stores
from warmer.server.settings import Settings
from warmer.storage.blobs import Blobs
from warmer.storage.catalog import installation_table
from warmer.storage.catalog.database import Catalog
from warmer.storage.catalog.job_endings import JobEndings
from warmer.storage.feature_cache import FeatureCache
from warmer.storage.job_signals import Transport

# A tenant gets none of a single spare slot, so a worker does its upkeep one job at a time.
UPKEEP = Capacity(1, spare=1)
IMPORTS = Capacity(2, spare=2)


@contextmanager
def assembled(
    settings: Settings,
    catalog: Catalog,
    blobs: Blobs,
    cache_for: Callable[[str], FeatureCache],
    transport: Transport,
    remote_encoder: Encode | None = None,
    child_opener: Opener | None = None,
) -> Iterator[Engine]:
    """`cache_for` takes the installation's id. Queries are encoded here unless told otherwise.

    Without a `child_opener`, all ranking is done in this process.
    """
    with catalog.read() as connection:
        installation = installation_table.read(connection)
    signer, scratch = Signer(bytes.fromhex(installation.signing_secret)), settings.scratch
    index, results, stopping = stores.candidate_index(settings), ResultCache(), threading.Event()
    media = MediaPool(
        settings.threads,
        settings.seconds_per_file,
        settings.decoder_memory_bytes,
        settings.device,
        settings.encoders,
    )
    roots = Roots(
        settings.media_roots, own_places(catalog, blobs, scratch), stores.media_buckets(settings)
    )
    originals = Originals(blobs, media, roots, scratch)
    encode = remote_encoder or partial(encoding.encode, media, partial(originals.fetched, catalog))

    jobs = JobQueue(catalog, signer, transport, JobEndings(catalog), settings.max_queued_jobs)
    sizes = IndexSizes(settings.exact_items, settings.segment_items, settings.tail_bytes)
    indexer = Indexer(catalog, blobs, index, jobs, sizes, ChildPool(UPKEEP), scratch)
    feature_cache = cache_for(installation.id)
    opener = SegmentOpener(catalog, blobs, index, jobs, scratch, feature_cache)
    replica = Replica(catalog, opener, jobs, sizes)
    definer = FeatureDefiner(media, Roots(settings.model_roots), settings.photos_model)
    collections = Collections(catalog, jobs, definer, replica, sizes)
    large_fits = Turns(Capacity(max(1, settings.threads // 2), spare=2))
    fitter = Fitter(catalog, feature_cache, results, large_fits)
    views = Views(catalog, replica, QueryEncoder(encode, results), fitter, results)
    idle = settings.session_idle_seconds, settings.labelled_session_idle_seconds
    log = SessionLog(catalog, views, results, min(filter(None, idle)))
    processes = RankingProcesses(signer, child_opener, settings.most_ranking_processes)
    items = Items(catalog, jobs, sizes)
    cutters = ChildPool(Capacity(max(1, settings.threads // 2)), settings.decoder_memory_bytes)
    previews = Previews(blobs, cutters, scratch, settings.seconds_per_file, settings.preview_bytes)
    # A shard that waits for its turn keeps its child, so every running job must be able to get one.
    readers = ChildPool(Capacity(IMPORTS.total + 1))
    repeat(settings.upkeep_seconds, readers.stop_idle, stopping)

    with closing(replica), closing(media), closing(previews), closing(processes), closing(readers):
        yield Engine(
            catalog=catalog,
            stopping=stopping,
            recent_accounts=RecentAccounts(),
            encode=encode,
            jobs=jobs,
            indexer=indexer,
            replica=replica,
            space_learner=SpaceLearner(catalog, jobs, indexer.builder),
            collections=collections,
            features=PendingFeatures(catalog, jobs, definer, collections),
            switches=FeatureSwitches(catalog, jobs, indexer, sizes),
            items=items,
            renaming=Renaming(catalog, items),
            labelled=LabelledItems(catalog),
            browsing=Browsing(catalog, signer, replica),
            grants=Grants(catalog, signer, replica),
            sessions=Sessions(catalog, signer, views, log),
            rounds=Rounds(catalog, signer, views, log, processes),
            session_list=SessionList(catalog, signer, log),
            second_opinions=SecondOpinions(signer, log),
            batches=Batches(catalog, jobs, log, fitter),
            doubts=Doubts(signer, log),
            finishing=Finishing(signer, log),
            match_facets=MatchFacets(log),
            audits=Audits(catalog, signer, log),
            exports=Exports(catalog, blobs, jobs, log, fitter, scratch, signer),
            concepts=Concepts(catalog, log),
            concept_scoring=ConceptScoring(catalog, signer, replica, encode, results),
            projects=Projects(catalog, views, log),
            project_answers=ProjectAnswers(catalog, signer, log),
            project_batches=ProjectBatches(catalog, jobs, log, fitter),
            project_assessor=ProjectAssessor(log),
            project_exports=ProjectExports(catalog, blobs, jobs, log, fitter, scratch, signer),
            tuner=Tuner(catalog, jobs, fitter),
            uploads=Uploads(catalog, blobs, jobs, roots),
            media_jobs=MediaJobs(catalog, blobs, jobs, sizes, originals),
            vector_imports=VectorImports(catalog, jobs, roots, blobs, readers, scratch),
            shard_jobs=ShardJobs(catalog, jobs, sizes, roots, blobs, readers, scratch),
            fills=Fills(catalog, jobs, originals),
            downloads=Downloads(catalog, blobs, signer, roots, previews),
            purging=Purging(catalog, blobs, jobs, indexer),
            upkeep=Upkeep(
                catalog, blobs, jobs, indexer, settings.job_retention_seconds, *idle, stopping
            ),
            checker=Checker(catalog, blobs, jobs, opener, sizes),
        )


def runner_of(engine: Engine, settings: Settings) -> Runner:
    capacities: dict[Queue, Capacity] = {
        "batches": Capacity(settings.threads, spare=2, contended=max(1, settings.threads - 1)),
        "imports": IMPORTS,
        "exports": Capacity(1, spare=2),
        "upkeep": UPKEEP,
    }
    return Runner(
        engine.jobs,
        engine.job_handlers(),
        {queue: capacities[queue] for queue in settings.queues},
        engine.recent_accounts,
        settings.lease_seconds,
        settings.job_attempts,
        engine.stopping,
    )


@contextmanager
def running(runner: Runner, engine: Engine, settings: Settings) -> Iterator[None]:
    runner.start()
    if "upkeep" in settings.queues:
        repeat(settings.upkeep_seconds, engine.upkeep.run, engine.stopping)
    try:
        yield
    finally:
        engine.stopping.set()
        # Ending the child processes interrupts the jobs that wait for them.
        engine.media_jobs.originals.media.close()
        engine.indexer.builder.close()
        engine.vector_imports.readers.close()
        runner.join(settings.shutdown_seconds)
