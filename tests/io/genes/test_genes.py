"""Genes and regions: their formats, their ends, their names in the results, and their build."""

import gzip
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import gpuga
from gpuga import InputError
from gpuga.arrays import texts
from gpuga.genotypes import Variants
from gpuga.io.genes.gene_map import Genes
from gpuga.io.genes.regions import Regions
from tests.helpers import QUICK, Sample, run

GENES = [("IL4", "ENSG00000113520", 2001, 4000), ("IL13", "ENSG00000169194", 7000, 8999)]
TEXTS = {
    "a.bed": "track name=genes\r\n"
    + "".join(f"chr1\t{a - 1}\t{b}\t{name}\t0\t+\r\n" for name, _, a, b in GENES),
    "a.csv": "Genes\nChrom;Start;End;Gene\n\n"
    + "".join(f"1;{a - 1};{b};{name}\n" for name, _, a, b in GENES),
    "a.gtf.gz": "#!genome-build GRCh38.p14\n"
    + "".join(
        f'1\tx\t{kind}\t{a}\t{end}\t.\t+\t.\tgene_id "{own}.5"; gene_name "{name}";\n'
        for name, own, a, b in GENES
        for kind, end in (("gene", b), ("exon", a + 5))
    ),
    "exons.gtf": "".join(
        f'chr1\tx\texon\t{start}\t{start + 9}\t.\t-\t.\tgene_id "{name}"; transcript_id "t";\n'
        for name, _, a, b in GENES
        for start in (b - 9, a)
    ),
    "a.gene.loc": "".join(f"{own[-4:]}\t1\t{a}\t{b}\t+\t{name}\n" for name, own, a, b in GENES),
    "names.loc": "".join(f"{name} 1 {a} {b}\n" for name, _, a, b in GENES),
    "mart.txt": "Gene stable ID,Gene start (bp),Gene end (bp),Chromosome/scaffold name,Gene name\n"
    + "".join(f"{own},{a},{b},1,{name}\n" for name, own, a, b in GENES),
    "from_r.txt": "symbol chr start end\nIL4 1 2.001e+03 4e+03\nIL13 1 7e+03 8999\n",
    "from_pandas.bed": "".join(f"1\t{a - 1}.0\t{b}.0\t{name}\n" for name, _, a, b in GENES),
    "pasted.bed": "".join(f"1\t{a - 1:,}\t{b:,}\t{name}\n" for name, _, a, b in GENES),
    "spaces.gff3": "".join(
        f"1\tx\tgene\t{a}\t{b}\t.\t+\t.\tName={name} \n" for name, _, a, b in GENES
    ),
    "augustus.gtf": "".join(
        f"1\tx\tgene\t{a}\t{b}\t1\t+\t.\t{name}\n1\tx\ttranscript\t{a}\t{b}\t1\t+\t.\t{name}.t1\n"
        for name, _, a, b in GENES
    ),
    "a.gff3": "##gff-version 3\n"
    + "".join(
        f"NC_000001.11\tx\tgene\t{a}\t{b}\t.\t+\t.\tID=gene:{own};Name={name};biotype=coding\n"
        f"NC_000001.11\tx\tmRNA\t1\t99999\t.\t+\t.\tID=t;Name={name}-201;Parent=gene:{own}\n"
        for name, own, a, b in GENES
    ),
}


