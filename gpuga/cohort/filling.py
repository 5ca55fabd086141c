"""Fill missing calls from linkage disequilibrium, without looking at status.

A missing call becomes the allele count nearest to its regression on the best-correlated
neighbours at which the person is called, or the variant's mode if there are none.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuga import progress
from gpuga.cohort.cohort import Variants
from gpuga.cohort.ld import EVERYWHERE, WINDOW, Linkage, neighbours
from gpuga.cohort.planes import (
    Bits,
    Floats,
    Indices,
    blocks,
    genotype_totals,
    pack,
)
from gpuga.hardware import require_memory
from gpuga.kernels.cpu import run_on_rows
from gpuga.kernels.filling import fill_calls

PROXIES = 8
_LEAST_R2 = 0.1
_LEAST_CHI_SQUARE = 25
_RIDGE = 0.02
_NOISY = 0.03
"""With this share of calls missing, correlations are measured again after a first filling."""


class Rules(NamedTuple):
    """How to fill some variants. The first axis is the rule."""

    variants: Indices  # the variant, then its proxies, padded with -1
    means: Floats
    covariances: NDArray[np.float32]
    modes: Indices

    def where(self, kept: Any) -> "Rules":
        """Return some of the rules."""
        return Rules(
            self.variants[kept], self.means[kept], self.covariances[kept], self.modes[kept]
        )


def apply_rules(planes: Bits, people: int, rules: Rules) -> Bits:
    """Return the planes of the rules' variants, with every missing call filled."""
    filled = np.empty((len(rules.modes), *planes.shape[1:]), np.uint32)
    size = rules.variants.shape[1] - 1
    run_on_rows(
        fill_calls,
        len(filled),
        planes,
        pack(np.ones(people, bool)),
        *map(np.ascontiguousarray, rules),
        filled,
        work=(size + 3, size + 1),
    )
    return filled


class Filled:
    """A cohort's complete genotypes, and the rules that complete them."""

    def __init__(self, planes: Bits, variants: Variants, people: int) -> None:
        counts = genotype_totals(planes, people)
        missing = people - counts.sum(axis=1)
        self._raw = planes
        self._people = people
        self._modes = counts.argmax(axis=1)
        self._order = variants.genome_order()
        self._chromosomes = variants.chromosome_numbers()
        self._place = np.argsort(self._order)
        self._gappy = np.flatnonzero(missing)
        self._known: list[Rules] = []
        self.planes = planes
        if len(self._gappy):
            require_memory(planes.nbytes, "Filling missing calls", "Keep fewer variants.")
            self.planes = planes.copy()
            present = pack(np.ones(people, bool))
            for block in blocks(len(self._gappy), people):
                rows = self._gappy[block]
                gaps = present & ~np.bitwise_or.reduce(planes[rows], axis=1)
                self.planes[rows, self._modes[rows]] |= gaps
            with progress.stage("Filling missing calls") as update:
                for _ in range(1 + (missing.mean() > _NOISY * people)):
                    self._fill(update)
        self.linkage = Linkage(self.planes, people)

    def _fill(self, update: progress.Update) -> None:
        linkage = Linkage(self.planes, self._people)
        width = len(self.planes) if len(self.planes) <= EVERYWHERE else 2 * WINDOW
        changed = np.zeros(len(self.planes), bool)
        for rules in self._known:
            changed[rules.variants[:, 0]] = True
        self._known = []
        for block in blocks(len(self._gappy), 4 * max(width, PROXIES**2)):
            rules = self._learn(linkage, self._gappy[block])
            needed = (rules.variants[:, 1] >= 0) | changed[rules.variants[:, 0]]
            self._known.append(rules.where(needed))
            update(block.stop, len(self._gappy))
        for rules in self._known:
            self.planes[rules.variants[:, 0]] = apply_rules(self._raw, self._people, rules)

    def _learn(self, linkage: Linkage, rows: Indices) -> Rules:
        near = self._order[neighbours(self._place[rows], len(self._order))]
        r2 = linkage.r2(rows, near)
        r2[(near == rows[:, None]) | (self._chromosomes[near] != self._chromosomes[rows, None])] = 0
        r2[r2 < max(_LEAST_R2, _LEAST_CHI_SQUARE / self._people)] = 0
        best = np.argsort(-r2, axis=1, kind="stable")[:, :PROXIES]
        chosen = np.full((len(rows), PROXIES + 1), -1)
        chosen[:, 0] = rows
        chosen[:, 1 : 1 + best.shape[1]] = np.where(
            np.take_along_axis(r2, best, 1) > 0, np.take_along_axis(near, best, 1), -1
        )
        covariances = np.zeros((len(rows), PROXIES + 1, PROXIES + 1), np.float32)
        for slot in range(PROXIES + 1):
            used = np.flatnonzero(chosen[:, max(slot, 1)] >= 0)
            row = linkage.covariance(chosen[used, slot], chosen[used, : slot + 1])
            row[:, slot] *= 1 + _RIDGE
            covariances[used, slot, : slot + 1] = covariances[used, : slot + 1, slot] = row
        return Rules(chosen, linkage.means[chosen], covariances, self._modes[rows])

    def rules_for(self, rows: Indices) -> Rules:
        """Return the rules that filled some variants, or that would if they had missing calls."""
        rules = self._learn(self.linkage, rows)
        rules.variants[np.isin(rows, self._gappy), 1:] = -1
        for known in self._known:
            _, asked, found = np.intersect1d(rows, known.variants[:, 0], return_indices=True)
            parts: Any = zip(rules, known.where(found), strict=True)
            for part, source in parts:
                part[asked] = source
        return rules
