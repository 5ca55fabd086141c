"""The manual's commands and examples run, and its pages match the code."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import gpuga
from gpuga.cli.settings_page import page
from gpuga.report.methods import REFERENCES

ROOT = Path(__file__).parents[1]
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


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("tutorial.md", "Predicted 300 people"),
        ("scaling.md", "sweep.tsv"),
        pytest.param("recipes.md", "terms replicated", marks=[pytest.mark.slow, needs_plink2]),
    ],
)
def test_commands(name, expected, tmp_path):
    assert expected in run(["bash", "-ec", "".join(blocks(name, "sh"))], tmp_path)


def test_python_examples(tmp_path):
    assert run([sys.executable, "-c", "".join(blocks("python.md", "python"))], tmp_path).startswith(
        "0."
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "expected"),
    [("tutorial.sh", "Predicted 300 people"), ("scaling.sh", "sweep.tsv"), ("python.txt", "0.")],
)
def test_the_manual_of_release_0_2_still_works(name, expected, tmp_path):
    program = ["bash", "-e"] if name.endswith(".sh") else [sys.executable]
    assert expected in run([*program, ROOT / "tests/manual_0_2" / name], tmp_path)


def test_the_manual_lists_every_work_that_a_report_can_cite():
    text = " ".join((ROOT / "docs/references.md").read_text().split())
    assert [work for work in REFERENCES.values() if work not in text] == []


def test_the_worked_example_prints_what_the_page_shows(data, tmp_path):
    (tmp_path / "cleveland.csv").symlink_to(data / "cleveland/cleveland.csv")
    assert blocks("explain.md", "text")[0] in run(
        ["bash", "-ec", *blocks("explain.md", "sh")], tmp_path
    )


def test_the_settings_page_is_current():
    assert (ROOT / "docs/settings.md").read_text() == page() + "\n", "run make settings-page"


def test_every_result_field_is_described():
    text = (ROOT / "docs/results.md").read_text()
    stored = gpuga.load(ROOT / "tests/format_2/status").to_dict()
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
