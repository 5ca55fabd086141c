"""What both searches do first in a training set, and what both return of it."""

from collections.abc import Iterator
from typing import NamedTuple

from gpuga import progress
from gpuga.arrays import Flags, Floats
from gpuga.discovery.screening import Screening
from gpuga.discovery.variants import ranked_variants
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

    @property
    def null(self) -> NullModel:
        """The training set's null model."""
        return self.screening.tests.null


def screenings(
    study: Study,
    genotypes: Resident,
    trainings: list[Training],
    settings: Searching,
    runner: Runner,
) -> Iterator[tuple[Training, Screening]]:
    """Yield each training set with its single-variant tests and loci, ready for its scans."""
    with progress.stage("Screening the training sets") as update:
        for done, training in enumerate(trainings):
            update(done, len(trainings))
            plain = fit_null(study.confounders, training.outcome, training.members)
            usable = usable_variants(study, plain, settings.covariates)
            tests = ranked_variants(study, study.with_background(plain), usable, "minimum")
            within = runner.within("-".join(map(str, ("set", *training.key[1:]))))
            yield training, Screening(study, genotypes, tests, settings.scan.max_work, within)
