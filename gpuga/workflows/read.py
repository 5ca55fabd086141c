"""`read`: from files or a frame to a cohort."""

import importlib
import os
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import pandas as pd

from gpuga.backends.choice import GPU_BACKENDS
from gpuga.cohort.cohort import Cohort
from gpuga.errors import InputError, SettingsError
from gpuga.io import formats
from gpuga.io.loading import check_input_fits, load_cohort, request_for
from gpuga.progress import log
from gpuga.schema import build
from gpuga.settings import Reading


def split_source(data: Any, settings: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Return a cohort or frame (or None), and the settings with any file names as `input`."""
    if data is not None and settings.get("input"):
        raise SettingsError("The data are given twice, as an argument and as input=. Give one.")
    if isinstance(data, str | os.PathLike | list | tuple):
        return None, settings | {"input": data}
    if data is None or isinstance(data, Cohort) or hasattr(data, "columns"):
        return data, settings
    raise InputError(
        f"The data must be a file name, a data frame or a cohort; received {type(data).__name__}. "
        "gpuga.from_arrays makes a cohort of arrays."
    )


def frame_library(settings: Reading, backend: str) -> ModuleType:
    """Return cuDF if it would read a large table for a GPU backend, and else pandas."""
    if backend in GPU_BACKENDS and settings.input and find_spec("cudf"):
        sets = formats.locate_all(settings.input)
        if any(formats.is_large_table(each) for each in sets):
            log.info("Large tables are read with cuDF.")
            return importlib.import_module("cudf")
    return pd


def read(data: Any, **settings: Any) -> Cohort:
    """Read a cohort from a genotype file, a list of them, or a pandas or cuDF frame.

    Args:
        data: any file of a set or its prefix, a list with a file for each chromosome, or a frame
            laid out like a genotype table.
        **settings: `pheno`, `groups`, `qc` and `select`, such as `pheno={"column": "asthma"}`.

    Raises:
        InputError: naming the file, the place and the remedy.
    """
    frame, settings = split_source(data, settings)
    chosen = build(Reading, settings)
    if frame is None:
        check_input_fits(chosen)
    return frame if isinstance(frame, Cohort) else load_cohort(chosen, frame, request_for(chosen))
