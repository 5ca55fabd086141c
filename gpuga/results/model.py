"""`model.json`: all that prediction needs, and no one's id."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gpuga.atomic import user_path
from gpuga.genotypes import Calls, Genotypes, ImputationRules, Variants
from gpuga.ifga.svm.model import FittedSvm
from gpuga.io.formats.variant_names import with_names
from gpuga.io.text import existing
from gpuga.prepare.coding import Coding
from gpuga.prepare.harmonisation import Panel, strand_witnesses
from gpuga.prepare.imputation import PROXIES
from gpuga.prepare.study import Study
from gpuga.results.files import read_versioned
from gpuga.results.term_model import TermModel
from gpuga.settings import MAX_SET_SIZE
from gpuga.stats.figures import Figures
from gpuga.subgroups.model import SubgroupModel

MODEL_FORMAT = 3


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
class StoredRule:
    """How to impute one marker's missing calls: see `prepare.imputation.ImputationRules`."""

    variants: list[int]
    means: list[float]
    covariances: list[list[float]]
    mode: int

    def fits(self, variants: int) -> bool:
        """Say whether the rule is safe to hand to a kernel, which checks no index."""
        sizes = {len(self.variants), len(self.means), len(self.covariances)}
        sizes |= {len(row) for row in self.covariances}
        in_range = all(-1 <= at < variants for at in self.variants) and self.mode in (0, 1, 2)
        if not (sizes == {PROXIES + 1} and in_range and self.variants[0] >= 0):
            return False
        proxies = [at for at, variant in enumerate(self.variants) if at and variant >= 0]
        varying = all(self.covariances[at][at] > 0 for at in proxies + [0] * bool(proxies))
        return varying and max(np.abs(self.covariances).max(), np.abs(self.means).max()) < 3


@dataclass(frozen=True)
class CellSvm:
    """The BoostMode-SVM: see `ifga.svm.model.FittedSvm`."""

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
    """A fitted model: terms, an SVM, or an explanation's hyperplanes.

    `variants` starts with the markers that are variants. After them come those that fill their
    missing calls, those that support the terms, and some that show which strand a file is on.
    """

    format: int
    markers: list[str]
    variants: list[StoredVariant]
    filling: list[StoredRule] | None = None
    svm: CellSvm | None = None
    explainer: SubgroupModel | None = None
    held_out: Figures | None = None  # of the run that fitted it
    terms: TermModel | None = None

    def __post_init__(self) -> None:
        rules = self.filling or []
        leading = self.markers
        if self.explainer is not None:
            scorers = self.explainer.scorers
            stored = {each.id for each in self.variants}
            leading = [each.name for each in scorers if each.name in stored]
            same_names = [each.name for each in scorers] == self.markers
            whole = self.explainer.is_whole() and same_names
        else:
            whole = 0 < len(rules) == len(self.markers) <= (MAX_SET_SIZE if self.svm else math.inf)
            whole &= [rule.variants[:1] for rule in rules] == [[at] for at in range(len(rules))]
        whole &= sum(each is not None for each in (self.svm, self.explainer, self.terms)) == 1
        if self.svm:
            whole &= {len(cell) for cell in self.svm.cells} <= {len(self.markers)}
        if self.terms:
            whole &= self.terms.fits(self.markers, [each.id for each in self.variants])
        whole &= all(rule.fits(len(self.variants)) for rule in rules)
        whole &= [each.id for each in self.variants[: len(leading)]] == leading
        if not whole:
            raise ValueError("its parts do not fit together")

    @property
    def codings(self) -> list[Coding]:
        """The columns that its terms read besides variants."""
        return [each.coding for each in self.terms.columns] if self.terms else []

    def was_trained_on(self, calls: Calls) -> bool:
        """Say whether calls that start with the markers have the training cohort's counts."""
        trained = [each.genotype_counts for each in self.variants[: len(self.markers)]]
        return bool(calls[: len(trained)].totals().tolist() == trained)

    def panel(self) -> Panel:
        """Return the variants, as `harmonise` takes them."""
        leading = sum(
            each.id == marker for each, marker in zip(self.variants, self.markers, strict=False)
        )
        return panel_of(self.variants, leading, self.filling or [])

    def rules(self) -> ImputationRules:
        """Return the rules that fill the markers."""
        rules = self.filling or []
        return ImputationRules(
            np.array([rule.variants for rule in rules], np.int64),
            np.array([rule.means for rule in rules], np.float64),
            np.array([rule.covariances for rule in rules], np.float32),
            np.array([rule.mode for rule in rules], np.int64),
        )


