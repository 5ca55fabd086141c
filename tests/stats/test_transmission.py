"""Trios: the transmission test, and the loci that it decides."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import gpuga
from gpuga.io.tables.pedigrees import declared_trios
from gpuga.stats.case_control import CaseControl
from gpuga.stats.confounders import Confounders
from gpuga.stats.null_fit import fit_null
from gpuga.stats.transmission import Transmissions
from tests.helpers import QUICK, Sample

SINGLES = {"scan": {"top": 0}, "backend": "cpu"}


def mated(rng, haplotypes, log_risks, count):
    """Return [role, trio, variant] calls of the first affected children, and of their parents."""
    passed = np.take_along_axis(haplotypes, rng.integers(2, size=(2, haplotypes.shape[1], 1, 1)), 2)
    children = passed.sum(axis=(0, 2))
    risks = np.exp(children @ log_risks)
    affected = np.flatnonzero(rng.random(len(risks)) < risks / risks.max())[:count]
    assert len(affected) == count
    return np.array([children[affected], *haplotypes.sum(axis=2)[:, affected]])


def written(folder, calls, parents_status=1, sons=True, chromosomes=None, unrelated=0):
    """Write trios as PLINK does, with ids that repeat in each family."""
    count, flat = calls.shape[1], calls.reshape(-1, calls.shape[2])
    sample = Sample(np.r_[flat, flat[count : count + unrelated]], np.zeros(len(flat) + unrelated))
    sample.chromosomes = chromosomes or sample.chromosomes
    path = sample.write(folder, "bed")
    sexes = 2 - np.broadcast_to(sons, count)
    lines = [f"f{at} 3 1 2 {sexes[at]} 2" for at in range(count)]
    lines += [f"f{at} {sex} 0 0 {sex} {parents_status}" for sex in (1, 2) for at in range(count)]
    lines += [f"u{at} 1 0 0 1 1" for at in range(unrelated)]
    path.with_suffix(".fam").write_text("\n".join(lines) + "\n")
    return path


def plink_tdt(path, folder):
    if not shutil.which("plink1.9"):
        pytest.skip("PLINK 1.9 is not installed")
    words = "plink1.9", "--bfile", path.with_suffix(""), "--tdt", "--out", folder / "plink"
    subprocess.run(words, check=True, capture_output=True)
    return pd.read_csv(folder / "plink.tdt", sep=r"\s+").set_index("SNP")


def test_crohn_is_plinks_and_has_ibd5(data, tmp_path):
    path = data / "crohn" / "crohn.bed"
    result = gpuga.scan(path, **SINGLES)
    table, plink = result.tables["variants"].set_index("variant"), plink_tdt(path, tmp_path)
    assert table.p_tdt.to_numpy() == pytest.approx(plink.P[table.index].to_numpy(), rel=1e-3)
    assert table.p.to_numpy() == pytest.approx(table.p_tdt.to_numpy())
    (locus,) = result.findings
    assert locus.members == [plink.P.idxmin()]
    assert locus.effect == pytest.approx(37 / 87)
    assert "transmission (TDT) decides the loci" in result.summary()["Trios"]
    assert "Ancestry" not in result.verdict()


def test_x_and_mendel_errors_are_plinks(tmp_path):
    rng = np.random.default_rng(0)
    haplotypes = rng.binomial(1, 0.3, (2, 200, 2, 40))
    haplotypes[0, :, 1, 20:] = haplotypes[0, :, 0, 20:]
    calls, sons = mated(rng, haplotypes, np.zeros(40), 200), rng.random(200) < 0.5
    calls[0, sons, 20:] = 2 * calls[0, sons, 20:] - calls[1, sons, 20:]
    calls[0, :, :20] = np.where(rng.random((200, 20)) < 0.05, 2, calls[0, :, :20])
    calls[rng.random(calls.shape) < 0.05] = -1
    path = written(tmp_path, calls, sons=sons, chromosomes=["1"] * 20 + ["X"] * 20)
    table = gpuga.scan(path, **SINGLES).tables["variants"]
    assert table.p_tdt.tolist() == pytest.approx(plink_tdt(path, tmp_path).P.tolist(), rel=1e-3)


def test_null_trios_of_two_populations_give_five_percent(tmp_path):
    rng = np.random.default_rng(1)
    frequencies = rng.uniform(0.1, 0.9, (2, 4000))[(np.arange(150) < 110).astype(int)]
    haplotypes = (rng.random((2, 150, 2, 4000)) < frequencies[:, None]).astype(int)
    path = written(tmp_path, mated(rng, haplotypes, np.zeros(4000), 150))
    table = gpuga.scan(path, covariates={"pcs": 0}, **SINGLES).tables["variants"]
    assert 0.04 < (table.p_tdt < 0.05).mean() < 0.06


@pytest.fixture(scope="module")
def two_loci():
    """rs1 and rs6 act. rs2 to rs5 are in LD with rs1, and a tenth of the calls are missing."""
    rng = np.random.default_rng(2)
    haplotypes = rng.binomial(1, 0.4, (2, 12_000, 2, 10))
    copied = rng.random((2, 12_000, 2, 4)) < 0.85
    haplotypes[..., 1:5] = np.where(copied, haplotypes[..., :1], haplotypes[..., 1:5])
    calls = mated(rng, haplotypes, np.log([2, 1, 1, 1, 1, 1.5, 1, 1, 1, 1]), 1200)
    calls[rng.random(calls.shape) < 0.1] = -1
    return calls


def test_proxies_are_no_further_loci_and_parents_need_no_status(tmp_path, two_loci):
    path = written(tmp_path, two_loci, parents_status=-9)
    scan = gpuga.scan(path, **SINGLES)
    search = gpuga.search(
        path, **QUICK | {"validation": {"outer_folds": 0}, "terms": {"ifga": False}}
    )
    child, father, mother = two_loci[:, (two_loci[:, :, 0] >= 0).all(axis=0), 0]
    transmitted = (child - (father == 2) - (mother == 2)).sum()
    untransmitted = (father == 1).sum() + (mother == 1).sum() - transmitted
    for result in scan, search:
        assert [each.name for each in result.findings] == ["rs1", "rs6"]
        assert result.findings[0].effect == pytest.approx(transmitted / untransmitted)


def test_unrelated_controls_keep_the_regression(tmp_path, two_loci):
    path = written(tmp_path, two_loci[:, :300], unrelated=300)
    result = gpuga.scan(path, **SINGLES)
    table = result.tables["variants"]
    assert (result.data.trios, result.data.by_transmission) == (300, False)
    assert table.p_tdt.tolist() == pytest.approx(plink_tdt(path, tmp_path).P.tolist(), rel=1e-3)
    assert table.p[0] != pytest.approx(table.p_tdt[0], rel=0.1, abs=0)


def test_a_shuffle_keeps_nothing_of_the_transmissions(tmp_path, two_loci):
    cohort = gpuga.read(written(tmp_path, two_loci))
    trios, confounders = declared_trios(cohort.samples), Confounders(cohort.families)
    real = Transmissions(cohort.calls, trios, np.zeros(10, int), np.zeros(10, bool))
    rng = np.random.default_rng(3)
    shuffles = [CaseControl(cohort.status[confounders.shuffle(rng)]) for _ in range(60)]
    p = [real.among(fit_null(confounders, each), cohort.outcome).p()[0] for each in shuffles]
    assert real.p()[0] < 1e-20
    assert stats.kstest(p, "uniform").pvalue > 0.01
