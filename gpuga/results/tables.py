"""The tables of variants, pairs, triples and ancestry."""

import itertools
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from gpuga.arrays import Flags, Floats, texts
from gpuga.discovery.listing import Listing
from gpuga.discovery.rivals import CLOSE_BASES, CORRELATED_R2
from gpuga.prepare.call_quality import exclusions
from gpuga.prepare.qc import hardy_weinberg_p
from gpuga.prepare.sex import recorded_sex
from gpuga.prepare.sex_linkage import diploid_sex
from gpuga.prepare.study import Study
from gpuga.results.evidence import explanation
from gpuga.results.files import by_sample
from gpuga.settings import Covariates
from gpuga.stats.association import SingleTests
from gpuga.stats.cohort import Cohort
from gpuga.stats.descriptive import class_frequencies, reported_effects, unselected_counts


def ancestry_tables(study: Study) -> dict[str, pd.DataFrame]:
    """Return `ancestry.tsv` by its name, if there are components."""
    if study.components is None:
        return {}
    scores = {
        "_".join(name.split()[1:]): each for name, each in study.components.covariates.items()
    }
    return {"ancestry": by_sample(study.cohort.samples, dict(scores))}


def _equilibrium_p(cohort: Cohort, classes: Flags, counts: Floats) -> Floats:
    """Test [variant, class, genotype] counts; on X, only those of the sex that has two."""
    linked = cohort.is_sex_linked if cohort.sex_linked else np.zeros(0, bool)
    if linked.any() and (sex := recorded_sex(cohort.samples.columns)):
        calls, counts = cohort.calls[linked], counts.copy()
        counts[linked] = calls.counts(classes & diploid_sex(calls.counts(sex.flags), sex.flags))
    return hardy_weinberg_p(unselected_counts(cohort.response, counts))


def variant_table(study: Study, tests: SingleTests, settings: Covariates) -> pd.DataFrame:
    """Return `variants.tsv`."""
    cohort, variants, outcome = study.cohort, study.cohort.variants, study.cohort.response
    ratio, low, high = reported_effects(outcome, tests.figures.beta, tests.figures.se)
    figures = {
        "odds_ratio": ratio,
        "statistic": tests.statistic,
        "p_trend": tests.p_of("trend"),
        "p_genotypic": tests.p_of("genotypic"),
        "p": tests.p,
        "beta": tests.figures.beta,
        "se": tests.figures.se,
        "ci_low": low,
        "ci_high": high,
    }
    classes = cohort.outcome.classes & tests.null.inside
    counts = cohort.calls.counts(classes)
    frequencies = class_frequencies(outcome, counts)
    table = pd.DataFrame({"variant": variants.ids, "chromosome": variants.chromosomes})
    table = table.assign(position=variants.positions, minor=variants.counted, major=variants.other)
    imputed = not np.isnan(variants.info).all()
    optional = {
        "info": variants.info if imputed else None,
        "gene": cohort.genes_near(variants),
        "p_tdt": study.transmissions.p() if study.trio_count else None,
    }
    return table.assign(
        frequency=study.features.means / 2,
        **{name: np.where(tests.usable, values, np.nan) for name, values in figures.items()},
        n=counts.sum(axis=(1, 2)).astype(np.int64),
        frequency_cases=frequencies[:, 1],
        frequency_controls=frequencies[:, 0],
        p_hwe=_equilibrium_p(cohort, classes, counts),
        fit=np.where(tests.usable, np.where(tests.exact, "exact", "score"), "").astype(object),
        excluded=exclusions(study, tests.null, settings) if (~tests.usable).any() else "",
        **{name: values for name, values in optional.items() if values is not None},
    )


def set_table(study: Study, found: Listing) -> pd.DataFrame:
    """Return `pairs.tsv` or `triples.tsv`."""
    variants, features, order = study.sites, study.members, found.members.shape[1]
    members = [variants[each] for each in found.members.T]
    r2, close = np.zeros(len(found.members)), np.zeros(len(found.members), bool)
    for a, b in itertools.combinations(range(order), 2):
        r2 = np.maximum(r2, features.r2(found.members[:, a], found.members[:, [b]])[:, 0])
        first, second = members[a], members[b]
        placed = (first.positions > 0) & (second.positions > 0)
        placed &= first.chromosomes == second.chromosomes
        close |= placed & (abs(first.positions - second.positions) <= CLOSE_BASES)
    correlated = (r2 > CORRELATED_R2) & features.correlated(r2)
    cautions = np.array(
        ["", "close together", "correlated", "close together and correlated"], object
    )
    columns: dict[str, Any] = {f"variant_{at}": each.ids for at, each in enumerate(members, 1)}
    columns["statistic"] = found.statistics
    columns["p"] = special.chdtrc(found.freedom.clip(1), found.statistics)
    columns |= {"r2": r2, "caution": cautions[close + 2 * correlated]}
    for at, each in enumerate(members, 1):
        columns |= {f"chromosome_{at}": each.chromosomes, f"position_{at}": each.positions}
    columns["clump"] = np.where(found.clumps > 0, found.clumps, np.nan)
    terms = found.stands_for
    columns["explained_by"] = texts((each and explanation(study, each)) or "" for each in terms)
    columns["scale_dependent"] = [int(bool(each and each.scale_dependent)) for each in terms]
    columns["degrees_of_freedom"] = found.freedom
    if study.cohort.genes:
        columns |= {
            f"gene_{at}": study.cohort.genes_near(each) for at, each in enumerate(members, 1)
        }
    return pd.DataFrame(columns)
