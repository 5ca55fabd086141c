"""The store of genotypes, which cannot be changed and alone knows its layout.

Other packages import from here, and from none of the modules within.
"""

from gpuga.genotypes.building import CallsBuilder
from gpuga.genotypes.calls import Calls
from gpuga.genotypes.expected import Chances, Dosed, Expected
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
from gpuga.genotypes.placement import Placement
from gpuga.genotypes.planes import digit_bits
from gpuga.genotypes.resident import Resident
from gpuga.genotypes.room import MOST_IN_MEMORY, require_disk, spool
from gpuga.genotypes.variants import UNPLACED, Variants

__all__ = [
    "EVERYWHERE",
    "MANY_COPIES",
    "MISSING",
    "MOST_IN_MEMORY",
    "NEAR_DUPLICATE_R2",
    "PRUNED_R2",
    "SAME_LOCUS_R2",
    "UNPLACED",
    "WINDOW",
    "Calls",
    "CallsBuilder",
    "Chances",
    "Dosed",
    "Expected",
    "Features",
    "Gaps",
    "GeneMap",
    "Genotypes",
    "ImputationRules",
    "Kinship",
    "Placement",
    "Resident",
    "Samples",
    "Variants",
    "as_called",
    "digit_bits",
    "impute",
    "neighbours",
    "refilled",
    "require_disk",
    "spool",
    "with_modes",
]
