"""Small cohorts, and writers of each format that share no code with the readers."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd

import gpuga
from gpuga.cli.main import main
from gpuga.io.formats import reading
from gpuga.io.formats.file_sets import locate_all
from gpuga.io.request import Request

QUICK = {
    "backend": "cpu",
    "ga": {"population": 60, "patience": 5, "max_sets": 1e5},
    "validation": {"folds": 5, "baselines": False},
    "scan": {"max_work": 2e10},
}
QUICK_WORDS = [
    "backend=cpu",
    "ga.population=60",
    "ga.patience=5",
    "ga.max_sets=1e5",
    "validation.folds=5",
    "validation.baselines=false",
    "scan.max_work=2e10",
]


def run(capsys, *words):
    """Run a command; return its exit status, standard output and standard error."""
    status = main([str(word) for word in words])
    return status, *capsys.readouterr()


def raw_read(*paths):
    """Return a file's source and (people, variants) calls as it codes them, and the notes."""
    request = Request()
    source = reading.read_sets(locate_all([str(path) for path in paths]), request)
    return source, source.genotypes(), " ".join(request.notes)


def findings(result):
    """Return a result's fields, less those that tell of files and of the clock."""
    return {
        name: value
        for name, value in result.to_dict().items()
        if name not in ("provenance", "notes", "has_model", "table_text_columns")
    }


