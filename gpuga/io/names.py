"""Column names that say what a column is, as `key` spells them."""

import re

PERSON = (
    *("iid", "id", "sampleid", "sample", "samples", "samplename", "subjectid", "subject"),
    *("individualid", "individual", "indid", "ind", "personid", "person", "patientid", "patient"),
    *("participantid", "participant", "eid"),
)
FAMILY = ("fid", "family", "familyid", "famid", "fam", "pedigree", "pedigreeid", "pedid", "ped")
STATUS = (
    *("status", "phenotype", "pheno", "pheno1", "casecontrol", "casecontrolstatus", "case", "cc"),
    *("affected", "affection", "affectionstatus", "disease", "diseasestatus", "diagnosis"),
    *("outcome", "class", "target", "label", "trait", "y"),
)
SEX = ("sex", "gender", "male", "female")
ROW_NUMBER = ("", "index", "row", "rownumber", "rowname", "rownames", "unnamed0")
PARENTS = ("pat", "mat", "pid", "mid", "father", "fatherid", "mother", "motherid")
HEADINGS = ("iid", "fid", "id", "sampleid", "status")
"""A row with one of these is the header, whatever stands above it."""

_OTHER = re.compile(
    r"sid|age.*|bmi|height|weight|smok.*|group|"
    r"(pc|batch|plate|site|cent(er|re)|cohort|stage|pheno|cov|covar|covariate|visit)\d*"
)
_KNOWN = frozenset((*PERSON, *FAMILY, *STATUS, *SEX, *ROW_NUMBER, *PARENTS))
_PUNCTUATION = re.compile(r"[\W_]+")


def key(name: str) -> str:
    """Return a name in lower case, without spaces or punctuation."""
    return _PUNCTUATION.sub("", name.lower())


def heading_key(name: str) -> str:
    """Return the key of a name that `Table.columns` may have numbered."""
    return key(re.sub(r" \(column \d+\)$", "", name))


def is_no_marker(name_key: str) -> bool:
    """Say whether a column's name rules out genotypes."""
    return name_key in _KNOWN or _OTHER.fullmatch(name_key) is not None
