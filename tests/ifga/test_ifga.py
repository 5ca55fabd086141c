"""The genetic algorithm: its operators, its rules, its seeds and its fitness."""

import itertools
import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpuga
from gpuga.genotypes import Features, Resident
from gpuga.ifga import evolution, operators
from gpuga.ifga.search import Problem, Search, SearchState
from gpuga.ifga.seeds import PER_LOCUS, Seeds, capped
from gpuga.ifga.size_cost import size_costs
from gpuga.ifga.svm.backends import make_svm
from gpuga.ifga.svm.fused import FusedSvm
from gpuga.ifga.svm.model import NO_MARKER, Batch
from gpuga.ifga.svm.scores import Scores
from gpuga.schema import build
from gpuga.settings import Ga, Searching, Svm
from gpuga.stats.case_control import METRICS, CaseControl, calls_case
from gpuga.stats.folds import cross_validation
from tests.helpers import QUICK, findings

SPLIT = cross_validation(CaseControl(np.repeat([0, 1], [300, 100]).astype(np.int8)), 10, (0, 0))


def as_sets(rows):
    return [frozenset(row[row != NO_MARKER].tolist()) for row in rows]


def padded(*sets, width=10):
    return np.array([sorted(each) + [NO_MARKER] * (width - len(each)) for each in sets], np.int32)


def scored(*values, folds=None):
    return Scores(np.array(values), np.full(len(values), SPLIT.standard_error(folds)))


def drawing(rng, variants=10**6):
    return lambda count: rng.integers(1000, 1000 + variants, size=count)


def test_universal_sampling_gives_each_its_expected_number():
    for seed in range(20):
        weights = np.random.default_rng(seed).random(30)
        drawn = np.bincount(
            operators.universal_sample(np.random.default_rng(seed), weights, 100), minlength=30
        )
        assert (abs(drawn - 100 * weights / weights.sum()) < 1).all()


def test_crossover_swaps_shuffled_tails():
    rng, a, b = np.random.default_rng(0), {1, 2, 3, 4}, {11, 12, 13, 14, 15, 16}
    children = as_sets(operators.crossover(rng, padded(*[a, b] * 3000), 0.8, drawing(rng)))
    cuts, heads = Counter(), set()
    for first, second in zip(children[::2], children[1::2], strict=True):
        assert first | second == a | b
        assert (len(first), len(second)) in [(4, 6), (6, 4)]
        cuts[len(first & a)] += 1
        heads.add(first & a)
    np.testing.assert_allclose(
        [cuts[cut] / 3000 for cut in (1, 2, 3, 4)], [0.8 / 3] * 3 + [0.2], atol=0.03
    )
    assert len(heads) == 15


def test_crossover_of_single_loci_and_of_shared_ones():
    rng = np.random.default_rng(0)
    children = as_sets(
        operators.crossover(rng, padded({1}, {2}, {1}, {5, 6, 7}, *[{1, 2}] * 200), 1, drawing(rng))
    )
    assert children[:2] == [{1}, {2}]
    assert (1 in children[2], len(children[2]), len(children[3])) == (True, 3, 1)
    assert all(len(child) == 2 for child in children[4:])
    assert 60 < sum(max(child) >= 1000 for child in children[4:]) < 140


@pytest.mark.parametrize(
    ("least", "sizes"), [(None, {3: 0.3}), (1, {2: 0.1, 3: 0.1, 4: 0.1}), (3, {3: 0.2, 4: 0.1})]
)
def test_mutation_changes_one_locus(least, sizes):
    rng, parent = np.random.default_rng(0), {1, 2, 3}
    mutants = [
        each
        for each in as_sets(
            operators.mutate(rng, padded(*[parent] * 6000), 0.3, least, drawing(rng), drawing(rng))
        )
        if each != parent
    ]
    assert all(len(parent - each) <= 1 >= len(each - parent) for each in mutants)
    assert {
        size: count / 6000 for size, count in Counter(map(len, mutants)).items()
    } == pytest.approx(sizes, abs=0.02)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    variants=st.integers(1, 40),
    least=st.integers(1, 4),
    span=st.integers(0, 6),
    population=st.integers(4, 60),
    preset=st.sampled_from(["default", "paper_thalassemia"]),
)
def test_every_generation_is_valid_and_keeps_the_best(variants, least, span, population, preset):
    ga = build(
        Searching,
        {
            "preset": preset,
            "ga": {"min_size": least, "max_size": least + span, "population": population},
        },
    ).ga
    usable, rng = 3 * np.arange(variants), np.random.default_rng(0)
    seeds = (
        Seeds(padded({0}, width=2), padded({0, 3}, width=2)[: variants > 1], padded({0}, width=3))
        if ga.seeds
        else None
    )
    problem = Problem(SPLIT, usable, seeds)
    search, state, known = Search(problem, ga), SearchState.start(problem), {}
    for generation in range(6):
        rows = search.ask(state)
        sets = as_sets(rows)
        assert (np.sort(rows) == rows).all()
        assert not operators.repeats(rows).any()
        assert len(set(sets)) == len(sets) <= population
        assert len(sets) == population or math.comb(variants, least) < 2 * population
        assert all(
            min(least, variants) <= len(each) <= least + span and each <= set(usable)
            for each in sets
        )
        assert generation == 0 or sets[0] == set(state.best)
        search.tell(state, rows, scored(*(known.setdefault(each, rng.random()) for each in sets)))
    assert (np.diff(state.history) >= 0).all()


