"""`model.json`: all that prediction needs, and no one's id."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gpuga.atomic import user_path
from gpuga.backends.base import Model
from gpuga.cohort.cohort import Variants
from gpuga.cohort.filling import PROXIES, Rules
from gpuga.cohort.planes import Bits, genotype_totals
from gpuga.cohort.study import Study
from gpuga.io.alignment import Panel, strand_witnesses
from gpuga.io.source import with_names
from gpuga.io.text import existing
from gpuga.results.files import read_versioned
from gpuga.settings import MAX_SET_SIZE
from gpuga.subgroups.explainer import Explainer
from gpuga.validation.held_out import Figures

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
    reference: str | None = None  # the genome's allele; if null, any that the id spells

    def __post_init__(self) -> None:
        counts = self.genotype_counts
        if len(counts) != 3 or min(counts) < 0 or not 0 < sum(counts) < 2**53:
            raise ValueError(f"{self.id} needs a count of each of three genotypes")
        if abs(self.position) >= 2**53:
            raise ValueError(f"{self.id} has an impossible position")


@dataclass(frozen=True)
class FillRule:
    """How to fill one marker's missing calls: see `cohort.filling.Rules`."""

    variants: list[int]
    means: list[float]
    covariances: list[list[float]]
    mode: int

    def fits(self, variants: int) -> bool:
        """Say whether the rule is safe to hand to a kernel, which checks no index."""
        sizes = {
            len(self.variants),
            len(self.means),
            len(self.covariances),
            *map(len, self.covariances),
        }
        in_range = all(-1 <= at < variants for at in self.variants) and self.mode in (0, 1, 2)
        if not (sizes == {PROXIES + 1} and in_range and self.variants[0] >= 0):
            return False
        proxies = [at for at, variant in enumerate(self.variants) if at and variant >= 0]
        varying = all(self.covariances[at][at] > 0 for at in proxies + [0] * bool(proxies))
        return varying and max(np.abs(self.covariances).max(), np.abs(self.means).max()) < 3


@dataclass(frozen=True)
class CellSvm:
    """The BoostMode-SVM: see `backends.base.Model`."""

    gamma: float
    bias: float
    cells: list[str]  # one digit for each marker
    coefficients: list[float]

    def __post_init__(self) -> None:
        if not (self.gamma > 0 and np.isfinite(np.abs([self.bias, *self.coefficients]).sum())):
            raise ValueError("the SVM needs a positive gamma, and a finite bias and coefficients")
        if set("".join(self.cells)) - set("012") or len(self.cells) != len(self.coefficients):
            raise ValueError("the SVM needs cells of 0, 1 and 2, each with a coefficient")


@dataclass(frozen=True)
class StoredModel:
    """A fitted model: a search's SVM, or an explanation's hyperplanes.

    `variants` starts with the markers that are variants. After them come those that fill their
    missing calls, and some that show which strand a file is on.
    """

    format: int
    markers: list[str]
    variants: list[StoredVariant]
    filling: list[FillRule] | None = None
    svm: CellSvm | None = None
    explainer: Explainer | None = None
    held_out: Figures | None = None  # of the run that fitted it

    def __post_init__(self) -> None:
        rules = self.filling or []
        leading = self.markers
        if self.explainer is not None:
            scorers = self.explainer.scorers
            stored = {each.id for each in self.variants}
            leading = [each.name for each in scorers if each.name in stored]
            whole = (
                self.svm is None
                and self.explainer.is_whole()
                and [each.name for each in scorers] == self.markers
            )
        else:
            whole = (
                self.svm is not None
                and 0 < len(rules) == len(self.markers) <= MAX_SET_SIZE
                and {len(cell) for cell in self.svm.cells} <= {len(self.markers)}
                and [rule.variants[:1] for rule in rules] == [[at] for at in range(len(rules))]
            )
        whole &= all(rule.fits(len(self.variants)) for rule in rules)
        whole &= [each.id for each in self.variants[: len(leading)]] == leading
        if not whole:
            raise ValueError("its parts do not fit together")

    def was_trained_on(self, planes: Bits, people: int) -> bool:
        """Say whether planes that start with the markers have the training cohort's counts."""
        counts = genotype_totals(planes[: len(self.markers)], people)
        return counts.tolist() == [
            each.genotype_counts for each in self.variants[: len(self.markers)]
        ]

    def panel(self) -> Panel:
        """Return the variants, as alignment takes them."""
        leading = sum(
            each.id == marker for each, marker in zip(self.variants, self.markers, strict=False)
        )
        return panel_of(self.variants, leading, self.filling or [])

    def rules(self) -> Rules:
        """Return the rules that fill the markers."""
        rules = self.filling or []
        return Rules(
            np.array([rule.variants for rule in rules], np.int64),
            np.array([rule.means for rule in rules], np.float64),
            np.array([rule.covariances for rule in rules], np.float32),
            np.array([rule.mode for rule in rules], np.int64),
        )


