"""`read`: from files or a frame to a cohort."""

from typing import Any

from gpuga.commands.arguments import command
from gpuga.genotypes import Genotypes
from gpuga.io.loading import check_input_fits, request_for
from gpuga.io.tables.status import NoStatusError
from gpuga.prepare.cohort import read_cohort, read_for_analysis, to_cohort
from gpuga.progress import log
from gpuga.settings import Pheno, Qc, Reading
from gpuga.stats.cohort import Cohort


@command(Reading, "data")
def read(settings: Reading, data: Any = None) -> Cohort | Genotypes:
    """Read a cohort or, if no one has a status, genotypes that `gpuga.predict` takes.

    `data` is any file of a set or its prefix, a list with a file for each chromosome, or a pandas
    or cuDF frame that is laid out like a genotype table. The keywords are the settings of those
    names, nested at the dot: `pheno={"column": "asthma"}`.

    Raises:
        InputError: naming the file, the place and the remedy.
    """
    if isinstance(data, Genotypes):
        return read_cohort(data, settings)
    if data is None:
        check_input_fits(settings)
    genotypes = read_for_analysis(data, settings, request_for(settings))
    try:
        return to_cohort(genotypes, settings)
    except NoStatusError as error:
        if (settings.pheno, settings.groups, settings.qc) != (Pheno(), None, Qc()):
            raise
        log.info(error)
        return genotypes
