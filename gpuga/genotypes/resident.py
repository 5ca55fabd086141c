"""Genotypes on the processor that scores and scans them, laid out as its kernels read them."""

from functools import cached_property

import numpy as np

from gpuga.arrays import Indices
from gpuga.device import GPU_BACKENDS, processor_for
from gpuga.genotypes.features import Features
from gpuga.genotypes.planes import person_lines, word_count
from gpuga.kernels.cpu import run_on_rows
from gpuga.kernels.genotypes.transpose import LINE, LINE_VARIANTS, SQUARE, from_lines
from gpuga.kernels.processor import Processor
from gpuga.kernels.scans.tiles import BLOCK
from gpuga.kernels.team import Array
from gpuga.work import Shared

_BYTES_AT_ONCE = 1 << 27


def _sorted_planes(lines: Array, people: int) -> Array:
    """Return [variant, genotype - 1, word] bits, with the people in the lines' order."""
    planes = np.empty((len(lines), LINE_VARIANTS, 2, people // 32), np.int32)
    run_on_rows(from_lines, len(lines), lines, planes, work=SQUARE, least=1)
    return planes.reshape(-1, 2, people // 32)


class Resident(Shared):
    """Hard calls on a backend, which each process that works on them uploads once."""

    def __init__(self, features: Features, backend: str = "cpu") -> None:
        self.features, self.backend = features.likeliest, backend
        self.on_gpu = backend in GPU_BACKENDS

    @cached_property
    def processor(self) -> Processor:
        """The processor that scores and scans these genotypes."""
        return processor_for(self.backend)

    def load(self) -> Array:
        """Return the genotypes in the processor's memory, as the fused scorer takes them."""
        planes = self.features.planes_on_gpu if self.on_gpu else self.features.shared_planes()
        return planes.view(np.int32)

    @property
    def padded_samples(self) -> int:
        """The number of people that a kernel sees, of whom the last few are padding."""
        return 32 * word_count(self.features.samples)

    def one_hot(self, markers: Indices) -> Array:
        """Return (people, 3 x markers) zeros and ones on the processor, padding included."""
        xp = self.processor.xp
        one, two = self.load().view(np.uint32)[xp.asarray(markers)].transpose(1, 0, 2)
        by_genotype = xp.stack([~(one | two), one & ~two, two & ~one], axis=1)
        words = by_genotype.reshape(3 * len(markers), -1, 1)
        bits = (words >> xp.arange(32, dtype=np.uint32)) & 1
        return xp.ascontiguousarray(bits.reshape(3 * len(markers), -1).T, dtype=np.float64)

    def tiles(
        self, variants: Indices, rows: int, places: Indices, people: int
    ) -> tuple[Array, Array]:
        """Return the columns and the rows of a scan, as the processor's counting takes them.

        Args:
            variants: the columns.
            rows: so many of the first columns are also rows.
            places: where each person goes, or -1.
            people: the number of places.
        """
        processor, planes = self.processor, self.features.planes
        variants = np.resize(variants, (-(-len(variants) // LINE_VARIANTS), LINE_VARIANTS))
        if processor.counts_carriers:
            lines = person_lines(planes, variants, places, people)
            by_row = _sorted_planes(lines[: -(-rows // LINE_VARIANTS)], people)
            return lines, by_row.view(np.uint64)
        tiles = processor.empty((variants.size // BLOCK, people // 32, 2, BLOCK), np.int32)
        step = max(1, _BYTES_AT_ONCE // (4 * LINE * people))
        for start in range(0, len(variants), step):
            lines = person_lines(planes, variants[start : start + step], places, people)
            some = processor.upload(_sorted_planes(lines, people))
            by_block = some.reshape(-1, BLOCK, 2, people // 32).transpose(0, 3, 2, 1)
            tiles[start * LINE_VARIANTS // BLOCK :][: len(by_block)] = by_block
        return tiles, tiles
