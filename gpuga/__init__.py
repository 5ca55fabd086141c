"""Find the few SNPs that together predict disease, and say honestly whether they do."""

import importlib
from typing import TYPE_CHECKING, Any

from gpuga.errors import (
    BackendError,
    GpugaError,
    InputError,
    OutputError,
    ResourceError,
    SettingsError,
)

if TYPE_CHECKING:
    from gpuga.cli.display import verbose
    from gpuga.cohort.cohort import Cohort
    from gpuga.estimators import BoostModeSVC, MarkerSelector, SubgroupSVC
    from gpuga.results.result import Result, load
    from gpuga.workflows.arrays import from_arrays
    from gpuga.workflows.demo import demo
    from gpuga.workflows.doctor import doctor
    from gpuga.workflows.evaluate import evaluate
    from gpuga.workflows.explain import explain
    from gpuga.workflows.predict import predict
    from gpuga.workflows.read import read
    from gpuga.workflows.scan import scan
    from gpuga.workflows.scoring import score_sets
    from gpuga.workflows.search import search
    from gpuga.workflows.simulate import simulate

__version__ = "0.3.0"

_HOMES = {
    "BoostModeSVC": "estimators",
    "Cohort": "cohort.cohort",
    "MarkerSelector": "estimators",
    "Result": "results.result",
    "SubgroupSVC": "estimators",
    "demo": "workflows.demo",
    "doctor": "workflows.doctor",
    "evaluate": "workflows.evaluate",
    "explain": "workflows.explain",
    "from_arrays": "workflows.arrays",
    "load": "results.result",
    "predict": "workflows.predict",
    "read": "workflows.read",
    "scan": "workflows.scan",
    "score_sets": "workflows.scoring",
    "search": "workflows.search",
    "simulate": "workflows.simulate",
    "verbose": "cli.display",
}
__all__ = [
    "BackendError",
    "BoostModeSVC",
    "Cohort",
    "GpugaError",
    "InputError",
    "MarkerSelector",
    "OutputError",
    "ResourceError",
    "Result",
    "SettingsError",
    "SubgroupSVC",
    "demo",
    "doctor",
    "evaluate",
    "explain",
    "from_arrays",
    "load",
    "predict",
    "read",
    "scan",
    "score_sets",
    "search",
    "simulate",
    "verbose",
]


def __getattr__(name: str) -> Any:
    """Import each name on first use, so that a call loads only the libraries that it needs."""
    if name not in _HOMES:
        raise AttributeError(f"module 'gpuga' has no attribute {name!r}")
    return getattr(importlib.import_module(f"gpuga.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
