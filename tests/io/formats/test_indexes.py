"""An index gives what a whole pass gives, and spares the rest of the file."""

import gzip
import os
from pathlib import Path

import numpy as np
import pysam
import pysam.bcftools
import pytest

import gpuga
from benchmarks import null_cohorts
from gpuga.io.formats import indexes
from tests.helpers import Sample

KINDS = ["tbi", "csi", "bcf", "bgen"]


@pytest.fixture(autouse=True)
def small_files_too(monkeypatch):
    monkeypatch.setattr(indexes, "LEAST_BYTES", 0)


@pytest.fixture(scope="module")
def sample():
    calls, status = null_cohorts.populations(np.random.default_rng(0), 2, 600, 200)
    places = np.arange(600)
    chromosomes = [f"chr{1 + at // 200}" for at in places]
    positions = (50_000 * (1 + places % 200)).tolist()
    return Sample(calls, status.astype(int), positions=positions, chromosomes=chromosomes)


def indexed(sample, folder, kind, edit=lambda text: text):
    """Write a file with its index, and return it with the setting that gives the status."""
    sample.frame()[["id", "status"]].to_csv(status := folder / "status.csv", index=False)
    if kind == "bgen":
        return sample.write(folder, kind), {"file": status}
    text = gzip.decompress(sample.write(folder, "vcf").read_bytes()).decode()
    contigs = "\n".join(f"##contig=<ID={name}>" for name in dict.fromkeys(sample.chromosomes))
    (plain := folder / "a.vcf").write_text(edit(text.replace("##contig=<ID=1>", contigs)))
    if kind != "bcf":
        path = pysam.tabix_index(str(plain), preset="vcf", csi=kind == "csi")
        return Path(path), {"file": status}
    pysam.bcftools.view("-Ob", "-o", path := str(folder / "a.bcf"), str(plain), catch_stdout=False)
    pysam.bcftools.index(path)
    return Path(path), {"file": status}


@pytest.mark.parametrize("kind", KINDS)
def test_regions_and_ancestry_come_through_the_index(sample, tmp_path, kind):
    path, pheno = indexed(sample, tmp_path, kind)
    regions = ["3:100000-200000", "chr1:50000-100000", "3:150000-250000", "9"]
    cohort = gpuga.read(path, pheno=pheno, select={"region": regions})
    whole = gpuga.read(path, pheno=pheno)
    assert cohort.variants.ids.tolist() == ["rs1", "rs2", "rs402", "rs403", "rs404", "rs405"]
    np.testing.assert_array_equal(cohort.genotypes(), whole.genotypes(cohort.variants.ids))
    assert "index is used" in " ".join(cohort.notes)
    assert "select.region: dropped" not in " ".join(cohort.notes)
    assert cohort.whole_file.variants.ids.tolist() == sample.ids
    assert gpuga.scan(cohort, scan={"top": 0}).data.ancestry_adjusted


@pytest.mark.parametrize("kind", ["tbi", "bgen"])
def test_a_model_reads_its_markers_or_seeks_them_by_id_in_another_build(sample, tmp_path, kind):
    path, pheno = indexed(sample, tmp_path, kind)
    model = gpuga.evaluate(path, pheno=pheno, markers=["rs7", "rs300"])
    here = gpuga.predict(model, path)
    assert "index is used" in " ".join(here.notes)
    positions = [each + 77 for each in sample.positions]
    moved = Sample(sample.calls, sample.status, positions=positions, chromosomes=sample.chromosomes)
    (tmp_path / "moved").mkdir()
    there = gpuga.predict(model, indexed(moved, tmp_path / "moved", kind)[0])
    assert there.tables["predictions"]["score"].equals(here.tables["predictions"]["score"])


@pytest.mark.parametrize("kind", ["tbi", "bgen"])
def test_the_index_of_an_earlier_file_is_passed_over(sample, tmp_path, kind):
    (tmp_path / "old").mkdir()
    old = indexed(Sample.random(200, 30), tmp_path / "old", kind)[0]
    path, pheno = indexed(sample, tmp_path, kind)
    ending = ".tbi" if kind == "tbi" else ".bgi"
    os.replace(f"{old}{ending}", f"{path}{ending}")
    cohort = gpuga.read(path, pheno=pheno, select={"region": "2"})
    assert len(cohort.variants) == 200
    assert "so it is not used" in " ".join(cohort.notes)


def test_a_fetched_line_is_checked_like_any_other(sample, tmp_path):
    def with_extra_call(text):
        return text.replace("rs3\tG\tA\t.\t.\t.\tGT", "rs3\tG\tA\t.\t.\t.\tGT\t0/0")

    path, pheno = indexed(sample, tmp_path, "tbi", with_extra_call)
    with pytest.raises(gpuga.InputError, match="at chr1:150000: expected 209 fields"):
        gpuga.read(path, pheno=pheno, select={"region": "1"})
    Path(f"{path}.tbi").write_bytes(b"no index")
    with pytest.raises(gpuga.InputError, match="Index it again"):
        gpuga.read(path, pheno=pheno, select={"region": "1"})


def test_variants_that_tie_in_a_bgen_index_keep_their_names(tmp_path):
    tied = Sample.random(variants=3)
    tied.ids, tied.positions, tied.alleles = ["rs9", "rs9", "rs1"], [5] * 3, ["TG", "AG", "CG"]
    path = tied.write(tmp_path, "bgen")
    cohort = gpuga.read(path, select={"region": "1"})
    assert "index is used" in " ".join(cohort.notes)
    assert cohort.variants.ids.tolist() == ["rs9", "rs9#2", "rs1"]
    np.testing.assert_array_equal(cohort.genotypes(), tied.calls)
