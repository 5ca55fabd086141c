"""Stratified folds that keep groups of relatives together."""

import numpy as np

from gpuga.cohort.planes import Floats, Indices, Status
from gpuga.cohort.tasks import OUTSIDE, Stream, Task, generator
from gpuga.errors import InputError


def stratified_folds(
    status: Status,
    groups: Indices | None,
    folds: int,
    rng: np.random.Generator,
    setting: str,
    among: str = "the cohort",
) -> Indices:
    """Return each person's fold, with cases and controls spread evenly and no group divided.

    Groups of the same make-up are dealt out in turn, the largest first, starting with the folds
    that most lack what they bring. `setting` and `among` are for error messages.
    """
    _, group_of = np.unique(
        np.arange(len(status)) if groups is None else groups, return_inverse=True
    )
    make_up = np.zeros((group_of.max(initial=0) + 1, 2), np.int64)
    np.add.at(make_up, (group_of, status), 1)
    for label, name in enumerate(("controls", "cases")):
        people = make_up[:, label].sum()
        families = np.count_nonzero(make_up[:, label])
        if people < folds:
            raise InputError(
                f"{setting}={folds} needs at least {folds} {name}, but {among} has {people}. "
                f"Lower {setting}, or add {name}."
            )
        if families < folds:
            raise InputError(
                f"{setting}={folds} needs {name} from at least {folds} families, but {among} has "
                f"them from {families}. Lower {setting}, or set groups=none if these are not "
                "families."
            )

    shuffled = rng.permutation(len(make_up))
    kinds, kind_of = np.unique(make_up[shuffled], axis=0, return_inverse=True)
    shares = kinds / make_up.sum(axis=0)
    loads = np.zeros((folds, 2))
    fold_of = np.empty(len(make_up), np.int64)
    for kind in np.argsort(-shares.max(axis=1), kind="stable"):
        dealt = shuffled[kind_of == kind]
        turn = np.lexsort((loads.sum(axis=1), (loads @ shares[kind]).round(12)))
        fold_of[dealt] = np.resize(turn, len(dealt))
        np.add.at(loads, fold_of[dealt], shares[kind])
    return fold_of[group_of]


def cross_validation(
    status: Status,
    folds: int,
    key: tuple[int, ...],
    *,
    groups: Indices | None = None,
    weights: Floats | None = None,
) -> Task:
    """Return the task that cross-validates among the people with weight (by default, everyone).

    It holds no trace of anyone else's status.
    """
    weights = np.ones(len(status)) if weights is None else weights
    inside = weights > 0
    fold = np.full(len(status), OUTSIDE)
    fold[inside] = stratified_folds(
        status[inside],
        None if groups is None else groups[inside],
        folds,
        generator(Stream.INNER_FOLDS, *key),
        "validation.folds",
        "the cohort" if inside.all() else "a training set",
    )
    return Task((status * inside).astype(np.int8), weights * inside, fold, folds, key)
