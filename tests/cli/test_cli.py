"""The command line: settings, errors, output folders and sweeps."""

import json
import shlex
import subprocess
import sys

import pandas as pd
import pytest

import gpuga
from gpuga.cli.verbs import VERBS
from gpuga.device import obstacle
from gpuga.schema import walk
from tests.helpers import QUICK_WORDS, Sample, run


@pytest.fixture
def cohort(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return (
        Sample.simulated(samples=200, variants=12, heritability=0.6)[0].write(tmp_path, "bed").name
    )


def test_demo_finds_its_pair(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, out, err = run(capsys, "demo")
    assert status == 0
    assert out.startswith("Signal")
    assert "the search found exactly these" in out
    assert "Read 1,500 people" in err


def test_a_search_writes_its_result_and_the_same_command_reprints_it(capsys, cohort, tmp_path):
    first = run(capsys, "search", f"input={cohort}", *QUICK_WORDS)
    (folder,) = (tmp_path / "runs").iterdir()
    saved = json.loads((folder / "result.json").read_text())
    assert folder.name.startswith("cohort-search-")
    assert (
        saved["format"],
        saved["signal"],
        saved["backend"],
        saved["permutation_p"],
        saved["loci"],
    ) == (3, True, "cpu", None, [])
    assert [saved["data"][name] for name in ("samples", "cases", "controls", "variants")] == [
        200,
        100,
        100,
        12,
    ]
    assert (
        saved["held_out"]["ci"][0]
        < saved["held_out"]["balanced_accuracy"]
        < saved["held_out"]["ci"][1]
    )
    assert not (folder / "checkpoints").exists()

    again = run(capsys, *shlex.split(saved["provenance"]["command"])[1:], "threads=1")
    assert (first[:2], list((tmp_path / "runs").iterdir())) == (again[:2], [folder])
    assert "already finished" in again[2]
    status, _, err = run(
        capsys, "search", f"input={cohort}", *QUICK_WORDS, "seed=3", f"out={folder}"
    )
    assert status == 2
    assert "seed was 0 and is 3" in err
    assert json.loads((folder / "result.json").read_text()) == saved


@pytest.mark.parametrize(
    "name", ["my cohort, final (2) [ü]", "a=b'c\"d", "${oc.env:HOME}", "007", "back\\slash"]
)
def test_paths_need_no_quoting(capsys, tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    Sample.random().frame().to_csv(f"{name}.csv", index=False)
    status, out, err = run(
        capsys, "evaluate", f"input={name}.csv", "markers=[rs1, rs2]", "backend=cpu", f"out={name}"
    )
    assert status == 0, err
    assert "fair only if the markers were chosen on other people" in out
    assert gpuga.load(tmp_path / name).markers == ["rs1", "rs2"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("serch", "Did you mean search?"),
        ("search", "Add input=<file>"),
        ("search cohort.bed", "Did you mean input=cohort.bed?"),
        ("search input=absent.bed", "absent.bed does not exist"),
        ("search input=.", "is a folder"),
        ("search input=cohort ga.populaton=10", "Did you mean ga.population?"),
        ("search input=cohort gamma=2", "Did you mean svm.gamma?"),
        (
            "search input=cohort ga.max_size=0",
            "ga.max_size takes an integer from 1 to 20; received 0.",
        ),
        (
            "search input=cohort ga.max_size=two",
            "ga.max_size takes an integer from 1 to 20; received 'two'.",
        ),
        ("search input=cohort svm.C=nan", "svm.C takes a number from 0.01 to 1,000"),
        ("search input=cohort seed=", "seed takes an integer"),
        ("search input=cohort seed=0,1", "add -m"),
        ("search input=cohort ga.min_size=5 ga.max_size=4", "above ga.max_size=4"),
        ("search input=cohort ga.min_size=13 ga.max_size=14", "more than the 12 variants"),
        (
            "search input=cohort preset=paper",
            "preset takes one of deep, default, paper_crohn, paper_thalassemia",
        ),
        ("search input=cohort backend=gpu", "backend takes one of auto, cpu, cuda"),
        ("search input=cohort validation.outer_folds=1", "takes 0, or 2 to 50"),
        ("search input=cohort cluster=yes", "cluster takes local"),
        (
            "search input=cohort pheno.file=absent.txt",
            "absent.txt does not exist. Check pheno.file",
        ),
        ("search input=cohort covariates.columns=[age]", "has no such column"),
        ("search input=cohort out=cohort.bim/x", "cannot be written"),
        ("search input=few.csv", "validation.outer_folds=5 needs at least 5 cases"),
        ("evaluate input=cohort", "markers takes 1 to 100"),
        ("evaluate input=cohort markers=[snp1,snp99]", "named snp99. Did you mean snp9?"),
        ("predict input=cohort", "Add model="),
        ("predict input=cohort model=cohort.bim", "is not a whole gpuga model"),
        ("simulate heritability=1 causal_maf=0.1", "heritability can be at most"),
        ("simulate -m seed=0,1", "-m sweeps search"),
        ("search -m input=cohort seed=0,x", "seed takes an integer"),
    ],
)
def test_bad_input_gives_status_2_and_one_message(capsys, cohort, tmp_path, words, message):
    Sample.random().frame().assign(status=[1] * 4 + [0] * 56).to_csv("few.csv", index=False)
    status, out, err = run(capsys, *words.split())
    assert (status, out, err.count("gpuga: error:")) == (2, "", 1)
    assert message in err.splitlines()[-1]
    assert not list(tmp_path.glob("runs/*/*.json"))


@pytest.mark.skipif(obstacle("cuda") is None, reason="this machine has a GPU")
def test_without_a_gpu(capsys, cohort):
    for backend in "cuda", "cuml":
        status, _, err = run(capsys, "search", f"input={cohort}", f"backend={backend}")
        assert status == 2
        assert f"backend={backend} cannot run" in err
        assert any(remedy in err for remedy in ("NVIDIA driver", "pip install", "nvidia-smi"))
    status, _, err = run(capsys, "evaluate", f"input={cohort}", "markers=snp1")
    assert status == 0
    assert "Backend: cpu" in err
    status, out, _ = run(capsys, "doctor")
    assert status == 0
    assert "cpu        works" in out
    assert "cuda       cannot run" in out


def test_doctor_reports_a_backend_that_disagrees(capsys, monkeypatch):
    monkeypatch.setattr(
        "gpuga.ifga.svm.fused.FusedSvm.held_out_decisions",
        lambda self, split, loci: split.labels - 0.5,
    )
    status, out, _ = run(capsys, "doctor")
    assert status == 1
    assert "cpu        DISAGREES" in out


def test_help_lists_every_setting_and_loads_no_library(capsys):
    for name, verb in VERBS.items():
        out = run(capsys, name, "--help")[1]
        assert name in run(capsys, "--help")[1]
        assert all(f"  {key}=" in out for key, _ in walk(verb.schema))
    script = (
        "import sys; from gpuga.cli.main import main; main(['search', '-h']); sys.exit(any(name "
        "in sys.modules for name in ('numpy', 'hydra')))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


@pytest.mark.parametrize(
    "launcher", [[], ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]], ids=["basic", "joblib"]
)
def test_a_sweep_gives_each_run_a_folder_and_one_table(cohort, tmp_path, launcher):
    words = [
        "search",
        f"input={cohort}",
        *QUICK_WORDS,
        "svm.gamma=0.5,2",
        "-m",
        "seed=0,1",
        "out=my sweep",
        *launcher,
    ]
    ran = subprocess.run([sys.executable, "-m", "gpuga", *words], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert "Picking the best row of a sweep is itself optimistic" in ran.stdout
    table = pd.read_csv(tmp_path / "my sweep/sweep.tsv", sep="\t")
    assert table[["seed", "svm.gamma"]].to_numpy().tolist() == [[0, 0.5], [0, 2], [1, 0.5], [1, 2]]
    assert table["caution"].str.contains("optimistic").all()
    for row in table.to_dict("records"):
        result = gpuga.load(tmp_path / "my sweep" / row["run"])
        assert result.held_out.balanced_accuracy == pytest.approx(row["held_out"])
        assert result.provenance.settings["svm.gamma"] == row["svm.gamma"]


def test_a_sweep_of_a_trait_says_which_figure_each_row_has(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gpuga.simulate(samples=200, variants=10, trait="quantitative", out="trait")
    words = ["input=trait/cohort.bed", "markers=[snp1,snp2]", "predictor=terms,svm", "out=sweep"]
    assert run(capsys, "evaluate", "-m", *words)[0] == 0
    svm, terms = pd.read_csv(tmp_path / "sweep/sweep.tsv", sep="\t").itertuples()
    assert terms.held_out == pytest.approx(gpuga.load(f"sweep/{terms.run}").held_out.r2)
    assert (terms.metric, svm.metric) == ("R²", "balanced accuracy")


@pytest.mark.parametrize(("name", "runs"), [("kernel", 6), ("seeds", 5)])
def test_the_example_sweeps(capsys, cohort, tmp_path, name, runs):
    assert (
        run(capsys, "search", "-m", f"input={cohort}", f"sweep={name}", *QUICK_WORDS, "out=sweep")[
            0
        ]
        == 0
    )
    assert len(pd.read_csv(tmp_path / "sweep/sweep.tsv", sep="\t")) == runs


def test_a_preset_yields_to_the_command_line(capsys, cohort):
    assert (
        run(capsys, "search", f"input={cohort}", *QUICK_WORDS, "preset=paper_crohn", "out=paper")[0]
        == 0
    )
    settings = gpuga.load("paper").provenance.settings
    assert (settings["preset"], settings["ga.mutation"], settings["ga.population"]) == (
        "paper_crohn",
        0.001,
        60,
    )


def test_long_work_shows_its_time_left(capsys, monkeypatch):
    import time

    from gpuga import progress
    from gpuga.cli import display

    monkeypatch.setattr(display, "_PATIENCE_SECONDS", 0)
    monkeypatch.setattr(display, "_LINE_SECONDS", 0)
    seen = ""
    with gpuga.verbose(), progress.stage("Counting") as update:
        update(0, 4)
        update(0.5, 4)
        time.sleep(0.01)
        update(1, 4, "1 sheep")
        for _ in range(200):
            time.sleep(0.05)
            if "left" in (seen := seen + capsys.readouterr().err):
                break
    assert "Counting... 25%, 1 sheep, about 0:00:0" in seen
