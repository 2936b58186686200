"""Figures for Prometheus. No label takes its value from a request."""

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    Info,
    ProcessCollector,
    generate_latest,
)

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
_ROWS = (1, 2, 4, 8, 16, 32, 64, 256, 1024, 4096)


class Metrics:
    """In a registry of its own, so that one process can serve several models."""

    def __init__(self, model_hash: str) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        Info("multilat_model", "The model served.", registry=registry).info({"hash": model_hash})
        self.requests = Counter(
            "multilat_requests", "Requests answered.", ["route", "status"], registry=registry
        )
        self.seconds = Histogram(
            "multilat_request_seconds",
            "From a request's headers to its reply.",
            ["route"],
            buckets=_SECONDS,
            registry=registry,
        )
        self.batch_rows = Histogram(
            "multilat_batch_rows", "Rows predicted together.", buckets=_ROWS, registry=registry
        )
        self.waiting = Gauge(
            "multilat_waiting_requests", "Requests queued or being predicted.", registry=registry
        )

    def text(self) -> bytes:
        return generate_latest(self._registry)
