"""What the host needs from a processor in order to run kernels on it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from types import ModuleType
from typing import Any

import numpy as np

from gpuga.kernels.binding import Function
from gpuga.kernels.team import Array

ScratchShapes = Sequence[tuple[tuple[int, ...], type]]


class Processor(ABC):
    """Owns an array module, and launches teams that claim jobs from a shared counter."""

    xp: ModuleType = np
    is_gpu = False
    tile_words = 2
    """`tiles.count_tile` takes this many words at a time."""
    counts_carriers = False
    """Whether it counts tiles as `carriers` does."""
    scan_speed = 1.0
    """Roughly how many times as much a scan does in a given time as on a CPU."""

    @abstractmethod
    def run(
        self,
        kernel: Function,
        arguments: Callable[..., tuple[Any, ...]],
        *,
        jobs: int,
        lanes: int,
        scratch: ScratchShapes = (),
    ) -> None:
        """Run `kernel(counter, *arguments(*scratch_arrays))` on as many teams as pay.

        Args:
            kernel: the plain source of a kernel.
            arguments: builds the kernel's arguments from the scratch arrays.
            jobs: the number of jobs that the kernel will claim.
            lanes: the size of team that suits these jobs, on a processor that has a choice.
            scratch: the shape and dtype of each array that a team needs for itself. The first
                is the one that the kernel passes to `team.fast_memory`.
        """

    def stored_cells(self) -> int:
        """Return the most cells whose kernel matrix a team keeps, if `team.STORES_MATRIX`."""
        return 0

    def empty(self, shape: tuple[int, ...], dtype: type) -> Array:
        """Return an array of `xp` whose packs straddle no cache lines."""
        return self.xp.empty(shape, dtype)

    def upload(self, array: Array) -> Array:
        """Return a NumPy array as an array of `xp`."""
        return array

    def to_host(self, array: Array) -> Array:
        """Return an array of `xp` as a NumPy array, once the kernels before it have finished."""
        return array

    def memory_guard(self) -> AbstractContextManager[None]:
        """Return a context that turns the processor's out-of-memory error into a clear one."""
        return nullcontext()
