"""From a function's arguments to its data and its checked settings."""

import os
from collections.abc import Mapping
from typing import Any

from gpuga.data.genotypes import Genotypes
from gpuga.errors import InputError, SettingsError
from gpuga.schema import build
from gpuga.settings import Reading
from gpuga.stats.cohort import Cohort

Section = Mapping[str, Any] | None
"""Settings that share a prefix, such as `ga={"max_size": 5}`."""

_WHILE_READING = ("input", "sample_file", "select", "autosome_count")
_WHILE_LABELLING = ("pheno", "groups", "qc")


def parse_arguments[Schema](schema: type[Schema], arguments: dict[str, Any]) -> tuple[Any, Schema]:
    """Return the frame or genotypes in `data` (or None), and the settings, given `locals()`.

    File names in `data` become the `input` setting, and `more` holds any other keywords.
    """
    given = {name: value for name, value in arguments.items() if value is not None}
    data, more = given.pop("data", None), given.pop("more")
    given |= more
    if data is not None and given.get("input"):
        raise SettingsError("The data are given twice, as an argument and as input=. Give one.")
    if isinstance(data, str | os.PathLike | list | tuple):
        data, given["input"] = None, data
    elif not (data is None or isinstance(data, Genotypes) or hasattr(data, "columns")):
        raise InputError(
            f"The data must be a file name, a data frame or a cohort; received "
            f"{type(data).__name__}. gpuga.from_arrays makes a cohort of arrays."
        )
    settings: Any = build(schema, given)
    if isinstance(data, Genotypes):
        defaults = Reading()
        for name in _WHILE_READING + (_WHILE_LABELLING if isinstance(data, Cohort) else ()):
            if getattr(settings, name, getattr(defaults, name)) != getattr(defaults, name):
                raise SettingsError(
                    f"{name} cannot change a cohort that is already read. Give it to gpuga.read."
                )
    return data, settings


def parse_with_model[Schema](
    schema: type[Schema], arguments: dict[str, Any]
) -> tuple[Any, Schema, Any]:
    """Do as `parse_arguments`, and also return `model` if it is a result's, and so no path."""
    model = getattr(arguments["model"], "model", arguments["model"])
    if not hasattr(model, "markers"):
        return *parse_arguments(schema, arguments), None
    return *parse_arguments(schema, arguments | {"model": None}), model
