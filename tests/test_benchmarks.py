"""Each benchmark still finds the names that it takes from the package."""

import pkgutil

import pytest

import benchmarks


@pytest.mark.parametrize("name", [each.name for each in pkgutil.iter_modules(benchmarks.__path__)])
def test_a_benchmark_can_be_imported(name):
    try:
        __import__(f"benchmarks.{name}")
    except ModuleNotFoundError as error:
        if error.name.startswith(("gpuga", "benchmarks")):
            raise
        pytest.skip(f"needs {error.name}, of the peers extra")
