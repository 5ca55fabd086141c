"""The one list of loci and interactions, which `scan` and `search` report in the same layout."""

import math
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from gpuga.prepare.study import Study
from gpuga.results.evidence import effect_record, explanation
from gpuga.results.patterns import pattern_of
from gpuga.results.records import Finding, Place, VarianceShares
from gpuga.stats.effects import estimates, share_of_variance
from gpuga.stats.heritability import Heritability
from gpuga.stats.loci import Loci
from gpuga.stats.null_fit import own_scale
from gpuga.stats.null_model import NullModel
from gpuga.stats.terms import Term, Tested
from gpuga.stats.tester import Tester

_NUMBERS = "p threshold effect ci_low ci_high variance_share".split()
_COLUMNS = ["kind", "members", "form", "tier", "contrast", *_NUMBERS, "gene", "pattern"]
_COLUMNS += ["chromosome", "position", "minor", "major", "frequency"]
TEXT_COLUMNS: list[str] = [name for name in _COLUMNS if name not in _NUMBERS]


def _place(study: Study, row: int) -> Place:
    sites, frequency = study.sites, round(float(study.features.means[row]) / 2, 4)
    alleles = sites.counted[row], sites.other[row]
    return Place(sites.chromosomes[row], int(sites.positions[row]), *alleles, frequency)


def _described(study: Study, tester: Tester, tested: Tested, others: list[Term]) -> Finding:
    term = tested.term
    sites = study.sites[list(term.members)]
    genes, effects = study.cohort.genes_near(sites), estimates(tester, term, others)
    clearest = max(effects, key=lambda each: abs(each.beta / each.se), default=None)
    effect = clearest and effect_record(study, *clearest)
    within, pattern = pattern_of(study, tester, term, others)
    if tested.masking:
        pattern = "each masks the other, so that one class is all but confined to one combination"
    return Finding(
        kind="locus" if term.order == 1 else "interaction",
        members=sites.ids.tolist(),
        form=term.form,
        p=max(1e-300, math.exp(tested.log_p)),
        threshold=math.exp(tested.log_threshold),
        tier=tested.tier,
        contrast=effect.label if effect else None,
        effect=effect.value if effect else None,
        ci_low=effect.ci[0] if effect else None,
        ci_high=effect.ci[1] if effect else None,
        variance_share=share_of_variance(tester, term, others),
        gene=None if genes is None else " x ".join(each or "-" for each in genes),
        pattern=pattern,
        within=within,
        explained_by=explanation(study, tested),
        places=[_place(study, row) for row in term.members if row < len(study.features)],
    )


def described_findings(
    study: Study, tester: Tester, significant: list[Tested]
) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    """Describe significant terms, each given the others; return a result's fields and tables.

    The loci come first, and then the interactions, each with the best first.
    """
    terms = [each.term for each in significant]
    lists: dict[str, list[Finding]] = {"findings": [], "scale_dependent": [], "explained": []}
    for tested in sorted(significant, key=lambda each: (each.term.order > 1, each.log_p)):
        doubt = "explained" if tested.is_explained else "scale_dependent"
        others = [each for each in terms if each != tested.term]
        lists["findings" if tested.is_finding else doubt].append(
            _described(study, tester, tested, others)
        )
    return lists, {"findings": finding_table(lists["findings"])}


def variance_shares(
    study: Study, null: NullModel, findings: list[Finding], heritability: Heritability
) -> VarianceShares:
    """Divide the variance. The rest of the genome has what the loci leave of the heritability."""
    own, ancestry = null.scales[-1], 0.0
    if study.components:
        without = own_scale(study.without_ancestry, study.cohort.response, own.inside)
        left, before = (
            each.unit**2 * np.sum(each.residuals**2) / each.freedom for each in (own, without)
        )
        ancestry = max(0.0, float(1 - left / before))
    loci, interactions = (
        sum(each.variance_share or 0 for each in findings if each.kind == kind)
        for kind in ("locus", "interaction")
    )
    shares = np.array([loci, max(0, heritability.estimate - loci), interactions])
    return VarianceShares(ancestry, *(shares / max(1, shares.sum()) * (1 - ancestry)).tolist())


def _by_member(places: list[Place]) -> dict[str, str]:
    names = (each.name for each in fields(Place))
    return {name: " x ".join(str(getattr(each, name)) for each in places) for name in names}


def finding_table(findings: list[Finding]) -> pd.DataFrame:
    """Return `findings.tsv`."""
    rows = [vars(each) | {"members": each.name} | _by_member(each.places) for each in findings]
    table = pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(_NUMBERS, float))
    texts = table[TEXT_COLUMNS]
    table[TEXT_COLUMNS] = texts.astype(object).where(texts.notna(), "")
    return table


def credible_set_table(study: Study, loci: Loci) -> pd.DataFrame:
    """Return `credible_sets.tsv`."""
    ids = study.cohort.variants.ids
    rows = [
        (ids[lead], ids[row], pip)
        for lead, credible in zip(loci.leads, loci.credible_sets, strict=True)
        for row, pip in zip(*credible, strict=True)
    ]
    return pd.DataFrame(rows, columns=["locus", "variant", "pip"]).astype({"pip": float})
