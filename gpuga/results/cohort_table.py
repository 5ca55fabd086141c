"""`cohort.tsv`: the table of the people with which a paper begins."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from gpuga.arrays import Flags, Floats, Texts
from gpuga.io.tables.cells import as_labels, as_numbers
from gpuga.notes import SMALLEST_GROUP
from gpuga.prepare.study import Study

_MOST_LABELS = 12
_TOO_FEW = f"under {SMALLEST_GROUP}"


def _count(flags: Flags) -> str:
    count = int(flags.sum())
    return _TOO_FEW if 0 < count < SMALLEST_GROUP else f"{count:,} ({flags.mean():.1%})"


def _mean(amounts: Floats) -> str:
    known = amounts[~np.isnan(amounts)]
    return f"{known.mean():.4g} ({known.std(ddof=1):.3g})" if len(known) >= SMALLEST_GROUP else ""


def _rows_of_labels(name: str, labels: Texts, groups: list[Flags]) -> Iterator[list[str]]:
    counts = Counter(labels[labels != ""]).most_common(_MOST_LABELS)
    named = sorted(label for label, count in counts if count >= SMALLEST_GROUP)
    by_row = {f"{name}: {label}": labels == label for label in named}
    by_row[f"{name}, other"] = ~np.isin(labels, [*named, ""])
    by_row[f"{name}, missing"] = labels == ""
    for heading, flags in by_row.items():
        if flags.any():
            yield [heading, *(_count(flags[each]) for each in groups)]


def cohort_table(study: Study) -> pd.DataFrame:
    """Describe the trait, covariates and exposures, in cases and controls or else in everyone."""
    cohort, families = study.cohort, study.confounders.families
    groups = {"cases": cohort.status == 1, "controls": cohort.status == 0}
    if cohort.trait is not None:
        groups = {"everyone": np.ones(len(families), bool)}
    members = list(groups.values())
    rows = [["People", *(f"{each.sum():,}" for each in members)]]
    if (related := np.bincount(families)[families] > 1).any():
        rows.append(["In a family or group", *(_count(related[each]) for each in members)])
    if cohort.trait is not None:
        rows.append(["The trait as analysed, mean (SD)", _mean(cohort.trait.values)])
    by_name: dict[str, tuple[str, Texts]] = {}
    for name, cells in study.cells.items():
        by_name.setdefault(name.lower(), (name, cells))  # X can bring a second column of sex
    for name, cells in by_name.values():
        labels, amounts = as_labels(cells), as_numbers(cells)
        if name in study.confounders.categorical or len(set(amounts[~np.isnan(amounts)])) <= 2:
            rows += _rows_of_labels(name, labels, members)
        else:
            rows.append([f"{name}, mean (SD)", *(_mean(amounts[each]) for each in members)])
    return pd.DataFrame(rows, columns=["characteristic", *groups], dtype=object)
