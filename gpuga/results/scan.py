"""The result of `scan`."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from gpuga.results import sentences
from gpuga.results.records import AncestryMap, SetScan, SingleScan, Site, with_gene
from gpuga.results.result import Result
from gpuga.scans.plan import NOUNS

_TESTS = {
    (2, "interaction"): "4-degree interaction test of Wan et al. (2010)",
    (2, "joint"): "8-degree likelihood-ratio test of joint association",
    (3, "interaction"): (
        "8-degree test of interaction beyond their pairs (the smaller of the likelihood ratio and "
        "the score statistic)"
    ),
}


@dataclass(kw_only=True, repr=False, eq=False)
class ScanResult(Result):
    """The tests, whose rows are in the tables `variants`, `pairs` and `triples`."""

    verb = "scan"
    sections = ("sets", "variants")
    plots = ("manhattan", "qq", "ancestry")

    single_scan: SingleScan
    loci: list[str]
    locus_details: list[Site]
    pair_scan: SetScan | None
    ancestry_map: AncestryMap | None
    triple_scan: SetScan | None = None

    @property
    def scans(self) -> dict[int, SetScan]:
        """The scans that ran, by their order."""
        both = {2: self.pair_scan, 3: self.triple_scan}
        return {order: scan for order, scan in both.items() if scan}

    def best_sets(self, order: int, count: int) -> list[dict[str, Any]]:
        """Return the first rows of the pairs or triples, with only the best of each clump."""
        table = self.tables.get(f"{NOUNS[order]}s", pd.DataFrame())
        if "clump" in table:
            table = table[table["clump"].isna() | ~table["clump"].duplicated()]
        return [
            row
            | {
                "members": [
                    with_gene(row[f"variant_{at}"], row.get(f"gene_{at}"))
                    for at in range(1, order + 1)
                ]
            }
            for row in table.head(count).to_dict("records")
        ]

    @staticmethod
    def warning(row: dict[str, Any]) -> str:
        """Say why a pair or triple may be no interaction, if there is a reason."""
        if rival := row.get("explained_by"):
            return f"the main effect of {rival} explains most of it"
        return str(row["caution"] and f"{row['caution']}, which can imitate interaction")

    def verdict(self) -> str:
        """See `Result.verdict`."""
        parts = [sentences.counted(len(self.loci), "locus is", "loci are") + " significant alone"]
        for order, scan in self.scans.items():
            noun = NOUNS[order]
            sets = sentences.counted(scan.significant or 0, f"{noun} passes", f"{noun}s pass")
            parts.append(f"{sets} the {scan.statistic} threshold")
            if scan.clumps and scan.clumps != scan.significant:
                parts[-1] += f" (those listed form {sentences.counted(scan.clumps, 'clump')})"
        text = ", and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
        found = bool(self.loci) or any(scan.significant for scan in self.scans.values())
        return f"{text}.{sentences.unmeasured_ancestry(self.data) if found else ''}"

    def summary(self) -> dict[str, str]:
        """See `Result.summary`."""
        lines = sentences.single_scan_lines(self.single_scan, self.locus_details)
        for order, scan in self.scans.items():
            lines[f"{NOUNS[order].title()}s"] = (
                f"{scan.scanned:,} tested; Bonferroni's threshold is p < {scan.threshold:.1e}"
            )
            for rank, row in enumerate(self.best_sets(order, 5), 1):
                warning = self.warning(row) and f"; {self.warning(row)}"
                # The trailing spaces keep the two lists' headings apart.
                lines[f"  {rank}.{' ' * (order - 2)}"] = (
                    f"{' x '.join(row['members'])}: statistic {row['statistic']:.1f}, p = "
                    f"{row['p']:.1e}{warning}"
                )
        lines |= sentences.not_covered(self.pair_scan, self.triple_scan)
        return lines | {"Data": sentences.data_line(self.data)}

    def methods(self) -> list[str]:
        """See `Result.methods`."""
        cohort = sentences.cohort_methods(self.data, self.provenance)
        paragraph = [
            cohort,
            sentences.IMPUTATION,
            sentences.single_scan_methods(self.single_scan, self.data),
        ]
        return paragraph + [
            f"{scan.scanned:,} of {scan.possible:,} {NOUNS[order]}s were tested by the "
            f"{_TESTS[order, scan.statistic]}, at a threshold of {scan.threshold:.1e}."
            for order, scan in self.scans.items()
        ]
