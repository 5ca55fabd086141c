"""Dosages of one copy, of two and of more, and which VCF records are imputed at all."""

import numpy as np
import pytest
from bgen import BgenWriter

import gpuga
from gpuga import InputError
from tests.helpers import raw_read, vcf_header

PEOPLE = [f"p{at}" for at in range(400)]
MALE = np.arange(400) % 2 == 0
RNG = np.random.default_rng(0)
COPIES = RNG.random((400, 2)) < 0.3
COPIES[MALE, 1] = COPIES[MALE, 0]
CHANCES = np.where(COPIES, 0.9, 0.05)
CALLS, DOSAGES = COPIES.sum(axis=1), CHANCES.sum(axis=1)
# With half the people haploid, true genotypes have 1.5 times the variance of diploid ones.
INFO = DOSAGES.var() / (1.5 * DOSAGES.mean() * (1 - DOSAGES.mean() / 2))


def field(name, copies, chances):
    a, b = chances[0], chances[-1]
    pairs = (1 - a) * (1 - b), a + b - 2 * a * b, a * b
    numbers = {
        "DS": [chances.sum()],
        "doubled": [a + b],
        "HDS": chances,
        "GP": pairs if len(chances) == 2 else (1 - a, a),
    }
    if name == "GT":
        return "/".join(str(int(each)) for each in copies)
    return ",".join(f"{each:.4f}" for each in numbers[name])


def vcf(folder, *records, people=PEOPLE):
    lines = vcf_header(people)
    for name in "HDS", "GP":
        lines.insert(2, [f'##FORMAT=<ID={name},Number=.,Type=Float,Description="">'])
    lines += [record.split() for record in records]
    (folder / "a.vcf").write_text("".join("\t".join(row) + "\n" for row in lines))
    return folder / "a.vcf"


def record(fields, chromosome="chrX", position=5_000_000, haploid=MALE):
    cells = [
        ":".join(field(name, copies[: 2 - one], chances[: 2 - one]) for name in fields.split(":"))
        for copies, chances, one in zip(COPIES, CHANCES, haploid.tolist(), strict=True)
    ]
    written = fields.replace("doubled", "DS")
    return f"{chromosome} {position} rs1 G A . . . {written} {' '.join(cells)}"


def with_sex(path):
    rows = (f"{name},{'FM'[male]}" for name, male in zip(PEOPLE, MALE.tolist(), strict=True))
    (path.parent / "sex.csv").write_text(
        "\n".join(["IID,sex,status", *(f"{row},{at // 200}" for at, row in enumerate(rows))])
    )
    return gpuga.read(path, pheno={"file": path.parent / "sex.csv"}, qc={"autosomes": False})


@pytest.mark.parametrize(
    "fields", ["GT:DS", "GT:doubled", "GT:DS:HDS", "GT:GP", "HDS", "GP", "DS", "doubled"]
)
def test_haploid_dosages_count_as_homozygous(tmp_path, fields):
    cohort = with_sex(vcf(tmp_path, record(fields)))
    assert cohort.genotypes()[:, 0].tolist() == CALLS.tolist()
    assert cohort.variants.info[0] == pytest.approx(INFO, abs=0.002)


def test_the_quality_of_haploid_bgen(tmp_path):
    a, b = CHANCES.T
    chances = np.c_[(1 - a) * (1 - b), a + b - 2 * a * b, a * b]
    chances[MALE] = np.c_[1 - a, a, a * np.nan][MALE]
    with BgenWriter(tmp_path / "a.bgen", 400, PEOPLE) as writer:
        ploidy = (2 - MALE).astype(np.uint8)
        writer.add_variant("", "rs1", "X", 1, ["G", "A"], chances, ploidy, bit_depth=16)
    assert raw_read(tmp_path / "a.bgen")[0].variants.info[0] == pytest.approx(INFO, abs=0.002)


@pytest.mark.parametrize(("chromosome", "position"), [("X", 100_000), ("23", 5_000_000)])
def test_men_with_two_copies_keep_their_dosages(tmp_path, chromosome, position):
    calls = (np.arange(400) % 10 < 2).astype(int)
    line = f"{chromosome} {position} rs1 G A . . . DS {' '.join(map(str, calls))}"
    assert with_sex(vcf(tmp_path, line)).genotypes()[:, 0].tolist() == calls.tolist()


def test_dosages_on_x_are_dropped_where_nothing_tells_the_ploidy(tmp_path):
    source, _, notes = raw_read(vcf(tmp_path, record("DS"), record("DS", "1")))
    assert source.variants.chromosomes.tolist() == ["1"]
    assert "add a sex column" in notes


@pytest.mark.parametrize(
    ("fields", "cell"),
    [("GT", "0/0/1/1"), ("GT:DS", "0/0/0/1:1"), ("DS", "3.1"), ("GP", "0,0.1,0.9,0,0")],
)
def test_a_polyploid_vcf_is_refused(tmp_path, fields, cell):
    with pytest.raises(InputError, match="is polyploid"):
        raw_read(vcf(tmp_path, f"1 5 rs1 G A . . . {fields} {f'{cell} ' * 400}"))


def test_a_polyploid_bgen_is_refused(tmp_path):
    with BgenWriter(tmp_path / "a.bgen", 400, PEOPLE) as writer:
        writer.add_variant(
            "", "rs1", "1", 1, ["G", "A"], np.eye(5)[CALLS], np.full(400, 4, np.uint8)
        )
    with pytest.raises(InputError, match="is polyploid"):
        raw_read(tmp_path / "a.bgen")


def test_a_dosage_does_not_refill_a_stray_triploid_call(tmp_path):
    line = "1 5 rs1 G A . . . GT:DS 0/0/1:1 0/1:0.9 .:1.1"
    assert raw_read(vcf(tmp_path, line, people=[*"abc"]))[1].T.tolist() == [[-1, 1, 1]]


def test_a_callers_probabilities_make_no_record_imputed(tmp_path):
    cells = "0/0:0:0.8,0.2,0 ./.:2:0.1,0.9,0 0/1:9:0.2,0.8,0 0/0:30:1,0,0"
    source, calls, _ = raw_read(
        vcf(tmp_path, f"1 5 a G A . . . GT:DP:GP {cells}", people=[*"abcd"])
    )
    assert calls.T.tolist() == [[-1, -1, 1, 0]]
    assert np.isnan(source.variants.info).all()
