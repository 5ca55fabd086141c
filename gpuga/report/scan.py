"""The words for the result of `scan`."""

from typing import Any

import pandas as pd

from gpuga.notes import counted
from gpuga.report import findings, methods, sentences
from gpuga.report.report import EFFECT_PLOTS, VARIANT_PLOTS, Report
from gpuga.results.coverage import not_covered
from gpuga.results.kinds import ScanResult
from gpuga.results.records import Finding, with_gene
from gpuga.scans.plan import NOUNS


class ScanReport(Report, ScanResult):
    """What `scan` returns."""

    sections = ("findings", "variants", "sets", "ancestry")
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

    def is_significant(self, order: int, row: dict[str, Any]) -> bool:
        """Say whether a row of the pairs or triples is."""
        return row["clump"] > 0 if "clump" in row else row["p"] < self.scans[order].threshold

    def _unconfirmed(self, order: int, count: int) -> list[dict[str, Any]]:
        """Return the best significant sets that `findings` does not speak for."""
        if self.findings is not None and self.scans[order].statistic != "joint":
            return []
        return [row for row in self.best_sets(order, count) if self.is_significant(order, row)]

    @staticmethod
    def warning(row: dict[str, Any]) -> str:
        """Say why a pair or triple may be no interaction, if there is a reason."""
        if rival := row.get("explained_by"):
            return f"the main effect of {rival} can explain it"
        if row.get("scale_dependent"):
            return "a monotone change of scale removes it"
        return str(row["caution"] and f"{row['caution']}, which can imitate interaction")

    @property
    def _interactions(self) -> list[Finding]:
        return [each for each in self.findings or () if each.members[1:]]

    def verdict(self) -> str:
        """See `Report.verdict`."""
        loci = counted(len(self.loci), "locus is", "loci are") if self.loci else "No locus is"
        parts = [f"{loci} significant alone"]
        for order, scan in self.scans.items():
            noun = NOUNS[order]
            sets = counted(scan.significant or 0, f"{noun} is", f"{noun}s are")
            parts.append(f"{sets if scan.significant else f'No {noun} is'} significant")
            count, unit = (
                sum(len(each.members) == order for each in self._interactions),
                "interaction",
            )
            if self._unconfirmed(order, 1):
                count, unit = scan.clumps or 0, "clump"
            if count and count != scan.significant:
                parts[-1] += f", and LD makes them {counted(count, unit)}"
        text = ". ".join(parts)
        found = bool(self.loci) or any(scan.significant for scan in self.scans.values())
        return f"{text}.{sentences.unmeasured_ancestry(self.data) if found else ''}"

    def summary(self) -> dict[str, str]:
        """See `Report.summary`."""
        lines = sentences.finding_lines(self, sought=bool(self.scans))
        lines |= sentences.heritability_lines(self.heritability, self.data)
        lines |= sentences.inflation_lines(self.single_scan)
        for order, scan in self.scans.items():
            lines[f"{NOUNS[order].title()}s"] = (
                f"{scan.scanned:,} tested; the threshold for any {NOUNS[order]} is p < "
                f"{scan.threshold:.1e}"
            )
            for rank, row in enumerate(self._unconfirmed(order, 5), 1):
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
        for each in self._interactions[: findings.MOST]:
            said.append(findings.interaction(each.label.split(" x "), each.p, each.pattern))
        for order, scan in self.scans.items():
            for row in self._unconfirmed(order, findings.MOST):
                said.append(findings.interaction(row["members"], row["p"]))
                if scan.statistic == "joint":
                    pair = " and ".join(row["members"])
                    said[-1] = f"{pair} are jointly associated ({findings.p_text(row['p'])})."
                if warning := self.warning(row):
                    said[-1] += f" Caution: {warning}."
            if not scan.significant:
                said.append(f"None of the {NOUNS[order]}s that were tested is significant.")
        return said + findings.of_heritability(self.heritability)

    def methods(self) -> list[str]:
        """See `Report.methods`."""
        settings = self.provenance.settings
        return [
            *methods.cohort(self.data, self.provenance),
            methods.single_scan(self.single_scan, self.data),
            *methods.genome(self),
            *(methods.set_scan(order, scan, settings) for order, scan in self.scans.items()),
            *[methods.INTERACTIONS] * bool(self.scans and self.findings is not None),
        ]
