"""How settings are declared, checked and read from presets, without Hydra."""

import difflib
import math
import numbers
import os
import re
import types
import typing
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import Field, asdict, field, fields, is_dataclass
from pathlib import Path
from typing import Any

from gpuga.errors import SettingsError

_PACKAGE = Path(__file__).parent
CONF = next(path for path in (_PACKAGE / "conf", _PACKAGE.parent / "conf") if path.is_dir())
ONE_OR_SEVERAL = str | list[str] | None


def setting(
    default: Any,
    text: str,
    between: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
    shapes_result: bool = True,
) -> Any:
    """Declare a setting. One that cannot change a result is left out of a run's identity."""
    about = {"help": text, "between": between, "choices": choices, "shapes_result": shapes_result}
    if isinstance(default, list):
        return field(default_factory=default.copy, metadata=about)
    return field(default=default, metadata=about)


def walk(schema: Any, prefix: str = "") -> Iterator[tuple[str, Field[Any]]]:
    """Yield the dotted name and the declaration of every setting in `schema`."""
    for declared in fields(schema):
        if is_dataclass(declared.type):
            yield from walk(declared.type, f"{prefix}{declared.name}.")
        else:
            yield prefix + declared.name, declared


def _offer(names: list[str]) -> str:
    return f" Did you mean {' or '.join(names)}?" if names else ""


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest of `known`, or nothing if none is near."""
    names = list(known)
    lowered = {name.lower(): name for name in names}
    close = [name for name in names if name.lower().endswith("." + word.lower())]
    close = close or [lowered[each] for each in difflib.get_close_matches(word.lower(), lowered, 1)]
    return _offer(close)


def _is_near(name: str, known: str) -> bool:
    """Say whether any word of a setting's name is like any word of another."""
    words = re.split(r"[._]", known.lower())
    return any(difflib.get_close_matches(each, words, 1, 0.75) for each in re.split(r"[._]", name))


def unknown_setting(name: str, schema: Any) -> SettingsError:
    """Return the error for a name that `schema` does not have."""
    names = [known for known, _ in walk(schema)]
    by_word = [known for known in names if _is_near(name, known)]
    hint = suggestion(name, names) or _offer(by_word[:3])
    return SettingsError(f"There is no setting named {name}.{hint or ' --help lists them all.'}")


def _plain(value: Any, kind: Any) -> Any:
    """Return paths, NumPy's numbers and any sequence as Python's own types."""
    several = isinstance(value, Iterable) and not isinstance(value, str)
    if kind == ONE_OR_SEVERAL:
        kind = list[str] if several else str
    if kind == list[str]:
        if value is None:
            return []
        return [_plain(item, str) for item in (value if several else [value])]
    if kind in (str, str | None) and isinstance(value, str | os.PathLike | numbers.Real):
        return str(value)
    return value.item() if hasattr(value, "item") and getattr(value, "ndim", 0) == 0 else value


def describe(declared: Field[Any]) -> str:
    """Say what a setting takes."""
    if choices := declared.metadata["choices"]:
        return "one of " + ", ".join(choices)
    if declared.type == ONE_OR_SEVERAL:
        return "text or a list"
    kind: Any = declared.type
    if isinstance(kind, types.UnionType):
        kind = typing.get_args(kind)[0]
    noun = {bool: "true or false", int: "an integer", float: "a number", str: "text"}
    limits = declared.metadata["between"]
    return noun.get(kind, "a list") + (f" from {limits[0]:,} to {limits[1]:,}" if limits else "")


def checked(name: str, value: Any, declared: Field[Any]) -> Any:
    """Return a setting's value in its declared type, or refuse it."""
    value, choices = _plain(value, declared.type), declared.metadata["choices"]
    if choices and str(value).lower() in choices:
        return value.lower()
    if type(value) is type(declared.default) and value == declared.default:
        return value
    import msgspec  # not before, so that the GPU check runs without it

    low, high = declared.metadata["between"] or (-math.inf, math.inf)
    with suppress(msgspec.ValidationError):
        typed = msgspec.convert(value, declared.type)
        if not choices and (not isinstance(typed, int | float) or low <= typed <= high):
            return typed
    raise SettingsError(f"{name} takes {describe(declared)}; received {value!r}.")


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Turn nested settings into dotted names."""
    flat: dict[str, Any] = {}
    for name, value in values.items():
        nested = isinstance(value, Mapping)
        entries = flatten(value, f"{prefix}{name}.") if nested else {f"{prefix}{name}": value}
        if twice := entries.keys() & flat.keys():
            raise SettingsError(f"{min(twice)} is given twice. Give it once.")
        flat |= entries
    return flat


def preset_file(name: str) -> Path:
    """Return the file of a preset's settings."""
    presets = {path.stem: path for path in sorted((CONF / "preset").glob("*.yaml"))}
    if name not in presets:
        raise SettingsError(f"preset takes one of {', '.join(presets)}; received {name!r}.")
    return presets[name]


def _assemble(schema: Any, flat: Mapping[str, Any], prefix: str) -> Any:
    values = {}
    for declared in fields(schema):
        name = prefix + declared.name
        if is_dataclass(declared.type):
            values[declared.name] = _assemble(declared.type, flat, name + ".")
        elif name in flat:
            values[declared.name] = checked(name, flat[name], declared)
    return schema(**values)


def build[Schema](schema: type[Schema], values: Mapping[str, Any]) -> Schema:
    """Return `schema` filled from its defaults, then the preset that `values` names, then `values`.

    Raises:
        SettingsError: if a name is unknown or a value is not allowed.
    """
    flat, known = flatten(values), dict(walk(schema))
    for name in flat:
        if name not in known:
            raise unknown_setting(name, schema)
    if "preset" in flat:
        import yaml

        flat = flatten(yaml.safe_load(preset_file(flat["preset"]).read_bytes())) | flat
    flat = getattr(schema, "implied", lambda given: {})(flat) | flat
    return typing.cast(Schema, _assemble(schema, flat, ""))


def shaping(settings: Any) -> dict[str, Any]:
    """Return the settings that can change a result, by dotted name."""
    flat = flatten(asdict(settings))
    return {name: flat[name] for name, each in walk(settings) if each.metadata["shapes_result"]}
