"""A run's output folder: who owns it, and its checkpoints."""

import json
import logging
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from gpuga import __version__
from gpuga.atomic import refuse_to_overwrite, replacing, writing_to
from gpuga.cohort.cohort import some
from gpuga.errors import BackendError, InputError, OutputError, SettingsError
from gpuga.work import Checkpoints, State

CHECKPOINT_SECONDS = 5.0
_OWNER, _LOCK, _CHECKPOINTS = "run.json", ".lock", "checkpoints"

_log = logging.getLogger("gpuga")


class FileCheckpoints(Checkpoints):
    """Keeps each state in a file of arrays."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._last = time.monotonic()

    def restore(self, key: str) -> State | None:
        """See `Checkpoints.restore`."""
        if not (path := self.folder / f"{key}.npz").exists():
            return None
        with np.load(path) as arrays:
            return dict(arrays)

    def save(self, key: str, state: Callable[[], State], final: bool = False) -> None:
        """See `Checkpoints.save`."""
        if final or time.monotonic() - self._last >= CHECKPOINT_SECONDS:
            with replacing(self.folder / f"{key}.npz") as stream:
                np.savez(stream, allow_pickle=False, **state())
            self._last = time.monotonic()

    def within(self, name: str) -> Checkpoints:
        """See `Checkpoints.within`."""
        return FileCheckpoints(self.folder / name)

    def clear(self) -> None:
        """See `Checkpoints.clear`."""
        shutil.rmtree(self.folder, ignore_errors=True)


def _check_owner(folder: Path, identity: dict[str, Any], outputs: list[str]) -> bool:
    """Refuse a folder that belongs to another run; return whether it is already this one's."""
    if not (folder / _OWNER).exists():
        refuse_to_overwrite(folder, [*outputs, _CHECKPOINTS])
        return False
    try:
        owner = dict(json.loads((folder / _OWNER).read_bytes()))
    except (ValueError, TypeError):
        raise OutputError(
            f"{folder} holds a {_OWNER} that is not gpuga's. Choose another out=."
        ) from None
    # A setting that one release lacks is no difference: it did not exist to be changed.
    changes = [
        f"the content of {name}"
        if name.startswith("file ")
        else f"{name} was {owner[name]} and is {value}"
        for name, value in identity.items()
        if owner.get(name, value) != value
    ]
    if changes:
        raise OutputError(
            f"{folder} holds a different run, which is never overwritten. What differs: "
            f"{some(changes).replace('of file ', 'of ')}. Choose another out=, or delete that "
            "folder."
        )
    return True


@contextmanager
def claimed(folder: Path, identity: dict[str, Any], outputs: list[str]) -> Iterator[Checkpoints]:
    """Hold `folder` for the run with this identity, which will write these outputs there."""
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    lock = filelock.FileLock(folder / _LOCK)
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise OutputError(
                f"Another gpuga process is using {folder}. Wait for it, or choose another out=."
            ) from None
    try:
        if not (resumed := _check_owner(folder, identity, outputs)):
            with replacing(folder / _OWNER) as stream:
                stream.write(json.dumps(identity, indent=2).encode())
        checkpoints = FileCheckpoints(folder / _CHECKPOINTS / __version__)
        if checkpoints.folder.exists():
            _log.info("Resuming the unfinished run in %s.", folder)
        try:
            yield checkpoints
        except (InputError, SettingsError, BackendError):
            # The corrected command should find the folder free.
            if not resumed:
                shutil.rmtree(folder / _CHECKPOINTS, ignore_errors=True)
                (folder / _OWNER).unlink()
                (folder / _LOCK).unlink(missing_ok=True)
                for path in created:
                    with suppress(OSError):
                        path.rmdir()
            raise
        shutil.rmtree(folder / _CHECKPOINTS, ignore_errors=True)
    finally:
        lock.release()
