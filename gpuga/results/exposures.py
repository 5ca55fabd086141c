"""Variants by exposures, as papers report them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from gpuga import progress
from gpuga.prepare.study import Study
from gpuga.stats.association import SingleTests
from gpuga.stats.descriptive import reported_effects
from gpuga.stats.rough_tests import product_log_p
from gpuga.stats.strata import modification, strata, with_calls

_SMALL_PANEL, _BEST = 300, 100
"""All of a small panel is listed; elsewhere, so many of the best by each of the two tests."""
_SHOWN = 10
_COLUMNS = (
    "variant exposure beta_interaction se_interaction p_interaction p_joint level n beta se "
    "odds_ratio ci_low ci_high"
).split()


def _listed(study: Study, tests: SingleTests, member: int) -> list[int]:
    rows = np.flatnonzero(tests.usable)
    if len(rows) <= _SMALL_PANEL:
        return list(rows.tolist())
    amounts = study.exposure_values(member)
    log_p = product_log_p(study.members, tests.null.whole, rows, amounts)
    rankings = log_p, log_p + tests.log_p[rows]
    return [row for each in rankings for row in rows[np.argsort(each, kind="stable")[:_BEST]]]


def _rows(study: Study, tests: SingleTests, row: int, member: int) -> Iterator[list[Any]]:
    coding = study.exposures[member - len(study.features)]
    values, levels = study.columns[coding], study.members.calls([member])[:, 0].astype(np.int64)
    called = (study.cohort.calls.unpacked([row])[0] >= 0) & ~np.isnan(values)
    model = with_calls(tests.null.scales[-1].around([row]), called)
    calls = study.features.dosages([row])[:, 0].astype(np.float64)
    exposure = coding.design(values)
    if coding.labels is None:
        exposure = coding.spread * exposure[:, :1]
    tested = modification(model, calls, exposure, levels)
    for level, people, beta, se in strata(model, calls, levels):
        effects = reported_effects(study.cohort.response, beta, se)
        names = study.sites.ids[[row, member]]
        yield [*names, *tested, coding.level_names()[level], people, beta, se, *effects]


def leading_exposures(table: pd.DataFrame) -> pd.DataFrame:
    """Return the rows that a report shows: those of the best pairs."""
    return table[table.groupby(["variant", "exposure"], sort=False).ngroup() < _SHOWN]


def exposure_tables(
    study: Study, tests: SingleTests, markers: list[int], only_markers: bool = False
) -> dict[str, pd.DataFrame]:
    """Return `exposures.tsv` by its name, if there are exposures. It always lists the `markers`."""
    if not study.exposures:
        return {}
    pairs = [
        (row, member)
        for member in range(len(study.features), len(study.members))
        for row in sorted({*markers, *([] if only_markers else _listed(study, tests, member))})
    ]
    rows: list[list[Any]] = []
    with progress.stage("Fitting variants by exposures") as update:
        for done, pair in enumerate(pairs):
            update(done, len(pairs))
            rows += _rows(study, tests, *pair)
    table = pd.DataFrame(rows, columns=_COLUMNS)
    return {"exposures": table.sort_values("p_interaction", kind="stable", ignore_index=True)}
