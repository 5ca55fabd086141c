"""Run a kernel over the GPU's own primitives, with a green thread that plays each lane.

Only the hardware is played: shuffles, ballots, reductions, barriers, shared memory and the tensor
cores' product. A lane runs until it must wait, and one warp gets as far ahead as it can, so a
barrier that is missing changes the result, and one that a lane misses is an error.
"""

import importlib.util
import sys
from functools import cache
from types import SimpleNamespace
from unittest import mock

import numpy as np
from greenlet import getcurrent, greenlet

from gpuga.kernels import scans
from gpuga.kernels.binding import bind
from gpuga.kernels.processor import Processor

WARP = 32


class MissedBarrierError(Exception):
    """Some lanes wait for others that have finished, or that wait for something else."""


def _meet(step, value=None, whole_block=False):
    """Wait for the warp or the block; return what each of its lanes brought."""
    return getcurrent().parent.switch((step, whole_block, value))


def _shuffle(source):
    def shuffle(mask, value, number):
        assert mask == 0xFFFFFFFF
        values, own = _meet("shuffle", value), getcurrent().x % WARP
        return values[source(own, number)] if 0 <= source(own, number) < WARP else value

    return shuffle


def _atomic_add(row, at, value):
    row[at] += value
    return int(row[at] - value)


