"""Read genes from a GTF or GFF3 file, or from a table such as BED."""

import itertools
import re
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from gpuga.arrays import texts
from gpuga.errors import InputError
from gpuga.io.chromosomes import declared_build
from gpuga.io.genes.gene_map import Genes
from gpuga.io.genes.regions import Regions, bed_rows, ends_of, split_lines
from gpuga.io.tables import names
from gpuga.io.text import existing, open_text, stem_and_ending, whole_lines
from gpuga.settings import GeneSettings

_GENE_FEATURE = re.compile(r"gene\t[^\t\n]*\t[^\t\n]*\t[^\t\n]*\t[-+.?]\t")
_LENGTH = re.compile(r"^##sequence-region\s+(\S+)\s+1\s+(\d+)", re.M)
_ATTRIBUTE = re.compile(r'(\w+)[ =]"?([^";\n]*)')
_NAMES = "gene_name", "Name", "gene", "gene_symbol", "gene_id", "ID"
_CHARACTERS = 1 << 22

_NO_NAMES = "", ".", "+", "-"
_LONGEST_INTRON = 1_500_000
"""The longest human intron has about 1,200,000 bases."""
_MOST_TITLES = 10
_HEADS = (
    ("chr", "chrom", "chromosome", "chromosomename", "chromosomescaffoldname", "seqnames"),
    ("start", "chromstart", "txstart", "genestart", "genestartbp", "startposition"),
    ("end", "stop", "chromend", "txend", "geneend", "geneendbp", "endposition"),
    ("genename", "symbol", "genesymbol", "hgncsymbol", "externalgenename", "name2", "gene", "name"),
    ("geneid", "genestableid", "ensemblgeneid"),
)
"""What BioMart, UCSC and R call a gene's chromosome, start, end, name and id."""

_Span = tuple[int, int]
_Row = tuple[str, int, int, str, str]


def _feature(path: Path, line: str) -> tuple[_Row, dict[str, str]]:
    """Return a line's stretch with its gene's name and id, and all of its attributes."""
    cells = line.split("\t")
    if len(cells) < 9 or not (cells[3].isdecimal() and cells[4].isdecimal()):
        raise InputError(
            f"{path}: expected nine fields divided by tabs, with a start and an end as the fourth "
            f"and fifth, but found {line[:60]!r}. Correct that line."
        )
    known = {key: value.rstrip() for key, value in _ATTRIBUTE.findall(cells[8])}
    if not known and cells[2] == "gene":  # AUGUSTUS writes only the name
        known = {"gene_id": cells[8].strip(' ;"\n')}
    name = unquote(next(filter(None, map(known.get, _NAMES)), ""))
    own_id = known.get("gene_id") or known.get("ID", "").removeprefix("gene:")
    return (cells[0], int(cells[3]), int(cells[4]), name, own_id), known


def _gene_features(path: Path) -> list[_Row]:
    """Read only the lines of whole genes, which are few among those of their exons."""
    rows = []
    with open_text(path) as stream:
        for text in whole_lines(stream, _CHARACTERS):
            for found in _GENE_FEATURE.finditer(text):
                start = text.rfind("\n", 0, found.start()) + 1
                if text[start] != "#":
                    rows.append(_feature(path, text[start : text.index("\n", found.end())])[0])
    return [row for row in rows if row[3] not in _NO_NAMES]


def _joined(spans: list[_Span], gap: int) -> list[_Span]:
    """Join the stretches that are no further apart than `gap`."""
    joined: list[_Span] = []
    for start, stop in sorted(spans):
        if joined and start - joined[-1][1] <= gap:
            joined[-1] = joined[-1][0], max(stop, joined[-1][1])
        else:
            joined.append((start, stop))
    return joined


