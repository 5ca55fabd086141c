"""The pair scan: screen on the processor, refit exactly, and keep each task's best pairs."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gpuga import progress
from gpuga.cohort.planes import Floats, Indices
from gpuga.cohort.resident import Resident
from gpuga.kernels.pairs import (
    PITCH,
    STRIP,
    TILE,
    TILE_LANES,
    TILE_PAIRS,
    Passed,
    Strips,
    screen_strips,
)
from gpuga.scans.copies import Copies
from gpuga.scans.pair_plan import PAIR_OVERHEAD, PairPlan, Staged, stage
from gpuga.scans.statistics import PAIR_STATISTICS
from gpuga.work import Runner

UNIT_WORK = {False: 2e11, True: 1e14}
"""The size of a unit of work on a CPU and on a GPU: about a second."""
_LONG_LIST, _REFITS_PER_UNIT = 20_000, 300_000
"""With a longer list than this, refitting pairs takes the time, and sizes the units."""


class Pairs(NamedTuple):
    """Scored pairs, by task and then best first. `first` is the lower index."""

    task: Indices
    first: Indices
    second: Indices
    score: Floats

    def where(self, kept: Any) -> "Pairs":
        """Return some of the pairs."""
        return Pairs(self.task[kept], self.first[kept], self.second[kept], self.score[kept])

    def of_task(self, task: int) -> "Pairs":
        """Return one task's pairs."""
        return self.where(self.task == task)

    def merged(self, others: "Pairs", keep: int) -> "Pairs":
        """Return each task's best of both lists. Ties go to the lower indices."""
        both: list[Any] = [np.concatenate(column) for column in zip(self, others, strict=True)]
        task, first, second, score = both
        order = np.lexsort((second, first, -score, task))
        rank = np.arange(len(order)) - np.searchsorted(task[order], task[order])
        return Pairs(task, first, second, score).where(order[rank < keep])

    def floors(self, tasks: int, keep: int) -> Floats:
        """Return the score that a pair needs to enter each task's list."""
        counts = np.bincount(self.task, minlength=tasks)
        return np.where(counts == keep, np.r_[-np.inf, self.score][counts.cumsum()], -np.inf)


NO_PAIRS = Pairs(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))


class _Unit(NamedTuple):
    number: int
    band: Strips
    floors: Floats  # from the units before; they spare work, and do not change what is kept
    strips_seen: int


def _refit(plan: PairPlan, staged: Staged, found: Indices, counts: Floats) -> Pairs:
    """Score pairs in double precision from their groups' counts, in one fixed orientation."""
    task = found[:, 0].astype(np.int64)
    row = plan.order[found[:, 1]]
    column = plan.order[found[:, 2]]
    by_class = plan.groups.weights.reshape(len(plan.allowed), 2, -1)[task]
    by_fold = counts.reshape(-1, plan.groups.folds, 4)
    by_fold[:, 0] -= by_fold[:, 1:].sum(axis=1)  # undoes the screen's pooling, in whole numbers
    counts = by_fold.reshape(*by_class.shape, 2, 2)
    counts = np.where((row > column)[:, None, None, None, None], counts.swapaxes(3, 4), counts)
    first, second = np.minimum(row, column), np.maximum(row, column)
    tables = np.zeros((len(task), 2, 3, 3))
    for group in range(by_class.shape[2]):
        tables[:, :, 1:, 1:] += by_class[:, :, group, None, None] * counts[:, :, group]
    tables[:, :, 0, 1:] = (
        staged.margins[second, task, :, 1:] - tables[:, :, 1, 1:] - tables[:, :, 2, 1:]
    )
    tables[..., 0] = staged.margins[first, task] - tables[..., 1] - tables[..., 2]
    statistic = PAIR_STATISTICS[plan.statistic](
        np.where(tables > 1e-7, tables, 0).reshape(-1, 2, 9)
    )
    handicap = np.maximum(staged.handicaps[first, task], staged.handicaps[second, task])
    return Pairs(task, first, second, (statistic - handicap).round(6))


