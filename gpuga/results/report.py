"""`report.html`: one page that needs no network, and names no person."""

import base64
import itertools
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from gpuga.atomic import replacing
from gpuga.results.records import Site
from gpuga.results.result import Result
from gpuga.subgroups.description import Subgroup


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("gpuga.results")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined
    )
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.filters["f"] = lambda x, style=".3f": "" if x is None else format(x, style)
    environment.filters["base64"] = lambda image: base64.b64encode(image).decode()
    environment.globals |= {"risk_tables": _risk_tables, "tree": _tree}
    return environment


def _genotypes(site: Site) -> list[str]:
    if not (site.minor and site.major):
        return ["0", "1", "2"]
    pairs = itertools.combinations_with_replacement((site.major, site.minor), 2)
    return ["/".join(pair) for pair in pairs]


def _risk_tables(result: Result) -> list[dict[str, Any]]:
    """Lay the risk grid out as a table for each genotype of a third marker."""
    grid = result.risk_grid
    sites = {each.site.id: each.site for each in result.marker_evidence}
    labels = [_genotypes(sites[marker]) for marker in grid.markers]
    overall = (result.data.cases or result.data.samples / 2) / result.data.samples
    cells = {}
    for cell in grid.cells:
        people = cell.cases + cell.controls
        excess = cell.cases / people - overall
        shade = f"rgba(0,114,178,{-0.6 * excess / overall:.2f})"
        if excess > 0:
            shade = f"rgba(213,94,0,{0.7 * excess / (1 - overall):.2f})"
        text = f"{cell.cases / people:.0%}" if cell.mean is None else f"{cell.mean:.3g}"
        place = (*cell.genotypes, 0, 0)[:3]
        cells[place] = {"text": text, "people": people, "shade": shade}
    across, down, layers = [*labels, [""], [""]][:3]
    tables = []
    for z, layer in enumerate(layers):
        rows = [(label, [cells.get((x, y, z)) for x in range(3)]) for y, label in enumerate(down)]
        title = f"{grid.markers[2]}: {layer}" if layer else ""
        tables.append({"title": title, "across": across, "rows": rows})
    return tables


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


def notebook_html(result: Result) -> str:
    """Return the verdict and the summary as a fragment of HTML."""
    return _templates().get_template("summary.html").render(r=result)


def write_report(result: Result, folder: Path) -> None:
    """Write the report, and its plots as files of their own."""
    from gpuga.results.plots import draw

    plots = draw(result)
    for name, plot in plots.items():
        with replacing(folder / "plots" / f"{name}.svg") as stream:
            stream.write(plot.svg)
    shown_elsewhere = ("Held out", "Search score", "Baselines", "Caution", "Contributions", "  ")
    summary = result.summary().items()
    lines = {name: text for name, text in summary if not name.startswith(shown_elsewhere)}
    sites = [*(result.locus_details or []), *(each.site for each in result.marker_evidence or [])]
    has_genes = any(site.gene is not None for site in sites)
    page = (
        _templates()
        .get_template("report.html")
        .render(r=result, has_genes=has_genes, lines=lines, plots=plots)
    )
    with replacing(folder / "report.html") as stream:
        stream.write(page.encode())
