"""What the benchmarks share: options, timing, tables and saved results."""

import argparse
import json
import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from scipy import stats

from gpuga.hardware import thread_count, versions

DATA = Path(os.environ.get("GPUGA_TEST_DATA", "../shared/data"))
GPUGA = [sys.executable, "-m", "gpuga"]


def options(doc: str, **defaults) -> argparse.Namespace:
    """Parse one option for each default, and `--json`, the file that the rows are saved to."""
    parser = argparse.ArgumentParser(description=doc)
    name = Path(sys.argv[0]).stem
    for key, value in {"json": f"runs/benchmarks/{name}.json", **defaults}.items():
        several = isinstance(value, list)
        kind = type(value[0] if several else value)
        flag = "--" + key.replace("_", "-")
        nargs = "*" if several else None
        parser.add_argument(
            flag, type=kind, default=value, nargs=nargs, help="default: %(default)s"
        )
    return parser.parse_args()


def hardware() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    model = next(
        (line.split(":")[1].strip() for line in lines if "model name" in line), platform.machine()
    )
    return f"{model}, {thread_count()} cores"


def timed(work: Callable, repeats: int = 1):
    """Return the median seconds of `work`, and its last outcome."""
    seconds = []
    for _ in range(repeats):
        outcome = None  # frees the last one first
        start = time.perf_counter()
        outcome = work()
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), outcome


# A child starts with its parent's peak memory, so a small process stands between.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


def command(*words, status: int = 0) -> tuple[float, float]:
    """Run a command that should exit with `status`; return its seconds and its peak GB."""
    ran = subprocess.run(
        [sys.executable, "-S", "-c", _MEASURE, *map(str, words)], capture_output=True, text=True
    )
    if ran.returncode != status:
        raise SystemExit(f"{words} failed:\n{ran.stderr}")
    seconds, kibibytes = map(float, ran.stdout.split())
    return seconds, kibibytes * 1024 / 1e9


def in_parallel(function: Callable, jobs: list[tuple], workers: int) -> list:
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        return list(pool.map(function, *zip(*jobs, strict=True))) if jobs else []


def share(successes: int, trials: int) -> str:
    """Return a proportion with its exact 95% interval."""
    low, high = stats.binomtest(int(successes), trials).proportion_ci()
    return f"{successes / trials:.1%} ({low:.1%} to {high:.1%})"


def random_cohort(
    people: int, variants: int, seed: int, cases: float = 0.4, least_maf: float = 0.05
):
    """Return unlinked genotypes with frequencies up to 0.5, and a status unrelated to them."""
    rng = np.random.default_rng(seed)
    genotypes = rng.binomial(2, rng.uniform(least_maf, 0.5, variants), (people, variants)).astype(
        np.int8
    )
    return genotypes, (rng.permutation(people) < cases * people).astype(np.int8)


def random_sets(count: int, variants: int, sizes, seed: int) -> list[list[int]]:
    """Return sets whose sizes take turns, so that any whole number of turns has each equally."""
    rng = np.random.default_rng(seed)
    return [
        rng.choice(variants, sizes[at % len(sizes)], replace=False).tolist() for at in range(count)
    ]


def _text(value) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.3g}"
    return f"{value:,}" if type(value) is int else "" if value is None else str(value)


def show(rows: list[dict]) -> None:
    """Print rows as a Markdown table."""
    names = list(dict.fromkeys(name for row in rows for name in row))
    for cells in [
        names,
        ["---"] * len(names),
        *([_text(row.get(name)) for name in names] for row in rows),
    ]:
        print("| " + " | ".join(cells) + " |")
    print(flush=True)


def report(path: str, **tables: list[dict]) -> None:
    """Print tables, and save them with the hardware and versions."""
    print(f"{hardware()}\n")
    for rows in filter(None, tables.values()):
        show(rows)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(
        json.dumps({"hardware": hardware(), "versions": versions(), **tables}, indent=1)
    )
