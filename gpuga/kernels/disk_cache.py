"""Numba's cache of compiled kernels, made safe on a full, read-only or damaged disk.

The manual promises that such a disk only costs time. Numba's own `cache=True` raises an error for
each of those, and keeps no checksum, so it runs damaged machine code. Its one public hook chooses
the folder and sees no file, which is why this module reaches into the dispatcher's private cache.
"""

import pickle
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.serialize import dumps

from gpuga.progress import log


class _CheckedFiles:
    """Stands in for a cache's files, and keeps each entry with its key, under zlib's checksum."""

    def __init__(self, files: Any) -> None:
        self._files = files

    def load(self, key: Any) -> Any:
        try:
            if (packed := self._files.load(key)) is not None:
                own_key, entry = pickle.loads(zlib.decompress(packed))
                return entry if own_key == key else None
        except Exception:  # a damaged pickle can raise anything
            self.flush()
        return None

    def save(self, key: Any, entry: Any) -> None:
        self._files.save(key, zlib.compress(dumps((key, entry)), 1))

    def flush(self) -> None:
        with suppress(OSError):
            self._files.flush()


@cache
def _warn_once() -> None:
    log.info(
        "Compiled kernels cannot be kept, so each run compiles them. To keep them, set "
        "NUMBA_CACHE_DIR to a folder with room."
    )


def with_disk_cache(dispatcher: Any) -> Any:
    """Have a Numba dispatcher keep what it compiles, where it can."""
    try:
        dispatcher.enable_caching()
    except (RuntimeError, OSError):  # no folder can be written
        _warn_once()
        return dispatcher
    disk = dispatcher._cache
    disk._cache_file = _CheckedFiles(disk._cache_file)
    save = disk.save_overload

    def save_if_possible(*arguments: Any) -> None:
        try:
            save(*arguments)
        except Exception:  # no room, or a damaged index that cannot be replaced
            _warn_once()

    disk.save_overload = save_if_possible
    return dispatcher


def awaits_compiling(dispatcher: Any) -> bool:
    """Say whether a kernel is not on disk yet, and could be kept there."""
    if (folder := dispatcher.stats.cache_path) is None:
        return False
    return not any(Path(folder).glob(f"*{dispatcher.py_func.__qualname__}*.nbi"))
