"""The Python API and the scikit-learn estimators."""

import doctest
import importlib
import inspect
import pickle
import pydoc
import re
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import gpuga
from gpuga import BoostModeSVC, InputError, MarkerSelector, SubgroupSVC, estimators
from gpuga.cli.verbs import VERBS
from gpuga.schema import build
from gpuga.settings import Reading, Searching
from tests.helpers import QUICK, Sample, findings

SAMPLE = Sample.random(100, 5, missing=0)


@pytest.mark.parametrize(
    "module", ["estimators.searches", "estimators.svms", "commands.score_sets", "commands.simulate"]
)
def test_docstring_examples(module):
    failed, tried = doctest.testmod(importlib.import_module(f"gpuga.{module}"))
    assert (failed, tried > 0) == (0, True)


@pytest.mark.parametrize("verb", sorted([*VERBS.keys() - {"doctor"}, "read"]))
def test_a_function_shows_each_of_its_settings_with_its_default(verb):
    shown = inspect.signature(getattr(gpuga, verb)).parameters
    schema = VERBS[verb].schema if verb in VERBS else Reading
    assert shown.keys() - {"data", "more"} == {each.name for each in fields(schema)} - {"input"}
    for name, parameter in shown.items():
        assert parameter.default in (parameter.empty, None, (), getattr(schema, name, None))


def test_a_function_can_be_helped_with_and_pickled():
    text = pydoc.render_doc(gpuga.predict, renderer=pydoc.plaintext)
    assert re.search(
        r"predict\(\s*model=None,\s*data=None,\s*\*,.* absent: str = 'stop'", text, re.S
    )
    assert pickle.loads(pickle.dumps(gpuga.predict)) is gpuga.predict
    with pytest.raises(gpuga.SettingsError, match="no setting named model"):
        gpuga.scan("cohort.bed", model=gpuga.evaluate(SAMPLE.frame(), ["rs1"]))


def test_people_without_a_status_are_read_predicted_and_labelled_later(tmp_path):
    model = gpuga.evaluate(SAMPLE.write(tmp_path, "bed"), ["rs1", "rs2"])
    genotypes = gpuga.read(SAMPLE.write(tmp_path, "vcf"))
    assert repr(genotypes) == "<Genotypes: 100 people, 5 variants>"
    np.testing.assert_array_equal(genotypes.genotypes(), SAMPLE.calls)
    ours, expected = (gpuga.predict(model, data) for data in (genotypes, tmp_path / "cohort.bed"))
    assert ours.tables["predictions"].equals(expected.tables["predictions"])
    assert (ours.held_out, ours.loci) == (None, None)
    with pytest.raises(InputError, match="no column that is named like a status"):
        gpuga.search(genotypes)
    later = gpuga.evaluate(genotypes, ["rs1", "rs2"], pheno={"file": tmp_path / "cohort.fam"})
    assert later.held_out == model.held_out


def test_score_sets():
    sets = [[0], (4, 1), np.array([1, 4]), range(5)]
    counts = gpuga.score_sets(SAMPLE.calls, SAMPLE.status, sets, backend="cpu", seed=0, threads=1)
    assert counts.dtype.kind == "i"
    assert (counts.reshape(-1, 2).sum(axis=1) == 50).all()
    np.testing.assert_array_equal(counts[1], counts[2])
    np.testing.assert_array_equal(
        counts,
        gpuga.score_sets(pd.DataFrame(SAMPLE.calls), SAMPLE.status > 0, iter(sets), backend="cpu"),
    )
    np.testing.assert_allclose(
        counts, gpuga.score_sets(SAMPLE.calls, SAMPLE.status, sets, backend="reference"), atol=1
    )
    assert (counts != gpuga.score_sets(SAMPLE.calls, SAMPLE.status, sets, seed=1)).any()
    assert gpuga.score_sets(SAMPLE.calls, SAMPLE.status, []).shape == (0, 4)
    weighted = gpuga.score_sets(SAMPLE.calls, SAMPLE.status, sets, weights=np.arange(100) % 4 / 2)
    np.testing.assert_allclose(weighted.sum(axis=1), 75)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"genotypes": SAMPLE.calls + np.eye(100, 5, -7) * 0.5}, r"genotypes\[7, 0\] is \d\.5"),
        ({"genotypes": SAMPLE.calls[:, 0]}, r"received shape \(100,\)"),
        ({"genotypes": np.full((100, 5), "AG")}, "matrix of 0, 1 and 2"),
        ({"status": SAMPLE.status + 1}, r"status\[1\] is 2"),
        ({"status": SAMPLE.status[1:]}, "each of the 100 people"),
        ({"status": 0 * SAMPLE.status}, "0 cases and 100 controls"),
        ({"status": np.arange(100) < 9}, "at least 10 cases"),
        ({"marker_sets": [[5]]}, "from 0 to 4"),
        ({"marker_sets": [[-1]]}, "from 0 to 4"),
        ({"marker_sets": [[0.5]]}, "column indices"),
        ({"marker_sets": [0, 1]}, "sequences of column indices"),
        ({"marker_sets": [[0], []]}, r"marker_sets\[1\] has 0 markers"),
        ({"marker_sets": [[0, 1, 0]]}, "repeats a column"),
    ],
)
def test_score_sets_refuses_bad_input(change, message):
    with pytest.raises(InputError, match=message):
        gpuga.score_sets(
            **{"genotypes": SAMPLE.calls, "status": SAMPLE.status, "marker_sets": [[0]]} | change
        )


