"""Several traits of one input, whose files are read once for them all."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

from gpuga.errors import InputError, SettingsError
from gpuga.genotypes import Genotypes, Placement
from gpuga.io.loading import request_for, with_genes
from gpuga.io.tables import names
from gpuga.io.tables.ids import is_row_numbers
from gpuga.io.tables.status import PhenotypeTable, phenotype_table
from gpuga.io.tables.table import find_column
from gpuga.notes import Notes
from gpuga.prepare.cohort import read_for_analysis, to_cohort
from gpuga.prepare.study import Adjusted, Study, prepare_study
from gpuga.settings import Covariates, Exposed
from gpuga.stats.cohort import Cohort

ALL = "all"
_NO_TRAITS = frozenset((*names.PERSON, *names.FAMILY, *names.PARENTS, *names.SEX, "pgm"))


def may_be_several(settings: Exposed) -> bool:
    """Say whether `pheno.column` is a list, or `all`."""
    return isinstance(settings.pheno.column, list) or settings.pheno.column == ALL


def _apart_from_the_trait(adjusted: Adjusted) -> tuple[Any, ...]:
    """Return what can differ between the cohorts of two traits of one input."""
    cohort = adjusted.cohort
    named = (
        cohort.samples.fids,
        cohort.samples.iids,
        cohort.variants.ids,
        adjusted.confounders.names,
    )
    return tuple(() if each is None else tuple(each) for each in named)


@dataclass(frozen=True)
class Traits:
    """An input's genotypes, and the table that its traits are in."""

    genotypes: Genotypes
    table: PhenotypeTable
    _latest: dict[Any, tuple[Study, list[str]]] = field(default_factory=dict, init=False)

    @classmethod
    def read(cls, data: Any, settings: Exposed) -> Self:
        """Read whatever a command was given."""
        if isinstance(data, Genotypes):
            genotypes = with_genes(data, settings.genes)
        else:
            genotypes = read_for_analysis(data, settings, request_for(settings))
        notes = Notes(genotypes.notes)
        table = phenotype_table(genotypes, settings, notes)
        return cls(replace(genotypes, notes=tuple(notes)), table)

    def named(self, settings: Exposed) -> list[str] | None:
        """Return the columns that `pheno.column` asks for, or None if one is itself named `all`."""
        columns, label, asked = self.table.columns, self.table.label, settings.pheno.column
        if isinstance(asked, list):
            if not asked:
                raise SettingsError("pheno.column is an empty list. Name a trait, or write all.")
            found = (find_column(each, list(columns), "pheno.column", label) for each in asked)
            return list(dict.fromkeys(found))
        if ALL in map(str.lower, columns):
            return None
        covariates = settings.covariates
        roles = [*covariates.columns, *covariates.categorical, *settings.exposures]
        roles += [*getattr(settings, "include", []), *settings.select.ignore_columns]
        taken = {each.strip().lower() for each in filter(None, [*roles, settings.groups])}
        traits = [
            name
            for name, cells in columns.items()
            if name.lower() not in taken
            and names.heading_key(name) not in _NO_TRAITS
            and not is_row_numbers(name, cells)
        ]
        if not traits:
            raise InputError(f"{label} has no column that can be a trait. Give pheno.file=.")
        return traits

    def cohort(self, settings: Exposed) -> Cohort:
        """Return the cohort of the one trait that some settings name, with calls of its own."""
        genotypes = replace(self.genotypes, calls=self.genotypes.calls[:])
        return replace(to_cohort(genotypes, settings, self.table), expendable=True)

    def study(
        self, adjusted: Adjusted, settings: Covariates, notes: Notes, placement: Placement
    ) -> Study:
        """Do as `prepare_study`, but only once for traits in a row that the same people have."""
        key, earlier = _apart_from_the_trait(adjusted), len(notes)
        if key in self._latest:
            study, account = self._latest[key]
            notes.extend(account)
            return study.of_another_trait(adjusted)
        self._latest.clear()
        study = prepare_study(adjusted, settings, notes, placement)
        if not placement.runner.is_spread:  # a cluster's workers end with their run
            self._latest[key] = study, notes[earlier:]
        return study
