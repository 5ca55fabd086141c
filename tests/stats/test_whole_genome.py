"""Heritability, the whole-genome regression, thresholds and credible sets, by dense algebra."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

import gpuga
from benchmarks import null_cohorts as made
from gpuga.genotypes import Features, Variants
from gpuga.stats.confounders import Confounders
from gpuga.stats.effective_tests import independent_shares
from gpuga.stats.genome import Genome
from gpuga.stats.heritability import fit_variances
from gpuga.stats.null_fit import fit_null
from gpuga.stats.sweeps import STATE_ROWS, BlockSweep, LiteralSweep
from gpuga.stats.trait import Trait
from gpuga.stats.weighing import Weighing
from gpuga.stats.whole_genome import fit_posteriors


def polygenic(seed, people=400, variants=300, loci=300):
    rng = np.random.default_rng(seed)
    calls = rng.binomial(2, rng.uniform(0.1, 0.5, variants), (people, variants))
    genetic = stats.zscore(calls[:, :loci]) @ rng.normal(size=loci)
    values = stats.zscore(genetic) + rng.normal(size=people)
    features = Features.of(calls.T)
    genome = Genome(features, Variants.of(list(map(str, range(variants)))), np.arange(variants))
    confounders = Confounders(np.arange(people), {"age": rng.normal(size=people)})
    return calls, genome, confounders, fit_null(confounders, Trait(values))


def test_heritability_equals_dense_restricted_maximum_likelihood():
    calls, genome, confounders, null = polygenic(0)
    (fit,) = fit_variances(genome, [null], [None], confounders)

    contrasts = np.linalg.svd(null.design)[0][:, 2:]
    columns = contrasts.T @ stats.zscore(calls)
    values, vectors = np.linalg.eigh(columns @ columns.T / 300)
    grid, squares = np.linspace(0, 0.99, 199), (null.outcome.values @ contrasts @ vectors) ** 2
    spreads = grid[:, None] * values + 1 - grid[:, None]
    deviances = 398 * np.log((squares / spreads).sum(axis=1)) + np.log(spreads).sum(axis=1)
    likely = grid[deviances < deviances.min() + 3.84]
    assert fit.heritability.estimate == pytest.approx(grid[deviances.argmin()], abs=0.025)
    assert fit.heritability.ci == pytest.approx(likely[[0, -1]], abs=0.025)


@pytest.mark.parametrize("correlation", [0, 0.4])
def test_sweeps_by_blocks_equal_the_literal_ones(correlation):
    _, genome, _, null = polygenic(1, 150)
    weighings = [Weighing(null, np.arange(150) // 3, correlation)]
    scales, rng = genome.scales(weighings[0])[None], np.random.default_rng(0)
    prior = np.array([[[0.9, 0.1], [1e-4, 1e-2], [0.6, 0.6]]])
    draws = [np.array([rng.random(300), rng.normal(size=300)]) for _ in range(3)]
    states = np.zeros((2, 1, STATE_ROWS, 300), np.float32)
    for kind, state in zip((BlockSweep, LiteralSweep), states, strict=True):
        sweep = kind(genome, weighings, scales)
        for each in draws:
            sweep(prior, each, state)
    assert abs(states[1, 0, 0]).max() > 0.05
    np.testing.assert_allclose(*states, atol=1e-4)


def test_the_prior_ranges_from_a_few_loci_to_gblup():
    for loci in 3, 300:
        calls, genome, confounders, null = polygenic(2, loci=loci)
        (fit,) = fit_variances(genome, [null], [None], confounders)
        (posterior,) = fit_posteriors(genome, [fit], 200)
        columns = null.adjusted(stats.zscore(calls).T).T
        ridge = 300 * fit.noise / fit.genetic * np.eye(300)
        gblup = np.linalg.solve(columns.T @ columns + ridge, columns.T @ null.residuals)
        effects = posterior.effects * calls.std(axis=0)
        if loci == 300:
            assert np.corrcoef(effects, gblup)[0, 1] > 0.95
        else:
            assert (effects[3:] ** 2).sum() < 0.2 * (gblup[3:] ** 2).sum()


def test_a_fit_does_not_depend_on_those_beside_it():
    _, genome, confounders, null = polygenic(3, 200)
    part = fit_null(confounders, null.outcome, np.arange(200) < 150)
    alone, together = (
        fit_posteriors(genome, fit_variances(genome, each, [None] * len(each), confounders), 20)
        for each in ([part], [part, null])
    )
    np.testing.assert_array_equal(alone[0].effects, together[0].effects)


def test_the_threshold_gives_five_percent_under_ld():
    rng = np.random.default_rng(0)
    calls = (rng.random((500, 600)) < 0.02).cumsum(axis=1) + rng.integers(2, size=(500, 1))
    calls, people = 2 * (calls % 2), Confounders(np.arange(500))
    shares = independent_shares(Features.of(calls.T), np.arange(600), people)
    z = stats.zscore(calls).T @ rng.normal(size=(500, 4000)) / 500**0.5
    passing = abs(z).max(axis=0) > -special.ndtri(0.025 / (600 * shares.alone))
    assert shares.alone < shares.in_pairs < 0.8
    assert 0.03 < passing.mean() < 0.06


def test_credible_sets_hold_the_causal_variant_and_its_copy():
    rng, held = np.random.default_rng(0), []
    for _ in range(20):
        causal = rng.binomial(2, 0.3, (800, 1))
        others = np.where(rng.random((800, 20)) < 0.03, rng.binomial(2, 0.3, (800, 20)), causal)
        trait = 0.45 * causal[:, 0] + rng.normal(size=800)
        cohort = gpuga.from_arrays(np.c_[others, causal, causal], trait)
        result = gpuga.scan(cohort, scan={"top": 0}, covariates={"find_relatives": False})
        table = result.tables["credible_sets"].set_index("variant")
        table = table[table["locus"] == result.loci[0]]
        assert 0.95 <= table["pip"].sum() <= 1 + 1e-9
        assert ("x20" in table.index) == ("x21" in table.index)
        held.append(("x20" in table.index, len(table)))
    covered, size = np.mean(held, axis=0)
    assert covered >= 0.9
    assert size < 18


def test_the_liability_scale_recovers_a_threshold_trait():
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, 0.3, (6000, 100))
    liability = stats.zscore(calls @ rng.normal(size=100)) + rng.normal(size=6000)
    cohort = gpuga.from_arrays(calls, liability > np.quantile(liability, 0.8))
    plain = {"scan": {"top": 0}, "covariates": {"find_relatives": False}}
    found = gpuga.scan(cohort, **plain, prevalence=0.2).heritability
    assert found.estimate < 0.3
    assert found.liability_ci[0] < 0.5 < found.liability_ci[1]


def test_polygenic_false_is_plain_regression_even_among_relatives(tmp_path):
    rng = np.random.default_rng(0)
    calls, _ = made.herd(rng, 300, 15, chromosomes=5)
    cohort = gpuga.read(made.write_bed(tmp_path, calls, made.polygenic(rng, calls)))
    cohort = replace(cohort, families=np.arange(300))
    plain = {"pcs": 0, "find_relatives": False}
    auto, without = (
        gpuga.scan(cohort, scan={"top": 0}, covariates=plain | {"polygenic": each})
        for each in ("auto", False)
    )
    assert auto.single_scan.polygenic_variants
    assert without.single_scan.polygenic_variants is None
    adjusted, inflated = (each.tables["variants"].statistic.mean() for each in (auto, without))
    assert adjusted < 0.6 * inflated


def test_heritability_counts_the_variants_that_the_genome_is_thinned_of(monkeypatch):
    monkeypatch.setattr("gpuga.prepare.study.MOST_VARIANTS", 100)
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, 0.3, (1500, 500))
    trait = stats.zscore(calls @ rng.normal(size=500)) + rng.normal(size=1500)
    result = gpuga.scan(gpuga.from_arrays(calls, trait), scan={"top": 0}, backend="cpu")
    assert result.heritability.estimate == pytest.approx(0.5, abs=0.08)
