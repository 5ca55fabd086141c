"""A plan's arrays on the processor, and launches of the screen over them."""

import math
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from gpuga.arrays import Indices
from gpuga.genotypes import Features, Resident
from gpuga.hardware import require_memory
from gpuga.kernels.binding import Function
from gpuga.kernels.processor import Processor
from gpuga.kernels.scans import screen as kernels
from gpuga.kernels.scans.bounds import TABLE_ROWS, Classes
from gpuga.kernels.scans.carriers import list_sizes
from gpuga.kernels.scans.screen import PAIR_KINDS, SINGLE_KINDS, Passed, Scratch, Screen
from gpuga.kernels.scans.tiles import BLOCK, TILE_LANES, Tiles, pitch
from gpuga.kernels.team import Array
from gpuga.scans.plan import NOUNS, Plan, band_of, jobs_of
from gpuga.stats.tables import association

_SWEEPS = 2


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


_staged: WeakKeyDictionary[Plan, dict[Resident, Staged]] = WeakKeyDictionary()
"""What this process has built, which lasts no longer than its plan."""


def _require(plan: Plan, needed: float) -> None:
    require_memory(
        needed, f"The scan of {NOUNS[plan.order]}s", "Keep fewer variants, or use a GPU."
    )


def _singles(features: Features, plan: Plan) -> Array:
    count = len(plan.variants)
    singles = np.zeros((-(-count // BLOCK) * BLOCK, SINGLE_KINDS), np.float32)
    whole = plan.weighting.whole
    carrying = features.genotype_sums(whole.T.astype(np.float32), plan.variants).mT
    margins = np.dstack([whole.sum(axis=1) - carrying.sum(axis=2), carrying])
    joint = association(margins * plan.weighting.scales[:, None])
    singles[:count] = np.c_[margins.reshape(-1, 6), joint]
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
    built = _staged.setdefault(plan, {})
    if genotypes in built:
        return built[genotypes]
    processor, weighting = genotypes.processor, plan.weighting
    places, starts = weighting.sorted(32 * processor.tile_words)
    people, first_words = int(starts[-1]), processor.upload((starts // 32).astype(np.int32))
    if processor.counts_carriers:
        _require(plan, Features.size_of(len(plan.variants) + plan.rows, people))
    columns, rows = genotypes.tiles(plan.variants, plan.rows, places, people)
    tiles = Tiles(columns, rows, first_words, weighting.levels)
    singles = processor.upload(_singles(genotypes.features, plan))
    classes = Classes.of(weighting.scales, weighting.whole.sum(axis=1))
    handicap = np.float32(plan.statistic != "joint")
    screen = Screen(singles, *_pair_table(processor, plan), classes, handicap, 0, np.float32(0))
    staged = Staged(processor, tiles, screen, people)
    if plan.order == 3:
        band = band_of(2, len(places), processor.counts_carriers)
        jobs = jobs_of(range(-1, 0), range(plan.rows), range(len(plan.variants)), band)
        tabulating = staged._replace(screen=screen._replace(tabulating=True))
        tabulating.launch(kernels.screen_pairs, 2, jobs, 0, 1)
    if plan.statistic == "interaction":
        staged = staged._replace(screen=screen._replace(sweeps=_SWEEPS))
    built[genotypes] = staged
    return staged


def unstage(plan: Plan) -> None:
    """Free the plan's arrays in this process."""
    _staged.pop(plan, None)
