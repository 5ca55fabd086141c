"""Open text files, compressed or not, with errors that name the file."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import zstandard

from gpuga.errors import InputError

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bgz": gzip.open, ".zst": zstandard.open}
COMPRESSED = tuple(_OPENERS)


def existing(name: str | Path, role: str) -> Path:
    """Return the path of a file that the setting or sentence `role` calls for."""
    path = Path(name).expanduser()
    if not path.is_file():
        state = "is a folder, not a file" if path.is_dir() else "does not exist"
        raise InputError(f"{path} {state}. Check {role}.")
    return path


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """Open UTF-8 text with any line ends."""
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding="utf-8-sig") as stream:
            yield stream
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text (it holds the byte {error.object[error.start]:#x}). "
            "Save it as 'CSV UTF-8', or give a compressed file its .gz ending."
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile, zstandard.ZstdError) as error:
        raise InputError(
            f"{path} is truncated or damaged: expected a whole compressed file ({error}). Copy it "
            "again."
        ) from None
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Check its permissions."
        ) from None