def panel_of(stored: list[StoredVariant], markers: int, filling: list[StoredRule]) -> Panel:
    """Return stored variants, of which the first are `markers`, as `harmonise` takes them."""
    described = ("id", "chromosome", "position", "counted", "other")
    variants = Variants.of(*([getattr(each, name) for each in stored] for name in described))
    variants.flipped[:] = [each.flipped for each in stored]
    spelled = zip(stored, with_names(variants).reference, strict=True)
    variants.reference[:] = [
        own if each.reference is None else each.reference for each, own in spelled
    ]
    counts = np.array([each.genotype_counts for each in stored], np.float64).reshape(-1, 3)
    links = []
    for rule in filling:
        covariances, variances = rule.covariances[0], np.diag(rule.covariances)
        for at in np.flatnonzero(np.array(rule.variants) >= 0)[1:]:
            correlation = covariances[at] / np.sqrt(variances[0] * variances[at])
            links.append((rule.variants[0], rule.variants[at], correlation))
    return Panel(variants, counts, markers, links)


def stored_variants(genotypes: Genotypes, rows: list[int]) -> list[StoredVariant]:
    """Describe some variants and, if any needs them, witnesses of the strand."""
    rows = list(dict.fromkeys([*rows, *strand_witnesses(genotypes.variants, rows)]))
    counts = genotypes.calls[rows].totals().astype(int)
    each = genotypes.variants[rows]
    site = each.ids, each.chromosomes, each.positions, each.counted, each.other
    columns = [column.tolist() for column in (*site, each.flipped, counts, each.reference)]
    return [StoredVariant(*row) for row in zip(*columns, strict=True)]


def _stored(study: Study, markers: list[int], support: list[int], **parts: Any) -> StoredModel:
    """Return a model with its markers, the rules that fill them, and any supporting variants."""
    cohort, rules = study.cohort, study.imputation.rules_for(np.array(markers))
    rows = list(dict.fromkeys([*markers, *rules.variants[rules.variants >= 0].tolist(), *support]))
    place = {-1: -1} | {row: at for at, row in enumerate(rows)}
    filling = [
        StoredRule([place[row] for row in variants], *statistics)
        for variants, *statistics in zip(*(part.tolist() for part in rules), strict=True)
    ]
    ids, variants = cohort.variants.ids[markers].tolist(), stored_variants(cohort, rows)
    return StoredModel(MODEL_FORMAT, ids, variants, filling, **parts)


def store_svm(
    study: Study, markers: list[int], model: FittedSvm, held_out: Figures | None
) -> StoredModel:
    """Return the stored form of an SVM on the ascending `markers`."""
    cells = ["".join(map(str, cell)) for cell in model.cells.tolist()]
    svm = CellSvm(model.gamma, model.bias, cells, model.coefficients.tolist())
    return _stored(study, markers, [], svm=svm, held_out=held_out)


def store_terms(study: Study, model: TermModel, held_out: Figures | None) -> StoredModel:
    """Return the stored form of terms. Their variants and the included ones are its markers."""
    variants, exposures = study.cohort.variants, {each.name for each in study.exposures}
    needed = {name for each in model.terms for name in each.members} - exposures
    markers = sorted(variants.find([*needed.union(model.included)]))
    support = variants.find([each.members[0] for each in model.tables if len(each.members) == 1])
    return _stored(study, markers, support, terms=model, held_out=held_out)


def svm_model(svm: CellSvm, markers: int) -> FittedSvm:
    """Undo `store_svm`."""
    cells = np.array([[*map(int, cell)] for cell in svm.cells], np.uint8).reshape(-1, markers)
    return FittedSvm(cells, np.array(svm.coefficients), svm.bias, svm.gamma)


def model_path(name: str | Path) -> Path:
    """Return the model file that `name` is or holds."""
    path = user_path(name)
    path = path / "model.json" if os.path.isdir(path) else path
    return existing(path, "model=, which takes a run's model.json")


def load_model(name: str | Path) -> StoredModel:
    """Read a model file."""
    return read_versioned(model_path(name), StoredModel, MODEL_FORMAT, "model")
