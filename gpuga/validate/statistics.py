"""The statistics that rest on the two products, as jobs that two processors can be compared on."""

from collections.abc import Callable

import numpy as np

from gpuga.arrays import Floats
from gpuga.genotypes import Features, Variants
from gpuga.prepare.components import principal_components
from gpuga.stats.confounders import Confounders
from gpuga.stats.effective_tests import independent_shares
from gpuga.stats.genome import Genome
from gpuga.stats.null_fit import fit_null
from gpuga.stats.outcome import Outcome
from gpuga.stats.polygenic import GenomeFits

TOLERANCE = 0.05
"""Of a job's length. Rounding can move a draw of the sampler, or a test across a threshold."""


def jobs(features: Features, outcome: Outcome) -> dict[str, Callable[[], Floats]]:
    """Return each job by its name. It runs wherever the features are placed."""
    rows, nobody = np.arange(len(features)), Confounders(np.arange(features.samples))
    null = fit_null(nobody, outcome)
    genome = Genome(features, Variants.of(list(map(str, rows))), rows)
    return {
        "components": lambda: principal_components(features, rows, 3).strengths,
        "score tests": lambda: null.scores(features, rows).tested().genotypic,
        "thresholds": lambda: np.array(independent_shares(features, rows, nobody)),
        "the whole genome": lambda: (
            GenomeFits(genome, nobody).posteriors({null: None}, sweeps=8)[0].effects
        ),
    }


def gap(ours: Floats, theirs: Floats) -> float:
    """Return the distance between two answers, over the length of the first."""
    return float(np.linalg.norm(ours - theirs) / np.linalg.norm(ours))
