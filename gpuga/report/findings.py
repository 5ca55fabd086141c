"""Findings in plain words, as the report opens with them."""

from gpuga.notes import counted
from gpuga.results.records import Data, Effect, Finding, Place, SingleScan, Site, TermRecord
from gpuga.results.result import Result
from gpuga.stats.effects import LABELS
from gpuga.stats.figures import Figures
from gpuga.stats.heritability import Heritability
from gpuga.stats.terms import ADDITIVE, DOMINANT, RECESSIVE

MOST = 6
_CARRYING = {
    ADDITIVE: "Each copy of {}",
    DOMINANT: "Carrying {}",
    RECESSIVE: "Carrying two copies of {}",
}


def p_text(p: float) -> str:
    """Write a p-value so that no line breaks inside it."""
    text = "p < 1e-300" if p <= 1e-300 else f"p = {p:.2g}"
    return text.replace(" ", "\N{NO-BREAK SPACE}").replace("-", "\N{MINUS SIGN}")


def _finding(term: TermRecord, sites: list[Site]) -> Finding:
    effect = term.effects[0] if term.effects else None
    return Finding(
        kind="interaction" if term.members[1:] else "locus",
        members=term.members,
        form=term.form,
        p=term.p,
        threshold=term.threshold,
        tier=None,
        contrast=effect.label if effect else None,
        effect=effect.value if effect else None,
        ci_low=effect.ci[0] if effect else None,
        ci_high=effect.ci[1] if effect else None,
        variance_share=None,
        gene=" x ".join(each or "-" for each in term.genes) if term.genes else None,
        pattern=None,
        within=[],
        explained_by=None,
        places=[Place(s.chromosome, s.position, s.minor, s.major, s.frequency) for s in sites],
    )


def of_terms(result: Result) -> list[Finding]:
    """Return the significant terms of a result that has no list of findings, as such a list."""
    sites = {each.site.id: each.site for each in result.marker_evidence or ()}
    return [
        _finding(term, [sites[name] for name in term.members if name in sites])
        for term in sorted(result.terms or (), key=lambda each: (len(each.members), each.p))
        if term.significant
    ]


def of_site(site: Site, scan: SingleScan) -> Finding:
    """Do the same for a locus that was tested alone."""
    form = scan.test if scan.test in _CARRYING else ADDITIVE
    effects = [Effect(LABELS[form][0], site.value, None, site.ci)] if site.ci else []
    tested = form, 0, 1, site.p, scan.threshold, True, effects
    return _finding(TermRecord([site.id], *tested, None, [site.gene or ""]), [site])


def line(finding: Finding, data: Data) -> str:
    """Return a finding as the summary lists it."""
    parts = [f"{finding.kind} {finding.label}: p = {finding.p:.1e}"]
    if finding.pattern:
        parts.append(finding.pattern)
    elif finding.effect is not None:
        measure, style = ("effect", ".3g") if data.quantitative else ("odds ratio", ".2f")
        parts.append(
            f"{measure} {finding.effect:{style}} ({finding.ci_low:{style}} to "
            f"{finding.ci_high:{style}}) for {finding.contrast}"
        )
    return "; ".join(parts)


def _main_effect(finding: Finding, data: Data) -> str:
    label, p, effect = finding.label, p_text(finding.p), finding.effect
    if finding.form not in _CARRYING or effect is None:
        return f"The genotype at {label} is associated with {data.outcome} ({p})."
    allele = "".join(each.minor for each in finding.places) or "minor"
    subject = _CARRYING[finding.form].format(f"the {allele} allele of {label}")
    change, style = f"multiplies the odds of being a case by {effect:.2f}", ".2f"
    if data.quantitative:
        change, style = f"goes with a change in the trait of {effect:+.3g}", ".3g"
    return (
        f"{subject} {change} (95% CI {finding.ci_low:{style}} to {finding.ci_high:{style}}; {p})."
    )


def interaction(members: list[str], p: float, pattern: str | None = None) -> str:
    """Say that some variants or exposures interact, and how if that is known."""
    names = f"{', '.join(members[:-1])} and {members[-1]}"
    how = pattern or "their joint effect is not the sum of its parts"
    return f"{names} interact: {how} ({p_text(p)})."


def in_words(listed: list[Finding], data: Data) -> list[str]:
    """Describe the best few loci and interactions."""
    joint = [each for each in listed if each.members[1:]][: MOST // 2]
    loci = [each for each in listed if not each.members[1:]][: MOST - len(joint)]
    said = [_main_effect(each, data) for each in loci]
    said += [interaction(each.label.split(" x "), each.p, each.pattern) for each in joint]
    if more := len(listed) - len(said):
        said.append(f"The table below has {counted(more, 'further finding')}.")
    return said


def of_heritability(heritability: Heritability | None) -> list[str]:
    """Say how much all variants explain."""
    if heritability is None:
        return []
    low, high = heritability.ci
    return [
        f"All variants' additive effects account for {heritability.estimate:.0%} of the variance "
        f"that the covariates leave (95% CI {low:.0%} to {high:.0%})."
    ]


def of_prediction(
    figures: Figures | None, whom: str = "people who were held out", subject: str = "the model"
) -> list[str]:
    """Say how well a model predicts, if that was measured."""
    if not (figures and figures.ci):
        return []
    low, high = figures.ci
    if figures.r2 is not None:
        return [
            f"In {whom}, {subject} explains {figures.r2:.1%} of the variance that the covariates "
            f"leave (95% CI {low:.1%} to {high:.1%})."
        ]
    return [
        f"In {whom}, {subject}'s balanced accuracy is {figures.value:.3f} (95% CI {low:.3f} to "
        f"{high:.3f}) and its AUC {figures.auc:.3f}. Chance would give 0.5 for both."
    ]
