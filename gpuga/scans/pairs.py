"""The pair scan: screen on the processor, refit exactly, and keep each split's best pairs."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gpuga import progress
from gpuga.data.arrays import Floats, Indices
from gpuga.device import Resident
from gpuga.kernels import pairs as kernel
from gpuga.scans.copies import Copies
from gpuga.scans.pair_plan import PAIR_OVERHEAD, PairPlan, Uploaded, upload
from gpuga.scans.statistics import PAIR_STATISTICS
from gpuga.work import Runner

CPU_UNIT_WORK, GPU_UNIT_WORK = 2e11, 1e14
"""The size of a unit of work: about a second."""
_LONG_LIST, _REFITS_PER_UNIT = 20_000, 300_000
"""With a longer list than this, refitting pairs takes the time, and sizes the units."""


class Pairs(NamedTuple):
    """Scored pairs, by split and then best first. `first` is the lower index."""

    split: Indices
    first: Indices
    second: Indices
    score: Floats

    def where(self, kept: Any) -> "Pairs":
        """Return some of the pairs."""
        return Pairs(self.split[kept], self.first[kept], self.second[kept], self.score[kept])

    def of_split(self, split: int) -> "Pairs":
        """Return one split's pairs."""
        return self.where(self.split == split)

    def merged(self, others: "Pairs", keep: int) -> "Pairs":
        """Return each split's best of both lists. Ties go to the lower indices."""
        both: list[Any] = [np.concatenate(column) for column in zip(self, others, strict=True)]
        split, first, second, score = both
        order = np.lexsort((second, first, -score, split))
        rank = np.arange(len(order)) - np.searchsorted(split[order], split[order])
        return Pairs(split, first, second, score).where(order[rank < keep])

    def floors(self, splits: int, keep: int) -> Floats:
        """Return the score that a pair needs to enter each split's list."""
        counts = np.bincount(self.split, minlength=splits)
        return np.where(counts == keep, np.r_[-np.inf, self.score][counts.cumsum()], -np.inf)


NO_PAIRS = Pairs(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))


class _Unit(NamedTuple):
    number: int
    band: kernel.Strips
    floors: Floats  # from the units before; they spare work, and do not change what is kept
    strips_seen: int


def _refit(plan: PairPlan, uploaded: Uploaded, found: Indices, counts: Floats) -> Pairs:
    """Score pairs in double precision from their groups' counts, in one fixed orientation."""
    split = found[:, 0].astype(np.int64)
    row = plan.order[found[:, 1]]
    column = plan.order[found[:, 2]]
    by_class = plan.groups.weights.reshape(len(plan.allowed), 2, -1)[split]
    by_fold = counts.reshape(-1, plan.groups.folds, 4)
    by_fold[:, 0] -= by_fold[:, 1:].sum(axis=1)  # undoes the screen's pooling, in whole numbers
    counts = by_fold.reshape(*by_class.shape, 2, 2)
    counts = np.where((row > column)[:, None, None, None, None], counts.swapaxes(3, 4), counts)
    first, second = np.minimum(row, column), np.maximum(row, column)
    tables = np.zeros((len(split), 2, 3, 3))
    for group in range(by_class.shape[2]):
        tables[:, :, 1:, 1:] += by_class[:, :, group, None, None] * counts[:, :, group]
    tables[:, :, 0, 1:] = (
        uploaded.margins[second, split, :, 1:] - tables[:, :, 1, 1:] - tables[:, :, 2, 1:]
    )
    tables[..., 0] = uploaded.margins[first, split] - tables[..., 1] - tables[..., 2]
    statistic = PAIR_STATISTICS[plan.statistic](
        np.where(tables > 1e-7, tables, 0).reshape(-1, 2, 9)
    )
    handicap = np.maximum(uploaded.handicaps[first, split], uploaded.handicaps[second, split])
    return Pairs(split, first, second, (statistic - handicap).round(6))


def _screen(
    genotypes: Resident, plan: PairPlan, strips: kernel.Strips, floors: Floats
) -> Pairs | None:
    """Return the pairs of some strips that reach the floors, or None if they are too many."""
    processor = genotypes.processor
    xp = processor.xp
    uploaded = upload(genotypes, plan)
    splits, groups = plan.groups.weights.shape
    room = splits * max(2 * kernel.STRIP * kernel.TILE_PAIRS, 8 * plan.keep)
    found, counts = xp.empty((room, 3), np.int32), xp.empty((room, 4 * groups), np.float32)
    passed = kernel.Passed(xp.zeros(1, np.int32), found, counts)
    # The margin covers the screen's single precision.
    lowered = np.maximum(floors * (1 - 1e-5), -1) - 0.01 - 4e-6 * len(plan.groups.of_sample)
    screen = uploaded.screen._replace(floors=xp.asarray(lowered.astype(np.float32)))
    processor.run(
        kernel.screen_strips,
        lambda scratch: (screen, strips, passed, scratch),
        jobs=strips.stop - strips.start,
        lanes=kernel.TILE_LANES,
        scratch=[((4 * groups * kernel.PITCH,), np.int32)],
    )
    if (total := int(passed.total[0])) > room:
        return None
    found = processor.to_host(passed.pairs[:total])
    counts = processor.to_host(passed.counts[:total])
    pairs = _refit(plan, uploaded, found, counts)
    return pairs.where(pairs.score >= floors[pairs.split])


