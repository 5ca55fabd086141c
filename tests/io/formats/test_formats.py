"""Genotype files: every format, as written by other programs."""

import gzip
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpuga
from gpuga import InputError
from tests.helpers import FORMATS, QUICK, Sample, findings, raw_read, vcf_header


def write_vcf(folder, people, *records):
    lines = ["\t".join(row) for row in vcf_header(people)] + [
        "\t".join(record.split()) for record in records
    ]
    (folder / "calls.vcf").write_text("\n".join(lines) + "\n")
    return folder / "calls.vcf"


@pytest.mark.parametrize("kind", FORMATS)
@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    people=st.integers(12, 140),
    variants=st.integers(1, 40),
    missing=st.sampled_from([0, 0.2]),
    seed=st.integers(0, 999),
)
def test_round_trip(kind, people, variants, missing, seed):
    sample = Sample.random(people, variants, seed, missing)
    sample.calls[:3] = [[0], [1], [2]]
    with tempfile.TemporaryDirectory() as folder:
        source, calls, _ = raw_read(sample.write(folder, kind))
    swapped = (source.variants.counted == "G") & (calls >= 0)
    np.testing.assert_array_equal(np.where(swapped, 2 - calls, calls), sample.calls)
    assert source.variants.ids.tolist() == sample.ids
    assert source.samples.iids.tolist() == sample.people


def test_minor_alleles_do_not_depend_on_the_coding(tmp_path):
    calls = np.array([[0, 2, 1], [2, 2, 1], [0, 1, 2], [2, 2, 0], [1, 0, 1], [1, -1, 1]])
    minor = np.array([[0, 0, 1], [2, 0, 1], [0, 1, 0], [2, 0, 2], [1, 2, 1], [1, -1, 1]])
    for coded, alleles in (calls, "AG"), (np.where(calls < 0, -1, 2 - calls), "GA"):
        cohort = gpuga.read(Sample(coded, np.arange(6) % 2, [alleles] * 3).write(tmp_path, "bed"))
        np.testing.assert_array_equal(cohort.genotypes(), minor)
        assert cohort.variants.counted.tolist() == ["A", "G", "G"]


@pytest.mark.parametrize("name", ["cohort", "cohort.bim", "cohort.fam"])
def test_any_file_of_a_set_or_its_prefix(tmp_path, name):
    sample = Sample.random()
    sample.write(tmp_path, "bed")
    np.testing.assert_array_equal(raw_read(tmp_path / name)[1], sample.calls)


def test_a_file_for_each_chromosome_in_any_order_of_people(tmp_path):
    whole = Sample.random()
    first = Sample(whole.calls[:, :3], whole.status, ids=whole.ids[:3]).write(
        tmp_path, "bed", "one"
    )
    second = Sample(
        whole.calls[::-1, 3:], whole.status, ids=whole.ids[3:], people=whole.people[::-1]
    )
    np.testing.assert_array_equal(
        raw_read(first, second.write(tmp_path, "bed", "two"))[1], whole.calls
    )
    second.people[0] = "stranger"
    with pytest.raises(InputError, match="do not hold the same people"):
        raw_read(first, second.write(tmp_path, "bed", "two"))


def test_odd_variants_get_unique_names(tmp_path):
    sample = Sample.random(variants=4)
    sample.ids, sample.positions = [".", "rs1", "rs1", "NA"], [0, -5, 7, 7]
    sample.chromosomes, sample.alleles = ["scaffold_7", "1", "1", "0"], ["AG", "0G", "AG", "AG"]
    bed = sample.write(tmp_path, "bed")
    fam = bed.with_suffix(".fam")
    fam.write_text(fam.read_text().replace("\n", " 1.5 x\r\n") + "\n")
    source, calls, notes = raw_read(bed)
    assert source.variants.ids.tolist() == ["scaffold_7:0:A:G", "rs1", "rs1#2", "NA"]
    assert source.variants.counted.tolist() == ["A", "", "A", "A"]
    assert "1 variant repeats an earlier id" in notes
    np.testing.assert_array_equal(calls, sample.calls)
    assert gpuga.read(bed).status.tolist() == sample.status.tolist()


