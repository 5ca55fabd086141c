"""The statistics that `scan` lists: each set's table, with the null model as an offset."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import special

from gpuga import progress
from gpuga.arrays import Floats, Indices, blocks
from gpuga.genotypes import Features
from gpuga.stats.case_control import CaseControl
from gpuga.stats.interactions import tables_of
from gpuga.stats.null_model import NullModel
from gpuga.stats.solver import fit_rows, newton
from gpuga.stats.tables import STATISTICS, degrees_of_freedom, lower_terms


def _cell_risks(features: Features, sets: Indices, odds: Floats, logits: Floats) -> Floats:
    """Return [kind, set, cell] sums of risk, of its variance and of log(1 + odds)."""
    return features.cell_risks(sets, odds, np.exp(logits.clip(-100, 100)))


def _misfits(
    features: Features, sets: Indices, odds: Floats, tables: Floats, designs: Iterable[Floats]
) -> Iterator[Floats]:
    """Fit [cell, column] designs to each set, with each person's odds as the offset.

    Yields the deviances, less a constant, and then Pearson's statistics of the cells.
    """
    cases, people = tables[:, 1], tables.sum(axis=1)
    latest = _cell_risks(features, sets, odds, np.zeros(cases.shape))
    tried = np.zeros(cases.shape)
    usual = special.logit((latest[0] / people.clip(1)).clip(1e-9, 1 - 1e-9))

    def moments(active: Indices, logits: Floats) -> tuple[Floats, Floats]:
        tried[active] = logits
        latest[:, active] = _cell_risks(features, sets[active], odds, logits)
        return latest[0, active], latest[1, active]

    for design in designs:
        stacked = np.broadcast_to(design, (len(sets), *design.shape))
        # Giving all in a cell their mean risk costs no pass over the people, and comes close.
        rows = stacked, cases / people.clip(1), people
        start = fit_rows(CaseControl, *rows, np.zeros(0), offsets=usual)[0].coefficients
        newton(CaseControl, stacked, cases, moments, start)
        expected, variances, logs = latest
        terms = [2 * (logs - cases * tried), (cases - expected) ** 2 / (variances + 1e-9)]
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
        between = fit_rows(type(null.outcome), smaller, sums / counts.clip(1), counts, np.zeros(0))[
            1
        ]
        added = degrees_of_freedom(statistic, features.shares[sets])
        columns = null.design.shape[1] + degrees_of_freedom("joint", features.shares[sets]) - added
        return null.outcome.likelihood_ratio(within + between, within, inside.sum(), columns, added)
    tables = tables_of(features, null.labels, inside, sets)
    if null.is_constant:
        return STATISTICS[statistic](tables)
    odds = np.exp(null.predictor.clip(-30, 30)) * inside
    (smaller, pearson), (full, _) = _misfits(features, sets, odds, tables, designs)
    return np.asarray((smaller - full).clip(0, pearson if sets.shape[1] == 3 else None))


def refit_sets(features: Features, null: NullModel, sets: Indices, statistic: str) -> Floats:
    """Return the `STATISTICS` of [set, member] variants, counted afresh; the least of any scale."""
    statistics, order = np.empty(len(sets)), sets.shape[1]
    with progress.stage("Refitting the best") as update:
        for block in blocks(len(sets), max(1000, features.samples // 4) * (order - 1) ** 2):
            some = np.ascontiguousarray(sets[block], np.int64)
            by_scale = [
                _refit_block(features, each.whole, some, statistic) / each.whole.correction
                for each in null.scales
            ]
            statistics[block] = np.min(by_scale, axis=0)
            update(block.stop, len(sets))
    return statistics.round(6)
