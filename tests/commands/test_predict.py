"""Models on new cohorts, and stored files in later releases."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gpuga
from gpuga import InputError
from gpuga.genotypes import Resident
from gpuga.ifga.svm.backends import make_svm
from gpuga.prepare.imputation import Imputation
from gpuga.settings import Svm
from gpuga.stats.case_control import CaseControl
from gpuga.stats.folds import cross_validation
from tests.helpers import FORMATS, Sample

FORMAT_1 = Path(__file__).parents[1] / "format_1"
OTHER_STRAND = str.maketrans("ACGT", "TGCA")


def scores(model, data, **settings):
    return gpuga.predict(model, data, **settings).tables["predictions"]["score"].to_numpy()


def swapped(sample):
    calls = np.where(sample.calls < 0, -1, 2 - sample.calls)
    return Sample(
        calls, sample.status, [each[::-1] for each in sample.alleles], sample.ids, sample.positions
    )


def part(sample, people=slice(None), variants=slice(None)):
    pick = lambda values: np.array(values)[variants].tolist()  # noqa: E731
    return Sample(
        sample.calls[people][:, variants],
        sample.status[people],
        *map(pick, (sample.alleles, sample.ids, sample.positions)),
    )


@pytest.fixture(scope="module", params=["terms", "svm"])
def trained(tmp_path_factory, request):
    """A cohort whose file counts some major alleles, its model, and its decision values."""
    sample, truth = Sample.simulated(
        samples=500, variants=60, ld=0.8, missing=0.05, main_effects=1, causal_maf=0.3
    )
    sample.calls[:, ::2] = swapped(sample).calls[:, ::2]
    folder = tmp_path_factory.mktemp("trained")
    cohort = gpuga.read(sample.write(folder, "bed"))
    gpuga.evaluate(
        cohort, truth.markers, predictor=request.param, backend="cpu", out=folder / "run"
    )
    features = Imputation(cohort.calls, cohort.variants).features
    if request.param == "terms":
        terms = json.loads((folder / "run/model.json").read_text())["terms"]
        calls = dict(zip(cohort.variants.ids, features.unpacked(), strict=True))
        effects = [
            np.reshape(each["values"], [3] * len(each["members"]))[
                tuple(map(calls.get, each["members"]))
            ]
            for each in terms["tables"]
        ]
        return sample, folder / "run/model.json", terms["intercept"] + sum(effects)
    loci = sorted(cohort.variants.find(truth.markers))
    fitted = make_svm(Resident(features, "cpu"), Svm()).fit(
        cross_validation(CaseControl(cohort.status), 10, (0, 0)), loci
    )
    return (
        sample,
        folder / "run/model.json",
        fitted.decision_function(features.calls(loci)),
    )


@pytest.mark.parametrize("kind", FORMATS)
def test_predictions_equal_the_fitted_model_in_any_format_order_and_coding(trained, tmp_path, kind):
    sample, model, expected = trained
    for changed in (
        sample,
        swapped(sample),
        part(sample, variants=np.random.default_rng(0).permutation(60)),
    ):
        np.testing.assert_allclose(
            scores(model, changed.write(tmp_path, kind)), expected, atol=1e-9
        )


def test_another_strand_other_ids_and_another_minor_allele(trained, tmp_path):
    sample, model, expected = trained
    turned = Sample(
        sample.calls,
        sample.status,
        ["TC"] * 60,
        [f"new{at}" for at in range(60)],
        chromosomes=["chr1"] * 60,
    )
    result = gpuga.predict(model, turned.write(tmp_path, "bed"))
    np.testing.assert_allclose(result.tables["predictions"]["score"], expected, atol=1e-9)
    assert "are on the other strand" in result.notes[0]
    assert "have another id" in result.notes[0]
    assert "same people" in result.caution
    marker = sample.ids.index(result.markers[0])
    for people in (
        [7],
        *(np.flatnonzero(sample.calls[:, marker] == genotype) for genotype in (0, 2)),
    ):
        for kind in "bed", "ped", "letters":
            np.testing.assert_allclose(
                scores(model, part(sample, people).write(tmp_path, kind)),
                expected[people],
                atol=1e-9,
            )


def test_it_scores_itself_only_with_a_status(trained, tmp_path):
    sample, model, expected = trained
    scored = gpuga.predict(model, sample.write(tmp_path, "csv"), out=tmp_path / "out")
    assert scored.held_out.accuracy == pytest.approx(np.mean((expected >= 0) == sample.status))
    written = pd.read_csv(tmp_path / "out/predictions.tsv", sep="\t")
    assert list(written.columns[:4]) == ["FID", "IID", "score", "prediction"]
    assert written["prediction"].tolist() == (expected >= 0).tolist()
    assert gpuga.predict(model, sample.write(tmp_path, "vcf")).held_out is None
    np.testing.assert_allclose(
        scores(gpuga.load(model.parent), gpuga.read(sample.frame())), expected, atol=1e-9
    )


def test_an_absent_marker_stops_the_run_unless_it_may_be_filled(trained, tmp_path):
    sample, model, expected = trained
    marker = json.loads(model.read_text())["markers"][0]
    path = part(sample, variants=np.array(sample.ids) != marker).write(tmp_path, "bed")
    with pytest.raises(
        InputError, match=f"lacks 1 of the model's 3 markers.*{marker}.*absent=fill"
    ):
        gpuga.predict(model, path)
    assert np.mean((scores(model, path, absent="fill") >= 0) == (expected >= 0)) > 0.85
    clashing = part(sample)
    clashing.alleles[sample.ids.index(marker)] = "AC"
    with pytest.raises(InputError, match=r"alleles are ./. in the model and A/C here"):
        gpuga.predict(model, clashing.write(tmp_path, "bed"))


def palindromic(tmp_path, frequency, others):
    """Return a model of an A/T marker, new people, and their right scores."""
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, [frequency] + [0.3] * others, (600, 1 + others))
    sample = Sample(
        calls, (rng.random(600) < 0.2 + 0.3 * calls[:, 0]).astype(int), ["AT"] + ["AG"] * others
    )
    model = gpuga.evaluate(part(sample, slice(400)).write(tmp_path, "bed"), ["rs1"], backend="cpu")
    new = part(sample, slice(400, None))
    return model, new, scores(model, new.write(tmp_path, "bed"), ambiguous="as_written")


@pytest.mark.parametrize(
    ("frequency", "others"), [(0.15, 0), (0.48, 20)], ids=["by frequency", "by the file's strand"]
)
def test_a_palindromic_site_is_resolved(tmp_path, frequency, others):
    model, new, expected = palindromic(tmp_path, frequency, others)
    assert np.corrcoef(expected, new.status)[0, 1] > 0.2
    for sample in new, swapped(new):
        np.testing.assert_array_equal(scores(model, sample.write(tmp_path, "bed")), expected)
        sample.alleles = [each.translate(OTHER_STRAND) for each in sample.alleles]
        np.testing.assert_array_equal(scores(model, sample.write(tmp_path, "bed")), expected)


@pytest.mark.parametrize("others", [0, 20])
def test_a_palindromic_site_that_cannot_be_resolved_stops_the_run(tmp_path, others):
    model, new, _ = palindromic(tmp_path, 0.48, others)
    new.alleles[1::2] = ["TC"] * (others // 2)
    with pytest.raises(
        InputError, match=r"which allele the input counts at rs1.*ambiguous=as_written"
    ):
        gpuga.predict(model, new.write(tmp_path, "bed"))


def test_frequency_never_overrules_the_strand_in_silence(tmp_path):
    model, new, _ = palindromic(tmp_path, 0.15, 20)
    new.calls[:, 0] = 2 - new.calls[:, 0]
    with pytest.raises(InputError, match="which allele the input counts at rs1"):
        gpuga.predict(model, new.write(tmp_path, "bed"))


def test_a_few_carriers_and_a_missing_marker_are_read_as_written(tmp_path):
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, 0.15, (500, 2))
    sample = Sample(calls, (rng.random(500) < 0.2 + 0.35 * calls[:, 0]).astype(int))
    for kind in "csv", "letters":
        model = gpuga.evaluate(sample.write(tmp_path, kind), ["rs1", "rs2"], backend="cpu")
        everyone, carriers = scores(model, sample.write(tmp_path, kind)), calls[:, 0] == 2
        np.testing.assert_allclose(
            scores(model, part(sample, carriers).write(tmp_path, kind)), everyone[carriers]
        )
        modal = everyone[(calls == [1, 0]).all(axis=1)][:1]
        np.testing.assert_allclose(
            scores(model, Sample([[1, -1]], [0]).write(tmp_path, kind)), modal
        )


def test_a_model_names_no_person(trained):
    assert not any(f'"{person}"' in trained[1].read_text() for person in trained[0].people)


@pytest.mark.parametrize(
    "run",
    ["format_1/search", "format_1/explain", "format_2/status", "format_2/trait", "format_3/trait"],
)
def test_each_format_opens_whole_and_predicts_as_it_did(run, tmp_path):
    folder = FORMAT_1.parent / run
    result = gpuga.load(folder)
    result.save(tmp_path)

    def within(old, new):
        if isinstance(old, dict):
            return all(name in new and within(value, new[name]) for name, value in old.items())
        return (
            len(old) == len(new) and all(map(within, old, new))
            if isinstance(old, list)
            else old == new
        )

    for old in folder.glob("*.json"):
        assert within(json.loads(old.read_text()), json.loads((tmp_path / old.name).read_text()))
    for old in folder.glob("*.tsv"):
        assert old.read_text() == (tmp_path / old.name).read_text()
    expected = pd.read_csv(f"{folder}_scores.txt", header=None)[0]
    np.testing.assert_allclose(scores(folder, folder.parent / "cohort.csv"), expected, atol=1e-6)
    if result.genome:
        table = gpuga.predict(folder, folder.parent / "cohort.csv").tables["predictions"]
        expected = np.loadtxt(f"{folder}_genome_scores.txt")
        np.testing.assert_allclose(table["score_genome"], expected, atol=1e-6)


@pytest.mark.parametrize("name", ["model.json", "result.json"])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda text: text.replace('"format": 1', '"format": 4'),
            "has format 4, and this gpuga reads up to 3. Upgrade",
        ),
        (lambda text: text[:200], "is not a whole gpuga"),
        (lambda text: "[]", "is not a whole gpuga"),
    ],
)
def test_newer_and_damaged_files_are_refused(tmp_path, name, change, message):
    shutil.copytree(FORMAT_1 / "search", tmp_path, dirs_exist_ok=True)
    (tmp_path / name).write_text(change((tmp_path / name).read_text()))
    with pytest.raises(InputError, match=message):
        gpuga.load(tmp_path)


def test_a_model_with_an_index_out_of_range_is_refused(tmp_path):
    model = json.loads((FORMAT_1 / "search/model.json").read_text())
    model["filling"][0]["variants"][1] = 10**6
    (tmp_path / "model.json").write_text(json.dumps(model))
    with pytest.raises(InputError, match="do not fit together"):
        gpuga.predict(tmp_path, FORMAT_1 / "cohort.csv")


def test_a_column_in_other_units_stops_or_cautions():
    rng = np.random.default_rng(0)
    frame = Sample.random(300, 3).frame().assign(glucose=rng.normal(100, 25, 300))
    model = gpuga.evaluate(
        frame.assign(height=(height := rng.normal(170, 9, 300))),
        ["rs1"],
        include=["height", "glucose"],
    )

    def caution(people=300, **columns):
        return gpuga.predict(model, frame.assign(**columns)[:people]).caution or ""

    assert "range in training" not in caution(height=height + 5)
    with pytest.raises(gpuga.InputError, match="height lies far outside its range in training"):
        caution(height=height / 100)
    assert "values of height lie far outside" in caution(1, height=height / 100)
    assert "values of glucose lie far outside" in caution(
        height=height, glucose=frame["glucose"] / 18
    )
    explained = gpuga.explain(frame)
    assert "range in training" not in gpuga.predict(explained, frame).caution
    assert "of glucose" in gpuga.predict(explained, frame.assign(glucose=5.5)).caution