def _scan_band(genotypes: Resident, plan: PairPlan, unit: _Unit) -> tuple[int, Pairs, int]:
    """Return the unit's number, its best pairs, and its count of significant ones.

    Launches grow as the floors rise, so that few pairs pass in each.
    """
    best, significant = NO_PAIRS, 0
    start, size = 0, max(1, 3 * unit.strips_seen)
    while start < unit.band.stop:
        strips = unit.band._replace(start=start, stop=min(start + size, unit.band.stop))
        floors = np.maximum(unit.floors, best.floors(len(unit.floors), plan.keep))
        with genotypes.processor.memory_guard():
            pairs = _screen(genotypes, plan, strips, np.minimum(floors, plan.significant_from))
        if pairs is None:
            size = max(1, (strips.stop - start) // 4)
            continue
        passing = pairs.where(pairs.score > plan.significant_from)
        if plan.copies:
            significant += int(plan.copies.multiplicity(passing.first, passing.second).sum())
        best = best.merged(pairs.where(pairs.score >= floors[pairs.split]), plan.keep)
        start = strips.stop
        size *= 4
    return unit.number, best, significant


def _with_copies(best: Pairs, copies: Copies, keep: int) -> Pairs:
    """Return the best of all the pairs that the best scanned ones stand for."""
    multiplicity = copies.multiplicity(best.first, best.second)
    before = multiplicity.cumsum() - multiplicity
    # Pairs that tie are ranked by their indices, so each of them needs its lowest.
    new_score = np.r_[True, (np.diff(best.score) != 0) | (np.diff(best.split) != 0)]
    better = (
        np.maximum.accumulate(before * new_score) - before[np.searchsorted(best.split, best.split)]
    )
    expanded = best.where(multiplicity == 1)
    for at in np.flatnonzero((multiplicity > 1) & (better < keep)):
        first, second = copies.expand(best.first[at], best.second[at], keep - better[at])
        same = np.full(len(first), at)
        expanded = expanded.merged(Pairs(best.split[same], first, second, best.score[same]), keep)
    return expanded


def _bands(plan: PairPlan, unit_work: float) -> Iterator[kernel.Strips]:
    blocks, rows = (
        -(-count // kernel.TILE) for count in (len(plan.order), int(plan.wanted.any(axis=0).sum()))
    )
    tile_work = kernel.TILE_PAIRS * (len(plan.groups.of_sample) + PAIR_OVERHEAD)
    row = 0
    while row < rows:
        tiles = unit_work / tile_work
        if plan.keep > _LONG_LIST:
            # After n pairs, about keep / n of the next enter the list, and each is refitted.
            entering = min(1, plan.keep / max(1, row * blocks * kernel.TILE_PAIRS))
            tiles = min(tiles, _REFITS_PER_UNIT / entering / kernel.TILE_PAIRS)
        height = min(max(1, int(tiles / (blocks - row))), rows - row)
        yield kernel.Strips(row, height, 0, height * -(-(blocks - row) // kernel.STRIP))
        row += height


class Scanned(NamedTuple):
    """Each split's best pairs, and how many pairs of any split were significant."""

    best: Pairs
    significant: int


def scan_pairs(genotypes: Resident, plan: PairPlan, runner: Runner) -> Scanned:
    """Scan the plan's pairs, resuming from any checkpoint."""
    copies = plan.copies = Copies(genotypes.planes, np.vstack([plan.allowed, plan.wanted]))
    bands = list(_bands(plan, GPU_UNIT_WORK if genotypes.on_gpu else CPU_UNIT_WORK))
    sizes = np.array([band.stop for band in bands], np.int64)
    best, done, significant = NO_PAIRS, np.zeros(len(bands), bool), 0
    if saved := runner.checkpoints.restore("pairs"):
        best = Pairs(*(saved[name] for name in Pairs._fields))
        done, significant = saved["done"], int(saved["significant"])

    def units() -> Iterator[_Unit]:
        for number in np.flatnonzero(~done).tolist():
            floors = best.floors(len(plan.allowed), plan.keep)
            yield _Unit(number, bands[number], floors, int(sizes[done].sum()))

    with progress.stage("Scanning pairs") as update:
        update(sizes[done].sum(), sizes.sum())
        for number, pairs, count in runner.map(_scan_band, (genotypes, plan), units()):
            best, done[number] = best.merged(pairs, plan.keep), True
            significant += count
            if done.all() or runner.checkpoints.is_due():
                counted = {"done": done, "significant": np.array(significant)}
                runner.checkpoints.save("pairs", best._asdict() | counted)
            update(sizes[done].sum(), sizes.sum())
    if copies.groups and len(best.split):
        best = _with_copies(best, copies, plan.keep)
    return Scanned(best, significant)
