"""Each variant alone, and the loci: the steps that `scan` and both searches share."""

from collections.abc import Sequence
from dataclasses import replace

from gpuga.arrays import Flags
from gpuga.prepare.study import Study
from gpuga.settings import Covariates
from gpuga.stats.association import ALPHA, SingleTests, rank_variants, with_exact_fits
from gpuga.stats.heritability import Variances
from gpuga.stats.null_model import NullModel
from gpuga.stats.polygenic import GenomeFits


class Backgrounds:
    """The whole-genome fits of some training sets, on a backend.

    Attributes:
        own: on the variants that are analysed, for prediction.
    """

    def __init__(self, study: Study, settings: Covariates, backend: str) -> None:
        self._study, self._setting = study, settings.polygenic
        self.own = self._whole = GenomeFits(
            replace(study.genome, backend=backend), study.confounders
        )
        if study.whole_genome is not study.genome:
            self._whole = GenomeFits(
                replace(study.whole_genome, backend=backend), study.confounders
            )

    def heritability(self, plain: NullModel, usable: Flags) -> Variances:
        """Return the variances that are reported of a null model, on the outcome's own scale."""
        study, fits = self._study, self.own
        if study.dense_genome is not study.genome:
            genome = replace(study.dense_genome, backend=fits.genome.backend)
            fits = GenomeFits(genome, study.confounders)
        return fits.variances({plain.scales[-1]: usable})[0]

    def added_to(self, plain: dict[NullModel, Flags]) -> list[NullModel]:
        """Allow for relatives and the genome in null models, given their usable variants."""
        study, is_own = self._study, self._whole is self.own
        nulls = {null: usable if is_own else None for null, usable in plain.items()}
        return self._whole.with_backgrounds(
            nulls, study.cohort.variants, study.unlinked, self._setting
        )


def ranked_variants(study: Study, null: NullModel, usable: Flags, test: str) -> SingleTests:
    """Give every variant a score test, with a threshold that allows for LD."""
    threshold = ALPHA / max(1.0, usable.sum() * study.independent_shares.alone)
    if study.by_transmission:
        own = study.transmissions.among(null, study.cohort.response)
        return own.ranked(null, study.features, usable, threshold, test)
    return rank_variants(null, study.features, usable, threshold, test)


def fitted_variants(
    study: Study, ranked: SingleTests, markers: Sequence[int] = (), table: bool = True
) -> SingleTests:
    """Fit the `markers` exactly and, for a `table`, all that it or `loci` could report."""
    if study.by_transmission:
        return ranked
    calls = study.features if study.by_map else study.cohort.calls  # a cross's fits take everyone
    return with_exact_fits(ranked, study.features, calls, markers, table)
