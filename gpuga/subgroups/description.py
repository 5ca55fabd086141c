"""An explanation in a clinician's terms: contributions, subgroups and their ranges."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gpuga.arrays import Floats
from gpuga.notes import SMALLEST_GROUP
from gpuga.stats.case_control import CaseControl
from gpuga.subgroups.columns import CATEGORY, MEASUREMENT, SNP, Column
from gpuga.subgroups.cross_validation import CrossValidated
from gpuga.subgroups.model import SubgroupModel
from gpuga.subgroups.reference import standard_deviation

_DISTINCTIVE = 0.3
"""A marker describes a subgroup if it is this many standard deviations from everyone's there."""


@dataclass(frozen=True)
class Contribution:
    """A marker's weight in the hyperplane, and that times its score's standard deviation."""

    marker: str
    weight: float
    contribution: float
    kind: str
    reference: str
    spread: float  # the contribution's standard deviation over folds
    levels: dict[str, float] | None = None  # a category's weight for each level
    counted: str | None = None  # the allele that a SNP's score counts


@dataclass(frozen=True)
class Range:
    """A marker's values within a subgroup, in their original units."""

    words: str
    low: float | None = None
    high: float | None = None
    shares: dict[str, float] | None = None  # of each value, where there are few


@dataclass(frozen=True)
class Subgroup:
    """A leaf of the repeated splitting. Purity weighs cases and controls equally."""

    name: str
    path: str  # the side of each hyperplane above it: + toward cases, - toward controls
    size: int
    label: str  # case, control or mixed
    leaning: str  # the class that purity is of
    purity: float
    held_out_purity: float | None
    case_fraction: float
    ranges: dict[str, Range]
    description: str


def _spelled(column: Column, value: float | str) -> str:
    return value if isinstance(value, str) else column.spelled(value)


def reference_table(model: SubgroupModel, columns: list[Column]) -> pd.DataFrame:
    """Return each marker's reference."""
    rows = []
    for scorer, column in zip(model.scorers, columns, strict=True):
        reference, fill = _spelled(column, scorer.reference), _spelled(column, scorer.fill)
        rows.append((scorer.name, scorer.kind, reference, scorer.spread, fill))
    return pd.DataFrame(
        rows, columns=["marker", "kind", "reference", "unit", "missing_value_filled_with"]
    )


def describe_contributions(found: CrossValidated, columns: list[Column]) -> list[Contribution]:
    """Return each marker's contribution, strongest first."""
    model, listed = found.final.model, []
    for at, (scorer, slope, column) in enumerate(
        zip(model.scorers, model.slopes(), columns, strict=True)
    ):
        levels = None
        if scorer.kind == CATEGORY and scorer.table is None:
            levels = dict(zip(scorer.levels, slope.tolist(), strict=True))
        weight = max(slope.tolist(), key=abs, default=0.0)
        reference = _spelled(column, scorer.reference)
        size, spread = float(found.final.importance[at]), float(found.spread[at])
        marker = Contribution(scorer.name, weight, size, scorer.kind, reference, spread, levels)
        listed.append(replace(marker, counted=column.counted or None))
    return sorted(listed, key=lambda each: -abs(each.contribution))


def _rounded_outward(low: float, high: float, spread: float) -> tuple[float, float]:
    """Widen a range to round numbers, so that neither end is a person's own value."""
    step = 10.0 ** math.floor(math.log10(spread))
    ends = math.floor(low / step) * step, math.ceil(high / step) * step
    return float(f"{ends[0]:.12g}"), float(f"{ends[1]:.12g}")


def _range(column: Column, members: Floats) -> tuple[Range, str, float]:
    """Return a marker's range in a subgroup, a phrase for it, and how unusual it is."""
    everyone, members = column.known, members[~np.isnan(members)]
    if not len(members):
        return Range("not recorded"), "", 0.0
    if len(members) < SMALLEST_GROUP:
        return Range("too few people to show"), "", 0.0
    if column.kind == MEASUREMENT and len(np.unique(everyone[:5000])) > 5:
        lower, upper = np.quantile(members, [0.25, 0.75], method="nearest").tolist()
        low, high = _rounded_outward(members.min(), members.max(), standard_deviation(everyone))
        shift = float(members.mean() - everyone.mean()) / (standard_deviation(everyone) or 1)
        direction = "higher" if shift > 0 else "lower"
        phrase = f"{direction} {column.name} (half have {lower:.4g} to {upper:.4g})"
        words = f"{low:.4g} to {high:.4g} (half have {lower:.4g} to {upper:.4g})"
        return Range(words, low, high), phrase, abs(shift)
    values, counts = np.unique(members, return_counts=True)
    if not (common := counts >= SMALLEST_GROUP).any():
        return Range("no value is common enough to show"), "", 0.0
    values, shares = values[common], counts[common] / len(members)
    usual = np.array([np.mean(everyone == value) for value in values])
    excess = (shares - usual) / np.sqrt(usual * (1 - usual)).clip(0.2)
    order = np.argsort(-shares, kind="stable")
    telling = int(excess.argmax())
    listed = {column.spelled(values[at]): float(shares[at]) for at in order}
    words = ", ".join(f"{value} ({share:.0%})" for value, share in list(listed.items())[:6])
    ends: tuple[float, float] | tuple[None, None] = None, None
    if column.kind == SNP:
        ends = float(members.min()), float(members.max())
    elif column.kind == MEASUREMENT:
        ends = _rounded_outward(members.min(), members.max(), standard_deviation(everyone))
    phrase = f"{column.name} is {column.spelled(values[telling])} in {shares[telling]:.0%}"
    if len(listed) > 6 or not common.all():
        words += ", and rarer values"
    return Range(words, ends[0], ends[1], listed), phrase, float(excess[telling])


def describe_subgroups(
    found: CrossValidated, columns: list[Column], outcome: CaseControl, inside: Floats
) -> list[Subgroup]:
    """Describe each subgroup of the people with weight, from the highest risk down."""
    described = []
    for at, leaf in enumerate(found.final.model.leaves):
        members = np.flatnonzero((found.final.leaves == at) & (inside > 0))
        ranges = {column.name: _range(column, column.values[members]) for column in columns}
        telling = sorted(
            (each for each in ranges.values() if each[2] >= _DISTINCTIVE), key=lambda each: -each[2]
        )[:3]
        described.append(
            Subgroup(
                name=leaf.name,
                path=leaf.path,
                size=len(members),
                label=leaf.label,
                leaning=leaf.leaning,
                purity=max(leaf.risk, 1 - leaf.risk),
                held_out_purity=found.held_out_purity[at],
                case_fraction=outcome[members].cases / len(members),
                ranges={name: each[0] for name, each in ranges.items()},
                description=", ".join(each[1] for each in telling) or "no one marker sets it apart",
            )
        )
    return described


def leading_contributions(model: SubgroupModel, scores: Floats) -> list[str]:
    """Return each person's three largest contributions, in words."""
    terms = model.contributions(scores)
    leading = np.argsort(-abs(terms), axis=1, kind="stable")[:, :3].tolist()
    return [
        "; ".join(f"{model.scorers[at].name} {row[at]:+.2f}" for at in best if row[at])
        for row, best in zip(terms.tolist(), leading, strict=True)
    ]
