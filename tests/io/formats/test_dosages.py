"""Imputed genotypes: the same calls and quality from every format, and the guards on them."""

import logging
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from bgen import BgenWriter

import gpuga
from tests.helpers import Sample, raw_read, vcf_header

needs_plink = pytest.mark.skipif(not shutil.which("plink2"), reason="needs plink2")


def imputed(rng, calls, noise):
    """Return the expected counts, given true ones that are seen through normal noise."""
    seen = calls + rng.normal(size=calls.shape) * noise
    chances = [0.49, 0.42, 0.09] * np.exp(
        -0.5 * ((seen[..., None] - np.arange(3)) / np.asarray(noise)[..., None]) ** 2
    )
    dosages = (chances @ [0, 1, 2] / chances.sum(axis=-1)).round(2)
    # Eight bits cannot hold a dosage that lies exactly between two calls.
    return np.where(dosages % 1 == 0.5, dosages + 0.01, dosages)


def table_of(dosages, status):
    frame = pd.DataFrame(dosages, columns=[f"rs{at + 1}" for at in range(dosages.shape[1])])
    return frame.assign(IID=[f"p{at}" for at in range(len(frame))], status=status)


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """A noisy cohort with one locus, as a VCF and as all that PLINK 2 exports from it."""
    folder, rng = tmp_path_factory.mktemp("dosages"), np.random.default_rng(0)
    calls = rng.binomial(2, 0.3, (400, 12))
    status = (rng.random(400) < 0.2 + 0.3 * calls[:, 2]).astype(int)
    dosages = imputed(rng, calls, np.r_[[0.35] * 10, 0.01, 3])
    dosages[rng.random(calls.shape) < 0.02] = np.nan
    frame = table_of(dosages, status)
    frame.to_csv(folder / "table.csv", index=False)
    frame.rename(columns=lambda name: name.replace("rs", "m")).to_excel(
        folder / "a.xlsx", index=False
    )
    rows = [
        [1, 1000 * at, f"rs{at}", "G", "A", ".", ".", ".", "DS"]
        + ["." if each != each else f"{each:.2f}" for each in column]
        for at, column in enumerate(dosages.T, 1)
    ]
    lines = ("\t".join(map(str, row)) + "\n" for row in vcf_header(frame["IID"]) + rows)
    (folder / "ds.vcf").write_text("".join(lines))
    for name, *words in [
        ("v12", "--export", "bgen-1.2", "bits=16", "id-paste=iid"),
        ("v13", "--export", "bgen-1.3", "ref-first"),
        ("oxford", "--export", "oxford"),
        ("counts", "--export", "A"),
        ("turned", "--export", "A-transpose"),
        ("both", "--export", "vcf", "vcf-dosage=DS", "id-paste=iid"),
        ("gp", "--export", "vcf", "vcf-dosage=GP", "id-paste=iid"),
        ("two", "--make-pgen"),
    ] * bool(shutil.which("plink2")):
        start = "plink2", "--vcf", "ds.vcf", "dosage=DS", "--double-id", "--out", name
        subprocess.run([*start, *words], cwd=folder, check=True, capture_output=True)
    frame[["IID", "status"]].assign(FID=frame["IID"]).to_csv(folder / "status.csv", index=False)
    return folder, dosages


@needs_plink
@pytest.mark.parametrize(
    "name",
    "table.csv a.xlsx ds.vcf v12.bgen v13.bgen oxford.gen counts.raw turned.traw both.vcf gp.vcf "
    "two.pgen".split(),
)
def test_every_format_gives_the_nearest_calls_and_their_quality(exported, name):
    folder, dosages = exported
    cohort = gpuga.read(folder / name, pheno={"file": folder / "status.csv"})
    np.testing.assert_array_equal(
        cohort.genotypes(), np.nan_to_num(dosages.round(), nan=-1)[:, :11]
    )
    means = np.nanmean(dosages, axis=0)
    quality = (np.nanvar(dosages, axis=0) / (means * (1 - means / 2))).clip(max=1)
    np.testing.assert_allclose(cohort.variants.info, [*quality[:10], np.nan], atol=0.002)
    assert "Poorly imputed (qc.info=0.3): dropped 1" in " ".join(cohort.notes)
    result = gpuga.scan(cohort, scan={"top": 0}, backend="cpu")
    assert result.loci == [cohort.variants.ids[2]]
    assert result.tables["variants"]["info"][0] == pytest.approx(quality[0], abs=0.002)


