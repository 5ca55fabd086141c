"""Check arrays and frames that are already in memory, and make a cohort of them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import Floats, Indices, Texts, blocks, numbered, texts
from gpuga.errors import InputError
from gpuga.genotypes import MISSING, Calls, CallsBuilder, Samples, Variants
from gpuga.notes import Notes
from gpuga.prepare.qc import clean_variants
from gpuga.schema import build
from gpuga.settings import MAX_SAMPLES, Pheno, Qc, Sourcing
from gpuga.stats.case_control import CaseControl
from gpuga.stats.cohort import Cohort
from gpuga.stats.trait import MOST_CATEGORIES, Trait

_NULLS = ("nan", "None", "<NA>")


def on_host(values: Any) -> Any:
    """Copy a CuPy array to NumPy and a cuDF object to pandas; leave anything else as it is."""
    if hasattr(values, "to_pandas"):
        return values.to_pandas()
    return values.get() if hasattr(values, "__cuda_array_interface__") else values


def as_matrix(genotypes: Any) -> Any:
    """Return (people, variants) numbers as a NumPy array, or leave a CuPy array on its device."""
    if not (hasattr(genotypes, "__cuda_array_interface__") and hasattr(genotypes, "get")):
        genotypes = on_host(genotypes)
        try:
            if hasattr(genotypes, "isna") and genotypes.isna().to_numpy().any():
                genotypes = genotypes.to_numpy(np.float32, na_value=np.nan)
            if np.ma.isMA(genotypes):
                genotypes = np.ma.filled(genotypes.astype(np.float32), np.nan)
            genotypes = np.asarray(genotypes)
            if genotypes.dtype.kind not in "biuf":
                genotypes = genotypes.astype(np.float32)
        except (TypeError, ValueError) as error:
            raise InputError(f"genotypes takes a matrix of 0, 1 and 2 ({error}).") from None
    if genotypes.ndim != 2 or 0 in genotypes.shape or len(genotypes) > MAX_SAMPLES:
        raise InputError(
            f"genotypes takes a (people, variants) matrix of up to {MAX_SAMPLES:,} people; "
            f"received shape {genotypes.shape}."
        )
    return genotypes


def to_calls(matrix: Any, columns: Indices, missing_allowed: bool) -> Calls:
    """Check and pack some columns of a matrix. Missing calls are NaN, -1 or -9."""
    builder = CallsBuilder(len(columns), len(matrix))
    for block in blocks(len(columns), len(matrix)):
        calls = np.ascontiguousarray(on_host(matrix[:, columns[block]]).T)
        bad = (calls != 0) & (calls != 1) & (calls != 2)
        if missing_allowed and bad.any():
            bad &= ~(np.isnan(calls) | (calls == MISSING) | (calls == -9))
        if bad.any():
            column, row = np.argwhere(bad)[0]
            gaps = "; fill missing calls first"
            if missing_allowed:
                gaps = ", or NaN or -1 for a missing call"
            raise InputError(
                f"genotypes[{row}, {columns[block][column]}] is {calls[column, row]}; expected "
                f"0, 1 or 2{gaps}."
            )
        builder.put(block, Calls.of(calls))
    return builder.finished()


def _per_sample(values: Any, samples: int, name: str) -> NDArray[Any]:
    array = np.asarray(on_host(values))
    if array.shape != (samples,):
        raise InputError(
            f"{name} takes one value for each of the {samples:,} people; received shape "
            f"{array.shape}."
        )
    return array


def as_cells(values: Any) -> Texts:
    """Spell values as a table would, with nothing for None and pandas' NA."""
    return texts("" if str(value) in ("None", "<NA>") else value for value in values)


def as_outcome(status: Any, samples: int) -> CaseControl:
    """Check a status of 0 and 1."""
    labels = _per_sample(status, samples, "status")
    if len(bad := np.flatnonzero((labels != 0) & (labels != 1))):
        raise InputError(
            f"status[{bad[0]}] is {labels[bad[0]]}; expected 1 for a case or 0 for a control."
        )
    outcome = CaseControl(labels.astype(np.int8))
    outcome.check_varies("status")
    return outcome


def _as_trait(status: Any, samples: int, pheno: Pheno, notes: Notes) -> Trait | None:
    """Return a quantitative trait, if that is what `status` holds."""
    values = _per_sample(status, samples, "status")
    many = values.dtype.kind in "iuf" and len(np.unique(values)) > MOST_CATEGORIES
    if not (many if pheno.type == "auto" else pheno.type == "quantitative"):
        return None
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise InputError("A quantitative trait takes a finite number for each person.")
    Trait(values.astype(np.float64)).check_varies("status")
    return Trait.read(values.astype(np.float64), pheno.transform, notes)


def as_families(groups: Any, samples: int) -> Indices:
    """Number families. A person whose family is NaN or None is alone."""
    if groups is None:
        return np.arange(samples)
    labels = _per_sample(groups, samples, "groups").tolist()
    return numbered([(at,) if str(each) in _NULLS else each for at, each in enumerate(labels)])


def as_weights(weights: Any, samples: int) -> Floats:
    """Check weights."""
    if weights is None:
        return np.ones(samples)
    values = _per_sample(weights, samples, "weights").astype(np.float64)
    if not ((values >= 0) & (values <= 1000)).all() or not values.any():
        raise InputError(
            "weights takes numbers from 0 to 1,000, near 1 on average and not all zero."
        )
    return values


def from_arrays(
    genotypes: Any,
    status: Any,
    *,
    groups: Any = None,
    markers: Sequence[str] | None = None,
    columns: Any = None,
    pheno: Mapping[str, Any] | None = None,
) -> Cohort:
    """Make a cohort from arrays or frames, on the host or on a GPU.

    Args:
        genotypes: (people, variants) allele counts, with NaN or -1 for a missing call.
        status: 1 for each case and 0 for each control, or a quantitative trait.
        groups: each person's family.
        markers: the variants' names. The default is a frame's column names, or x0, x1 and so on.
        columns: a frame or dict of other values by person, which `covariates.columns` can name.
        pheno: the settings `type` and `transform`.
    """
    matrix, notes = as_matrix(genotypes), Notes()
    samples, variants = matrix.shape
    default = on_host(getattr(genotypes, "columns", [f"x{at}" for at in range(variants)]))
    ids = texts(default if markers is None else markers)
    if len(set(ids)) != variants or len(ids) != variants:
        raise InputError(f"markers takes {variants:,} different names; received {len(set(ids)):,}.")
    trait = _as_trait(status, samples, build(Sourcing, {"pheno": pheno or {}}).pheno, notes)
    outcome = as_outcome(status, samples) if trait is None else trait.halves()
    others = {
        str(name): as_cells(_per_sample(values, samples, str(name)))
        for name, values in ({} if columns is None else on_host(columns)).items()
    }
    calls = to_calls(matrix, np.arange(variants), missing_allowed=True)
    calls, kept, _ = clean_variants(calls, Variants.of(ids), Qc(), notes)
    numbered_samples = Samples(None, texts(range(1, samples + 1)), others, None)
    families = as_families(groups, samples)
    return Cohort(
        numbered_samples,
        kept,
        calls,
        status=outcome.status,
        families=families,
        trait=trait,
        notes=tuple(notes),
    )
