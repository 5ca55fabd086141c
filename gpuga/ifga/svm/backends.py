"""The version of BoostMode-SVM that each backend runs."""

from functools import partial

import numpy as np

from gpuga.arrays import Floats
from gpuga.device import import_rapids
from gpuga.errors import BackendError
from gpuga.genotypes import Resident
from gpuga.ifga.svm.fused import FusedSvm
from gpuga.ifga.svm.literal import LiteralSvm
from gpuga.ifga.svm.model import Batch, BoostModeSvm
from gpuga.settings import Svm

_CUML_CACHE_MIB = 64


def make_svm(genotypes: Resident, svm: Svm) -> BoostModeSvm:
    """Return the model, in the version for the backend that holds these genotypes."""
    if genotypes.backend == "reference":
        from sklearn.svm import SVC

        return LiteralSvm(genotypes, svm, SVC)
    if genotypes.backend == "cuml":
        svc = partial(import_rapids("cuml.svm").SVC, output_type="cupy", cache_size=_CUML_CACHE_MIB)
        # cuML fits on each thread's own stream, outside the GIL. With CuPy's work on the same
        # stream, a job's steps stay in order and the threads' jobs overlap.
        return LiteralSvm(genotypes, svm, svc, lambda: genotypes.processor.xp.cuda.Stream.ptds)
    return FusedSvm(genotypes, svm)


def check_on_cpu(
    genotypes: Resident, svm: Svm, batch: Batch, claimed: Floats, metric: str = "balanced_accuracy"
) -> None:
    """Stop if the CPU's score of any job is over one standard error from a GPU's."""
    if not genotypes.on_gpu:
        return
    ours, errors = FusedSvm(Resident(genotypes.features), svm).scores(batch, metric)
    for job in np.flatnonzero(~(abs(claimed - ours) <= errors))[:1]:
        raise BackendError(
            f"The GPU scored a marker set {claimed[job]:.3f} and the CPU {ours[job]:.3f}, so the "
            "GPU's results cannot be trusted. Run gpuga doctor, and use backend=cpu meanwhile."
        )
