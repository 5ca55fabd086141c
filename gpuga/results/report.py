"""`report.html`: one page that needs no network, and names no person."""

import base64
import itertools
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from gpuga.atomic import replacing
from gpuga.results.methods import methods_paragraph
from gpuga.results.records import Record, Site, Subgroup
from gpuga.results.summary import BASELINES, Tables, key_lines, verdict


@cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader("gpuga.results")
    environment = jinja2.Environment(
        loader=loader,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["f"] = lambda value, style=".3f": (
        "" if value is None else format(value, style)
    )
    environment.filters["base64"] = lambda image: base64.b64encode(image).decode()
    return environment


def _genotypes(site: Site) -> list[str]:
    if not (site.minor and site.major):
        return ["0", "1", "2"]
    return [
        f"{site.major}/{site.major}",
        f"{site.major}/{site.minor}",
        f"{site.minor}/{site.minor}",
    ]


def _risk_tables(result: Record) -> list[dict[str, Any]]:
    """Lay the risk grid out as a table for each genotype of a third marker."""
    if not (grid := result.risk_grid):
        return []
    sites = {each.site.id: each.site for each in result.marker_evidence or []}
    labels = [_genotypes(sites[marker]) for marker in grid.markers]
    overall = result.data.cases / result.data.samples
    cells = {}
    for cell in grid.cells:
        people = cell.cases + cell.controls
        excess = cell.cases / people - overall
        shade = (
            f"rgba(213,94,0,{0.7 * excess / (1 - overall):.2f})"
            if excess > 0
            else f"rgba(0,114,178,{-0.6 * excess / overall:.2f})"
        )
        cells[(*cell.genotypes, 0, 0)[:3]] = {
            "risk": cell.cases / people,
            "people": people,
            "shade": shade,
        }
    across, down, layers = [*labels, [""], [""]][:3]
    return [
        {
            "title": f"{grid.markers[2]}: {layer}" if layer else "",
            "across": across,
            "rows": [
                (label, [cells.get((x, y, z)) for x in range(3)]) for y, label in enumerate(down)
            ],
        }
        for z, layer in enumerate(layers)
    ]


def _tree(groups: list[Subgroup], depth: int = 0) -> Any:
    """Nest subgroups by their paths, as (side, people, subgroup or list of branches)."""
    branches = []
    for side, members in itertools.groupby(
        sorted(groups, key=lambda group: group.path), lambda group: group.path[depth : depth + 1]
    ):
        below = list(members)
        branches.append(
            (
                side,
                sum(group.size for group in below),
                below[0] if len(below) == 1 else _tree(below, depth + 1),
            )
        )
    return branches


def notebook_html(result: Record, tables: Tables) -> str:
    """Return the verdict and the summary as a fragment of HTML."""
    return (
        _templates()
        .get_template("summary.html")
        .render(verdict=verdict(result), lines=key_lines(result, tables))
    )


def write_report(result: Record, tables: Tables, folder: Path) -> None:
    """Write the report, and its plots as files of their own."""
    if result.verb == "predict":
        return
    from gpuga.results.plots import draw

    plots = draw(result, tables)
    for name, plot in plots.items():
        with replacing(folder / "plots" / f"{name}.svg") as stream:
            stream.write(plot.svg)
    shown_elsewhere = ("Held out", "Search score", "Baselines", "Caution", "Contributions", "  ")
    page = (
        _templates()
        .get_template("report.html")
        .render(
            r=result,
            verdict=verdict(result),
            lines={
                name: text
                for name, text in key_lines(result, tables).items()
                if not name.startswith(shown_elsewhere)
            },
            plots=plots,
            risk_tables=_risk_tables(result),
            tree=_tree(result.subgroups or []),
            pairs=tables["pairs"].head(20).to_dict("records") if "pairs" in tables else [],
            baseline_names=BASELINES,
            methods=methods_paragraph(result),
        )
    )
    with replacing(folder / "report.html") as stream:
        stream.write(page.encode())
