"""The scan of pairs or triples: screen on the processor, refit exactly, and keep the best."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gpuga import progress
from gpuga.arrays import Floats, Indices
from gpuga.errors import BackendError
from gpuga.genotypes import Resident
from gpuga.kernels.scans.screen import screen_pairs, screen_triples
from gpuga.kernels.scans.tiles import BLOCK
from gpuga.scans.plan import NOUNS, Plan, areas, band_of, jobs_of
from gpuga.scans.ranking import Ranking
from gpuga.scans.staging import stage, unstage
from gpuga.stats.split import Stream, generator
from gpuga.stats.tables import STATISTICS
from gpuga.work import Runner

UNIT_WORK = 1e12
"""The work of a unit on a CPU: about a second."""
_GROWTH = 3
"""A launch takes this many times the sets seen so far, so that few of them pass."""
_RECOUNTS = 2


class _Unit(NamedTuple):
    number: int
    first_members: range
    best: Floats  # the scores so far; they spare work, and do not change what is kept
    seen: float


class _Passers(NamedTuple):
    """What the screen let through, with the highest bound first."""

    places: Indices  # [set, member] in scanning order
    bounds: Floats
    tables: Floats


class Scanned(NamedTuple):
    """The best sets, and how many were significant."""

    best: Ranking
    significant: int


def _refit(plan: Plan, places: Indices, tables: Floats) -> Ranking:
    """Score sets in double precision, from their counts, with the members in ascending order."""
    members = plan.variants[places]
    turns, tables = members.argsort(axis=1), tables.reshape(-1, 2, *[3] * plan.order)
    turned = np.empty(tables.shape)
    for turn in itertools.permutations(range(plan.order)):
        alike = (turns == turn).all(axis=1)
        turned[alike] = tables[alike].transpose(0, 1, *(2 + axis for axis in turn))
    scaled = turned.reshape(-1, 2, 3**plan.order) * plan.weighting.scales[:, None]
    return Ranking(np.sort(members, axis=1), STATISTICS[plan.statistic](scaled).round(6))


def _lowered(plan: Plan, floor: float) -> float:
    """Allow for the screen's single precision."""
    return max(floor * (1 - 1e-5), -1) - 0.01 - 4e-6 * plan.weighting.whole.shape[1]


def _screen(genotypes: Resident, plan: Plan, jobs: Indices, floor: float) -> _Passers | None:
    """Return the sets of some jobs that may reach the floor, or None if they are too many."""
    processor, kernel = genotypes.processor, screen_pairs if plan.order == 2 else screen_triples
    sizes = areas(jobs)
    room = max(int(sizes.max()), min(int(sizes.sum()), 8 * plan.keep))
    with processor.memory_guard():
        staged = stage(genotypes, plan)
        passed = staged.launch(kernel, plan.order, jobs, _lowered(plan, floor), room)
        if (total := int(passed.total[0])) > room:
            return None
        places, records = map(processor.to_host, (passed.members[:total], passed.tables[:total]))
    order = np.argsort(-records[:, 0])
    return _Passers(places[order, -plan.order :], records[order, 0], records[order, 1:])


