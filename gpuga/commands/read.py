"""`read`: from files or a frame to a cohort."""

from pathlib import Path
from typing import Any

from gpuga.commands.arguments import Section, parse_arguments
from gpuga.data.genotypes import Genotypes
from gpuga.io.loading import check_input_fits, request_for
from gpuga.io.status import NoStatusError
from gpuga.prepare.cohort import read_cohort, read_for_analysis, to_cohort
from gpuga.progress import log
from gpuga.settings import Reading
from gpuga.stats.cohort import Cohort


def read(
    data: Any,
    *,
    pheno: Section = None,
    groups: str | None = None,
    select: Section = None,
    sample_file: str | Path | None = None,
    table: Section = None,
    genes: Section = None,
    autosome_count: int | None = None,
    qc: Section = None,
    **more: Any,
) -> Cohort | Genotypes:
    """Read a cohort or, if no one has a status, genotypes that `gpuga.predict` takes.

    `data` is any file of a set or its prefix, a list with a file for each chromosome, or a pandas
    or cuDF frame that is laid out like a genotype table. The keywords are the settings of those
    names, nested at the dot: `pheno={"column": "asthma"}`.

    Raises:
        InputError: naming the file, the place and the remedy.
    """
    data, settings = parse_arguments(Reading, locals())
    if isinstance(data, Genotypes):
        return read_cohort(data, settings)
    if data is None:
        check_input_fits(settings)
    genotypes = read_for_analysis(data, settings, request_for(settings))
    try:
        return to_cohort(genotypes, settings)
    except NoStatusError as error:
        if pheno or groups or qc or more:
            raise
        log.info(error)
        return genotypes
