"""Gather a reader's blocks of variants into genotypes, within the limits of size and memory."""

import itertools
from collections.abc import Iterable, Iterator

from gpuga.errors import InputError
from gpuga.genotypes import Calls, CallsBuilder, Genotypes, Samples, Variants
from gpuga.hardware import require_memory
from gpuga.io.formats.dosages import Dosages
from gpuga.io.request import Request
from gpuga.settings import MAX_SAMPLES, MAX_VARIANTS

Parts = Iterator[tuple[Variants, Calls | Dosages]]

POLYPLOID = "{:call has/calls have} more than two alleles, which counts as missing."
_MOST_POLYPLOID, _FEW_CALLS = 0.1, 10
"""So large a share of calls, and more than so many, is no trisomy or artefact."""


def check_size(
    label: object, samples: int, variants: int, at_least: bool = False, held: bool = False
) -> None:
    """Refuse genotypes that are past the limits, or whose analysis would not fit in memory.

    If they are `held`, their calls are in memory already.
    """
    if samples > MAX_SAMPLES:
        raise InputError(
            f"{label} has {samples:,} people; the limit is {MAX_SAMPLES:,}. Choose some with "
            "select.keep."
        )
    counted = f"{'at least ' * at_least}{variants:,} variants"
    remedy = "Read fewer variants with select.extract or select.region"
    if variants > MAX_VARIANTS:
        raise InputError(f"{label} has {counted}; the limit is {MAX_VARIANTS:,}. {remedy}.")
    # An analysis holds the calls, a quarter as much again, and a kilobyte for each variant.
    needed = (1.25 - held) * Calls.size_of(variants, samples) + 1000 * variants
    job = f"{label}, with {samples:,} people and {counted},"
    require_memory(needed, job, f"{remedy}, or use a larger machine.")


def room_for(label: object, samples: int, variants: int) -> CallsBuilder:
    """Return room for genotypes, if `check_size` allows."""
    check_size(label, samples, variants)
    return CallsBuilder(variants, samples)


def concatenated(
    label: object, samples: Samples, parts: Iterable[tuple[Variants, Calls]]
) -> Genotypes:
    """Join blocks of variants, freeing each as it is copied."""
    people = len(samples)
    held: list[tuple[Variants, Calls]] = []
    count = checked = 0
    for part in parts:
        held.append(part)
        count += len(part[0])
        if count > 1.05 * checked:
            check_size(label, people, checked := count, at_least=True, held=True)
    variants = Variants.joined([Variants.of([]), *(part[0] for part in held)])
    builder = CallsBuilder(count, people)
    while held:
        block = held.pop()[1]
        builder.put(slice(count - len(block), count), block)
        count -= len(block)
    return Genotypes(samples, variants, builder.finished())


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
