"""Which of a file's variants is a model's: one whose id, position and alleles all allow it."""

import itertools
import re
from typing import NamedTuple

from gpuga.genotypes import Variants
from gpuga.io.chromosomes import HUMAN_AUTOSOMES, plain_chromosomes

_COMPLEMENT = str.maketrans("ACGT", "TGCA")
_REPEAT = re.compile(r"#\d+$")


class Reading(NamedTuple):
    """A way in which two pairs of alleles agree."""

    swapped: bool
    other_strand: bool


class Match(NamedTuple):
    """The file's variant for one of the model's."""

    row: int
    readings: list[Reading]
    moved: bool  # found by id, at another position


class _Site(NamedTuple):
    row: int
    id: str
    name: str  # the id without what reading adds for repeats and multi-allelic sites
    place: tuple[str, int] | None
    alleles: tuple[str, str]  # counted and other
    reference: str
    flipped: bool


def other_strand(allele: str) -> str:
    """Return an allele as the other strand spells it."""
    return allele.translate(_COMPLEMENT)[::-1]


def _sites(variants: Variants) -> list[_Site]:
    chromosomes = plain_chromosomes(variants.chromosomes, HUMAN_AUTOSOMES)
    sites = []
    for row, identifier in enumerate(variants.ids):
        alleles = variants.counted[row].upper(), variants.other[row].upper()
        name = _REPEAT.sub("", identifier)
        stem, _, last = name.rpartition(":")
        if last.upper() in alleles and stem and stem.rpartition(":")[2].upper() not in alleles:
            name = stem
        position = int(variants.positions[row])
        place = (chromosomes[row], position) if position > 0 and chromosomes[row] != "0" else None
        reference, flipped = variants.reference[row].upper(), bool(variants.flipped[row])
        sites.append(_Site(row, identifier, name, place, alleles, reference, flipped))
    return sites


def _spells_place(site: _Site) -> bool:
    """Say whether an id is made of the position, and so says no more than that does."""
    return site.place is not None and bool(re.search(rf"[:_.-]{site.place[1]}(?!\d)", site.name))


def _readings(own: _Site, theirs: _Site) -> list[Reading]:
    """Return each way in which two sites' alleles agree. An unknown allele fits any."""
    readings = []
    for turned, swapped in itertools.product((False, True), repeat=2):
        alleles = [other_strand(each) if turned else each for each in theirs.alleles]
        pairs = zip(own.alleles, reversed(alleles) if swapped else alleles, strict=True)
        if all(not a or not b or a == b for a, b in pairs):
            readings.append(Reading(swapped, turned))
    short, long = sorted(own.alleles, key=len)
    named_alike = own.name == theirs.name and not _spells_place(own)
    if not short or len(short) == len(long) or named_alike:
        return readings
    # A/AT is an insertion and AT/A a deletion, so here the alleles' order matters.
    readings = [each for each in readings if not each.other_strand]
    if own.reference and theirs.reference:
        return readings if own.reference == theirs.reference else []
    return [each for each in readings if each.swapped == own.flipped]


def _names_another(own: _Site, theirs: _Site, panel_names: set[str]) -> bool:
    """Say whether the id at a variant's position shows that it is some other variant."""
    if _spells_place(theirs):
        return False
    same_scheme = re.sub(r"\d+", "0", own.name).lower() == re.sub(r"\d+", "0", theirs.name).lower()
    return own.name.lower() != theirs.name.lower() and (same_scheme or theirs.name in panel_names)


def _where(site: _Site) -> str:
    return f"{site.place[0]}:{site.place[1]}" if site.place else "an unknown position"


def _by_id(own: _Site, named: list[_Site], other_build: bool) -> tuple[list[_Site], str]:
    """Return the variants of this id that their position allows, or why there is none."""
    if here := [each for each in named if own.place and each.place == own.place]:
        return here, ""
    placed = [each for each in named if own.place and each.place]
    if not (own.place and placed):
        exact = [each for each in named if each.id == own.id]
        repeated = len({(each.place, each.alleles) for each in named if _readings(own, each)}) > 1
        return (
            ([], "its id repeats, and no position settles it") if repeated else (exact or named, "")
        )
    alone = len({each.place for each in placed}) == 1 and not _REPEAT.search(own.id)
    if other_build and alone and placed[0].place and placed[0].place[0] == own.place[0]:
        return placed, ""
    return [], f"it is at {_where(own)} in the model and at {_where(placed[0])} here"


def match_variants(panel: Variants, found: Variants) -> tuple[dict[int, Match], dict[int, str]]:
    """Return the panel's matches in a file and, for some that have none, what stood in the way."""
    by_name: dict[str, list[_Site]] = {}
    by_place: dict[tuple[str, int] | None, list[_Site]] = {}
    for site in _sites(found):
        by_name.setdefault(site.name, []).append(site)
        if site.place:
            by_place.setdefault(site.place, []).append(site)
    wanted = _sites(panel)
    panel_names = {site.name for site in wanted}
    stayed = [
        own.place in places
        for own in wanted
        if own.place and (places := {each.place for each in by_name.get(own.name, [])} - {None})
    ]
    other_build = 2 * sum(stayed) < len(stayed)

    matches, obstacles = {}, {}
    for own in wanted:
        candidates, obstacle = _by_id(own, by_name.get(own.name, []), other_build)
        if not (other_build or obstacle):
            for each in by_place.get(own.place, []):
                if _names_another(own, each, panel_names):
                    obstacle = f"its position holds {each.id} here"
                elif each not in candidates:
                    candidates = [*candidates, each]
        fitting = [(each, readings) for each in candidates if (readings := _readings(own, each))]
        if fitting:
            best, readings = min(
                fitting,
                key=lambda fit: (
                    fit[1][0].other_strand,
                    fit[0].name != own.name,
                    not all(fit[0].alleles),
                    fit[0].id != own.id,
                ),
            )
            moved = bool(own.place and best.place and own.place != best.place)
            matches[own.row] = Match(best.row, readings, moved)
        elif candidates:
            ours, theirs = ("/".join(each.alleles) for each in (own, candidates[0]))
            indel = sorted(own.alleles) == sorted(candidates[0].alleles)
            obstacles[own.row] = f"its alleles are {ours} in the model and {theirs} here"
            if indel:
                obstacles[own.row] = "one of the two is an insertion and the other a deletion"
        elif obstacle:
            obstacles[own.row] = obstacle
    return matches, obstacles
