"""How people are related: duplicates, close kin and ancestry, all from unlinked variants."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpuga.arrays import Flags, Indices
from gpuga.genotypes import Features, Genotypes
from gpuga.notes import Notes, Unlogged, counted
from gpuga.prepare import ancestry
from gpuga.prepare.components import Components
from gpuga.prepare.duplicates import duplicate_pairs
from gpuga.prepare.kinship import joined_families, with_relatives
from gpuga.settings import Covariates
from gpuga.stats.confounders import Confounders
from gpuga.work import Checkpoints, State


class Structure(NamedTuple):
    """What the genotypes show of the people."""

    unlinked: Indices
    families: Indices
    individuals: Indices | None
    components: Components | None
    relatives_apart: bool  # whether close kin were too many to keep together
    notes: list[str]

    def state(self) -> State:
        """Return it as a checkpoint keeps it."""
        parts = self._asdict() | {"components": None}
        parts |= self.components._asdict() if self.components else {}
        return {name: np.asarray(each) for name, each in parts.items() if each is not None}

    @classmethod
    def restored(cls, state: State) -> "Structure":
        """Undo `state`."""
        parts = [state[name] for name in Components._fields if name in state]
        components = Components(*parts) if parts else None
        people = state["families"], state.get("individuals")
        return cls(
            state["unlinked"],
            *people,
            components,
            bool(state["relatives_apart"]),
            state["notes"].tolist(),
        )


def _with_duplicates(
    genotypes: Genotypes, unlinked: Indices, confounders: Confounders, notes: Notes
) -> Confounders:
    """Put each person's repeated samples in one group."""
    samples = len(genotypes.samples)
    pairs = duplicate_pairs(genotypes, unlinked)
    if not len(pairs):
        return confounders
    individuals = joined_families(np.arange(samples), *pairs.T)
    repeats = counted(samples - 1 - individuals.max(), "sample repeats", "samples repeat")
    notes.add(f"Duplicates: {repeats} another's genotypes beyond chance. Such samples are grouped.")
    families = joined_families(confounders.families, *pairs.T)
    return replace(confounders, families=families, individuals=individuals)


def _with_relatives(
    genotypes: Genotypes,
    features: Features,
    unlinked: Indices,
    confounders: Confounders,
    notes: Notes,
) -> tuple[Confounders, bool]:
    """Group close kin, and say whether so many chain together that some were left apart."""
    called, means = genotypes.calls[unlinked], features.means[unlinked]
    families, least, too_many = with_relatives(called, means, confounders.families)
    if least is None:
        notes.add(
            f"Undeclared relatives cannot be told from {len(unlinked):,} unlinked common variants."
        )
    else:
        merged = confounders.families.max() - families.max()
        found = f"{merged:,} found, and grouped with their kin" if merged else "none found"
        notes.add(f"Undeclared relatives (kinship of {least:.2f} or more): {found}.")
    return replace(confounders, families=families), too_many


def _ancestry_note(components: Components | None, unlinked: int, asked: int) -> str:
    variants = f"{unlinked:,} unlinked common variants"
    if not asked:
        return "Ancestry is not adjusted for (covariates.pcs=0)."
    if components:
        used = counted(len(components.strengths), "principal component")
        return f"Ancestry is adjusted for, by {used} of {variants}."
    if unlinked >= ancestry.LEAST_TO_MEASURE:
        return f"No population structure stands out in {variants}, so none is adjusted for."
    return f"Ancestry is not adjusted for: it cannot be measured from {variants}."


def find_structure(
    genome: Genotypes,
    features: Features,
    autosomal: Flags,
    families: Indices,
    settings: Covariates,
    checkpoints: Checkpoints,
) -> Structure:
    """Measure the structure of people in declared `families`. `features` complete the `genome`."""
    if saved := checkpoints.restore("structure"):
        return Structure.restored(saved)
    rows, notes = ancestry.unlinked_variants(features, genome.variants, autosomal), Unlogged()
    kin, apart = Confounders(families), False
    if settings.find_relatives:
        kin = _with_duplicates(genome, rows, kin, notes)
        kin, apart = _with_relatives(genome, features, rows, kin, notes)
    related = bool(np.mean(np.bincount(kin.families)[kin.families] > 1) > 0.5)
    components = ancestry.ancestry_components(genome, features, rows, settings.pcs, related)
    notes.add(_ancestry_note(components, len(rows), settings.pcs))
    found = Structure(rows, kin.families, kin.individuals, components, apart, notes)
    if checkpoints.is_due():
        checkpoints.save("structure", found.state())
    return found
