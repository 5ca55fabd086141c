"""Teams on the GPU: the primitives of `team` for a CUDA block."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from gpuga.kernels.binding import Function, bind
from gpuga.kernels.cuda_api import (
    INT,
    address,
    cgutils,
    cuda,
    device,
    extending,
    imputils,
    instruction,
    libdevice,
    types,
)
from gpuga.kernels.disk_cache import with_disk_cache
from gpuga.kernels.scans import tensor_cores
from gpuga.kernels.team import CLASSES, Array, Scalar

WARP = 32
WARP_REGISTERS = 128
_ALL = 0xFFFFFFFF

# Dynamic shared memory starts with a board for the primitives, in 32-bit slots. Static shared
# arrays will not do: numba-cuda links one twice if two helpers call the function that owns it.
_MAXIMA, _TABLE, _BOARD = 32, 64, 96
BOARD_BYTES = 4 * _BOARD


class Variant(NamedTuple):
    """What a kernel is compiled for."""

    lanes: int  # a multiple of 32, up to 384
    shared: bool  # whether `fast_memory` is shared memory
    ampere: bool  # whether the GPU has the warp reduction and bit products of capability 8.0

    @property
    def registers(self) -> int:
        """The most registers for a lane. Larger teams need more, to spill none."""
        return WARP_REGISTERS if self.lanes == WARP else 168


class _Stride(types.SimpleIteratorType):
    """A 32-bit counting loop. Numba's `range` costs a 64-bit division and several registers."""

    def __init__(self) -> None:
        super().__init__("stride", types.int32)


@extending.register_model(_Stride)
class _StrideModel(extending.models.StructModel):
    def __init__(self, manager: Any, kind: _Stride) -> None:
        members = [
            ("at", types.CPointer(types.int32)),
            ("stop", types.int32),
            ("step", types.int32),
        ]
        super().__init__(manager, kind, members)


