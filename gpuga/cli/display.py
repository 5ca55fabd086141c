"""Show the log and progress on standard error."""

import logging
import math
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta

from gpuga import progress
from gpuga.errors import printable
from gpuga.progress import log

_PATIENCE_SECONDS = 0.8
"""A stage that ends sooner is never shown."""
_LINE_SECONDS = 10
"""Without a terminal, a stage gets a line each time that it has run for this long."""


def tell(line: str) -> None:
    """Print a line on standard error. A run goes on although no one is listening."""
    with suppress(OSError):
        if sys.stderr is not None:
            print(printable(line), file=sys.stderr, flush=True)


class _ToStandardError(logging.Handler):
    """Looks the stream up for each line, since live bars stand in for it."""

    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage())


class _Display:
    """Shows the running stages: as bars on a terminal, and as occasional lines elsewhere."""

    def __init__(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress

        self.bars = Progress(
            "{task.description}",
            BarColumn(24),
            "{task.fields[status]}",
            console=Console(stderr=True, soft_wrap=True),
            transient=True,
            redirect_stdout=False,
            disable=not (sys.stderr and sys.stderr.isatty()),
        )
        self.stopped = threading.Event()

    @contextmanager
    def __call__(self, title: str) -> Iterator[progress.Update]:
        task = self.bars.add_task(title, total=None, visible=False, note="", status="")
        try:
            yield lambda done, total, note="": self.bars.update(
                task, completed=done, total=total, note=note
            )
        finally:
            self.bars.remove_task(task)

    def watch(self) -> None:
        printed: dict[str, float] = {}
        while not self.stopped.wait(0.2):
            for task in self.bars.tasks:
                parts = [f"{task.percentage:.0f}%" if task.total else "", task.fields["note"]]
                if task.time_remaining:
                    parts.append(f"about {timedelta(seconds=task.time_remaining)} left")
                task.fields["status"] = ", ".join(filter(None, parts))
                task.visible = (task.elapsed or 0) > _PATIENCE_SECONDS
                since = time.monotonic() - printed.get(task.description, -math.inf)
                if self.bars.disable and min(task.elapsed or 0, since) >= _LINE_SECONDS:
                    printed[task.description] = time.monotonic()
                    tell(f"{task.description}... {task.fields['status']}".rstrip())


@contextmanager
def verbose() -> Iterator[None]:
    """Show the log and progress of the gpuga calls made inside this context."""
    handler, display = _ToStandardError(), _Display()
    with ExitStack() as stack:
        stack.callback(log.setLevel, log.level)
        stack.callback(log.removeHandler, handler)
        stack.callback(display.stopped.set)
        log.setLevel(logging.INFO)
        log.addHandler(handler)
        stack.enter_context(progress.shown_on(display))
        if not display.bars.disable:
            stack.enter_context(display.bars)
        threading.Thread(target=display.watch, daemon=True).start()
        yield
