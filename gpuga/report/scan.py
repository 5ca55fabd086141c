"""The words for the result of `scan`."""

from typing import Any

import pandas as pd

from gpuga.notes import counted
from gpuga.report import findings, methods, sentences
from gpuga.report.report import EFFECT_PLOTS, SURVEY_PLOTS
from gpuga.report.survey import Survey
from gpuga.results.kinds import ScanResult
from gpuga.results.records import with_gene
from gpuga.scans.plan import NOUNS


class ScanReport(Survey, ScanResult):
    """What `scan` returns."""

    sections = ("cohort", "findings", "exposures", "variants", "sets", "ancestry")
    plots = (*EFFECT_PLOTS, *SURVEY_PLOTS, "qq_pairs")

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

    def verdict(self) -> str:
        """See `Report.verdict`."""
        text = self.count_of_findings(bool(self.scans) and self.findings is not None)
        is_found = bool(self.listed)
        for order, scan in self.scans.items():
            if scan.significant and self._unconfirmed(order, 1):
                sets = counted(scan.significant, f"{NOUNS[order]} passes", f"{NOUNS[order]}s pass")
                text, is_found = f"{text} {sets} the plain {scan.statistic} test.", True
        return text + sentences.unmeasured_ancestry(self.data) * is_found

    def summary(self) -> dict[str, str]:
        """See `Report.summary`."""
        lines = self.finding_lines()
        for order, scan in self.scans.items():
            noun = NOUNS[order]
            tested = f"{scan.scanned:,} tested; any {noun} needs p < {scan.threshold:.1e}"
            passing = [
                f"{' x '.join(row['members'])} (p = {row['p']:.1e}"
                f"{self.warning(row) and '; ' + self.warning(row)})"
                for row in self._unconfirmed(order, 5)
            ]
            best = f". The best that pass are {', '.join(passing)}" * bool(passing)
            count = sum(len(each.members) == order for each in self.listed)
            if count and not passing and scan.significant != count:
                interactions = counted(count, "interaction")
                best = f". {scan.significant:,} pass, and LD makes them {interactions}"
            lines[f"{noun.title()}s"] = tested + best
        return lines | self.closing_lines()

    def statements(self) -> list[str]:
        """See `Report.statements`."""
        said = findings.in_words(self.listed, self.data)
        for order, scan in self.scans.items():
            for row in self._unconfirmed(order, findings.MOST):
                said.append(findings.interaction(row["members"], row["p"]))
                if scan.statistic == "joint":
                    pair = " and ".join(row["members"])
                    said[-1] = f"{pair} are jointly associated ({findings.p_text(row['p'])})."
                if warning := self.warning(row):
                    said[-1] += f" Caution: {warning}."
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
