"""Room for genotypes: in memory or, if they are large, mapped from a temporary file."""

import errno
import math
import mmap
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpuga.arrays import Indices, blocks
from gpuga.errors import ResourceError
from gpuga.hardware import GIB

MOST_IN_MEMORY = GIB // 2
"""The most bytes of one array. The system still keeps a mapped one in whatever memory is spare."""


def require_disk(needed: float, job: str, remedy: str = "Keep fewer variants") -> None:
    """Refuse a job whose genotypes would be mapped, if the temporary folder cannot hold them."""
    folder = tempfile.gettempdir()
    if needed > MOST_IN_MEMORY and needed > (free := shutil.disk_usage(folder).free):
        raise ResourceError(
            f"{job} needs {needed / GIB:,.1f} GiB in {folder}, where {free / GIB:,.1f} GiB is "
            f"free. {remedy}, or set TMPDIR to a folder with room."
        )


@contextmanager
def spool() -> Iterator[Any]:
    """Yield a stream for genotypes of a size that is not yet known."""
    try:
        with tempfile.SpooledTemporaryFile(MOST_IN_MEMORY) as stream:
            yield stream
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise ResourceError(
            f"The genotypes have filled {tempfile.gettempdir()}. Keep fewer variants, or set "
            "TMPDIR to a folder with room."
        ) from None


def room(shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """Return zeros. A file behind them has no name, and is gone when they are."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= MOST_IN_MEMORY:
        return np.zeros(shape, dtype)
    require_disk(size, "Holding the genotypes")
    with tempfile.TemporaryFile() as file:
        file.truncate(size)
        return np.frombuffer(mmap.mmap(file.fileno(), size), dtype).reshape(shape)


def taken(array: NDArray[Any], rows: Indices) -> NDArray[Any]:
    """Return a copy of some rows."""
    found = room((len(rows), *array.shape[1:]), array.dtype)
    for block in blocks(len(rows), math.prod(array.shape[1:])):
        found[block] = array[rows[block]]
    return found
