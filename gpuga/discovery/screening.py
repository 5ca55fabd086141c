"""Screening: the scans of pairs and triples that propose terms, and seed the genetic algorithm."""

from dataclasses import replace

import numpy as np

from gpuga.arrays import Flags, Indices
from gpuga.discovery.budget import LEADING_PAIRS, TRIPLE_SHARE, Coverage, affordable, search_limit
from gpuga.genotypes import Resident
from gpuga.ifga.search import Problem
from gpuga.ifga.seeds import PAIRS, SINGLES, TRIPLES, Seeds, capped
from gpuga.prepare.study import Study
from gpuga.scans.exhaustive import scan_sets
from gpuga.scans.plan import Plan, Scope
from gpuga.scans.weighting import Weighting
from gpuga.settings import Searching
from gpuga.stats.association import SingleTests
from gpuga.stats.folds import training_split
from gpuga.stats.loci import find_loci
from gpuga.stats.null_model import NullModel
from gpuga.work import Runner

_LISTED = {2: 2000, 3: 200}
"""A scan lists so many sets, of which a few loci may fill most."""


class Screening:
    """One training set's scans.

    Attributes:
        loci: of the variants' additive effects.
        best: by order, the best sets that were found, of which no locus has many.
        coverage: by order, what was scanned.
    """

    def __init__(
        self, study: Study, genotypes: Resident, tests: SingleTests, max_work: float, runner: Runner
    ) -> None:
        self.study, self.genotypes, self.tests = study, genotypes, tests
        self._max_work, self.runner = max_work, runner
        self.loci = find_loci(study.tester(tests.null), replace(tests, test="additive"))
        self._allowed = study.for_members(tests.usable)
        # A significant locus is paired through its lead alone, or its proxies would fill the list.
        self._allowed[self.loci.others(tests, study.features)[0]] = False
        self.best: dict[int, Indices] = {order: np.zeros((0, order), np.int64) for order in (2, 3)}
        self.coverage: dict[int, Coverage] = {}

    def problem(
        self,
        left: NullModel,
        training: Flags,
        key: tuple[int, ...],
        settings: Searching,
        leads: Indices,
    ) -> Problem:
        """Return IFGA's task: to predict what a model has `left`, starting from the best so far."""
        study, singles = self.study, self.tests.best(20 * SINGLES)
        families = study.confounders.families
        split = training_split(left, families, training, settings.validation, key)
        seeds = Seeds.of(singles, self.best, leads, study.members) if settings.ga.seeds else None
        return Problem(split, np.flatnonzero(study.for_members(self.tests.usable)), seeds)

    def scan(self, order: int, fitted: NullModel) -> Indices:
        """Return the sets that gain most over their best subset, on a model's residuals."""
        members, speed = self.study.members, self.genotypes.processor.scan_speed
        asked, leaders = Scope(order, self._allowed, self._allowed), self.best[2][:LEADING_PAIRS]
        limit = search_limit(self._max_work, speed, asked, members.samples)
        scope, covered = affordable(
            self.study, asked, self.tests, leaders, limit, thrifty=order == 3
        )
        share = TRIPLE_SHARE if order == 3 else 1
        self.coverage[order] = covered._replace(work_for_all=share * covered.work_for_all)
        weighting = Weighting.of(fitted.labels, fitted.weights)
        keep = min(_LISTED[order], 4 * len(members))
        found = scan_sets(
            self.genotypes, Plan.of(members, scope, weighting, "gain", keep), self.runner
        )
        self.best[order] = capped(found.best.members, members, PAIRS if order == 2 else TRIPLES)
        return self.best[order]