@pytest.mark.parametrize(
    ("kind", "suffix", "damage", "message"),
    [
        (
            "bed",
            ".bed",
            lambda data: data[:-4],
            r"cohort\.bed has 119 bytes.* 60 people.* 8 variants.* need 123",
        ),
        ("bed", ".bed", lambda data: b"\x6c\x1b\x00" + data[3:], "individual-major.*--make-bed"),
        ("bed", ".bed", lambda data: b"", r"not a PLINK \.bed"),
        ("bed", ".bim", lambda data: data[:-5], r"cohort\.bim, line 8: expected 6 fields"),
        (
            "bed",
            ".bim",
            lambda data: data.replace(b"3000", b"x"),
            r"cohort\.bim, variant 3 \(rs3\)",
        ),
        ("bed", ".fam", lambda data: data[:-5], r"cohort\.fam, line 60: expected 6 fields"),
        ("bed", ".fam", lambda data: b"", r"cohort\.fam is empty"),
        (
            "ped",
            ".map",
            lambda data: data[:-13],
            "7 variants of cohort.map need 20 fields, but found 22",
        ),
        ("pgen", ".pgen", lambda data: data[:-20], r"cohort\.pgen does not hold"),
        (
            "pgen",
            ".psam",
            lambda data: data + b"extra\t1\n",
            r"cohort\.pgen does not hold the 61 people",
        ),
        ("letters", ".tsv.gz", lambda data: data[:-30], r"cohort\.tsv\.gz is truncated"),
        (
            "vcf",
            ".vcf.gz",
            lambda data: data[:-30],
            r"cohort\.vcf\.gz is truncated",
        ),
        (
            "vcf",
            ".vcf.gz",
            lambda data: gzip.compress(gzip.decompress(data)[:-40]),
            "line 13: expected 69 fields.* found 60",
        ),
        ("bcf", ".bcf", lambda data: data[:-28], r"cohort\.bcf is truncated"),
        ("csv", ".csv", lambda data: data[:-8], r"cohort\.csv, line 61: expected 10 fields"),
        ("csv", ".csv", lambda data: data.decode().encode("utf-16"), r"cohort\.csv is not UTF-8"),
    ],
)
def test_damaged_files(tmp_path, kind, suffix, damage, message):
    path = Sample.random().write(tmp_path, kind)
    damaged = tmp_path / f"cohort{suffix}"
    damaged.write_bytes(damage(damaged.read_bytes()))
    with pytest.raises(InputError, match=message):
        raw_read(path)


def test_a_missing_part_of_a_set_is_named(tmp_path):
    Sample.random().write(tmp_path, "bed").with_suffix(".bim").unlink()
    with pytest.raises(InputError, match=r"cohort\.bim does not exist.*in one folder"):
        gpuga.read(tmp_path / "cohort.bed")


def test_vcf_rules(tmp_path):
    path = write_vcf(
        tmp_path,
        list("abcd"),
        "1 10 multi A C,T . . . GT 0/1 1/2 2|2 0/0",
        "1 20 ploidy A C . . . GT 1 0 0/1/1 0/1",
        "1 30 half A C . . . GT ./1 1/. . 1/1",
        "1 40 dosage A C . . . DS 0.1 0.95 1.5 .",
    )
    source, calls, notes = raw_read(path)
    assert source.variants.ids.tolist() == ["multi:C", "multi:T", "ploidy", "half", "dosage"]
    assert calls.T.tolist() == [
        [1, 1, 0, 0],
        [0, 1, 2, 0],
        [2, 0, -1, 1],
        [-1, -1, -1, 2],
        [0, 1, 2, -1],
    ]
    for counted in (
        "1 site has more",
        "2 haploid",
        "1 call has more",
        "1 variant has dosages",
        "1 call is uncertain",
    ):
        assert counted in notes


def test_empty_lines_in_a_vcf(tmp_path):
    path = write_vcf(tmp_path, list("ab"), "1 10 x A C . . . GT 0/1 1/1")
    clean = path.read_text()
    path.write_text(clean + "\n")
    _, calls, notes = raw_read(path)
    assert calls.T.tolist() == [[1, 2]]
    assert "Dropped" not in notes
    path.write_text(clean + "\n" + clean.splitlines()[-1] + "\n")
    with pytest.raises(gpuga.InputError, match="line 7 is empty"):
        raw_read(path)