class Sample:
    """Calls (-1 is missing) of the allele `counted`, with a status."""

    def __init__(
        self, calls, status, alleles=None, ids=None, positions=None, chromosomes=None, people=None
    ):
        self.calls, self.status = np.asarray(calls), np.asarray(status)
        count = self.calls.shape[1]
        self.alleles = list(alleles or ["AG"] * count)
        self.ids = list(ids or [f"rs{at + 1}" for at in range(count)])
        self.positions = list(positions or range(1000, 1000 * count + 1, 1000))
        self.chromosomes = list(chromosomes or ["1"] * count)
        self.people = list(people or [f"p{at}" for at in range(len(self.calls))])

    @classmethod
    def random(cls, people=60, variants=8, seed=0, missing=0.05):
        rng = np.random.default_rng(seed)
        calls = rng.binomial(2, rng.uniform(0.25, 0.4, variants), (people, variants))
        calls[rng.random(calls.shape) < missing] = -1
        return cls(calls, np.arange(people) % 2)

    @classmethod
    def simulated(cls, **settings):
        made = gpuga.simulate(**settings)
        return cls(
            made.cohort.genotypes(), made.cohort.status, ids=list(made.cohort.variants.ids)
        ), made.truth

    def pairs(self, absent="0"):
        """Return each call's two alleles."""
        return [
            [
                (absent, absent) if call < 0 else (a if call else b, a if call == 2 else b)
                for call, (a, b) in zip(row, self.alleles, strict=True)
            ]
            for row in self.calls
        ]

    def frame(self):
        frame = pd.DataFrame(self.calls, columns=self.ids).astype("Int8")
        return pd.concat(
            [pd.DataFrame({"id": self.people, "status": self.status}), frame.mask(frame < 0)],
            axis=1,
        )

    def _lines(self, path, rows, separator="\t"):
        text = "".join(separator.join(map(str, row)) + "\n" for row in rows)
        path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
        return path

    def _pedigree(self):
        return [
            [person, person, 0, 0, 0, status + 1]
            for person, status in zip(self.people, self.status, strict=True)
        ]

    def _sites(self):
        return zip(self.chromosomes, self.ids, self.positions, self.alleles, strict=True)

    def write(self, folder, kind, name="cohort"):
        return getattr(self, f"_{kind}")(Path(folder, name))

    def _csv(self, prefix):
        self.frame().to_csv(path := prefix.with_suffix(".csv"), index=False, na_rep="NA")
        return path

    def _letters(self, prefix):
        rows = [
            [person, status, *("".join(pair) or "NA" for pair in pairs)]
            for person, status, pairs in zip(self.people, self.status, self.pairs(""), strict=True)
        ]
        return self._lines(prefix.with_suffix(".tsv.gz"), [["id", "status", *self.ids], *rows])

    def _columns(self, prefix):
        rows = [
            [person, status, *np.ravel(pairs)]
            for person, status, pairs in zip(self.people, self.status, self.pairs(), strict=True)
        ]
        return self._lines(
            prefix.with_suffix(".txt"),
            [["id", "status", *(f"{name}.a{half}" for name in self.ids for half in (1, 2))], *rows],
            ";",
        )

    def _raw(self, prefix):
        header = [
            "FID",
            "IID",
            "PAT",
            "MAT",
            "SEX",
            "PHENOTYPE",
            *(f"{name}_{a}" for name, (a, _) in zip(self.ids, self.alleles, strict=True)),
        ]
        rows = [
            [*start, *("NA" if call < 0 else call for call in row)]
            for start, row in zip(self._pedigree(), self.calls, strict=True)
        ]
        return self._lines(prefix.with_suffix(".raw"), [header, *rows], " ")

    def _ped(self, prefix):
        self._lines(
            prefix.with_suffix(".map"), [[c, name, 0, at] for c, name, at, _ in self._sites()]
        )
        return self._lines(
            prefix.with_suffix(".ped"),
            [
                [*start, *map(" ".join, pairs)]
                for start, pairs in zip(self._pedigree(), self.pairs(), strict=True)
            ],
        )

    def _bed(self, prefix):
        from bed_reader import to_bed

        to_bed(
            prefix.with_suffix(".bed"), np.where(self.calls < 0, -127, self.calls).astype(np.int8)
        )
        self._lines(
            prefix.with_suffix(".bim"),
            [[c, name, 0, at, *alleles] for c, name, at, alleles in self._sites()],
        )
        self._lines(prefix.with_suffix(".fam"), self._pedigree(), " ")
        return prefix.with_suffix(".bed")

    def _provisional(self, prefix):
        return self._pgen(prefix, provisional=True)

    def _pgen(self, prefix, provisional=False):
        import pgenlib

        with pgenlib.PgenWriter(
            bytes(prefix.with_suffix(".pgen")), *self.calls.shape, provisional
        ) as writer:
            for column in self.calls.T:
                writer.append_biallelic(np.where(column < 0, -9, column).astype(np.int8))
        self._lines(
            prefix.with_suffix(".pvar"),
            [
                ["#CHROM", "POS", "ID", "REF", "ALT"],
                *([c, at, name, b, a] for c, name, at, (a, b) in self._sites()),
            ],
        )
        self._lines(
            prefix.with_suffix(".psam"),
            [["#IID", "PHENO1"], *zip(self.people, self.status + 1, strict=True)],
        )
        return prefix.with_suffix(".pgen")

    def _vcf(self, prefix):
        spelled = np.array(["0/0", "0|1", "1/1", "./."])[self.calls.T]
        rows = [
            [c, at, name, b, a, ".", ".", ".", "GT", *calls]
            for (c, name, at, (a, b)), calls in zip(self._sites(), spelled, strict=True)
        ]
        return self._lines(prefix.with_suffix(".vcf.gz"), [*vcf_header(self.people), *rows])

    def _bcf(self, prefix):
        import cyvcf2

        reader = cyvcf2.VCF(str(self._vcf(prefix)))
        writer = cyvcf2.Writer(str(prefix.with_suffix(".bcf")), reader, mode="wb")
        for record in reader:
            writer.write_record(record)
        writer.close()
        return prefix.with_suffix(".bcf")

    def _probabilities(self):
        """Return [variant, person, count] probabilities: certain ones, or 0 for a missing call."""
        return np.eye(4)[self.calls.T][:, :, :3]

    def _sample_file(self, prefix):
        people = zip(self.people, self.status, strict=True)
        rows = [[person, person, 0, status] for person, status in people]
        header = [["ID_1", "ID_2", "missing", "status"], [0, 0, 0, "B"]]
        self._lines(prefix.with_suffix(".sample"), header + rows, " ")

    def _bgen(self, prefix):
        from bgen import BgenWriter

        self._sample_file(prefix)
        with BgenWriter(
            prefix.with_suffix(".bgen"), len(self.people), self.people, "zlib"
        ) as writer:
            for (c, name, at, (a, b)), each in zip(
                self._sites(), self._probabilities(), strict=True
            ):
                each[each.sum(axis=1) == 0] = np.nan
                writer.add_variant(name, name, c, at, [b, a], each)
        return prefix.with_suffix(".bgen")

    def _gen(self, prefix):
        self._sample_file(prefix)
        rows = [
            [c, name, at, b, a, *(f"{value:g}" for value in each.ravel())]
            for (c, name, at, (a, b)), each in zip(
                self._sites(), self._probabilities(), strict=True
            )
        ]
        return self._lines(prefix.with_suffix(".gen"), rows, " ")

    def _tped(self, prefix):
        self._lines(prefix.with_suffix(".tfam"), self._pedigree(), " ")
        rows = [
            [c, name, 0, at, *np.ravel(pairs)]
            for (c, name, at, _), *pairs in zip(self._sites(), *self.pairs(), strict=True)
        ]
        return self._lines(prefix.with_suffix(".tped"), rows, " ")

    def _traw(self, prefix):
        counts = np.where(self.calls < 0, "NA", self.calls.astype(str)).T
        rows = [
            [c, name, 0, at, *alleles, *row]
            for (c, name, at, alleles), row in zip(self._sites(), counts, strict=True)
        ]
        header = ["CHR", "SNP", "(C)M", "POS", "COUNTED", "ALT", *self.people]
        return self._lines(prefix.with_suffix(".traw"), [header, *rows])

    def _hapmap(self, prefix):
        notes = "rs# alleles chrom pos strand assembly# center protLSID assayLSID panelLSID QCcode"
        rows = [
            [name, "/".join(alleles), c, at, "+", *["NA"] * 6, *map("".join, pairs)]
            for (c, name, at, alleles), *pairs in zip(self._sites(), *self.pairs("N"), strict=True)
        ]
        return self._lines(prefix.with_suffix(".hmp"), [notes.split() + self.people, *rows])

    def _rows(self, prefix):
        turned = self.frame().set_index("id").T.rename_axis("SNP")
        turned.to_csv(path := prefix.with_suffix(".csv"), na_rep="NA")
        return path

    def _xlsx(self, prefix):
        self.frame().to_excel(path := prefix.with_suffix(".xlsx"), index=False)
        return path


def vcf_header(people):
    return [
        ["##fileformat=VCFv4.2"],
        ["##contig=<ID=1>"],
        ['##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">'],
        ['##FORMAT=<ID=DS,Number=A,Type=Float,Description="Dosage">'],
        ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *people],
    ]


FORMATS = "csv letters columns raw ped bed pgen vcf bcf bgen gen tped traw hapmap rows xlsx".split()
