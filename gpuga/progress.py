"""The log, and the progress of long work. Nothing is shown unless a caller installs a display."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Protocol

from gpuga.errors import printable


def _made_printable(record: logging.LogRecord) -> bool:
    record.msg, record.args = printable(record.getMessage()), ()
    return True


log = logging.getLogger("gpuga")
log.addHandler(logging.NullHandler())
log.addFilter(_made_printable)


class Update(Protocol):
    """Reports how far a stage has come."""

    def __call__(self, done: float, total: float, note: str = "") -> None:
        """Say that `done` of `total` is finished; `total` may be a changing estimate."""


Display = Callable[[str], AbstractContextManager[Update]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


@contextmanager
def shown_on(display: Display) -> Iterator[None]:
    """Send the stages that start inside this context to `display`."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


@contextmanager
def stage(title: str) -> Iterator[Update]:
    """Mark a stretch of work, and yield the function that reports on it."""
    if (display := _display.get()) is None:
        yield lambda done, total, note="": None
    else:
        with display(title) as update:
            yield update


def compiling(processor: str) -> AbstractContextManager[Update]:
    """Mark the compilation of a kernel, which later runs load from disk in a moment."""
    return stage(f"Compiling a {processor} kernel (first run only, under a minute)")