def test_ped_rules(tmp_path):
    (tmp_path / "a.map").write_text("1 rs1 10\n1 rs2 20\n")
    for separator in " ", "":
        rows = [("AA", "12"), ("AC", "00"), ("at", "10"), ("AA", "22")]
        lines = [
            f"f{at} p{at} 0 0 1 {1 + at % 2} " + " ".join(map(separator.join, row))
            for at, row in enumerate(rows)
        ]
        (tmp_path / "a.ped").write_text("\n".join(lines))
        source, calls, _ = raw_read(tmp_path / "a.ped")
        assert source.variants.ids.tolist() == ["rs1:C", "rs1:T", "rs2"]
        assert calls.T.tolist() == [[0, 1, 0, 0], [0, 0, 1, 0], [1, -1, -1, 2]]


def sex_imbalanced(chromosome):
    rng = np.random.default_rng(0)
    status = np.arange(600) % 2
    male = rng.random(600) < 0.15 + 0.7 * status
    calls = rng.binomial(2, 0.4, (600, 6))
    calls[male, 3:] = 2 * rng.binomial(1, 0.4, (male.sum(), 3))
    return Sample(calls, status, chromosomes=["1"] * 3 + [chromosome] * 3), male


@pytest.mark.parametrize(
    ("kind", "chromosome"),
    [("bed", "X"), ("bed", "23"), ("ped", "chrX"), ("csv", "X"), ("raw", "X")],
)
def test_a_sex_imbalance_does_not_make_x_a_finding(tmp_path, kind, chromosome):
    sample, male = sex_imbalanced(chromosome)
    sample.frame()[["id", "status"]].assign(sex=np.where(male, "M", "F")).to_csv(
        tmp_path / "pheno.csv", index=False
    )
    path, pheno = sample.write(tmp_path, kind), {"file": tmp_path / "pheno.csv"}
    cohort = gpuga.read(path, pheno=pheno, qc={"autosomes": True})
    assert cohort.variants.ids.tolist() == ["rs1", "rs2", "rs3"]
    assert "dropped 3 variants" in " ".join(cohort.notes)
    kept = gpuga.search(
        path, pheno=pheno, qc={"autosomes": False}, **QUICK | {"scan": {"test": "minimum"}}
    )
    assert (kept.data.variants, kept.data.covariates, kept.signal, kept.loci) == (
        6,
        ["sex"],
        False,
        [],
    )


def test_x_is_kept_only_with_sex(tmp_path):
    with pytest.raises(InputError, match="needs each person's sex"):
        gpuga.read(sex_imbalanced("X")[0].write(tmp_path, "bed"), qc={"autosomes": False})


def test_lists_and_a_region(tmp_path):
    sample = Sample.random()
    sample.chromosomes[-1] = "2"
    lists = {
        "extract": "rs2\nrs3\nrs4\nrs6\nrs8\n",
        "exclude": "rs3",
        "keep": "".join(f"p{at} p{at}\n" for at in range(40)),
        "remove": "p0\np5\n",
    }
    for name, text in lists.items():
        (tmp_path / name).write_text(text)
    people = [at for at in range(40) if at not in (0, 5)]
    for kind in "bed", "ped", "pgen":
        cohort = gpuga.read(
            sample.write(tmp_path, kind),
            select={name: tmp_path / name for name in lists} | {"region": "chr1:2,500-9,000"},
        )
        assert cohort.samples.iids.tolist() == [f"p{at}" for at in people]
        assert cohort.variants.ids.tolist() == ["rs4", "rs6"]
        np.testing.assert_array_equal(cohort.genotypes(), sample.calls[people][:, [3, 5]])
        for account in (
            "extract: dropped 3",
            "exclude: dropped 1",
            "region: dropped 2",
            "keep: dropped 20",
            "remove: dropped 2",
        ):
            assert account in " ".join(cohort.notes)