def written(folder, name, text=None):
    data = (text or TEXTS[name]).encode()
    (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return folder / name


@pytest.fixture(scope="module")
def bed(tmp_path_factory):
    """Ten variants, a kilobase apart, of which rs3 in IL4 and rs8 in IL13 interact."""
    rng = np.random.default_rng(0)
    calls = rng.binomial(2, 0.45, (600, 10))
    status = rng.random(600) < 0.25 + 0.5 * ((calls[:, 2] == 1) ^ (calls[:, 7] == 1))
    return Sample(calls, status.astype(int)).write(tmp_path_factory.mktemp("genes"), "bed")


@pytest.mark.parametrize("name", TEXTS)
def test_every_format_has_the_same_ends(bed, tmp_path, name):
    result = gpuga.scan(bed, genes={"file": written(tmp_path, name), "window": 0})
    expected = ["", "", "IL4", "IL4", "", "", "IL13", "IL13", "", ""]
    assert result.tables["variants"]["gene"].tolist() == expected
    assert result.tables["pairs"].loc[0, ["gene_1", "gene_2"]].tolist() == ["IL4", "IL13"]


@pytest.mark.parametrize("start", ["2.000", "20.5", "2.0005e+03", "2,00", "5000"])
def test_a_start_that_is_unclear_or_past_the_end_is_named(bed, tmp_path, start):
    genes = written(tmp_path, "a.bed", f"1\t{start}\t4000\tIL4\n")
    with pytest.raises(InputError, match=f"line 1: .* found '1 {re.escape(start)} 4000'"):
        gpuga.scan(bed, genes={"file": genes})


@settings(max_examples=40, deadline=None, derandomize=True)
@given(seed=st.integers(0, 9999), window=st.integers(0, 20))
def test_genes_near_variants_equal_those_of_a_plain_search(seed, window):
    rng = np.random.default_rng(seed)
    starts = rng.integers(1, 100, 12)
    regions = Regions(texts(rng.integers(1, 4, 12)), starts, starts + rng.integers(30, size=12))
    named = texts(f"G{at}" for at in range(12))
    variants = Variants.of(range(30), texts(rng.integers(1, 5, 30)), rng.integers(1, 140, 30))
    genes, expected = Genes("genes", regions, named, named, window), []
    for chromosome, at in zip(variants.chromosomes, variants.positions, strict=True):
        distances = [
            (max(0, start - at, at - stop), number)
            for number, (own, start, stop) in enumerate(zip(*regions, strict=True))
            if own == chromosome
        ]
        expected.append(",".join(f"G{gene}" for far, gene in sorted(distances) if far <= window))
    assert genes.near(variants).tolist() == expected
    assert genes.around(named, "").hold(variants, 22).tolist() == list(map(bool, expected))


def test_genes_choose_variants_and_pairs(bed, tmp_path):
    genes = {"file": written(tmp_path, "a.gtf.gz"), "window": 1}
    listed = written(tmp_path, "pathway.txt", "Gene\r\nil4\r\nENSG00000169194\r\n")
    cohort = gpuga.read(bed, genes=genes, select={"genes": listed})
    assert cohort.variants.ids.tolist() == ["rs2", "rs3", "rs4", "rs7", "rs8", "rs9"]
    between = gpuga.scan(cohort, scan={"first": "IL4", "second": ["IL13", "rs2"]})
    assert between.pair_scan.scanned == 3 * 3 + 2
    assert "rs3 [IL4] x rs8 [IL13]" in str(between)
    with pytest.raises(InputError, match=r"no gene named IL133\. Did you mean IL13"):
        gpuga.read(bed, genes=genes, select={"genes": ["IL4", "IL133"]})
    with pytest.raises(InputError, match=r"scan\.first: .* no gene named TNF"):
        gpuga.scan(cohort, scan={"first": written(tmp_path, "b.txt", "IL4\nTNF\nrs99")})
    with pytest.raises(gpuga.SettingsError, match=r"Add genes\.file="):
        gpuga.read(bed, select={"genes": "IL4"})


def test_every_result_names_genes_as_text(bed, tmp_path):
    genes = {
        "file": written(tmp_path, "a.bed", "1 2000 4000 <b>A</b>\n1 6999 8999 =B\n"),
        "window": 0,
    }
    found = gpuga.search(bed, genes=genes, **QUICK, out=tmp_path / "run")
    assert gpuga.load(tmp_path / "run").terms[0].genes == ["<b>A</b>", "=B"]
    assert "<em>&lt;b&gt;A&lt;/b&gt;</em>" in (tmp_path / "run/report.html").read_text()
    assert "\t'=B\n" in (tmp_path / "run/variants.tsv").read_text()
    again = gpuga.replicate(found, bed, genes=genes).tables["replication"]
    assert again["genes"][0] == "<b>A</b> x =B"
    explained = gpuga.explain(bed, genes=genes, markers=["rs3", "rs5"]).tables["reference"]
    assert set(explained["gene"]) == {"<b>A</b>", ""}


@pytest.mark.parametrize(
    "region",
    [
        "[1:1000-2000,chr1:9000-9500]",
        "1:1,000-2,000,1:9,000-9,500",
        "[1:1_000-2_000, 01:9000-9000]",
        None,
    ],
)
def test_several_regions(bed, tmp_path, capsys, region):
    region = region or written(tmp_path, "regions.bed", "1\t999\t2000\n1\t8000\t9000\n")
    out = tmp_path / "run"
    assert run(capsys, "scan", f"input={bed}", f"select.region={region}", f"out={out}")[0] == 0
    assert gpuga.load(out).tables["variants"]["variant"].tolist() == ["rs1", "rs2", "rs9"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.gff3", "##sequence-region NC_000001.11 1 9500\n" + TEXTS["a.gff3"], "past its end"),
        ("a.bed", "1\t50000\t60000\tA\n", "No variant lies within 10,000 bases"),
        ("a.bed", "A01\t1\t60000\tA\n", "has genes on A01, and the input has variants on 1"),
    ],
)
def test_positions_that_suggest_another_build(bed, tmp_path, name, text, message):
    genes = {"file": written(tmp_path, name, text)}
    with pytest.raises(InputError, match=message):
        gpuga.read(bed, genes=genes)
    assert len(gpuga.read(bed, genes=genes | {"check_build": False}).variants) == 10


