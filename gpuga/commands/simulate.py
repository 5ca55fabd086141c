"""`simulate`: cohorts with a known answer."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from gpuga import progress
from gpuga.arrays import numbered
from gpuga.atomic import refuse_to_overwrite, replacing, user_path, writing_to
from gpuga.commands.arguments import command
from gpuga.genotypes import Calls
from gpuga.io.formats.collecting import room_for
from gpuga.io.formats.plink import write_bed
from gpuga.notes import Notes, abridged
from gpuga.prepare.qc import clean_variants
from gpuga.settings import Pheno, Qc, Simulating
from gpuga.simulation import Simulation, Truth
from gpuga.stats.cohort import Cohort
from gpuga.stats.trait import Trait

_FILES = ("cohort.bed", "cohort.bim", "cohort.fam", "truth.json")


@dataclass(frozen=True, repr=False)
class Simulated:
    """A simulated cohort, with its causal variants and, if it was written, its file."""

    simulation: Simulation
    bed: Path | None

    @property
    def truth(self) -> Truth:
        """The causal variants."""
        return self.simulation.truth

    @cached_property
    def cohort(self) -> Cohort:
        """The cohort, as `gpuga.read` would return it."""
        made, samples = self.simulation, len(self.simulation.status)
        builder, first = room_for("The simulated cohort", samples, len(made.variants)), 0
        for block in made.calls():
            builder.put(slice(first, first + len(block)), Calls.of(block))
            first += len(block)
        calls, variants, _ = clean_variants(builder.finished(), made.variants, Qc(), Notes())
        families = numbered(made.samples.fids)
        trait = None if made.trait is None else Trait.read(made.trait, Pheno.transform, Notes())
        return Cohort(
            made.samples, variants, calls, status=made.status, families=families, trait=trait
        )

    def __repr__(self) -> str:
        settings, truth = self.simulation.settings, self.truth
        cases = int(self.simulation.status.sum())
        interactions = [" x ".join(each) for each in truth.interactions]
        people = f"{cases:,} cases and {settings.samples - cases:,} controls"
        if self.simulation.trait is not None:
            people = f"{settings.samples:,} people with a quantitative trait"
        return (
            f"Simulated {people} at "
            f"{settings.variants:,} variants{f', in {self.bed}' if self.bed else ''}.\n"
            f"Interactions: {abridged(interactions, 10) or 'none'}\n"
            f"Main effects: {abridged(truth.main_effects, 20) or 'none'}"
        )


def _shown(simulation: Simulation) -> Iterator[NDArray[np.int8]]:
    with progress.stage("Simulating") as update:
        done = 0
        for calls in simulation.calls():
            yield calls
            update(done := done + len(calls), simulation.settings.variants)


def _write(simulation: Simulation, folder: Path) -> None:
    settings = {name: value for name, value in asdict(simulation.settings).items() if name != "out"}
    content = {"markers": simulation.truth.markers} | asdict(simulation.truth)
    truth = json.dumps(content | {"settings": settings}, indent=2).encode()
    if not ((folder / "truth.json").is_file() and (folder / "truth.json").read_bytes() == truth):
        refuse_to_overwrite(folder, _FILES)
    with replacing(folder / "truth.json") as stream:
        stream.write(truth)
    with ExitStack() as stack:
        streams = [stack.enter_context(replacing(folder / name)) for name in _FILES[:3]]
        samples, variants = simulation.samples, simulation.variants
        phenotypes = simulation.status + 1 if simulation.trait is None else simulation.trait
        write_bed(streams, samples, phenotypes, variants, _shown(simulation))


@command(Simulating)
def simulate(settings: Simulating) -> Simulated:
    """Simulate a cohort. With `out`, write `cohort.bed`, `.bim`, `.fam` and `truth.json` there.

    `gpuga simulate --help` says what each keyword means.

    Example:
        >>> made = simulate(samples=400, variants=50, main_effects=1)
        >>> made.cohort, len(made.truth.markers)
        (<Cohort: 200 cases, 200 controls, 50 variants>, 3)
    """
    simulation = Simulation(settings)
    if settings.out is None:
        return Simulated(simulation, None)
    folder = user_path(settings.out.replace("{name}", f"simulated-{settings.seed}"))
    with writing_to(folder):
        _write(simulation, folder)
    return Simulated(simulation, folder / "cohort.bed")
