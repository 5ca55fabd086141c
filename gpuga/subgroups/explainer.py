"""The whole method of Kim and Kim (2001): scores, a hyperplane, and repeated splitting."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gpuga.backends.base import calls_case
from gpuga.cohort.confounders import balanced
from gpuga.cohort.planes import Floats, Indices, Status
from gpuga.settings import Splitting
from gpuga.subgroups.columns import Column
from gpuga.subgroups.hyperplane import Solver, decide
from gpuga.subgroups.reference import Scorer, learn


@dataclass(frozen=True)
class Leaf:
    """A subgroup. Its `risk` is the share of cases, with both classes weighing equally."""

    name: str
    path: str  # the side of each hyperplane above it: + toward cases, - toward controls
    risk: float
    label: str  # case, control, or mixed if neither reaches the purity asked for


@dataclass(frozen=True)
class Explainer:
    """A fitted model. `planes` holds the hyperplanes by path; the empty path's is the test."""

    scorers: list[Scorer]
    planes: dict[str, list[float]]
    leaves: list[Leaf]

    def is_whole(self) -> bool:
        """Say whether the parts fit together, as those of an edited file may not."""
        width = 1 + sum(len(scorer.headings) for scorer in self.scorers)
        leaves = {leaf.path for leaf in self.leaves}
        sides = {"", *(path + side for path in self.planes.keys() - leaves for side in "+-")}
        return (
            "" in self.planes
            and {len(plane) for plane in self.planes.values()} == {width}
            and sides <= leaves | self.planes.keys()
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
        return decide(self.planes[""], scores)

    def slopes(self) -> list[Floats]:
        """Return the first hyperplane's weights, marker by marker."""
        ends = np.cumsum([len(scorer.headings) for scorer in self.scorers])
        return np.split(np.array(self.planes[""]), ends)[:-1]

    def contributions(self, scores: Floats) -> Floats:
        """Return [person, marker] weights times scores, which with the bias sum to the decision."""
        ends = np.cumsum([len(scorer.headings) for scorer in self.scorers])
        return np.column_stack(
            [
                part @ slope
                for part, slope in zip(
                    np.split(scores, ends, axis=1)[:-1], self.slopes(), strict=True
                )
            ]
        )

    def importance(self, scores: Floats) -> Floats:
        """Return each marker's weight times its score's standard deviation.

        A category with several levels has no one direction, and gets the size alone.
        """
        signs = [np.sign(slope[0]) if len(slope) == 1 else 1 for slope in self.slopes()]
        return np.asarray(self.contributions(scores).std(axis=0) * signs)

    def subgroup_decisions(self, scores: Floats) -> Floats:
        """Return the risk of each person's subgroup, less one half."""
        return np.array([leaf.risk - 0.5 for leaf in self.leaves])[self.subgroups(scores)]

    def subgroups(self, scores: Floats) -> Indices:
        """Return each person's leaf."""
        leaf_at = {leaf.path: at for at, leaf in enumerate(self.leaves)}
        found = np.zeros(len(scores), np.int64)
        waiting = [("", np.arange(len(scores)))]
        while waiting:
            path, people = waiting.pop()
            if path in leaf_at:
                found[people] = leaf_at[path]
            else:
                upper = calls_case(decide(self.planes[path], scores[people]))
                waiting += [(path + "+", people[upper]), (path + "-", people[~upper])]
        return found


class Knowledge(NamedTuple):
    """What the user brings: healthy people's columns, and scores by marker and value."""

    healthy: list[Column] | None = None
    tables: dict[str, dict[str, float]] = {}  # noqa: RUF012 - never changed


def fit(
    columns: list[Column],
    status: Status,
    weights: Floats,
    knowledge: Knowledge,
    solver: Solver,
    splitting: Splitting,
) -> Explainer:
    """Fit on the people with weight; no one else's values or status are read."""
    inside = np.flatnonzero(weights > 0)
    columns = [column[inside] for column in columns]
    status = status[inside]
    weights = weights[inside]
    healthy = knowledge.healthy or [column[status == 0] for column in columns]
    scorers = [
        learn(own, theirs, knowledge.tables.get(own.name))
        for own, theirs in zip(columns, healthy, strict=True)
    ]
    model = Explainer(scorers, {}, [])
    scores, shares = model.scores(columns), balanced(status, weights)

    # Every split leaves two smaller groups, so this ends.
    leaves, waiting = [], [("", np.arange(len(status)))]
    while waiting:
        path, people = waiting.pop()
        risk = float(np.average(status[people], weights=shares[people]))
        pure = max(risk, 1 - risk) >= splitting.purity
        if not path or not (
            pure or len(path) >= splitting.max_depth or len(people) < 2 * splitting.min_size
        ):
            plane = solver.fit(scores[people], status[people], weights[people])
            upper = calls_case(decide(plane, scores[people]))
            divides = min(upper.sum(), (~upper).sum()) >= (splitting.min_size if path else 1)
            if divides or not path:
                model.planes[path] = plane.tolist()
            if divides:
                waiting += [(path + "-", people[~upper]), (path + "+", people[upper])]
                continue
        leaves.append(
            Leaf(
                "",
                path,
                risk,
                "mixed" if not pure or risk == 0.5 else "case" if risk > 0.5 else "control",
            )
        )
    ranked = sorted(leaves, key=lambda leaf: -leaf.risk)
    return replace(
        model, leaves=[replace(leaf, name=f"S{rank + 1}") for rank, leaf in enumerate(ranked)]
    )
