"""`report.html`: one page that needs no network, and names no person."""

import base64
import hashlib
import itertools
import re
import shlex
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import jinja2

from gpuga.atomic import replacing
from gpuga.io.workbooks import file_of
from gpuga.report.findings import p_text
from gpuga.report.methods import cited
from gpuga.report.sentences import cohort_size
from gpuga.results.exposures import leading_exposures
from gpuga.results.records import Provenance
from gpuga.results.result import Result
from gpuga.settings import FILE_SETTINGS, LIST_SETTINGS
from gpuga.subgroups.description import Subgroup

_REPEATED_LINES = (
    "Trios",
    "No finding",
    "Permutations",
    "Together",
    "Inflation",
    "Not covered",
    "Planted",
    "Model",
)
"""The lines of the summary that the findings and the sections do not say in other words."""


class Words(NamedTuple):
    """What a page says of its result."""

    verdict: str
    doubts: list[str]
    findings: list[str]
    summary: dict[str, str]
    methods: list[str]


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("gpuga.report")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.filters["f"] = lambda x, style=".3f": "" if x is None else format(x, style)
    environment.filters["base64"] = lambda image: base64.b64encode(image).decode()
    environment.filters["p"] = p_text
    environment.globals |= {"tree": _tree, "leading_exposures": leading_exposures}
    # The page's policy lets this one script run, by its digest.
    script = loader.get_source(environment, "sorting.js")[0]
    environment.globals |= {"script": script, "digest": hashlib.sha256(script.encode()).digest()}
    return environment


def _tree(groups: list[Subgroup], depth: int = 0) -> Any:
    """Nest subgroups by their paths, as (side, people, subgroup or list of branches)."""
    branches = []
    for side, members in itertools.groupby(
        sorted(groups, key=lambda group: group.path), lambda group: group.path[depth : depth + 1]
    ):
        below = list(members)
        branch = below[0] if len(below) == 1 else _tree(below, depth + 1)
        branches.append((side, sum(group.size for group in below), branch))
    return branches


def rendered(template: str, **values: Any) -> str:
    """Return a template, filled in."""
    return _templates().get_template(template).render(**values)


def notebook_html(verdict: str, lines: list[tuple[str, str]]) -> str:
    """Return the verdict and the summary as a fragment of HTML."""
    return rendered("summary.html", verdict=verdict, lines=lines)


def _without_folders(provenance: Provenance) -> Callable[[Any], Any]:
    """Return what cuts each of a run's paths down to its file's name, wherever it is written."""
    settings = provenance.settings
    paths = [*provenance.checksums, *settings.get("input", [])]
    paths += [settings.get(name) for name in ("model", "out", *FILE_SETTINGS)]
    paths += [path for name in LIST_SETTINGS for path in settings.get(name) or () if "/" in path]
    names = {}
    for path in sorted(filter(None, paths), key=len, reverse=True):
        names[path] = str(Path(path).relative_to(file_of(Path(path)).parent))

    def shortened(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(shortened, value))
        for path, name in names.items() if isinstance(value, str) else ():
            value = value.replace(path, name)
        return value

    return shortened


def _subject(result: Result) -> str:
    """Name the outcome, by its column unless that has a general name."""
    column = result.data.trait or ""
    if column and not re.match(
        r"(?i)pheno|status|column\d|case|class|target|outcome|trait$", column
    ):
        return column
    return "A quantitative trait" if result.data.quantitative else "Case-control status"


def write_plots(result: Any, kinds: tuple[str, ...], folder: Path) -> dict[str, Any]:
    """Write each plot as a file of its own, and return them by kind."""
    from gpuga.report.plots.drawing import draw  # matplotlib is slow to import

    plots = draw(result, kinds)
    for kind, drawn in plots.items():
        for number, plot in enumerate(drawn, 1):
            name = kind if number == 1 else f"{kind}_{number}"
            with replacing(folder / f"{name}.svg") as stream:
                stream.write(plot.svg)
    return plots


def write_page(
    result: Result, words: Words, sections: tuple[str, ...], plots: dict[str, Any], path: Path
) -> None:
    """Write the page, of the templates that `sections` names."""
    lines = {name: text for name, text in words.summary.items() if name in _REPEATED_LINES}
    sites = [*(result.best_variants or []), *(each.site for each in result.marker_evidence or [])]
    shortened, paragraph = _without_folders(result.provenance), " ".join(words.methods)
    page = (
        _templates()
        .get_template("report.html")
        .render(
            r=result,
            words=words,
            sections=sections,
            subject=_subject(result),
            cohort=cohort_size(result.data, " and "),
            has_genes=any(site.gene is not None for site in sites),
            lines=lines,
            plots=plots,
            methods=paragraph,
            references=cited(paragraph),
            shortened=shortened,
            command=shlex.join(shortened(shlex.split(result.provenance.command))),
        )
    )
    with replacing(path) as stream:
        stream.write(page.encode())
