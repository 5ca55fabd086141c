"""Find the status column, and read its labels as cases and controls, or as a trait."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import Floats, Texts, texts
from gpuga.errors import InputError, SettingsError
from gpuga.genotypes import MISSING, Genotypes, Samples
from gpuga.io.tables import names
from gpuga.io.tables.amounts import (
    NO_CODES,
    as_amounts,
    as_measurements,
    check_no_codes,
    is_word,
    stray_nines,
    without_codes,
)
from gpuga.io.tables.cells import CATEGORY, TRAIT, as_labels, as_numbers, declared_kind, find_label
from gpuga.io.tables.ids import is_row_numbers
from gpuga.io.tables.joining import joined_columns
from gpuga.io.tables.sample_lists import SAMPLE_FILES
from gpuga.io.tables.table import find_column
from gpuga.io.text import existing
from gpuga.notes import Notes, abridged, shareable_labels
from gpuga.settings import Pheno, Sourcing
from gpuga.stats.trait import MOST_CATEGORIES

_CASES = {"case", "cases", "yes", "y", "true", "t", "affected"}
_CONTROLS = {"control", "controls", "no", "n", "false", "f", "unaffected"}
_MOST_LABELS = 12


class NoStatusError(InputError):
    """An input holds no status at all, which only a prediction can do without."""


def status_column(columns: dict[str, Texts], pheno: Pheno, label: str) -> str:
    """Return the name of the column that holds the status."""
    if isinstance(pheno.column, list):
        raise SettingsError("Only search and scan take a list as pheno.column. Name one column.")
    if pheno.column is not None:
        return find_column(pheno.column, list(columns), "pheno.column", label)
    found = [name for name in columns if names.heading_key(name) in names.STATUS]
    if not found:
        columns = {name: cells for name, cells in columns.items() if any(cells)}
        traits = [name for name, cells in columns.items() if declared_kind(cells) == TRAIT]
        found = traits if pheno.file or len(traits) == 1 else []
    if pheno.file and not found:
        found = [
            name for name in columns if names.heading_key(name) not in names.FAMILY + names.PERSON
        ]
        found = [name for name in found if not is_row_numbers(name, columns[name])]
    if len(found) > 1:
        raise InputError(
            f"{label} has several columns that could be the status: {abridged(found, 12)}. Name "
            "one with pheno.column=."
        )
    if not found:
        others = f" (besides genotypes it has {abridged(list(columns), 12)})" if columns else ""
        raise NoStatusError(
            f"{label} has no column that is named like a status{others}. Name one with "
            "pheno.column=, or give a table of ids and status with pheno.file=."
        )
    return found[0]


def _default_cases(present: set[str], where: str, listed: str) -> set[str]:
    values = dict(zip(present, as_numbers(texts(present)).tolist(), strict=True))
    for control, case in (0, 1), (1, 2):
        if set(values.values()) <= {control, case}:
            return {label for label, value in values.items() if value == case}
    if present <= _CASES | _CONTROLS:
        return _CASES & present
    if set(values.values()) == {0, 1, 2}:
        raise InputError(
            f"{where} holds {listed}. If 0 means unknown, as in PLINK, add pheno.case=2 "
            "pheno.control=1, which leaves those people out. Otherwise give the two values that "
            "do mark a case and a control."
        )
    raise InputError(
        f"{where} holds {listed}. Say which marks a case with pheno.case= and which a control "
        "with pheno.control=; people with any other value are left out. With only one of the two, "
        "every other value is the other class. If they are amounts, set pheno.type=quantitative."
    )


def read_status(
    cells: Texts, pheno: Pheno, from_plink: bool, where: str, notes: Notes
) -> NDArray[np.int8]:
    """Return 1 for a case, 0 for a control and -1 for unknown. `where` names the column."""
    labels = texts(label.lower() for label in as_labels(cells))
    case, control = (
        None if each is None else find_label(each, set(labels) - {""}) or each
        for each in (pheno.case, pheno.control)
    )
    if (
        from_plink
        and "2" in labels
        and set(labels) <= {"", "0", "1", "2"}
        and "0" not in (case, control)
    ):
        labels[labels == "0"] = ""
    counts = Counter(labels[labels != ""])
    if not counts:
        raise NoStatusError(
            f"{where} gives no one a status. Give a table of ids and status with pheno.file=."
        )
    listed = abridged(
        [f"{label!r} ({count:,})" for label, count in counts.most_common()], _MOST_LABELS
    )
    numbers, named = as_numbers(texts(counts)), (case is not None) + (control is not None)
    if (
        named == 1
        and pheno.type == "auto"
        and len(counts) > _MOST_LABELS
        and not np.isnan(numbers).any()
    ):
        raise InputError(
            f"{where} looks quantitative, with {len(counts):,} values from {numbers.min():g} to "
            f"{numbers.max():g}. To analyse it so, leave out pheno.case and pheno.control; to "
            "compare one value with the rest, add pheno.type=binary."
        )
    if case is not None and case == control:
        raise InputError(f"pheno.case and pheno.control are both {case!r}. They must differ.")
    for setting, value in ("pheno.case", case), ("pheno.control", control):
        if value is not None and value not in counts:
            raise InputError(f"{setting}={value} is not in {where}, which holds {listed}.")

    present = set(counts)
    if case is None:
        cases = _default_cases(present, where, listed) if control is None else present - {control}
    else:
        cases = {case}
    controls = present - cases if control is None else {control}
    status = np.full(len(labels), MISSING, np.int8)
    parts = []
    for code, noun, members in (1, "cases", cases), (0, "controls", controls):
        status[[label in members for label in labels]] = code
        listed = shareable_labels({label: counts[label] for label in members}) or "none"
        parts.append(f"{np.count_nonzero(status == code):,} {noun} ({listed})")
    notes.add(
        f"Status from {where}: {parts[0]}, {parts[1]}, {np.count_nonzero(status < 0):,} unknown."
    )
    return status


def _is_quantitative(cells: Texts, name: str, pheno: Pheno) -> bool:
    labelled = pheno.case is not None or pheno.control is not None
    if pheno.type == "quantitative" and labelled:
        raise SettingsError("pheno.case and pheno.control do not go with pheno.type=quantitative.")
    if pheno.type != "auto" or labelled:
        return pheno.type == "quantitative"
    if declared_kind(cells) == CATEGORY:
        return False
    numbers = as_measurements(name, cells)
    known = numbers[~np.isnan(numbers)]
    return len(np.unique(known)) > MOST_CATEGORIES and len(known) > int(
        is_word(cells, numbers).sum()
    )


def read_trait(
    cells: Texts, name: str, where: str, nines: str, codes: list[str], notes: Notes
) -> Floats:
    """Return a trait's values, with NaN for the unknown. `codes` is the `pheno.missing` setting.

    `nines` says what -9 is: `missing`, as in a .fam file; or a value, unless it lies far below all
    others, where it is `maybe missing` in a table for PLINK, and else `unexpected`.
    """
    amounts = as_amounts(name, cells)
    for at in np.flatnonzero(is_word(cells, amounts))[:1]:
        raise InputError(
            f"{where} is read as a quantitative trait, but person {at + 1} has {cells[at]!r}. "
            "Correct it, or list it in pheno.missing."
        )
    coded = stray_nines(amounts) & (NO_CODES not in codes)
    coded |= (amounts == -9) & (nines == "missing")
    values = np.where(coded, np.nan, amounts)
    if np.isnan(values).all():
        raise NoStatusError(f"{where} gives no one a value. Give a table of them with pheno.file=.")
    if nines == "unexpected" and -9 in amounts[coded]:
        raise InputError(
            f"{where} holds -9, far below its other values ({np.nanmin(values):g} to "
            f"{np.nanmax(values):g}). If that marks a missing value, add pheno.missing=[-9]; if it "
            f"is a value, add pheno.missing=[{NO_CODES}]."
        )
    # One such number is pulled in with the other wild outliers.
    check_no_codes(values, where, "pheno.missing", codes, least=2)
    counting = "".join(f", counting {code:.12g}" for code in np.unique(amounts[coded]))
    unknown = np.isnan(values)
    notes.add(
        f"Quantitative trait from {where}: {(~unknown).sum():,} values, with a median of "
        f"{np.nanmedian(values):.4g}; {unknown.sum():,} unknown{counting}."
    )
    return values


class Phenotypes(NamedTuple):
    """What is to be predicted."""

    samples: Samples  # with any further columns of `pheno.file`
    values: Floats  # 1 for a case and 0 for a control, or the trait; NaN if unknown
    quantitative: bool
    column: str


class PhenotypeTable(NamedTuple):
    """The columns that can hold a status or a trait, in the order of an input's people."""

    columns: dict[str, Texts]
    label: str
    from_plink: bool
    nines: str  # see `read_trait`


