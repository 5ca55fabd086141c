"""A cohort made ready for analysis, by steps that never look at status."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gpuga import progress
from gpuga.arrays import Flags, Floats, Indices, Texts
from gpuga.genotypes import (
    NEAR_DUPLICATE_R2,
    Chances,
    Dosed,
    Features,
    Placement,
    Variants,
    as_called,
)
from gpuga.notes import Notes
from gpuga.prepare import ancestry
from gpuga.prepare.components import STANDS_OUT, Components
from gpuga.prepare.flanking import from_flanking_markers
from gpuga.prepare.imputation import Imputation
from gpuga.prepare.structure import find_structure
from gpuga.settings import Covariates
from gpuga.stats.cohort import Cohort
from gpuga.stats.confounders import Confounders
from gpuga.stats.effective_tests import IndependentShares, independent_shares
from gpuga.stats.genome import MOST_FOR_HERITABILITY, MOST_VARIANTS, Genome
from gpuga.stats.null_model import NullModel
from gpuga.stats.tester import Tester
from gpuga.stats.transmission import Transmissions, Trios, TrioTester

if TYPE_CHECKING:
    from gpuga.prepare.coding import Coding  # it needs pandas, which the GPU check does without

_OUTCOME_FREE = frozenset(
    "whole_genome genome dense_genome genome_order independent_shares distinct".split()
)


class Adjusted(NamedTuple):
    """A cohort, with what its analysis adjusts for and what its model must hold."""

    cohort: Cohort
    confounders: Confounders
    columns: dict["Coding", Floats]  # included columns and exposures, with their values
    included: list[int]  # variants
    cells: dict[str, Texts]  # of every covariate, as written
    trios: Trios | None = None  # those whose child is a case


@dataclass(frozen=True)
class Study:
    """A cohort with its missing calls imputed and its confounders known."""

    cohort: Cohort
    imputation: Imputation
    features: Features  # the variants, with no call missing
    confounders: Confounders
    whole: tuple[Features, Variants]  # of all the input, or a sample of it, whatever was selected
    unlinked: int = 0  # the common ones among those, pruned for LD
    components: Components | None = None
    relatives_apart: bool = False  # whether close kin were too many to keep together
    ancestry_measured: bool = False  # whether structure, if there is any, is adjusted for
    columns: dict["Coding", Floats] = field(default_factory=dict)  # included, or exposures
    included: list[int] = field(default_factory=list)  # variants that the model must hold
    trios: Trios | None = None  # those whose child is a case
    cells: dict[str, Texts] = field(default_factory=dict)  # of every covariate, as written

    @property
    def genome_wide(self) -> bool:
        """Whether the variants that are analysed can show inflation."""
        return self.cohort.whole_file is None and self.unlinked >= ancestry.GENOME_WIDE

    @cached_property
    def whole_genome(self) -> Genome:
        """The variants that a polygenic background is made of."""
        return Genome.of(*self.whole, MOST_VARIANTS)

    @cached_property
    def genome(self) -> Genome:
        """The variants that the genome's predictor rests on."""
        if self.whole[0] is self.features:
            return self.whole_genome
        return Genome.of(self.features, self.cohort.variants, MOST_VARIANTS)

    @cached_property
    def dense_genome(self) -> Genome:
        """The variants that heritability rests on. It would lose what thinning leaves untagged."""
        if len(self.features) <= MOST_VARIANTS:
            return self.genome
        return Genome.of(self.features, self.cohort.variants, MOST_FOR_HERITABILITY)

    @cached_property
    def genome_order(self) -> Indices:
        """The variants, in their order along the genome."""
        return self.cohort.variants.genome_order()

    @cached_property
    def independent_shares(self) -> IndependentShares:
        """The effective number of tests, as a share of the variants."""
        return independent_shares(self.features, self.genome_order, self.confounders)

    @property
    def without_ancestry(self) -> Confounders:
        """The confounders, less the principal components."""
        components = self.components.covariates if self.components else {}
        numeric = self.confounders.numeric
        return replace(
            self.confounders, numeric={n: numeric[n] for n in numeric if n not in components}
        )

    @property
    def exposures(self) -> list["Coding"]:
        """The columns that can be members of terms."""
        return [coding for coding in self.columns if coding.exposure]

    @cached_property
    def members(self) -> Features:
        """What a term can hold: the variants, and after them the exposures."""
        if not self.exposures:
            return self.features
        levels = Features.of(np.array(list(self.confounders.exposures.values())))
        return self.features.joined([self.features, levels]).placed(self.features.placement)

    @cached_property
    def sites(self) -> Variants:
        """The members' names and positions."""
        return Variants.joined(
            [self.cohort.variants, Variants.of([each.name for each in self.exposures])]
        )

    @cached_property
    def amounts(self) -> dict[int, Floats]:
        """By member, the standardised values of the exposures that are numbers."""
        return {
            member: coding.design(self.columns[coding])[:, 0]
            for member, coding in enumerate(self.exposures, len(self.features))
            if coding.labels is None
        }

    def exposure_values(self, member: int) -> Floats:
        """Return an exposure's amounts, or else its levels as numbers."""
        return self.amounts.get(member, self.members.calls([member])[:, 0].astype(np.float64))

    @property
    def by_map(self) -> bool:
        """Whether the cohort is a cross, whose missing calls have their expected values."""
        return isinstance(self.features, Chances)

    @property
    def trio_count(self) -> int:
        """The number of cases whose parents are both in the cohort."""
        return len(self.trios.children) if self.trios else 0

    @cached_property
    def by_transmission(self) -> bool:
        """Whether the cohort is one of trios, whose transmissions decide the main effects."""
        return self.trios is not None and self.trios.are_the_design(self.cohort.response)

    @cached_property
    def transmissions(self) -> Transmissions:
        """The calls of all the trios."""
        assert self.trios
        cohort, chromosomes = self.cohort, self.cohort.variants.chromosome_numbers()
        return Transmissions(cohort.calls, self.trios, chromosomes, cohort.is_sex_linked)

    def tester(self, null: NullModel) -> Tester:
        """Return what tests terms of the members against a null model."""
        if self.by_transmission:
            own = self.transmissions.among(null, self.cohort.response)
            return TrioTester(self.members, null, self.amounts, own)
        calls = self.features.confident if isinstance(self.features, Chances) else self.cohort.calls
        return Tester(self.members, null, self.amounts, calls)

    def for_members(self, flags: Flags) -> Flags:
        """Extend the variants' flags with a true one for each exposure."""
        return np.r_[flags, np.ones(len(self.exposures), bool)]

    def of_another_trait(self, adjusted: Adjusted) -> "Study":
        """Return the study of the same people and variants, with all that it has measured."""
        cohort = replace(adjusted.cohort, calls=self.cohort.calls, expendable=False)
        other = replace(self, cohort=cohort, trios=adjusted.trios)
        vars(other).update({name: vars(self)[name] for name in _OUTCOME_FREE & vars(self).keys()})
        return other

    def narrowed(self, rows: list[int]) -> "Study":
        """Return the study of some variants, which must hold the included ones."""
        features = self.features[rows]
        included = [rows.index(row) for row in self.included]
        return replace(
            self, cohort=self.cohort.with_variants(rows), features=features, included=included
        )

    @cached_property
    def distinct(self) -> Flags:
        """The members that are no near-duplicate of an earlier one in the genome."""
        with progress.stage("Finding near-duplicate variants"):
            kept = self.features.prune(self.genome_order, NEAR_DUPLICATE_R2)
        return self.for_members(np.isin(np.arange(len(self.features)), kept))


