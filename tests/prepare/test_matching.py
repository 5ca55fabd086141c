"""`predict` uses the model's variant or none, and only a model that is whole."""

import json
from pathlib import Path

import numpy as np
import pytest

import gpuga
from gpuga import InputError
from tests.helpers import Sample

FORMAT_1 = Path(__file__).parents[1] / "format_1"
RNG = np.random.default_rng(0)
RIGHT, DECOY = RNG.binomial(2, 0.3, (2, 200))
STATUS = (RNG.random(200) < 0.15 + 0.35 * RIGHT).astype(int)


def write(folder, kind, sites):
    """Write sites such as 'rs1 1 500 A G', with REF first. A star marks the model's variant."""
    ids, chromosomes, positions, reference, alternate = zip(
        *(s.strip("*").split() for s in sites), strict=True
    )
    calls = np.array([RIGHT if "*" in site else DECOY for site in sites]).T
    alleles = list(zip(alternate, reference, strict=True))
    return Sample(calls, STATUS, alleles, ids, positions, chromosomes).write(folder, kind)


def predicted(tmp_path, trained, new, kinds):
    Sample(RIGHT[:, None], STATUS).frame().to_csv(tmp_path / "p.csv")
    cohort = gpuga.read(
        write(tmp_path, kinds[0], ["*" + trained]), pheno={"file": tmp_path / "p.csv"}
    )
    model = gpuga.evaluate(cohort, cohort.variants.ids)
    return [
        gpuga.predict(model, data).tables["predictions"]["score"].tolist()
        for data in (cohort, write(tmp_path, kinds[1], new))
    ]


KINDS = pytest.mark.parametrize(
    "kinds", [("vcf", "vcf"), ("bed", "bed"), ("vcf", "bed")], ids="-".join
)


@KINDS
@pytest.mark.parametrize(
    ("trained", "new"),
    [
        ("rs1 1 500 A G", ["rs2 1 500 A G", "*rs1 1 900 A G"]),
        ("rs1 1 500 A G", ["rs1 1 100 A G", "*rs1 1 500 A G"]),
        ("rs1 1 500 A G", ["1:500:A:C 1 500 A C", "*1:500:A:G chr1 500 A G"]),
        ("1:500:A:AT 1 500 A AT", ["chr1:500:AT:A chr1 500 AT A", "*chr1:500:A:AT chr1 500 A AT"]),
        (". 1 500 AT A", [". 1 500 A AT", "*. 1 500 AT A"]),
    ],
)
def test_the_models_own_variant_is_taken(tmp_path, trained, new, kinds):
    expected, scores = predicted(tmp_path, trained, new, kinds)
    assert scores == expected


@KINDS
@pytest.mark.parametrize(
    ("trained", "new", "reason"),
    [
        ("rs1 1 500 A G", ["rs2 1 500 A G"], "its position holds rs2"),
        ("rs1 1 500 A G", ["rs1 2 500 A G"], "at 1:500 in the model and at 2:500"),
        ("rs1 1 500 A G", ["rs1 1 100 A G", "rs1 1 900 A G"], "at 1:500 in the model"),
        ("1:500:A:AT 1 500 A AT", ["1:500:AT:A 1 500 AT A"], "insertion"),
        ("rs1 1 500 A AT", [". 1 500 AT A"], "insertion"),
        (". 1 500 A AT", [". 1 500 AT A"], "insertion"),
    ],
)
def test_a_contradiction_makes_the_marker_absent(tmp_path, trained, new, reason, kinds):
    with pytest.raises(InputError, match=f"lacks 1 of the model's 1 markers.*{reason}"):
        predicted(tmp_path, trained, new, kinds)


def test_bare_counts_that_nothing_checks_are_said_to_be_so():
    calls = np.random.default_rng(0).binomial(2, [0.5, 0.1], (400, 2))
    frame = Sample(calls, np.arange(400) % 2).frame()
    result = gpuga.predict(
        gpuga.evaluate(frame[:200], ["rs1", "rs2"]), frame[200:].drop(columns="status")
    )
    assert "the coding of rs1 could not be checked" in str(result)


@pytest.mark.parametrize(
    ("verb", "keys", "value"),
    [
        ("search", ["svm", "bias"], float("nan")),
        ("search", ["svm", "coefficients", 0], float("inf")),
        ("search", ["svm", "gamma"], -1),
        ("search", ["svm", "cells", 0], "3"),
        ("search", ["variants", 0, "genotype_counts"], [1]),
        ("search", ["variants", 0, "position"], 10**30),
        ("search", ["markers", 0], "another"),
        ("search", ["filling", 0, "variants", 0], 1),
        ("explain", ["explainer", "leaves"], []),
        ("explain", ["explainer", "planes"], {}),
        ("explain", ["explainer", "scorers", 0, "spread"], 0),
        ("explain", ["explainer", "scorers", 0, "fill"], "x"),
    ],
)
def test_an_edited_model_is_refused(tmp_path, verb, keys, value):
    part = model = json.loads((FORMAT_1 / verb / "model.json").read_text())
    for key in keys[:-1]:
        part = part[key]
    part[keys[-1]] = value
    (tmp_path / "model.json").write_text(json.dumps(model))
    with pytest.raises(InputError, match="not a whole gpuga model"):
        gpuga.predict(tmp_path, FORMAT_1 / "cohort.csv")