def test_calls_are_silent_and_results_round_trip(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cohort = gpuga.simulate(samples=200, variants=20, missing=0.05).cohort
    calls, result = cohort.genotypes(), gpuga.search(cohort, **QUICK)
    assert (capfd.readouterr(), list(tmp_path.iterdir())) == (("", ""), [])
    np.testing.assert_array_equal(cohort.genotypes(), calls)
    for _ in range(2):
        loaded = gpuga.load(result.save("saved") / "result.json")
    assert (loaded.to_dict(), loaded.model, str(loaded)) == (
        result.to_dict(),
        result.model,
        str(result),
    )
    pd.testing.assert_frame_equal(
        loaded.tables["variants"], result.tables["variants"], check_dtype=False, rtol=1e-6
    )
    assert findings(pickle.loads(pickle.dumps(result))) == findings(result)
    with pytest.raises(gpuga.OutputError, match="never overwritten"):
        gpuga.search(cohort, **QUICK, seed=1).save("saved")


def test_settings_are_checked():
    cohort = gpuga.from_arrays(SAMPLE.calls, SAMPLE.status)
    for settings, message in [
        ({"ga": {"maxsize": 5}}, "Did you mean ga.max_size"),
        ({"seed": 1.5}, "seed takes an integer"),
        ({"ga": {"seeds": 1}}, "true or false"),
        ({"qc": {"maf": 0.1}}, "qc cannot change a cohort that is already read"),
    ]:
        with pytest.raises(gpuga.SettingsError, match=message):
            gpuga.search(cohort, **settings)


@pytest.mark.parametrize(
    ("given", "predictor", "max_markers", "scanned"),
    [
        ({}, "terms", 100, [2, 3]),
        ({"svm.C": 1}, "svm", 100, [2, 3]),
        ({"svm.C": 1, "predictor": "terms"}, "terms", 100, [2, 3]),
        ({"ga.max_size": 2}, "terms", 2, [2]),
        ({"ga.max_size": 1, "svm.C": 1}, "svm", 1, []),
        ({"ga.max_size": 5, "terms.max_markers": 9}, "terms", 9, [2, 3]),
        ({"ga.seeds": False}, "terms", 100, []),
        ({"preset": "paper_crohn"}, "svm", 100, []),
    ],
)
def test_what_follows_from_a_setting_is_resolved_as_it_is_read(
    given, predictor, max_markers, scanned
):
    settings = build(Searching, given)
    assert (settings.predictor, settings.terms.max_markers) == (predictor, max_markers)
    assert settings.scanned_orders == scanned


def test_estimators_in_a_pipeline_with_frames_gaps_and_words():
    sample, truth = Sample.simulated(
        samples=400, variants=15, heritability=0.6, missing=0.03, case_fraction=0.35, seed=1
    )
    frame, labels = sample.frame()[sample.ids], np.where(sample.status, "ill", "well")
    selector = MarkerSelector(max_size=3, population=40, patience=3, folds=4, random_state=0)
    pipeline = make_pipeline(selector, BoostModeSVC(random_state=0))
    families = np.arange(400) // 2
    scores = cross_val_score(
        pipeline,
        frame,
        labels,
        groups=families,
        cv=GroupKFold(3),
        params={"markerselector__groups": families},
    )
    assert scores.min() > 0.75
    grid = GridSearchCV(
        pipeline.set_output(transform="pandas"), {"boostmodesvc__gamma": [0.01, 0.5]}, cv=2
    ).fit(frame, labels)
    assert grid.best_params_ == {"boostmodesvc__gamma": 0.5}
    assert sorted(grid.best_estimator_[1].feature_names_in_) == truth.markers
    np.testing.assert_array_equal(
        clone(grid.best_estimator_).fit(frame, labels).decision_function(frame),
        grid.decision_function(frame),
    )


@pytest.mark.parametrize(
    ("given", "predictor"),
    [
        ({}, "terms"),
        ({"gamma": 0.5}, "svm"),
        ({"gamma": 2}, "svm"),
        ({"C": 1.0}, "svm"),
        ({"gamma": 2, "predictor": "terms"}, "terms"),
    ],
)
def test_a_grid_over_gamma_or_c_stays_with_one_predictor(given, predictor):
    selector = MarkerSelector(population=6, patience=1, folds=2, random_state=0, **given)
    result = selector.fit(SAMPLE.calls, SAMPLE.status).result_
    assert result.provenance.settings["predictor"] == predictor
    assert selector.predictor_ == predictor


def test_subgroup_svc_takes_mixed_columns():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "dose": rng.normal(size=600),
            "diet": rng.choice(["a", "b", None], 600),
            "ward": rng.integers(3, size=600),
        }
    )
    labels = (frame["ward"] == 1) | (frame["dose"] > 1.5)
    plain, told = (
        cross_val_score(SubgroupSVC(categories=names), frame, labels).mean()
        for names in (None, ["ward"])
    )
    assert told > 0.9 > plain
    model = SubgroupSVC(use_subgroups=True).fit(frame, labels)
    assert model.score(frame, labels) > 0.85
    assert len(set(model.apply(frame))) > 2


