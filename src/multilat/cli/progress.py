"""Show what long work is doing. Short work shows nothing."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from multilat.cli.console import console, printable, say
from multilat.progress import listening

_SECONDS_BEFORE_BAR = 1.0
_SECONDS_BETWEEN_LINES = 10.0


@contextmanager
def progress(title: str = "", only: str = "") -> Iterator[None]:
    """Follow the stages whose names start with `only`: as a bar, or in a log as rare lines."""
    display = _Display(title)

    def listen(stage: str, done: float | None) -> None:
        if stage.startswith(only):
            display.stage, display.done = f"{title}: {stage}" if title else stage, done

    work = display.draw_bar if sys.stderr.isatty() else display.write_lines
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    try:
        with listening(listen):
            yield
    finally:
        display.finished.set()
        thread.join()


class _Display:
    def __init__(self, stage: str) -> None:
        self.stage = stage or "Working"
        self.done: float | None = None
        self.finished = threading.Event()
        self._start = time.monotonic()

    def write_lines(self) -> None:
        while not self.finished.wait(_SECONDS_BETWEEN_LINES):
            share = "" if self.done is None else f", {self.done:.0%}"
            say(f"{self.stage}{share} ({self._elapsed()})")

    def draw_bar(self) -> None:
        if self.finished.wait(_SECONDS_BEFORE_BAR):
            return
        from rich.live import Live
        from rich.progress_bar import ProgressBar
        from rich.table import Column, Table

        def line() -> Table:
            grid = Table.grid(Column(), Column(), Column(no_wrap=True), padding=(0, 1))
            bar = ProgressBar(1, self.done or 0, width=20, pulse=self.done is None)
            grid.add_row(bar, self._elapsed(), printable(self.stage)[:50])
            return grid

        target = console(stderr=True)
        with Live(console=target, get_renderable=line, transient=True, redirect_stdout=False):
            self.finished.wait()

    def _elapsed(self) -> str:
        return f"{time.monotonic() - self._start:.0f} s"
