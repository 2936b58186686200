"""End a command that cannot go on with a short message and an exit code."""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

from multilat.cli import stopping
from multilat.cli.console import say
from multilat.errors import MultilatError

_FAILED, _PIPE_CLOSED = 1, 141  # the second as a shell counts signals
_OUT_OF_MEMORY = "Error: Out of memory. Close other programs, or fit with a smaller --memory."


@contextmanager
def explaining_failures() -> Iterator[None]:
    """Any other exception is a bug, and keeps its traceback."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: say(f"Warning: {message}")
            yield
        sys.stdout.flush()
    except MultilatError as error:
        _stop(f"Error: {error}", _FAILED)
    except BrokenPipeError:
        _stop("Stopped: the output was closed.", _PIPE_CLOSED)
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        _stop(f"Error: {error.strerror or error}{place}.", _FAILED)
    except MemoryError:
        _stop(_OUT_OF_MEMORY, _FAILED)
    except Exception as error:
        if type(error).__name__ == "OutOfMemoryError":  # PyTorch's, known without importing it
            _stop(_OUT_OF_MEMORY, _FAILED)
        raise


def _stop(message: str, code: int) -> NoReturn:
    try:
        sys.stdout.flush()
    except OSError:  # Python would try again as it exits, and print that failure
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    if not stopping.received:  # or else the failure is only an echo of the signal
        with suppress(OSError):
            say(message, style="red" if code == _FAILED else "")
    sys.exit(code)
