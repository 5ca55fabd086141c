"""Read a model's variants from a new cohort, counting the alleles that the model counts."""

import re
from typing import Any, NamedTuple

import numpy as np

from gpuga.arrays import Flags, Floats
from gpuga.errors import InputError
from gpuga.genotypes import Calls, Genotypes, Variants
from gpuga.io.genes.regions import Regions
from gpuga.io.loading import read_genotypes, request_for
from gpuga.io.request import Request
from gpuga.notes import Notes, Unlogged, abridged
from gpuga.prepare.matching import Match, match_variants, other_strand
from gpuga.settings import Sourcing

WITNESSES, _LEAST_WITNESSES = 30, 10
_DECISIVE = 10.0
"""A log likelihood ratio that settles which allele is counted."""
_DRIFT = 0.06
"""How far an allele's frequency may differ between cohorts, as a standard deviation."""
_LEAST_FOR_FREQUENCY = 30
"""Fewer people may well have been picked for their genotype."""
_ADDED = re.compile(r"(:\D[^:]*)*(#\d+)?$")


class Panel(NamedTuple):
    """The variants that a model reads, as they were in training."""

    variants: Variants
    counts: Floats  # [variant, genotype]
    markers: int  # the first so many are needed; the others only help
    links: list[tuple[int, int, float]]  # pairs of variants, with their correlation

    def choose(self, variants: Variants) -> Flags:
        """Pick the variants of a file that may be the panel's."""
        # Reading may have added :allele or #2 to an id, on either side.
        names = {_stem(name) for name in self.variants.ids}
        by_name = np.array([_stem(name) in names for name in variants.ids], bool)
        placed = self.variants.positions[self.variants.positions > 0]
        return by_name | np.isin(variants.positions, placed)


def _stem(name: str) -> str:
    return _ADDED.sub("", name) if ":" in name or "#" in name else name


def _palindromic(variants: Variants) -> Flags:
    alleles = zip(variants.counted, variants.other, strict=True)
    return np.array([a != b and other_strand(a.upper()) == b.upper() for a, b in alleles], bool)


def strand_witnesses(variants: Variants, rows: list[int]) -> list[int]:
    """Return nearby variants whose alleles show a file's strand, if any of `rows` is A/T or C/G."""
    if not _palindromic(variants[rows]).any():
        return []
    near = np.argsort(abs(np.arange(len(variants)) - rows[0]), kind="stable")[: 10 * WITNESSES]
    known = (variants.counted[near] != "") & (variants.other[near] != "")
    return list(near[known & ~_palindromic(variants[near])][:WITNESSES].tolist())


def _evidence_of_frequency(trained: Floats, seen: Floats) -> float:
    """Return the log likelihood ratio that a file counts the model's allele, not the other."""
    if seen.sum() < _LEAST_FOR_FREQUENCY:
        return 0.0
    expected, observed = (counts @ [0, 0.5, 1] / counts.sum() for counts in (trained, seen))
    variance = _DRIFT**2 + 0.25 / (2 * seen.sum()) + 0.25 / (2 * trained.sum())
    return float(2 * (expected - 0.5) * (observed - 0.5) / variance)


class _Harmoniser:
    def __init__(self, panel: Panel, genotypes: Genotypes) -> None:
        self.panel = panel
        self.swapped: dict[int, bool] = {}
        self.unsettled: dict[int, bool] = {}  # with the reading as written
        self.turned: dict[int, bool] = {}
        self.unchecked: set[int] = set()  # bare counts, taken to count as the model's do
        self.unnamed: set[int] = set()  # without alleles, in a file that names some
        self.renamed = self.moved = 0
        matches, self.obstacles = match_variants(panel.variants, genotypes.variants)
        rows = [matches[at][0] if at in matches else -1 for at in range(len(panel.variants))]
        self.calls = genotypes.calls.with_variants(np.array(rows, np.int64))
        for at, match in matches.items():
            self._take(at, match, genotypes)

    def _take(self, at: int, match: Match, genotypes: Genotypes) -> None:
        own, found = self.panel.variants, genotypes.variants
        row, readings, moved = match
        alleles = own.counted[at], own.other[at]
        self.renamed += found.ids[row] != own.ids[at]
        self.moved += moved
        if len({swapped for swapped, _ in readings}) == 1 or (self.calls.unpacked([at]) < 0).all():
            self.swapped[at] = readings[0][0]
            if len(readings) == 1:
                self.turned[at] = readings[0][1]
        elif any(alleles) and (found.counted[row] or found.other[row]):
            self.unsettled[at] = readings[0][0]
        else:
            self.unsettled[at] = bool(own.flipped[at])
            self.unnamed |= {at} if any(alleles) and found.other.any() else set()

    def _evidence_of_linkage(self, at: int) -> float:
        """Return that ratio for the sign of a correlation with a variant that is settled."""
        strongest = 0.0
        for marker, proxy, trained in self.panel.links:
            other = marker + proxy - at
            if at in (marker, proxy) and other in self.swapped:
                pair = self.calls.unpacked([at, other])
                both = (pair >= 0).all(axis=0)
                calls = pair[:, both]
                if both.sum() > 3 and calls.std(axis=1).all():
                    seen = np.asarray(np.corrcoef(calls))[0, 1] * (-1 if self.swapped[other] else 1)
                    strongest = max(
                        strongest, 2 * trained * seen / (0.03 + 1 / both.sum()), key=abs
                    )
        return strongest

    def _habit(self, genotypes: Genotypes, guessed: dict[int, bool]) -> bool | None:
        """Say whether the whole file is the reverse of what it seems; None if it has no habit."""
        sides = self.panel.variants, genotypes.variants
        named = [bool(each.counted.any() or each.other.any()) for each in sides]
        signs = [guess != self.unsettled[at] for at, guess in guessed.items()]
        if all(named):
            signs = list(self.turned.values())
        elif not (any(named) or any(signs)):
            return False  # two tables of bare counts are taken to count alike
        return signs[0] if len(signs) >= _LEAST_WITNESSES and len(set(signs)) == 1 else None

    def settle(self, genotypes: Genotypes) -> None:
        """Decide what alleles leave open, where the data and the file's habit do not disagree."""
        counts = self.calls.totals()
        guessed = {}
        for at in [*self.unsettled] * 2:  # the second round builds on the first
            trained, seen = self.panel.counts[at], counts[at]
            evidence = _evidence_of_frequency(trained, seen) + self._evidence_of_linkage(at)
            if (same := (seen == trained).all()) != (seen == trained[::-1]).all():
                self.swapped[at] = guessed[at] = not same  # these are the training people
            elif abs(evidence) >= _DECISIVE:
                self.swapped[at] = guessed[at] = bool(evidence < 0)
        if (habit := self._habit(genotypes, guessed)) is not None:
            if not (genotypes.variants.counted.any() or self.panel.variants.counted.any()):
                self.unchecked = self.unsettled.keys() - guessed.keys()
            for at in self.unsettled.keys() - self.unnamed:
                as_written = self.unsettled[at]
                if self.swapped.setdefault(at, as_written != habit) != (as_written != habit):
                    del self.swapped[at]
        self.unsettled = {at: each for at, each in self.unsettled.items() if at not in self.swapped}


