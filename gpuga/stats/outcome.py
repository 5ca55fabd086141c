"""The outcome of either kind."""

from gpuga.stats.case_control import CaseControl
from gpuga.stats.trait import Trait

Outcome = CaseControl | Trait