def test_quality_is_that_of_the_chosen_people(exported):
    folder, dosages = exported
    (folder / "keep").write_text("\n".join(f"p{at}" for at in range(100)))
    cohort = gpuga.read(folder / "table.csv", select={"keep": folder / "keep"}, qc={"info": 0})
    mean = np.nanmean(dosages[:100, 11])
    expected = np.nanvar(dosages[:100, 11]) / (mean * (1 - mean / 2))
    assert cohort.variants.info[11] == pytest.approx(expected, abs=0.002)


def test_quality_that_differs_by_status_is_no_locus_but_a_true_effect_is():
    rng = np.random.default_rng(1)
    calls = rng.binomial(2, 0.3, (20_000, 4))
    status = (rng.random(20_000) < 0.2 + 0.25 * calls[:, 0]).astype(int)
    noise = np.full(calls.shape, 0.5)
    noise[:, 1] = np.where(status, 0.8, 0.1)
    frame = table_of(imputed(rng, calls, noise), status)
    settings = {"scan": {"top": 0, "test": "minimum"}, "backend": "cpu"}
    unguarded = gpuga.scan(frame, covariates={"missingness_p": 0}, **settings)
    assert unguarded.loci == ["rs1", "rs2"]
    guarded = gpuga.scan(frame, **settings)
    assert guarded.loci == ["rs1"]
    assert guarded.tables["variants"]["excluded"].tolist() == [
        *("", "imputation quality differs by status", "", "")
    ]


def test_the_most_likely_genotype_need_not_be_the_nearest(tmp_path):
    lines = vcf_header(list("abcde"))
    lines.insert(2, ['##FORMAT=<ID=GP,Number=G,Type=Float,Description="Probabilities">'])
    lines += [
        "1 1 a A C . . . GP 0.45,0.2,0.35 0.3,0.3,0.4 0.4,0.2,0.4 0,0,0 .".split(),
        "1 2 phred A C . . . GP 0,30,90 20,0,20 90,30,0 0,9,9 .".split(),
        "1 3 filtered A C . . . GT:GP 0/0:0,30,90 ./.:2,0,20 1/1:90,30,0 0/0:0,9,9 ./.".split(),
        ["1", "4", "m", "A", "C,T", ".", ".", ".", "GP", "0,0,0,0,1,0", *["0,0,0,0,0,1"] * 4],
    ]
    (tmp_path / "a.vcf").write_text("".join("\t".join(row) + "\n" for row in lines))
    assert raw_read(tmp_path / "a.vcf")[1].T.tolist() == [
        *([0, 2, -1, -1, -1], [0, 1, 2, 0, -1], [0, -1, 2, 0, -1]),
        *([1, 0, 0, 0, 0], [1, 2, 2, 2, 2]),
    ]


def test_phased_haploid_and_multi_allelic_bgen(tmp_path):
    with BgenWriter(tmp_path / "a.bgen", 3, ["a", "b", "c"]) as writer:
        haplotypes = np.array([[1, 0, 1, 0], [0.9, 0.1, 0, 1], [0, 1, 0.2, 0.8]])
        writer.add_variant("", "phased", "1", 1, ["A", "C"], haplotypes, phased=True)
        mixed = np.array([[0, 1, np.nan], [0, 1, 0], [1, 0, np.nan]])
        writer.add_variant("haploid", ".", "1", 2, ["A", "C"], mixed, np.array([1, 2, 1], np.uint8))
        writer.add_variant("", "m", "1", 3, ["A", "C", "T"], np.eye(6)[[2, 3, 4]])
    source, calls, _ = raw_read(tmp_path / "a.bgen")
    assert source.variants.ids.tolist() == ["phased", "haploid", "m:C", "m:T"]
    assert calls.T.tolist() == [[0, 1, 2], [2, 1, 0], [2, 0, 1], [0, 1, 1]]


def test_the_people_of_a_gen_or_bgen_file(tmp_path):
    sample = Sample.random()
    gen, bgen = sample.write(tmp_path, "gen"), sample.write(tmp_path, "bgen")
    listed = gen.with_suffix(".sample").rename(tmp_path / "everyone.sample")
    with pytest.raises(gpuga.InputError, match=r"does not name its people.*sample_file="):
        gpuga.read(gen)
    assert gpuga.read(gen, sample_file=listed).status.tolist() == sample.status.tolist()
    assert gpuga.read(bgen, pheno={"file": listed}).status.tolist() == sample.status.tolist()
    lines = listed.read_text().splitlines()
    listed.write_text("\n".join(lines[:2] + lines[:1:-1]))
    with pytest.raises(gpuga.InputError, match="same people in the same order"):
        gpuga.read(bgen, sample_file=listed)


