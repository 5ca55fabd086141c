"""Without a GPU: directed mutation's kernel goes through the real dispatcher and linker."""

import re

import numpy as np
import pytest

from gpuga.genotypes import Features
from gpuga.ifga.mutation import Mutator
from tests import naive
from tests.kernels import test_cuda_compiles
from tests.kernels.test_cuda_compiles import CARDS, MOST_STACK, Recorder, on_card
from tests.kernels.test_parity import SETS, cohort

card = test_cuda_compiles.card


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize("capability", CARDS, ids="sm_{0[0]}{0[1]}".format)
@pytest.mark.slow
def test_the_kernel_links_and_launches(card, capability, shared):
    from gpuga.kernels import warp

    recorder, (calls, split) = Recorder(), cohort(35)
    Mutator(naive.on(recorder)(Features.of(calls)), split, np.arange(35)).additions(SETS)
    card.compute_capability, (kernel, arguments) = capability, recorder.calls["best_additions"]
    variant = warp.Variant(32, shared, capability >= (8, 0))
    function = warp.compile_for_gpu.__wrapped__(kernel, variant)
    function[2, 32, 0, warp.BOARD_BYTES](*map(on_card, arguments))

    (report,), (library,) = card.reports, (each.library for each in function.overloads.values())
    assert len(card.launches) == 1
    assert max(map(int, re.findall(r"(\d+) (?:bytes )?stack", report))) <= MOST_STACK, report
    assert ".f64" not in library.get_lto_ptx()
