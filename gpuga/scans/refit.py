"""Sets under the null model: exact refits on the CPU, clumps, and what else may explain them."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np
from scipy import special

from gpuga import progress
from gpuga.data.arrays import Floats, Indices
from gpuga.data.features import PRUNED_R2, WINDOW, Features
from gpuga.data.planes import blocks, wide
from gpuga.kernels.bits import sum_cell_risks
from gpuga.kernels.cpu import run_on_rows
from gpuga.kernels.team import Array
from gpuga.prepare.study import Study
from gpuga.scans.adjustment import Adjustment
from gpuga.scans.batched import fit_binomial, fit_linear, newton
from gpuga.scans.interactions import tables_of
from gpuga.scans.single import MOST_LOCI, SingleTests
from gpuga.scans.statistics import STATISTICS, lower_terms
from gpuga.stats.null_model import NullModel

CLOSE_BASES = 1_000_000
"""Variants this close may tag the same haplotype."""
_RIVALS, _MOST_CHALLENGED = 5, 50
"""So many nearby variants are tried as the explanation of each of so many clumps."""


def _cell_risks(planes: Array, sets: Indices, odds: Floats, logits: Floats) -> Floats:
    """Return [kind, set, cell] sums of risk, of its variance and of log(1 + odds)."""
    sums, factors = np.empty((3, *logits.shape)), np.exp(logits.clip(-100, 100))
    run_on_rows(sum_cell_risks, len(sets), planes, sets, odds, factors, sums, least=32)
    return sums


def _misfits(
    planes: Array, sets: Indices, odds: Floats, tables: Floats, designs: Iterable[Floats]
) -> Iterator[Floats]:
    """Fit [cell, column] designs to each set, with each person's odds as the offset.

    Yields the deviances, less a constant, and then Pearson's statistics of the cells.
    """
    cases, people = tables[:, 1], tables.sum(axis=1)
    latest = _cell_risks(planes, sets, odds, np.zeros(cases.shape))
    usual = special.logit((latest[0] / people.clip(1)).clip(1e-9, 1 - 1e-9))

    def moments(active: Indices, logits: Floats) -> tuple[Floats, Floats]:
        latest[:, active] = _cell_risks(planes, sets[active], odds, logits)
        return latest[0, active], latest[1, active]

    for design in designs:
        stacked = np.broadcast_to(design, (len(sets), *design.shape))
        # Giving all in a cell their mean risk costs no pass over the people, and comes close.
        start = fit_binomial(stacked, cases, people, np.zeros(0), usual)[0].coefficients
        logits = newton(stacked, cases, start, moments).logits
        expected, variances, logs = latest
        terms = [2 * (logs - cases * logits), (cases - expected) ** 2 / (variances + 1e-9)]
        yield np.sum(terms, axis=2)


def _designs(statistic: str, order: int) -> tuple[Floats, Floats]:
    """Return the smaller and the full model that a statistic compares."""
    cells = 3**order
    return lower_terms(cells) if statistic == "interaction" else np.ones((cells, 1)), np.eye(cells)


def _refit_block(features: Features, null: NullModel, sets: Indices, statistic: str) -> Floats:
    designs, inside = _designs(statistic, sets.shape[1]), null.taking_part
    if not null.outcome.binary:
        counts, sums = features.cell_sums(sets, inside, null.residuals)
        within = null.deviance - (sums**2 / counts.clip(1)).sum(axis=1)
        smaller = np.broadcast_to(designs[0], (len(sets), *designs[0].shape))
        between, added = fit_linear(smaller, sums, counts)[1], len(designs[1]) - smaller.shape[2]
        columns = null.design.shape[1] + smaller.shape[2] - 1
        return null.outcome.likelihood_ratio(within + between, within, inside.sum(), columns, added)
    tables = tables_of(features.planes, null.labels, inside, sets)
    if null.is_constant:
        return STATISTICS[statistic](tables)
    odds, words = np.exp(null.predictor.clip(-30, 30)) * inside, wide(features.planes)
    odds = np.pad(odds, (0, 64 * words.shape[2] - len(odds)))
    (smaller, pearson), (full, _) = _misfits(words, sets, odds, tables, designs)
    return np.asarray((smaller - full).clip(0, pearson if sets.shape[1] == 3 else None))


def refit_sets(
    features: Features, adjustments: list[Adjustment], sets: Indices, statistic: str
) -> Floats:
    """Return the `STATISTICS` of [set, member] variants, counted afresh; the least of any scale."""
    statistics, order = np.empty(len(sets)), sets.shape[1]
    with progress.stage("Refitting the best") as update:
        for block in blocks(len(sets), max(1000, features.samples // 4) * (order - 1) ** 2):
            some = np.ascontiguousarray(sets[block], np.int64)
            by_scale = [
                _refit_block(features, each.whole, some, statistic) / each.set_correction
                for each in adjustments
            ]
            statistics[block] = np.min(by_scale, axis=0)
            update(block.stop, len(sets))
    return statistics.round(6)


def clumps(features: Features, sets: Indices) -> Indices:
    """Number ranked sets from 1. One in LD with each variant of a better set takes its number.

    Past `MOST_LOCI` clumps, the sets that are left get 0.
    """
    numbers, waiting = np.zeros(len(sets), np.int64), np.arange(len(sets))
    variants, places = np.unique(sets, return_inverse=True)
    members = range(sets.shape[1])
    for number in range(1, MOST_LOCI + 1):
        if not len(waiting):
            break
        linked = (features.r2(variants, sets[waiting[0]]) > PRUNED_R2)[places[waiting]]
        turns = np.array(list(itertools.permutations(members)))
        joins = np.asarray(np.any(linked[:, members, turns].all(axis=2), axis=1))
        joins[0] = True
        numbers[waiting[joins]], waiting = number, waiting[~joins]
    return numbers


def _rivals(study: Study, tests: SingleTests, members: Indices, order: Indices) -> Indices:
    """Return the variants near any of a set that are most strongly associated alone."""
    variants = study.cohort.variants
    near = np.zeros(len(variants), bool)
    for member in members[members < len(variants)]:
        place = int(np.flatnonzero(order == member)[0])
        near[order[max(0, place - WINDOW) : place + WINDOW + 1]] = True
        if variants.positions[member] > 0:
            close = np.flatnonzero(
                abs(variants.positions - variants.positions[member]) <= CLOSE_BASES
            )
            near[close[variants.chromosomes[close] == variants.chromosomes[member]]] = True
    near[members[members < len(variants)]] = False
    candidates = np.flatnonzero(near & tests.usable)
    return candidates[np.argsort(-tests.trend[candidates], kind="stable")[:_RIVALS]]


def explaining_variants(study: Study, tests: SingleTests, sets: Indices) -> Indices:
    """Return a nearby variant whose main effect takes most of each set's interaction, or -1."""
    null, order = tests.adjustment.whole, study.cohort.variants.genome_order()
    found = np.full(len(sets), -1)
    for at, members in enumerate(sets[:_MOST_CHALLENGED]):
        if not len(rivals := _rivals(study, tests, members, order)):
            continue
        cells, gains = study.members.cells(members[None])[0], []
        # The first fit has a column of zeros in the place of a rival.
        for rival in np.zeros(len(cells)), *study.features.calls(rivals).T:
            smaller, full = (
                null.extended(np.c_[each[cells], rival])
                for each in _designs("interaction", len(members))
            )
            gains.append(smaller.deviance - full.deviance)
        if min(gains[1:]) < gains[0] / 2:
            found[at] = rivals[np.argmin(gains[1:])]
    return found
