"""Traits that no transform makes normal, and those that must be refused for the right reason."""

import numpy as np
import pytest
from scipy import stats

import gpuga
from tests.helpers import QUICK

ONCE = QUICK | {"validation": {"folds": 5, "outer_folds": 0}, "terms": {"ifga": False}}
PILED = {
    "95% zeros": lambda rng, shift: rng.lognormal(size=2000) * (rng.normal(shift) > 1.645),
    "80% zeros": lambda rng, shift: rng.lognormal(size=2000) * (rng.normal(shift) > 0.842),
    "rare counts": lambda rng, shift: rng.poisson(0.2 * np.exp(shift)),
    "a limit of detection": lambda rng, shift: np.exp(rng.normal(shift)).clip(0.9),
    "a ceiling": lambda rng, shift: rng.normal(shift).clip(max=-1.3),
}


def piled(kind, seed, effect=0.0):
    rng = np.random.default_rng(seed)
    calls = rng.binomial(2, np.r_[0.4, rng.uniform(0.01, 0.5, 59)], (2000, 60))
    trait = PILED[kind](rng, effect * (calls[:, 0] - 0.8))
    columns = {"age": rng.normal(size=2000)}
    return gpuga.from_arrays(calls, trait, columns=columns, pheno={"type": "quantitative"})


def test_a_trait_piled_at_one_value_gives_no_false_terms():
    alarms = [
        bool(gpuga.search(piled(kind, seed), **ONCE, covariates=adjusted).significant_terms)
        for seed, kind in enumerate([*PILED] * 2)
        for adjusted in ({}, {"columns": ["age"]})[seed % 2 :][:1]
    ]
    assert sum(alarms) <= 1


@pytest.mark.parametrize("kind", PILED)
def test_a_trait_piled_at_one_value_keeps_its_locus_in_its_own_units(kind):
    cohort = piled(kind, 0, effect=0.5)
    result = gpuga.scan(cohort, scan={"top": 0})
    assert result.loci == ["x0"]
    slope = stats.linregress(cohort.genotypes(["x0"])[:, 0], cohort.trait.values).slope
    assert result.locus_details[0].beta == pytest.approx(slope, rel=1e-4)


def test_a_trait_of_mostly_zeros_is_validated_as_a_trait():
    result = gpuga.search(piled("80% zeros", 1, effect=0.7), **QUICK)
    assert (result.signal, result.data.cases, result.markers) == (True, None, ["x0"])
    assert result.held_out.r2 > 0.02


@pytest.mark.parametrize("scale", [1e300, 1e-300])
def test_a_trait_beyond_the_arithmetic_is_refused_for_its_units(scale):
    rng = np.random.default_rng(0)
    with pytest.raises(gpuga.InputError, match="in other units"):
        gpuga.from_arrays(rng.integers(3, size=(100, 5)), scale * rng.normal(size=100))


@pytest.mark.parametrize("scale", [1e90, 1e-90])
def test_a_traits_units_change_no_finding(scale):
    rng = np.random.default_rng(0)
    calls = rng.integers(3, size=(300, 8))
    trait = calls[:, 0] + rng.normal(size=300)
    usual, scaled = (
        gpuga.search(gpuga.from_arrays(calls, by * trait), **QUICK) for by in (1, scale)
    )
    assert scaled.held_out.r2 == pytest.approx(usual.held_out.r2, abs=1e-6)
    assert scaled.terms[0].effects[0].beta == pytest.approx(scale * usual.terms[0].effects[0].beta)


def test_too_few_people_with_a_trait_are_not_called_controls():
    rng = np.random.default_rng(0)
    calls, trait = rng.integers(3, size=(10, 5)), rng.normal(size=10)
    with pytest.raises(gpuga.InputError, match="needs at least 10 people with low values"):
        gpuga.search(gpuga.from_arrays(calls, trait, pheno={"type": "quantitative"}))
