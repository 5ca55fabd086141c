"""What `scan` and `search` return for several traits, with the page that compares them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from gpuga.atomic import replacing
from gpuga.errors import printable
from gpuga.notes import counted
from gpuga.report import page
from gpuga.report.report import Report
from gpuga.results.files import write_table

_MOST_PRINTED = 40
_PRINTED = (
    "trait people heritability loci interactions shared_loci held_out held_out_genome".split()
)


@dataclass(eq=False, repr=False)
class TraitsReport(Mapping[str, Report]):
    """The results of several traits, by their names. A saved one is loaded when it is asked for.

    Attributes:
        verb: `scan` or `search`.
        tables: `traits`, with a row for each, and `findings`, with those of all.
        folder: where it is saved, if it is.
    """

    verb: str
    tables: dict[str, pd.DataFrame]
    _results: dict[str, Callable[[], Report]]
    folder: Path | None = None

    def __getitem__(self, trait: str) -> Report:
        return self._results[trait]()

    def __iter__(self) -> Iterator[str]:
        return iter(self._results)

    def __len__(self) -> int:
        return len(self._results)

    @property
    def failed(self) -> dict[str, str]:
        """The traits that could not be analysed, each with the reason."""
        table = self.tables["traits"]
        return {name: why for name, why in zip(table["trait"], table["error"], strict=True) if why}

    @property
    def healthy(self) -> bool:
        """Whether every trait was analysed."""
        return not self.failed

    def verdict(self) -> str:
        """Return the sentences that the summary and the page open with."""
        found = self.tables["findings"]
        loci, shared = (found["kind"] == "locus").sum(), len(self.shared_regions())
        failed = f", and {len(self.failed):,} failed" if self.failed else ""
        return (
            f"{counted(len(self), 'trait was', 'traits were')} analysed{failed}. There "
            f"{'is' if loci == 1 else 'are'} {counted(loci, 'locus', 'loci')} and "
            f"{counted(len(found) - loci, 'interaction')}, of which "
            f"{counted(found['significant_all_traits'].sum(), 'passes', 'pass')} the threshold "
            f"for all the traits together. {counted(shared, 'region is', 'regions are')} shared."
        )

    def shared_regions(self) -> list[list[dict[str, Any]]]:
        """Return the loci of each region that several traits share, with the best first."""
        found = self.tables["findings"]
        shared = found[found["traits_in_region"] > 1].sort_values("p", kind="stable")
        return [each.to_dict("records") for _, each in shared.groupby("region")]

    def __repr__(self) -> str:
        table = self.tables["traits"]
        table = table.loc[table["error"] == "", _PRINTED].dropna(axis=1, how="all")
        counts = table.columns.intersection(["people", "loci", "interactions", "shared_loci"])
        text = table.astype(dict.fromkeys(counts, int)).to_string(
            index=False, float_format="{:.3f}".format, na_rep="", max_rows=_MOST_PRINTED
        )
        failures = [f"\n{name} failed: {why}" for name, why in self.failed.items()]
        return printable("\n".join([self.verdict(), "", text, *failures]))

    def write(self, folder: Path) -> None:
        """Write the tables and the page, beside the traits' own folders."""
        for name, table in self.tables.items():
            write_table(folder / f"{name}.tsv", table)
        plots = page.write_plots(self.tables, ("traits", "shared"), folder / "plots")
        with replacing(folder / "report.html") as stream:
            stream.write(page.rendered("traits.html", r=self, plots=plots).encode())
        self.folder = folder
