"""The store of genotypes, which cannot be changed and alone knows its layout.

Other packages import from here, and from none of the modules within.
"""

from gpuga.genotypes.building import CallsBuilder
from gpuga.genotypes.calls import Calls
from gpuga.genotypes.expected import Expected
from gpuga.genotypes.features import (
    EVERYWHERE,
    MANY_COPIES,
    NEAR_DUPLICATE_R2,
    PRUNED_R2,
    SAME_LOCUS_R2,
    WINDOW,
    Features,
    neighbours,
)
from gpuga.genotypes.filling import ImputationRules, as_called, impute, refilled, with_modes
from gpuga.genotypes.gaps import Gaps
from gpuga.genotypes.genotypes import MISSING, GeneMap, Genotypes, Samples
from gpuga.genotypes.kinship import Kinship
from gpuga.genotypes.planes import digit_bits
from gpuga.genotypes.resident import Resident
from gpuga.genotypes.variants import Variants

__all__ = [
    "EVERYWHERE",
    "MANY_COPIES",
    "MISSING",
    "NEAR_DUPLICATE_R2",
    "PRUNED_R2",
    "SAME_LOCUS_R2",
    "WINDOW",
    "Calls",
    "CallsBuilder",
    "Expected",
    "Features",
    "Gaps",
    "GeneMap",
    "Genotypes",
    "ImputationRules",
    "Kinship",
    "Resident",
    "Samples",
    "Variants",
    "as_called",
    "digit_bits",
    "impute",
    "neighbours",
    "refilled",
    "with_modes",
]
