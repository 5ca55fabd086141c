"""Genotypes times a matrix, and their transpose times a matrix."""

import numpy as np
import pytest

from gpuga.genotypes import Calls, Dosed, Features
from gpuga.hardware import thread_limit
from gpuga.kernels.genotypes.dosages import UNIT
from tests import naive


def random_features(people, variants):
    calls = np.random.default_rng(0).integers(3, size=(variants, people), dtype=np.int8)
    return Features.of(calls), calls


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("people", "variants", "columns"),
    [(1, 1, 1), (64, 64, 2), (333, 130, 0), (512, 200, 16), (1100, 333, 1), (1700, 577, 35)],
)
def test_products_equal_those_of_the_unpacked_matrix(people, variants, columns, dtype):
    naive.check_products(people, variants, columns, dtype)


def test_a_column_gets_the_same_bits_on_any_threads_and_beside_any_columns():
    features, _ = random_features(5000, 4000)
    for product, length in (features.times, 4000), (features.transposed_times, 5000):
        matrix = np.random.default_rng(1).normal(size=(length, 18)).astype(np.float32)
        with thread_limit(1):
            expected = product(matrix)
        with thread_limit(5):
            np.testing.assert_array_equal(product(matrix), expected)
            np.testing.assert_array_equal(product(matrix[:, 17]), expected[:, 17])


def test_whole_numbers_and_flags_are_multiplied_as_float64():
    features, calls = random_features(70, 9)
    counts = features.transposed_times(np.ones(70, bool))
    assert counts.dtype == np.float64
    np.testing.assert_array_equal(counts, calls.sum(axis=1))
    np.testing.assert_array_equal(features.times(np.arange(9)), np.arange(9) @ calls)


def test_a_matrix_or_a_row_that_does_not_fit_is_refused():
    features, _ = random_features(70, 9)
    with pytest.raises(ValueError, match="needs 70 rows"):
        features.transposed_times(np.ones((69, 2)))
    with pytest.raises(ValueError, match="needs 2 rows"):
        features.times(np.ones(9), [0, 1])
    with pytest.raises(IndexError):
        features.times(np.ones(1), [9])


def test_products_of_dosages_equal_dense_ones():
    rng = np.random.default_rng(0)
    parts = rng.integers(2 * UNIT + 1, size=(40, 130))
    calls, dosages = np.rint(parts / UNIT).astype(np.int8), parts / UNIT
    read = Calls.of(calls, (parts - UNIT * calls.astype(int)).astype(np.int16))
    dosed, rows = Dosed.beside(Features.complete(read), read), rng.permutation(40)[:25]
    weights, values = rng.normal(size=(25, 3)), rng.normal(size=(130, 3))
    chances = (1 - abs(dosages[rows, None] - [[1], [2]])).clip(0)
    np.testing.assert_allclose(dosed.times(weights, rows), dosages[rows].T @ weights)
    np.testing.assert_allclose(dosed.transposed_times(values, rows), dosages[rows] @ values)
    np.testing.assert_allclose(dosed.genotype_sums(values, rows), chances @ values)
    np.testing.assert_allclose(dosed.variances, dosages.var(axis=1), rtol=1e-5)
    np.testing.assert_array_equal(dosed.likeliest.dosages(rows), calls[rows].T)
