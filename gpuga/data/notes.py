"""The account of what was done to the data, in words that identify no one."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from gpuga.errors import printable
from gpuga.progress import log

SMALLEST_GROUP = 5
"""Files that may be shared name no label, and count no cell, of fewer people than this."""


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
