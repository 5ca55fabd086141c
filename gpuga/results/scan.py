"""The result of `scan`."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from gpuga.results import sentences
from gpuga.results.records import AncestryMap, PairScan, SingleScan, Site
from gpuga.results.result import Result

_TESTS = {
    "interaction": "4-degree interaction test of Wan et al. (2010)",
    "joint": "8-degree likelihood-ratio test of joint association",
}


@dataclass(kw_only=True, repr=False, eq=False)
class ScanResult(Result):
    """The tests of variants and pairs, whose rows are in the tables `variants` and `pairs`."""

    verb = "scan"
    sections = ("pairs", "variants")
    plots = ("manhattan", "qq", "ancestry")

    single_scan: SingleScan
    loci: list[str]
    locus_details: list[Site]
    pair_scan: PairScan | None
    ancestry_map: AncestryMap | None

    def best_pairs(self, count: int) -> list[dict[str, Any]]:
        """Return the first rows of the table of pairs, with only the best of each clump."""
        pairs = self.tables.get("pairs", pd.DataFrame())
        if "clump" in pairs:
            pairs = pairs[pairs["clump"].isna() | ~pairs["clump"].duplicated()]
        return list(pairs.head(count).to_dict("records"))

    @staticmethod
    def warning(pair: dict[str, Any]) -> str:
        """Say why a row of the table of pairs may be no interaction, if there is a reason."""
        if rival := pair.get("explained_by"):
            return f"the main effect of {rival} explains most of it"
        return str(pair["caution"] and f"{pair['caution']}, which can imitate interaction")

    def verdict(self) -> str:
        """See `Result.verdict`."""
        text = sentences.counted(len(self.loci), "locus is", "loci are") + " significant alone"
        if scan := self.pair_scan:
            pairs = sentences.counted(scan.significant or 0, "pair passes", "pairs pass")
            text += f", and {pairs} the {scan.statistic} threshold"
            if scan.clumps and scan.clumps != scan.significant:
                text += f" (those listed form {sentences.counted(scan.clumps, 'clump')})"
        found = bool(self.loci or (scan and scan.significant))
        return f"{text}.{sentences.unmeasured_ancestry(self.data) if found else ''}"

    def summary(self) -> dict[str, str]:
        """See `Result.summary`."""
        lines = sentences.single_scan_lines(self.single_scan, self.locus_details)
        if scan := self.pair_scan:
            lines["Pairs"] = (
                f"{scan.scanned:,} tested; Bonferroni's threshold is p < {scan.threshold:.1e}"
            )
        for rank, pair in enumerate(self.best_pairs(5), 1):
            warning = self.warning(pair) and f"; {self.warning(pair)}"
            lines[f"  {rank}."] = (
                f"{pair['variant_1']} x {pair['variant_2']}: statistic {pair['statistic']:.1f}, p "
                f"= {pair['p']:.1e}{warning}"
            )
        return lines | sentences.not_covered(scan) | {"Data": sentences.data_line(self.data)}

    def methods(self) -> list[str]:
        """See `Result.methods`."""
        cohort = sentences.cohort_methods(self.data, self.provenance)
        paragraph = [cohort, sentences.IMPUTATION, sentences.single_scan_methods(self.single_scan)]
        if scan := self.pair_scan:
            paragraph.append(
                f"{scan.scanned:,} of {scan.possible:,} pairs were tested by the "
                f"{_TESTS[scan.statistic]}, at a threshold of {scan.threshold:.1e}."
            )
        return paragraph
