"""Request ids, traces, metrics and JSON logs."""

import logging
import re
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import get_args

from opentelemetry.trace import Span, SpanKind, StatusCode
from prometheus_client import REGISTRY, CollectorRegistry, Counter, Histogram, start_http_server
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from pythonjsonlogger.orjson import OrjsonFormatter
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from warmer.engine import tracing
from warmer.engine.jobs.inputs import IndexInput, Queue
from warmer.engine.jobs.queue import census
from warmer.schemas.problems import Unavailable
from warmer.storage.catalog import collection_table, job_table, webhook_table
from warmer.storage.catalog.database import Catalog

log = logging.getLogger("warmer.requests")

PROBES = ("/healthz", "/readyz", "/metrics")
_REQUEST_ID = re.compile(r"[\w.:-]{1,128}", re.ASCII)
_REQUESTS = Counter("warmer_requests", "Requests answered", ["route", "status"])
_SECONDS = Histogram("warmer_request_seconds", "Time to answer", ["route"])


def _add_trace_id(record: logging.LogRecord) -> bool:
    if trace_id := tracing.trace_id():
        record.trace_id = trace_id
    return True


def configure_logs(level: str) -> None:
    handler = logging.StreamHandler()
    handler.addFilter(_add_trace_id)
    renamed = {"levelname": "level", "name": "logger"}
    fields = "%(levelname)s %(name)s %(message)s"
    handler.setFormatter(OrjsonFormatter(fields, rename_fields=renamed, timestamp=True))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("warmer").setLevel(level.upper())
    logging.captureWarnings(True)


@dataclass(eq=False)
class _Installation(Collector):
    """From the catalog, so every process gives the same values."""

    catalog: Catalog

    def collect(self) -> Iterator[GaugeMetricFamily]:
        with suppress(Unavailable):
            yield from self._read()

    def _read(self) -> Iterator[GaugeMetricFamily]:
        jobs = GaugeMetricFamily("warmer_jobs", "Jobs due or running", labels=["queue", "status"])
        for labels, count in census(self.catalog).items():
            jobs.add_metric(labels, count)
        with self.catalog.read() as connection:
            failures, since = (
                job_table.count_failed(connection),
                job_table.waiting_since(connection),
            )
            items = collection_table.count_items(connection)
            lag = job_table.tail_rows_awaiting(connection, IndexInput.kind)
            failing = webhook_table.count_failing(connection)
        failed = GaugeMetricFamily("warmer_failed_jobs", "Failed jobs still kept", labels=["queue"])
        waited = GaugeMetricFamily(
            "warmer_oldest_waiting_job_seconds", "The longest present wait", labels=["queue"]
        )
        now = time.time()
        for queue in get_args(Queue):
            failed.add_metric([queue], failures.get(queue, 0))
            waited.add_metric([queue], max(0, now - since.get(queue, now)))
        yield from (jobs, failed, waited)
        yield GaugeMetricFamily("warmer_items", "Items in all collections", items)
        yield GaugeMetricFamily("warmer_index_lag_items", "Items that await an index build", lag)
        yield GaugeMetricFamily("warmer_failing_webhook_events", "Events to send again", failing)


def metrics_of(catalog: Catalog) -> CollectorRegistry:
    """This process's, and the installation's."""
    registry = CollectorRegistry()
    registry.register(REGISTRY)
    registry.register(_Installation(catalog))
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
        headers = Headers(scope=scope)
        with tracing.continuing(headers, "request", SpanKind.SERVER) as span:
            await self._observe(scope, receive, send, headers.get("x-request-id", ""), span)

    async def _observe(
        self, scope: Scope, receive: Receive, send: Send, given: str, span: Span
    ) -> None:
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
        span.update_name(route)
        span.set_attribute("http.response.status_code", status)
        span.set_status(StatusCode.ERROR if status >= 500 else StatusCode.UNSET)
        _REQUESTS.labels(route, status).inc()
        _SECONDS.labels(route).observe(seconds)
        facts = {
            "request_id": request_id,
            "status": status,
            "milliseconds": round(1000 * seconds, 1),
        }
        log.log(logging.DEBUG if scope["path"] in PROBES else logging.INFO, route, extra=facts)
