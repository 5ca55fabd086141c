"""The reference-difference SVM and its subgroups."""

import numpy as np
import pandas as pd
import pytest

import gpuga
from gpuga import InputError
from tests.helpers import QUICK, Sample


def measurements(people, count, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(people, count)), columns=list("abcdefghij"[:count])), rng


def by_marker(result):
    return {each.marker: each for each in result.contributions}


@pytest.fixture
def records():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "patient": [f"P{at:03}" for at in range(400)],
            "visit_no": rng.permutation(4000)[:400],
            "rs1": rng.choice(["AA", "AG", "GG"], 400, p=[0.1, 0.35, 0.55]),
            "D5S1": rng.choice(
                ["12/14", "14/12", "12/12", "16/18", "0/0"], 400, p=[0.3, 0.3, 0.2, 0.15, 0.05]
            ),
            "haplotype": rng.choice(["H1", "H2", "H3"], 400, p=[0.6, 0.3, 0.1]),
            "pressure": rng.normal(130, 15, 400).round(1),
            "ward": rng.choice([3, 7, 9], 400, p=[0.2, 0.6, 0.2]),
            "diet": rng.choice(["Mixed", "mixed", "Vegan", "NA"], 400, p=[0.4, 0.3, 0.25, 0.05]),
            "rarely": np.where(np.arange(400) < 9, np.arange(400), np.nan),
        }
    )
    risk = (frame["pressure"] - 130) / 10 + (frame["ward"] == 9) + frame["rs1"].str.count("A") - 1
    return frame.assign(status=(rng.logistic(size=400) < risk).astype(int))


KINDS = {"kinds": {"category": ["ward"], "alleles": ["haplotype"]}}


