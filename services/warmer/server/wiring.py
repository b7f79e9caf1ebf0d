"""Which stores and services make up the embedded form, and each process of the cluster."""

import logging
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, fields
from functools import partial

from starlette.types import ASGIApp
from tenacity import (
    Retrying,
    before_sleep_log,
    retry_if_exception_type,
    stop_after_delay,
    wait_fixed,
)
from threadpoolctl import threadpool_limits

from warmer.engine.access import keys
from warmer.engine.periodic import guarded, repeat
from warmer.engine.ranking.queries import Encode
from warmer.engine.sessions.warming import warm_up
from warmer.engine.use_cases import Engine
from warmer.engine.webhooks import sending
from warmer.gateway import app as gateway_app
from warmer.gateway.admission import Admission, is_loopback
from warmer.gateway.dispatch import Limits, Service
from warmer.http.apps import inner_app
from warmer.http.observing import serve_metrics
from warmer.http.trust import Guarded
from warmer.ingest import app as ingest_app
from warmer.query import app as query_app
from warmer.query.encoding import RemoteEncoder
from warmer.schemas.problems import Invalid, Unavailable
from warmer.server import owner_key, stores
from warmer.server.owner_key import OwnerKey
from warmer.server.settings import Settings, required
from warmer.storage.catalog.database import Catalog
from warmer.storage.feature_cache import RedisCache
from warmer.storage.job_signals import CeleryTransport, check_redis
from warmer.worker import tasks

log = logging.getLogger(__name__)
STARTUP_SECONDS = 60
WARMING_SECONDS = 15


@dataclass(frozen=True)
class Process:
    """What one process serves. Setting `stopping` tells its background work to end.

    Only a process that is open to the public has `stall_seconds`, and only the embedded form an
    `owner`.
    """

    app: ASGIApp
    stopping: threading.Event
    stall_seconds: float | None = None
    owner: OwnerKey | None = None


def _share_cores() -> None:
    # Requests run side by side, and BLAS threads would only fight them for the cores.
    threadpool_limits(1)
    # A round gives up the interpreter at each array operation, and must get it back quickly.
    sys.setswitchinterval(0.0005)


def _prepare_to_rank(settings: Settings, engine: Engine) -> None:
    """The start waits a while for the warming, which then goes on in the background."""
    warming = threading.Thread(target=guarded, args=[partial(warm_up, engine.rounds)], daemon=True)
    warming.start()
    warming.join(WARMING_SECONDS)
    repeat(settings.upkeep_seconds, engine.replica.tidy, engine.stopping)
    if settings.webhook_hosts:
        repeat(sending.POLL_SECONDS, engine.match_watcher.run, engine.stopping)


def _gateway(settings: Settings, catalog: Catalog, ingest: ASGIApp, query: ASGIApp) -> ASGIApp:
    if settings.no_keys and not is_loopback(settings.host):
        raise Invalid(f"--no-keys is only for a server on loopback, not on {settings.host}")
    if settings.metrics_port:
        serve_metrics(catalog, settings.host, settings.metrics_port)
    services = [Service(query_app.ROUTES, query), Service(ingest_app.ROUTES, ingest)]
    admission = Admission(catalog, settings.no_keys, settings.cors_origins, settings.rate_limit)
    limits = Limits(**{field.name: getattr(settings, field.name) for field in fields(Limits)})
    return gateway_app.create_app(catalog, admission, limits, services, settings.cors_origins)


@contextmanager
def embedded_engine(settings: Settings) -> Iterator[Engine]:
    """The embedded form without its HTTP: stores in `data`, and jobs run in this process."""
    # It is emptied below, and `data` may be a home with a `scratch` of the user's own.
    settings = settings.model_copy(update={"scratch": settings.data.resolve() / "warmer-scratch"})
    _share_cores()
    with stores.folder(settings.data) as (catalog, blobs):
        shutil.rmtree(settings.scratch, ignore_errors=True)
        engine = Engine(settings, catalog, blobs, stores.candidate_index(settings))
        with closing(engine), engine.running_jobs():
            yield engine


@contextmanager
def embedded(settings: Settings) -> Iterator[Process]:
    with embedded_engine(settings) as engine:
        is_open = settings.no_keys and not keys.configured(engine.catalog)
        if settings.no_keys and not is_open:
            log.warning("--no-keys has no effect, since a key has been made in %s", settings.data)
        owner = None if is_open else owner_key.ensure(engine.catalog, settings.data)
        _prepare_to_rank(settings, engine)
        inner = (each.create_app(engine) for each in (ingest_app, query_app))
        app = _gateway(settings, engine.catalog, *inner)
        yield Process(app, engine.stopping, settings.request_timeout_seconds, owner)


def _cluster_catalog(settings: Settings) -> Catalog:
    """Waits a while for a database that is starting too."""
    catalog = stores.database(settings)
    patiently = Retrying(
        retry=retry_if_exception_type(Unavailable),
        stop=stop_after_delay(STARTUP_SECONDS),
        wait=wait_fixed(1),
        before_sleep=before_sleep_log(log, logging.WARNING),
        reraise=True,
    )
    patiently(catalog.migrate)
    return catalog


def _cluster_engine(
    settings: Settings, remote_encoder: Encode | None = None
) -> AbstractContextManager[Engine]:
    redis_url = required(settings, "redis_url")
    for name in ("redis_url", "cache_url"):
        if getattr(settings, name):
            check_redis(f"WARMER_{name.upper()}", required(settings, name))
    stores.prepare_scratch(settings)
    cache = partial(
        RedisCache, required(settings, "cache_url") if settings.cache_url else redis_url
    )
    _share_cores()
    catalog, transport = _cluster_catalog(settings), CeleryTransport(redis_url)
    blobs, index = stores.blobs_of_service(settings, catalog), stores.candidate_index(settings)
    return closing(Engine(settings, catalog, blobs, index, cache, transport, remote_encoder))


@contextmanager
def gateway(settings: Settings) -> Iterator[Process]:
    from warmer.gateway.proxy import Proxy  # aiohttp would slow the start of every other process

    secret, seconds = required(settings, "cluster_secret"), settings.request_timeout_seconds
    proxies = [
        Proxy(name, required(settings, f"{name}_urls"), secret, seconds)
        for name in ("ingest", "query")
    ]
    app = _gateway(settings, _cluster_catalog(settings), *proxies)
    yield Process(app, threading.Event(), seconds)


@contextmanager
def ingest(settings: Settings) -> Iterator[Process]:
    secret = required(settings, "cluster_secret")
    with _cluster_engine(settings) as engine:
        app = ingest_app.create_app(engine)
        yield Process(Guarded(app, secret), engine.stopping)


@contextmanager
def query(settings: Settings) -> Iterator[Process]:
    secret, urls = required(settings, "cluster_secret"), required(settings, "ingest_urls")
    encoder = RemoteEncoder(urls, secret, settings.request_timeout_seconds)
    with _cluster_engine(settings, encoder) as engine:
        listen = engine.jobs.endings.listen
        threading.Thread(target=listen, args=[engine.stopping], daemon=True).start()
        _prepare_to_rank(settings, engine)
        app = query_app.create_app(engine)
        yield Process(Guarded(app, secret), engine.stopping)


@contextmanager
def worker(settings: Settings) -> Iterator[Process]:
    with _cluster_engine(settings) as engine:
        tasks.consume(
            required(settings, "redis_url"), engine.runner, settings.queues, engine.stopping
        )
        with engine.running_jobs():
            yield Process(inner_app(engine, []), engine.stopping)