NOT_GENOTYPES = "the check's data are real numbers, and input must be genotypes"
COPIES = "a weight of 2 is not two people: the reference and the over-sampling count people"


def failures(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert sum(each["status"] == "passed" for each in results) > 10
    return {each["check_name"]: each["exception"] for each in results if each["status"] == "failed"}


GENOTYPE_ESTIMATORS = [
    BoostModeSVC(backend="cpu"),
    MarkerSelector(backend="cpu", population=6, patience=1, folds=2),
    gpuga.TermClassifier(backend="cpu", max_order=1),
    gpuga.TermRegressor(backend="cpu", max_order=1),
]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("estimator", GENOTYPE_ESTIMATORS, ids=lambda each: type(each).__name__)
def test_check_estimator_fails_only_for_want_of_genotypes(estimator):
    for name, error in failures(estimator).items():
        causes = f"{error} {error.__cause__} {error.__context__}"
        assert "expected 0, 1 or 2" in causes or "takes up to 20 markers" in causes, (
            f"{name} does not fail because {NOT_GENOTYPES}: {error!r}"
        )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "expected"),
    [
        (
            GENOTYPE_ESTIMATORS[0],
            {"check_sample_weight_equivalence_on_dense_data": "30 columns are too many"},
        ),
        (GENOTYPE_ESTIMATORS[1], {}),
        (GENOTYPE_ESTIMATORS[2], {}),
        (GENOTYPE_ESTIMATORS[3], {"check_regressors_train": "three levels cannot fit its line"}),
        (SubgroupSVC(), {"check_sample_weight_equivalence_on_dense_data": COPIES}),
    ],
    ids=["BoostModeSVC", "MarkerSelector", "TermClassifier", "TermRegressor", "SubgroupSVC"],
)
def test_check_estimator_passes_once_its_numbers_are_made_genotypes(
    estimator, expected, monkeypatch
):
    def as_genotypes(values):
        folded = np.floor(abs(np.nan_to_num(values, posinf=0, neginf=0)) * 7) % 3
        calls = np.where(abs(values) < 2, np.digitize(values, [-0.4, 0.4]), folded)
        return np.where(
            np.isnan(values), np.nan, np.where((values > 0) & (values < 0.4), folded, calls)
        )

    plain_from_arrays = estimators.searches.from_arrays
    monkeypatch.setattr(estimators.searches, "as_matrix", as_genotypes)
    monkeypatch.setattr(estimators.svms, "as_matrix", as_genotypes)
    monkeypatch.setattr(
        estimators.searches,
        "from_arrays",
        lambda values, *more, **named: plain_from_arrays(as_genotypes(values), *more, **named),
    )
    assert failures(estimator).keys() == expected.keys()
