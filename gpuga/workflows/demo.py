"""`demo`: plant an interaction, and find it."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from gpuga import __version__
from gpuga.progress import log
from gpuga.results.result import Result
from gpuga.schema import build
from gpuga.settings import Demonstrating
from gpuga.workflows.running import NAME
from gpuga.workflows.search import search_planted
from gpuga.workflows.simulate import simulate


def demo(**settings: Any) -> Result:
    """Plant a pair that has no single-SNP effect among 2,000 variants, and search for it."""
    chosen = build(Demonstrating, settings)
    planted = {
        "seed": chosen.seed,
        "samples": 1500,
        "variants": 2000,
        "missing": 0.01,
        "case_fraction": 0.4,
    }
    name = f"demo-{__version__}-{chosen.backend}-{chosen.seed}"
    folder = chosen.out and chosen.out.replace(NAME, name)
    made = simulate(**planted, out=folder and str(Path(folder, "cohort")))
    log.info("Planted %s, which have no effect alone.", " x ".join(made.truth.interactions[0]))
    searching = asdict(chosen) | {"out": folder and str(Path(folder, "search"))}
    return search_planted(made.bed or made.cohort, searching, made.truth.markers)
