"""Run the islands of several training sets, and gather the sets that they propose."""

import bisect
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gpuga import progress
from gpuga.arrays import Floats
from gpuga.genotypes import Resident
from gpuga.ifga.island import Island
from gpuga.ifga.operators import Sets
from gpuga.ifga.quest import Quest
from gpuga.ifga.svm.backends import check_on_cpu, make_svm
from gpuga.ifga.svm.model import NO_MARKER, Batch
from gpuga.schema import flatten
from gpuga.settings import Ga, Searching, Svm
from gpuga.work import Runner, Shared, State


class Proposal(NamedTuple):
    """What IFGA found in one training set."""

    sets: list[list[int]]
    history: Floats  # the best fitness after each generation
    exhausted: int  # every set of the pool's variants with up to so many members was tried


@dataclass(eq=False)
class _Quests(Shared):
    quests: list[Quest]
    ga: Ga
    svm: Svm


def _run_island(
    genotypes: Resident, shared: _Quests, unit: tuple[int, int]
) -> tuple[tuple[int, int], State]:
    quest = shared.quests[unit[0]]
    island = Island(make_svm(genotypes, shared.svm), quest, shared.ga, unit[1])
    while not island.finished:
        island.advance()
    sets, scores = zip(*island.survivors(), strict=True)
    batch = Batch.of(quest.split, sets)
    check_on_cpu(genotypes, shared.svm, batch, np.array(scores), shared.ga.metric)
    return unit, {
        "sets": batch.sets,
        "strongest": Batch.of(quest.split, island.strongest()).sets,
        "scores": np.array(scores),
        "history": np.array(island.history),
        "reached": np.array(island.reached),
    }


def _members(row: Sets) -> tuple[int, ...]:
    return tuple(row[row != NO_MARKER].tolist())


def _gathered(quest: Quest, islands: list[State]) -> Proposal:
    scored = {
        _members(row): score
        for each in islands
        for row, score in zip(each["sets"], each["scores"], strict=True)
    }
    champions = {len(each): each for each in sorted(scored, key=scored.__getitem__)}.values()
    # A true set may have won with a lucky variant in it.
    subsets = [each[:at] + each[at + 1 :] for each in champions for at in range(len(each))]
    strongest = [_members(row) for each in islands for row in each["strongest"]]
    ends = [int(each["reached"]) for each in islands]
    gaps = (end for number, end in enumerate(ends) if end < quest.share(number).stop)
    return Proposal(
        [list(each) for each in dict.fromkeys([*scored, *subsets, *strongest])],
        np.maximum.accumulate(np.concatenate([each["history"] for each in islands])),
        bisect.bisect(quest.newcomers.ends, next(gaps, ends[-1])),
    )


def propose(
    genotypes: Resident, quests: list[Quest], settings: Searching, runner: Runner
) -> list[Proposal]:
    """Search each training set, resuming from any checkpoint."""
    units = [(at, number) for at, quest in enumerate(quests) for number in range(quest.islands)]
    done: dict[tuple[int, int], State] = {}
    for key, values in (runner.checkpoints.restore("search") or {}).items():
        at, number, name = key.split(".")
        done.setdefault((int(at), int(number)), {})[name] = values
    shared = genotypes, _Quests(quests, settings.ga, settings.svm)
    waiting = [unit for unit in units if unit not in done]
    with progress.stage("Searching") as update:
        update(len(done), len(units))
        for unit, found in runner.map(_run_island, shared, waiting):
            done[unit] = found
            update(len(done), len(units))
            if runner.checkpoints.is_due() or len(done) == len(units):
                named = {f"{at}.{number}": state for (at, number), state in done.items()}
                runner.checkpoints.save("search", flatten(named))
    return [
        _gathered(quest, [done[at, number] for number in range(quest.islands)])
        for at, quest in enumerate(quests)
    ]
