"""Which variants can be tested: those whose calls are neither missing nor uncertain by status."""

import numpy as np
from scipy import special

from gpuga.arrays import Flags, Floats, Texts
from gpuga.errors import InputError
from gpuga.genotypes import Calls, Features, Gaps
from gpuga.prepare.study import Study
from gpuga.settings import Covariates
from gpuga.stats.case_control import CaseControl
from gpuga.stats.null_model import NullModel
from gpuga.stats.tables import association


def differential_missingness(gaps: Gaps, outcome: CaseControl, weights: Floats) -> Floats:
    """Return the p-value of a difference between cases' and controls' shares of missing calls.

    Under overlap weights, a difference that a covariate explains does not count.
    """
    by_class = outcome.class_weights(weights)
    missing = gaps.sums(by_class)
    tables = np.stack([by_class.sum(axis=1) - missing, missing], axis=2).round(6)
    return np.asarray(special.chdtrc(1, association(tables)))


def differential_quality(
    calls: Calls, filled: Features, outcome: CaseControl, weights: Floats
) -> Floats:
    """Return the p-value of a difference in the share of uncertain calls, given the genotype.

    A true effect also makes a difference, but one that is small beside the association. That
    gets a p-value of 1.
    """
    sure, unsure = calls.counts_by_certainty(filled, outcome.class_weights(weights))
    by_genotype = association(sure + unsure)
    beyond = association(np.concatenate([sure, unsure], axis=2)) - by_genotype
    return np.where(2 * beyond > by_genotype, special.chdtrc(3, beyond.clip(0)), 1)


def exclusions(study: Study, null: NullModel, settings: Covariates) -> Texts:
    """Return why each variant cannot be tested, or nothing if it can."""
    reasons, calls = np.full(len(study.features), "", object), study.cohort.calls
    classes, least = (null.labels, null.weights), settings.missingness_p
    if calls.imputed:
        differs = differential_quality(calls, study.features, *classes) < least
        reasons[differs] = "imputation quality differs by status"
    if len(calls.gaps.people):
        differs = differential_missingness(calls.gaps, *classes) < least
        reasons[differs] = "missingness differs by status"
    return reasons


def usable_variants(study: Study, null: NullModel, settings: Covariates) -> Flags:
    """Flag the variants whose calls are neither missing nor uncertain by status."""
    usable = np.asarray(exclusions(study, null, settings) == "")
    if not usable.any():
        raise InputError(
            "Every variant's share of missing or uncertain calls differs by status, which "
            "would pass for a signal. Drop poorly called people with qc.mind, or set "
            "covariates.missingness_p=0 to go on without that protection."
        )
    return usable
