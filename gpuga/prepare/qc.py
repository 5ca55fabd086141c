"""Quality control that needs no status, and recoding to minor alleles."""

from collections.abc import Callable

import numpy as np
from scipy import special

from gpuga.arrays import Flags, Floats, Indices, blocks
from gpuga.errors import InputError
from gpuga.genotypes import Calls, Variants
from gpuga.hardware import thread_pool
from gpuga.notes import Notes, counted, dropped_note
from gpuga.prepare.sex_linkage import SexLinkage, sex_linkage
from gpuga.settings import Qc

Inbreeding = Callable[[Indices], Floats]
"""From some variants' rows to the coefficients of inbreeding that they should have."""


def hardy_weinberg_p(counts: Floats, inbreeding: Floats | None = None) -> Floats:
    """Return the exact test's p-value (Wigginton et al. 2005) for each row of genotype counts.

    Given each row's coefficient of `inbreeding`, it tests for a departure from that.
    """
    if inbreeding is None:
        tables, table_of = np.unique(counts.astype(np.int64), axis=0, return_inverse=True)
        excess = np.zeros((len(tables), 1))
    else:
        tables, table_of, excess = (
            counts.astype(np.int64),
            np.arange(len(counts)),
            inbreeding[:, None],
        )
    samples = tables.sum(axis=1, keepdims=True)
    rare = tables[:, 1:2] + 2 * tables[:, ::2].min(axis=1, keepdims=True)
    log_factorial = special.gammaln(np.arange(samples.max(initial=0) + 1) + 1)
    # A table's distance from the expected one, and ten standard deviations beyond, cover the sum.
    q = (rare / np.maximum(2 * samples, 1)).clip(1e-9)
    homozygotes = [each * (each + (1 - each) * excess) for each in (q, 1 - q)]
    log_odds = np.log(2 * q * (1 - q) * (1 - excess) / np.sqrt(np.prod(homozygotes, axis=0)))
    expected = (samples * homozygotes[0]).astype(np.int64)
    deviations = np.sqrt(expected + 1) * (1 - q)
    distances = abs((rare - tables[:, 1:2]) // 2 - expected) + 10 * deviations + 12
    farthest = int(5 * np.sqrt(samples.max(initial=0))) + 12  # 20 standard deviations, or more
    reaches = (np.ceil(distances[:, 0] / 32).astype(int) * 32).clip(max=farthest)

    def test(block: Indices) -> Floats:
        n, alleles, reach = samples[block], rare[block], reaches[block[0]]
        homozygous = np.c_[
            (alleles - tables[block, 1:2]) // 2,
            expected[block] + np.arange(-reach, reach + 1),
        ]
        cells = np.stack([homozygous, alleles - 2 * homozygous, n - alleles + homozygous])
        weight = cells[1] * log_odds[block] - log_factorial[cells.clip(0, n)].sum(axis=0)
        weight[(cells < 0).any(axis=0)] = -np.inf
        chance = np.exp(weight - weight[:, 1:].max(axis=1, keepdims=True))
        as_rare = chance[:, 1:] * (chance[:, 1:] <= chance[:, :1] * (1 + 1e-9))
        return np.asarray(as_rare.sum(axis=1) / chance[:, 1:].sum(axis=1))

    alike = (np.flatnonzero(reaches == reach) for reach in np.unique(reaches))
    parts = [rows[block] for rows in alike for block in blocks(len(rows), 256 * reaches[rows[0]])]
    p = np.empty(len(tables))
    with thread_pool() as pool:
        for rows, found in zip(parts, pool.map(test, parts), strict=True):
            p[rows] = found
    return p[table_of]


def _out_of_equilibrium(
    calls: Calls, counts: Floats, least_p: float, linkage: SexLinkage, inbreeding: Inbreeding | None
) -> Flags:
    """Flag the variants that fail the test, even with their inbreeding allowed for.

    Sex-linked variants are tested in the sex that has two copies, and haploid ones not at all.
    """
    counts, linked = counts.copy(), linkage.linked
    counts[linked] = 0
    if linkage.diploid_sex is not None:
        tested = linked & ~linkage.haploid
        counts[tested] = calls[tested].counts(linkage.diploid_sex[None])[:, 0]
    fails = hardy_weinberg_p(counts) < least_p
    # Where most fail, as in inbred lines, it is a variant in equilibrium that is suspect.
    if inbreeding and len(rows := np.flatnonzero(fails | (fails.mean() > 0.5))):
        fails[rows] = hardy_weinberg_p(counts[rows], inbreeding(rows)) < least_p
    return fails


def _counts_major_allele(calls: Calls, counts: Floats) -> Flags:
    """Say where the counted allele is the commoner. In a tie, the first homozygote's allele is."""
    major = counts[:, 2] > counts[:, 0]
    tied = np.flatnonzero((counts[:, 2] == counts[:, 0]) & (counts[:, 0] > 0))
    for block in blocks(len(tied), calls.samples):
        some = calls.unpacked(tied[block])
        major[tied[block]] = (some == 2).argmax(axis=1) < (some == 0).argmax(axis=1)
    return major


def clean_variants(
    calls: Calls,
    variants: Variants,
    qc: Qc,
    notes: Notes,
    linkage: SexLinkage | None = None,
    inbreeding: Inbreeding | None = None,
) -> tuple[Calls, Variants, Indices]:
    """Drop the variants that fail, and count the minor allele of the rest, overwriting `calls`.

    Returns their calls, the variants, and the rows that they had.
    """
    linkage = linkage or sex_linkage(calls, variants.chromosomes, None)
    samples, counts = calls.samples, calls.totals()
    called = counts.sum(axis=1)
    frequency = (counts[:, 1] + 2 * counts[:, ::2].min(axis=1)) / (2 * called).clip(1)
    unwanted = linkage.dropped(qc.autosomes)
    named = "X, Y or MT" if (unwanted & linkage.on_x).any() else "Y or MT"
    failures = {
        f"On {named} (qc.autosomes)": linkage.by_name & unwanted,
        "Sex-linked by their genotypes (qc.autosomes)": linkage.by_genotypes & unwanted,
        "No variation": counts.max(axis=1) == called,
        f"qc.geno={qc.geno}": samples - called > qc.geno * samples + 1e-9,
        f"Poorly imputed (qc.info={qc.info})": variants.info < qc.info,
        f"qc.maf={qc.maf}": frequency < qc.maf,
    }
    if qc.hwe:
        failures[f"qc.hwe={qc.hwe}"] = _out_of_equilibrium(
            calls, counts, qc.hwe, linkage, inbreeding
        )
    keep = np.ones(len(variants), bool)
    for reason, fails in failures.items():
        if dropped := np.count_nonzero(keep & fails):
            keep &= ~fails
            notes.add(dropped_note(reason, counted(dropped, "variant"), keep.sum()))
    if len(keep) and not keep.any():
        reasons = "; ".join(reason for reason, fails in failures.items() if fails.any())
        raise InputError(f"No variant is left ({reasons}). Check the input, or loosen the filters.")

    flip, kept = _counts_major_allele(calls, counts) & keep, np.flatnonzero(keep)
    if flipped := np.count_nonzero(flip):
        notes.add(f"Recoded {counted(flipped, 'variant')} to count the minor allele.")
    if missing := samples * len(kept) - int(called[keep].sum()):
        share = missing / samples / len(kept)
        notes.add(f"{counted(missing, 'call is', 'calls are')} missing ({share:.2%}).")
    calls = calls.recoded(flip, overwrite=True).without(~keep, overwrite=True)
    return calls, variants.flip(flip)[kept], kept
