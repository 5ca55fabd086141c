"""Hydra sweeps: a folder for each run, and one table that compares them."""

import hashlib
import os
import sys
from pathlib import Path

import hydra
from omegaconf import DictConfig

import gpuga
from gpuga.cli.display import verbose
from gpuga.cli.overrides import CONFIG_NAME, clear_errors, quoted, register, to_overrides, to_values
from gpuga.cli.verbs import VERBS
from gpuga.errors import SettingsError
from gpuga.results.sweep import compare_runs
from gpuga.schema import CONF

_SWEPT = ("search", "evaluate", "scan", "explain")


def sweep(verb: str, words: list[str]) -> None:
    """Run every combination of settings with Hydra's launcher, and print their comparison."""
    if verb not in _SWEPT:
        raise SettingsError(
            f"-m sweeps {', '.join(_SWEPT)}; {verb} takes one value for each setting."
        )
    schema = VERBS[verb].schema
    given = [word.removeprefix("out=") for word in words if word.startswith("out=")]
    digest = hashlib.sha256("\n".join([verb, *sorted(words)]).encode()).hexdigest()[:8]
    folder = Path(given[-1] if given else f"runs/sweep-{digest}").expanduser()
    overrides = to_overrides(
        [word for word in words if not word.startswith("out=")], schema, sweeping=True
    )
    own = [
        f"hydra.sweep.dir={quoted(str(folder))}",
        "hydra.sweep.subdir=.",
        "hydra.output_subdir=null",
    ]
    own += ["hydra/job_logging=none", "hydra/hydra_logging=none"]

    def job(config: DictConfig) -> None:
        with verbose():
            result = getattr(gpuga, verb)(**to_values(config) | {"out": str(folder / "{name}")})
        print(f"Finished {result.folder}.\n", file=sys.stderr)

    register(schema)
    # Hydra reads its overrides from the command line, and would exit on a job's error.
    arguments = sys.argv
    sys.argv = ["gpuga", "--multirun", *own, *overrides]
    os.environ["HYDRA_FULL_ERROR"] = "1"
    try:
        with clear_errors(schema):
            hydra.main(str(CONF), CONFIG_NAME, version_base="1.3")(job)()
    finally:
        sys.argv = arguments
        if comparison := compare_runs(folder):
            print(comparison)
