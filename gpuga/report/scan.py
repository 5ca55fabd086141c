"""The words for the result of `scan`."""

from typing import Any

import pandas as pd

from gpuga.notes import counted
from gpuga.report import findings, methods, sentences
from gpuga.report.report import EFFECT_PLOTS, VARIANT_PLOTS, Report
from gpuga.results.coverage import not_covered
from gpuga.results.kinds import ScanResult
from gpuga.results.records import (
    with_gene,
)
from gpuga.scans.plan import NOUNS


class ScanReport(Report, ScanResult):
    """What `scan` returns."""

    sections = ("variants", "sets", "ancestry")
    plots = (*EFFECT_PLOTS, *VARIANT_PLOTS, "qq_pairs")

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

    def significant_sets(self, order: int, count: int) -> list[dict[str, Any]]:
        """Return those of `best_sets` that pass the threshold."""
        return [
            row for row in self.best_sets(order, count) if row["p"] < self.scans[order].threshold
        ]

    @staticmethod
    def warning(row: dict[str, Any]) -> str:
        """Say why a pair or triple may be no interaction, if there is a reason."""
        if rival := row.get("explained_by"):
            return f"the main effect of {rival} explains most of it"
        return str(row["caution"] and f"{row['caution']}, which can imitate interaction")

    def verdict(self) -> str:
        """See `Report.verdict`."""
        loci = counted(len(self.loci), "locus is", "loci are") if self.loci else "No locus is"
        parts = [f"{loci} significant alone"]
        for order, scan in self.scans.items():
            noun = NOUNS[order]
            sets = counted(scan.significant or 0, f"{noun} is", f"{noun}s are")
            parts.append(f"{sets if scan.significant else f'No {noun} is'} significant")
            if scan.clumps and scan.clumps != scan.significant:
                parts[-1] += f", and those listed form {counted(scan.clumps, 'clump')}"
        text = ". ".join(parts)
        found = bool(self.loci) or any(scan.significant for scan in self.scans.values())
        return f"{text}.{sentences.unmeasured_ancestry(self.data) if found else ''}"

    def summary(self) -> dict[str, str]:
        """See `Report.summary`."""
        lines = sentences.single_scan_lines(self.single_scan, self.locus_details)
        for order, scan in self.scans.items():
            lines[f"{NOUNS[order].title()}s"] = (
                f"{scan.scanned:,} tested; Bonferroni's threshold is p < {scan.threshold:.1e}"
            )
            best = self.significant_sets(order, 5) or self.best_sets(order, 1)
            for rank, row in enumerate(best, 1):
                warning = self.warning(row) and f"; {self.warning(row)}"
                # The trailing spaces keep the two lists' headings apart.
                lines[f"  {rank}.{' ' * (order - 2)}"] = (
                    f"{' x '.join(row['members'])}: statistic {row['statistic']:.1f}, p = "
                    f"{row['p']:.1e}{warning}"
                )
        lines |= not_covered(self.pair_scan, self.triple_scan)
        return lines | {"Data": sentences.data_line(self.data)}

    def statements(self) -> list[str]:
        """See `Report.statements`."""
        said = findings.of_loci(self.locus_details, self.single_scan.test, self.data)
        for order, scan in self.scans.items():
            rows = self.significant_sets(order, findings.MOST)
            for row in rows:
                said.append(findings.interaction(row["members"], row["p"]))
                if scan.statistic == "joint":
                    pair = " and ".join(row["members"])
                    said[-1] = f"{pair} are jointly associated ({findings.p_text(row['p'])})."
                if warning := self.warning(row):
                    said[-1] += f" Caution: {warning}."
            if not rows:
                said.append(f"None of the {NOUNS[order]}s that were tested is significant.")
        return said

    def methods(self) -> list[str]:
        """See `Report.methods`."""
        settings = self.provenance.settings
        return [
            *methods.cohort(self.data, self.provenance),
            methods.single_scan(self.single_scan, self.data),
            *(methods.set_scan(order, scan, settings) for order, scan in self.scans.items()),
        ]
