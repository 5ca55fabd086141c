"""`simulate`: cohorts with a known answer."""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuga import progress
from gpuga.atomic import refuse_to_overwrite, replacing, user_path, writing_to
from gpuga.cohort.cohort import Cohort, Notes, numbered, some
from gpuga.cohort.planes import one_hot
from gpuga.cohort.qc import clean_variants
from gpuga.cohort.simulate import Simulation, Truth
from gpuga.io.plink import write_bed
from gpuga.io.source import empty_planes
from gpuga.schema import build
from gpuga.settings import Qc, Simulating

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
        made, people = self.simulation, len(self.simulation.status)
        room = empty_planes("The simulated cohort", people, len(made.variants))
        planes = np.concatenate([one_hot(calls) for calls in made.calls()], out=room)
        planes, variants = clean_variants(planes, made.variants, people, Qc(), Notes())
        return Cohort(planes, variants, made.people, made.status, numbered(made.people.fids))

    def __repr__(self) -> str:
        settings, truth = self.simulation.settings, self.truth
        cases = int(self.simulation.status.sum())
        return "\n".join(
            [
                f"Simulated {cases:,} cases and {settings.samples - cases:,} controls at "
                f"{settings.variants:,} variants" + (f", in {self.bed}." if self.bed else "."),
                "Interactions: "
                f"{some([' x '.join(each) for each in truth.interactions], 10) or 'none'}",
                f"Main effects: {some(truth.main_effects, 20) or 'none'}",
            ]
        )


def _shown(simulation: Simulation) -> Iterator[NDArray[np.int8]]:
    with progress.stage("Simulating") as update:
        done = 0
        for calls in simulation.calls():
            yield calls
            update(done := done + len(calls), simulation.settings.variants)


def _write(simulation: Simulation, folder: Path) -> None:
    settings = {name: value for name, value in asdict(simulation.settings).items() if name != "out"}
    truth = json.dumps(
        {"markers": simulation.truth.markers, **asdict(simulation.truth), "settings": settings},
        indent=2,
    ).encode()
    if not ((folder / "truth.json").is_file() and (folder / "truth.json").read_bytes() == truth):
        refuse_to_overwrite(folder, _FILES)
    with replacing(folder / "truth.json") as stream:
        stream.write(truth)
    with ExitStack() as stack:
        streams = [stack.enter_context(replacing(folder / name)) for name in _FILES[:3]]
        people, variants = simulation.people, simulation.variants
        write_bed(streams, people, simulation.status, variants, _shown(simulation))


def simulate(**settings: Any) -> Simulated:
    """Simulate a cohort. With `out`, write `cohort.bed`, `.bim`, `.fam` and `truth.json` there.

    Example:
        >>> made = simulate(samples=400, variants=50, main_effects=1)
        >>> made.cohort, len(made.truth.markers)
        (<Cohort: 200 cases, 200 controls, 50 variants>, 3)
    """
    chosen = build(Simulating, settings)
    simulation = Simulation(chosen)
    if chosen.out is None:
        return Simulated(simulation, None)
    folder = user_path(chosen.out.replace("{name}", f"simulated-{chosen.seed}"))
    with writing_to(folder):
        _write(simulation, folder)
    return Simulated(simulation, folder / "cohort.bed")