def phenotype_table(genotypes: Genotypes, settings: Sourcing, notes: Notes) -> PhenotypeTable:
    """Read `pheno.file`, or else take the input's own columns."""
    samples, pheno, from_plink = genotypes.samples, settings.pheno, genotypes.from_plink
    columns, label, nines = samples.columns, genotypes.label, "unexpected"
    if pheno.file:
        path = existing(pheno.file, "pheno.file")
        columns = joined_columns(path, samples, settings.table.id, notes)[0]
        label = str(path)
        from_plink = path.suffix.lower() in SAMPLE_FILES
        if path.suffix.lower().startswith(".phe") or "fid" in map(names.key, columns):
            nines = "maybe missing"
    return PhenotypeTable(columns, label, from_plink, nines)


def read_phenotypes(
    genotypes: Genotypes, settings: Sourcing, notes: Notes, table: PhenotypeTable | None = None
) -> Phenotypes:
    """Find the status or trait, in a `table` that is already read, the input or `pheno.file`."""
    samples, pheno = genotypes.samples, settings.pheno
    columns, label, from_plink, nines = table or phenotype_table(genotypes, settings, notes)
    name = status_column(columns, pheno, label)
    cells, where = without_codes(columns[name], pheno.missing), f"column {name} of {label}"
    if quantitative := _is_quantitative(cells, name, pheno):
        nines = "missing" if from_plink else nines
        values = read_trait(cells, name, where, nines, pheno.missing, notes)
    else:
        status = read_status(cells, pheno, from_plink, where, notes)
        values = np.where(status == MISSING, np.nan, status).astype(np.float64)
    merged = samples.columns | columns
    others = {each: cells for each, cells in merged.items() if each.lower() != name.lower()}
    return Phenotypes(replace(samples, columns=others), values, quantitative, name)
