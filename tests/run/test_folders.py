"""gpuga deletes and overwrites only what it wrote, and gives no stale or identifying answer."""

import json
from pathlib import Path

import numpy as np
import pytest

import gpuga
from tests.helpers import QUICK, Sample, run

SCAN = ["scan", "input=cohort.bed", "scan.top=0"]


@pytest.fixture(autouse=True)
def cohort(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Sample.random().write(tmp_path, "bed")


def put(name, text="mine"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("owner", ["[]", "{}", '{"verb": "scan"}', "null", "", '{"lr": 0.1}'])
def test_a_foreign_run_file_owns_nothing(capsys, owner):
    put("out/run.json", owner)
    put("out/report.html")
    put("out/checkpoints/epoch1.npz")
    before = contents("out")
    status, _, err = run(capsys, *SCAN, "out=out")
    assert (status, contents("out")) == (2, before)
    assert "not gpuga's" in err


def test_what_the_user_adds_or_edits_survives(capsys):
    assert run(capsys, *SCAN, "out=out")[0] == 0
    Path("out/result.json").unlink()
    put("out/checkpoints/epoch1.npz")
    assert run(capsys, *SCAN, "out=out")[0] == 0
    put("out/report.html")
    before = contents("out")
    assert Path("out/checkpoints/epoch1.npz") in before
    assert run(capsys, *SCAN, "out=out")[0] == 0
    with pytest.raises(gpuga.OutputError, match=r"report\.html"):
        gpuga.load("out").save("out")
    assert contents("out") == before
    Path("out/result.json").unlink()
    assert (run(capsys, *SCAN, "out=out")[0], Path("out/report.html").read_text()) == (2, "mine")


def test_a_sweep_replaces_only_its_own_table(capsys):
    put("out/multirun.yaml")
    put("out/other/result.json", "[]")
    for seeds in "0,1", "0,1,2":
        assert run(capsys, *SCAN, "-m", f"seed={seeds}", "out=out")[0] == 0
    assert len(Path("out/sweep.tsv").read_text().splitlines()) == 4
    put("out/sweep.tsv")
    assert run(capsys, *SCAN, "-m", "seed=0,1", "out=out")[0] == 2
    assert Path("out/sweep.tsv").read_text() == Path("out/multirun.yaml").read_text() == "mine"


def test_simulate_keeps_an_edited_file():
    bed = gpuga.simulate(samples=20, variants=5, out="sim").bed
    made = bed.read_bytes()
    bed.unlink()
    assert gpuga.simulate(samples=20, variants=5, out="sim").bed.read_bytes() == made
    bed.unlink()
    put("sim/cohort.fam")
    with pytest.raises(gpuga.OutputError, match=r"cohort\.fam"):
        gpuga.simulate(samples=20, variants=5, out="sim")
    assert Path("sim/cohort.fam").read_text() == "mine"


def test_another_release_recomputes_and_leaves_the_old_folder(capsys, monkeypatch):
    run(capsys, *SCAN)
    (old,) = Path("runs").iterdir()
    before = contents(old)
    monkeypatch.setattr("gpuga.run.identity.__version__", "9.9.9")
    assert "already finished" not in run(capsys, *SCAN)[2]
    assert len(list(Path("runs").iterdir())) == 2
    assert f"it is from gpuga {gpuga.__version__}" in run(capsys, *SCAN, f"out={old}")[2]
    assert contents(old) == before


def test_a_setting_given_twice_is_joined_or_refused(capsys):
    other = Sample.random(variants=3)
    other.ids = list("abc")
    other.write(".", "bed", "one, two")
    assert "11 variants" in run(capsys, *SCAN, "input=one, two.bed")[1]
    status, _, err = run(capsys, *SCAN, "seed=1", "seed=2")
    assert (status, "seed is given twice" in err) == (2, True)
    with pytest.raises(gpuga.SettingsError, match="given twice"):
        gpuga.scan("cohort.bed", scan={"top": 1}, **{"scan.top": 2})
    with pytest.raises(gpuga.SettingsError, match="given twice"):
        gpuga.scan("cohort.bed", input="one, two.bed")


def test_shared_files_name_no_label_of_a_few_people():
    rng = np.random.default_rng(0)
    frequencies = rng.uniform(0.2, 0.6, (3, 1100))[np.arange(200) % 3]
    sample = Sample(rng.binomial(2, frequencies), np.arange(200) % 2)
    town = np.array(["Tromso", "Ely", "Ely", *rng.choice(["Leeds", "York"], 197)])
    frame = sample.frame().assign(town=town, repeat=np.where(town == "Tromso", "99/98", "12/14"))
    frame["status"] = ["Rareitis", *np.where(sample.status, "Asthma", "Well")[1:]]
    settings = {"pheno": {"control": "Well"}}
    found = gpuga.search(frame, covariates={"columns": "town"}, **settings, **QUICK, out="a")
    gpuga.explain(frame, markers=["rs1", "town", "repeat"], **settings, out="b")
    gpuga.predict("b", frame, out="c")
    shared = [path for folder in "abc" for path in Path(folder).glob("*.[jh][st]*")]
    text = "".join(path.read_text() for path in shared).lower()
    assert "york" in text
    assert [word for word in ("tromso", '"ely', " ely", "rareitis", "98/99") if word in text] == []
    people = np.add(found.ancestry_map.cases, found.ancestry_map.controls)
    assert people[people > 0].min() >= 5
    assert people.sum() > 120


def test_control_characters_never_reach_the_terminal(capsys):
    frame = Sample.random().frame().rename(columns={"rs1": "rs1\x1b[2J"})
    frame.assign(**{"note\x1b]0;x\x07": "a"}).to_csv("odd.csv", index=False)
    shown = "".join(
        part
        for words in (["scan"], ["scan", "pheno.column=absent"], ["explain"])
        for part in run(capsys, *words, "input=odd.csv")[1:]
    )
    assert "rs1\\x1b[2J" in shown
    assert not {"\x1b", "\x07"} & set(shown)


def test_the_demo_saves_what_it_planted():
    gpuga.demo(out="{name}")
    (saved,) = Path().glob(f"demo-{gpuga.__version__}-*/search/result.json")
    truth = json.loads((saved.parents[1] / "cohort/truth.json").read_text())
    assert json.loads(saved.read_text())["planted"] == truth["markers"]
