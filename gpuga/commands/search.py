"""`search`: find the marker set that best predicts status, and test it honestly."""

from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from gpuga.commands.arguments import Section, parse_arguments
from gpuga.data.notes import Notes
from gpuga.device import Resident
from gpuga.errors import SettingsError
from gpuga.ifga.evolution import evolve
from gpuga.ifga.screening import screen_each
from gpuga.models.backends import make_svm
from gpuga.models.svm import Batch
from gpuga.prepare.cohort import read_cohort
from gpuga.prepare.covariates import read_covariates
from gpuga.prepare.study import cohort_weights, prepare_study
from gpuga.results import evidence
from gpuga.results.model import store_svm
from gpuga.results.records import SetScan
from gpuga.results.search import Fold, SearchResult
from gpuga.results.tables import ancestry_tables, variant_table
from gpuga.run.run import open_run
from gpuga.scans.association import associate
from gpuga.settings import Scoring, Searching
from gpuga.validate.baselines import ADDITIVE, baseline_decisions
from gpuga.validate.folds import outer_folds, training_split
from gpuga.validate.held_out import SHARED_SEARCH, Evaluator, Figures
from gpuga.validate.permutation import permutation_test, statistic
from gpuga.validate.self_test import resolve


def search(
    data: Any = None,
    *,
    preset: str = Searching.preset,
    ga: Section = None,
    svm: Section = None,
    validation: Section = None,
    scan: Section = None,
    pheno: Section = None,
    groups: str | None = None,
    select: Section = None,
    table: Section = None,
    autosome_count: int | None = None,
    qc: Section = None,
    covariates: Section = None,
    seed: int = Scoring.seed,
    backend: str = Scoring.backend,
    threads: int = Scoring.threads,
    out: str | Path | None = None,
    cluster: str | None = None,
    **more: Any,
) -> SearchResult:
    """Find the marker set that best predicts status, and measure how well it does on new people.

    `data` is a cohort, or whatever `gpuga.read` takes. The keywords are the settings that
    `gpuga search --help` lists, nested at the dot: `ga={"max_size": 5}`. With `out`, the run is
    saved there, and resumed if it was interrupted.

    In the result, `signal` is the verdict and `held_out` the figure to quote. The `markers` are a
    finding only if `signal` is true.
    """
    return run_search(*parse_arguments(Searching, locals()))


def run_search(data: Any, settings: Searching, planted: list[str] | None = None) -> SearchResult:
    """Run a search's stages in order. `planted` are a simulated cohort's true markers."""
    settings = replace(settings, backend=resolve(settings.backend))
    validation, seed = settings.validation, settings.seed
    with open_run("search", settings, input=data) as run:
        if run.earlier_result:
            return cast(SearchResult, run.earlier_result)

        # 1. Read the cohort, apply quality control, and join the covariates.
        cohort = read_cohort(data, settings)
        notes = Notes(cohort.notes)
        cohort, confounders = read_covariates(cohort, settings, notes)
        if settings.ga.min_size > len(cohort.variants):
            raise SettingsError(
                f"ga.min_size={settings.ga.min_size} is more than the {len(cohort.variants)} "
                "variants. Lower it."
            )

        # 2. Impute missing calls, and find relatives and ancestry. None of this reads the status.
        study = prepare_study(cohort, confounders, settings.covariates, notes)
        outcome, features, ids = cohort.outcome, study.features, cohort.variants.ids
        weights, families = cohort_weights(study, notes), study.confounders.families
        evidence.note_imputation(study, notes)

        # 3. Split: a training set without each outer fold, and one of everyone.
        folds = np.zeros(len(outcome), np.int64)
        if validation.outer_folds:
            folds[:] = outer_folds(
                study, weights, validation.outer_folds, seed, "validation.outer_folds"
            )
        outer = [
            training_split(study, outcome, folds != fold, validation, (seed, 1 + fold))
            for fold in range(validation.outer_folds)
        ]
        all_samples = np.ones(len(outcome), bool)
        everyone = training_split(study, outcome, all_samples, validation, (seed, 0))
        splits = [*outer, everyone]

        # 4. Screen single variants, pairs and triples within each training set.
        genotypes = Resident(features.planes, settings.backend)
        screenings = screen_each(study, genotypes, splits, settings, run.runner)
        coverage = screenings[everyone].coverage
        scans = {order: SetScan.of("joint", covered) for order, covered in coverage.items()}
        evidence.note_coverage(scans.get(2), scans.get(3), notes)

        # 5. Evolve marker sets in each training set, scored by BoostMode-SVM.
        problems = [screening.problem for screening in screenings.values()]
        searches = evolve(genotypes, problems, settings, run.runner)
        winners, markers = {split: searches[split].best for split in outer}, searches[everyone].best

        # 6. Validate: each outer winner predicts the people whom its search never saw.
        svm = make_svm(genotypes, settings.svm)
        held_out = roc = by_fold = baselines = gain = None
        if outer:
            evaluator = Evaluator(outcome, weights, families, folds, SHARED_SEARCH)
            decisions, by_fold = np.full(len(outcome), np.nan), []
            for split, winner in winners.items():
                held = ~split.training
                fitted = svm.fit(split, winner)
                decisions[held] = fitted.decision_function(features.calls(winner)[held])
                score = float(svm.scores(Batch.of(split, [winner])).values[0])
                by_fold.append(Fold(ids[winner].tolist(), score, evaluator.score(decisions, held)))
            held_out, roc = evaluator.figures(decisions), evaluator.roc(decisions)

            # 7. Compare with simpler methods on the same folds.
            if validation.baselines:
                others = baseline_decisions(features, screenings, winners)
                baselines = {name: evaluator.figures(values) for name, values in others.items()}
                gain = evaluator.gain(decisions, others[ADDITIVE])

        # 8. Repeat stages 4 and 5 on shuffled labels.
        permutations = None
        if validation.permutations:
            observed = statistic(everyone, searches[everyone])
            permutations = permutation_test(study, genotypes, observed, settings, run.runner)

        # 9. Test each variant under the null model, for the association table and the loci.
        usable = screenings[everyone].tests.usable
        tests = associate(study, weights, usable, settings.scan.test, markers)
        single_scan = evidence.describe_single_scan(study, tests, notes)
        loci = evidence.significant_loci(study, tests)

        # 10. Fit the final model on everyone, and save the result.
        chosen = list(winners.values())
        by_marker = evidence.marker_evidence(study, tests, svm, everyone, markers, chosen)
        result = SearchResult(
            markers=ids[markers].tolist(),
            model=store_svm(study, markers, svm.fit(everyone, markers), held_out),
            marker_evidence=by_marker,
            risk_grid=evidence.risk_grid(study, markers, by_marker),
            search_score=Figures.of_counts(svm.counts(Batch.of(everyone, [markers]))[0]),
            history=searches[everyone].history.tolist(),
            signal=held_out.signal if held_out else None,
            held_out=held_out,
            roc=roc,
            folds=by_fold,
            baselines=baselines,
            gain_over_additive=gain,
            permutations=permutations,
            single_scan=single_scan,
            loci=[site.id for site in loci],
            locus_details=loci,
            tables={"variants": variant_table(study, tests)} | ancestry_tables(study),
            pair_scan=scans.get(2),
            triple_scan=scans.get(3),
            planted=planted,
            data=evidence.describe_data(study, weights, int(tests.usable.sum())),
            ancestry_map=evidence.ancestry_map(study),
            backend=settings.backend,
            notes=notes,
            provenance=run.provenance(),
        )
        return run.finish(result)
