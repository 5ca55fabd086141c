"""Several traits in one `scan` or `search`."""

import numpy as np
import pandas as pd
import pytest

import gpuga
from gpuga.commands.traits import folder_names
from gpuga.prepare import traits as sharing
from gpuga.report.scan import ScanReport
from tests.helpers import Sample, findings, run

ODD = "../<b>YPD:15C, wet"
SINGLES = {"scan": {"top": 0}, "backend": "cpu"}


@pytest.fixture
def study(tmp_path):
    """rs1 acts on `height`, and its near copy rs2 on the odd trait. rs5 acts on `ill`."""
    rng, sample = np.random.default_rng(1), Sample.random(400, 12, missing=0.01)
    sample.calls[50:, 1] = sample.calls[50:, 0]
    calls = sample.calls.clip(0)
    table = pd.DataFrame({"IID": sample.people, "sex": rng.integers(1, 3, 400)})
    table["height"] = np.where(rng.random(400) < 0.2, np.nan, rng.normal(calls[:, 0]))
    table[ODD], table["age"] = rng.normal(calls[:, 1]), rng.normal(50, 5, 400)
    table["broken"], table["ill"] = (
        rng.choice([*"abc"], 400),
        rng.binomial(1, 0.2 + 0.3 * calls[:, 4]),
    )
    table.to_csv(tmp_path / "traits.csv", index=False)
    return sample.write(tmp_path, "bed"), tmp_path / "traits.csv"


def test_each_trait_is_as_it_is_alone(study):
    bed, file = study
    settings = SINGLES | {"covariates": {"columns": ["age"]}}
    report = gpuga.scan(bed, pheno={"file": file, "column": "all"}, **settings)
    assert (list(report), list(report.failed)) == (["height", ODD, "ill"], ["broken"])
    for trait, result in report.items():
        alone = gpuga.scan(bed, pheno={"file": file, "column": trait}, **settings)
        assert (findings(result), result.notes) == (findings(alone), alone.notes)
    traits, found = report.tables["traits"].set_index("trait"), report.tables["findings"]
    assert traits.people["height"] == pd.read_csv(file).height.count()
    assert traits.shared_loci.dropna().to_dict() == {"height": 1, ODD: 1, "ill": 0}
    assert found.groupby("trait", sort=False).members.first().tolist() == ["rs1", "rs2", "rs5"]
    assert found.threshold_all_traits.tolist() == pytest.approx(found.threshold / 3)


def test_a_run_resumes_and_names_stay_text(study, tmp_path, capsys, monkeypatch):
    bed, file = study
    out, write, written = tmp_path / "runs" / "all", ScanReport.write, []
    words = f"input={bed}", f"pheno.file={file}", f"pheno.column=[height,broken,'{ODD}']"
    words = "scan", *words, "scan.top=0", "backend=cpu", f"out={out}"

    def interrupted_once(result, folder):
        written.append(result.data.trait)
        if len(written) == 2:
            raise KeyboardInterrupt
        return write(result, folder)

    monkeypatch.setattr(ScanReport, "write", interrupted_once)
    assert run(capsys, *words)[0] == 130
    status, printed, _ = run(capsys, *words)
    assert (status, written) == (1, ["height", ODD, ODD])
    assert "broken failed: column broken" in printed
    traits = pd.read_csv(out / "traits.tsv", sep="\t", index_col="trait")
    assert gpuga.load(out / traits.folder[ODD]).data.trait == ODD
    assert [each.name for each in out.parent.iterdir()] == ["all"]
    page = (out / "report.html").read_text()
    assert "<b>" not in page
    assert f'{traits.folder[ODD]}/report.html">../&lt;b&gt;YPD:15C, wet</a>' in page
    assert "holds a different run" in run(capsys, *words, "seed=1")[2]


def test_a_search_compares_what_was_held_out(study):
    bed, file = study
    settings = {"terms": {"ifga": False, "max_order": 1}, "backend": "cpu"}
    settings["validation"] = {"outer_folds": 2, "baselines": False}
    report = gpuga.search(bed, pheno={"file": file, "column": ["ill", "age"]}, **settings)
    traits = report.tables["traits"]
    assert traits.held_out.tolist() == [each.held_out.value for each in report.values()]
    assert (traits.signal.tolist(), traits.loci.tolist()) == ([1, 0], [1, 0])


def test_traits_without_findings_and_a_column_named_all():
    frame = Sample.random(200).frame().drop(columns="status")
    frame["weight"] = np.random.default_rng(0).normal(size=200)
    report = gpuga.scan(frame, pheno={"column": "all"}, **SINGLES)
    assert "There are 0 loci" in repr(report)
    frame["ALL"] = np.where(np.arange(200) % 2, "case", "control")
    assert gpuga.scan(frame, pheno={"column": "all"}, **SINGLES).data.cases == 100


@pytest.mark.parametrize(
    ("verb", "column", "message"),
    [
        ("scan", ["height", "hieght"], "names hieght, but"),
        ("scan", [], "empty list"),
        ("scan", ["broken"], "No trait could be analysed. broken: "),
        ("read", ["height"], "Only search and scan"),
    ],
)
def test_refusals(study, verb, column, message):
    with pytest.raises(gpuga.GpugaError, match=message):
        getattr(gpuga, verb)(study[0], pheno={"file": study[1], "column": column})


def test_folders_never_clash():
    traits = ["bmi", "a b", "a:b", "a_b", "LDL", "ldl", "..", "", "checkpoints", "traits.tsv", "é"]
    names = folder_names(traits)
    assert names[0] == "bmi"
    assert len({*map(str.lower, names), "checkpoints", "traits.tsv", "..", ""}) == len(traits) + 4


def test_traits_in_processes_of_their_own_are_the_same_and_their_folder_opens(study, tmp_path):
    bed, file = study
    table = pd.read_csv(file)
    table.assign(twice=2 * table.height, older=table.age + 1).to_csv(file, index=False)
    settings = SINGLES | {"pheno": {"file": file, "column": "all"}}
    in_turn = gpuga.scan(bed, **settings, threads=1)
    gpuga.scan(bed, **settings, threads=2, out=tmp_path / "all")
    at_once = gpuga.load(tmp_path / "all")
    assert [each.provenance.settings["threads"] for each in at_once.values()] == [2, 1, 1, 1, 1, 1]
    assert {name: each.findings for name, each in at_once.items()} == {
        name: each.findings for name, each in in_turn.items()
    }
    assert str(at_once) == str(in_turn)
    assert {each.stem for each in (tmp_path / "all/plots").iterdir()} == {"traits", "shared"}


def test_traits_of_the_same_people_are_prepared_once_and_lose_nothing(tmp_path, monkeypatch):
    rng, sample = np.random.default_rng(2), Sample.random(300, 250, missing=0.02)
    values = rng.normal(sample.calls[:, :3].clip(0), 0.7)
    values[0, 2] = np.nan
    table = pd.DataFrame(values, sample.people, [*"abc"])
    table.to_csv(file := tmp_path / "traits.csv", index_label="IID")
    bed, prepared, prepare = sample.write(tmp_path, "bed"), [], sharing.prepare_study
    monkeypatch.setattr(sharing, "prepare_study", lambda *a: prepared.append(a) or prepare(*a))
    report = gpuga.scan(bed, pheno={"file": file, "column": "all"}, **SINGLES)
    assert len(prepared) == 2
    for trait, result in report.items():
        alone = gpuga.scan(bed, pheno={"file": file, "column": trait}, **SINGLES)
        assert result.tables["variants"].equals(alone.tables["variants"])
        assert (result.heritability, result.notes) == (alone.heritability, alone.notes)
