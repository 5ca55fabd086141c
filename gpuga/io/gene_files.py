"""Read genes from a BED, GTF or GFF3 file."""

import itertools
import re
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

from gpuga.arrays import texts
from gpuga.errors import InputError
from gpuga.io.chromosomes import declared_build
from gpuga.io.genes import Genes
from gpuga.io.regions import Regions, bed_rows
from gpuga.io.text import existing, open_text, stem_and_ending, whole_lines
from gpuga.settings import GeneSettings

_GENE_FEATURE = re.compile(r"gene\t[^\t\n]*\t[^\t\n]*\t[^\t\n]*\t[-+.?]\t")
_LENGTH = re.compile(r"^##sequence-region\s+(\S+)\s+1\s+(\d+)", re.M)
_ATTRIBUTE = re.compile(r'(\w+)[ =]"?([^";\n]*)')
_NAMES = "gene_name", "Name", "gene", "gene_symbol", "gene_id", "ID"
_CHARACTERS = 1 << 22

_Row = tuple[str, int, int, str, str]


def _feature(path: Path, line: str) -> _Row:
    cells = line.split("\t")
    if len(cells) < 9 or not (cells[3].isdecimal() and cells[4].isdecimal()):
        raise InputError(
            f"{path}: expected nine fields divided by tabs, with a start and an end as the fourth "
            f"and fifth, but found {line[:60]!r}. Correct that line."
        )
    known = dict(_ATTRIBUTE.findall(cells[8]))
    name = unquote(next(filter(None, map(known.get, _NAMES)), ""))
    own_id = known.get("gene_id") or known.get("ID", "").removeprefix("gene:")
    return cells[0], int(cells[3]), int(cells[4]), name, own_id


def _gene_features(path: Path) -> list[_Row]:
    """Read only the lines of whole genes, which are few among those of their exons."""
    rows = []
    with open_text(path) as stream:
        for text in whole_lines(stream, _CHARACTERS):
            for found in _GENE_FEATURE.finditer(text):
                start = text.rfind("\n", 0, found.start()) + 1
                if text[start] != "#":
                    rows.append(_feature(path, text[start : text.index("\n", found.end())]))
    return rows


def _spans_of_parts(path: Path) -> list[_Row]:
    """Return what each gene's transcripts and exons span, for a file that lists only those."""
    spans: dict[tuple[str, str, str], tuple[int, int]] = {}
    with open_text(path) as stream:
        for line in itertools.takewhile(lambda line: not line.startswith("##FASTA"), stream):
            if line.strip() and not line.startswith("#"):
                chromosome, start, stop, name, own_id = _feature(path, line)
                first, last = spans.get(key := (chromosome, name, own_id), (start, stop))
                spans[key] = min(first, start), max(last, stop)
    return [(chromosome, *span, *named) for (chromosome, *named), span in spans.items()]  # type: ignore[misc]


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
        rows = [(*row, "") for row in bed_rows(path)]
    if not (rows := [row for row in rows if row[3] not in ("", ".")]):
        raise InputError(
            f"{path} names no gene. BED needs names in its fourth column, and GTF or GFF3 a "
            "gene_name, Name or gene_id."
        )
    names, ids = (texts(row[at] for row in rows) for at in (3, 4))
    lengths = {name: int(length) for name, length in _LENGTH.findall(comments)}
    return Genes(str(path), Regions.of(rows), names, ids, window, declared_build(comments), lengths)
