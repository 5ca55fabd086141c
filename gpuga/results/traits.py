"""The tables that compare several traits: a row for each trait, and one for each finding."""

from typing import Any

import numpy as np
import pandas as pd

from gpuga.arrays import Indices
from gpuga.genotypes import SAME_LOCUS_R2, Genotypes, with_modes
from gpuga.results.findings import TEXT_COLUMNS
from gpuga.results.result import Result

TRAITS_FILE = "traits.tsv"
_TEXTS = "trait folder metric error".split()
TEXTS = {"traits": _TEXTS, "findings": ["trait", *TEXT_COLUMNS]}
"""Each table's columns of text."""
_COLUMNS = (
    "trait folder people cases heritability heritability_low heritability_high loci interactions "
    "findings_all_traits shared_loci metric held_out held_out_low held_out_high signal "
    "held_out_genome signal_genome error"
).split()


def trait_row(result: Result) -> dict[str, Any]:
    """Return what `traits.tsv` takes from one trait's result."""
    kinds = [each.kind for each in result.findings or ()]
    row: dict[str, Any] = {"people": result.data.samples, "cases": result.data.cases}
    row |= {"loci": kinds.count("locus"), "interactions": kinds.count("interaction")}
    if heritability := result.heritability:
        row["heritability"] = heritability.estimate
        row["heritability_low"], row["heritability_high"] = heritability.ci
    if held_out := result.held_out:
        row |= {"metric": held_out.metric, "held_out": held_out.value, "signal": result.signal}
        row["held_out_low"], row["held_out_high"] = held_out.ci or (None, None)
    if genome := result.held_out_genome:
        row |= {"held_out_genome": genome.value, "signal_genome": result.signal_genome}
    return row


def _regions(genotypes: Genotypes, leads: list[str]) -> Indices:
    """Number ranked lead variants from 1, by the best one that they are in LD with."""
    rows = np.array(genotypes.variants.find(leads), np.int64)
    calls, chromosomes = genotypes.calls[rows], genotypes.variants.chromosomes[rows]
    features = with_modes(calls, calls.totals().argmax(axis=1), overwrite=True)
    numbers = np.zeros(len(rows), np.int64)
    while len(waiting := np.flatnonzero(numbers == 0)):
        near = waiting[chromosomes[waiting] == chromosomes[waiting[0]]]
        linked = features.r2(near, near[:1])[:, 0] >= SAME_LOCUS_R2
        numbers[[near[0], *near[linked]]] = numbers.max() + 1
    return numbers


def _findings(by_trait: dict[str, pd.DataFrame], genotypes: Genotypes) -> pd.DataFrame:
    """Join the traits' findings, each with the threshold of all traits and any region."""
    table = pd.concat(by_trait, names=["trait", None]).reset_index("trait").reset_index(drop=True)
    table["threshold_all_traits"] = table["threshold"] / len(by_trait)
    table["significant_all_traits"] = (table["p"] < table["threshold_all_traits"]).astype(int)
    loci = table[table["kind"] == "locus"].sort_values("p", kind="stable")
    table["region"] = np.nan
    if len(loci):
        table.loc[loci.index, "region"] = _regions(genotypes, loci["members"].tolist())
    table["traits_in_region"] = table.groupby("region")["trait"].transform("nunique")
    return table


def trait_tables(
    rows: list[dict[str, Any]], findings: dict[str, pd.DataFrame], genotypes: Genotypes
) -> dict[str, pd.DataFrame]:
    """Return `traits.tsv` and `findings.tsv` by name, given the findings of those that finished."""
    found, table = _findings(findings, genotypes), pd.DataFrame(rows, columns=_COLUMNS)
    counted = {
        "findings_all_traits": found["significant_all_traits"] == 1,
        "shared_loci": found["traits_in_region"] > 1,
    }
    for name, flags in counted.items():
        counts = flags.groupby(found["trait"]).sum().reindex(list(findings), fill_value=0)
        table[name] = table["trait"].map(counts)
    table = table.astype({name: float for name in _COLUMNS if name not in _TEXTS})
    table[_TEXTS] = table[_TEXTS].astype(object).fillna("")
    return {"traits": table, "findings": found}
