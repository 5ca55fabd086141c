"""How long jobs are run: as pure units of work, with their state saved under a key."""

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from numpy.typing import NDArray

State = dict[str, NDArray[Any]]
Returned = TypeVar("Returned")


class Shared:
    """Data that many units read. It reaches each worker once, without its cached properties."""

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }


class Checkpoints:
    """Keeps nothing; `run.folder` has the kind that keeps files."""

    folder: Path | None = None

    def restore(self, key: str) -> State | None:
        """Return the state last saved under `key`."""
        return None

    def is_due(self) -> bool:
        """Say whether an unfinished step should save its state now."""
        return False

    def save(self, key: str, state: State) -> None:
        """Keep a state under `key`."""

    def within(self, name: str) -> "Checkpoints":
        """Return checkpoints with keys of their own, for a part of the job."""
        return self

    def clear(self) -> None:
        """Forget every state."""


class Runner:
    """Runs units one after another in this process; `run.cluster` spreads them out."""

    is_spread = False

    def __init__(self, checkpoints: Checkpoints | None = None) -> None:
        self.checkpoints = checkpoints or Checkpoints()

    @property
    def workers(self) -> int:
        """How many units can run at once, at present."""
        return 1

    def within(self, name: str) -> "Runner":
        """Return a runner on the same workers, with checkpoints of its own."""
        twin = copy.copy(self)
        twin.checkpoints = self.checkpoints.within(name)
        return twin

    def map(
        self, function: Callable[..., Returned], shared: tuple[Shared, ...], units: Iterable[Any]
    ) -> Iterator[Returned]:
        """Yield `function(*shared, unit)` for each unit, in any order.

        Units are drawn only as workers fall free, so they can build on earlier outcomes.
        """
        return (function(*shared, unit) for unit in units)

    def map_held(
        self, function: Callable[..., Returned], held: Sequence[Shared], units: Sequence[Any]
    ) -> Iterator[Returned]:
        """Yield `function(data, unit)` for each pair, in order, from the worker with the data."""
        return map(function, held, units)
