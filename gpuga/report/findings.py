"""Findings in plain words, as the report opens with them."""

from collections.abc import Iterable

from gpuga.notes import counted
from gpuga.results.records import Data, Effect, Finding, Site, TermRecord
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


def _main_effect(site: Site, form: str, effect: Effect | Site, p: float, data: Data) -> str:
    if form not in _CARRYING or not effect.ci:
        return f"The genotype at {site.label} is associated with {data.outcome} ({p_text(p)})."
    subject = _CARRYING[form].format(f"the {site.minor or 'minor'} allele of {site.label}")
    change = f"multiplies the odds of being a case by {effect.value:.2f}"
    style = ".3g" if data.quantitative else ".2f"
    if data.quantitative:
        change = f"goes with a change in the trait of {effect.value:+.3g}"
    low, high = (format(end, style) for end in effect.ci)
    return f"{subject} {change} (95% CI {low} to {high}; {p_text(p)})."


def interaction(members: list[str], p: float, pattern: str | None = None) -> str:
    """Say that some variants or exposures interact, and how if that is known."""
    names = f"{', '.join(members[:-1])} and {members[-1]}"
    how = pattern or "their joint effect is not the sum of its parts"
    return f"{names} interact: {how} ({p_text(p)})."


def _first_few(sentences: list[str], noun: str) -> list[str]:
    more = len(sentences) - MOST
    return sentences[:MOST] + [f"The table below has {counted(more, 'further ' + noun)}."] * (
        more > 0
    )


def of_terms(
    terms: list[TermRecord], sites: Iterable[Site], data: Data, found: Iterable[Finding] = ()
) -> list[str]:
    """Describe the significant terms, given the sites of their variants and any findings."""
    patterns = {each.name: each.pattern for each in found}
    site_of, said = {site.id: site for site in sites}, []
    for term in sorted((each for each in terms if each.significant), key=lambda each: each.p):
        if term.members[1:]:
            said.append(interaction(term.labels, term.p, patterns.get(term.name)))
        else:
            site = site_of[term.members[0]]
            form = term.form if term.effects else ""
            said.append(
                _main_effect(site, form, term.effects[0] if term.effects else site, term.p, data)
            )
    return _first_few(said, "term") or ["No variant or interaction is significant."]


def of_loci(loci: list[Site], test: str, data: Data) -> list[str]:
    """Describe the loci that are significant alone, by the test that found them."""
    form = test if test in _CARRYING else ADDITIVE
    said = [_main_effect(site, form, site, site.p, data) for site in loci]
    return _first_few(said, "variant") or ["No variant is significant alone."]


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
