"""The trios that a file's columns of fathers and mothers declare."""

import numpy as np

from gpuga.arrays import Floats, Indices
from gpuga.genotypes import Samples
from gpuga.io.tables import names
from gpuga.io.tables.sexes import sexes_in
from gpuga.notes import Notes, counted
from gpuga.stats.case_control import CaseControl
from gpuga.stats.transmission import Trios


def _parents(samples: Samples, keys: tuple[str, ...]) -> Indices:
    """Return the place of each person's father, or of their mother, or -1 if they are not here."""
    named = [cells for name, cells in samples.columns.items() if names.heading_key(name) in keys]
    if not named or samples.id_column is None:
        return np.full(len(samples), -1)
    families = [""] * len(samples) if samples.fids is None else samples.fids
    place = {each: at for at, each in enumerate(zip(families, samples.iids, strict=True))}
    parents = zip(families, named[0], strict=True)
    return np.array([-1 if each[1] == "0" else place.get(each, -1) for each in parents], np.int64)


def declared_trios(samples: Samples) -> Trios:
    """Return everyone whose father and mother are both among the samples, in the same family."""
    people = np.arange(len(samples))
    fathers, mothers = _parents(samples, names.FATHER), _parents(samples, names.MOTHER)
    whole = (fathers >= 0) & (mothers >= 0)
    whole &= (fathers != mothers) & (fathers != people) & (mothers != people)
    sexes = sexes_in(samples.columns if whole.any() else {}, len(samples))
    return Trios(people, fathers, mothers, *sexes).where(whole)


def with_parents_as_controls(samples: Samples, status: Floats, notes: Notes) -> Floats:
    """In a study of trios, count the parents who have no status as controls, so that they stay."""
    trios = declared_trios(samples).affected(CaseControl(status))
    parents = np.isin(np.arange(len(samples)), np.r_[trios.fathers, trios.mothers])
    unknown = parents & np.isnan(status)
    completed = np.where(unknown, 0, status)
    known = np.flatnonzero(~np.isnan(completed))
    if not unknown.any():
        return status
    outcome = CaseControl(completed[known])
    if not declared_trios(samples[known]).affected(outcome).are_the_design(outcome):
        return status
    notes.add(f"Counted {counted(unknown.sum(), 'parent')} without a status among the controls.")
    return completed
