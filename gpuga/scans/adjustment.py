"""What tests allow for: the null model, any polygenic background, and what relatives share."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gpuga import progress
from gpuga.prepare.ancestry import USUAL_COMPONENTS
from gpuga.prepare.polygenic import LEAST_VARIANTS, Background
from gpuga.prepare.study import Study
from gpuga.stats.null_model import NullModel
from gpuga.stats.score_tests import ADDITIVE, from_scores, inflation

NEGLIGIBLE_INFLATION = 1.05
_POPULATION = 3.0
"""Among ten or more components, one this many times as strong as the last is a population."""


def _background_of(study: Study, null: NullModel, design_effect: float) -> Background | None:
    """Fit a polygenic background, if relatives or inflation call for one and variants allow it."""
    planes = study.unlinked.planes
    if len(planes) < LEAST_VARIANTS:
        return None
    measured = inflation(from_scores(*null.scores(planes, null.residuals), ADDITIVE).trend)
    # The median of m statistics has a standard error of 2.33 / sqrt(m) of itself.
    by_chance = max(NEGLIGIBLE_INFLATION, 1 + 2 * 2.33 / np.sqrt(len(planes)))
    if design_effect <= NEGLIGIBLE_INFLATION and measured <= by_chance:
        return None
    with progress.stage("Fitting a polygenic background"):
        background = Background.fit(null, study.unlinked)
        if (
            background is None
            or not study.components
            or len(study.components.strengths) < USUAL_COMPONENTS
        ):
            return background
        # Components that are no stronger than the rest are kinship, which the background holds.
        strengths, names = study.components.strengths, np.array(study.components.names)
        kinship = frozenset(names[strengths < _POPULATION * strengths[-1]].tolist())
        fixed = {
            name: each for name, each in study.confounders.numeric.items() if name not in kinship
        }
        lighter = NullModel.fit(
            replace(study.confounders, numeric=fixed), null.outcome, null.inside
        )
        lighter = replace(lighter.scales[-1], unit=lighter.scales[-1].unit * null.unit)
        return Background.fit(lighter, study.unlinked) or background


@dataclass(frozen=True, eq=False)
class Adjustment:
    """One scale's null model and background. Statistics are divided by `correction`."""

    null: NullModel
    background: Background | None
    correction: float

    @classmethod
    def of(cls, study: Study, null: NullModel) -> "Adjustment":
        """Add what the cohort's relatives call for."""
        correction = study.confounders.design_effect(null.residuals)
        if not (background := _background_of(study, null, correction)):
            return cls(null, None, correction)
        # Few variants measure kinship too roughly to take all of a family's resemblance.
        left = study.confounders.design_effect(background.whole.residuals)
        return cls(background.null, background, left)

    @property
    def whole(self) -> NullModel:
        """What sets are tested against: the null model with the whole background as its offset."""
        return self.background.whole if self.background else self.null

    @cached_property
    def set_correction(self) -> float:
        """What the statistics of sets are divided by."""
        if self.background is None or not self.null.outcome.binary:
            return self.correction
        # The background was fitted on these people, so they vary less about it than by chance.
        dispersion = (self.whole.residuals**2).sum() / (self.whole.deviations**2).sum()
        return float(dispersion * self.correction)
