"""What makes a run the same as another: its release, verb, settings and inputs' content."""

import hashlib
import json
import re
import shlex
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from gpuga import __version__
from gpuga.atomic import cache_folder, replacing
from gpuga.errors import InputError, OutputError, ResourceError
from gpuga.genotypes import Genotypes
from gpuga.io.formats.file_sets import locate_all
from gpuga.io.text import existing, list_file, stem_and_ending
from gpuga.io.workbooks import file_of
from gpuga.prepare.arrays import on_host
from gpuga.results.files import as_json, is_readable
from gpuga.results.genome_model import GENOME_FILE
from gpuga.results.model import StoredModel, model_path
from gpuga.schema import build, flatten, shaping, walk
from gpuga.settings import FILE_SETTINGS, LIST_SETTINGS

LARGE_BYTES, _TICK_NANOSECONDS = 1 << 25, 2e9


@lru_cache(maxsize=256)
def _checksum(path: Path, version: tuple[int, ...]) -> str:
    """Return a file's SHA-256. That of a large one is kept for as long as it is not touched."""
    record = cache_folder() / f"checksum-{hashlib.sha256(bytes(path)).hexdigest()[:32]}"
    size, _, _, changed = version
    # A file that was changed just now could change again within one tick of its clock.
    worth_keeping = size >= LARGE_BYTES and time.time_ns() - changed > _TICK_NANOSECONDS
    with suppress(OSError, ValueError):
        if worth_keeping and (kept := json.loads(record.read_bytes()))[:-1] == list(version):
            return str(kept[-1])
    with path.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    if worth_keeping:
        with suppress(OutputError, ResourceError), replacing(record, scratch=True) as stream:
            stream.write(json.dumps([*version, digest]).encode())
    return digest


def _checksums(paths: Iterable[Path]) -> dict[str, str]:
    """Return each file's SHA-256, by name."""
    found = {}
    for path in paths:
        try:
            state = file_of(path).stat()
            found[str(path)] = _checksum(
                file_of(path).resolve(),
                (state.st_size, state.st_ino, state.st_mtime_ns, state.st_ctime_ns),
            )
        except OSError as error:
            raise InputError(
                f"{path} cannot be read: {error.strerror}. Check its permissions."
            ) from None
    return found


def _files(settings: Any) -> dict[str, list[Path]]:
    """Return the files that each setting names."""
    flat = flatten(asdict(settings))
    found = {name: [existing(flat[name], name)] for name in FILE_SETTINGS if flat.get(name)}
    found |= {name: [path] for name in LIST_SETTINGS if (path := list_file(flat.get(name, [])))}
    if flat.get("model"):
        found["model"] = [model := model_path(flat["model"])]
        found["model"] += [each for each in [model.with_name(GENOME_FILE)] if is_readable(each)]
    if settings.input:
        found["input"] = [
            path for each in locate_all(settings.input, settings.sample_file) for path in each.files
        ]
    return found


def _checksum_of(given: Any) -> str:
    if isinstance(given, Genotypes):
        return given.checksum()
    if isinstance(given, StoredModel):
        return hashlib.sha256(as_json(given)).hexdigest()
    frame = on_host(given)
    return hashlib.sha256(
        repr(list(frame.columns)).encode() + pd.util.hash_pandas_object(frame).to_numpy().tobytes()
    ).hexdigest()


def command_line(verb: str, settings: Any) -> str:
    """Return the command line that repeats a run: the settings that differ from their defaults."""
    flat, words = flatten(asdict(settings)), ["gpuga", verb]
    preset = {"preset": flat["preset"]} if flat.get("preset", "default") != "default" else {}
    names = [name for name, declared in walk(settings) if declared.metadata["shapes_result"]]
    given: dict[str, Any] = {}
    for _ in range(2):  # naming a setting can change the default of another
        defaults = flatten(asdict(build(type(settings), preset | given)))
        given |= preset | {name: flat[name] for name in names if flat[name] != defaults[name]}
    for name in filter(given.__contains__, names):
        if isinstance(value := given[name], list):
            value = value[0] if name == "input" and len(value) == 1 else f"[{','.join(value)}]"
        words.append(f"{name}={str(value).lower() if isinstance(value, bool) else value}")
    return shlex.join(words)


class Identity(NamedTuple):
    """A run's identity."""

    fields: dict[str, Any]  # all that can change the result, with files by their content
    checksums: dict[str, str]  # by file name, or by setting for an object
    name: str  # of the input and the verb, with a digest of `fields`


def identify(verb: str, settings: Any, given: dict[str, Any]) -> Identity:
    """Identify a run. `given` holds, by setting, the objects that stand in for files."""
    files = _files(settings)
    sums = _checksums(path for paths in files.values() for path in paths)
    in_memory = {name: _checksum_of(value) for name, value in given.items()}

    def content_of(path: Path) -> str:
        return sums[str(path)] + ("" if file_of(path) == path else f"/{path.name.lower()}")

    content = {name: "+".join(map(content_of, paths)) for name, paths in files.items()}
    content |= in_memory
    named = "input", "model", *FILE_SETTINGS
    fields = {
        "release": __version__,
        "verb": verb,
        **{name: value for name, value in shaping(settings).items() if name not in named},
        **{f"file {name}": content.get(name) for name in (*named, *LIST_SETTINGS)},
    }
    stem = stem_and_ending(files["input"][0])[0] if "input" in files else "cohort"
    stem = re.sub(r"[^\w.-]+", "_", stem)[:60]
    digest = hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()[:8]
    return Identity(fields, sums | in_memory, f"{stem}-{verb}-{digest}")
