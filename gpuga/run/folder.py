"""A run's output folder: who owns it, and its checkpoints."""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from gpuga import __version__
from gpuga.atomic import refuse_to_overwrite, replacing, writing_to
from gpuga.errors import BackendError, InputError, OutputError, SettingsError
from gpuga.notes import abridged
from gpuga.progress import log
from gpuga.work import Checkpoints, State

CHECKPOINT_SECONDS = 5.0
_OWNER, _LOCK, CHECKPOINTS = "run.json", ".lock", "checkpoints"


def _digest(key: str, state: State) -> str:
    digest = hashlib.sha256(key.encode())
    for name, array in sorted(state.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


class FileCheckpoints(Checkpoints):
    """Keeps each state in a file of arrays."""

    folder: Path

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._last = time.monotonic()

    def restore(self, key: str) -> State | None:
        """See `Checkpoints.restore`. A damaged checkpoint counts as none."""
        if not (path := self.folder / f"{key}.npz").exists():
            return None
        # Damage can surface as any error of zipfile, of zlib or of NumPy's header parser.
        with suppress(Exception), path.open("rb") as stream, np.load(stream) as arrays:
            state = dict(arrays)
            if str(state.pop("sha256")) == _digest(key, state):
                return state
        log.info("The checkpoint %s is damaged, so that step is done again.", path)
        return None

    def is_due(self) -> bool:
        """See `Checkpoints.is_due`."""
        return time.monotonic() - self._last >= CHECKPOINT_SECONDS

    def save(self, key: str, state: State) -> None:
        """See `Checkpoints.save`."""
        with replacing(self.folder / f"{key}.npz", scratch=True) as stream:
            np.savez(stream, **state, sha256=_digest(key, state))  # type: ignore[arg-type]
        self._last = time.monotonic()

    def within(self, name: str) -> Checkpoints:
        """See `Checkpoints.within`."""
        return FileCheckpoints(self.folder / name)

    def clear(self) -> None:
        """See `Checkpoints.clear`. Anything else that has been put in the folder stays."""
        for folder, _, names in os.walk(self.folder, topdown=False):
            with suppress(OSError):
                for name in names:
                    if name.endswith((".npz", ".npz.partial")):
                        os.unlink(Path(folder, name))
                os.rmdir(folder)


def holds_run(folder: Path, identity: dict[str, Any]) -> bool:
    """Say whether a folder is already this run's. Refuse one with any other `run.json`."""
    if not os.path.lexists(folder / _OWNER):
        return False
    try:
        owner = json.loads((folder / _OWNER).read_bytes())
    except OSError, ValueError, RecursionError:
        owner = None
    if owner == identity:
        return True
    if not (isinstance(owner, dict) and {"verb", "file input"} <= owner.keys()):
        raise OutputError(f"{folder} holds a {_OWNER} that is not gpuga's. Choose another out=.")
    if owner.get("release") != identity["release"]:
        changes = [f"it is from gpuga {owner.get('release', '0.2.0 or earlier')}"]
    elif owner["verb"] != identity["verb"]:
        changes = [f"it is from gpuga {owner['verb']}"]
    else:
        changes = [
            f"the content of {name.removeprefix('file ')}"
            if name.startswith("file ")
            else f"{name} was {owner.get(name)} and is {identity.get(name)}"
            for name in identity | owner
            if owner.get(name, ...) != identity.get(name, ...)
        ]
    raise OutputError(
        f"{folder} holds a different run, which is never overwritten. What differs: "
        f"{abridged(changes)}. Choose another out=, or delete that folder."
    )


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    lock = filelock.FileLock(folder / _LOCK)
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if os.path.lexists(folder / _LOCK) and (folder / _LOCK).lstat().st_size:
            refuse_to_overwrite(folder, [_LOCK])  # gpuga's own is empty, and locking empties it
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            raise OutputError(
                f"Another gpuga process is using {folder}. Wait for it, or choose another out=."
            ) from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def claimed(folder: Path, identity: dict[str, Any], outputs: list[str]) -> Iterator[Checkpoints]:
    """Hold `folder` for the run with this identity, which will write these outputs there."""
    created = [path for path in (folder, *folder.parents) if not os.path.lexists(path)]
    if not holds_run(folder, identity):
        refuse_to_overwrite(folder, [*outputs, CHECKPOINTS])
    with _locked(folder):
        if resumed := holds_run(folder, identity):
            files = [name for name in outputs if not (folder / name).is_dir()]
            refuse_to_overwrite(folder, files, but_own=True)
        else:
            with replacing(folder / _OWNER, scratch=True) as stream:
                stream.write(json.dumps(identity, indent=2).encode())
        checkpoints = FileCheckpoints(folder / CHECKPOINTS / __version__)
        if checkpoints.folder.exists():
            log.info("Resuming the unfinished run in %s.", folder)

        def clear_checkpoints() -> None:
            if checkpoints.folder.exists():
                checkpoints.clear()
                with suppress(OSError):
                    checkpoints.folder.parent.rmdir()

        try:
            yield checkpoints
        except InputError, SettingsError, BackendError:
            # The corrected command should find the folder free.
            if not resumed:
                clear_checkpoints()
                with suppress(OSError):
                    (folder / _OWNER).unlink()
                    (folder / _LOCK).unlink(missing_ok=True)
                    for path in created:
                        path.rmdir()
            raise
        clear_checkpoints()