def _mma(a, b_low, b_high, sums):
    """m16n8k256: lane 4g + t holds words t and t + 4 of rows g and g + 8, and of column g."""
    held, lane = _meet("mma", (list(map(int, a)), (int(b_low), int(b_high)))), getcurrent().x % WARP

    def product(lower_row, column):
        rows, columns = held[lane // 4 * 4 :][:4], held[4 * column :][:4]
        return sum(
            (row[0][lower_row + 2 * half] & other[1][half] & 0xFFFFFFFF).bit_count()
            for row, other in zip(rows, columns, strict=True)
            for half in (0, 1)
        )

    return tuple(sums[at] + product(at // 2, 2 * (lane % 4) + at % 2) for at in range(4))


def _load(row, at):
    assert at >= 0
    return row.reshape(-1)[at]


def _store(row, at, value):
    assert at >= 0
    row[at] = value


def _load_two(words, at):
    assert at % 2 == 0
    return _load(words, at), _load(words, at + 1)


def _store_four(row, at, values):
    assert at % 4 == 0
    row[at : at + 4] = values


class _Cuda:
    threadIdx = property(lambda self: getcurrent())
    blockIdx = property(lambda self: getcurrent().block)
    laneid = property(lambda self: getcurrent().x % WARP)
    shared = SimpleNamespace(array=lambda size, dtype, **_: getcurrent().block.shared.view(dtype))
    atomic = SimpleNamespace(add=_atomic_add)
    jit = staticmethod(lambda **_: lambda function: function)
    syncwarp = staticmethod(lambda: _meet("syncwarp"))
    syncthreads = staticmethod(lambda: _meet("syncthreads", whole_block=True))
    shfl_sync = staticmethod(_shuffle(lambda own, lane: lane))
    shfl_up_sync = staticmethod(_shuffle(lambda own, gap: own - gap))
    shfl_xor_sync = staticmethod(_shuffle(lambda own, bits: own ^ bits))

    @staticmethod
    def ballot_sync(mask, holds):
        assert mask == 0xFFFFFFFF
        return sum(int(each) << lane for lane, each in enumerate(_meet("ballot", holds)))


class Compiled:
    """Keeps `bind` from copying a function, as a compiled one would."""

    def __init__(self, function):
        self.function = function

    def __call__(self, *arguments):
        return self.function(*arguments)


_LIBDEVICE = SimpleNamespace(
    fmaxf=np.fmax,
    fmaf=lambda a, b, c: np.float32(np.float64(a) * b + c),
    fast_logf=np.log,
    fast_fdividef=np.divide,
    float_as_int=lambda value: np.float32(value).view(np.int32),
    int_as_float=lambda value: np.int32(value).view(np.float32),
    popc=lambda word: np.int32((int(word) & 0xFFFFFFFF).bit_count()),
)
_INSTRUCTIONS = {
    "_stride": range,
    "_unhoisted": int,
    "_int_max_in_warp": lambda value: max(_meet("redux", value)),
    "_load": _load,
    "_store": _store,
    "_and_popcount_mma": Compiled(_mma),
    "_load_two": Compiled(_load_two),
    "_store_four": Compiled(_store_four),
}


@cache
def played_warp():
    """Return a copy of `gpuga.kernels.warp` that runs on the played hardware."""
    api = mock.MagicMock(cuda=_Cuda(), libdevice=_LIBDEVICE, device=lambda function: function)
    api.types.SimpleIteratorType = api.extending.models.StructModel = type(
        "Type", (), {"__init__": lambda *_: None}
    )

    def copy(name):
        spec = importlib.util.find_spec(f"gpuga.kernels.{name}")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        vars(module).update(_INSTRUCTIONS)
        return module

    with mock.patch.dict(sys.modules, {"gpuga.kernels.cuda_api": api}):
        tensor_cores = copy("scans.tensor_cores")
        with mock.patch.object(scans, "tensor_cores", tensor_cores, create=True):
            return copy("warp")


def poisoned(shape, dtype):
    """Return memory that no kernel may rely on."""
    return np.full(shape, 0x55555555, np.int64).astype(dtype)


def _run_block(function, arguments, block, size, rng, fault):
    """Yield after each step that some of the block's lanes take together."""
    lanes, waits = [greenlet(function) for _ in range(size)], [None] * size
    for x in rng.permutation(size).tolist():
        lanes[x].x, lanes[x].block = x, block
        waits[x] = lanes[x].switch(*arguments)
    teams = [range(first, first + WARP) for first in range(0, size, WARP)]
    while any(waits):
        ready = (
            team
            for team, whole in [*((each, False) for each in teams), (range(size), True)]
            if all(waits[x] and waits[x][:2] == (waits[team[0]][0], whole) for x in team)
        )
        if (team := next(ready, None)) is None:
            raise MissedBarrierError({each and each[0] for each in waits})
        step, whole, _ = waits[team[0]]
        values = fault(step, [waits[x][2] for x in team])
        if whole:
            rng.shuffle(teams)
        for x in team[:: rng.choice([-1, 1])]:
            waits[x] = lanes[x].switch(values)
        yield


def launch(kernel, variant, teams, shared_bytes, arguments, fault=None):
    """Run `teams` blocks by turns. `fault(step, values)` may alter what a warp's lanes exchange."""
    warp, rng = played_warp(), np.random.default_rng(0)
    function, fault = warp.bind_for_gpu(kernel, variant), fault or (lambda step, values: values)
    blocks = [
        SimpleNamespace(x=x, shared=poisoned(-(-shared_bytes // 8) * 2, np.int32))
        for x in range(teams)
    ]

    def lane(*given):
        with np.errstate(all="ignore"):
            function(*given)

    running = [_run_block(lane, arguments, each, variant.lanes, rng, fault) for each in blocks]
    while running:
        running = [each for each in running if next(each, "finished") is None]


class Warps(Processor):
    """A GPU's blocks over NumPy arrays, with a team size that a test may force."""

    def __init__(self, lanes=None, shared=True, ampere=True):
        self.lanes, self.shared, self.ampere = lanes, shared, ampere
        self.tile_words = 8 if ampere else 2

    def run(self, kernel, arguments, *, jobs, lanes=1, scratch=()):
        warp, teams = played_warp(), min(2, jobs)
        variant = warp.Variant(self.lanes or lanes, self.shared, self.ampere)
        shapes = [(teams, *shape) for shape, _ in scratch]
        shapes[0] = teams, shapes[0][1] + 2 * (variant.lanes - lanes)  # the board of a wider team
        arrays = [poisoned(shape, each[1]) for shape, each in zip(shapes, scratch, strict=True)]
        call = np.zeros(1, np.int32), *arguments(*arrays)
        launch(kernel, variant, teams, warp.BOARD_BYTES + self.shared * arrays[0][0].nbytes, call)


class OneLane(Processor):
    """The primitives' specification, in plain Python."""

    def __init__(self, stored_cells=0):
        self.stored_cells = lambda: stored_cells

    def run(self, kernel, arguments, *, jobs, lanes=1, scratch=()):
        plain = bind(
            kernel, {"STORES_MATRIX": self.stored_cells() > 0}, lambda helper: helper, "plain"
        )
        with np.errstate(all="ignore"):
            plain(np.zeros(1, np.int32), *arguments(*(poisoned((1, *s), t) for s, t in scratch)))