def test_each_kind_is_scored_by_its_difference_from_the_controls(records):
    result = gpuga.explain(records, **KINDS)
    scores, controls = result.tables["scores"], records.query("status == 0")["pressure"]
    assert result.markers == ["rs1", "D5S1", "haplotype", "pressure", "ward", "diet"]
    assert "Dropped: visit_no (an id or row number), rarely (nearly empty)." in result.notes
    assert result.tables["reference"]["reference"].tolist() == [
        "GG",
        "12/14",
        "H1",
        f"{controls.median():g}",
        "7",
        "Mixed"
        if records["diet"].str.lower().eq("mixed").idxmax() == records["diet"].eq("Mixed").idxmax()
        else "mixed",
    ]
    assert scores["IID"].tolist() == records["patient"].tolist()
    assert scores["rs1"].tolist() == records["rs1"].str.count("A").tolist()
    assert (
        scores["D5S1"].tolist() == records["D5S1"].map({"12/12": 1, "16/18": 2}).fillna(0).tolist()
    )
    assert scores["haplotype"].tolist() == (records["haplotype"] != "H1").tolist()
    assert scores["ward=9"].tolist() == (records["ward"] == 9).tolist()
    assert scores["diet=Vegan"].tolist() == (records["diet"] == "Vegan").tolist()
    spread = (controls.quantile(0.75) - controls.quantile(0.25)) / 1.349
    np.testing.assert_allclose(
        scores["pressure"], (records["pressure"] - controls.median()) / spread
    )
    each = result.tables["contributions"]
    np.testing.assert_allclose(
        each[result.markers].sum(axis=1) + result.model.explainer.hyperplanes[""][-1],
        each["decision"],
    )
    top = result.subgroups[0]
    members = records[each["subgroup"] == top.name]
    assert (top.size, top.case_fraction) == (len(members), members["status"].mean())
    assert (top.ranges["pressure"].low, top.ranges["pressure"].high) == (
        members["pressure"].min() // 10 * 10,
        -(-members["pressure"].max() // 10) * 10,
    )
    assert "higher pressure" in top.description


def test_a_reference_file_and_a_table_of_scores(records, tmp_path):
    records.assign(pressure=np.linspace(100, 120, 400), rs1="AG").drop(columns="status").to_csv(
        tmp_path / "healthy.csv", index=False
    )
    (tmp_path / "scores.csv").write_text(
        "Marker,Value,Score\nward,3,0\nward,7,0.5\nward,9.0,4\nrs1,GG,0\nrs1,GA,1\nrs1,AA,1\n"
    )
    result = gpuga.explain(
        records, **KINDS, reference=tmp_path / "healthy.csv", scores=tmp_path / "scores.csv"
    )
    assert (by_marker(result)["pressure"].reference, by_marker(result)["rs1"].reference) == (
        "110",
        "AG",
    )
    assert (
        result.tables["scores"]["ward"].tolist()
        == records["ward"].map({3: 0, 7: 0.5, 9: 4}).tolist()
    )
    assert result.tables["scores"]["rs1"].tolist() == (records["rs1"] != "GG").tolist()
    (tmp_path / "scores.csv").write_text("marker,value,score\nward,3,0\n")
    with pytest.raises(InputError, match="gives ward no score for '7'"):
        gpuga.explain(records, **KINDS, scores=tmp_path / "scores.csv")


def test_predict_gives_the_fitted_values_subgroups_and_contributions(records, tmp_path):
    fitted = gpuga.explain(records, **KINDS, out=tmp_path / "run").tables["contributions"]
    for people in slice(None), slice(5, 6):
        records[people].drop(columns="status").iloc[:, ::-1].to_csv(
            tmp_path / "new.csv", index=False
        )
        predicted = gpuga.predict(tmp_path / "run", tmp_path / "new.csv").tables["predictions"]
        np.testing.assert_allclose(predicted["score"], fitted["decision"][people])
        assert predicted["subgroup"].tolist() == fitted["subgroup"][people].tolist()
    assert predicted["leading_contributions"][0].startswith(
        fitted.iloc[5, 4:].astype(float).abs().idxmax()
    )
    with pytest.raises(InputError, match="no column pressure"):
        gpuga.predict(tmp_path / "run", records.drop(columns="pressure"))


def test_a_stray_word_among_numbers_is_an_error(records):
    records["pressure"] = records["pressure"].astype(object).mask(records.index == 3, "12O")
    with pytest.raises(InputError, match="pressure holds numbers, but person 4 has '12O'"):
        gpuga.explain(records)


def test_contributions_recover_weight_times_spread():
    frame, rng = measurements(6000, 5)
    spreads, weights = np.array([100, 0.01, 3, 1, 7]), np.array([-0.012, 90, -0.2, 0.3, 0])
    frame = frame * spreads + 50
    result = gpuga.explain(
        frame.assign(status=(rng.logistic(size=6000) < (frame - 50) @ weights).astype(int))
    )
    assert [each.marker for each in result.contributions] == list("abcde")
    found = np.array([each.contribution for each in result.contributions])
    np.testing.assert_allclose(found / found[0], weights * spreads / -1.2, atol=0.06)
    assert found[0] < 0
    assert all(0 < each.spread < 0.02 for each in result.contributions)
    assert (result.signal, result.separable, result.hidden_interactions) == (True, False, [])


def test_the_hard_margin_equals_the_hand_computed_one():
    # The nearest points are (0, 0) and (1, 1), so the plane is x + y = 1, with weights (1, 1).
    points = [(0, 0, 0)] * 12 + [(1, 1, 1), (2, 1, 1), (1, 2, 1), (2, 2, 1)] * 3
    result = gpuga.explain(
        pd.DataFrame(points, columns=["rs1", "rs2", "status"]),
        svm={"margin": "hard"},
        validation={"folds": 3},
    )
    np.testing.assert_allclose(result.model.explainer.hyperplanes[""], [1, 1, -1], atol=1e-4)
    assert result.separable


def test_subgroups_recover_two_subtypes_and_beat_the_hyperplane():
    frame, rng = measurements(3000, 4)
    subtype = rng.choice(3, 3000, p=[0.5, 0.3, 0.2])
    frame["a"] += np.array([0, 4, -4])[subtype]
    result = gpuga.explain(frame.assign(status=np.sign(subtype)))
    assert result.subgroups_held_out.ci[0] > max(0.85, result.held_out.ci[1])
    names = result.tables["contributions"]["subgroup"]
    homes = [names[subtype == kind].mode()[0] for kind in (1, 2)]
    labels = {each.name: each.label for each in result.subgroups}
    assert homes[0] != homes[1]
    assert [labels[home] for home in homes] == ["case", "case"]
    assert all(
        (names[subtype == kind] == home).mean() > 0.8
        for kind, home in zip((1, 2), homes, strict=True)
    )


def test_high_risk_subgroups_are_found_among_few_cases():
    frame, rng = measurements(4000, 4)
    status = (rng.logistic(size=4000) < 2 * frame["a"] - 3.7).astype(int)
    assert status.mean() == pytest.approx(0.08, abs=0.01)
    top = gpuga.explain(frame.assign(status=status)).subgroups[0]
    assert (top.label, top.case_fraction < 0.5) == ("case", True)
    assert top.held_out_purity > 0.75


def test_shuffled_labels_show_that_training_purity_is_chance():
    frame, rng = measurements(500, 10)
    result = gpuga.explain(
        frame.assign(status=rng.integers(2, size=500)), subgroups={"min_size": 8, "max_depth": 6}
    )
    known = [each for each in result.subgroups if each.held_out_purity is not None]
    sizes = [each.size for each in known]
    assert result.signal is False
    assert np.average([each.purity for each in known], weights=sizes) > 0.7
    assert np.average([each.held_out_purity for each in known], weights=sizes) < 0.6


@pytest.mark.parametrize("margin", ["soft", "hard"])
def test_identical_rows_with_opposite_labels_terminate(margin):
    frame = pd.DataFrame({"a": np.repeat([1.5, 2.5, 7.5], 40), "status": np.tile([0, 1], 60)})
    result = gpuga.explain(
        frame, svm={"margin": margin}, subgroups={"purity": 1, "min_size": 1, "max_depth": 20}
    )
    assert {each.label for each in result.subgroups} == {"mixed"}
    assert sum(each.size for each in result.subgroups) == 120


@pytest.mark.parametrize("order", [2, 3])
def test_a_searchs_markers_are_marked_optimistic_and_their_interaction_is_named(tmp_path, order):
    made = gpuga.simulate(samples=800, variants=30, order=order, heritability=0.4, out=tmp_path)
    searched = gpuga.search(made.bed, **QUICK, out=tmp_path / "search")
    clinic = pd.DataFrame(
        {"IID": made.cohort.samples.iids, "dose": np.random.default_rng(0).normal(size=800)}
    )
    clinic[::-1].to_csv(tmp_path / "clinic.csv", index=False)
    result = gpuga.explain(
        made.bed, model=tmp_path / "search/model.json", clinical=tmp_path / "clinic.csv"
    )
    assert result.markers == [*searched.markers, "dose"]
    assert "same people" in result.caution
    assert f"{searched.held_out.balanced_accuracy:.3f}" in result.caution
    assert result.hidden_interactions == [searched.markers]
    assert "matter jointly" in str(result)
    again = gpuga.predict(result, made.bed, clinical=tmp_path / "clinic.csv").tables["predictions"]
    np.testing.assert_allclose(again["score"], result.tables["contributions"]["decision"])


def test_a_whole_chip_needs_a_marker_list(tmp_path):
    path = Sample.random(40, 1200).write(tmp_path, "bed")
    with pytest.raises(gpuga.SettingsError, match=r"has 1,200\. Name a few with markers="):
        gpuga.explain(path)
    assert gpuga.explain(path, markers=["rs9", "rs2"]).markers == ["rs9", "rs2"]


def test_covariates_and_families_are_respected():
    frame, rng = measurements(600, 3)
    frame["site"] = rng.choice(["north", "south"], 600)
    frame["a"] += 2 * (frame["site"] == "north")
    frame["status"] = (rng.random(600) < np.where(frame["site"] == "north", 0.8, 0.2)).astype(int)
    assert gpuga.explain(frame).signal
    adjusted = gpuga.explain(
        frame.assign(family=np.arange(600) // 2), covariates={"columns": ["site"]}
    )
    assert (adjusted.signal, adjusted.markers, adjusted.data.families) == (False, list("abc"), 300)


def test_cleveland_and_asthma(data):
    result = gpuga.explain(data / "cleveland/cleveland.csv", pheno={"column": "num", "control": 0})
    assert (result.data.cases, len(result.markers)) == (139, 13)
    assert result.held_out.balanced_accuracy >= 0.80
    mixed = gpuga.explain(data / "asthma/asthma.csv")
    kinds = [each.kind for each in mixed.contributions]
    assert " ".join(mixed.notes).count("its missingness differs by status") == 3
    assert [kinds.count(kind) for kind in ("snp", "category", "measurement")] == [48, 2, 3]


def test_a_first_column_of_distinct_whole_numbers_is_still_a_marker():
    frame, rng = measurements(100, 2)
    frame.insert(0, "income", rng.permutation(90_000)[:100])
    assert gpuga.explain(frame.assign(status=frame["a"] > 0)).markers == ["income", "a", "b"]
