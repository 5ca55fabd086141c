"""The verbs, and their help."""

import textwrap
from dataclasses import MISSING, Field, dataclass
from typing import Any, NamedTuple

from gpuga import settings
from gpuga.schema import walk


@dataclass
class _NoSettings:
    pass


class Verb(NamedTuple):
    """A command. Its function is `gpuga.<name>`."""

    schema: Any
    purpose: str


VERBS = {
    "demo": Verb(
        settings.Demonstrating, "simulate a cohort with a planted interaction, and find it"
    ),
    "search": Verb(
        settings.Searching, "find the SNPs that predict a trait, and test them honestly"
    ),
    "evaluate": Verb(settings.Evaluating, "cross-validate markers that were chosen elsewhere"),
    "scan": Verb(settings.Scanning, "test every variant, and every pair or triple"),
    "predict": Verb(settings.Predicting, "apply a model to new people"),
    "replicate": Verb(settings.Replicating, "test a model's terms in a second cohort"),
    "explain": Verb(settings.Explaining, "weigh each marker, and find subgroups of people"),
    "simulate": Verb(settings.Simulating, "write a cohort with a known answer"),
    "doctor": Verb(_NoSettings, "show versions and devices, and check each backend"),
}
_EXAMPLES = {
    "search": "input=cohort.bed out=runs/a",
    "evaluate": "input=cohort.bed markers=[rs1,rs2]",
    "scan": "input=cohort.bed scan.top=1000",
    "predict": "model=runs/a/model.json input=new.vcf.gz",
    "replicate": "model=runs/a input=second_cohort.bed",
    "explain": "input=records.csv pheno.column=num pheno.control=0",
    "simulate": "out=sim samples=2000 variants=50000",
}


def overview() -> str:
    """Return the text of `gpuga --help`."""
    verbs = "\n".join(f"  {name:<10}{verb.purpose}" for name, verb in VERBS.items())
    return f"""\
gpuga finds the few SNPs that together predict a trait, and says whether they predict anything.

Usage: gpuga <verb> [setting=value ...]

{verbs}

Examples:
  gpuga demo
  gpuga search input=cohort.bed
  gpuga search input=cohort.vcf.gz pheno.file=status.tsv covariates.file=covariates.tsv
  gpuga search -m input=cohort.bed svm.gamma=0.5,2 seed=0,1,2 out=runs/sweep

gpuga <verb> --help lists a verb's settings. Results go to a folder under runs/, or to out=.
The same command resumes an interrupted run. Exit status 2 means bad input or settings."""


def default_text(declared: Field[Any]) -> str:
    """Return a setting's default as it would be typed."""
    value = [] if declared.default is MISSING else declared.default
    if isinstance(value, bool):
        return str(value).lower()
    return "null" if value is None else str(value)


def help_text(declared: Field[Any]) -> str:
    """Return what a setting does, with its choices."""
    choices = declared.metadata["choices"]
    return str(declared.metadata["help"]) + (f": {', '.join(choices)}" if choices else "")


def verb_help(name: str) -> str:
    """Return the text of `gpuga <verb> --help`."""
    verb = VERBS[name]
    wrap, rows = textwrap.TextWrapper(100, subsequent_indent=" " * 38), []
    for key, declared in walk(verb.schema):
        wrap.initial_indent = f"  {f'{key}={default_text(declared)}':<35} "
        rows.append(wrap.fill(help_text(declared)))
    example = f"Example: gpuga {name} {_EXAMPLES.get(name, '')}".rstrip()
    listed = "\n".join(["\n\nSettings, with their defaults:", *rows]) if rows else ""
    return f"gpuga {name}: {verb.purpose}.\n\n{example}{listed}"
