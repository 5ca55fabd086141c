"""A quantitative trait."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import special

from gpuga.arrays import Floats
from gpuga.errors import InputError
from gpuga.notes import Notes
from gpuga.stats.case_control import CaseControl
from gpuga.stats.outcome import Outcome

MOST_CATEGORIES = 10
"""Numbers with more distinct values than this are taken for a quantitative trait."""
HALVES = "people with low values", "people with high values"
_SIZES = 1e-100, 1e100
"""Outside this range of spreads, sums of squares overflow or vanish."""
_FENCE = 2
"""An outlier lies beyond the 1st or 99th percentile by so many times the distance between them."""


def rank_normal(values: Floats) -> Floats:
    """Return the normal quantiles of the values' ranks (Blom 1958). Ties share their mean rank."""
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = (counts.cumsum() - (counts - 1) / 2)[place]
    return np.asarray(special.ndtri((ranks - 3 / 8) / (len(values) + 1 / 4)))


@dataclass(frozen=True, eq=False)
class Trait(Outcome):
    """Each person's value, and the `pheno.transform` that it was read with."""

    transform: str = "none"
    binary: ClassVar[bool] = False
    regression: ClassVar[str] = "linear_regression"
    longest_step: ClassVar[float] = np.inf

    @classmethod
    def read(cls, values: Floats, transform: str, notes: Notes) -> "Trait":
        """Transform finite values. By default that only pulls in the wildest outliers."""
        if transform == "rank_normal":
            notes.add("The trait is replaced by the normal quantiles of its ranks.")
            return cls(rank_normal(values), transform)
        low = np.quantile(values, 0.01, method="higher")
        high = np.quantile(values, 0.99, method="lower")
        kept = values.clip(low - _FENCE * (high - low), high + _FENCE * (high - low))
        if transform == "none" or low == high:
            return cls(values, transform)
        if outliers := np.count_nonzero(kept != values):
            notes.add(
                f"Outliers of the trait: pulled {outliers:,} in to the range {kept.min():.4g} to "
                f"{kept.max():.4g}. Check them; pheno.transform=none keeps them as they are."
            )
        return cls(kept, transform)

    def halves(self) -> CaseControl:
        """Return the outcome in which those above the median are the cases."""
        median = np.median(self.values)
        above = self.values > median if self.values.max() > median else self.values == median
        return CaseControl(above.astype(np.int8), HALVES)

    def check_varies(self, label: str) -> None:
        """Refuse a trait that everyone shares, or whose spread no arithmetic can hold."""
        if len(self) < 2 or self.values.min() == self.values.max():
            raise InputError(f"The trait does not vary in {label}. Check pheno.column.")
        if not _SIZES[0] < self.values.max() / 2 - self.values.min() / 2 < _SIZES[1]:
            raise InputError(
                f"The trait runs from {self.values.min():.3g} to {self.values.max():.3g} in "
                f"{label}, which is too wide or too narrow to compute with. Give it in other "
                "units, so that it spans between 1e-100 and 1e100."
            )

    @staticmethod
    def link(means: Floats) -> Floats:
        """See `Outcome.link`."""
        return means

    @staticmethod
    def moments(predictor: Floats) -> tuple[Floats, Floats]:
        """See `Outcome.moments`. The variance is taken as 1."""
        return predictor, np.ones(predictor.shape)

    @staticmethod
    def deviances(values: NDArray[Any], predictor: Floats) -> Floats:
        """See `Outcome.deviances`."""
        return (values - predictor) ** 2

    @staticmethod
    def dispersion(deviance: Any, freedom: Any) -> Any:
        """See `Outcome.dispersion`."""
        return deviance / np.maximum(freedom, 1)

    @staticmethod
    def steepening(explained: float) -> float:
        """See `Outcome.steepening`. A trait's model is least squares itself."""
        return 1.0

    @staticmethod
    def flattening(left_out: float) -> float:
        """See `Outcome.flattening`. What is left out of a linear model changes no effect."""
        return 1.0

    @staticmethod
    def likelihood_ratio(
        smaller: Any, larger: Any, people: Any, columns: Any, added: Any
    ) -> Floats:
        """See `Outcome.likelihood_ratio`. Bartlett's factor gives it the p-value of the F test."""
        gain = np.log(np.maximum(smaller, 1e-300) / np.maximum(larger, 1e-12 * smaller + 1e-300))
        return np.asarray(np.maximum(people - columns - added / 2 - 1, 0) * np.maximum(gain, 0))
