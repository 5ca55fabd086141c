"""The single-variant tests that a result reports: each variant's row, and the loci."""

from collections.abc import Sequence

from gpuga.arrays import Flags
from gpuga.prepare.study import Study
from gpuga.stats.association import ALPHA, SingleTests, rank_variants, with_exact_fits
from gpuga.stats.null_model import NullModel


def ranked_variants(study: Study, null: NullModel, usable: Flags, test: str) -> SingleTests:
    """Give every variant a score test."""
    return rank_variants(null, study.features, usable, ALPHA / max(1, int(usable.sum())), test)


def fitted_variants(
    study: Study, ranked: SingleTests, markers: Sequence[int] = (), table: bool = True
) -> SingleTests:
    """Fit the `markers` exactly and, for a `table`, all that it or `loci` could report."""
    return with_exact_fits(ranked, study.features, study.cohort.calls, markers, table)
