"""Ids for the variants that have none, or that share one."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from gpuga.genotypes import Variants
from gpuga.notes import Notes, counted


def with_names(variants: Variants) -> Variants:
    """Name the variants that have no id, and note the reference allele where an id spells it."""
    ids, reference = variants.ids.copy(), variants.reference.copy()
    if ":" in "".join(ids):
        # An id such as 1:1000:AT:A outlasts PLINK's swapping of alleles.
        for at, name in enumerate(ids.tolist()):
            alleles = name.split(":")[2:]
            if len(alleles) == 2 and {*alleles} == {variants.counted[at], variants.other[at]}:
                reference[at] = alleles[0]
    for at in np.flatnonzero((ids == ".") | (ids == "")).tolist():
        alleles = sorted((variants.counted[at], variants.other[at]))
        ids[at] = ":".join([variants.chromosomes[at], str(variants.positions[at]), *alleles])
    return replace(variants, ids=ids, reference=reference)


def with_unique_names(variants: Variants, notes: Notes) -> Variants:
    """Add #2, #3 and so on to repeated ids."""
    taken = set(variants.ids)
    if len(taken) == len(variants):
        return variants
    ids, copies = variants.ids.copy(), Counter[str]()
    repeated = np.flatnonzero(pd.Index(ids).duplicated())
    for at in repeated:
        name = ids[at]
        while ids[at] in taken:
            copies[name] += 1
            ids[at] = f"{name}#{copies[name] + 1}"
        taken.add(ids[at])
    repeats = counted(len(repeated), "variant repeats", "variants repeat")
    notes.add(f"{repeats} an earlier id. Repeats gain #2, #3 and so on.")
    return replace(variants, ids=ids)
