"""The report and the tables: self-contained, anonymous, and safe with any name."""

import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser
from importlib.resources import files

import pandas as pd
import pytest

import gpuga
from tests.helpers import QUICK, Sample

HOSTILE = ["<script>alert(1)</script>", "=1+1", "$x^$ & 中"]
SORTING = f"<script>{(files('gpuga.report') / 'templates/sorting.js').read_text()}</script>"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    sample, truth = Sample.simulated(
        samples=500, variants=1300, fst=0.01, main_effects=1, odds_ratio=3, heritability=0.4
    )
    renamed = dict(zip([*truth.main_effects, *truth.interactions[0]], HOSTILE, strict=True))
    sample.people = [f"@person{at}" for at in range(500)]
    frame = sample.frame().rename(columns=renamed)
    validation = {"folds": 3, "outer_folds": 3, "permutations": 3}
    searched = gpuga.search(frame, **QUICK | {"validation": validation}, out=folder / "search")
    gpuga.evaluate(frame, HOSTILE[:1], out=folder / "evaluate")
    gpuga.scan(frame, out=folder / "scan")
    gpuga.explain(gpuga.read(frame), model=searched, out=folder / "explain")
    return folder


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.text += text


PREDICTION = {"forest", "grid", "roc", "deciles", "calibration", "ancestry"}
SURVEY = {"forest", "variance", "map", "within", "grid", "manhattan", "qq", "ancestry"}
PLOTS = {
    "search": PREDICTION | SURVEY | {"baselines", "permutations"},
    "evaluate": PREDICTION,
    "scan": SURVEY | {"qq_pairs"},
    "explain": {"roc", "contributions", "ancestry"},
}


@pytest.mark.parametrize("verb", PLOTS)
def test_a_report_stands_alone_and_shows_names_as_text(runs, verb):
    from xml.etree import ElementTree

    result, source = gpuga.load(runs / verb), (runs / verb / "report.html").read_text()
    page = Page(source)
    assert {path.stem for path in (runs / verb / "plots").iterdir()} == PLOTS[verb]
    assert page.tags.count("img") == len(PLOTS[verb])
    assert all(link.startswith("data:") for link in page.links)
    assert re.findall(r"<script.*?</script>|url\(|@import", source, re.S) == [SORTING]
    assert HOSTILE[0] in page.text
    assert result.verdict() in page.text
    assert result.held_out is None or f"{result.held_out.balanced_accuracy:.3f}" in page.text
    assert "We analysed 250 cases" in page.text
    assert all(checksum in page.text for checksum in result.provenance.checksums.values())
    assert "@person" not in source + (runs / verb / "result.json").read_text()
    assert "script" not in Page(result._repr_html_()).tags
    for path in (runs / verb / "plots").iterdir():
        assert not [node for node in ElementTree.parse(path).iter() if node.tag.endswith("script")]


def test_every_result_has_every_field_and_needs_its_own(runs, tmp_path):
    stored = json.loads((runs / "scan/result.json").read_text())
    result = gpuga.load(runs / "scan")
    assert [name for name in stored if not hasattr(result, name)] == []
    assert (stored["held_out"], result.held_out) == (None, None)
    del stored["loci"]
    (tmp_path / "result.json").write_text(json.dumps(stored))
    with pytest.raises(gpuga.InputError, match="missing required field `loci`"):
        gpuga.load(tmp_path)


def test_only_cells_that_would_run_are_escaped_and_json_stays_exact(runs):
    variants = pd.read_csv(runs / "search/variants.tsv", sep="\t")["variant"]
    assert set(variants[~variants.str.startswith("snp")]) == {HOSTILE[0], "'=1+1", HOSTILE[2]}
    assert sorted(json.loads((runs / "search/result.json").read_text())["markers"]) == sorted(
        HOSTILE
    )
    header, row = (runs / "explain/contributions.tsv").read_text().splitlines()[:2]
    assert "\t'=1+1" in header
    assert row.startswith("'@person0\t'@person0\t")
    assert "'-" not in (runs / "explain/contributions.tsv").read_text()
    loaded = gpuga.load(runs / "explain").tables["contributions"]
    assert ("=1+1" in loaded, loaded["IID"][0]) == (True, "@person0")


CLICKS = """<script>onload = () => {
  const button = [...document.querySelectorAll("th button")].findLast(b => b.textContent == "p");
  button.click(), button.click();
  const cells = [...button.closest("table").tBodies[0].rows].map(row => row.cells[3].textContent);
  document.title = JSON.stringify(cells.map(text => Number(text.replace("\\u2212", "-"))));
}</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
@pytest.mark.parametrize("verb", PLOTS)
def test_a_browser_loads_it_with_no_console_message(runs, verb, tmp_path):
    """The page's policy blocks every request, and the browser logs each that it blocks."""

    def loaded(page):
        flags = (
            "--headless --disable-gpu --disable-quic --no-first-run "
            "--disable-background-networking --disable-component-update --disable-sync"
        )
        flags += " --enable-logging=stderr --dump-dom" + " --no-sandbox" * (os.geteuid() == 0)
        ran = subprocess.run(
            ["chromium", *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()],
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert "What was done to the data" in ran.stdout
        return [line for line in ran.stderr.splitlines() if "CONSOLE" in line], ran.stdout

    assert loaded(runs / verb / "report.html")[0] == []
    if verb == "scan":
        # Without the policy, a second script can click twice on the heading of the pairs' p-values.
        source = re.sub(r"<meta http-equiv[^>]*>", "", (runs / verb / "report.html").read_text())
        (tmp_path / "sorted.html").write_text(source + CLICKS)
        p = json.loads(re.search(r"<title>(.*)</title>", loaded(tmp_path / "sorted.html")[1])[1])
        assert p == sorted(p, reverse=True) != sorted(p)
        (tmp_path / "linked.html").write_text(
            (runs / verb / "report.html").read_text() + '<img src="other.png">'
        )
        assert loaded(tmp_path / "linked.html")[0]
