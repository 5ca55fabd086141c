"""Fill missing calls by given rules, holding the genotypes only once."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import Floats, Indices, blocks
from gpuga.genotypes.calls import Calls
from gpuga.genotypes.features import Features
from gpuga.genotypes.gaps import Gaps
from gpuga.genotypes.planes import Bits, missing_bits, read_only
from gpuga.kernels.cpu import run_on_rows
from gpuga.kernels.genotypes.imputation import impute_calls


class ImputationRules(NamedTuple):
    """How to fill some variants. The first axis is the rule."""

    variants: Indices  # the variant, then its proxies, padded with -1
    means: Floats
    covariances: NDArray[np.float32]
    modes: Indices

    def where(self, kept: Any) -> "ImputationRules":
        """Return some of the rules."""
        return ImputationRules(
            self.variants[kept], self.means[kept], self.covariances[kept], self.modes[kept]
        )


def _imputed(planes: Bits, rules: ImputationRules) -> Bits:
    imputed = np.empty((len(rules.modes), *planes.shape[1:]), np.uint32)
    size = rules.variants.shape[1] - 1
    work = size + 3, size + 1
    contiguous = map(np.ascontiguousarray, rules)
    run_on_rows(impute_calls, len(imputed), read_only(planes), *contiguous, imputed, work=work)
    return imputed


def impute(calls: Calls, rules: ImputationRules) -> Features:
    """Return the rules' variants, with every missing call filled."""
    return Features(_imputed(calls.planes_at(), rules), calls.samples)


def with_modes(calls: Calls, modes: Indices, overwrite: bool) -> Features:
    """Return the calls, with each variant's mode in the place of its missing ones."""
    if not len(calls.gaps.people):
        return Features.complete(calls)
    planes = calls.planes_to_edit(overwrite)
    for block in calls.blocks():
        missing = missing_bits(planes[block])[:, None]
        planes[block] ^= missing * (modes[block, None] != [1, 2])[:, :, None]
    return Features(planes, calls.samples)


def refilled(features: Features, gaps: Gaps, rules: ImputationRules) -> Features:
    """Overwrite the features, with the gaps of the rules' variants filled afresh."""
    planes = features.planes_to_edit(overwrite=True)
    for block in blocks(len(rules.modes), features.samples // 8):
        some = rules.where(block)
        rows = np.unique(some.variants[some.variants >= 0])
        within = np.where(some.variants < 0, -1, np.searchsorted(rows, some.variants))
        called = gaps.reopened(planes, rows)
        planes[some.variants[:, 0]] = _imputed(called, some._replace(variants=within))
    return Features(planes, features.samples)


def as_called(features: Features, source: Calls) -> Calls:
    """Return the calls that `with_modes` was given, in the memory of what was made of them."""
    filled = source.gaps if len(source.gaps.people) else None
    return Calls(features.shared_planes(), source.samples, source.departures, filled)
