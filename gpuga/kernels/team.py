"""The primitives that kernels are written in.

A kernel is run by a *team* of lanes, and each lane works on a *pack* of values at a time:

| Target | Lanes in a team | Values in a pack |
|---|---|---|
| CPU | 1 thread | 16, as one LLVM vector |
| GPU | a block of 32 to 1,024 threads | 1 |

Packs support arithmetic, bitwise and comparison operators, also against scalars. The definitions
here are the specification: a team of one lane with packs of one value, in plain Python. `bind`
replaces them with a target's own. Every lane of a team must reach each `sync` and `team_*` call.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Pack = Any
Scalar = Any

ZERO, HALF, ONE, TWO = np.float32(0), np.float32(0.5), np.float32(1), np.float32(2)
"""A plain Python number would turn float32 arithmetic into float64."""
PACK = 1
PADDING = 32
"""Rows that are read in packs are padded to a multiple of this; every `PACK` divides it."""
CLASSES = 16
"""The number of values that `classes_from` tests; every `PACK` divides it."""
STORES_MATRIX = False
"""Whether a kernel matrix is quicker to read than to compute."""


def lane() -> int:
    """Return this lane's number within its team."""
    return 0


def lanes() -> int:
    """Return the number of lanes in the team."""
    return 1


def strided(start: int, stop: int, width: int) -> range:
    """Return where this lane's turns begin, when lanes take `width` values in rotation."""
    return range(start + lane() * width, stop, lanes() * width)


def turns(start: int, stop: int, step: int) -> range:
    """Return a range of int32 that this lane takes whole."""
    return range(start, stop, step)


def sync() -> None:
    """Wait for the whole team, and make its writes visible."""


def team_number() -> int:
    """Return the row of the scratch arrays that this team owns."""
    return 0


def fast_memory(row: Array) -> Array:
    """Return the team's int32 `row`, or quicker memory of the same size in its place."""
    return row


def load(row: Array, at: int) -> Pack:
    """Read the pack that starts at `at`."""
    return row[at]


def item(row: Array, at: int) -> Scalar:
    """Read one value, at an index that is not negative."""
    return row[at]


def store(row: Array, at: int, values: Pack) -> None:
    """Write the pack that starts at `at`."""
    row[at] = values


def spread(value: Scalar) -> Pack:
    """Return a pack of copies of an int32 or float32."""
    return value


def ramp(at: int) -> Pack:
    """Return the int32 indices of the pack that starts at `at`."""
    return np.int32(at)


def where(condition: Pack, yes: Pack, no: Pack) -> Pack:
    """Choose value by value."""
    return yes if condition else no


def maximum(a: Pack, b: Pack) -> Pack:
    """Return the larger float32, value by value."""
    return max(a, b)


def fma(a: Pack, b: Pack, c: Pack) -> Pack:
    """Return `a * b + c` in float32."""
    return a * b + c


def to_float(values: Pack) -> Pack:
    """Convert int32 to float32."""
    return np.float32(values)


def float_bits(values: Pack) -> Pack:
    """Reinterpret float32 as int32."""
    return np.float32(values).view(np.int32)


def bits_float(values: Pack) -> Pack:
    """Reinterpret int32 as float32."""
    return np.int32(values).view(np.float32)


def popcount(words: Pack) -> Pack:
    """Count the set bits of 32-bit words. The CPU also takes a uint64."""
    return np.int32((int(words) & 0xFFFFFFFF).bit_count())


def table_of(row: Array) -> Any:
    """Hold 16 float32 where `lookup` reaches them fastest. A kernel has one table; this syncs."""
    return row


def lookup(table: Any, indices: Pack) -> Pack:
    """Read a table from `table_of` at indices below 16."""
    return table[indices]


def log(values: Pack) -> Pack:
    """Return the natural logarithm of positive float32, to about seven digits."""
    return np.log(values)


def divide(a: Pack, b: Pack) -> Pack:
    """Divide float32, to about seven digits."""
    return a / b


def flag_bits(condition: Pack) -> int:
    """Return an integer whose bit k says whether value k of the pack holds."""
    return int(condition)


def classes_from(row: Array, start: int, least: Scalar) -> Scalar:
    """Return an integer whose bit k, of `CLASSES`, says whether `row[start + k] >= least`."""
    bits = 0
    for at in range(0, CLASSES, PACK):
        bits |= flag_bits(load(row, start + at) >= least) << at
    return bits


def team_maxima(a: Pack, b: Pack) -> tuple[Scalar, Scalar]:
    """Return the largest float32 in all the lanes' packs `a`, and in their packs `b`.

    This syncs the team, which must `sync` once more before it next calls this.
    """
    return a, b


def team_sum(values: Pack) -> Scalar:
    """Return the sum of the integers in all the lanes' packs, or of one from each lane."""
    return values


def team_offset(value: Scalar) -> tuple[Scalar, Scalar]:
    """Return the sum of an int64 over the lanes before this one, and over all lanes."""
    return np.int64(0), value


def add_at(row: Array, at: Scalar, value: Scalar) -> None:
    """Add to an int32 that other lanes of the team may be adding to."""
    row[at] += value


def claim(counter: Array) -> int:
    """Take the next number from an int32 counter that all teams share."""
    counter[0] += 1
    return int(counter[0]) - 1
