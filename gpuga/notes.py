"""The account of what was done to the data, in words that identify no one."""

from collections.abc import Mapping, Sequence
from typing import Any, SupportsInt

from numpy.typing import NDArray

from gpuga.errors import printable
from gpuga.progress import log

SMALLEST_GROUP = 5
"""Files that may be shared name no label, and count no cell, of fewer people than this."""


def counted(count: SupportsInt, noun: str, plural: str = "") -> str:
    """Return a count with its noun."""
    return f"{int(count):,} {noun if int(count) == 1 else plural or noun + 's'}"


def people(count: SupportsInt) -> str:
    """Return a count of people in words."""
    return counted(count, "person", "people")


def dropped_note(reason: str, dropped: str, left: SupportsInt) -> str:
    """Say what a filter dropped, and how many it left."""
    return f"{reason}: dropped {dropped}; {counted(left, 'remains', 'remain')}."


class Count(int):
    """A count for a template, in which `{:call is/calls are}` gives it its words."""

    def __format__(self, words: str) -> str:
        return counted(int(self), *words.split("/"))


def abridged(names: Sequence[Any] | NDArray[Any], most: int = 5) -> str:
    """List the first few of `names`."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more


def shareable_labels(counts: Mapping[str, int], most: int = 20) -> str:
    """List the labels that enough people have, given how many do, and count the others."""
    common = sorted(label for label, count in counts.items() if count >= SMALLEST_GROUP)
    rare = len(counts) - len(common)
    return " and ".join(
        filter(None, [abridged(common, most), f"{rare} too rare to name" if rare else ""])
    )


class Notes(list[str]):
    """What was done to the data: logged as it happens, and kept for the result."""

    def add(self, note: str) -> None:
        """Log and keep a note. It must name no person."""
        log.info(note)
        self.append(printable(note))


class Unlogged(Notes):
    """Notes on a step whose account the user gets elsewhere."""

    def add(self, note: str) -> None:
        """Keep a note, without logging it."""
        self.append(note)