class Harmonised(NamedTuple):
    """A panel's variants in new people."""

    calls: Calls  # what cannot be found or matched is missing
    unchecked: list[str]  # the markers at which nothing shows which allele the input counts


def harmonise(
    panel: Panel, genotypes: Genotypes, absent: str, ambiguous: str, notes: Notes
) -> Harmonised:
    """Return the panel's variants from other genotypes, counting the panel's alleles."""
    harmoniser, ids = _Harmoniser(panel, genotypes), panel.variants.ids
    harmoniser.settle(genotypes)
    lacking = sorted(range(panel.markers) - harmoniser.swapped.keys() - harmoniser.unsettled.keys())
    if lacking and (absent == "stop" or len(lacking) == panel.markers):
        listed = [
            ids[at] + (f" ({harmoniser.obstacles[at]})" if at in harmoniser.obstacles else "")
            for at in lacking
        ]
        remedy = "Use a file that has them" + (
            ", or set absent=fill to estimate them." if len(lacking) < panel.markers else "."
        )
        raise InputError(
            f"The input lacks {len(lacking)} of the model's {panel.markers} markers, by id and by "
            f"position: {abridged(listed, 20)}. {remedy}"
        )
    doubtful = [at for at in harmoniser.unsettled if at < panel.markers]
    if doubtful and ambiguous == "stop":
        raise InputError(
            f"It cannot be told which allele the input counts at {abridged(ids[doubtful], 20)}: "
            "the alleles are A/T, C/G or not given, and the data do not settle it. If "
            "the input is on the training file's strand and coding, set ambiguous=as_written; "
            "ambiguous=fill treats them as missing."
        )
    swapped = harmoniser.swapped | (harmoniser.unsettled if ambiguous == "as_written" else {})
    matched = np.array([at if at in swapped else -1 for at in range(len(ids))], np.int64)
    calls = harmoniser.calls.with_variants(matched).recoded([at for at in swapped if swapped[at]])
    tally = {
        "count the other allele": sum(swapped.values()),
        "are on the other strand": sum(harmoniser.turned.values()),
        "have another id": harmoniser.renamed,
        "have another position, as in another genome build": harmoniser.moved,
    }
    details = "".join(f"; {count} {what}" for what, count in tally.items() if count)
    notes.add(
        f"Matched {len(swapped)} of the model's {len(ids)} variants (its markers, and those that "
        f"help with them){details}."
    )
    if imputed := [ids[at] for at in range(panel.markers) if at not in swapped]:
        notes.add(
            f"Estimated in everyone, since they are absent or ambiguous: {abridged(imputed, 20)}."
        )
    return Harmonised(calls, [ids[at] for at in range(panel.markers) if at in harmoniser.unchecked])


def read_panel(
    data: Any, settings: Sourcing, panel: Panel, others: list[str], notes: Notes
) -> Genotypes:
    """Read only what a model needs: the panel's variants, and the columns `others`."""
    if isinstance(data, Genotypes):
        # The file's own coding is the only clue to counts that name no allele.
        return data.with_variants(panel.choose(data.variants)).as_in_file()

    def read(regions: Regions | None) -> tuple[Genotypes, Request]:
        request = request_for(settings)
        request.variant_filters.insert(0, panel.choose)
        request.regions = request.regions or regions
        request.mixed, request.notes, request.model_variants = True, Unlogged(), panel.variants
        request.surely_genotypes = frozenset(panel.variants.ids)
        request.not_genotypes |= frozenset(others)
        return read_genotypes(data, settings, request), request

    own = panel.variants
    placed = Regions(own.chromosomes, own.positions, own.positions)
    genotypes, request = read(placed if (own.positions > 0).all() else None)
    # In another genome build, only the ids can find the markers.
    if (
        request.indexed_bytes
        and range(panel.markers) - match_variants(own, genotypes.variants)[0].keys()
    ):
        genotypes, request = read(None)
    for note in request.notes:
        notes.add(note)
    return genotypes
