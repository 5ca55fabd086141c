"""Each stage's time and peak memory, and how they grow at ten times the people or the variants.

The stages are those of a default `gpuga search`, and memory is the whole process's during each.
The other verbs follow whole. Cohorts have LD, 0.5% missing calls and five main effects,
strong enough to be found at every size.
"""

import tempfile
from pathlib import Path

import gpuga
from benchmarks.common import options, report
from benchmarks.watch import watched_command

PLANTED = {"interactions": 0, "main_effects": 5, "odds_ratio": 2, "ld": 0.6, "missing": 0.005}


def measure(variants, people, folder):
    """Yield each stage's name, seconds and GB."""
    bed = gpuga.simulate(samples=people, variants=variants, **PLANTED, seed=3000, out=folder).bed

    def run(verb, *words):
        return watched_command(verb, f"input={bed}", f"out={folder / verb}", *words)

    search, model = run("search"), f"model={folder / 'search'}"
    for stage, seconds in search.seconds.items():
        yield stage, seconds, search.gigabytes[stage]
    markers = f"markers=[{','.join(gpuga.load(folder / 'search').markers)}]"
    others = ["scan"], ["evaluate", markers], ["predict", model], ["explain", model]
    for verb, watch in {"search": search, **{each[0]: run(*each) for each in others}}.items():
        yield f"whole `{verb}`", watch.row()["seconds"], watch.row()["GB"]


def main():
    given = options(__doc__, shapes=["20000x2000", "200000x2000", "20000x20000"])
    rows = {}
    for shape in ["1500x200", *given.shapes]:  # the first compiles
        with tempfile.TemporaryDirectory() as folder:
            for name, seconds, gigabytes in measure(*map(int, shape.split("x")), Path(folder)):
                if shape in given.shapes:
                    row = rows.setdefault(name, {"variants x people": name})
                    row[shape] = f"{seconds:.2f} s, {gigabytes:.2f} GB"
    report(given.json, scaling=list(rows.values()))


if __name__ == "__main__":
    main()