@extending.intrinsic
def _stride(_: Any, start: Any, stop: Any, step: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        loop = cgutils.create_struct_proxy(_Stride())(context, builder)
        loop.at = cgutils.alloca_once_value(builder, arguments[0])
        loop.stop, loop.step = arguments[1:]
        return loop._getvalue()

    return _Stride()(types.int32, types.int32, types.int32), lower


@extending.lower_builtin("iternext", _Stride)
@imputils.iternext_impl(imputils.RefType.UNTRACKED)
def _next_turn(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    loop = cgutils.create_struct_proxy(_Stride())(context, builder, value=arguments[0])
    at = builder.load(loop.at)
    result.set_valid(builder.icmp_signed("<", at, loop.stop))
    result.yield_(at)
    builder.store(builder.add(at, loop.step, flags=["nsw"]), loop.at)


@extending.intrinsic
def _unhoisted(_: Any, value: Any) -> Any:
    """Copy an int32, so that what is derived from it is not kept in registers across loops."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return instruction(builder, "mov.b32 $0, $1;", INT, arguments)

    return types.int32(types.int32), lower


@extending.intrinsic
def _int_max_in_warp(_: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return instruction(builder, "redux.sync.max.s32 $0, $1, 0xffffffff;", INT, arguments)

    return types.int32(types.int32), lower


@device
def _max_by_reduction(value: Scalar) -> Scalar:
    """Flip the bits of negative floats so that they sort as integers, and reduce those."""
    bits = libdevice.float_as_int(value)
    bits = _int_max_in_warp(np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF)))
    return libdevice.int_as_float(np.int32(bits ^ ((bits >> 31) & 0x7FFFFFFF)))


@device
def _max_by_shuffles(value: Scalar) -> Scalar:
    for step in range(5):
        value = libdevice.fmaxf(value, cuda.shfl_xor_sync(_ALL, value, 1 << step))
    return value


@device
def _running_sum(value: Scalar) -> Scalar:
    for step in range(5):
        earlier = cuda.shfl_up_sync(_ALL, value, 1 << step)
        if cuda.laneid >= 1 << step:
            value += earlier
    return value


def _team_primitives(lanes: int, max_in_warp: Callable[[Scalar], Scalar]) -> dict[str, Any]:
    """Return the primitives that depend on the team's size."""
    warps = lanes // WARP

    def strided(start: int, stop: int, width: int) -> Any:
        return _stride(start + _unhoisted(cuda.threadIdx.x) * width, stop, lanes * width)

    def team_maxima(a: Scalar, b: Scalar) -> tuple[Scalar, Scalar]:
        a, b = max_in_warp(a), max_in_warp(b)
        if warps == 1:
            cuda.syncwarp()
            return a, b
        board = cuda.shared.array(0, np.float32)
        if cuda.laneid == 0:
            board[np.uint32(_MAXIMA + (cuda.threadIdx.x >> 5))] = a
            board[np.uint32(_MAXIMA + warps + (cuda.threadIdx.x >> 5))] = b
        cuda.syncthreads()
        at = _MAXIMA + min(cuda.laneid, warps - 1)
        return max_in_warp(board[np.uint32(at)]), max_in_warp(board[np.uint32(at + warps)])

    @device
    def team_offset(value: Scalar) -> tuple[Scalar, Scalar]:
        running = _running_sum(np.int64(value))
        if warps == 1:
            return running - value, cuda.shfl_sync(_ALL, running, WARP - 1)
        board = cuda.shared.array(0, np.int64)
        if cuda.laneid == WARP - 1:
            board[np.uint32(cuda.threadIdx.x >> 5)] = running
        cuda.syncthreads()
        own = board[np.uint32(cuda.laneid)] if cuda.laneid < warps else np.int64(0)
        cuda.syncthreads()
        through = _running_sum(own)
        before = cuda.shfl_sync(_ALL, through - own, cuda.threadIdx.x >> 5)
        return before + running - value, cuda.shfl_sync(_ALL, through, WARP - 1)

    return {
        "lanes": device(lambda: lanes),
        "sync": device(lambda: cuda.syncwarp() if warps == 1 else cuda.syncthreads()),
        "strided": _inlined(strided),
        "turns": _inlined(lambda start, stop, step: _stride(start, stop, step)),
        "team_maxima": device(team_maxima),
        "team_offset": team_offset,
        "team_sum": device(lambda value: team_offset(value)[1]),
    }


@extending.intrinsic
def _load(_: Any, row: Any, at: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(address(context, builder, signature, arguments))

    return row.dtype(row, types.int64), lower


@extending.intrinsic
def _store(_: Any, row: Any, at: Any, value: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], address(context, builder, signature, arguments))

    return types.void(row, types.int64, row.dtype), lower


def _add_at(row: Array, at: int, value: Scalar) -> None:
    cuda.atomic.add(row, at, np.int32(value))


def _classes_from(row: Array, start: int, least: Scalar) -> Scalar:
    holds = _load(row, start + (cuda.laneid & (CLASSES - 1))) >= least
    return cuda.ballot_sync(_ALL, holds) & ((1 << CLASSES) - 1)


def _table_of(row: Array) -> int:
    if cuda.threadIdx.x < 16:
        cuda.shared.array(0, np.float32)[np.uint32(_TABLE + cuda.threadIdx.x)] = row[
            cuda.threadIdx.x
        ]
    cuda.syncthreads()
    return _TABLE


def _shared_memory(row: Array) -> Array:
    return cuda.shared.array(0, np.int32, alignment=16)[_BOARD:]


# A call cannot return a loop's counter or an array of its own, so these are pasted in.
_inlined = cuda.jit(device=True, inline="always")
_LANE_PRIMITIVES: dict[str, Function] = {
    "lane": lambda: _unhoisted(cuda.threadIdx.x),
    "team_number": lambda: _unhoisted(cuda.blockIdx.x),
    "maximum": lambda a, b: libdevice.fmaxf(a, b),
    "fma": lambda a, b, c: libdevice.fmaf(a, b, c),
    "log": lambda value: libdevice.fast_logf(value),
    "divide": lambda a, b: libdevice.fast_fdividef(a, b),
    "float_bits": lambda value: libdevice.float_as_int(value),
    "bits_float": lambda value: libdevice.int_as_float(np.int32(value)),
    "popcount": lambda word: libdevice.popc(np.int32(word)),
    "classes_from": _classes_from,
    "table_of": _table_of,
    "lookup": lambda table, index: _load(cuda.shared.array(0, np.float32), table + index),
    "add_at": _add_at,
    "claim": lambda counter: cuda.atomic.add(counter, 0, 1),
}


def bind_for_gpu(kernel: Function, variant: Variant) -> Function:
    """Return `kernel` over the GPU's primitives."""
    max_in_warp = _max_by_reduction if variant.ampere else _max_by_shuffles
    primitives = {name: device(function) for name, function in _LANE_PRIMITIVES.items()}
    primitives |= {"load": _load, "item": _load, "store": _store}
    primitives |= _team_primitives(variant.lanes, max_in_warp)
    name = "gpu{:d}_{:d}{:d}".format(*variant)
    if variant.ampere:
        primitives["count_tile"] = device(bind(tensor_cores.count_tile, primitives, device, name))
    if variant.shared:
        primitives["fast_memory"] = _inlined(_shared_memory)
    return bind(kernel, primitives, device, name)


@cache
def compile_for_gpu(kernel: Function, variant: Variant) -> Any:
    """Return `kernel` as a CUDA kernel; its first launch compiles or loads it."""
    cuda.config.CUDA_LOW_OCCUPANCY_WARNINGS = False
    return with_disk_cache(cuda.jit(max_registers=variant.registers)(bind_for_gpu(kernel, variant)))
