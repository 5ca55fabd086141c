"""Packs on the CPU: a Numba type for LLVM vectors, with its operators and primitives.

Explicit vectors keep the kernels' speed independent of the auto-vectoriser, which cannot handle
an arg-max or a table lookup. LLVM splits them to fit narrower processors.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16
_INT, _SHORT = ir.IntType(32), ir.IntType(WIDTH)
_ELEMENTS = {
    types.int32: _INT,
    types.float32: ir.FloatType(),
    types.float64: ir.DoubleType(),
    types.boolean: ir.IntType(1),
}


def features() -> list[str]:
    """Return LLVM's flags, such as "+avx2", for the processor that Numba compiles for."""
    return str(cpu_target.target_context.codegen().magic_tuple()[2]).split(",")


class PackType(types.Type):
    """Values of one dtype. Only `load_row` gives other than `WIDTH` of them, or float64."""

    def __init__(self, dtype: Any, width: int = WIDTH) -> None:
        self.dtype = dtype
        self.vector = ir.VectorType(_ELEMENTS[dtype], width)
        super().__init__(name=f"pack({dtype}, {width})")


@register_model(PackType)
class _PackModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pack: PackType) -> None:
        super().__init__(manager, pack, pack.vector)


INTS, FLOATS, FLAGS = map(PackType, (types.int32, types.float32, types.boolean))


def _pack_for(*operands: Any) -> PackType:
    if isinstance(operands[0], PackType) and len(set(operands)) == 1:
        return operands[0]
    dtypes = [getattr(operand, "dtype", operand) for operand in operands]
    if any(isinstance(dtype, types.Float) for dtype in dtypes):
        return FLOATS
    return FLAGS if all(dtype == types.boolean for dtype in dtypes) else INTS


def _shuffle(builder: Any, low: Any, high: Any, indices: Any) -> Any:
    mask = ir.Constant(ir.VectorType(_INT, len(indices)), list(indices))
    return builder.shuffle_vector(low, high, mask)


def _widen(context: Any, builder: Any, value: Any, given: Any, pack: PackType) -> Any:
    if isinstance(given, PackType):
        return value
    scalar = context.cast(builder, value, given, pack.dtype)
    first = builder.insert_element(ir.Constant(pack.vector, None), scalar, _INT(0))
    return _shuffle(builder, first, first, [0] * WIDTH)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _define_operator(function: Any, emit: Callable[..., Any], result: Any = None) -> None:
    def typer(a: Any, b: Any) -> Any:
        dtypes = {operand.dtype for operand in (a, b) if isinstance(operand, PackType)}
        if dtypes == {_pack_for(a, b).dtype}:
            return result or _pack_for(a, b)
        return None

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pack = _pack_for(*signature.args)
        operands = zip(arguments, signature.args, strict=True)
        return emit(builder, pack, *(_widen(context, builder, *each, pack) for each in operands))

    type_callable(function)(lambda context: typer)
    for operands in (PackType, PackType), (PackType, types.Number), (types.Number, PackType):
        lower_builtin(function, *operands)(lower)


def _instruction(for_ints: str, for_floats: str, *leading: str) -> Callable[..., Any]:
    def emit(builder: Any, pack: PackType, a: Any, b: Any) -> Any:
        name = for_floats if isinstance(pack.dtype, types.Float) else for_ints
        return getattr(builder, name)(*leading, a, b)

    return emit


for _name, _for_ints, _for_floats in [
    ("add", "add", "fadd"),
    ("sub", "sub", "fsub"),
    ("mul", "mul", "fmul"),
    ("truediv", "", "fdiv"),
    ("and_", "and_", ""),
    ("or_", "or_", ""),
    ("xor", "xor", ""),
    ("lshift", "shl", ""),
    ("rshift", "ashr", ""),
]:
    for _spelling in _name, "i" + _name.rstrip("_"):
        _define_operator(getattr(operator, _spelling), _instruction(_for_ints, _for_floats))
for _name, _symbol in ("lt", "<"), ("gt", ">"), ("ge", ">="):
    _compare = _instruction("icmp_signed", "fcmp_ordered", _symbol)
    _define_operator(getattr(operator, _name), _compare, FLAGS)


