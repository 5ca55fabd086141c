"""The public quantitative traits, as the benchmarks read them."""

from dataclasses import replace

import numpy as np
import pandas as pd

import gpuga
from benchmarks.common import DATA
from gpuga.stats.trait import Trait

CROSSES = {"hyper": "bp", "listeria": "T264"}


def names(*sets):
    """Return `set:trait` for each quantitative trait of some data sets, or of all."""
    found = [f"{name}:{trait}" for name, trait in CROSSES.items()]
    for name in "wheat", "mice", "yeast":
        table = pd.read_csv(DATA / name / "traits.tsv", sep="\t")
        found += [f"{name}:{trait}" for trait in table.select_dtypes("number")]
    return [each for each in found if not sets or each.split(":")[0] in sets]


def with_trait(cohort, values):
    trait = Trait(np.asarray(values, float), "auto")
    return replace(cohort, trait=trait, status=trait.halves().status)


def with_status(cohort, status):
    return replace(cohort, trait=None, status=np.asarray(status, np.int8))


def columns(folder, cohort):
    """Return a data set's table of traits, in the order of a cohort's people."""
    return pd.read_csv(DATA / folder / "traits.tsv", sep="\t", index_col="IID").loc[
        cohort.samples.iids
    ]


def read(name, **settings):
    """Return a trait's cohort. Where sex is given, the trait is less the mean of each sex."""
    folder, trait = name.split(":", 1)
    if folder in CROSSES:
        return gpuga.read(DATA / f"crosses/{folder}.csv", pheno={"column": trait}, **settings)
    file = DATA / folder / "traits.tsv"
    pheno = {"file": str(file), "column": trait}
    cohort = gpuga.read(DATA / folder / f"{folder}.bed", pheno=pheno, **settings)
    table = columns(folder, cohort)
    if "sex" not in table:
        return cohort
    values = pd.Series(cohort.trait.values)
    return with_trait(cohort, values - values.groupby(table["sex"].to_numpy()).transform("mean"))


def filled(cohort):
    """Return [person, variant] allele counts, with a variant's mean for each missing call."""
    counts = cohort.genotypes().astype(np.float32)
    counts[counts < 0] = np.nan
    return np.where(np.isnan(counts), np.nanmean(counts, axis=0), counts)
