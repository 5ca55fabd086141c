"""Each benchmark still finds the names that it takes from the package."""

import importlib
import pkgutil

import benchmarks


def test_every_benchmark_can_be_imported():
    names = [each.name for each in pkgutil.iter_modules(benchmarks.__path__)]
    modules = [importlib.import_module(f"benchmarks.{name}") for name in names]
    assert sum(hasattr(each, "main") for each in modules) > 20
