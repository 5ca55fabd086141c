"""Column names that say what a column is, as `key` spells them."""

import re

PERSON = (
    *("iid", "id", "sampleid", "sample", "samples", "samplename", "subjectid", "subject"),
    *("individualid", "individual", "indid", "ind", "personid", "person", "patientid", "patient"),
    *("participantid", "participant", "eid", "taxa"),
)
FAMILY = ("fid", "family", "familyid", "famid", "fam", "pedigree", "pedigreeid", "pedid", "ped")
STATUS = (
    *("status", "phenotype", "pheno", "pheno1", "casecontrol", "casecontrolstatus", "case", "cc"),
    *("affected", "affection", "affectionstatus", "disease", "diseasestatus", "diagnosis"),
    *("outcome", "class", "target", "label", "trait", "y"),
)
SEX = ("sex", "gender", "male", "female", "sexinferred")
ROW_NUMBER = (
    *("", "index", "idx", "row", "rowid", "rownum", "rownumber", "rowname", "rownames", "rn"),
    *("unnamed0", "level0", "x", "obs", "n"),
)
VARIANT = ("snp", "snpid", "snpname", "rsid", "rs", "marker", "markername", "variant", "variantid")
CHROMOSOME = ("chr", "chrom", "chromosome", "chromosomename", "chrname")
POSITION = ("pos", "position", "bp", "physicalposition", "positionbp", "bpposition", "mapinfo")
FATHER, MOTHER = ("pat", "father", "fatherid", "pid"), ("mat", "mother", "motherid", "mid")
PARENTS = (*FATHER, *MOTHER)
HEADINGS = ("iid", "fid", "id", "sampleid", "status")
"""A row with one of these is the header, whatever stands above it."""

_COVARIATE = re.compile(
    r"sid|bmi|height|weight|group|smok(e|ing).*|"
    r"age(\d*|at.*|in.*|years?|yrs?|group|grp|band|cat.*|class|dx|diag.*|onset|sq.*)|"
    r"(pc|batch|plate|site|cent(er|re)|cohort|stage|pheno|cov|covar|covariate|visit)\d*"
)
_ROLES = frozenset((*FAMILY, *STATUS, *SEX, *PARENTS))
_BARE_MARKER = re.compile(r"rs\d+|(chr)?(\d+|[XY]):\d+([:_][ACGT]+){0,2}")
_MARKER = re.compile(r"(?<![a-z])rs\d+|^(chr)?(\d+|[xy]):\d+|^chr(\d+|[xy])[._]\d{3}", re.I)
_PLAIN_WORDS = re.compile(r"(?!.*[A-Z]{2})(?:[^\W\d]|[ .-]){2,}")
_SUMMARY = re.compile(
    r"((grand|overall|column) )?(mean|average|avg|median|total|sum|count|minimum|maximum|variance|"
    r"(st|std|standard)[. ]*(dev|deviation|err|error))s?([ :.(][\D]*)?",
    re.I,
)
_PUNCTUATION = re.compile(r"[\W_]+")


def key(name: str) -> str:
    """Return a name in lower case, without spaces or punctuation."""
    return _PUNCTUATION.sub("", name.lower())


def heading_key(name: str) -> str:
    """Return the key of a name that `Table.columns` may have numbered."""
    return key(re.sub(r" ?\(column \d+\)$", "", name))


def has_other_role(name_key: str) -> bool:
    """Say whether a name is that of a family, a status or a usual covariate."""
    return name_key in _ROLES or _COVARIATE.fullmatch(name_key) is not None


def is_marker(name: str) -> bool:
    """Say whether a name holds an rs number or a place in the genome, as AGER_rs2070600 does."""
    return _MARKER.search(name) is not None


def is_bare_marker(name: str) -> bool:
    """Say whether a name is an rs number or a place in the genome, and nothing else."""
    return _BARE_MARKER.fullmatch(name) is not None


def is_plain_words(name: str) -> bool:
    """Say whether a name has neither digits, nor symbols, nor capitals in a row, as a gene has."""
    return _PLAIN_WORDS.fullmatch(name) is not None


def is_summary(label: str) -> bool:
    """Say whether a row or column is labelled as a statistic, such as Mean or Total."""
    return _SUMMARY.fullmatch(label) is not None


def may_be_marker(name: str) -> bool:
    """Say whether a name is neither that of another role, nor plain words."""
    return not (is_no_marker(name) or is_plain_words(name))


def is_no_marker(name: str) -> bool:
    """Say whether a column's name rules out genotypes."""
    name_key = key(name)
    known = name_key in PERSON or name_key in ROW_NUMBER or has_other_role(name_key)
    return known and not is_marker(name)
