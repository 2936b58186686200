"""Stop on a signal at any moment, by an exception that removes half-written files."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]
_SECONDS_BEFORE_REPEAT = 0.05

received: list[int] = []


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """An import or a compiled library may turn the exception into another, so any one counts."""
    handled = [number for number in _SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    sys.unraisablehook = _repeat_if_lost
    try:
        try:
            for number in handled:
                signal.signal(number, _interrupt)
            yield
        finally:
            for number in handled:  # only tidying up is left
                signal.signal(number, signal.SIG_IGN)
    except BaseException:
        if not received:
            raise
        if received[0] == signal.SIGINT:
            with suppress(OSError):
                os.write(2, b"Interrupted.\n")
        sys.exit(128 + received[0])


def _interrupt(number: int, _: object) -> None:
    received.append(number)
    raise KeyboardInterrupt


def _repeat_if_lost(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception that falls in a destructor, and would carry on."""
    if not (received and isinstance(lost.exc_value, KeyboardInterrupt)):
        sys.__unraisablehook__(lost)
        return
    threading.Timer(_SECONDS_BEFORE_REPEAT, os.kill, (os.getpid(), received[0])).start()
