"""What the summaries of `scan` and `search` share: doubts, and then the one list of findings."""

from collections import Counter

from gpuga.notes import abridged, counted
from gpuga.report import findings, sentences
from gpuga.report.report import Report
from gpuga.results.coverage import not_covered
from gpuga.results.records import Finding, Site

MOST_LISTED = 12
_INFLATED, _FEW_CASES, _MANY_SET_ASIDE = 1.2, 50, 0.05


class Survey(Report):
    """A result that has looked for loci and interactions."""

    @property
    def listed(self) -> list[Finding]:
        """The findings. Formats 1 and 2 have none, so theirs are their terms or their loci."""
        if self.findings is not None:
            return self.findings
        if self.terms is not None:
            return findings.of_terms(self)
        assert self.single_scan
        return [findings.of_site(each, self.single_scan) for each in self.locus_details or ()]

    @property
    def scale_of_tests(self) -> str:
        """Why a p-value may not match its interval, if the trait is not tested as it is."""
        tested = "the trait's ranks" if self.data.ranked else "who differs from its commonest value"
        return f"p-values are of {tested}, and effects in its own units"

    @property
    def passing_only_alone(self) -> list[Site]:
        """The best variants whose own rows are significant, if there is no finding even so."""
        assert self.single_scan
        best = [] if self.listed else self.best_variants or []
        return [site for site in best if site.p < self.single_scan.threshold]

    def credible_set_sizes(self) -> dict[str, int]:
        """Return the size of each locus's credible set, by its lead variant."""
        table = self.tables.get("credible_sets")
        return {} if table is None else Counter(table["locus"])

    def folds_by_finding(self) -> dict[str, int | None]:
        """Return how many outer folds found each term too, by its name."""
        return {each.name: each.folds_chosen for each in self.terms or () if self.folds}

    def count_of_findings(self, sought_interactions: bool) -> str:
        """Say how many loci and interactions there are."""
        kinds = [each.kind for each in self.listed]
        loci, joint = kinds.count("locus"), kinds.count("interaction")
        if not kinds:
            return f"gpuga finds no locus{' or interaction' * sought_interactions}."
        parts = [counted(loci, "locus", "loci") if loci else "no locus"]
        if sought_interactions:
            parts.append(counted(joint, "interaction") if joint else "no interaction")
        return f"gpuga finds {' and '.join(parts)}."

    def doubts(self) -> list[str]:
        """See `Report.doubts`."""
        scan, data, said = self.single_scan, self.data, []
        assert scan
        if (scan.inflation_after or 0) > _INFLATED:
            cause = "LD with many true loci" if scan.polygenic_variants else "many true loci"
            said.append(
                f"the tests are inflated (lambda {scan.inflation_after:.2f}), which can come from "
                f"{cause}, but also from a batch or site; if there are such, add them to "
                "covariates.columns"
            )
        if scan.set_aside > _MANY_SET_ASIDE * (scan.set_aside + data.variants):
            said.append(
                f"{counted(scan.set_aside, 'variant was', 'variants were')} set aside because the "
                f"quality of the calls goes with {data.outcome}, which suggests a batch; add it to "
                "covariates.columns, or set qc.mind"
            )
        fewest = data.samples if data.quantitative else min(data.cases or 0, data.controls or 0)
        if self.listed and fewest < _FEW_CASES:
            whom = "people" if data.quantitative else "people in the smaller class"
            said.append(
                f"the findings rest on {fewest} {whom}, so confirm them with gpuga replicate"
            )
        return said

    def finding_lines(self) -> dict[str, str]:
        """Return the numbered findings, what is none, and the heritability."""
        assert self.single_scan
        listed, threshold = self.listed, self.single_scan.threshold
        lines = {"Findings": f"{len(listed) or 'none'}; one variant needs p < {threshold:.1e}"}
        if listed and (self.data.ranked or self.data.piled):
            lines["Findings"] += f"; {self.scale_of_tests}"
        # The best interactions keep their places, however many loci there are.
        joint = [each for each in listed if each.members[1:]][: MOST_LISTED // 2]
        shown = [each for each in listed if not each.members[1:]][: MOST_LISTED - len(joint)]
        shown += [each for each in listed if each.members[1:]][: MOST_LISTED - len(shown)]
        weaker = {site.id: site.p for site in self.locus_details or () if site.p >= threshold}
        for number, each in enumerate(listed, 1):
            if each in shown:
                alone = f"; alone, in variants.tsv, p = {weaker.get(each.name, 1):.1e}"
                lines[f"  {number}."] = findings.line(each, self.data) + alone * (
                    each.name in weaker
                )
        if len(listed) > len(shown):
            lines["  ..."] = f"{len(listed) - len(shown):,} more are in findings.tsv"
        reasons = [
            *(
                f"{each.label}, which a change of scale removes"
                for each in self.scale_dependent or ()
            ),
            *(
                f"{each.label}, which {each.explained_by} can imitate"
                for each in self.explained or ()
            ),
        ]
        reasons += [
            f"{site.label}, which passes in variants.tsv (p = {site.p:.1e}) but not as a locus, "
            "with missing calls filled"
            for site in self.passing_only_alone
        ]
        if reasons:
            more = f"; and {len(reasons) - 3:,} more in result.json" * (len(reasons) > 3)
            lines["No finding"] = "; ".join(reasons[:3]) + more
        if trios := self.data.trios:
            role = "p_tdt in variants.tsv tests their transmission"
            if self.data.by_transmission:
                role = "their transmission (TDT) decides the loci and gives their effects"
            lines["Trios"] = (
                f"{counted(trios, 'case has', 'cases have')} both parents typed; {role}"
            )
        lines |= sentences.heritability_lines(self.heritability, self.data)
        by_loci = sum(each.variance_share or 0 for each in listed if not each.members[1:])
        if self.heritability and self.heritability.estimate < by_loci:
            lines["Heritability"] += (
                ". It takes effects to be many and small, so it can fall short of the "
                f"{by_loci:.2f} that the loci explain here"
            )
        return lines

    def closing_lines(self) -> dict[str, str]:
        """Return what was not covered, and what was analysed."""
        assert self.single_scan
        gaps = list(not_covered(self.pair_scan, self.triple_scan).values())
        members = {name for each in self.listed for name in each.members}
        beyond = [each for each in self.loci or () if each not in members]
        if beyond and self.findings is not None:
            gaps.append(
                f"The model, which terms.max_markers limits, left out {abridged(beyond, 3)} of the "
                "loci in credible_sets.tsv"
            )
        lines = {"Not covered": ". ".join(gaps)} if gaps else {}
        lines |= sentences.inflation_lines(self.single_scan) | sentences.privacy_lines(self.model)
        return lines | {"Data": sentences.data_line(self.data)}
