"""Without a GPU: the kernels over the GPU's own primitives, on lanes that are played."""

import numpy as np
import pytest

from gpuga.genotypes import Features
from gpuga.ifga.svm.fused import FusedSvm
from gpuga.kernels.team import lane, lanes, sync, team_maxima, team_offset
from gpuga.settings import Svm
from tests import naive, parity, warps
from tests.warps import OneLane, Warps


def on_warps(features, svm):
    return FusedSvm(naive.on(Warps(32))(features), svm)


@pytest.mark.parametrize("case", parity.CASES[1::2], ids=lambda case: case.name)
def test_a_warp_scores_as_the_reference_does(case):
    parity.check_single_fits(on_warps, case, 40, [1, 4, 11])
    parity.check_predictions(on_warps, case, 70, [1, 3], folds=3)


@pytest.mark.parametrize(
    "processor",
    [Warps(32, ampere=False), Warps(128), Warps(384, shared=False), OneLane(stored_cells=64)],
    ids=["32 by shuffles", "128", "384", "a stored matrix"],
)
def test_no_kind_of_team_changes_a_decision(processor):
    calls, split = parity.CASES[5].build(44, folds=2)
    found, expected = (
        FusedSvm(naive.on(each)(Features.of(calls)), Svm()).held_out_decisions(split, range(11))
        for each in (processor, Warps(32))
    )
    np.testing.assert_allclose(found, expected, atol=0.003 * isinstance(processor, OneLane))


@pytest.mark.parametrize("ampere", [True, False], ids=["tensor cores", "popcounts"])
@pytest.mark.parametrize(
    ("order", "variants", "statistic", "uneven"),
    [
        (2, 45, "interaction", False),
        (2, 9, "joint", True),
        (3, 8, "gain", True),
        (3, 23, "gain", False),
    ],
)
def test_scans_equal_naive_counts(ampere, order, variants, statistic, uneven):
    resident = naive.on(Warps(ampere=ampere, shared=order == 2))
    naive.check_scan(resident, 1, order, 90 if uneven else 400, variants, statistic, 20, uneven)


def run(kernel, size, ampere=True, *arguments):
    warp = warps.played_warp()
    warps.launch(kernel, warp.Variant(size, False, ampere), 1, warp.BOARD_BYTES, arguments)


def reducing(floats, integers, found):
    own = lane()
    found[own, :2] = team_maxima(floats[0, own], floats[1, own])
    sync()
    found[own, 2:] = team_offset(integers[own])


@pytest.mark.parametrize("ampere", [True, False])
@pytest.mark.parametrize("size", [32, 128, 384])
def test_reductions_equal_numpy(size, ampere):
    rng, found = np.random.default_rng(size), np.zeros((size, 4))
    floats = np.float32([rng.normal(size=size), -rng.exponential(size=size)])
    integers = rng.integers(-(2**40), 2**40, size)
    run(reducing, size, ampere, floats, integers, found)
    np.testing.assert_array_equal(found[:, :2], [floats.max(axis=1)] * size)
    np.testing.assert_array_equal(found[:, 2], integers.cumsum() - integers)
    np.testing.assert_array_equal(found[:, 3], integers.sum())


def leaving_early():
    if lane() != 37 % lanes():
        sync()


def racing(board, found):
    board[lane()] = lane()
    found[lane()] = board[lanes() - 1 - lane()]


@pytest.mark.parametrize("size", [32, 128])
def test_a_missed_barrier_and_a_missing_one_both_show(size):
    with pytest.raises(warps.MissedBarrierError):
        run(leaving_early, size)
    board, found = np.full((2, size), -1)
    run(racing, size, True, board, found)
    assert (found == -1).sum() == size // 2