def test_headers_and_chromosome_ends_that_show_another_build(tmp_path):
    sample = Sample.random()
    text = gzip.decompress(sample.write(tmp_path, "vcf").read_bytes()).decode()
    vcf = written(tmp_path, "a.vcf", text.replace("<ID=1>", "<ID=1,length=249250621>"))
    with pytest.raises(InputError, match=r"input is on GRCh37, and .* on GRCh38"):
        gpuga.read(vcf, genes={"file": written(tmp_path, "a.gtf.gz")})
    dense = "".join(f"1\t{at}0000\t{at}5000\tG{at}\n" for at in range(300))
    sample.positions[-1] = 5_700_000
    with pytest.raises(InputError, match="variant at 5,700,000, past its end"):
        gpuga.read(sample.write(tmp_path, "bed"), genes={"file": written(tmp_path, "a.bed", dense)})


@pytest.mark.parametrize(
    "parts",
    [
        [(2001, 2100, "t1"), (3900, 4000, "t1"), (7000, 7100, "t2"), (7900, 8000, "t2")],
        [(2001, 4000, "t"), (7000, 8000, "u"), (127_000_000, 127_000_900, "t")],
    ],
)
def test_loci_that_share_a_name_stay_apart(bed, tmp_path, parts):
    text = "".join(
        f'chr1\tx\texon\t{a}\t{b}\t.\t+\t.\tgene_id "U6"; transcript_id "{own}"; gene_name "U6";\n'
        for a, b, own in parts
    )
    genes = {"file": written(tmp_path, "a.gtf", text), "window": 0}
    cohort = gpuga.read(bed, genes=genes, select={"genes": "U6"})
    assert cohort.variants.ids.tolist() == ["rs3", "rs4", "rs7", "rs8"]


def test_an_alternate_contig_has_positions_of_its_own(tmp_path):
    sample = Sample.random(variants=3)
    sample.chromosomes = ["chrX", "chrX_KI270881v1_alt", "chr1"]
    path = sample.write(tmp_path, "vcf")
    assert gpuga.read(path, select={"region": "X:1-5000"}).variants.ids.tolist() == ["rs1"]
    assert gpuga.read(sample.write(tmp_path, "bed")).variants.ids.tolist() == ["rs3"]
