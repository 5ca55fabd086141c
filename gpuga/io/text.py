"""Open text files, compressed or not, with errors that name the file."""

import gzip
import io
import os
import zlib
from collections.abc import Iterator
from compression import zstd
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from gpuga.atomic import user_path
from gpuga.errors import InputError
from gpuga.io.workbooks import file_of, sheet_text

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bgz": gzip.open, ".zst": zstd.open}
COMPRESSED = tuple(_OPENERS)


def existing(name: str | Path, role: str) -> Path:
    """Return the path of a file that the setting or sentence `role` calls for."""
    path = user_path(name)
    if not os.path.isfile(file_of(path)):
        state = "is a folder, not a file" if os.path.isdir(path) else "does not exist"
        raise InputError(f"{path} {state}. Check {role}.")
    return path


def stem_and_ending(path: Path) -> tuple[str, str]:
    """Split a file's name before its format's ending, leaving out any compression's."""
    plain = path.with_suffix("") if path.suffix.lower() in COMPRESSED else path
    return plain.stem, plain.suffix.lower()


def list_file(entries: list[str]) -> Path | None:
    """Return the file that a setting names, if it holds a file's name and not a list."""
    return (
        user_path(entries[0])
        if len(entries) == 1 and os.path.isfile(file_of(user_path(entries[0])))
        else None
    )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a failure to read, unpack or decode a file into an error that names it."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path} is not UTF-8 text (it holds the byte {error.object[error.start]:#x}). "
            "Save it as 'CSV UTF-8', or give a compressed file its .gz ending."
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile, zstd.ZstdError) as error:
        raise InputError(
            f"{path} is truncated or damaged: expected a whole compressed file ({error}). Copy it "
            "again."
        ) from None
    except OSError as error:
        raise InputError(
            f"{path} cannot be read: {error.strerror}. Check its permissions."
        ) from None


@contextmanager
def open_text(path: Path) -> Iterator[IO[str]]:
    """Open UTF-8 text with any line ends, or a workbook's sheet."""
    if (text := sheet_text(path)) is not None:
        yield io.StringIO(text)
        return
    opener = _OPENERS.get(path.suffix.lower(), open)
    with reading(path), opener(path, "rt", encoding="utf-8-sig") as stream:
        yield stream


def whole_lines(stream: IO[str], characters: int, start: str = "") -> Iterator[str]:
    """Yield `start` and the rest of a stream, in pieces that end with a line end."""
    while text := start + stream.read(characters):
        text, start = text + stream.readline(), ""
        yield text if text.endswith("\n") else text + "\n"
