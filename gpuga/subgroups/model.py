"""The whole method of Kim and Kim (2001): scores, a hyperplane, and repeated splitting."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import msgspec
import numpy as np

from gpuga.arrays import Floats, Indices
from gpuga.settings import Splitting
from gpuga.stats.case_control import CONTROL, CaseControl, calls_case
from gpuga.subgroups.columns import Column
from gpuga.subgroups.hyperplane import Solver, decide
from gpuga.subgroups.reference import Scorer, learn


def _leaning(risk: float) -> str:
    return "case" if risk > CaseControl.chance else "control"


@dataclass(frozen=True)
class Leaf:
    """A subgroup. Its `risk` is the share of cases, with both classes weighing equally."""

    name: str
    path: str  # the side of each hyperplane above it: + toward cases, - toward controls
    risk: float
    label: str  # case, control, or mixed if neither reaches the purity asked for

    @property
    def leaning(self) -> str:
        """The class that has the larger share."""
        return _leaning(self.risk)


class SubgroupModel(msgspec.Struct, frozen=True, rename={"hyperplanes": "planes"}):
    """A fitted model. `hyperplanes` holds the hyperplanes by path; the empty path's is the test."""

    scorers: list[Scorer]
    hyperplanes: dict[str, list[float]]
    leaves: list[Leaf]

    def is_whole(self) -> bool:
        """Say whether the parts fit together, as those of an edited file may not."""
        width = 1 + sum(len(scorer.headings) for scorer in self.scorers)
        leaves = {leaf.path for leaf in self.leaves}
        sides = {"", *(path + side for path in self.hyperplanes.keys() - leaves for side in "+-")}
        return (
            "" in self.hyperplanes
            and {len(hyperplane) for hyperplane in self.hyperplanes.values()} == {width}
            and sides <= leaves | self.hyperplanes.keys()
            and bool(self.scorers)
            and all(scorer.is_whole() for scorer in self.scorers)
        )

    def scores(self, columns: list[Column]) -> Floats:
        """Return each person's scored vector."""
        return np.hstack(
            [scorer.scores(column) for scorer, column in zip(self.scorers, columns, strict=True)]
        )

    def decision_function(self, scores: Floats) -> Floats:
        """Return the first hyperplane's decision values."""
        return decide(self.hyperplanes[""], scores)

    def slopes(self) -> list[Floats]:
        """Return the first hyperplane's weights, marker by marker."""
        return self._by_marker(np.array(self.hyperplanes[""]))

    def _by_marker(self, values: Floats) -> list[Floats]:
        ends = np.cumsum([len(scorer.headings) for scorer in self.scorers])
        return np.split(values, ends, axis=-1)[:-1]

    def contributions(self, scores: Floats) -> Floats:
        """Return [person, marker] weights times scores, which with the bias sum to the decision."""
        return np.column_stack(list(map(np.matmul, self._by_marker(scores), self.slopes())))

    def importance(self, scores: Floats) -> Floats:
        """Return each marker's weight times its score's standard deviation.

        A category with several levels has no one direction, and gets the size alone.
        """
        signs = [np.sign(slope[0]) if len(slope) == 1 else 1 for slope in self.slopes()]
        return np.asarray(self.contributions(scores).std(axis=0) * signs)

    def subgroup_decisions(self, scores: Floats) -> Floats:
        """Return the risk of each person's subgroup, less one half."""
        return np.array([leaf.risk - CaseControl.chance for leaf in self.leaves])[
            self.subgroups(scores)
        ]

    def subgroups(self, scores: Floats) -> Indices:
        """Return each person's leaf."""
        leaf_at = {leaf.path: at for at, leaf in enumerate(self.leaves)}
        found = np.zeros(len(scores), np.int64)
        waiting = [("", np.arange(len(scores)))]
        while waiting:
            path, samples = waiting.pop()
            if path in leaf_at:
                found[samples] = leaf_at[path]
            else:
                upper = calls_case(decide(self.hyperplanes[path], scores[samples]))
                waiting += [(path + "+", samples[upper]), (path + "-", samples[~upper])]
        return found


class UserScoring(NamedTuple):
    """What the user brings: healthy people's columns, and scores by marker and value."""

    healthy: list[Column] | None = None
    tables: dict[str, dict[str, float]] = {}  # noqa: RUF012 - never changed


def fit_subgroups(
    columns: list[Column],
    outcome: CaseControl,
    weights: Floats,
    user_scoring: UserScoring,
    solver: Solver,
    splitting: Splitting,
) -> SubgroupModel:
    """Fit on the people with weight; no one else's values or status are read."""
    inside = np.flatnonzero(weights > 0)
    columns = [column[inside] for column in columns]
    outcome, weights = outcome[inside], weights[inside]
    healthy = user_scoring.healthy or [column[outcome.classes[CONTROL]] for column in columns]
    scorers = [
        learn(own, theirs, user_scoring.tables.get(own.name))
        for own, theirs in zip(columns, healthy, strict=True)
    ]
    model = SubgroupModel(scorers, {}, [])
    scores, shares = model.scores(columns), outcome.balanced(weights)

    # Every split leaves two smaller groups, so this ends.
    leaves, waiting = [], [("", np.arange(len(outcome)))]
    while waiting:
        path, samples = waiting.pop()
        risk = float(np.average(outcome.status[samples], weights=shares[samples]))
        pure = max(risk, 1 - risk) >= splitting.purity
        if not path or not (
            pure or len(path) >= splitting.max_depth or len(samples) < 2 * splitting.min_size
        ):
            hyperplane = solver.fit(scores[samples], outcome[samples], weights[samples])
            upper = calls_case(decide(hyperplane, scores[samples]))
            divides = min(upper.sum(), (~upper).sum()) >= (splitting.min_size if path else 1)
            if divides or not path:
                model.hyperplanes[path] = hyperplane.tolist()
            if divides:
                waiting += [(path + "-", samples[~upper]), (path + "+", samples[upper])]
                continue
        label = "mixed" if not pure or risk == CaseControl.chance else _leaning(risk)
        leaves.append(Leaf("", path, risk, label))
    for rank, leaf in enumerate(sorted(leaves, key=lambda leaf: -leaf.risk), 1):
        model.leaves.append(replace(leaf, name=f"S{rank}"))
    return model