def _with_components(confounders: Confounders, components: Components) -> Confounders:
    names = components.names
    return replace(
        confounders,
        numeric=confounders.numeric | components.covariates,
        faint=frozenset(np.array(names)[components.strengths < STANDS_OUT].tolist()),
    )


def prepare_study(
    adjusted: Adjusted,
    settings: Covariates,
    notes: Notes,
    placement: Placement = Features.placement,
) -> Study:
    """Impute missing calls, and add undeclared relatives and ancestry to the confounders."""
    cohort, confounders, columns, included, cells, trios = adjusted
    checkpoints = placement.runner.checkpoints
    by_map = None
    if cohort.genetic_map and len(cohort.calls.gaps.people):
        by_map = from_flanking_markers(cohort.calls, cohort.variants)
    imputation = Imputation(cohort.calls, cohort.variants, cohort.expendable, checkpoints, by_map)
    if cohort.expendable and by_map is None:
        calls = as_called(imputation.features, cohort.calls)
        cohort = replace(cohort, calls=calls, expendable=False)
    genome, features = cohort.whole_file or cohort, imputation.features
    if cohort.calls.imputed and by_map is None:
        features = Dosed.beside(features, cohort.calls)
    features = features.placed(placement)
    dosages = zip(cohort.variants.ids[included], 1.0 * features.dosages(included).T, strict=True)
    confounders = replace(confounders, included=dict(dosages))
    whole = features, genome.variants
    study = Study(cohort, imputation, features, confounders, whole)
    study = replace(study, columns=columns, included=included, trios=trios, cells=cells)
    if not len(genome.variants):
        return study
    with progress.stage("Measuring ancestry and kinship"):
        if cohort.whole_file:
            features = Imputation(genome.calls, genome.variants).features.placed(placement)
            notes.add(
                f"Ancestry and kinship are measured on {len(features):,} variants of the whole "
                "input."
            )
        autosomal = np.array([each not in cohort.sex_linked for each in genome.variants.ids])
        rows, families, individuals, components, apart, account = find_structure(
            genome, features.likeliest, autosomal, confounders.families, settings, checkpoints
        )
    for note in account:
        notes.add(note)
    confounders = replace(confounders, families=families, individuals=individuals)
    if components:
        confounders = _with_components(confounders, components)
    return replace(
        study,
        confounders=confounders,
        whole=(features, genome.variants),
        unlinked=len(rows),
        components=components,
        relatives_apart=apart,
        ancestry_measured=settings.pcs > 0 and len(rows) >= ancestry.LEAST_TO_MEASURE,
    )