def _elementwise(result: Any, given: tuple[Any, ...], packs: Any, emit: Any) -> Any:
    """Type an intrinsic whose arguments are widened to `packs` and handed to `emit`."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = zip(arguments, signature.args, packs, strict=True)
        return emit(builder, *(_widen(context, builder, *each) for each in operands))

    return result(*given), lower


def _address(context: Any, builder: Any, signature: Any, arguments: Any, of: Any) -> Any:
    row, index = signature.args[:2]
    data = context.make_array(row)(context, builder, arguments[0]).data
    first = builder.gep(data, [context.cast(builder, arguments[1], index, types.intp)])
    return builder.bitcast(first, of.as_pointer())


def _larger(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _fold(builder: Any, values: Any, combine: Any) -> Any:
    while (half := values.type.count // 2) >= 1:
        low = _shuffle(builder, values, values, range(half))
        values = combine(builder, low, _shuffle(builder, values, values, range(half, 2 * half)))
    return builder.extract_element(values, _INT(0))


def _lower_load(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    vector = signature.return_type.vector
    return builder.load(_address(context, builder, signature, arguments, vector), align=4)


@intrinsic
def load(_: Any, row: Any, at: Any) -> Any:
    """See `team.load`."""
    return PackType(row.dtype)(row, at), _lower_load


@intrinsic
def load_row(_: Any, row: Any, at: Any, columns: Any) -> Any:
    """Read a value for each item of the tuple `columns`. Such a pack can be added and stored."""
    return PackType(row.dtype, len(columns))(row, at, columns), _lower_load


@intrinsic
def prefetch(_: Any, row: Any, at: Any) -> Any:
    """Start bringing a value into the cache. It does no harm if `at` is past the end."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments, ir.IntType(8))
        to_read, to_keep, as_data = _INT(0), _INT(3), _INT(1)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, to_read, to_keep, as_data)

    return types.void(row, at), lower


