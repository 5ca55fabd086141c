"""`tiles.count_tile` as a product of bit matrices, for compute capability 8.0 and later."""

from typing import Any

import numpy as np
from llvmlite import ir

from gpuga.kernels.cuda_api import INT, address, cuda, extending, instruction, types
from gpuga.kernels.scans.tiles import BLOCK, Lists, Tiles, pitch
from gpuga.kernels.team import Array, item, turns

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


def _fragments(block: Array, at: int) -> Any:
    """Return the ones and the twos of two neighbouring variants, at a word and four words on."""
    ones, twos = _load_two(block, at), _load_two(block, at + BLOCK)
    return ones + _load_two(block, at + 8 * BLOCK), twos + _load_two(block, at + 9 * BLOCK)


def _among(fragment: Any, early: int, late: int) -> Any:
    a, b, c, d = fragment
    return np.int32(a & early), np.int32(b & early), np.int32(c & late), np.int32(d & late)


def _accumulate(rows: Any, columns: Any, sums: Any) -> Any:
    """Multiply one genotype of the rows by both genotypes of the even and the odd columns."""
    ones, twos = columns
    return (
        _and_popcount_mma(rows, ones[0], ones[2], sums[0]),
        _and_popcount_mma(rows, ones[1], ones[3], sums[1]),
        _and_popcount_mma(rows, twos[0], twos[2], sums[2]),
        _and_popcount_mma(rows, twos[1], twos[3], sums[3]),
    )


def _plus_four(a: Any, b: Any) -> Any:
    return (
        np.int32(a[0] + b[0]),
        np.int32(a[1] + b[1]),
        np.int32(a[2] + b[2]),
        np.int32(a[3] + b[3]),
    )


def _plus(a: Any, b: Any) -> Any:
    early = _plus_four(a[0], b[0]), _plus_four(a[1], b[1])
    return early[0], early[1], _plus_four(a[2], b[2]), _plus_four(a[3], b[3])


def _store_counts(counts: Array, at: int, step: int, sums: Any) -> None:
    """Write four neighbouring columns of two neighbouring rows, for both column genotypes."""
    a, b, c, d = sums
    _store_four(counts, at, (a[0], b[0], a[1], b[1]))
    _store_four(counts, at + BLOCK, (a[2], b[2], a[3], b[3]))
    _store_four(counts, at + step, (c[0], d[0], c[1], d[1]))
    _store_four(counts, at + step + BLOCK, (c[2], d[2], c[3], d[3]))


def count_tile(
    tiles: Tiles,
    order: int,
    lead: int,
    row: int,
    column: int,
    listed: int,
    lists: Lists,
    counts: Array,
) -> None:
    """Do `tiles.count_tile` with each of four warps on 16 rows by 16 columns.

    The upper two warps take a tile's later rows of pairs, or its triples with two copies of the
    lead. In the instruction's layout, lanes 4g to 4g + 3 hold matrix rows g and g + 8 (or column
    g), a word each. Here those rows are variants 2g and 2g + 1.
    """
    thread = cuda.threadIdx.x
    part, member, upper = thread & 3, (thread >> 2) & 7, thread >> 6
    own_row, own_column = 2 * member + 16 * upper * (order == 2), 16 * ((thread >> 5) & 1)
    first = BLOCK * own_row + own_column + 4 * part + 8 * pitch(order) * upper * (order == 3)
    leads, rows = tiles.rows[np.uint32(max(lead, 0) >> 5)], tiles.rows[np.uint32(row >> 5)]
    columns, zero = tiles.columns[np.uint32(column >> 5)], np.int32(0)
    nothing = zero, zero, zero, zero
    for label in turns(0, 2, 1):
        ones = twos = all_ones = all_twos = nothing, nothing, nothing, nothing
        for group in turns(label * tiles.levels, (label + 1) * tiles.levels, 1):
            for word in turns(item(tiles.starts, group), item(tiles.starts, group + 1), WORDS):
                at = 2 * BLOCK * (word + part)
                one, two = _fragments(rows, at + (row & 31) + own_row)
                if order == 3:
                    of_lead = at + BLOCK * upper + (lead & 31)
                    early, late = item(leads, of_lead), item(leads, of_lead + 8 * BLOCK)
                    one, two = _among(one, early, late), _among(two, early, late)
                of_columns = _fragments(columns, at + own_column + 2 * member)
                ones, twos = _accumulate(one, of_columns, ones), _accumulate(two, of_columns, twos)
            all_ones, all_twos = _plus(all_ones, ones), _plus(all_twos, twos)
        _store_counts(counts, first + 4 * label * pitch(order), pitch(order), all_ones)
        _store_counts(counts, first + (4 * label + 2) * pitch(order), pitch(order), all_twos)
