"""From a call's arguments to a command's data and its checked settings."""

import functools
import os
from collections.abc import Callable, Mapping
from dataclasses import MISSING, fields, is_dataclass
from inspect import Parameter, Signature, signature
from typing import Any

from gpuga.errors import InputError, SettingsError
from gpuga.genotypes import Genotypes
from gpuga.schema import build
from gpuga.settings import Reading
from gpuga.stats.cohort import Cohort

_WHILE_READING = ("input", "sample_file", "select", "autosome_count")
_WHILE_LABELLING = ("pheno", "groups", "qc")


def _parameters(schema: Any, positional: tuple[str, ...]) -> list[Parameter]:
    """Return the `positional` parameters, a keyword for each other setting, and `**more`."""
    keywords = [
        Parameter(
            each.name,
            Parameter.KEYWORD_ONLY,
            default=None if each.default is MISSING else each.default,
            annotation=Mapping[str, Any] | None if is_dataclass(each.type) else each.type,
        )
        for each in fields(schema)
        if each.name not in ("input", *positional)
    ]
    first = [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=None) for name in positional]
    return [*first, *keywords, Parameter("more", Parameter.VAR_KEYWORD)]


def _take_objects(given: dict[str, Any], shown: Signature) -> dict[str, Any]:
    """Remove and return the data and model that are in memory. File names stay, as settings."""
    objects, data = {}, given.pop("data", None) if "data" in shown.parameters else None
    if data is not None and given.get("input"):
        raise SettingsError("The data are given twice, as an argument and as input=. Give one.")
    if isinstance(data, str | os.PathLike | list | tuple):
        given["input"] = data
    elif isinstance(data, Genotypes) or hasattr(data, "columns"):
        objects["data"] = data
    elif data is not None:
        raise InputError(
            f"The data must be a file name, a data frame or a cohort; received "
            f"{type(data).__name__}. gpuga.from_arrays makes a cohort of arrays."
        )
    if "model" in shown.parameters and hasattr(given.get("model"), "markers"):
        objects["model"] = given.pop("model")
    return objects


def _refuse_to_read_again(data: Genotypes, settings: Any) -> None:
    defaults = Reading()
    for name in _WHILE_READING + (_WHILE_LABELLING if isinstance(data, Cohort) else ()):
        if getattr(settings, name, getattr(defaults, name)) != getattr(defaults, name):
            raise SettingsError(
                f"{name} cannot change a cohort that is already read. Give it to gpuga.read."
            )


def model_of(given: Any) -> Any:
    """Return a result's model, or else what was given."""
    return getattr(given, "model", given)


def command[Returned](
    schema: Any, *positional: str
) -> Callable[[Callable[..., Returned]], Callable[..., Returned]]:
    """Make a function of settings public, with a keyword for each setting that `schema` declares.

    The function receives the checked settings and, by those names, any `data` and `model` that are
    objects and not files. `positional` names what callers need not name, and `**more` takes dotted
    names.
    """

    def public(function: Callable[..., Returned]) -> Callable[..., Returned]:
        returned = signature(function).return_annotation
        shown = Signature(_parameters(schema, positional), return_annotation=returned)

        @functools.wraps(function)
        def call(*arguments: Any, **keywords: Any) -> Returned:
            named = shown.bind(*arguments, **keywords).arguments
            more = named.pop("more", {})
            given = {name: value for name, value in named.items() if value is not None} | more
            objects = _take_objects(given, shown)
            settings = build(schema, given)
            if isinstance(objects.get("data"), Genotypes):
                _refuse_to_read_again(objects["data"], settings)
            return function(settings, **objects)

        call.__signature__ = shown  # type: ignore[attr-defined]
        return call

    return public
