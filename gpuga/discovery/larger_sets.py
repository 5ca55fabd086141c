"""Larger sets: the variants and seeds that IFGA is given, and what it proposes of them."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpuga.arrays import Indices
from gpuga.discovery.screening import Screening
from gpuga.discovery.training import Searcher, Training
from gpuga.ifga.newcomers import Newcomers
from gpuga.ifga.proposals import Proposal, propose
from gpuga.ifga.quest import Quest
from gpuga.settings import Searching
from gpuga.stats.folds import training_split
from gpuga.stats.null_model import NullModel
from gpuga.stats.split import Split
from gpuga.stats.terms import Term

_LEAST_PARENTS = 5000
"""The pool is cut so that the budget affords so many parents, of which seeds take hundreds."""
_POOL_CALLS = 2**31
"""It is also cut to so many calls, which take half a byte each."""
_PAIRED_LOCI = 10


class Start(NamedTuple):
    """A training set as the scans leave it."""

    screening: Screening
    terms: Sequence[Term]  # admitted so far
    split: Split  # of what they leave unexplained

    @classmethod
    def of(
        cls,
        screening: Screening,
        fitted: NullModel,
        terms: Sequence[Term],
        training: Training,
        settings: Searching,
    ) -> "Start":
        """Take the terms so far, with the model that is `fitted` to them."""
        people = screening.study.confounders.families, training.members
        split = training_split(fitted, *people, settings.validation, training.key)
        return cls(screening, list(terms), split)


def _seeds(start: Start) -> list[tuple[int, ...]]:
    """Return the terms, the pairs of the first loci, and the scans' best sets."""
    terms = [each.members for each in start.terms]
    loci = [each[0] for each in terms if len(each) == 1][:_PAIRED_LOCI]
    scanned = (tuple(each) for sets in start.screening.best.values() for each in sets.tolist())
    return [*terms, *itertools.combinations(loci, 2), *scanned]


def _pool(screening: Screening, seeded: list[int], max_sets: float) -> Indices:
    """Return every usable member if each can breed, and otherwise the best distinct ones."""
    study, tests = screening.study, screening.tests
    usable = np.flatnonzero(study.for_members(tests.usable))
    most = int(min(max_sets / _LEAST_PARENTS, _POOL_CALLS / study.members.samples))
    if len(usable) <= min(max_sets**0.5, _POOL_CALLS / study.members.samples):
        return usable
    best = tests.best(len(study.features))
    exposures = np.arange(len(study.features), len(study.members))
    distinct = best[study.distinct[best]][: max(most, _PAIRED_LOCI)]
    return np.unique(np.r_[np.array(seeded, np.int64), exposures, distinct])


def quest_of(start: Start, settings: Searching) -> Quest | None:
    """Return IFGA's task in a training set, unless no set could have two members."""
    study, ga = start.screening.study, settings.ga
    seeds = _seeds(start) if ga.seeds else []
    pool = _pool(start.screening, [*itertools.chain(*seeds)], ga.max_sets)
    largest = min(settings.terms.max_order, ga.max_size + len(settings.exposures), len(pool))
    if largest < 2:
        return None
    seeds = [each for each in seeds if len(each) < largest and np.isin(each, pool).all()]
    places = [tuple(np.searchsorted(pool, each).tolist()) for each in seeds]
    newcomers = Newcomers(study.members.shares[pool], largest - 1)
    return Quest(start.split, pool, newcomers, places, ga.max_sets)


def larger_sets(searcher: Searcher, starts: list[Start]) -> list[Proposal]:
    """Return what IFGA proposes in each training set, which is nothing if it is turned off."""
    settings = searcher.settings
    quests = [quest_of(each, settings) if settings.terms.ifga else None for each in starts]
    asked = [each for each in quests if each]
    found = iter(propose(searcher.genotypes, asked, settings, searcher.runner) if asked else [])
    proposals = []
    for start, quest in zip(starts, quests, strict=True):
        proposal = next(found) if quest else Proposal([], np.zeros(0), 0)
        usable = start.screening.study.for_members(start.screening.tests.usable).sum()
        whole = quest and len(quest.pool) == usable
        proposals.append(proposal if whole else proposal._replace(exhausted=0))
    return proposals
