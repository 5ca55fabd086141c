"""`model.json`: all that prediction needs, and no one's id."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gpuga.backends.base import Model
from gpuga.cohort.cohort import Variants, status_checksum
from gpuga.cohort.filling import Rules
from gpuga.cohort.planes import Bits, genotype_counts
from gpuga.cohort.study import Study
from gpuga.io.alignment import Panel, strand_witnesses
from gpuga.io.text import existing
from gpuga.results.files import read_versioned
from gpuga.subgroups.explainer import Explainer

MODEL_FORMAT = 1


@dataclass(frozen=True)
class StoredVariant:
    """A variant that the model reads. Unknown text is empty, and an unknown position is 0."""

    id: str
    chromosome: str
    position: int
    counted: str
    other: str
    flipped: bool  # whether the training file counted the other allele
    genotype_counts: list[int]  # in the training cohort


@dataclass(frozen=True)
class FillRule:
    """How to fill one marker's missing calls: see `cohort.filling.Rules`."""

    variants: list[int]
    means: list[float]
    covariances: list[list[float]]
    mode: int


@dataclass(frozen=True)
class CellSvm:
    """The BoostMode-SVM: see `backends.base.Model`."""

    gamma: float
    bias: float
    cells: list[str]  # one digit for each marker
    coefficients: list[float]


@dataclass(frozen=True)
class StoredModel:
    """A fitted model: a search's SVM, or an explanation's hyperplanes.

    `variants` starts with the markers that are variants. After them come those that fill their
    missing calls, and some that show which strand a file is on.
    """

    format: int
    markers: list[str]
    variants: list[StoredVariant]
    training_checksum: str
    filling: list[FillRule] | None = None
    svm: CellSvm | None = None
    explainer: Explainer | None = None

    def panel(self) -> Panel:
        """Return the variants, as alignment takes them."""
        columns = [
            [getattr(each, name) for each in self.variants]
            for name in ("id", "chromosome", "position", "counted", "other")
        ]
        variants = Variants.of(*columns)
        variants.flipped[:] = [each.flipped for each in self.variants]
        counts = np.array([each.genotype_counts for each in self.variants], np.float64).reshape(
            -1, 3
        )
        links = [
            (
                rule.variants[0],
                proxy,
                covariance / np.sqrt(rule.covariances[0][0] * rule.covariances[at][at]),
            )
            for rule in self.filling or []
            for at, (proxy, covariance) in enumerate(
                zip(rule.variants, rule.covariances[0], strict=True)
            )
            if at and proxy >= 0
        ]
        return Panel(
            variants, counts, int(np.isin(variants.ids, self.markers).cumprod().sum()), links
        )

    def rules(self) -> Rules:
        """Return the rules that fill the markers."""
        rules = self.filling or []
        return Rules(
            np.array([rule.variants for rule in rules], np.int64),
            np.array([rule.means for rule in rules], np.float64),
            np.array([rule.covariances for rule in rules], np.float32),
            np.array([rule.mode for rule in rules], np.int64),
        )


def stored_variants(
    variants: Variants, planes: Bits, people: int, rows: list[int]
) -> list[StoredVariant]:
    """Describe some of a cohort's variants and, if any needs them, witnesses of the strand."""
    rows = list(dict.fromkeys([*rows, *strand_witnesses(variants, rows)]))
    counts = genotype_counts(planes[rows], np.ones((1, people)))[:, 0].astype(int)
    each = variants[rows]
    columns = (
        each.ids,
        each.chromosomes,
        each.positions,
        each.counted,
        each.other,
        each.flipped,
        counts,
    )
    return [
        StoredVariant(*row) for row in zip(*(column.tolist() for column in columns), strict=True)
    ]


def store_svm(study: Study, loci: list[int], model: Model) -> StoredModel:
    """Return the stored form of an SVM on the ascending `loci`."""
    cohort, rules = study.cohort, study.filled.rules_for(np.array(loci))
    rows = list(dict.fromkeys([*loci, *rules.variants[rules.variants >= 0].tolist()]))
    place = {-1: -1} | {row: at for at, row in enumerate(rows)}
    filling = [
        FillRule([place[row] for row in variants], means.tolist(), covariances.tolist(), int(mode))
        for variants, means, covariances, mode in zip(*rules, strict=True)
    ]
    cells = ["".join(map(str, cell)) for cell in model.cells.tolist()]
    return StoredModel(
        MODEL_FORMAT,
        cohort.variants.ids[loci].tolist(),
        stored_variants(cohort.variants, cohort.planes, len(cohort.status), rows),
        status_checksum(cohort.status),
        filling,
        CellSvm(model.gamma, model.bias, cells, model.coefficients.tolist()),
    )


def svm_model(svm: CellSvm, markers: int) -> Model:
    """Undo `store_svm`."""
    cells = np.array([[*map(int, cell)] for cell in svm.cells], np.uint8).reshape(-1, markers)
    return Model(cells, np.array(svm.coefficients), svm.bias, svm.gamma)


def model_path(name: str | Path) -> Path:
    """Return the model file that `name` is or holds."""
    path = Path(name).expanduser()
    return existing(
        path / "model.json" if path.is_dir() else path, "model=, which takes a run's model.json"
    )


def load_model(name: str | Path) -> StoredModel:
    """Read a model file."""
    return read_versioned(model_path(name), StoredModel, MODEL_FORMAT, "model")
