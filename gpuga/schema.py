"""How settings are declared, checked and read from presets, without Hydra."""

import difflib
import math
import numbers
import os
import types
import typing
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import Field, asdict, field, fields, is_dataclass
from pathlib import Path
from typing import Any, TypeVar

from gpuga.errors import SettingsError

_PACKAGE = Path(__file__).parent
CONF = next(path for path in (_PACKAGE / "conf", _PACKAGE.parent / "conf") if path.is_dir())

Group = TypeVar("Group")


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


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest of `known`, or nothing if none is near."""
    names = list(known)
    lowered = {name.lower(): name for name in names}
    close = [name for name in names if name.lower().endswith("." + word.lower())]
    close = close or [lowered[each] for each in difflib.get_close_matches(word.lower(), lowered, 1)]
    return f" Did you mean {' or '.join(close)}?" if close else ""


def unknown_setting(name: str, schema: Any) -> SettingsError:
    """Return the error for a name that `schema` does not have."""
    names = [known for known, _ in walk(schema)]
    hint = suggestion(name, names) or f" The settings are: {', '.join(names)}."
    return SettingsError(f"There is no setting named {name}.{hint}")


def _convert(value: Any, kind: Any) -> Any:
    """Return `value` as a `kind`, or raise TypeError."""
    if isinstance(kind, types.UnionType):
        return None if value is None else _convert(value, typing.get_args(kind)[0])
    if typing.get_origin(kind) is list:
        several = isinstance(value, Iterable) and not isinstance(value, str)
        return [
            _convert(item, typing.get_args(kind)[0]) for item in (value if several else [value])
        ]
    accepted: dict[type, Any] = {
        bool: bool,
        int: numbers.Integral,
        float: numbers.Real,
        str: (str, os.PathLike, numbers.Real),
    }
    if not isinstance(value, accepted[kind]) or (isinstance(value, bool) and kind in (int, float)):
        raise TypeError
    return kind(value)


def describe(declared: Field[Any]) -> str:
    """Say what a setting takes."""
    if choices := declared.metadata["choices"]:
        return "one of " + ", ".join(choices)
    kind: Any = declared.type
    if isinstance(kind, types.UnionType):
        kind = typing.get_args(kind)[0]
    noun = {bool: "true or false", int: "an integer", float: "a number", str: "text"}
    limits = declared.metadata["between"]
    return noun.get(kind, "a list") + (f" from {limits[0]:,} to {limits[1]:,}" if limits else "")


def _checked(name: str, value: Any, declared: Field[Any]) -> Any:
    refusal = SettingsError(f"{name} takes {describe(declared)}; received {value!r}.")
    try:
        value = _convert(value, declared.type)
    except TypeError:
        raise refusal from None
    choices = declared.metadata["choices"]
    low, high = declared.metadata["between"] or (-math.inf, math.inf)
    if choices and (value := value.lower()) not in choices:
        raise refusal
    if isinstance(value, int | float) and not low <= value <= high:
        raise refusal
    return value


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


def read_preset(name: str) -> dict[str, Any]:
    """Return a preset's settings, by dotted name."""
    presets = {path.stem: path for path in sorted((CONF / "preset").glob("*.yaml"))}
    if name not in presets:
        raise SettingsError(f"preset takes one of {', '.join(presets)}; received {name!r}.")
    import yaml

    return flatten(yaml.safe_load(presets[name].read_text(encoding="utf-8")))


def _assemble(schema: Any, flat: Mapping[str, Any], prefix: str) -> Any:
    values = {}
    for declared in fields(schema):
        name = prefix + declared.name
        if is_dataclass(declared.type):
            values[declared.name] = _assemble(declared.type, flat, name + ".")
        elif name in flat:
            values[declared.name] = _checked(name, flat[name], declared)
    return schema(**values)


def build(schema: type[Group], values: Mapping[str, Any]) -> Group:
    """Return `schema` filled from its defaults, then the preset that `values` names, then `values`.

    Raises:
        SettingsError: if a name is unknown or a value is not allowed.
    """
    flat, known = flatten(values), dict(walk(schema))
    for name in flat:
        if name not in known:
            raise unknown_setting(name, schema)
    if "preset" in flat:
        flat = read_preset(flat["preset"]) | flat
    return typing.cast(Group, _assemble(schema, flat, ""))


def shaping(settings: Any) -> dict[str, Any]:
    """Return the settings that can change a result, by dotted name."""
    flat = flatten(asdict(settings))
    return {name: flat[name] for name, each in walk(settings) if each.metadata["shapes_result"]}
