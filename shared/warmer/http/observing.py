"""Request ids, metrics and JSON logs."""

import logging
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Histogram, start_http_server
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from pythonjsonlogger.orjson import OrjsonFormatter
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from warmer.engine.jobs.queue import census
from warmer.schemas.problems import Unavailable
from warmer.storage.catalog.database import Catalog

log = logging.getLogger("warmer.requests")

PROBES = ("/healthz", "/readyz", "/metrics")
_REQUEST_ID = re.compile(r"[\w.:-]{1,128}", re.ASCII)
_REQUESTS = Counter("warmer_requests", "Requests answered", ["route", "status"])
_SECONDS = Histogram("warmer_request_seconds", "Time to answer", ["route"])


def configure_logs(level: str) -> None:
    handler = logging.StreamHandler()
    renamed = {"levelname": "level", "name": "logger"}
    fields = "%(levelname)s %(name)s %(message)s"
    handler.setFormatter(OrjsonFormatter(fields, rename_fields=renamed, timestamp=True))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("warmer").setLevel(level.upper())
    logging.captureWarnings(True)


@dataclass(eq=False)
class _Jobs(Collector):
    catalog: Catalog

    def collect(self) -> Iterator[GaugeMetricFamily]:
        meaning = "Jobs that are due or running, cluster-wide"
        jobs = GaugeMetricFamily("warmer_jobs", meaning, labels=["queue", "status"])
        with suppress(Unavailable):
            for labels, count in census(self.catalog).items():
                jobs.add_metric(labels, count)
        yield jobs


def metrics_of(catalog: Catalog) -> CollectorRegistry:
    """This process's, and the installation's jobs."""
    registry = CollectorRegistry()
    registry.register(REGISTRY)
    registry.register(_Jobs(catalog))
    return registry


def serve_metrics(catalog: Catalog, host: str, port: int) -> None:
    """For a process that is open to the public. No proxy or ingress leads to this other port."""
    try:
        start_http_server(port, host, metrics_of(catalog))
    except OSError as error:
        raise Unavailable(f"cannot serve metrics on port {port}: {error.strerror}") from error


class Observed:
    """Logs a route's pattern and not its path, which may hold a signed token."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        given = Headers(scope=scope).get("x-request-id", "")
        request_id = given if _REQUEST_ID.fullmatch(given) else uuid.uuid4().hex
        scope["state"] = {"request_id": request_id}
        status, start = 500, time.perf_counter()

        async def tagged(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [
                    *message["headers"],
                    (b"x-request-id", request_id.encode()),
                    (b"x-content-type-options", b"nosniff"),
                ]
            await send(message)

        try:
            await self._app(scope, receive, tagged)
        except Exception:
            log.exception("a request failed", extra={"request_id": request_id})
        seconds, matched = time.perf_counter() - start, scope.get("route")
        known = scope["method"] in (getattr(matched, "methods", None) or ())
        route = f"{scope['method']} {matched.path}" if matched and known else "other"
        _REQUESTS.labels(route, status).inc()
        _SECONDS.labels(route).observe(seconds)
        facts = {
            "request_id": request_id,
            "status": status,
            "milliseconds": round(1000 * seconds, 1),
        }
        log.log(logging.DEBUG if scope["path"] in PROBES else logging.INFO, route, extra=facts)
