"""Write files whole or not at all, and never over one that gpuga did not write."""

import errno
import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from gpuga.errors import OutputError, ResourceError

LEDGER = ".gpuga-written"
"""Lists the checksum and name of each file that gpuga has written in its folder."""


def user_path(name: str | Path) -> Path:
    """Return a path with ~ expanded. As in a shell, an unknown ~user stays as it is."""
    return Path(os.path.expanduser(name))


def cache_folder() -> Path:
    """Return where gpuga keeps what only saves time."""
    home = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    return user_path(home) / "gpuga"


@contextmanager
def writing_to(place: Path) -> Iterator[None]:
    """Turn a failure to write into an error that names the remedy."""
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise ResourceError(
                f"There is no room to write {place}. Free some space; the same command then "
                "continues."
            ) from None
        raise OutputError(
            f"{place} cannot be written: {error.strerror}. Choose another out=."
        ) from None


def _entry(content: Path, name: str) -> bytes:
    with content.open("rb") as stream:
        return f"{hashlib.file_digest(stream, 'sha256').hexdigest()}  {name}".encode()


def _ledger(path: Path) -> Path:
    """Return the ledger of a file's folder or, for a plot, of its run's folder."""
    return (path.parent if path.suffix == ".svg" else path).with_name(LEDGER)


def is_own(path: Path) -> bool:
    """Say whether gpuga wrote a file, and nothing has changed it since."""
    try:
        return _entry(path, path.name) in _ledger(path).read_bytes().splitlines()
    except OSError:
        return False


def _taken(folder: Path, names: Iterable[str]) -> OutputError:
    return OutputError(
        f"{folder} already holds {', '.join(names)}, which is never overwritten. Choose "
        "another out=."
    )


def refuse_to_overwrite(folder: Path, names: Iterable[str], but_own: bool = False) -> None:
    """Raise an error if the folder holds any of these, but for gpuga's own if so asked."""
    taken = [name for name in names if os.path.lexists(folder / name)]
    if taken := [name for name in taken if not (but_own and is_own(folder / name))]:
        raise _taken(folder, taken)


@contextmanager
def replacing(path: Path, scratch: bool = False, private: bool = False) -> Iterator[IO[bytes]]:
    """Write under a temporary name, and take the real one only when the file is complete.

    Unless it is a `scratch` file, this replaces only a file that is gpuga's own or the same.
    Only its owner can read a `private` one.
    """
    partial = path.with_name(f".{path.name}.partial")
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.unlink(missing_ok=True)
            partial.touch(0o600 if private else 0o666)
            with partial.open("wb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            if not scratch:
                entry = _entry(partial, path.name)
                if os.path.lexists(path) and not is_own(path):
                    if path.is_file() and _entry(path, path.name) == entry:
                        return
                    raise _taken(path.parent, [path.name])
                with _ledger(path).open("ab") as ledger:
                    ledger.write(b"\n" + entry)
            partial.replace(path)
        finally:
            with suppress(OSError):
                partial.unlink()
