"""The kinds of array that gpuga passes around, and how long ones are cut."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Texts = NDArray[np.object_]
Indices = NDArray[np.integer[Any]]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Status = NDArray[np.int8]
"""1 for each case and 0 for each control; while reading, -1 if unknown."""

BLOCK_CALLS = 1 << 22


def texts(values: Any) -> Texts:
    """Return an array of Python strings."""
    return np.array([str(value) for value in values], object)


def numbered(labels: Any) -> Indices:
    """Number the distinct labels in their order of appearance."""
    number = {label: at for at, label in enumerate(dict.fromkeys(labels))}
    return np.fromiter(map(number.__getitem__, labels), np.int64, len(labels))


def blocks(variants: int, samples: int) -> Iterator[slice]:
    """Cut the variants into blocks small enough to unpack."""
    step = max(1, BLOCK_CALLS // max(samples, 1))
    return (slice(start, min(start + step, variants)) for start in range(0, variants, step))
