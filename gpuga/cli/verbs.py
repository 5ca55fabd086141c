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
    example: str


VERBS = {
    "demo": Verb(
        settings.Demonstrating,
        "simulate a cohort with a planted interaction, and find it",
        "",
    ),
    "search": Verb(
        settings.Searching,
        "find the SNPs that predict status, and test them honestly",
        "input=cohort.bed out=runs/a",
    ),
    "evaluate": Verb(
        settings.Evaluating,
        "cross-validate markers that were chosen elsewhere",
        "input=cohort.bed markers=[rs1,rs2]",
    ),
    "scan": Verb(
        settings.Scanning, "test every variant and every pair", "input=cohort.bed scan.top=1000"
    ),
    "predict": Verb(
        settings.Predicting,
        "apply a model to new people",
        "model=runs/a/model.json input=new.vcf.gz",
    ),
    "explain": Verb(
        settings.Explaining,
        "weigh each marker, and find subgroups of people",
        "input=records.csv pheno.column=num pheno.control=0",
    ),
    "simulate": Verb(
        settings.Simulating,
        "write a cohort with a known answer",
        "out=sim samples=2000 variants=50000",
    ),
    "doctor": Verb(_NoSettings, "show versions and devices, and check each backend", ""),
}


def overview() -> str:
    """Return the text of `gpuga --help`."""
    verbs = "\n".join(f"  {name:<10}{verb.purpose}" for name, verb in VERBS.items())
    return f"""\
gpuga finds the few SNPs that together predict disease, and says whether they predict anything.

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
    return (
        "null" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    )


def help_text(declared: Field[Any]) -> str:
    """Return what a setting does, with its choices."""
    choices = declared.metadata["choices"]
    return str(declared.metadata["help"]) + (f": {', '.join(choices)}" if choices else "")


def verb_help(name: str) -> str:
    """Return the text of `gpuga <verb> --help`."""
    verb = VERBS[name]
    rows = [
        textwrap.fill(
            help_text(declared),
            100,
            initial_indent=f"  {f'{key}={default_text(declared)}':<35} ",
            subsequent_indent=" " * 38,
        )
        for key, declared in walk(verb.schema)
    ]
    parts = [f"gpuga {name}: {verb.purpose}.", f"Example: gpuga {name} {verb.example}".rstrip()]
    return "\n\n".join(
        parts + (["Settings, with their defaults:\n" + "\n".join(rows)] if rows else [])
    )
