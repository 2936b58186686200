"""Tell whoever is listening what long work is doing. The library itself prints nothing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float | None], None]
Recorder = Callable[[dict[str, float]], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)
_recorders: ContextVar[tuple[Recorder, ...]] = ContextVar("recorders", default=())


def report(stage: str, done: float | None = None) -> None:
    """Announce the current stage and, if known, the share of it that is done."""
    if listener := _listener.get():
        listener(stage, done)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the reports made inside the block to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def record(figures: dict[str, float]) -> None:
    """Announce a point on the curves of a training run."""
    for recorder in _recorders.get():
        recorder(dict(figures))


@contextmanager
def recording(recorder: Recorder) -> Iterator[None]:
    """Send the points recorded inside the block to `recorder` too."""
    token = _recorders.set((*_recorders.get(), recorder))
    try:
        yield
    finally:
        _recorders.reset(token)