def _recount(genotypes: Resident, plan: Plan, job: Indices, rng: np.random.Generator) -> None:
    """Stop unless the screen passes the better half of a random tile, with the CPU's counts."""
    lead, first_row, last_row, first_column, last_column = job.tolist()
    row = int(rng.integers(first_row, min(last_row, last_column - 1)))
    column = int(rng.integers(max(first_column, row + 1), last_column))
    rows = range(row, min(row + BLOCK // 2, last_row))
    columns = range(column, min(column + BLOCK, last_column))
    places = np.array([(lead, *pair) for pair in itertools.product(rows, columns)])
    places = places[places[:, 1] < places[:, 2], -plan.order :]
    tables = genotypes.features.cell_counts(plan.variants[places], plan.weighting.whole)
    expected = _refit(plan, places, tables).best((len(places) + 1) // 2)
    tile = np.array([[lead, rows.start, rows.stop, columns.start, columns.stop]], np.int32)
    passers = _screen(genotypes, plan, tile, expected.scores[-1])
    found = passers and _refit(plan, passers.places, passers.tables).best(len(expected.scores))
    if not found or not all(map(np.array_equal, found, expected)):
        raise BackendError(
            f"The GPU's counts of some {NOUNS[plan.order]}s differ from the CPU's, so its results "
            "cannot be trusted. Run gpuga doctor, and use backend=cpu meanwhile."
        )


def _jobs(genotypes: Resident, plan: Plan, first_members: range) -> Indices:
    columns = range(plan.first_column, len(plan.variants))
    if plan.order == 2:
        return jobs_of(range(-1, 0), first_members, columns, _band(genotypes, plan))
    return jobs_of(first_members, range(plan.rows), columns, _band(genotypes, plan))


def _band(genotypes: Resident, plan: Plan) -> int:
    return band_of(plan.order, plan.weighting.whole.shape[1], genotypes.processor.counts_carriers)


def _scan_unit(genotypes: Resident, plan: Plan, unit: _Unit) -> tuple[int, Ranking, int]:
    """Return the unit's number, its best sets, and its count of significant ones."""
    jobs = _jobs(genotypes, plan, unit.first_members)
    ends, leading = areas(jobs).cumsum(), unit.best
    found, significant = [Ranking.empty(plan.order)], 0

    def floor() -> float:
        full = leading[-1] if len(leading) == plan.keep else -np.inf
        return float(min(full, plan.significant_from))

    start, size = 0, _GROWTH * unit.seen
    while start < len(jobs):
        before = ends[start - 1] if start else 0
        stop = max(start + 1, int(np.searchsorted(ends, before + size, "right")))
        if (passers := _screen(genotypes, plan, jobs[start:stop], floor())) is None:
            size = (ends[stop - 1] - before) / 4
            continue
        # The best bounds raise the floor, which spares most of the others their refit.
        for first in range(0, len(passers.bounds), step := max(plan.keep // 2, 256)):
            if passers.bounds[first] < _lowered(plan, floor()):
                break
            part = slice(first, first + step)
            some = _refit(plan, passers.places[part], passers.tables[part])
            passing = some.members[some.scores > plan.significant_from]
            significant += int(
                plan.copies.multiplicity(passing).sum() if plan.copies else len(passing)
            )
            leading = -np.sort(-np.r_[leading, some.scores])[: plan.keep]
            found.append(some.where(some.scores >= leading[-1]))
        start, size = stop, (1 + _GROWTH) * (ends[stop - 1] - before)
    if genotypes.on_gpu:
        rng = generator(Stream.RECOUNT, unit.number)
        for job in rng.choice(jobs, _RECOUNTS):
            _recount(genotypes, plan, job, rng)
    return unit.number, Ranking(*map(np.concatenate, zip(*found, strict=True))), significant


def _scan_slab(
    genotypes: Resident, plan: Plan, runner: Runner, name: str, so_far: Scanned, before: float
) -> Iterator[tuple[Scanned, float]]:
    """Add to what was found in the sets `before`; yield each new state, and the sets now seen."""
    units = plan.units(UNIT_WORK * genotypes.processor.scan_speed, _band(genotypes, plan))
    counted = np.r_[0, plan.sets_by_first_member().cumsum()]
    sizes = np.array([counted[each.stop] - counted[each.start] for each in units])
    (best, significant), done = so_far, np.zeros(len(units), bool)
    if saved := runner.checkpoints.restore(name):
        best = Ranking(saved["members"], saved["scores"])
        done, significant = saved["done"], int(saved["significant"])

    def waiting() -> Iterator[_Unit]:
        for number in np.flatnonzero(~done).tolist():
            yield _Unit(number, units[number], best.scores, before + sizes[done].sum())

    yield Scanned(best, significant), before + sizes[done].sum()
    for number, found, count in runner.map(_scan_unit, (genotypes, plan), waiting()):
        best, done[number] = best.merged(found, plan.keep), True
        significant += count
        if done.all() or runner.checkpoints.is_due():
            state = {"done": done, "significant": np.array(significant)}
            runner.checkpoints.save(name, best._asdict() | state)
        yield Scanned(best, significant), before + sizes[done].sum()
    unstage(plan)


def scan_sets(genotypes: Resident, plan: Plan, runner: Runner) -> Scanned:
    """Scan the plan's sets, resuming from any checkpoint."""
    name, total = f"{NOUNS[plan.order]}s", plan.sets_by_first_member().sum()
    found, seen = Scanned(Ranking.empty(plan.order), 0), 0.0
    with progress.stage(f"Scanning {name}") as update:
        for number, slab in enumerate(plan.slabs()):
            for state in _scan_slab(genotypes, slab, runner, f"{name}-{number}", found, seen):
                found, seen = state
                update(seen, total)
    if plan.copies:
        return found._replace(best=plan.copies.expanded(found.best, plan.keep))
    return found