def _spans_of_parts(path: Path) -> list[_Row]:
    """Return what each gene's transcripts and exons span, for a file that lists only those."""
    genes: dict[tuple[str, str, str], dict[str, list[_Span]]] = {}
    with open_text(path) as stream:
        for line in itertools.takewhile(lambda line: not line.startswith("##FASTA"), stream):
            if line.strip() and not line.startswith("#"):
                (chromosome, start, stop, name, own_id), known = _feature(path, line)
                transcripts = genes.setdefault((chromosome, name, own_id), {})
                transcripts.setdefault(known.get("transcript_id", ""), []).append((start, stop))
    rows = []
    for (chromosome, name, own_id), transcripts in genes.items():
        spans = [span for parts in transcripts.values() for span in _joined(parts, _LONGEST_INTRON)]
        # An id that is only the name, as UCSC writes it, is shared by all copies of a gene.
        loci = _joined(spans, 0 if own_id in ("", name) else _LONGEST_INTRON)
        rows += [(chromosome, *span, name, own_id) for span in loci]
    return rows


def _listed_genes(path: Path) -> list[_Row]:
    """Read a table of genes: BED, MAGMA's gene locations, or any whose header names its columns."""
    rows = list(split_lines(path))
    for at, (_, cells) in enumerate(rows[:_MOST_TITLES]):
        keys = list(map(names.key, cells))
        columns = [next((keys.index(key) for key in known if key in keys), -1) for known in _HEADS]
        if min(columns[:4]) >= 0 and columns[:4] != [0, 1, 2, 3]:
            return _by_columns(path, rows[at + 1 :], columns, from_zero=columns[:3] == [0, 1, 2])
    rows = [row for row in rows if not row[1][0].startswith("#")]
    data = list(itertools.dropwhile(lambda row: not "".join(row[1][2:3]).isdecimal(), rows))
    # No BED file has so few digits in all its starts, and numbers for all its names.
    if data and all(
        len(cells) > 3 and cells[3].isdecimal() and (len(cells[1]) < 4 or not cells[1].isdecimal())
        for _, cells in data
    ):
        symbol = len(data[0][1]) - 1
        named = symbol in (4, 5) and data[0][1][symbol] not in ("+", "-", ".")
        return _by_columns(path, data, [1, 2, 3, symbol if named else 0, 0], from_zero=False)
    return [(*row, "") for row in bed_rows(path)]


def _by_columns(
    path: Path, rows: list[tuple[int, list[str]]], columns: list[int], from_zero: bool
) -> list[_Row]:
    """Read the chromosome, start, end, name and id from some columns, where -1 is none."""
    found = []
    for number, cells in rows:
        chromosome, start, stop, name, own_id = ("".join(cells[at : at + 1]) for at in columns)
        if not (ends := ends_of(start, stop)):
            raise InputError(
                f"{path}, line {number}: expected a gene's start and end, in rising order, in "
                f"columns {columns[1] + 1} and {columns[2] + 1}, but found {start!r} and "
                f"{stop!r}. Correct that line."
            )
        found.append((chromosome, ends[0] + from_zero, ends[1], name or own_id, own_id))
    return found


def read_genes(settings: GeneSettings) -> Genes | None:
    """Return the genes of `genes.file`, if it is set."""
    if not settings.file:
        return None
    path = existing(settings.file, "genes.file")
    state = path.stat()
    return _read(path, settings.window, (state.st_ino, state.st_size, state.st_ctime_ns))


@lru_cache(maxsize=1)
def _read(path: Path, window: int, version: tuple[int, ...]) -> Genes:
    with open_text(path) as stream:
        head = list(itertools.takewhile(lambda line: line[0] in "#\n", stream))
    comments = "".join(head)
    if stem_and_ending(path)[1] in (".gtf", ".gff", ".gff3") or "##gff-version" in comments:
        rows = _gene_features(path) or _spans_of_parts(path)
    else:
        rows = _listed_genes(path)
    if not (rows := [row for row in rows if row[3] not in _NO_NAMES]):
        raise InputError(
            f"{path} names no gene. BED needs names in its fourth column, and GTF or GFF3 a "
            "gene_name, Name or gene_id."
        )
    symbols, ids = (texts(row[at] for row in rows) for at in (3, 4))
    lengths = {name: int(length) for name, length in _LENGTH.findall(comments)}
    return Genes(
        str(path), Regions.of(rows), symbols, ids, window, declared_build(comments), lengths
    )
