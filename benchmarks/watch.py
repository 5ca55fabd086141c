"""Say where a call's time and memory go, by sampling its stack (Linux only).

`python -m benchmarks.watch FILE search input=...` runs a gpuga command, and saves that to FILE.
"""

import json
import mmap
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from functools import cache
from pathlib import Path

_ANYWHERE = {"imports": "<frozen importlib", "kernel loading": "/numba/"}
"""On any thread, these take their time out of whichever stage is running."""
_STAGES = {
    "settings": ["cli/overrides.py:compose"],
    "simulating": ["simulation.py", "io/formats/plink.py:write_bed"],
    "reading": ["io/", "prepare/cohort.py", "prepare/arrays.py", "prepare/harmonisation.py"],
    "imputing": ["prepare/imputation.py", "prepare/flanking.py"],
    "pruning": ["prepare/ancestry.py:unlinked_variants"],
    "kinship": ["prepare/kinship.py", "prepare/duplicates.py"],
    "components": ["prepare/ancestry.py:ancestry_components"],
    "weights and folds": ["stats/confounders.py", "stats/folds.py"],
    "whole genome": ["stats/polygenic.py", "stats/background.py"],
    "single tests": ["stats/association.py", "stats/loci.py", "prepare/call_quality.py"],
    "scans": ["scans/", "discovery/listing.py", "discovery/budget.py"],
    "seeds": ["ifga/seeds.py:capped", "ifga/seeds.py:of"],
    "terms": ["discovery/growth.py", "discovery/main_effects.py"],
    "predictors": ["predictors/"],
    "SVMs": ["ifga/svm/"],
    "breeding": ["ifga/search.py", "ifga/proposals.py"],
    "thresholds": ["stats/effective_tests.py"],
    "exposures": ["results/exposures.py"],
    "baselines": ["validate/baselines.py"],
    "hyperplanes": ["subgroups/"],
    "tables": ["results/files.py"],
    "report": ["report/"],
}
"""The outermost of these on the stack names the stage."""


@cache
def _names_of(code) -> tuple[str | None, str | None]:
    place = f"{code.co_filename}:{code.co_name}"
    anywhere = (name for name, mark in _ANYWHERE.items() if mark in place)
    stages = (name for name, marks in _STAGES.items() if any(f"/gpuga/{m}" in place for m in marks))
    return next(anywhere, None), next(stages, None)


def _outermost(frame, kind: int) -> str | None:
    names = [_names_of(each.f_code)[kind] for each, _ in traceback.walk_stack(frame)]
    return next(filter(None, reversed(names)), None)


def _stage() -> str:
    frames = sys._current_frames()
    del frames[threading.get_ident()]  # or a cycle would keep every frame's arrays alive
    anywhere = next(filter(None, (_outermost(frame, 0) for frame in frames.values())), None)
    return anywhere or _outermost(frames[threading.main_thread().ident], 1) or "other"


class Watch:
    """A context that measures seconds and peak resident GB, by stage."""

    def __init__(self):
        self.seconds = Counter()
        self.gigabytes = Counter()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._sample)

    def _sample(self):
        stage, running = "other", True
        while running:
            running = not self._done.wait(0.005)
            if running:
                stage = _stage()
            before, self._clock = self._clock, time.perf_counter()
            self.seconds[stage] += self._clock - before
            pages = int(Path("/proc/self/statm").read_text().split()[1])
            self.gigabytes[stage] = max(self.gigabytes[stage], pages * mmap.PAGESIZE / 1e9)

    def __enter__(self):
        self._clock = time.perf_counter()
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._done.set()
        self._thread.join()

    def row(self) -> dict:
        """Return the totals, and the stages that took a tenth of the time or more."""
        total = self.seconds.total()
        large = [(name, part / total) for name, part in self.seconds.most_common()]
        return {
            "seconds": total,
            "GB": max(self.gigabytes.values()),
            "where": ", ".join(f"{name} {part:.0%}" for name, part in large if part >= 0.1),
        }


def watched_command(*words, env=None) -> Watch:
    """Run a gpuga command in a new process. Python's own start and exit count as "other"."""
    watch, started = Watch(), time.perf_counter()
    with tempfile.NamedTemporaryFile() as saved:
        line = [sys.executable, "-m", "benchmarks.watch", saved.name, *map(str, words)]
        ran = subprocess.run(line, capture_output=True, text=True, env=env)
        if ran.returncode:
            raise SystemExit(f"{words} failed:\n{ran.stderr}")
        watch.seconds, watch.gigabytes = map(Counter, json.load(saved))
    watch.seconds["other"] += time.perf_counter() - started - watch.seconds.total()
    return watch


if __name__ == "__main__":
    with Watch() as own:
        from gpuga.__main__ import run

        file = sys.argv.pop(1)
        status = run()
    Path(file).write_text(json.dumps([own.seconds, own.gigabytes]))
    sys.exit(status)
