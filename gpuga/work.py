"""How long jobs are run: as pure units of work, with their state saved under a key."""

import copy
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, TypeVar

from numpy.typing import NDArray

State = dict[str, NDArray[Any]]
Outcome = TypeVar("Outcome")


class Shared:
    """Data that many units read. It reaches each worker once, without its cached properties."""

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }


class Checkpoints:
    """Keeps nothing; `runner.folder` has the kind that keeps files."""

    def restore(self, key: str) -> State | None:
        """Return the state last saved under `key`."""
        return None

    def save(self, key: str, state: Callable[[], State], final: bool = False) -> None:
        """Offer a state to keep. One that is not final may be passed over if the last is recent."""

    def within(self, name: str) -> "Checkpoints":
        """Return checkpoints with keys of their own, for a part of the job."""
        return self

    def clear(self) -> None:
        """Forget every state."""


class Runner:
    """Runs units one after another in this process; `runner.cluster` spreads them out."""

    workers = 1

    def __init__(self, checkpoints: Checkpoints | None = None) -> None:
        self.checkpoints = checkpoints or Checkpoints()

    def with_checkpoints(self, checkpoints: Checkpoints) -> "Runner":
        """Return a runner on the same workers that keeps its state elsewhere."""
        twin = copy.copy(self)
        twin.checkpoints = checkpoints
        return twin

    def map(
        self, function: Callable[..., Outcome], shared: tuple[Shared, ...], units: Iterable[Any]
    ) -> Iterator[Outcome]:
        """Yield `function(*shared, unit)` for each unit, in any order.

        Units are drawn only as workers fall free, so they can build on earlier outcomes.
        """
        return (function(*shared, unit) for unit in units)
