"""Impute missing calls from linkage disequilibrium, without looking at status.

A missing call becomes the allele count nearest to its regression on the best-correlated
neighbours at which the person is called, or the variant's mode if there are none.
"""

from typing import Any

import numpy as np

from gpuga import progress
from gpuga.arrays import Indices, blocks
from gpuga.genotypes import (
    EVERYWHERE,
    WINDOW,
    Calls,
    Features,
    ImputationRules,
    Variants,
    neighbours,
    refilled,
    with_modes,
)
from gpuga.work import Checkpoints

PROXIES = 8
_LEAST_R2 = 0.1
_LEAST_CHI_SQUARE = 25
_RIDGE = 0.02
_NOISY = 0.03
"""With this share of calls missing, correlations are measured again after a first filling."""


class Imputation:
    """A cohort's complete genotypes, and the rules that complete them."""

    def __init__(
        self,
        calls: Calls,
        variants: Variants,
        overwrite: bool = False,
        checkpoints: Checkpoints | None = None,
        filled: Features | None = None,
    ) -> None:
        """Fill a copy of the calls or, to hold them only once, `overwrite` them.

        If they are already `filled`, as a cross's are by its map, only rules for others are made.
        """
        self.gaps, self._samples = calls.gaps, calls.samples
        self._modes = calls.totals().argmax(axis=1)
        self._order = variants.genome_order()
        self._chromosomes = variants.chromosome_numbers()
        self._place = np.argsort(self._order)
        self._gappy = np.flatnonzero(self.gaps.counts)
        self.had_missing_calls = bool(len(self._gappy))
        self._known: list[ImputationRules] = []
        self.features = with_modes(calls, self._modes, overwrite) if filled is None else filled
        if filled is not None:
            self._gappy = self._gappy[:0]
        elif self.had_missing_calls:
            with progress.stage("Filling missing calls") as update:
                self._fill(checkpoints or Checkpoints(), update)

    def _fill(self, checkpoints: Checkpoints, update: progress.Update) -> None:
        if saved := checkpoints.restore("imputation"):
            self._known = [ImputationRules(*(saved[name] for name in ImputationRules._fields))]
            self._apply()
            return
        for _ in range(1 + (self.gaps.counts.mean() > _NOISY * self._samples)):
            self._learn_all(update)
            self._apply()
        if checkpoints.is_due():
            joined = ImputationRules(*map(np.concatenate, zip(*self._known, strict=True)))
            checkpoints.save("imputation", joined._asdict())

    def _learn_all(self, update: progress.Update) -> None:
        width = len(self.features) if len(self.features) <= EVERYWHERE else 2 * WINDOW
        changed = np.zeros(len(self.features), bool)
        for rules in self._known:
            changed[rules.variants[:, 0]] = True
        self._known = []
        for block in blocks(len(self._gappy), 4 * max(width, PROXIES**2)):
            rules = self._learn(self._gappy[block])
            needed = (rules.variants[:, 1] >= 0) | changed[rules.variants[:, 0]]
            self._known.append(rules.where(needed))
            update(block.stop, len(self._gappy))

    def _apply(self) -> None:
        for rules in self._known:
            self.features = refilled(self.features, self.gaps, rules)

    def _learn(self, rows: Indices) -> ImputationRules:
        features = self.features
        near = self._order[neighbours(self._place[rows], len(self._order))]
        r2 = features.r2(rows, near)
        r2[(near == rows[:, None]) | (self._chromosomes[near] != self._chromosomes[rows, None])] = 0
        r2[r2 < max(_LEAST_R2, _LEAST_CHI_SQUARE / self._samples)] = 0
        best = np.argsort(-r2, axis=1, kind="stable")[:, :PROXIES]
        chosen = np.full((len(rows), PROXIES + 1), -1)
        chosen[:, 0] = rows
        chosen[:, 1 : 1 + best.shape[1]] = np.where(
            np.take_along_axis(r2, best, 1) > 0, np.take_along_axis(near, best, 1), -1
        )
        covariances = np.zeros((len(rows), PROXIES + 1, PROXIES + 1), np.float32)
        for slot in range(PROXIES + 1):
            used = np.flatnonzero(chosen[:, max(slot, 1)] >= 0)
            row = features.covariance(chosen[used, slot], chosen[used, : slot + 1])
            row[:, slot] *= 1 + _RIDGE
            covariances[used, slot, : slot + 1] = covariances[used, : slot + 1, slot] = row
        return ImputationRules(chosen, features.means[chosen], covariances, self._modes[rows])

    def rules_for(self, rows: Indices) -> ImputationRules:
        """Return the rules that filled some variants, or that would if they had missing calls."""
        rules = self._learn(rows)
        rules.variants[np.isin(rows, self._gappy), 1:] = -1
        for known in self._known:
            _, asked, found = np.intersect1d(rows, known.variants[:, 0], return_indices=True)
            parts: Any = zip(rules, known.where(found), strict=True)
            for part, source in parts:
                part[asked] = source
        return rules
