"""Damaged files give the truth or a refusal, and no index leaves its array."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import gpuga
from tests.helpers import Sample, raw_read, vcf_header


def with_bounds_checking(*words):
    return subprocess.run(
        [sys.executable, *words],
        cwd=Path(gpuga.__file__).parents[1],
        env=os.environ | {"NUMBA_BOUNDSCHECK": "1"},
        capture_output=True,
        text=True,
    )


@pytest.mark.slow
def test_random_damage_to_every_format():
    ran = with_bounds_checking("-m", "tests.damage", "1200")
    assert ran.returncode == 0, ran.stdout + ran.stderr
    read, refused = map(
        int, re.fullmatch(r"(\d+) read, (\d+) refused, 0 wrong\n", ran.stdout).groups()
    )
    assert min(read, refused) > 200


def test_bounds_checking_is_really_on():
    script = (
        "import numpy as np; from gpuga.genotypes import Calls; "
        "Calls.of(np.zeros((1, 64))).with_samples(np.array([64]))"
    )
    assert "IndexError" in with_bounds_checking("-c", script).stderr


def write_vcf(folder, *records, header=()):
    lines = ["\t".join(row) for row in vcf_header(list("abc"))]
    lines[1:1] = header
    (folder / "a.vcf").write_text("\n".join(lines + ["\t".join(r.split()) for r in records]) + "\n")
    return folder / "a.vcf"


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ("7 5 b A C . . . GT 0/1 NA 1/1", r"line 7 \(7:5\): b has the call 'NA'"),
        ("7 5 b A C . . . GT |0|1 |0|0 |1|1", r"VCF 4\.4"),
        ("7 5 b A C . . . GT:DS 0/1:x 0/0:0 1/1:2", "line 7.*does not fit its field"),
        ("1 5 b A C . . . GT 0/1 0/0 1/1 0/0", "line 7: expected 12 fields.*found 13"),
        ("1 5 b A C . . . GT 0/1 0/0", "line 7: expected 12 fields.*found 11"),
        ("1 5.5 b A C . . . GT 0/1 0/0 1/1", "line 7.*whole number"),
        ("1 5 b A C . . . GT 0/1 0/2 1/1", "at 1:5: a call has allele 2, but ALT lists 1"),
    ],
)
def test_a_bad_vcf_line_is_named(tmp_path, record, message):
    with pytest.raises(gpuga.InputError, match=message):
        raw_read(write_vcf(tmp_path, "1 1 a A C . . . GT 0/1 0/0 1/1", record))


@pytest.mark.parametrize("declared", [True, False])
def test_vcf_calls_that_are_not_what_they_seem(tmp_path, declared):
    header = ['##FORMAT=<ID=DP,Number=1,Type=Integer,Description="Depth">'] * declared
    path = write_vcf(
        tmp_path,
        "1 1 likelihoods A C . . . GP 1,0,0 0,1,0 0,0,1",
        "1 2 unread A C . . . GT:DP 0/0:0 0/0:9 0/1:.",
        "1 3 dosages A C . . . GT:DS ./.:2 ./.:0 ./.:1",
        "2 5000000000 far A C . . . GT 1/1 0/1 0/0",
        header=header,
    )
    source, calls, _ = raw_read(path)
    assert source.variants.ids.tolist() == ["likelihoods", "unread", "dosages", "far"]
    assert source.variants.positions.tolist() == [1, 2, 3, 5_000_000_000]
    assert calls.T.tolist() == [[0, 1, 2], [-1, 0, 1], [2, 0, 1], [2, 1, 0]]


@pytest.mark.parametrize(
    ("people", "edit", "message"),
    [
        (60, lambda lines: lines[1:], "more people than the 59"),
        (58, lambda lines: ["x x 0 0 0 1", *lines], "fewer people than the 59"),
        (60, lambda lines: ["p0 p0 0 0 1", *lines[1:]], "line 1: expected 6 fields.*found 5"),
    ],
)
def test_an_edited_fam_file_shifts_no_one(tmp_path, people, edit, message):
    fam = Sample.random(people, 30).write(tmp_path, "bed").with_suffix(".fam")
    fam.write_text("\n".join(edit(fam.read_text().splitlines())) + "\n")
    with pytest.raises(gpuga.InputError, match=message):
        gpuga.read(fam)


@pytest.mark.parametrize("first", ["p0 p0", "p0", "p0 p0 1 5"])
def test_a_first_row_of_the_wrong_length_is_no_title(tmp_path, first):
    rows = [first, *(f"p{at} p{at} {at % 2}" for at in range(1, 60))]
    (tmp_path / "pheno.txt").write_text("\n".join(rows))
    with pytest.raises(gpuga.InputError, match="line 1: expected 3 fields"):
        gpuga.read(Sample.random().write(tmp_path, "bed"), pheno={"file": tmp_path / "pheno.txt"})


def test_a_truncated_zstandard_file_is_refused(tmp_path):
    from compression import zstd

    packed = zstd.compress(Sample.random(3000, 100).frame().to_csv(index=False).encode())
    (tmp_path / "a.csv.zst").write_bytes(packed[:-100])
    with pytest.raises(gpuga.InputError, match="truncated"):
        gpuga.read(tmp_path / "a.csv.zst")
