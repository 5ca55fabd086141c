"""Show the log and progress on standard error."""

import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from typing import Any

from gpuga import progress
from gpuga.errors import printable
from gpuga.progress import log

_PATIENCE_SECONDS = 0.8
"""A stage that ends sooner is never shown."""
_LINE_SECONDS = 10


def tell(line: str) -> None:
    """Print a line on standard error. A run goes on although no one is listening."""
    with suppress(OSError):
        if sys.stderr is not None:
            print(printable(line), file=sys.stderr, flush=True)


class _Stage:
    """A stage's latest state, and its time left at the rate so far."""

    def __init__(self, title: str) -> None:
        self.title, self.note = title, ""
        self.done, self.total = 0.0, 0.0
        self.started = time.monotonic()
        self._first: tuple[float, float] | None = None
        self._ends: float | None = None

    def __call__(self, done: float, total: float, note: str = "") -> None:
        self.done = done
        self.total = total
        self.note = note
        now = time.monotonic()
        self._first = self._first or (now, done)
        if done > self._first[1]:
            self._ends = now + (now - self._first[0]) / (done - self._first[1]) * (total - done)

    def status(self) -> str:
        parts = [f"{self.done / self.total:.0%}" if self.total else "", self.note]
        if self._ends is not None:
            parts.append(
                f"about {timedelta(seconds=max(1, round(self._ends - time.monotonic())))} left"
            )
        return ", ".join(filter(None, parts))


class _Display:
    """Redraws the running stages: as bars on a terminal, and as occasional lines elsewhere."""

    def __init__(self) -> None:
        self._stages: list[_Stage] = []
        self._printed: dict[str, float] = {}
        self.stopped = threading.Event()

    @contextmanager
    def __call__(self, title: str) -> Iterator[progress.Update]:
        self._stages.append(stage := _Stage(title))
        try:
            yield stage
        finally:
            self._stages.remove(stage)

    def _due(self) -> list[_Stage]:
        return [
            stage
            for stage in list(self._stages)
            if time.monotonic() - stage.started > _PATIENCE_SECONDS
        ]

    def print_lines(self) -> None:
        while not self.stopped.wait(0.2):
            for stage in self._due():
                if (
                    time.monotonic() - self._printed.get(stage.title, -_LINE_SECONDS)
                    >= _LINE_SECONDS
                ):
                    self._printed[stage.title] = time.monotonic()
                    tell(f"{stage.title}... {stage.status()}".rstrip())

    def bars(self) -> Any:
        from rich.progress_bar import ProgressBar
        from rich.table import Table

        grid = Table.grid(padding=(0, 2))
        for stage in self._due():
            grid.add_row(
                stage.title, ProgressBar(stage.total or None, stage.done, width=24), stage.status()
            )
        return grid


class _ToStandardError(logging.Handler):
    """Looks the stream up for each line, since live bars stand in for it."""

    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


@contextmanager
def verbose() -> Iterator[None]:
    """Show the log and progress of the gpuga calls made inside this context."""
    handler = _ToStandardError()
    display = _Display()
    with ExitStack() as stack:
        stack.callback(log.setLevel, log.level)
        stack.callback(log.removeHandler, handler)
        log.setLevel(logging.INFO)
        log.addHandler(handler)
        stack.enter_context(progress.shown_on(display))
        if sys.stderr is not None and sys.stderr.isatty():
            from rich.console import Console
            from rich.live import Live

            console = Console(stderr=True, soft_wrap=True)
            stack.enter_context(
                Live(
                    console=console,
                    get_renderable=display.bars,
                    transient=True,
                    redirect_stdout=False,
                )
            )
        else:
            threading.Thread(target=display.print_lines, daemon=True).start()
            stack.callback(display.stopped.set)
        yield
