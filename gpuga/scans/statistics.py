"""Likelihood-ratio statistics of genotype tables, laid out [..., (controls, cases), cell]."""

import numpy as np

from gpuga.data.arrays import Floats
from gpuga.kernels.cpu import run_on_rows
from gpuga.kernels.deviance import fit_tables
from gpuga.kernels.team import Array

DEGREES_OF_FREEDOM = {"joint": 8, "interaction": 4}


def _deviance(design: Floats, tables: Floats) -> Floats:
    flat = np.ascontiguousarray(tables, np.float64).reshape(-1, 2, len(design))
    deviances, terms = np.empty(len(flat)), design.shape[1]
    design, work = np.ascontiguousarray(design), (terms + 2, terms + 1)
    run_on_rows(fit_tables, len(flat), design, flat, deviances, work=work)
    return deviances.reshape(tables.shape[:-2])


def association(tables: Floats) -> Floats:
    """Test whether risk differs between the cells in any way."""
    return _deviance(np.ones((tables.shape[-1], 1)), tables)


def beyond_trend(tables: Floats) -> Floats:
    """Test whether three genotypes' risks depart from a constant odds ratio per allele."""
    return _deviance(np.c_[np.ones(3), np.arange(3)], tables)


def interaction(tables: Floats) -> Floats:
    """Test the tables of two or three variants for an effect that no fewer of them have."""
    design: Array = np.ones((1, 1))
    orders: Array = np.zeros(1)
    while len(design) < tables.shape[-1]:
        design = np.kron(design, np.c_[np.ones(3), np.eye(3)[:, 1:]])
        orders = np.add.outer(orders, [0, 1, 1]).ravel()
    return _deviance(design[:, orders < orders.max()], tables)


PAIR_STATISTICS = {"joint": association, "interaction": interaction}