def test_a_tie_goes_to_the_smaller_set_and_patience_counts_from_the_last_change():
    problem = Problem(SPLIT, np.arange(50), None)
    search = Search(problem, Ga(patience=2, size_cost=0))
    state = SearchState.start(problem)
    for sets, best, finished in [
        (({1, 2, 3}, {4, 5, 6}), [1, 2, 3], False),
        (({1, 2, 3}, {7, 8}), [7, 8], False),
        (({7, 8}, {1, 2}), [7, 8], False),
        (({7, 8}, {1, 2, 3}), [7, 8], True),
    ]:
        search.tell(state, padded(*sets), scored(0.5, 0.5))
        assert (state.best, search.finished(state)) == (best, finished)


@pytest.mark.parametrize(
    ("preset", "rates"), [("paper_crohn", (0.8, 0.001)), ("paper_thalassemia", (0.7, 0.035))]
)
def test_the_paper_presets(preset, rates):
    chosen = build(Searching, {"preset": preset})
    assert chosen.ga == Ga(1000, 300, 1, 10, *rates, False, "fitness", "accuracy", 0, False, False)
    assert (
        chosen.validation.outer_folds,
        chosen.validation.group_inner_folds,
        chosen.covariates.pcs,
    ) == (5, False, 0)
    search = Search(Problem(SPLIT, np.arange(103), None), chosen.ga)
    accuracy = METRICS[chosen.ga.metric](np.array([60.0, 40, 210, 90]))
    assert search.fitness(padded({1, 2, 3}), scored(accuracy)) == [0.675]
    assert build(Searching, {"preset": preset, "ga": {"patience": 7}}).ga.patience == 7


def test_the_size_cost():
    error = 0.25 * math.sqrt(1 / 300 + 1 / 100)
    assert SPLIT.standard_error() == pytest.approx(error)
    expected = [
        0,
        math.sqrt(2 * math.log(50_001)),
        math.sqrt(2 * math.log(1 + 50_000 + math.comb(50_000, 2))),
    ]
    np.testing.assert_allclose(size_costs(50_000, 2), expected)
    np.testing.assert_allclose(np.diff(size_costs(20, 10))[1:], 1.2)
    search = Search(Problem(SPLIT, np.arange(50_000), None), Ga())
    fitness = search.fitness(padded({4}, {1, 2}), scored(0.5, 0.5))
    np.testing.assert_allclose((0.5 - fitness) / error, expected[1:])


def test_the_best_set_of_each_size_is_kept_if_it_ran_every_fold():
    problem = Problem(SPLIT, np.arange(50), None)
    search, state = Search(problem, Ga()), SearchState.start(problem)
    search.tell(state, padded({1}, {2}, {3, 4}, {5, 6, 7}), scored(0.6, 0.7, 0.55, 0.5))
    search.tell(state, padded({2}, {3, 5}, {5, 6, 8}), scored(0.7, 0.5, 0.6))
    search.tell(state, padded({2}, {8, 9}), scored(0.7, 0.9, folds=3))
    assert SearchState.restored(state.saved()).champions() == [[2], [3, 4], [5, 6, 8]]


