"""The descriptive figures of a result that depend on the kind of outcome."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from gpuga.arrays import Flags, Floats
from gpuga.stats.case_control import CaseControl
from gpuga.stats.figures import Z
from gpuga.stats.null_model import NullModel
from gpuga.stats.outcome import Outcome
from gpuga.stats.split import Split
from gpuga.stats.trait import Trait

BINARY, QUANTITATIVE, RANK_NORMAL = "binary", "quantitative", "rank_normal"


def scale_of(outcome: Outcome) -> str:
    """Name the scale that a model of the outcome predicts on."""
    if not isinstance(outcome, Trait):
        return BINARY
    return RANK_NORMAL if outcome.transform == RANK_NORMAL else QUANTITATIVE


def read_with(outcome: Outcome) -> dict[str, str]:
    """Return the settings that changed the outcome's values as they were read."""
    return {"pheno.transform": outcome.transform} if isinstance(outcome, Trait) else {}


def is_piled(null: NullModel) -> bool:
    """Say whether a trait is tested as a status, since most people share one value."""
    return null.on_own_scale is not None and null.outcome.binary


def log_odds(outcome: Outcome) -> float | None:
    """Return the log odds of being a case, or None for a trait."""
    return float(special.logit(outcome.values.mean())) if outcome.binary else None


class ClassSizes(NamedTuple):
    """The cases and controls, and how many they count for once weighted. A trait has none."""

    cases: int | None = None
    controls: int | None = None
    effective_controls: float | None = None
    effective_cases: float | None = None


def class_sizes(outcome: Outcome, weights: Floats) -> ClassSizes:
    """Count the classes."""
    if not isinstance(outcome, CaseControl):
        return ClassSizes()
    return ClassSizes(outcome.cases, outcome.controls, *outcome.effective_sizes(weights))


def classifier_split(null: NullModel, key: tuple[int, ...]) -> Split | None:
    """Return a null model's people as a classifier's training set, or None for a trait."""
    return (
        Split.unfolded(null.labels, null.weights, key) if null.scales[-1].outcome.binary else None
    )


def reported_effects(outcome: Outcome, beta: Any, se: Any) -> Floats:
    """Return the odds ratios, which are NaN for a trait, and the ends of the 95% intervals.

    An interval is that of the odds ratio, or else of `beta`.
    """
    effects = np.array([beta, beta - Z * se, beta + Z * se])
    if outcome.binary:
        return np.exp(effects.clip(-700, 700))
    effects[0] = np.nan
    return effects


def class_counts(outcome: Outcome, people: Flags) -> tuple[int, int] | tuple[None, None]:
    """Count the cases and the controls among some people. A trait has neither."""
    cases = int(np.count_nonzero(outcome.values[people]))
    return (cases, int(people.sum()) - cases) if outcome.binary else (None, None)


def trait_mean(outcome: Outcome, people: Flags) -> float | None:
    """Return some people's mean, or None for a status, which their counts describe."""
    return None if outcome.binary else float(outcome.values[people].mean())


def interval_of_mean(outcome: Outcome) -> list[float]:
    """Return the 95% interval of the mean. That of a share of cases is Wilson's."""
    count, centre = len(outcome), float(outcome.values.mean())
    half = Z * float(outcome.values.std(ddof=1)) / count**0.5
    if outcome.binary:
        half = Z * (count * centre * (1 - centre) + Z**2 / 4) ** 0.5 / (count + Z**2)
        centre = (centre * count + Z**2 / 2) / (count + Z**2)
    return [centre - half, centre + half]


def class_frequencies(outcome: Outcome, counts: Floats) -> Floats:
    """Return [variant, class] allele frequencies of [variant, class, genotype] counts.

    They are NaN for a trait, whose halves are no classes.
    """
    called = counts.sum(axis=2)
    return counts @ [0, 0.5, 1] / np.where((called > 0) & outcome.binary, called, np.nan)


def unselected_counts(outcome: Outcome, counts: Floats) -> Floats:
    """Return those counts in the people who stand for the population: any controls, or everyone."""
    return counts[:, 0] if outcome.binary else counts.sum(axis=1)
