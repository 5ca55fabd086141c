"""A plan's arrays on the processor, and launches of the screen over them."""

import math
from typing import Any, NamedTuple

import numpy as np

from gpuga.data.arrays import Bits, Indices
from gpuga.data.planes import blocks, person_lines
from gpuga.device import Resident
from gpuga.hardware import require_memory
from gpuga.kernels import screen as kernels
from gpuga.kernels.binding import Function
from gpuga.kernels.bounds import TABLE_ROWS, Classes
from gpuga.kernels.carriers import list_sizes
from gpuga.kernels.cpu import run_on_rows
from gpuga.kernels.processor import Processor
from gpuga.kernels.screen import PAIR_KINDS, SINGLE_KINDS, Passed, Scratch, Screen
from gpuga.kernels.team import Array
from gpuga.kernels.tiles import BLOCK, TILE_LANES, Tiles, pitch
from gpuga.kernels.transpose import LINE, LINE_VARIANTS, SQUARE, from_lines
from gpuga.scans.plan import NOUNS, Plan, band_of, jobs_of
from gpuga.stats.tables import association

_SWEEPS = 2
_BYTES_AT_ONCE = 1 << 27


class Staged(NamedTuple):
    """A plan on a processor."""

    processor: Processor
    tiles: Tiles
    screen: Screen  # without its floor
    people: int  # with the padding between levels

    def launch(
        self, kernel: Function, order: int, jobs: Indices, floor: float, room: int
    ) -> Passed:
        """Run a kernel of `screen`, with room for so many sets to pass."""
        processor, xp = self.processor, self.processor.xp
        members, tables = xp.empty((room, 3), np.int32), xp.empty((room, 1 + 2 * 3**order), "f4")
        passed = Passed(xp.zeros(1, np.int32), members, tables)
        screen, table = self.screen._replace(floor=np.float32(floor)), processor.upload(jobs)
        sizes = 8 * (order - 1) * pitch(order), TABLE_ROWS * TILE_LANES, 1, 1, 1
        if processor.counts_carriers:
            rows = int((jobs[:, 2] - jobs[:, 1]).max())
            sizes = *sizes[:2], *list_sizes(self.people, self.tiles.levels, rows)
        processor.run(
            kernel,
            lambda *scratch: (self.tiles, screen, table, passed, Scratch(*scratch)),
            jobs=len(jobs),
            lanes=TILE_LANES,
            scratch=[((size,), np.int32) for size in sizes],
        )
        return passed


def _sorted_planes(lines: Array, people: int) -> Array:
    """Return [variant, genotype - 1, word] bits, with the people in the lines' order."""
    planes = np.empty((len(lines), LINE_VARIANTS, 2, people // 32), np.int32)
    run_on_rows(from_lines, len(lines), lines, planes, work=SQUARE, least=1)
    return planes.reshape(-1, 2, people // 32)


def _tiles(genotypes: Resident, plan: Plan, places: Indices, people: int) -> tuple[Array, Array]:
    """Return the columns and the rows, as the processor's counting takes them."""
    processor, planes = genotypes.processor, np.ascontiguousarray(genotypes.planes)
    variants = np.resize(plan.variants, (-(-len(plan.variants) // LINE_VARIANTS), LINE_VARIANTS))
    if processor.counts_carriers:
        _require(plan, (variants.size + plan.rows) * people / 4)
        lines = person_lines(planes, variants, places, people)
        rows = _sorted_planes(lines[: -(-plan.rows // LINE_VARIANTS)], people)
        return lines, rows.view(np.uint64)
    tiles = processor.empty((variants.size // BLOCK, people // 32, 2, BLOCK), np.int32)
    step = max(1, _BYTES_AT_ONCE // (4 * LINE * people))
    for start in range(0, len(variants), step):
        some = _sorted_planes(
            person_lines(planes, variants[start : start + step], places, people), people
        )
        by_block = processor.upload(some).reshape(-1, BLOCK, 2, people // 32)
        tiles[start * LINE_VARIANTS // BLOCK :][: len(by_block)] = by_block.transpose(0, 3, 2, 1)
    return tiles, tiles


def _require(plan: Plan, needed: float) -> None:
    require_memory(
        needed, f"The scan of {NOUNS[plan.order]}s", "Keep fewer variants, or use a GPU."
    )


def _singles(planes: Bits, plan: Plan) -> Array:
    count = len(plan.variants)
    singles = np.zeros((-(-count // BLOCK) * BLOCK, SINGLE_KINDS), np.float32)
    for block in blocks(count, planes.shape[2]):
        margins = plan.weighting.counts(planes[plan.variants[block]])
        joint = association(margins * plan.weighting.scales[:, None])
        singles[block] = np.c_[margins.reshape(-1, 6), joint]
    return singles.reshape(-1, BLOCK, SINGLE_KINDS).swapaxes(1, 2).ravel()


def _pair_table(processor: Processor, plan: Plan) -> tuple[Array, Any]:
    """Return room for each row's pairs with later variants, if the scan is of triples."""
    first_block = np.arange(plan.rows if plan.order == 3 else 1) // BLOCK
    sizes = (-(-len(plan.variants) // BLOCK) - first_block) * (plan.order == 3)
    shape = (max(1, int(sizes.sum())) * PAIR_KINDS * BLOCK,)
    if processor.counts_carriers:
        _require(plan, 4 * math.prod(shape))
    starts = (sizes.cumsum() - sizes - first_block).astype(np.int32)
    return processor.empty(shape, np.float32), processor.upload(starts)


def stage(genotypes: Resident, plan: Plan) -> Staged:
    """Return the plan's arrays, building them on the first call in each process."""
    if genotypes in plan.staged:
        return plan.staged[genotypes]
    processor, weighting = genotypes.processor, plan.weighting
    places, starts = weighting.sorted(32 * processor.tile_words)
    people, first_words = int(starts[-1]), processor.upload((starts // 32).astype(np.int32))
    tiles = Tiles(*_tiles(genotypes, plan, places, people), first_words, weighting.levels)
    singles = processor.upload(_singles(genotypes.planes, plan))
    classes = Classes.of(weighting.scales, weighting.whole.sum(axis=1))
    handicap = np.float32(plan.statistic != "joint")
    screen = Screen(singles, *_pair_table(processor, plan), classes, handicap, 0, np.float32(0))
    staged = Staged(processor, tiles, screen, people)
    if plan.order == 3:
        band = band_of(2, len(places), processor.counts_carriers)
        jobs = jobs_of(range(-1, 0), range(plan.rows), range(len(plan.variants)), band)
        staged.launch(kernels.tabulate_pairs, 2, jobs, 0, 1)
    if plan.statistic == "interaction":
        staged = staged._replace(screen=screen._replace(sweeps=_SWEEPS))
    plan.staged[genotypes] = staged
    return staged