def test_one_locus_does_not_fill_the_seeds():
    calls = np.random.default_rng(0).binomial(2, 0.3, (200, 300))
    calls[:20] = calls[0]
    first, second = np.r_[np.arange(150) % 20, 190], np.r_[30 + np.arange(150), 191]
    features = Features.of(calls)
    scanned = {2: capped(np.c_[first, second], features, 100), 3: np.zeros((0, 3), int)}
    seeds = Seeds.of(np.arange(200), scanned, np.array([50]), features)
    assert frozenset({0, 30, 50}) in as_sets(seeds.founders)
    assert len(seeds.pairs) == PER_LOCUS + 1
    assert seeds.pairs[-1].tolist() == [190, 191]
    assert np.count_nonzero(seeds.singles[:, 0] < 20) == PER_LOCUS


def test_the_cache_spares_repeats_and_changes_nothing(monkeypatch):
    cohort, scored, score = gpuga.simulate(samples=300, variants=12).cohort, [], FusedSvm.counts

    def recording(self, batch):
        scored.extend(
            zip(batch.split_of.tolist(), as_sets(batch.sets), itertools.repeat(batch.folds))
            if len(batch.splits) > 1
            else []
        )
        return score(self, batch)

    monkeypatch.setattr(FusedSvm, "counts", recording)
    cached = gpuga.search(cohort, **QUICK, predictor="svm")
    assert len(scored) == len(set(scored))
    monkeypatch.setattr(evolution, "_CACHE_ENTRIES", 0)
    monkeypatch.setattr(evolution, "SLICE_SECONDS", 0)
    assert findings(gpuga.search(cohort, **QUICK, predictor="svm", threads=1)) == findings(cached)
    assert len(scored) > 2 * len(set(scored))


def test_a_trial_drops_only_sets_far_behind_the_best():
    problem = Problem(SPLIT, np.arange(50), None)
    search, state = Search(problem, Ga(size_cost=0)), SearchState.start(problem)
    sets = padded({0}, {1}, {2})

    assert not search.races(state)
    search.tell(state, sets, scored(0.8, 0.5, 0.5))
    assert search.races(state)
    reach = 2.5 * 0.25 * math.sqrt((1 / 90 + 1 / 30) - (1 / 300 + 1 / 100))
    for own, bar in (0.9, 0.8 - reach), (0.7, 0.7 - reach):
        kept = search.contenders(state, sets, scored(own, bar + 1e-6, bar - 1e-6, folds=3))
        assert kept.tolist() == [True, True, False]

    no_early_cases = replace(SPLIT, fold=np.where(SPLIT.labels, SPLIT.fold.clip(3), SPLIT.fold))
    for split in no_early_cases, cross_validation(CaseControl(SPLIT.labels), 4, (0,)):
        assert not Search(replace(problem, split=split), Ga()).races(state)


@pytest.mark.parametrize("backend", ["cpu", "reference"])
def test_a_trial_counts_the_people_of_the_first_folds(backend):
    calls = np.random.default_rng(0).integers(3, size=(2, 400))
    scorer = make_svm(Resident(Features.of(calls), backend), Svm())
    called = calls_case(scorer.held_out_decisions(SPLIT, [0, 1]))
    outcomes = 2 * (1 - SPLIT.labels) + (called != SPLIT.labels)
    found = scorer.counts(Batch.of(SPLIT, [[0, 1]])._replace(folds=3))
    assert found.tolist() == [np.bincount(outcomes[SPLIT.fold < 3]).tolist()]


def test_racing_finds_the_same_set_with_fewer_fits(monkeypatch):
    made = gpuga.simulate(samples=1500, variants=60, interactions=0, main_effects=3, odds_ratio=3)
    fits, found, score = [], [], FusedSvm.counts

    def counting(self, batch):
        fits[-1] += len(batch.sets) * (batch.folds or 10)
        return score(self, batch)

    monkeypatch.setattr(FusedSvm, "counts", counting)
    for racing in True, False:
        fits.append(0)
        ga = {"racing": racing, "seeds": False, "patience": 20}
        result = gpuga.search(made.cohort, predictor="svm", ga=ga, validation={"outer_folds": 0})
        found.append(set(result.markers))
    assert found[0] == found[1] >= set(made.truth.markers)
    assert fits[0] < 0.8 * fits[1]


def test_a_weak_neighbour_does_not_keep_a_variant_out_of_the_pair_scan():
    # Here a causal variant is slightly associated alone, and a neighbour in LD slightly more.
    planted = {"variants": 50, "ld": 0.5, "block": 5, "interactions": 2, "heritability": 0.4}
    made = gpuga.simulate(samples=800, **planted, seed=34)
    result = gpuga.search(made.cohort, **QUICK | {"validation": {"outer_folds": 0}})
    assert sorted(result.markers) == made.truth.markers
