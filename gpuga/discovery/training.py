"""What both searches do first in a training set, and what both return of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

from gpuga import progress
from gpuga.arrays import Flags, Floats
from gpuga.discovery.screening import Screening
from gpuga.discovery.variants import Backgrounds, ranked_variants
from gpuga.genotypes import Resident
from gpuga.predictors.learners import Learner
from gpuga.prepare.call_quality import usable_variants
from gpuga.prepare.study import Study
from gpuga.settings import Searching
from gpuga.stats.null_fit import fit_null
from gpuga.stats.null_model import NullModel
from gpuga.stats.outcome import Outcome
from gpuga.stats.split import Split
from gpuga.work import Runner


class Training(NamedTuple):
    """A training set, with the key of its random numbers."""

    outcome: Outcome
    members: Flags
    key: tuple[int, ...]


class Discovery(NamedTuple):
    """What a search found in one training set."""

    learner: Learner
    split: Split
    screening: Screening
    history: Floats  # of the genetic algorithm's best fitness
    statistic: float  # what a permutation test compares; higher is stronger
    plain: NullModel  # of the covariates alone
    exhausted: int = 0  # the genetic algorithm tried every set of up to so many members

    @property
    def null(self) -> NullModel:
        """The training set's null model, with any background."""
        return self.screening.tests.null


@dataclass(frozen=True)
class Searcher:
    """What the searches of a cohort's training sets share."""

    study: Study
    genotypes: Resident
    backgrounds: Backgrounds
    settings: Searching
    runner: Runner

    @classmethod
    def of(cls, study: Study, genotypes: Resident, settings: Searching, runner: Runner) -> Self:
        """Start without any whole-genome fit."""
        backgrounds = Backgrounds(study, settings.covariates, genotypes.backend)
        return cls(study, genotypes, backgrounds, settings, runner)

    def screenings(
        self, trainings: list[Training]
    ) -> Iterator[tuple[Training, NullModel, Screening]]:
        """Yield each training set with its plain null model, and its tests and loci."""
        study, settings = self.study, self.settings
        plains = [fit_null(study.confounders, each.outcome, each.members) for each in trainings]
        usable = {each: usable_variants(study, each, settings.covariates) for each in plains}
        nulls = self.backgrounds.added_to(usable)
        with progress.stage("Screening the training sets") as update:
            for done, (training, plain, null) in enumerate(
                zip(trainings, plains, nulls, strict=True)
            ):
                update(done, len(trainings))
                tests = ranked_variants(study, null, usable[plain], "minimum")
                within = self.runner.within("-".join(map(str, ("set", *training.key[1:]))))
                limit = settings.scan.max_work
                yield training, plain, Screening(study, self.genotypes, tests, limit, within)
