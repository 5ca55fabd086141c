"""Hydra sweeps: a folder for each run, and one table that compares them."""

import hashlib
import os

from hydra.core.global_hydra import GlobalHydra
from omegaconf import DictConfig

import gpuga
from gpuga.atomic import refuse_to_overwrite, user_path, writing_to
from gpuga.cli.display import tell, verbose
from gpuga.cli.overrides import CONFIG_NAME, hydra_config, quoted, to_keywords, to_overrides
from gpuga.cli.verbs import VERBS
from gpuga.errors import SettingsError, printable
from gpuga.run.sweep import SWEEP_FILE, compare_runs

_SWEPT = ("search", "evaluate", "scan", "explain")


def sweep(verb: str, words: list[str]) -> None:
    """Run every combination of settings with Hydra's launcher, and print their comparison."""
    if verb not in _SWEPT:
        raise SettingsError(
            f"-m sweeps {', '.join(_SWEPT)}; {verb} takes one value for each setting."
        )
    given = next((word.removeprefix("out=") for word in words if word.startswith("out=")), "")
    identity = os.fsencode("\n".join([gpuga.__version__, verb, *sorted(words)]))
    name = f"sweep-{hashlib.sha256(identity).hexdigest()[:8]}"
    folder = user_path((given or "runs/{name}").replace("{name}", name))
    refuse_to_overwrite(folder, [SWEEP_FILE], but_own=True)

    def job(config: DictConfig) -> None:
        with verbose():
            result = getattr(gpuga, verb)(**to_keywords(config) | {"out": folder / "{name}"})
        tell(f"Finished {result.folder}.\n")

    # Hydra overwrites its own files, so they get a folder of their own.
    own = [f"hydra.sweep.dir={quoted(str(folder / '.gpuga-hydra'))}", "hydra.sweep.subdir=."]
    own += ["hydra.output_subdir=null", "hydra/job_logging=none", "hydra/hydra_logging=none"]
    with hydra_config(schema := VERBS[verb].schema):
        overrides = [*own, *to_overrides(words, schema, sweeping=True)]
        # Not through hydra.main, which parses sys.argv with a parser that fails on Python 3.14.
        started = GlobalHydra.instance().hydra
        assert started is not None
        try:
            with writing_to(folder):
                started.multirun(CONFIG_NAME, job, overrides)
        finally:
            if comparison := compare_runs(folder):
                print(printable(comparison))
