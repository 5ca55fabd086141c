"""Gather a reader's blocks of variants into genotypes, within the limits of size and memory."""

import itertools
import pickle
from collections.abc import Iterable, Iterator

from gpuga.errors import InputError
from gpuga.genotypes import (
    MOST_IN_MEMORY,
    Calls,
    CallsBuilder,
    Genotypes,
    Samples,
    Variants,
    require_disk,
    spool,
)
from gpuga.hardware import require_memory
from gpuga.io.formats.dosages import Dosages
from gpuga.io.request import Request
from gpuga.settings import MAX_SAMPLES, MAX_VARIANTS

Parts = Iterator[tuple[Variants, Calls | Dosages]]

POLYPLOID = "{:call has/calls have} more than two alleles, which counts as missing."
_MOST_POLYPLOID, _FEW_CALLS = 0.1, 10
"""So large a share of calls, and more than so many, is no trisomy or artefact."""


def check_size(label: object, samples: int, variants: int, at_least: bool = False) -> None:
    """Refuse genotypes that are past the limits, or for which this machine has no room."""
    if samples > MAX_SAMPLES:
        raise InputError(
            f"{label} has {samples:,} people; the limit is {MAX_SAMPLES:,}. Choose some with "
            "select.keep."
        )
    counted = f"{'at least ' * at_least}{variants:,} variants"
    remedy = "Read fewer variants with select.extract or select.region"
    if variants > MAX_VARIANTS:
        raise InputError(f"{label} has {counted}; the limit is {MAX_VARIANTS:,}. {remedy}.")
    size = Calls.size_of(variants, samples)
    job = f"{label}, with {samples:,} people and {counted},"
    require_disk(size, job, remedy)
    # An analysis holds a kilobyte for each variant, and the calls unless they are mapped.
    needed = min(size, MOST_IN_MEMORY) + 1000 * variants
    require_memory(needed, job, f"{remedy}, or use a larger machine.")


def room_for(label: object, samples: int, variants: int) -> CallsBuilder:
    """Return room for genotypes, if `check_size` allows."""
    check_size(label, samples, variants)
    return CallsBuilder(variants, samples)


def concatenated(
    label: object, samples: Samples, parts: Iterable[tuple[Variants, Calls]]
) -> Genotypes:
    """Join blocks of variants, which wait in a spool until their number is known."""
    people, named, ends, checked = len(samples), [Variants.of([])], [0], 0
    with spool() as stream:
        for variants, calls in parts:
            pickle.dump(calls, stream, pickle.HIGHEST_PROTOCOL)
            named.append(variants)
            ends.append(ends[-1] + len(variants))
            if ends[-1] > 1.05 * checked:
                check_size(label, people, checked := ends[-1], at_least=True)
        builder = CallsBuilder(ends[-1], people)
        stream.seek(0)
        for start, stop in itertools.pairwise(ends):
            builder.put(slice(start, stop), pickle.load(stream))
    return Genotypes(samples, Variants.joined(named), builder.finished())


def polyploid_error(label: object) -> InputError:
    """Return the error for a file with more than two copies of its chromosomes."""
    return InputError(
        f"{label} is polyploid: it gives people more than two alleles at a site, and gpuga counts "
        "0, 1 or 2. Keep only the diploid, or write each genotype as 0, 1 or 2 first."
    )


def collected(label: object, samples: Samples, parts: Parts, request: Request) -> Genotypes:
    """Return the genotypes of the chosen people, given blocks of everyone's."""
    kept = request.chosen_samples(samples)
    check_size(label, len(kept), 0)
    everyone, calls, before = len(kept) == len(samples), 0, request.tallies[POLYPLOID]

    def of_kept(variants: Variants, block: Calls | Dosages) -> tuple[Variants, Calls]:
        nonlocal calls
        calls += len(variants) * len(samples)
        if request.tallies[POLYPLOID] - before > max(_FEW_CALLS, _MOST_POLYPLOID * calls):
            raise polyploid_error(label)
        if isinstance(block, Dosages):
            return (block if everyone else block.of_people(kept)).called(variants, request.tallies)
        return variants, block if everyone else block.with_samples(kept)

    return concatenated(label, samples[kept], itertools.starmap(of_kept, parts))
