"""Each marker alone under the four genetic models, as candidate-gene papers report them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from gpuga.arrays import Flags
from gpuga.notes import SMALLEST_GROUP
from gpuga.prepare.study import Study
from gpuga.results.records import genotype_names
from gpuga.stats.descriptive import class_counts, reported_effects, trait_mean
from gpuga.stats.null_model import LOST, NullModel
from gpuga.stats.terms import ADDITIVE, DOMINANT, GENOTYPIC, RECESSIVE, Term

_MODELS = {
    "codominant": (GENOTYPIC, [[0], [1], [2]]),
    "dominant": (DOMINANT, [[0], [1, 2]]),
    "recessive": (RECESSIVE, [[0, 1], [2]]),
    "additive": (ADDITIVE, [[0, 1, 2]]),
}
"""Each model's form of term, and the genotypes of its rows."""
_TEXTS = ["variant", "model", "genotype"]
_NUMBERS = "n cases controls mean beta se odds_ratio ci_low ci_high p".split()


def _among(null: NullModel, called: Flags) -> NullModel:
    """Refit a model to the people who have a call. A mixed model needs everyone."""
    if null.background:
        return null
    refitted = replace(null, inside=null.inside & called).extended(np.zeros((len(called), 0)))
    return replace(refitted, on_own_scale=null.on_own_scale and _among(null.on_own_scale, called))


def _counts(study: Study, people: Flags) -> list[float | None]:
    outcome = study.cohort.response
    if people.sum() < SMALLEST_GROUP:
        return [None] * 4
    return [int(people.sum()), *class_counts(outcome, people), trait_mean(outcome, people)]


def _rows(study: Study, null: NullModel, row: int) -> Iterator[list[Any]]:
    variants, calls = study.cohort.variants, study.cohort.calls.unpacked([row])[0]
    tester, unit = study.tester(_among(null, calls >= 0)), null.scales[-1].unit
    names = np.array(genotype_names(variants.counted[row], variants.other[row]))
    for model, (form, groups) in _MODELS.items():
        term = Term((row,), form)
        present = [each for each in groups if study.features.shares[row, each].any()]
        if not tester.cell_design(term).shape[1]:
            continue
        found, p = tester.estimates(term, []), max(1e-300, np.exp(tester.test(term, []).log_p))
        betas, errors = np.where(found.errors < LOST * unit, [found.betas, found.errors], np.nan)
        # The first of several rows is the one that the others are compared with.
        effects = [(0.0, np.nan)] * (form != ADDITIVE) + list(zip(betas, errors, strict=True))
        for genotypes, (beta, se) in zip(present, effects, strict=True):
            label = "each allele" if form == ADDITIVE else " or ".join(names[genotypes])
            counts = _counts(study, null.inside & np.isin(calls, genotypes))
            figures = beta, se, *reported_effects(study.cohort.response, beta, se), p
            yield [variants.ids[row], model, label, *counts, *figures]


def genetic_model_tables(
    study: Study, null: NullModel, markers: list[int]
) -> dict[str, pd.DataFrame]:
    """Return `genetic_models.tsv` by its name."""
    rows = [each for marker in markers for each in _rows(study, null, marker)]
    table = pd.DataFrame(rows, columns=[*_TEXTS, *_NUMBERS])
    return {"genetic_models": table.astype(dict.fromkeys(_NUMBERS, float))}
