"""Which columns are genotypes, and that the status is never anything else."""

import numpy as np
import pandas as pd
import pytest

import gpuga
from gpuga import InputError
from tests.helpers import Sample

SAMPLE = Sample.random(80, 6)
FRAME = SAMPLE.frame()
START = FRAME[["id", "status"]]
LETTERS = START.join(
    pd.DataFrame([list(map("".join, row)) for row in SAMPLE.pairs()], columns=SAMPLE.ids)
)


def assert_true_calls(cohort):
    np.testing.assert_array_equal(cohort.genotypes(), SAMPLE.calls)


@pytest.mark.parametrize("frame", [FRAME, LETTERS], ids=["counts", "letters"])
@pytest.mark.parametrize("name", ["AGER_rs2070600", "AGER", "SMOK2A", "age_rs12", "1:1000"])
def test_a_marker_named_like_a_covariate_is_read(frame, name):
    assert_true_calls(gpuga.read(frame.rename(columns={"rs3": name})))


@pytest.mark.parametrize("alleles", [{}, {"A": "1", "G": "2"}, {"A": "1", "G": "3"}], ids=str)
@pytest.mark.parametrize(
    "pattern",
    [
        "{0}_1 {0}_2",
        "{0}.1 {0}.2",
        "{0} {0}.1",
        "{0} {0}",
        "{0}a {0}b",
        "{0}_A {0}_B",
        "{0} ",
        "{0}.x {0}.y",
        "{0}-Allele1 {0}-Allele2",
        "{0}(1) {0}(2)",
    ],
)
def test_two_allele_columns_are_one_variant(pattern, alleles):
    names = [name for marker in SAMPLE.ids for name in pattern.format(marker).split(" ")]
    cells = pd.DataFrame(np.reshape(SAMPLE.pairs(), (80, -1))).replace(alleles)
    cohort = gpuga.read(
        pd.concat([START, cells.set_axis(names, axis=1), pd.Series([""] * 80, name="")], axis=1)
    )
    assert cohort.variants.ids.tolist() == SAMPLE.ids
    assert_true_calls(cohort)


def test_counts_and_measurements_with_such_suffixes_are_not_paired():
    names = ["IL4_1", "IL4_2", "TNF_1", "TNF_2", "IGR13a_1", "IGR13a_2"]
    frame = FRAME.set_axis(["id", "status", *names], axis=1)
    rng = np.random.default_rng(0)
    lipids = {"Apo_A1": rng.integers(100, 180, 80), "Apo_A2": rng.integers(25, 50, 80)}
    assert_true_calls(gpuga.read(frame.assign(**lipids)))


def test_forms_may_be_mixed():
    assert_true_calls(gpuga.read(LETTERS.assign(rs2=FRAME["rs2"])))
    assert_true_calls(gpuga.read(FRAME.assign(rs2=LETTERS["rs2"])))


def test_halves_are_three_genotypes():
    assert_true_calls(gpuga.read(START.join(FRAME[SAMPLE.ids] / 2)))
    with pytest.raises(InputError, match=r"column rs2.*coded 0, 0\.5 and 1"):
        gpuga.read(FRAME.assign(rs2=FRAME["rs2"] / 2))


@pytest.mark.parametrize(
    ("frame", "code"), [(FRAME, "-1"), (FRAME, "9"), (LETTERS, "Undetermined")]
)
@pytest.mark.parametrize("name", ["rs3", "MTHFR", "chr1:2000"])
def test_a_column_of_mostly_genotypes_is_read_or_named(frame, code, name):
    frame = frame.astype(object).rename(columns={"rs3": name})
    frame.loc[:24, name] = code
    with pytest.raises(InputError, match=rf"column {name}: '{code}'.*table\.missing=\[{code}\]"):
        gpuga.read(frame)
    calls = gpuga.read(frame, table={"missing": code}).genotypes([name])[:, 0]
    assert calls.tolist() == [-1] * 25 + SAMPLE.calls[25:, 2].tolist()


def test_the_setting_names_the_genotype_columns():
    frame = FRAME.rename(columns={"rs3": "leptin"})
    assert "The cells of leptin could be genotypes" in " ".join(gpuga.read(frame).notes)
    assert_true_calls(gpuga.read(frame, table={"genotypes": ["rs*", "Leptin"]}))
    assert gpuga.read(frame, table={"genotypes": "rs[12]"}).variants.ids.tolist() == ["rs1", "rs2"]
    with pytest.raises(InputError, match="names snp"):
        gpuga.read(frame, table={"genotypes": "snp*"})


def test_the_status_is_no_covariate_feature_or_variant(tmp_path):
    rng = np.random.default_rng(0)
    side = pd.DataFrame(
        {"IID": SAMPLE.people, "T2D": SAMPLE.status, "age": rng.integers(30, 70, 80)}
    )
    side.to_csv(path := tmp_path / "p.csv", index=False)
    cohort = gpuga.read(
        FRAME.drop(columns="status").assign(T2D=SAMPLE.status),
        pheno={"file": path, "column": "T2D"},
    )
    assert_true_calls(cohort)
    assert gpuga.scan(cohort, covariates={"file": path}).data.covariates == ["age"]
    assert gpuga.explain(cohort, clinical=path).markers == [*SAMPLE.ids, "age"]
    with pytest.raises(InputError, match="T2D is the status"):
        gpuga.scan(cohort, covariates={"file": path, "columns": "T2D"})
    with pytest.raises(InputError, match="T2D is the status"):
        gpuga.explain(cohort, clinical=path, markers="T2D")
    side.assign(T2D=side["T2D"] * (1 + side["age"] % 3)).rename(columns={"T2D": "grade"}).to_csv(
        path, index=False
    )
    assert "grade" not in gpuga.explain(cohort, clinical=path).markers
