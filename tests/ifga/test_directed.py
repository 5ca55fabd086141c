"""IFGA with directed mutation: what it finds, what it covers, and what it spends."""

import itertools

import numpy as np
import pytest
from scipy import special

import gpuga
from gpuga.genotypes import Features, Resident
from gpuga.hardware import thread_limit
from gpuga.ifga import quest as quests
from gpuga.ifga.mutation import Mutator
from gpuga.ifga.newcomers import Newcomers
from gpuga.ifga.proposals import propose
from gpuga.ifga.quest import OVERHEAD, Quest
from gpuga.schema import build
from gpuga.settings import Searching
from gpuga.stats.case_control import CaseControl
from gpuga.stats.folds import cross_validation
from gpuga.work import Checkpoints, Runner

ONCE = {"backend": "cpu", "validation": {"folds": 3, "outer_folds": 0}}


def planted(people, variants, *sets, effect=3.0):
    """Risk rises with an odd number of heterozygotes in a set, of which no part shows anything."""
    rng = np.random.default_rng([people, variants])
    calls = rng.binomial(2, 0.5, (variants, people))
    odds = sum(effect * ((calls[each] == 1).sum(axis=0) % 2 - 0.5) for each in sets)
    return calls, (rng.random(people) < special.expit(odds)).astype(np.int8)


def proposal(calls, status, max_sets, seeds=(), runner=None, largest=6, **ga):
    features, settings = Features.of(calls), build(Searching, {"ga": ga})
    split = cross_validation(CaseControl(status), 3, (0, 0))
    newcomers = Newcomers(features.shares, largest - 1)
    quest = Quest(split, np.arange(len(calls)), newcomers, list(seeds), max_sets)
    (found,) = propose(Resident(features), [quest], settings, runner or Runner())
    return found


@pytest.fixture
def parents(monkeypatch):
    """The variants of each set that has bred."""
    bred, additions = [], Mutator.additions

    def recording(self, sets):
        bred.extend(map(frozenset, (sets // 4).tolist()))
        return additions(self, sets)

    monkeypatch.setattr(Mutator, "additions", recording)
    return bred


def test_newcomers_are_every_set_in_every_coding_once():
    shares = np.array([[0.25, 0.5, 0.25], [0.6, 0, 0.4], [0.64, 0.32, 0.04], [0.1, 0.3, 0.6]])
    codings = [(1, 2), (6,), (9, 11), (13, 14)]
    newcomers = Newcomers(shares, 3)
    cuts = [0, 3, 10, 11, 40, newcomers.ends[-1]]
    for size in 1, 2, 3:
        parts = [newcomers.between(*each, size) for each in itertools.pairwise(cuts)]
        expected = [itertools.product(*each) for each in itertools.combinations(codings, size)]
        assert sorted(map(sorted, np.vstack(parts).tolist())) == sorted(
            map(list, itertools.chain(*expected))
        )


@pytest.mark.parametrize(("max_sets", "exhausted"), [(1e4, 2), (1e5, 3), (6e5, 4), (2e6, 6)])
def test_it_claims_just_the_sizes_that_it_covered_within_its_budget(parents, max_sets, exhausted):
    found = proposal(*planted(200, 9, [0]), max_sets)
    assert found.exhausted == exhausted
    for size in range(1, exhausted):
        assert {*map(frozenset, itertools.combinations(range(9), size))} <= set(parents)
    # The survivors' own mutations may take it a little over.
    assert len(parents) <= max_sets / (9 + OVERHEAD) + 200


def test_a_search_that_loses_patience_claims_less():
    cohort = planted(200, 14, [0, 1])
    assert proposal(*cohort, 1e8, patience=1).exhausted < proposal(*cohort, 1e8).exhausted == 6


def test_more_budget_finds_a_set_that_less_cannot():
    cohort = planted(600, 24, true := [3, 9, 14, 20, 23])
    assert true not in proposal(*cohort, 1e5).sets
    assert true in proposal(*cohort, 1e7).sets


def test_a_seed_with_one_member_missing_is_completed():
    cohort = planted(600, 200, true := [3, 50, 99, 120, 150, 199])
    assert true not in proposal(*cohort, 1e5).sets
    assert true in proposal(*cohort, 1e5, [(3, 50, 120, 150, 199)]).sets


def test_copies_of_a_strong_set_do_not_crowd_out_a_weaker_one():
    calls, status = planted(1500, 12, *[[0, 1, 2, 3]] * 2, weaker := [4, 5, 6, 7], effect=1.6)
    assert weaker in proposal(np.r_[calls, calls[:4]], status, 1e7, largest=4).sets


class Interrupting(Checkpoints):
    """Keeps states in memory, and stops the run after each."""

    def __init__(self):
        self.states = {}

    def restore(self, key):
        return self.states.get(key)

    def is_due(self):
        return True

    def save(self, key, state):
        self.states[key] = state
        raise InterruptedError


def test_islands_share_the_sets_out_whatever_the_threads_and_interruptions(monkeypatch, parents):
    monkeypatch.setattr(quests, "ISLAND_SETS", 1e6)
    cohort, runner = planted(300, 10, true := [0, 2, 4, 6, 8]), Runner(Interrupting())
    with thread_limit(1):
        expected = proposal(*cohort, 3e6)
    assert (true in expected.sets, expected.exhausted) == (True, 6)
    assert {*map(frozenset, itertools.combinations(range(10), 5))} <= set(parents)
    bred = len(parents)
    with thread_limit(3):
        for _ in range(3):
            with pytest.raises(InterruptedError):
                proposal(*cohort, 3e6, runner=runner)
        found = proposal(*cohort, 3e6, runner=runner)
    np.testing.assert_equal(found, expected)
    assert len(parents) == 2 * bred


def test_a_search_admits_a_pure_set_of_five_and_says_what_it_covered():
    calls, status = planted(1200, 10, [1, 3, 5, 7, 9])
    cohort, sentence = gpuga.from_arrays(calls.T, status), "every set of up to 6 variants"
    found, without = (gpuga.search(cohort, **ONCE, terms={"ifga": on}) for on in (True, False))
    assert [set(each.members) for each in found.significant_terms] == [
        {"x1", "x3", "x5", "x7", "x9"}
    ]
    assert not without.significant_terms
    assert [sentence in " ".join(each.notes) for each in (found, without)] == [True, False]


def test_a_budget_too_small_for_every_variant_claims_no_coverage(parents):
    calls, status = planted(300, 120, [0], effect=0)
    result = gpuga.search(
        gpuga.from_arrays(calls.T, status), **ONCE, ga={"max_sets": 1e4, "seeds": False}
    )
    assert 0 < len(frozenset().union(*parents)) <= 10
    assert "every set" not in " ".join(result.notes)
