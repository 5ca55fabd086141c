"""The one list of loci and interactions, which `scan` and `search` report in the same layout."""

import math
from dataclasses import asdict, fields

import pandas as pd

from gpuga.prepare.study import Study
from gpuga.results.evidence import effect_record
from gpuga.results.records import Finding
from gpuga.stats.effects import estimates, share_of_variance
from gpuga.stats.loci import Loci
from gpuga.stats.terms import Tested
from gpuga.stats.tester import Tester


def findings(study: Study, tester: Tester, found: list[Tested]) -> list[Finding]:
    """Describe significant terms, each given the others: the loci first, and the best first."""
    terms, described = [each.term for each in found], []
    for tested in sorted(found, key=lambda each: (each.term.order > 1, each.log_p)):
        term, others = tested.term, [each for each in terms if each != tested.term]
        sites = study.sites[list(term.members)]
        genes, effects = study.cohort.genes_near(sites), estimates(tester, term, others)
        strongest = max(effects, key=lambda each: abs(each.beta / each.se), default=None)
        effect = strongest and effect_record(study, *strongest)
        described.append(
            Finding(
                kind="locus" if term.order == 1 else "interaction",
                members=sites.ids.tolist(),
                form=term.form,
                p=max(1e-300, math.exp(tested.log_p)),
                threshold=math.exp(tested.log_threshold),
                contrast=effect.label if effect else None,
                effect=effect.value if effect else None,
                ci_low=effect.ci[0] if effect else None,
                ci_high=effect.ci[1] if effect else None,
                variance_share=share_of_variance(tester, term, others),
                gene=None if genes is None else " x ".join(each or "-" for each in genes),
            )
        )
    return described


def findings_table(found: list[Finding]) -> pd.DataFrame:
    """Return `findings.tsv`."""
    rows = [asdict(each) | {"members": " x ".join(each.members)} for each in found]
    table = pd.DataFrame(rows, columns=[each.name for each in fields(Finding)])
    numbers = "p", "threshold", "effect", "ci_low", "ci_high", "variance_share"
    return table.fillna({"contrast": "", "gene": ""}).astype(dict.fromkeys(numbers, float))


def credible_set_table(study: Study, loci: Loci) -> pd.DataFrame:
    """Return `credible_sets.tsv`."""
    ids = study.cohort.variants.ids
    rows = [
        (ids[lead], ids[row], pip)
        for lead, credible in zip(loci.leads, loci.credible_sets, strict=True)
        for row, pip in zip(*credible, strict=True)
    ]
    return pd.DataFrame(rows, columns=["locus", "variant", "pip"]).astype({"pip": float})