def _screen(genotypes: Resident, plan: PairPlan, strips: Strips, floors: Floats) -> Pairs | None:
    """Return the pairs of some strips that reach the floors, or None if they are too many."""
    processor = genotypes.processor
    xp = processor.xp
    staged = stage(genotypes, plan)
    tasks, groups = plan.groups.weights.shape
    room = tasks * max(2 * STRIP * TILE_PAIRS, 8 * plan.keep)
    passed = Passed(
        xp.zeros(1, np.int32),
        xp.empty((room, 3), np.int32),
        xp.empty((room, 4 * groups), np.float32),
    )
    # The margin covers the screen's single precision.
    lowered = np.maximum(floors * (1 - 1e-5), -1) - 0.01 - 4e-6 * len(plan.groups.of_person)
    screen = staged.screen._replace(floors=xp.asarray(lowered.astype(np.float32)))
    processor.run(
        screen_strips,
        lambda scratch: (screen, strips, passed, scratch),
        jobs=strips.stop - strips.start,
        lanes=TILE_LANES,
        scratch=[((4 * groups * PITCH,), np.int32)],
    )
    if (total := int(passed.total[0])) > room:
        return None
    found = processor.to_host(passed.pairs[:total])
    counts = processor.to_host(passed.counts[:total])
    pairs = _refit(plan, staged, found, counts)
    return pairs.where(pairs.score >= floors[pairs.task])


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
        best = best.merged(pairs.where(pairs.score >= floors[pairs.task]), plan.keep)
        start = strips.stop
        size *= 4
    return unit.number, best, significant


def _with_copies(best: Pairs, copies: Copies, keep: int) -> Pairs:
    """Return the best of all the pairs that the best scanned ones stand for."""
    multiplicity = copies.multiplicity(best.first, best.second)
    before = multiplicity.cumsum() - multiplicity
    # Pairs that tie are ranked by their indices, so each of them needs its lowest.
    new_score = np.r_[True, (np.diff(best.score) != 0) | (np.diff(best.task) != 0)]
    better = (
        np.maximum.accumulate(before * new_score) - before[np.searchsorted(best.task, best.task)]
    )
    expanded = best.where(multiplicity == 1)
    for at in np.flatnonzero((multiplicity > 1) & (better < keep)):
        first, second = copies.expand(best.first[at], best.second[at], keep - better[at])
        same = np.full(len(first), at)
        expanded = expanded.merged(Pairs(best.task[same], first, second, best.score[same]), keep)
    return expanded


def _bands(plan: PairPlan, unit_work: float) -> Iterator[Strips]:
    blocks, rows = (
        -(-count // TILE) for count in (len(plan.order), int(plan.wanted.any(axis=0).sum()))
    )
    tile_work = TILE_PAIRS * (len(plan.groups.of_person) + PAIR_OVERHEAD)
    row = 0
    while row < rows:
        tiles = unit_work / tile_work
        if plan.keep > _LONG_LIST:
            # After n pairs, about keep / n of the next enter the list, and each is refitted.
            entering = min(1, plan.keep / max(1, row * blocks * TILE_PAIRS))
            tiles = min(tiles, _REFITS_PER_UNIT / entering / TILE_PAIRS)
        height = min(max(1, int(tiles / (blocks - row))), rows - row)
        yield Strips(row, height, 0, height * -(-(blocks - row) // STRIP))
        row += height


class Scanned(NamedTuple):
    """Each task's best pairs, and how many pairs of any task were significant."""

    best: Pairs
    significant: int


def scan_pairs(genotypes: Resident, plan: PairPlan, runner: Runner, key: str) -> Scanned:
    """Scan the plan's pairs, resuming from the checkpoint under `key`."""
    copies = plan.copies = Copies(genotypes.planes, np.vstack([plan.allowed, plan.wanted]))
    bands = list(_bands(plan, UNIT_WORK[genotypes.on_gpu]))
    sizes = np.array([band.stop for band in bands], np.int64)
    best, done, significant = NO_PAIRS, np.zeros(len(bands), bool), 0
    if saved := runner.checkpoints.restore(key):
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
            state = {**best._asdict(), "done": done, "significant": np.array(significant)}
            runner.checkpoints.save(key, state.copy, final=bool(done.all()))
            update(sizes[done].sum(), sizes.sum())
    if copies.groups and len(best.task):
        best = _with_copies(best, copies, plan.keep)
    return Scanned(best, significant)
