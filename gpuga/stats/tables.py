"""Likelihood-ratio statistics of genotype tables, laid out [..., (controls, cases), cell].

A scan refits millions of these tables, so they have a compiled solver of their own, beside the
one in `solver.py`. What it ranks is then tested by that one.
"""

from functools import cache

import numpy as np

from gpuga.arrays import Floats, Indices
from gpuga.kernels.cpu import run_on_rows
from gpuga.kernels.scans.deviance import fit_tables
from gpuga.kernels.team import Array


def degrees_of_freedom(statistic: str, shares: Floats) -> Indices:
    """Return those of a statistic, given [..., member, genotype] frequencies.

    Inbred lines have two genotypes, and an exposure may have two levels.
    """
    levels = np.count_nonzero(shares, axis=-1)
    cells = levels.prod(axis=-1)
    if statistic == "interaction":
        return np.asarray((levels - 1).prod(axis=-1))
    return np.asarray(cells - (1 if statistic == "joint" else cells // levels.max(axis=-1)))


def _deviance(design: Floats, tables: Floats, capped: bool = False) -> Floats:
    flat = np.ascontiguousarray(tables, np.float64).reshape(-1, 2, len(design))
    misfits, terms = np.empty((len(flat), 1 + capped)), design.shape[1]
    design, work = np.ascontiguousarray(design), (terms + 2, terms + 1)
    run_on_rows(fit_tables, len(flat), design, flat, misfits, work=work)
    return misfits.min(axis=1).reshape(tables.shape[:-2])


def association(tables: Floats) -> Floats:
    """Test whether risk differs between the cells in any way."""
    return _deviance(np.ones((tables.shape[-1], 1)), tables)


@cache
def lower_terms(cells: int) -> Floats:
    """Return the [cell, term] design of some variants, with every term but those of them all."""
    design: Array = np.ones((1, 1))
    orders: Array = np.zeros(1)
    while len(design) < cells:
        design = np.kron(design, np.c_[np.ones(3), np.eye(3)[:, 1:]])
        orders = np.add.outer(orders, [0, 1, 1]).ravel()
    return design[:, orders < orders.max()]


def interaction(tables: Floats) -> Floats:
    """Test the tables of two or three variants for an effect that no fewer of them have.

    A triple has many cells of a few people, where the likelihood ratio is too liberal, as
    Pearson's statistic is with few cases. So it gets the smaller of the two.
    """
    return _deviance(lower_terms(tables.shape[-1]), tables, capped=tables.shape[-1] > 9)


def gain(tables: Floats) -> Floats:
    """Return `association` less that of the best table with one variant fewer."""
    cells, outer = tables.shape[-1], tables.shape[:-1]
    margins = [
        tables.reshape(*outer, cells // 3 // step, 3, step).sum(axis=-2).reshape(*outer, cells // 3)
        for step in (1, 3, 9)
        if step < cells
    ]
    return np.asarray(association(tables) - association(np.array(margins)).max(axis=0)).clip(0)


STATISTICS = {"joint": association, "interaction": interaction, "gain": gain}