def panel_of(stored: list[StoredVariant], markers: int, filling: list[FillRule]) -> Panel:
    """Return stored variants, of which the first are `markers`, as alignment takes them."""
    described = ("id", "chromosome", "position", "counted", "other")
    variants = Variants.of(*([getattr(each, name) for each in stored] for name in described))
    variants.flipped[:] = [each.flipped for each in stored]
    spelled = zip(stored, with_names(variants).reference, strict=True)
    variants.reference[:] = [
        own if each.reference is None else each.reference for each, own in spelled
    ]
    counts = np.array([each.genotype_counts for each in stored], np.float64).reshape(-1, 3)
    links = [
        (
            rule.variants[0],
            proxy,
            rule.covariances[0][at] / np.sqrt(rule.covariances[0][0] * rule.covariances[at][at]),
        )
        for rule in filling
        for at, proxy in enumerate(rule.variants)
        if at and proxy >= 0
    ]
    return Panel(variants, counts, markers, links)


def stored_variants(
    variants: Variants, planes: Bits, people: int, rows: list[int]
) -> list[StoredVariant]:
    """Describe some of a cohort's variants and, if any needs them, witnesses of the strand."""
    rows = list(dict.fromkeys([*rows, *strand_witnesses(variants, rows)]))
    counts = genotype_totals(planes[rows], people).astype(int)
    each = variants[rows]
    columns = (
        each.ids,
        each.chromosomes,
        each.positions,
        each.counted,
        each.other,
        each.flipped,
        counts,
        each.reference,
    )
    return [
        StoredVariant(*row) for row in zip(*(column.tolist() for column in columns), strict=True)
    ]


def store_svm(study: Study, loci: list[int], model: Model, held_out: Figures | None) -> StoredModel:
    """Return the stored form of an SVM on the ascending `loci`."""
    cohort = study.cohort
    rules = study.filled.rules_for(np.array(loci))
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
        filling,
        CellSvm(model.gamma, model.bias, cells, model.coefficients.tolist()),
        held_out=held_out,
    )


def svm_model(svm: CellSvm, markers: int) -> Model:
    """Undo `store_svm`."""
    cells = np.array([[*map(int, cell)] for cell in svm.cells], np.uint8).reshape(-1, markers)
    return Model(cells, np.array(svm.coefficients), svm.bias, svm.gamma)


def given_model(settings: dict[str, Any]) -> tuple[StoredModel | None, dict[str, Any]]:
    """Take a model, or a result's model, out of the settings. A path stays in them."""
    given = getattr(settings.get("model"), "model", settings.get("model"))
    return (
        (given, settings | {"model": None}) if isinstance(given, StoredModel) else (None, settings)
    )


def model_path(name: str | Path) -> Path:
    """Return the model file that `name` is or holds."""
    path = user_path(name)
    return existing(
        path / "model.json" if os.path.isdir(path) else path,
        "model=, which takes a run's model.json",
    )


def load_model(name: str | Path) -> StoredModel:
    """Read a model file."""
    return read_versioned(model_path(name), StoredModel, MODEL_FORMAT, "model")
