"""`search`: find the markers that predict the outcome, and test them honestly."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from gpuga.arrays import Indices
from gpuga.commands.arguments import command
from gpuga.commands.associations import associations
from gpuga.commands.modelling import (
    by_fold_of,
    described_model,
    genome_figures,
    held_out_figures,
    modelled_cohort,
)
from gpuga.commands.traits import each_trait
from gpuga.discovery.search import PIPELINES, with_genomes
from gpuga.discovery.training import Searcher, Training
from gpuga.discovery.variants import ranked_variants
from gpuga.errors import SettingsError
from gpuga.genotypes import Resident
from gpuga.ifga.svm.backends import make_svm
from gpuga.notes import Notes
from gpuga.predictors.learners import TermLearner
from gpuga.prepare.cohort import read_cohort
from gpuga.prepare.study import prepare_study
from gpuga.prepare.traits import Traits, may_be_several
from gpuga.report.search import SearchReport
from gpuga.results import evidence, plotted
from gpuga.results.exposures import exposure_tables
from gpuga.results.findings import described_findings, variance_shares
from gpuga.results.genome_model import store_genome
from gpuga.results.records import Fold, SetScan
from gpuga.run.run import open_run
from gpuga.settings import Searching
from gpuga.stats.added import evaluator_of
from gpuga.stats.figures import SHARED_SEARCH
from gpuga.stats.folds import outer_folds
from gpuga.stats.loci import find_loci
from gpuga.stats.null_fit import noted_null
from gpuga.validate.baselines import ADDITIVE, GBLUP, baseline_decisions, gblup
from gpuga.validate.permutation import permutation_test
from gpuga.validate.self_test import resolve


@command(Searching, "data")
def search(settings: Searching, data: Any = None) -> SearchReport | Any:
    """Find the markers that predict a status or trait, and measure how well they do on new people.

    `data` is a cohort, or whatever `gpuga.read` takes. The keywords are the settings that
    `gpuga search --help` lists, nested at the dot: `ga={"max_size": 5}`. With `out`, the run is
    saved there, and resumed if it was interrupted.

    In the result, `findings` say what is associated, `signal` whether that predicts, and
    `held_out` how well. `signal_genome` and `held_out_genome` say the same of all variants.
    With a list or `all` as `pheno.column`, it returns a mapping of each trait to its result.
    """
    if may_be_several(settings):
        return each_trait("search", run_search, data, settings)
    return run_search(data, settings)


def run_search(
    data: Any, settings: Searching, traits: Traits | None = None, planted: list[str] | None = None
) -> SearchReport:
    """Run a search's stages in order.

    `traits` are the data, if they are already read. `planted` are a simulated cohort's markers.
    """
    settings = replace(settings, backend=resolve(settings.backend))
    validation, seed = settings.validation, settings.seed
    with open_run("search", settings, input=data) as run:
        if run.earlier_result:
            return cast(SearchReport, run.earlier_result)

        # 1. Read the cohort, apply quality control, and join the covariates.
        cohort = traits.cohort(settings) if traits else read_cohort(data, settings, expendable=True)
        notes = Notes(cohort.notes)
        adjusted = modelled_cohort(cohort, settings, notes)
        if settings.ga.min_size > len(adjusted.cohort.variants):
            raise SettingsError(
                f"ga.min_size={settings.ga.min_size} is more than the "
                f"{len(adjusted.cohort.variants)} variants. Lower it."
            )

        # 2. Impute missing calls, and find relatives and ancestry. None of this reads the outcome.
        prepare = traits.study if traits else prepare_study
        study = prepare(adjusted, settings.covariates, notes, run.placement)
        null = noted_null(study.confounders, study.cohort.response, notes)
        ids, count = study.cohort.variants.ids, validation.outer_folds
        evidence.note_imputation(study, notes)

        # 3. Split: a training set without each outer fold, and one of everyone.
        response, everyone = study.cohort.response, np.ones(len(null.inside), bool)
        folds: Indices = np.zeros(len(everyone), np.int64)
        if count:
            people = study.cohort.outcome, study.confounders.families, null.inside
            folds = outer_folds(*people, count, seed, "validation.outer_folds")
        trainings = [Training(response, folds != fold, (seed, 1 + fold)) for fold in range(count)]
        trainings.append(Training(response, everyone, (seed, 0)))

        # 4. Search each training set: its null model, scans, terms and genetic algorithm.
        genotypes = Resident(study.members, settings.backend)
        searcher = Searcher.of(study, genotypes, settings, run.runner)
        completed = with_genomes(searcher, PIPELINES[settings.predictor](searcher, trainings))
        *outer, final = (found for found, _ in completed)
        *genomes, genome = (predictor for _, predictor in completed)
        learner, learners = final.learner, [each.learner for each in outer]
        scans = {
            order: SetScan.of("joint", each) for order, each in final.screening.coverage.items()
        }
        evidence.note_coverage(scans.get(2), scans.get(3), notes)
        if final.exhausted > 3:
            notes.add(f"The genetic algorithm tried every set of up to {final.exhausted} variants.")

        # 5. Validate: each outer fold's model predicts the people whom its search never saw.
        held_out = roc = risk_groups = by_fold = baselines = gain = by_genome = genome_groups = None
        if outer:
            evaluator = evaluator_of(null, study.confounders.families, folds, SHARED_SEARCH)
            decisions = by_fold_of(folds, [each.decisions() for each in learners])
            held_out = held_out_figures(null, evaluator, decisions, learner)
            if predictors := list(filter(None, genomes)):
                of_genome = by_fold_of(folds, [each.decisions() for each in predictors])
                by_genome = genome_figures(study, null, evaluator, predictors, of_genome)
                genome_groups = plotted.risk_groups(null, of_genome, calibrated=True)
            roc = evaluator.roc(decisions)
            risk_groups = plotted.risk_groups(null, decisions, settings.predictor == "terms")
            by_fold = [
                Fold(
                    ids[each.markers].tolist(),
                    each.search_score().value,
                    evaluator.score(decisions, folds == fold),
                )
                for fold, each in enumerate(learners)
            ]

            # 6. Compare with simpler methods on the same folds.
            if validation.baselines:
                others = baseline_decisions(
                    study.features, make_svm(genotypes, settings.svm), outer
                )
                if predictors:
                    others[GBLUP] = by_fold_of(folds, gblup(searcher.backgrounds.own, outer))
                baselines = {name: evaluator.figures(values) for name, values in others.items()}
                if any(each.has_interactions for each in learners):
                    gain = evaluator.gain(decisions, others[ADDITIVE])

        # 7. Repeat stage 4 on outcomes that no variant affects.
        permutations = None
        if validation.permutations:
            permutations = permutation_test(
                study, genotypes, null, final.statistic, settings, run.runner
            )

        # 8. Report each variant, and the loci.
        markers, ranked, loci = learner.markers, final.screening.tests, final.screening.loci
        if settings.scan.test in ("additive", "genotypic", "minimum"):
            ranked = replace(ranked, test=settings.scan.test)
        else:
            ranked = ranked_variants(study, final.null, ranked.usable, settings.scan.test)
        tester = study.tester(final.null)
        if settings.scan.test != "additive":
            loci = find_loci(tester, ranked)
        variances = searcher.backgrounds.heritability(final.plain, ranked.usable)
        tests, fields, tables = associations(
            study, ranked, loci, variances, markers, settings, notes
        )
        tested = learner.terms if isinstance(learner, TermLearner) else loci.terms
        lists, more = described_findings(
            study, tester, [each for each in tested if each.significant]
        )
        tables |= more | exposure_tables(study, tests, markers)

        # 9. Describe the model of everyone, and save the result.
        terms, model = described_model(study, study, learner, learners, held_out)
        stored_genome = store_genome(study, genome, model, by_genome) if genome else None
        tables |= {"weights": stored_genome.weight_table()} if stored_genome else {}
        chosen = [each.markers for each in learners]
        by_marker = evidence.marker_evidence(
            study, tests, markers, learner.costs_of_dropping(), chosen
        )
        result = SearchReport(
            markers=ids[markers].tolist(),
            terms=terms,
            model=model,
            marker_evidence=by_marker,
            risk_grid=plotted.risk_grid(study, markers, by_marker),
            search_score=learner.search_score(),
            history=final.history.tolist(),
            signal=held_out.signal if held_out else None,
            held_out=held_out,
            roc=roc,
            risk_groups=risk_groups,
            risk_groups_genome=genome_groups,
            interaction_grids=plotted.term_grids(study, terms),
            folds=by_fold,
            baselines=baselines,
            gain_over_additive=gain,
            permutations=permutations,
            signal_genome=by_genome.signal if by_genome else None,
            held_out_genome=by_genome,
            **fields | lists,
            variance_shares=variance_shares(study, null, lists["findings"], fields["heritability"]),
            genome=stored_genome,
            tables=tables,
            pair_scan=scans.get(2),
            triple_scan=scans.get(3),
            planted=planted,
            backend=settings.backend,
            notes=notes,
            provenance=run.provenance(),
        )
        return run.finish(result)
