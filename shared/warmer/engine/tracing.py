"""OpenTelemetry's trace context, which passes from a request to services and to jobs.

Spans are recorded only if the process has been given OpenTelemetry's SDK.
"""

from collections.abc import Mapping
from contextlib import AbstractContextManager

from opentelemetry import trace
from opentelemetry.trace import Span, SpanKind
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

_PROPAGATOR, _TRACER = TraceContextTextMapPropagator(), trace.get_tracer("warmer")


def headers() -> dict[str, str]:
    """`traceparent` and `tracestate`, or nothing outside a trace."""
    carrier: dict[str, str] = {}
    _PROPAGATOR.inject(carrier)
    return carrier


def continuing(given: Mapping[str, str], name: str, kind: SpanKind) -> AbstractContextManager[Span]:
    """A span within the trace that some headers name."""
    return _TRACER.start_as_current_span(name, _PROPAGATOR.extract(given), kind)


def trace_id() -> str | None:
    context = trace.get_current_span().get_span_context()
    return trace.format_trace_id(context.trace_id) if context.is_valid else None