def test_limits_and_memory_are_checked_first(tmp_path, monkeypatch):
    path = Sample.random().write(tmp_path, "bed")
    with monkeypatch.context() as patch:
        patch.setattr("gpuga.hardware.free_memory", lambda: 1000)
        with pytest.raises(gpuga.ResourceError, match=r"60 people and .*8 variants, needs .* GiB"):
            gpuga.read(path)
    monkeypatch.setattr("gpuga.io.formats.collecting.MAX_VARIANTS", 7)
    with pytest.raises(InputError, match="8 variants; the limit is 7"):
        gpuga.read(path)
    (tmp_path / "wide.csv").write_text("a" + ",a" * 5_000_000 + "\n")
    with pytest.raises(InputError, match="5,000,001 columns; the limit is 5,000,000"):
        gpuga.read(tmp_path / "wide.csv")


def test_crohn_is_the_same_in_every_format(data):
    files = [
        "crohn/crohn.csv",
        "crohn/crohn.bed",
        "crohn/crohn.ped",
        "formats/pgen/crohn.pgen",
        "formats/raw/crohn.raw",
        "formats/raw/crohn.plink2.raw",
    ]
    cohorts = [gpuga.read(data / name) for name in files]
    cohorts.append(gpuga.read(data / "formats/vcf/crohn.vcf.gz", pheno={"file": data / files[0]}))
    results = [findings(gpuga.search(cohort, **QUICK)) for cohort in cohorts]
    assert np.bincount(cohorts[0].genotypes().ravel() + 1).tolist() == [4043, 20195, 12731, 2892]
    for cohort, result, trios in zip(cohorts, results, [0, *[129] * 5, 0], strict=True):
        np.testing.assert_array_equal(cohort.genotypes(), cohorts[0].genotypes())
        assert (cohort.families.max(), result["data"]["trios"]) == (128, trios)
        for name in "markers", "search_score", "held_out", "folds":
            assert result[name] == results[bool(trios)][name]


@pytest.mark.parametrize(
    ("name", "people", "variants", "missing", "note"),
    [
        ("vcf/simple.vcf", 3, 5 + 2, 0, "2 sites have more"),
        ("vcf/passed_body_samples.vcf", 2, 6 + 2 - 2, 0, "Dropped 2 variants"),
        ("vcf/passed_body_alt.vcf", 2, 26 + 5, 0, "5 sites have more"),
        ("vcf/passed_ploidy_000.vcf", 2, 2, 1, "1 haploid"),
        ("vcf/passed_ploidy_001.vcf", 2, 4 + 2, 2, "2 calls have more"),
        ("vcf/complexfile_passed_000.vcf", 100, 27 + 2, 0, "2 sites have more"),
        ("vcf/checkploidy.2.vcf", 1, 4, 3, ""),
        ("vcf/convert.hap-missing.vcf", 3, 5, 5 + 1, "3 haploid"),
        ("pgen/chr21_phase3_start.pvar.zst", 2504, 485 + 3, 0, "3 sites have more"),
        ("pgen/example.pgen", 500, 1000, 0, ""),
        ("bed/plink_sim_10s_100v_10pmiss.bed", 10, 100, 111, ""),
    ],
)
def test_public_files(data, name, people, variants, missing, note):
    _, calls, notes = raw_read(data / "formats" / name)
    assert (calls.shape, (calls < 0).sum()) == ((people, variants), missing)
    assert note in notes


def test_public_files_hold_their_known_calls(data):
    import pgenlib

    calls = raw_read(data / "formats/bed/plink_sim_10s_100v_10pmiss")[1]
    assert (calls.clip(0).sum(), calls[:, 0].tolist()) == (955, [1, 2, 1, 1, 0, 0, 2, 2, 1, 2])
    bed, pgen = (raw_read(data / f"formats/pgen/example.{kind}")[1] for kind in ("bed", "pgen"))
    assert (bed == pgen).all()
    assert bed.sum() == 149_712
    listed = pd.read_csv(data / "formats/pgen/example.psam", sep="\t").iloc[:, -1].dropna()
    np.testing.assert_allclose(gpuga.read(data / "formats/pgen/example.pgen").trait.values, listed)

    prefix = Path(data, "formats/pgen/chr21_phase3_start")
    expected = []
    alleles = np.empty(2 * 2504, np.int32)
    sites = pgenlib.PvarReader(bytes(prefix.with_suffix(".pvar")))
    with pgenlib.PgenReader(bytes(prefix.with_suffix(".pgen")), pvar=sites) as reader:
        for site in range(485):
            reader.read_alleles(site, alleles)
            expected += [
                (alleles.reshape(-1, 2) == allele).sum(axis=1)
                for allele in range(1, sites.get_allele_ct(site))
            ]
    np.testing.assert_array_equal(raw_read(prefix)[1].T, expected)


