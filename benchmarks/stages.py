"""A search's stages up to screening, without the readers and reports that a GPU machine lacks."""

import numpy as np

from gpuga.data.notes import Notes
from gpuga.device import Resident
from gpuga.ifga.screening import screen
from gpuga.prepare.confounders import Confounders
from gpuga.prepare.study import prepare_study
from gpuga.scans.pair_plan import SampleGroups
from gpuga.validate.folds import training_split
from gpuga.work import Runner


def screened(cohort, settings):
    """Return the resident genotypes, and the screening of five outer splits and of everyone."""
    study = prepare_study(cohort, Confounders(cohort.families), settings.covariates, Notes())
    folds = np.arange(len(cohort.status)) % 5
    trainings = [folds != fold for fold in range(6)]
    splits = [
        training_split(study, cohort.outcome, training, settings.validation, (0, number))
        for number, training in enumerate(trainings)
    ]
    groups = SampleGroups.of(cohort.outcome, study.confounders.strata, folds, trainings)
    genotypes = Resident(study.features.planes, settings.backend)
    return genotypes, screen(study, genotypes, splits, groups, settings, Runner())
