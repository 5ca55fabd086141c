"""An explanation in a clinician's terms: contributions, subgroups and their ranges."""

import math

import numpy as np
import pandas as pd

from gpuga.cohort.cohort import SMALLEST_GROUP, People
from gpuga.cohort.planes import Floats, Status
from gpuga.results.records import Contribution, Range, Subgroup
from gpuga.subgroups.columns import CATEGORY, MEASUREMENT, SNP, Column
from gpuga.subgroups.explainer import Explainer
from gpuga.subgroups.reference import standard_deviation
from gpuga.validation.explanation import Explanation

_DISTINCTIVE = 0.3


def by_person(people: People, values: dict[str, object]) -> pd.DataFrame:
    """Return a table of each person's ids and some values. Without families, FID repeats IID."""
    ids = pd.DataFrame(
        {"FID": people.iids if people.fids is None else people.fids, "IID": people.iids}
    )
    return pd.concat([ids, pd.DataFrame(values)], axis=1)


def _spelled(column: Column, value: float | str) -> str:
    return value if isinstance(value, str) else column.spelled(value)


def reference_table(model: Explainer, columns: list[Column]) -> pd.DataFrame:
    """Return each marker's reference."""
    rows = [
        (
            scorer.name,
            scorer.kind,
            _spelled(column, scorer.reference),
            scorer.spread,
            _spelled(column, scorer.fill),
        )
        for scorer, column in zip(model.scorers, columns, strict=True)
    ]
    return pd.DataFrame(
        rows, columns=["marker", "kind", "reference", "unit", "missing_value_filled_with"]
    )


def contributions(found: Explanation, columns: list[Column]) -> list[Contribution]:
    """Return each marker's contribution, strongest first."""
    model, listed = found.final.model, []
    for at, (scorer, slope, column) in enumerate(
        zip(model.scorers, model.slopes(), columns, strict=True)
    ):
        levels = (
            dict(zip(scorer.levels, slope.tolist(), strict=True))
            if scorer.kind == CATEGORY and scorer.table is None
            else None
        )
        weight = max(slope.tolist(), key=abs, default=0.0)
        reference = _spelled(column, scorer.reference)
        listed.append(
            Contribution(
                scorer.name,
                weight,
                float(found.final.importance[at]),
                scorer.kind,
                reference,
                float(found.spread[at]),
                levels,
                column.counted or None,
            )
        )
    return sorted(listed, key=lambda each: -abs(each.contribution))


def _rounded_outward(low: float, high: float, spread: float) -> tuple[float, float]:
    """Widen a range to round numbers, so that neither end is a person's own value."""
    step = 10.0 ** math.floor(math.log10(spread))
    ends = math.floor(low / step) * step, math.ceil(high / step) * step
    return float(f"{ends[0]:.12g}"), float(f"{ends[1]:.12g}")


def _range(column: Column, members: Floats) -> tuple[Range, str, float]:
    """Return a marker's range in a subgroup, a phrase for it, and how unusual it is."""
    everyone, members = column.values[~np.isnan(column.values)], members[~np.isnan(members)]
    if not len(members):
        return Range("not recorded"), "", 0.0
    if len(members) < SMALLEST_GROUP:
        return Range("too few people to show"), "", 0.0
    if column.kind == MEASUREMENT and len(np.unique(everyone[:5000])) > 5:
        lower, upper = np.quantile(members, [0.25, 0.75], method="nearest").tolist()
        low, high = _rounded_outward(members.min(), members.max(), standard_deviation(everyone))
        shift = float(members.mean() - everyone.mean()) / (standard_deviation(everyone) or 1)
        phrase = (
            f"{'higher' if shift > 0 else 'lower'} {column.name} (half have {lower:.4g} to "
            f"{upper:.4g})"
        )
        return (
            Range(f"{low:.4g} to {high:.4g} (half have {lower:.4g} to {upper:.4g})", low, high),
            phrase,
            abs(shift),
        )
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
    return (
        Range(
            words + (", and rarer values" if len(listed) > 6 or not common.all() else ""),
            ends[0],
            ends[1],
            listed,
        ),
        phrase,
        float(excess[telling]),
    )


def subgroups(
    found: Explanation, columns: list[Column], status: Status, inside: Floats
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
                leaf.name,
                leaf.path,
                len(members),
                leaf.label,
                "case" if leaf.risk > 0.5 else "control",
                max(leaf.risk, 1 - leaf.risk),
                found.held_out_purity[at],
                float(status[members].mean()),
                {name: each[0] for name, each in ranges.items()},
                ", ".join(each[1] for each in telling) or "no one marker sets it apart",
            )
        )
    return described


def leading_contributions(model: Explainer, scores: Floats) -> list[str]:
    """Return each person's three largest contributions, in words."""
    terms = model.contributions(scores)
    leading = np.argsort(-abs(terms), axis=1, kind="stable")[:, :3].tolist()
    return [
        "; ".join(f"{model.scorers[at].name} {row[at]:+.2f}" for at in best if row[at])
        for row, best in zip(terms.tolist(), leading, strict=True)
    ]