@pytest.mark.parametrize("second", ["0", "tube{}"])
def test_the_order_of_a_sample_file_is_checked_by_its_first_ids_too(tmp_path, second):
    sample = Sample.random()
    bgen = sample.write(tmp_path, "bgen")
    people = zip(sample.people, sample.status, strict=True)
    rows = [f"{name} {second.format(name)} 0 {status}" for name, status in people]
    header = ["ID_1 ID_2 missing status", "0 0 0 B"]
    bgen.with_suffix(".sample").write_text("\n".join(header + rows))
    assert gpuga.read(bgen).status.tolist() == sample.status.tolist()
    bgen.with_suffix(".sample").write_text("\n".join(header + rows[::-1]))
    with pytest.raises(gpuga.InputError, match="same people in the same order"):
        gpuga.read(bgen)


def test_reading_bgen_leaves_the_root_logger_alone(tmp_path, monkeypatch):
    bgen = Sample.random().write(tmp_path, "bgen")
    monkeypatch.setattr(logging.root, "handlers", [])
    gpuga.read(bgen)
    assert not logging.root.handlers


def test_mean_genotypes_are_named_and_read_once_they_have_ids(tmp_path):
    sample = Sample.random(missing=0)
    rows = [
        ", ".join([name, "A", "G", *map(str, calls)])
        for name, calls in zip(sample.ids, sample.calls.T, strict=True)
    ]
    (path := tmp_path / "mean.txt").write_text("\n".join(rows))
    with pytest.raises(gpuga.InputError, match=r"BIMBAM .* lacks the people's ids.* 60 people"):
        gpuga.read(path)
    path.write_text("\n".join([", ".join(["SNP", "A1", "A2", *sample.people]), *rows]))
    np.testing.assert_array_equal(raw_read(path)[1], sample.calls)


@needs_plink
@pytest.mark.parametrize("quantitative", [False, True])
@pytest.mark.parametrize("name", ["ds.vcf", "two.pgen", "v12.bgen"])
def test_effects_of_dosages_equal_those_of_plink(exported, tmp_path, name, quantitative):
    folder, dosages = exported
    table = pd.read_csv(folder / "status.csv")[["FID", "IID", "status"]]
    noise = np.random.default_rng(1).normal(size=len(table))
    table["y"] = np.nan_to_num(dosages[:, 2]) / 3 + noise if quantitative else table["status"] + 1
    table.drop(columns="status").to_csv(traits := tmp_path / "y.tsv", sep="\t", index=False)
    words = "--pfile", folder / "two", "--pheno", traits, "--glm", "allow-no-covars", "omit-ref"
    subprocess.run(["plink2", *words, "--out", tmp_path / "glm"], check=True, capture_output=True)
    theirs = pd.read_csv(next(tmp_path.glob("glm.y.glm.*")), sep="\t")[:11]
    plain = {"pcs": 0, "polygenic": False}
    ours = gpuga.scan(folder / name, pheno={"file": traits}, covariates=plain, scan={"top": 0})
    ours = ours.tables["variants"]
    betas = theirs["BETA"] if quantitative else np.log(theirs["OR"])
    np.testing.assert_allclose(ours["beta"], betas, atol=2e-4)
    np.testing.assert_allclose(ours["se"], theirs["SE" if quantitative else "LOG(OR)_SE"], 5e-4)
    assert ours["n"].tolist() == theirs["OBS_CT"].tolist()


def test_dosages_have_more_power_than_their_calls_and_are_predicted_from():
    rng = np.random.default_rng(2)
    calls = rng.binomial(2, 0.3, (1500, 30))
    dosages, trait = imputed(rng, calls, 0.55), calls.sum(axis=1) + rng.normal(size=1500)
    frames = table_of(dosages, trait), table_of(dosages.round(), trait)
    soft, hard = (gpuga.scan(each, scan={"top": 0}).tables["variants"] for each in frames)
    assert soft["statistic"].mean() > 1.1 * hard["statistic"].mean()

    result = gpuga.search(frames[0], validation={"outer_folds": 0}, terms={"max_order": 1})
    predicted = gpuga.predict(result, frames[0]).tables["predictions"]
    design = np.c_[np.ones(1500), dosages]
    for column in "score", "score_genome":
        fitted = design @ np.linalg.lstsq(design, predicted[column])[0]
        assert np.corrcoef(fitted, predicted[column])[0, 1] > 0.999
