"""Simulated studies of each design. Each writes its files, and returns its input and settings."""

import numpy as np
import pandas as pd
from bed_reader import to_bed

CHROMOSOMES, LOCI = 10, 5


def _sites(variants):
    at = np.arange(variants)
    return {"chromosome": 1 + CHROMOSOMES * at // variants, "bp_position": 20_000 * (at + 1)}


def _gametes(rng, people, variants):
    return rng.random((2, people, variants), np.float32) < rng.uniform(0.1, 0.5, variants)


def _trait(rng, counts):
    genetic = counts[:, rng.choice(counts.shape[1], LOCI)] @ rng.normal(size=LOCI)
    return (0.5 * genetic / genetic.std() + rng.normal(size=len(counts))).round(4)


def _bed(folder, counts, **properties):
    names = {"iid": [f"p{at}" for at in range(len(counts))]}
    to_bed(folder / "cohort.bed", counts, _sites(counts.shape[1]) | names | properties)
    return str(folder / "cohort.bed")


def _table(folder, columns):
    table = pd.DataFrame(columns).rename(index="p{}".format)
    table.to_csv(folder / "table.csv", index_label="IID")
    return str(folder / "table.csv")


def several_traits(rng, folder, people, variants):
    counts = _gametes(rng, people, variants).sum(axis=0, dtype=np.int8)
    table = _table(folder, {f"trait{at}": _trait(rng, counts) for at in range(4)})
    return _bed(folder, counts), {"pheno": {"file": table, "column": "all"}}


def an_exposure(rng, folder, people, variants):
    counts, dose = _gametes(rng, people, variants).sum(axis=0, dtype=np.int8), rng.random(people)
    bed = _bed(folder, counts, pheno=_trait(rng, counts) + dose * counts[:, 0])
    return bed, {"covariates": {"file": _table(folder, {"dose": dose})}, "exposures": ["dose"]}


def the_x_chromosome(rng, folder, people, variants):
    (first, second), male = _gametes(rng, people, variants), rng.random(people) < 0.5
    chromosomes = _sites(variants)["chromosome"]
    on_x = chromosomes == CHROMOSOMES
    counts = np.add(first, np.where(male[:, None] & on_x, first, second), dtype=np.int8)
    more = {"sex": 2 - male, "chromosome": np.where(on_x, "X", chromosomes.astype(str))}
    return _bed(folder, counts, pheno=_trait(rng, counts) + male, **more), {}


def trios(rng, folder, people, variants):
    count = people // 3
    parents = _gametes(rng, 2 * count, variants)
    parents[0, :, 0] |= rng.random(2 * count) < 0.3  # the first gamete is the one passed on
    children = np.add(*np.split(parents[0], 2), dtype=np.int8)
    counts = np.vstack([parents.sum(axis=0, dtype=np.int8), children])
    family, none = np.arange(count), ["0"] * 2 * count
    pedigree = {
        "fid": np.tile(family, 3),
        "father": none + [f"p{at}" for at in family],
        "mother": none + [f"p{count + at}" for at in family],
        "pheno": np.repeat([1, 1, 2], count),
    }
    return _bed(folder, counts, **pedigree), {}


def dosages(rng, folder, people, variants):
    from bgen import BgenWriter

    counts = _gametes(rng, people, variants).sum(axis=0, dtype=np.int8)
    with BgenWriter(folder / "cohort.bgen", people, [f"p{at}" for at in range(people)]) as writer:
        for at, place in enumerate(zip(*_sites(variants).values(), strict=True)):
            blurred = abs(counts[:, at] - rng.uniform(0, 0.3, people))
            chances = (1 - abs(blurred[:, None] - np.arange(3))).clip(0)
            writer.add_variant("", f"rs{at}", str(place[0]), place[1], ["A", "G"], chances)
    table = _table(folder, {"trait": _trait(rng, counts)})
    return str(folder / "cohort.bgen"), {"pheno": {"file": table}}


def a_cross(rng, folder, people, variants):
    """Write an intercross with a tenth of so many markers, of which a fifth are not called."""
    chromosomes = _sites(markers := max(100, variants // 10))["chromosome"]
    step, starts = 100 * CHROMOSOMES / markers, np.diff(chromosomes, prepend=0) > 0
    crossings = rng.random((2, people, markers)) < np.where(starts, 0.5, step / 100)
    counts = np.logical_xor.accumulate(crossings, axis=2).sum(axis=0)
    calls = np.where(rng.random(counts.shape) < 0.2, "-", np.array(list("AHB"))[counts])
    table = pd.DataFrame(np.vstack([chromosomes, step * np.arange(markers) % 100, calls]))
    table = table.add_prefix("m")
    table.insert(0, "trait", ["", "", *_trait(rng, counts)])
    table.to_csv(folder / "cross.csv", index=False)
    return str(folder / "cross.csv"), {"pheno": {"column": "trait"}}


DESIGNS = several_traits, an_exposure, the_x_chromosome, trios, dosages, a_cross
