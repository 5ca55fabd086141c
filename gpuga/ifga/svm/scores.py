"""How well marker sets predict, in whatever metric."""

from typing import NamedTuple

from gpuga.arrays import Flags, Floats


class Scores(NamedTuple):
    """Each set's cross-validated value, where higher is better, and its standard error."""

    values: Floats
    standard_errors: Floats

    def updated(self, which: Flags, others: "Scores") -> "Scores":
        """Return these scores, with `others` in the place of some."""
        values, errors = self.values.copy(), self.standard_errors.copy()
        values[which], errors[which] = others
        return Scores(values, errors)
