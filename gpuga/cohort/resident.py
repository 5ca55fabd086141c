"""Genotypes that stay on a processor."""

from functools import cached_property

from gpuga.cohort.planes import Bits
from gpuga.kernels.cpu import Cpu
from gpuga.kernels.processor import Processor
from gpuga.kernels.team import Array
from gpuga.work import Shared


class Resident(Shared):
    """Complete one-hot planes, which each process that works on them uploads once."""

    def __init__(self, planes: Bits, on_gpu: bool = False) -> None:
        self.planes = planes
        self.on_gpu = on_gpu

    @cached_property
    def processor(self) -> Processor:
        """The processor that scores and scans these genotypes."""
        if not self.on_gpu:
            return Cpu()
        from gpuga.kernels.gpu import Gpu

        return Gpu()

    @cached_property
    def on_device(self) -> Array:
        """The planes in the processor's memory."""
        with self.processor.memory_guard():
            return self.processor.xp.asarray(self.planes)