@intrinsic
def store(_: Any, row: Any, at: Any, values: Any) -> Any:
    """See `team.store`."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pack = _widen(context, builder, arguments[2], values, PackType(row.dtype))
        builder.store(pack, _address(context, builder, signature, arguments, pack.type), align=4)

    return types.void(row, at, values), lower


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """See `team.spread`."""
    pack = _pack_for(value)
    return _elementwise(pack, (value,), [pack], lambda builder, copies: copies)


@intrinsic
def ramp(_: Any, at: Any) -> Any:
    """See `team.ramp`."""
    steps = ir.Constant(INTS.vector, list(range(WIDTH)))
    return _elementwise(INTS, (at,), [INTS], lambda builder, first: builder.add(first, steps))


@intrinsic
def where(_: Any, condition: Any, yes: Any, no: Any) -> Any:
    """See `team.where`. A scalar condition chooses between scalars."""
    if condition == types.boolean:
        return yes(condition, yes, yes), lambda _c, builder, _s, args: builder.select(*args)
    pack = _pack_for(yes, no)
    return _elementwise(pack, (condition, yes, no), [FLAGS, pack, pack], ir.IRBuilder.select)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """See `team.maximum`."""
    return _elementwise(FLOATS, (a, b), [FLOATS] * 2, _larger)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """See `team.fma`."""

    def emit(builder: Any, *operands: Any) -> Any:
        return _call(builder, f"llvm.fmuladd.v{WIDTH}f32", FLOATS.vector, *operands)

    return _elementwise(FLOATS, (a, b, c), [FLOATS] * 3, emit)


@intrinsic
def to_float(_: Any, values: Any) -> Any:
    """See `team.to_float`."""
    return _elementwise(FLOATS, (values,), [INTS], lambda b, ints: b.sitofp(ints, FLOATS.vector))


@intrinsic
def float_bits(_: Any, values: Any) -> Any:
    """See `team.float_bits`. A scalar stays a scalar."""
    if values == types.float32:
        return types.int32(values), lambda _c, builder, _s, args: builder.bitcast(args[0], _INT)
    return _elementwise(INTS, (values,), [FLOATS], lambda b, pack: b.bitcast(pack, INTS.vector))


@intrinsic
def bits_float(_: Any, values: Any) -> Any:
    """See `team.bits_float`."""
    return _elementwise(FLOATS, (values,), [INTS], lambda b, pack: b.bitcast(pack, FLOATS.vector))


@intrinsic
def popcount(_: Any, words: Any) -> Any:
    """See `team.popcount`. A scalar stays a scalar."""
    if isinstance(words, types.Integer):
        counted = types.int64(words) if words == types.uint64 else types.int32(types.int32)
        return counted, lambda _c, builder, _s, arguments: builder.ctpop(arguments[0])

    def emit(builder: Any, pack: Any) -> Any:
        return _call(builder, f"llvm.ctpop.v{WIDTH}i32", INTS.vector, pack)

    return _elementwise(INTS, (words,), [INTS], emit)


def _lookup_avx2(builder: Any, table: Any, indices: Any) -> Any:
    halves = range(8), range(8, WIDTH)
    picks = [_shuffle(builder, indices, indices, half) for half in halves]
    found = []
    for half in halves:
        part = _shuffle(builder, table, table, half)
        read = [_call(builder, "llvm.x86.avx2.permps", part.type, part, pick) for pick in picks]
        found.append(_shuffle(builder, read[0], read[1], range(WIDTH)))
    in_first_half = builder.icmp_signed("<", indices, ir.Constant(INTS.vector, [8] * WIDTH))
    return builder.select(in_first_half, *found)


@intrinsic
def lookup(_: Any, table: Any, indices: Any) -> Any:
    """See `team.lookup`. The table lives in a register where the processor can permute one."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if "+avx512f" in features():
            return _call(builder, "llvm.x86.avx512.permvar.sf.512", FLOATS.vector, *arguments)
        if "+avx2" in features():
            return _lookup_avx2(builder, *arguments)
        found = ir.Constant(FLOATS.vector, None)
        for slot in map(_INT, range(WIDTH)):
            index = builder.extract_element(arguments[1], slot)
            value = builder.extract_element(arguments[0], index)
            found = builder.insert_element(found, value, slot)
        return found

    return FLOATS(table, indices), lower


@intrinsic
def lookup_of_four(_: Any, row: Any, at: Any, indices: Any) -> Any:
    """Pick among four float32 by the lowest two bits of each index. This needs AVX.

    It stays within the halves of a register, which takes a quarter of the time of crossing them.
    """

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        four = ir.VectorType(ir.FloatType(), 4)
        table = builder.load(_address(context, builder, signature, arguments, four), align=4)
        twice, halves = _shuffle(builder, table, table, range(8)), (range(8), range(8, WIDTH))
        picks = [_shuffle(builder, arguments[2], arguments[2], half) for half in halves]
        name = "llvm.x86.avx.vpermilvar.ps.256"
        low, high = (_call(builder, name, twice.type, twice, pick) for pick in picks)
        return _shuffle(builder, low, high, range(WIDTH))

    return FLOATS(row, at, indices), lower


@intrinsic
def flag_bits(_: Any, condition: Any) -> Any:
    """See `team.flag_bits`."""
    return _elementwise(types.uint16, (condition,), [FLAGS], lambda b, v: b.bitcast(v, _SHORT))


@intrinsic
def largest(_: Any, values: Any) -> Any:
    """Return the largest float32 in a pack."""
    return _elementwise(types.float32, (values,), [FLOATS], lambda b, v: _fold(b, v, _larger))


@intrinsic
def team_sum(_: Any, values: Any) -> Any:
    """See `team.team_sum`."""
    if not isinstance(values, PackType):
        return values(values), lambda _c, _b, _s, arguments: arguments[0]
    return _elementwise(types.int32, (values,), [INTS], lambda b, v: _fold(b, v, ir.IRBuilder.add))


@intrinsic
def claim(_: Any, counter: Any) -> Any:
    """See `team.claim`."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(counter)(context, builder, arguments[0]).data
        return builder.atomic_rmw("add", data, _INT(1), "monotonic")

    return types.int32(counter), lower
