"""`demo`: plant an interaction, and find it."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from gpuga import __version__
from gpuga.commands.arguments import command
from gpuga.commands.search import run_search
from gpuga.commands.simulate import simulate
from gpuga.progress import log
from gpuga.report.search import SearchReport
from gpuga.run.run import NAME
from gpuga.schema import build
from gpuga.settings import Demonstrating, Searching


@command(Demonstrating)
def demo(settings: Demonstrating) -> SearchReport:
    """Plant a pair that has no single-SNP effect among 2,000 variants, and search for it."""
    name = f"demo-{__version__}-{settings.backend}-{settings.seed}"
    folder = Path(settings.out.replace(NAME, name)) if settings.out else None
    home = folder and folder / "cohort"
    made = simulate(
        samples=1500, variants=2000, missing=0.01, case_fraction=0.4, seed=settings.seed, out=home
    )
    log.info("Planted %s, which have no effect alone.", " x ".join(made.truth.interactions[0]))
    files: dict[str, Any] = {"input": made.bed or [], "out": folder and folder / "search"}
    searching = build(Searching, asdict(settings) | files)
    return run_search(None if made.bed else made.cohort, searching, planted=made.truth.markers)
