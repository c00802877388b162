"""Metrics, traces and the log, for the operator's own systems. They hold routes, names and ids, and no user's text."""

import json
import logging
import os
import sys
import time
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

from opentelemetry import propagate, trace
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest

from rotulus.core import extras
from rotulus.core.io import proxies
from rotulus.core.values.errors import InvalidInput

log = logging.getLogger("rotulus.server")
_BUCKETS = (0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
_QUIET = ("GET /healthz", "GET /readyz", "GET /metrics")


@dataclass
class Exchange:
    """What is logged and measured about one request."""

    route: str  # its method and the route's pattern, never the path as it came
    status: int = 500
    actor: str = ""
    credential: str = ""


class Telemetry:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self._requests = Counter("rotulus_requests", "Requests answered", ["route", "status"], registry=registry)
        self._seconds = Histogram(
            "rotulus_request_seconds", "Time to answer", ["route"], buckets=_BUCKETS, registry=registry
        )
        self._unlabelled = Counter(
            "rotulus_unlabelled_writes", "Entries that were stamped and quarantined", ["space"], registry=registry
        )
        self._tracer = trace.get_tracer("rotulus")

    @contextmanager
    def watching(self, route: str, headers: Mapping[str, str]) -> Iterator[Exchange]:
        exchange, started = Exchange(route), time.perf_counter()
        parent = propagate.extract(headers) if "traceparent" in headers else None
        with self._tracer.start_as_current_span(
            route, parent, trace.SpanKind.SERVER, record_exception=False, set_status_on_exception=False
        ) as span:
            try:
                yield exchange
            finally:
                seconds, fields = time.perf_counter() - started, vars(exchange)
                self._requests.labels(route, exchange.status).inc()
                self._seconds.labels(route).observe(seconds)
                method, _, pattern = route.partition(" ")
                span.set_attributes({"http.request.method": method, "http.route": pattern})
                span.set_attributes({"http.response.status_code": exchange.status, "enduser.id": exchange.actor})
                if exchange.status >= 500:
                    span.set_status(trace.StatusCode.ERROR)
                if trace_id := span.get_span_context().trace_id:
                    fields["trace"] = f"{trace_id:032x}"
                if route not in _QUIET or exchange.status >= 400:
                    log.info("request", extra={"fields": fields | {"ms": round(seconds * 1000, 1)}})

    def count_unlabelled(self, space: str) -> None:
        self._unlabelled.labels(space).inc()

    def metrics(self) -> bytes:
        return generate_latest(self._registry)


class _Lines(logging.Formatter):
    """Formats log lines. A library's or exception's message may quote a request, so only its place is written."""

    def format(self, record: logging.LogRecord) -> str:
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        is_ours = record.name.partition(".")[0] == "rotulus"
        message = record.getMessage() if is_ours else f"{record.name}, {record.filename}:{record.lineno}"
        line = {"at": at, "level": record.levelname.lower(), "message": message, **getattr(record, "fields", {})}
        if record.exc_info and record.exc_info[0]:
            frames = traceback.extract_tb(record.exc_info[2])
            line |= {"error": record.exc_info[0].__name__, "in": [f"{f.filename}:{f.lineno}" for f in frames[-8:]]}
        return json.dumps(line)


def log_as_json() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Lines())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    log.setLevel(logging.INFO)


def export_traces() -> None:
    """Export traces, if OpenTelemetry's own variables name a collector."""
    collector = os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or os.environ.get("OTEL_EXPORTER_OTLP_ENDPOINT")
    if not collector:
        return
    try:
        import requests
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
    except ImportError as error:
        hint = extras.how_to_install("otel")
        raise InvalidInput("A trace collector is named, and the exporter is not installed.", hint=hint) from error
    provider = TracerProvider(
        resource=Resource.create({"service.name": os.environ.get("OTEL_SERVICE_NAME", "rotulus")})
    )
    session = None
    if proxies.is_local(collector):
        session = requests.Session()
        session.trust_env = False
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(session=session)))
    trace.set_tracer_provider(provider)