@pytest.mark.parametrize("kind", ["bed", "ped", "pgen", "tped", "gen", "traw", "hapmap"])
def test_an_unknown_position_is_zero(tmp_path, kind):
    sample = Sample.random(variants=5)
    sample.positions = [-9, -1, 0, "NA", 7]
    assert raw_read(sample.write(tmp_path, kind))[0].variants.positions.tolist() == [0, 0, 0, 0, 7]


def test_a_gzip_vcf_that_is_cut_among_its_records(tmp_path):
    path = Sample.random(300, 2000).write(tmp_path, "vcf")
    whole = path.read_bytes()
    for share in 0.1, 0.5, 0.9:
        path.write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(InputError, match="is truncated"):
            raw_read(path)


@pytest.mark.parametrize("provisional", [[False] * 3, [True] * 3, [False, True, False]], ids=str)
def test_a_provisional_reference_allele_is_unknown(tmp_path, provisional):
    sample = Sample.random(variants=3, missing=0)
    expected = ["" if each else "G" for each in provisional]
    lines = [
        f"1 {at} rs{at} G A . . {'PR' if each else '.'}" for at, each in enumerate(provisional)
    ]
    vcf = write_vcf(tmp_path, ["a", "b"], *(f"{line} GT 0/1 0/0" for line in lines))
    flag = '##INFO=<ID=PR,Number=0,Type=Flag,Description="Provisional">'
    vcf.write_text(vcf.read_text().replace("##contig", f"{flag}\n##contig"))
    assert raw_read(vcf)[0].variants.reference.tolist() == expected
    pgen = sample.write(tmp_path, "pgen")
    header = "#CHROM POS ID REF ALT QUAL FILTER INFO"
    pgen.with_suffix(".pvar").write_text("\n".join([header, *lines]).replace(" ", "\t"))
    assert raw_read(pgen)[0].variants.reference.tolist() == expected
    if shutil.which("plink2"):  # it keeps the flags in the .pgen file's header
        words = "--vcf", vcf, "--make-pgen", "pvar-cols=-maybeinfo", "--out", tmp_path / "made"
        subprocess.run(["plink2", *words], check=True, capture_output=True)
        assert "PR" not in (tmp_path / "made.pvar").read_text()
        assert raw_read(tmp_path / "made.pgen")[0].variants.reference.tolist() == expected


def test_a_pgen_with_an_external_index(tmp_path, monkeypatch):
    import pgenlib

    monkeypatch.setattr("gpuga.io.formats.reading._CHECKED_BYTES", 0)
    sample = Sample.random(missing=0)
    pgen = sample.write(tmp_path, "pgen")
    with pgenlib.PgenWriter(bytes(pgen), 60, 8, False, dosage_present=True) as writer:
        writer.append_dosages_batch(np.ascontiguousarray(abs(sample.calls.T - 0.2), np.float32))
    whole = pgen.read_bytes()
    start = int.from_bytes(whole[12:20], "little")
    index = [whole[:2], b"\x30", whole[3:12], (3).to_bytes(8, "little"), whole[20:start]]
    pgen.write_bytes(whole[:2] + b"\x20" + whole[start:])
    with pytest.raises(InputError, match=r"cohort\.pgen\.pgi does not exist"):
        gpuga.read(pgen)
    Path(f"{pgen}.pgi").write_bytes(b"".join(index))
    np.testing.assert_array_equal(gpuga.read(pgen).genotypes(), sample.calls)
