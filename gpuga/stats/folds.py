"""Stratified folds that keep groups of relatives together."""

import numpy as np

from gpuga.arrays import Flags, Floats, Indices
from gpuga.errors import InputError
from gpuga.settings import Validation
from gpuga.stats.case_control import CaseControl
from gpuga.stats.null_model import NullModel
from gpuga.stats.split import OUTSIDE, Split, Stream, generator


def stratified_folds(
    outcome: CaseControl,
    families: Indices | None,
    folds: int,
    rng: np.random.Generator,
    setting: str,
    among: str = "the cohort",
) -> Indices:
    """Return each person's fold, with cases and controls spread evenly and no group divided.

    Groups of the same make-up are dealt out in turn, the largest first, starting with the folds
    that most lack what they bring. `setting` and `among` are for error messages.
    """
    family_of = np.unique(
        np.arange(len(outcome)) if families is None else families, return_inverse=True
    )[1]
    make_up = outcome.tally(family_of).astype(np.int64)
    for label, name in enumerate(outcome.nouns):
        samples = make_up[:, label].sum()
        family_count = np.count_nonzero(make_up[:, label])
        if samples < folds:
            raise InputError(
                f"{setting}={folds} needs at least {folds} {name}, but {among} has {samples}. "
                f"Lower {setting}, or add {name}."
            )
        if family_count < folds:
            raise InputError(
                f"{setting}={folds} needs {name} from at least {folds} families, but {among} has "
                f"them from {family_count}. Lower {setting}, or set groups=none if these are not "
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
    return fold_of[family_of]


def cross_validation(
    outcome: CaseControl,
    folds: int,
    key: tuple[int, ...],
    *,
    families: Indices | None = None,
    weights: Floats | None = None,
    training: Flags | None = None,
) -> Split:
    """Return the split that cross-validates among the people with weight (by default, everyone)."""
    weights = np.ones(len(outcome)) if weights is None else weights
    inside = weights > 0
    training = inside if training is None else training
    fold = np.full(len(outcome), OUTSIDE)
    rng = generator(Stream.INNER_FOLDS, *key)
    among = "the cohort" if inside.all() else "a training set"
    units = None if families is None else families[inside]
    fold[inside] = stratified_folds(outcome[inside], units, folds, rng, "validation.folds", among)
    return Split(outcome.hidden_outside(training), training, weights, fold, folds, key)


def training_split(
    fitted: NullModel,
    families: Indices,
    training: Flags,
    validation: Validation,
    key: tuple[int, ...],
) -> Split:
    """Return the split in which an SVM learns what a model of the training set leaves."""
    outcome, weights = fitted.labels, fitted.weights
    grouped = families if validation.group_inner_folds else None
    return cross_validation(
        outcome, validation.folds, key, families=grouped, weights=weights, training=training
    )


def outer_folds(
    outcome: CaseControl, families: Indices, inside: Flags, count: int, seed: int, setting: str
) -> Indices:
    """Return each person's outer fold, or `OUTSIDE` for those who take no part."""
    folds, rng = np.full(len(inside), OUTSIDE), generator(Stream.OUTER_FOLDS, seed)
    folds[inside] = stratified_folds(outcome[inside], families[inside], count, rng, setting)
    return folds
