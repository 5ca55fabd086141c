"""Masking in a status: two loci, each of which can all but rule it out whatever the other says.

Log odds cannot show that, since two infinite effects add up to the same table. So it is recognised
by its pattern, and tested as an interaction of the risks themselves.
"""

import numpy as np
from scipy import special

from gpuga.arrays import Floats, Indices
from gpuga.genotypes import Features
from gpuga.stats.null_model import NullModel

_SIDES = np.array([[[1, 0, 0], [0, 1, 1]], [[1, 1, 0], [0, 0, 1]]])
"""[cut, side, genotype]: by carrying an allele, or by having two."""
_MASKED_SHARE, _TAIL = 0.1, 0.025
"""Three corners must surely have under this share of the fourth's risk."""


def masking_statistics(members: Features, null: NullModel, pairs: Indices) -> Floats:
    """Return a chi-square with one degree of freedom for each pair, or 0 if it shows no masking."""
    if not null.outcome.binary:
        return np.zeros(len(pairs))
    cells = members.cell_sums(pairs, null.taking_part, null.outcome.values * null.taking_part)
    corners = np.einsum("kpgh,asg,bth->kpabst", cells.reshape(2, -1, 3, 3), _SIDES, _SIDES)
    people, cases = corners.reshape(2, len(pairs), 4, 4)
    counts = np.stack([cases, people - cases])
    lowest = special.betaincinv(counts + 1e-9, people - counts + 1, _TAIL)
    highest = special.betaincinv(counts + 1, people - counts + 1e-9, 1 - _TAIL)
    masked = np.sort(highest)[..., 2] < _MASKED_SHARE * lowest.max(axis=-1)
    risks = (cases + 1) / (people + 2)
    squares = (risks @ [1, -1, -1, 1]) ** 2 / (risks * (1 - risks) / (people + 2)).sum(axis=-1)
    return np.asarray((squares * masked.any(axis=0)).max(axis=1, initial=0) / null.correction)
