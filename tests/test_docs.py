"""The manual's commands and examples run, as do those of release 0.3.0, and it matches the code."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gpuga
from gpuga.cli.settings_page import page
from gpuga.cli.verbs import VERBS
from gpuga.report.methods import REFERENCES
from gpuga.schema import walk

ROOT = Path(__file__).parents[1]
PINNED = ROOT / "tests/manual_0_3"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
needs_plink2 = pytest.mark.skipif(not shutil.which("plink2"), reason="plink2 is not installed")


def blocks(name, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / name).read_text(), re.S)
    assert found
    return found


def run(command, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    ran = subprocess.run(
        command, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def examples(name):
    """Return a page's examples as a script, and those of release 0.3.0 if it differs from them."""
    (pinned,) = (path.read_text() for path in PINNED.glob(f"{name}.*"))
    today = "".join(blocks(f"{name}.md", "python" if name == "python" else "sh"))
    return {"today": today} | ({} if today.startswith(pinned) else {"0.3.0": pinned})


def cases(name, *values, marks=()):
    return [
        pytest.param(script, *values, id=f"{name}-{release}", marks=marks)
        for release, script in examples(name).items()
    ]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        *cases("tutorial", "Predicted 300 people", marks=pytest.mark.slow),
        *cases("scaling", "sweep.tsv", marks=pytest.mark.slow),
        *cases("recipes", "terms replicated", marks=[pytest.mark.slow, needs_plink2]),
    ],
)
def test_commands(script, expected, tmp_path):
    assert expected in run(["bash", "-ec", script], tmp_path)


@pytest.mark.parametrize("script", cases("python"))
def test_python_examples(script, tmp_path):
    assert run([sys.executable, "-c", script], tmp_path).startswith("0.")


def test_each_verb_has_the_settings_that_it_had_in_release_0_3():
    for verb, *names in map(str.split, (PINNED / "settings.txt").read_text().splitlines()):
        assert set(names) - dict(walk(VERBS[verb].schema)).keys() == set(), verb


def test_the_manual_lists_every_work_that_a_report_can_cite():
    text = " ".join((ROOT / "docs/references.md").read_text().split())
    assert [work for work in REFERENCES.values() if work not in text] == []


@pytest.mark.parametrize("script", cases("explain"))
def test_the_worked_example_prints_what_the_page_shows(script, data, tmp_path):
    (tmp_path / "cleveland.csv").symlink_to(data / "cleveland/cleveland.csv")
    assert blocks("explain.md", "text")[0] in run(["bash", "-ec", script], tmp_path)


def test_the_settings_page_is_current():
    assert (ROOT / "docs/settings.md").read_text() == page() + "\n", "run make settings-page"


def test_every_result_field_is_described():
    text = (ROOT / "docs/results.md").read_text()
    stored = gpuga.load(ROOT / "tests/format_3/trait").to_dict()
    assert [name for name in stored if f"`{name}`" not in text] == []


@pytest.mark.parametrize("source", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(source):
    for name, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", source.read_text()):
        target = source.parent / name if name else source
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]
