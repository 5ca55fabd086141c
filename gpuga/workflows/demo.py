"""`demo`: plant an interaction, and find it."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any

from gpuga.results.result import Result
from gpuga.schema import build
from gpuga.settings import Demonstrating
from gpuga.workflows.search import search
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
    made = simulate(**planted, out=chosen.out and str(Path(chosen.out, "cohort")))
    logging.getLogger("gpuga").info(
        "Planted %s, which have no effect alone.", " x ".join(made.truth.interactions[0])
    )
    out = chosen.out and str(Path(chosen.out, "search"))
    result = search(made.bed or made.cohort, **asdict(chosen) | {"out": out})
    result.planted = made.truth.markers
    return result
