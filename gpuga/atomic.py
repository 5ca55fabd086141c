"""Write files whole or not at all."""

import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from gpuga.errors import OutputError, ResourceError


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


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Write under a temporary name, and take the real one only when the file is complete."""
    partial = path.with_name(f".{path.name}.partial")
    with writing_to(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as stream:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def refuse_to_overwrite(folder: Path, names: Iterable[str]) -> None:
    """Raise an error if the folder holds any of these."""
    if taken := [name for name in names if (folder / name).exists()]:
        raise OutputError(
            f"{folder} already holds {', '.join(taken)}, which is never overwritten. Choose "
            "another out=."
        )
