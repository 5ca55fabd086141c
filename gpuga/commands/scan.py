"""`scan`: test every variant, every pair and, if asked, every triple."""

from dataclasses import replace
from typing import Any, cast

from gpuga.commands.arguments import command
from gpuga.commands.associations import associations
from gpuga.commands.modelling import model_of_findings
from gpuga.commands.traits import each_trait
from gpuga.discovery.listing import Listing, list_sets
from gpuga.discovery.variants import Backgrounds, ranked_variants
from gpuga.genotypes import Resident
from gpuga.io.selection import listed_variants
from gpuga.notes import Notes
from gpuga.prepare.call_quality import usable_variants
from gpuga.prepare.cohort import read_cohort
from gpuga.prepare.covariates import read_covariates
from gpuga.prepare.study import prepare_study
from gpuga.prepare.traits import Traits, may_be_several
from gpuga.report.scan import ScanReport
from gpuga.results import evidence, plotted
from gpuga.results.exposures import exposure_tables
from gpuga.results.findings import described_findings, variance_shares
from gpuga.results.tables import set_table
from gpuga.run.run import open_run
from gpuga.scans.plan import NOUNS, Scope
from gpuga.settings import Scanning
from gpuga.stats.clumping import leads
from gpuga.stats.loci import find_loci
from gpuga.stats.null_fit import noted_null
from gpuga.validate.self_test import resolve


@command(Scanning, "data")
def scan(settings: Scanning, data: Any = None) -> ScanReport | Any:
    """Test every variant and every pair, into the tables `variants` and `pairs`.

    With `scan={"order": 3}`, every triple is tested too, into the table `triples`.

    `data` is a cohort, or whatever `gpuga.read` takes. The keywords are the settings that
    `gpuga scan --help` lists, nested at the dot: `scan={"statistic": "joint", "top": 100}`.
    With a list or `all` as `pheno.column`, it returns a mapping of each trait to its result.
    """
    if may_be_several(settings):
        return each_trait("scan", run_scan, data, settings)
    return run_scan(data, settings)


def run_scan(data: Any, settings: Scanning, traits: Traits | None = None) -> ScanReport:
    """Run a scan's stages in order. `traits` are the data, if they are already read."""
    settings = replace(settings, backend=resolve(settings.backend))
    with open_run("scan", settings, input=data) as run:
        if run.earlier_result:
            return cast(ScanReport, run.earlier_result)
        cohort = traits.cohort(settings) if traits else read_cohort(data, settings, expendable=True)
        notes = Notes(cohort.notes)
        adjusted = read_covariates(cohort, settings, notes, exposures=settings.exposures)
        prepare = traits.study if traits else prepare_study
        study = prepare(adjusted, settings.covariates, notes, run.placement)
        first, second = (
            listed_variants(study.sites, cohort.genes, entries, f"scan.{name}", notes)
            for name, entries in (("first", settings.scan.first), ("second", settings.scan.second))
        )
        null = noted_null(study.confounders, study.cohort.response, notes)
        evidence.note_imputation(study, notes)

        usable = usable_variants(study, null, settings.covariates)
        backgrounds = Backgrounds(study, settings.covariates, settings.backend)
        (adjusted_null,) = backgrounds.added_to({null: usable})
        ranked = ranked_variants(study, adjusted_null, usable, settings.scan.test)
        tester = study.tester(adjusted_null)
        loci = find_loci(tester, ranked)
        variances = backgrounds.heritability(null, usable)
        tests, fields, tables = associations(study, ranked, loci, variances, [], settings, notes)

        listings, significant = list[Listing](), loci.terms
        if settings.scan.top:
            allowed, genotypes = (
                study.for_members(usable),
                Resident(study.members, settings.backend),
            )
            asked = [
                Scope.between(order, first & allowed, second & allowed)
                for order in range(2, settings.scan.order + 1)
            ]
            listings, significant = list_sets(
                study, genotypes, tests, loci, asked, settings.scan, run.runner
            )
        scans = {order: evidence.describe_scan(each) for order, each in enumerate(listings, 2)}
        tables |= {f"{NOUNS[n]}s": set_table(study, each) for n, each in enumerate(listings, 2)}
        evidence.note_coverage(scans.get(2), scans.get(3), notes)

        lists, more_tables = described_findings(study, tester, significant)
        found = [each for each in significant if each.is_finding]
        model = model_of_findings(study, tester, found)
        markers = study.cohort.variants.find(model.markers) if model else []
        grids = [each.term.members for each in found if each.term.order > 1]
        if settings.scan.statistic == "joint" and listings:
            grids = listings[0].members[leads(listings[0].clumps)].tolist()
        result = ScanReport(
            **fields | lists,
            variance_shares=variance_shares(study, null, lists["findings"], fields["heritability"]),
            model=model,
            pair_scan=scans.get(2),
            triple_scan=scans.get(3),
            interaction_grids=plotted.interaction_grids(study, grids),
            tables=tables | more_tables | exposure_tables(study, tests, list(markers)),
            backend=settings.backend,
            notes=notes,
            provenance=run.provenance(),
        )
        return run.finish(result)
