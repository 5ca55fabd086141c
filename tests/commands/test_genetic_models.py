"""The table of genetic models in `evaluate`."""

import numpy as np
import pytest
from scipy import special, stats

import gpuga
from tests.helpers import Sample

CODINGS = {
    "codominant": [[0, 0], [1, 0], [0, 1]],
    "dominant": [[0], [1], [1]],
    "recessive": [[0], [0], [1]],
    "additive": [[0], [1], [2]],
}


def logistic(design, status):
    """Return the coefficients, their standard errors and the deviance."""
    betas = np.zeros(design.shape[1])
    for _ in range(20):
        risks = special.expit(design @ betas)
        covariance = np.linalg.inv(design.T * risks * (1 - risks) @ design)
        betas += covariance @ design.T @ (status - risks)
    return betas, np.sqrt(covariance.diagonal()), -2 * np.log(abs(1 - status - risks)).sum()


def evaluated(frame, markers, **settings):
    settings |= {"covariates": {"columns": ["age"]}, "validation": {"folds": 2}, "backend": "cpu"}
    return gpuga.evaluate(frame, markers, **settings)


def test_a_status_is_that_of_logistic_regression(tmp_path):
    sample, rng = Sample.random(600, 2, missing=0.1), np.random.default_rng(1)
    age = rng.normal(50, 10, 600)
    sample.status = rng.binomial(1, special.expit(abs(sample.calls[:, 0]) / 2 + age / 20 - 3))
    evaluated(sample.frame().assign(age=age), ["rs1", "rs2"], out=tmp_path)
    table = gpuga.load(tmp_path).tables["genetic_models"].query("variant == 'rs1'")
    called = sample.calls[:, 0] >= 0
    calls, status, base = sample.calls[called, 0], sample.status[called], np.vander(age[called], 2)
    for model, coding in CODINGS.items():
        betas, errors, deviance = logistic(np.c_[base, np.array(coding)[calls]], status)
        rows = table[table.model == model]
        fitted = rows.dropna(subset="se")
        assert fitted.odds_ratio.tolist() == pytest.approx(np.exp(betas[2:]).tolist(), rel=1e-4)
        assert fitted.ci_low.tolist() == pytest.approx(np.exp(betas - 1.96 * errors)[2:], rel=1e-3)
        gain = logistic(base, status)[2] - deviance
        assert stats.chi2.isf(rows.p.iloc[0], len(fitted)) == pytest.approx(gain, rel=0.005)
        assert (rows.cases.sum(), rows.n.sum()) == (status.sum(), len(status))
    assert table.controls[:3].tolist() == np.bincount(calls[status == 0]).tolist()
    assert "<td>recessive</td><td>0 or 1</td>" in (tmp_path / "report.html").read_text()


def test_a_trait_and_genotypes_that_hardly_occur(tmp_path):
    rng = np.random.default_rng(2)
    calls = rng.binomial(1, 0.3, (200, 3)) * [1, 2, 1]
    calls[:2, 2] = 2
    age, trait = rng.normal(50, 10, 200), rng.normal(size=200) + calls[:, 1]
    frame = Sample(calls, trait).frame().assign(age=age)
    table = evaluated(frame, ["rs1", "rs2", "rs3"], out=tmp_path).tables["genetic_models"]
    assert "recessive" not in table[table.variant == "rs1"].model.tolist()
    inbred = table.query("variant == 'rs2' and model == 'codominant'")
    slope = np.linalg.lstsq(np.c_[np.vander(age, 2), calls[:, 1] / 2], trait)[0][2]
    assert inbred.genotype.tolist() == ["0", "2"]
    assert inbred.beta.tolist() == pytest.approx([0, slope], abs=1e-5)
    assert inbred["mean"].tolist() == pytest.approx(
        [trait[calls[:, 1] == n].mean() for n in (0, 2)]
    )
    assert table.query("variant == 'rs3' and genotype == '2'").n.isna().tolist() == [True, True]


def test_the_report_of_a_candidate_study_agrees_with_itself(tmp_path):
    rng = np.random.default_rng(3)
    calls, smoker = rng.binomial(2, 0.4, (1000, 2)), rng.integers(2, size=1000)
    calls[20:, 1] = calls[20:, 0]
    frame = Sample(calls, rng.binomial(1, 0.3 + 0.1 * calls[:, 0])).frame().assign(smoker=smoker)
    result = gpuga.evaluate(frame, ["rs1", "rs2"], exposures=["smoker"], out=tmp_path)
    (term,) = (each for each in result.terms if each.significant and not each.members[1:])
    low, high = np.log(term.effects[0].ci)
    assert (1.96 * (high + low) / (high - low)) ** 2 == pytest.approx(term.statistic, rel=0.05)
    page, row = (tmp_path / "report.html").read_text(), result.tables["exposures"].iloc[-1]
    assert f"{row.odds_ratio:.2f} ({row.ci_low:.2f}&nbsp;to&nbsp;{row.ci_high:.2f})" in page
    assert "<td>smoker: 1</td>" in page
