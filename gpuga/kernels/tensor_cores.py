"""`pairs.count_tile` as a product of bit matrices, for compute capability 8.0 and later."""

from typing import Any

import numpy as np
from llvmlite import ir

from gpuga.kernels.cuda_api import INT, address, cuda, device, extending, instruction, types
from gpuga.kernels.pairs import PITCH, TILE
from gpuga.kernels.team import Array

WORDS = 8
"""The instruction takes 256 people at a time."""
_QUAD = types.UniTuple(types.int32, 4)


@extending.intrinsic
def _and_popcount_mma(_: Any, rows: Any, low: Any, high: Any, sums: Any) -> Any:
    """Add a 16 x 256 by 256 x 8 product of bit matrices to `sums`, on the tensor cores."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        a, c = ([builder.extract_value(arguments[k], at) for at in range(4)] for k in (0, 3))
        template = (
            "mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc "
            "{$0, $1, $2, $3}, {$4, $5, $6, $7}, {$8, $9}, {$10, $11, $12, $13};"
        )
        d = instruction(
            builder, template, ir.LiteralStructType([INT] * 4), [*a, *arguments[1:3], *c]
        )
        return context.make_tuple(builder, _QUAD, [builder.extract_value(d, at) for at in range(4)])

    return _QUAD(_QUAD, types.int32, types.int32, _QUAD), lower


def _vector_at(context: Any, builder: Any, signature: Any, arguments: Any, vector: Any) -> Any:
    return builder.bitcast(address(context, builder, signature, arguments), vector.as_pointer())


@extending.intrinsic
def _load_two(_: Any, words: Any, at: Any) -> Any:
    """Read two int32 at an even flat index, in one access."""
    pair = types.UniTuple(types.int32, 2)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _vector_at(context, builder, signature, arguments, ir.VectorType(INT, 2))
        both = builder.load(address, align=8)
        return context.make_tuple(
            builder, pair, [builder.extract_element(both, INT(k)) for k in (0, 1)]
        )

    return pair(words, types.int64), lower


@extending.intrinsic
def _store_four(_: Any, row: Any, at: Any, counts: Any) -> Any:
    """Write four int32 as float32 at an index that 4 divides, in one access."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        four = ir.Constant(ir.VectorType(ir.FloatType(), 4), None)
        for k in range(4):
            value = builder.sitofp(builder.extract_value(arguments[2], k), ir.FloatType())
            four = builder.insert_element(four, value, INT(k))
        builder.store(four, _vector_at(context, builder, signature, arguments, four.type), align=16)

    return types.void(row, types.int64, _QUAD), lower


@device
def _fragments(block: Array, at: int) -> Any:
    """Return the ones and the twos of two neighbouring variants, at a word and four words on."""
    ones, twos = _load_two(block, at), _load_two(block, at + TILE)
    return ones + _load_two(block, at + 8 * TILE), twos + _load_two(block, at + 9 * TILE)


@device
def _accumulate(rows: Any, columns: Any, sums: Any) -> Any:
    """Multiply one genotype of the rows by both genotypes of the even and the odd columns."""
    ones, twos = columns
    return (
        _and_popcount_mma(rows, ones[0], ones[2], sums[0]),
        _and_popcount_mma(rows, ones[1], ones[3], sums[1]),
        _and_popcount_mma(rows, twos[0], twos[2], sums[2]),
        _and_popcount_mma(rows, twos[1], twos[3], sums[3]),
    )


@device
def _store_counts(counts: Array, at: int, sums: Any) -> None:
    """Write four neighbouring columns of two neighbouring rows, for both column genotypes."""
    a, b, c, d = sums
    _store_four(counts, at, (a[0], b[0], a[1], b[1]))
    _store_four(counts, at + TILE, (a[2], b[2], a[3], b[3]))
    _store_four(counts, at + PITCH, (c[0], d[0], c[1], d[1]))
    _store_four(counts, at + PITCH + TILE, (c[2], d[2], c[3], d[3]))


def count_tile(rows: Array, columns: Array, first: int, last: int, counts: Array) -> None:
    """Do `pairs.count_tile` with each of four warps on a quarter of the tile.

    In the instruction's layout, lanes 4g to 4g + 3 hold matrix rows g and g + 8 (or column g), a
    word each. Here those rows are variants 2g and 2g + 1.
    """
    thread = cuda.threadIdx.x
    part, member = thread & 3, (thread >> 2) & 7
    row, column = 16 * (thread >> 6) + 2 * member, 16 * ((thread >> 5) & 1)
    zero = np.int32(0)
    nothing = zero, zero, zero, zero
    ones = twos = nothing, nothing, nothing, nothing
    for chunk in range(first >> 3, last >> 3):
        at = 2 * TILE * (WORDS * chunk + part)
        of_rows = _fragments(rows, at + row)
        of_columns = _fragments(columns, at + column + 2 * member)
        ones = _accumulate(of_rows[0], of_columns, ones)
        twos = _accumulate(of_rows[1], of_columns, twos)
    _store_counts(counts, TILE * row + column + 4 * part, ones)
    _store_counts(counts, TILE * row + column + 4 * part + 2 * PITCH, twos)
