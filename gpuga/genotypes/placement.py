"""Where a store's products are computed: on the CPU or a GPU, here or on a cluster's workers."""

from dataclasses import dataclass, field

from gpuga.work import Runner

_BLOCK_CALLS, _LEAST_VARIANTS = 1 << 28, 1024
WORTH_SENDING = 1 << 28
"""A product of fewer calls takes less time here than its messages would."""


def block_size(samples: int) -> int:
    """Return the variants in each of the blocks that workers hold, and that are summed in turn."""
    return max(_LEAST_VARIANTS, _BLOCK_CALLS // max(1, samples))


@dataclass(frozen=True)
class Placement:
    """A runner, and whether its processes multiply on their GPUs."""

    runner: Runner = field(default_factory=Runner)
    on_gpu: bool = False
