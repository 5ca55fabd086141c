"""The one list of loci and interactions, which `scan` and `search` report in the same layout."""

import math
from typing import Any

import pandas as pd

from gpuga.prepare.study import Study
from gpuga.results.evidence import effect_record, explanation
from gpuga.results.patterns import pattern_of
from gpuga.results.records import Finding
from gpuga.stats.effects import estimates, share_of_variance
from gpuga.stats.loci import Loci
from gpuga.stats.terms import Term, Tested
from gpuga.stats.tester import Tester

_NUMBERS = "p threshold effect ci_low ci_high variance_share".split()
_COLUMNS = ["kind", "members", "form", "tier", "contrast", *_NUMBERS, "gene", "pattern"]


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


def finding_table(findings: list[Finding]) -> pd.DataFrame:
    """Return `findings.tsv`."""
    rows = [vars(each) | {"members": each.name} for each in findings]
    table = pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(_NUMBERS, float))
    texts = [name for name in _COLUMNS if name not in _NUMBERS]
    table[texts] = table[texts].astype(object).where(table[texts].notna(), "")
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
