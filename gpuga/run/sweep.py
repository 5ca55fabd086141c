"""`sweep.tsv`: one row for each finished run in a folder."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from gpuga.errors import InputError, printable
from gpuga.results.files import write_table
from gpuga.results.result import RESULT_FILE, Result
from gpuga.run.loading import load_fields

SWEEP_FILE = "sweep.tsv"
CAUTION = "Picking the best row of a sweep is itself optimistic: confirm that choice on new people."


def _figures(result: Result) -> dict[str, Any]:
    held, scan = result.held_out, result.pair_scan
    low, high = held.ci if held and held.ci else (None, None)
    return {
        "signal": result.signal,
        "metric": next((each.metric for each in (held, result.search_score) if each), None),
        "held_out": held and held.value,
        "held_out_genome": result.held_out_genome and result.held_out_genome.value,
        "ci_low": low,
        "ci_high": high,
        "search_score": result.search_score and result.search_score.value,
        "permutation_p": result.permutation_p,
        "loci": None if result.loci is None else len(result.loci),
        "significant_pairs": scan and scan.significant,
        "markers": result.markers and " ".join(result.markers),
    }


def compare_runs(folder: Path) -> str | None:
    """Write `sweep.tsv`, and return it as text to print, or None if no run has finished."""
    runs = {}
    for path in sorted(folder.glob(f"*/{RESULT_FILE}")):
        with suppress(InputError):  # another program's file of that name
            runs[printable(path.parent.name)] = load_fields(path)[0]
    if not runs:
        return None
    settings = pd.DataFrame([each.provenance.settings for each in runs.values()], list(runs))
    settings = settings.drop(columns="out", errors="ignore").map(
        lambda value: " ".join(value) if isinstance(value, list) else value
    )
    varied = settings.loc[:, settings.nunique(dropna=False) > 1]
    figures = pd.DataFrame(map(_figures, runs.values()), list(runs)).dropna(axis=1, how="all")
    table = varied.join(figures.drop(columns=varied.columns, errors="ignore"))
    table = table.sort_values(list(varied.columns)).reset_index(names="run")
    write_table(folder / SWEEP_FILE, table.assign(caution=CAUTION))
    text = table.to_string(index=False, float_format="{:.3g}".format, na_rep="")
    return f"{text}\n\n{CAUTION}\nThe table is in {folder / SWEEP_FILE}."
