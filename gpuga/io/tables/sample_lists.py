"""The lists of people that go with genotype files: .fam, .tfam, .psam and Oxford's .sample."""

from dataclasses import replace
from pathlib import Path

from gpuga.errors import InputError
from gpuga.genotypes import Samples
from gpuga.io.tables.cells import CATEGORY, TRAIT
from gpuga.io.tables.ids import samples_of
from gpuga.io.tables.layout import SPACES, find_layout, wrong_header
from gpuga.io.tables.table import Chunk, Table, read_table
from gpuga.io.text import stem_and_ending

SAMPLE_FILES = (".sample", ".fam", ".tfam", ".psam")
_FAM_COLUMNS = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
_OXFORD_KINDS = {"0", "D", "C", "P", "B"}
_DECLARED = {"D": CATEGORY, "P": TRAIT, "B": TRAIT}


def with_fam_names(table: Table) -> Table:
    """Name the columns of a table without a header, whose first columns are a .fam file's."""
    if len(table.names) < len(_FAM_COLUMNS):
        raise InputError(
            f"{table.label}, line {table.lines[0]}: expected 6 fields (family, id, father, mother, "
            f"sex, status), but found {len(table.names)}."
        )
    extra = [f"COLUMN{number + 1}" for number in range(len(_FAM_COLUMNS), len(table.names))]
    return replace(table, names=_FAM_COLUMNS + extra)


def _oxford_table(path: Path) -> Table:
    """Read a .sample file, whose second line gives the kind of each column."""
    table = read_table(path, titles=False)
    if len(table) < 2 or not {*table.vocabulary[table.codes(slice(None))[0]]} <= _OXFORD_KINDS:
        raise InputError(
            f"{path}, line {table.lines[0]}: expected each column's kind (0, D, C, P or B), and "
            "below that a line for each person. Restore that line."
        )
    kinds = {
        name: _DECLARED[kind]
        for name, kind in zip(table.names, table.head(1)[0], strict=True)
        if kind in _DECLARED
    }
    table = table.rows(slice(1, len(table)))
    ids = ["FID", "IID"] if table.keys[1:2] == ["id2"] else ["IID"]
    used = [at for at, key in enumerate(table.keys) if key != "missing"]
    if len(ids) == 2 and len(set(table.column(1))) == 1 < len(table):  # ID_2 is not in use
        ids, used = ["IID"], [0, *used[2:]]
    headings = ids + [table.names[at] for at in used[len(ids) :]]
    return replace(table, names=headings, chunks=[Chunk(table.codes(used), 0)], kinds=kinds)


def sample_table(path: Path) -> Table:
    """Read any of these lists."""
    if stem_and_ending(path)[1] == ".sample":
        return _oxford_table(path)
    layout = find_layout(path, titles=False)
    if {"IID", "#IID"} & {cell.upper() for cell in layout.first.cells[:2]}:
        table = read_table(path, titles=False)
        if len(table.names) != len(layout.first.cells):
            raise wrong_header(path, layout.first, len(table.names))
        return replace(table, names=[name.lstrip("#") for name in table.names])
    separator = None if len(layout.usual.cells) >= len(_FAM_COLUMNS) else SPACES
    return with_fam_names(read_table(path, header=False, titles=False, separator=separator))


def listed_people(path: Path) -> Samples:
    """Return the people of a list, with its other columns."""
    table = sample_table(path)
    return samples_of(table, range(len(table.names)))


def no_sample_file(path: Path) -> InputError:
    """Return the error for genotypes that name no one."""
    return InputError(
        f"{path} does not name its people. Put {stem_and_ending(path)[0]}.sample beside it, or "
        "give their list as sample_file=."
    )
