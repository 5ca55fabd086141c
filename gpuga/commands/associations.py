"""What `scan` and `search` both report of single variants, loci and heritability."""

from typing import Any

import pandas as pd

from gpuga.discovery.variants import fitted_variants
from gpuga.notes import Notes
from gpuga.prepare.study import Study
from gpuga.results import evidence, plotted
from gpuga.results.cohort_table import cohort_table
from gpuga.results.findings import credible_set_table
from gpuga.results.tables import ancestry_tables, variant_table
from gpuga.settings import Surveying
from gpuga.stats.association import SingleTests
from gpuga.stats.heritability import Variances
from gpuga.stats.loci import Loci


def associations(
    study: Study,
    ranked: SingleTests,
    loci: Loci,
    variances: Variances,
    markers: list[int],
    settings: Surveying,
    notes: Notes,
) -> tuple[SingleTests, dict[str, Any], dict[str, pd.DataFrame]]:
    """Fit the variants that matter exactly; return the tests, fields and tables."""
    tests = fitted_variants(study, ranked, [*markers, *loci.leads.tolist()])
    leads, best = evidence.sites(study, tests, loci.leads), evidence.best_variants(study, tests)
    fields = {
        "single_scan": evidence.describe_single_scan(study, tests, loci, notes),
        "loci": [site.id for site in leads],
        "locus_details": leads,
        "best_variants": best,
        "heritability": variances.reported(settings.prevalence),
        "regions": plotted.regions(study, tests, leads or best[:1], loci.credible_sets),
        "data": evidence.describe_data(study, tests.null, int(tests.usable.sum())),
        "ancestry_map": plotted.ancestry_map(study),
    }
    tables = {
        "cohort": cohort_table(study),
        "variants": variant_table(study, tests, settings.covariates),
        "credible_sets": credible_set_table(study, loci),
    }
    return tests, fields, tables | ancestry_tables(study)
