"""A number that is really several, one in each lane of the processor's vector registers.

Kernels then work on `LANES` fits, or rows, at once. Numba's own vectoriser works only on
innermost loops, which are too short here to repay it. All this exists in compiled code only.
"""

import math
import operator
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16


class LanesType(types.Type):
    def __init__(self, element: Any) -> None:
        super().__init__(f"Lanes({element})")
        self.element = element

    @property
    def vector(self) -> Any:
        whole = isinstance(self.element, types.Integer)
        return ir.VectorType(ir.IntType(self.element.bitwidth) if whole else ir.DoubleType(), LANES)


_LANES = LanesType(types.float64)
_FLOATS = _LANES.vector
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.vector))


def splat(builder: Any, value: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """A plain number stands for itself in every lane."""
    return [
        value
        if kind == _LANES
        else splat(builder, context.cast(builder, value, kind, types.float64), _FLOATS)
        for kind, value in zip(signature.args, values, strict=True)
    ]


def _emitting(emit: Any, *kinds: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_operands(context, builder, signature, values))

    return _LANES(*kinds), generate


def _arithmetic(instruction: str, *operators: Any) -> None:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = _operands(context, builder, signature, values)
        return getattr(builder, instruction)(*operands, flags=("contract",))

    for each in operators:
        type_callable(each)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)
        for kinds in ((LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)):
            lower_builtin(each, *kinds)(generate)


_arithmetic("fadd", operator.add, operator.iadd)
_arithmetic("fsub", operator.sub, operator.isub)
_arithmetic("fmul", operator.mul, operator.imul)
_arithmetic("fdiv", operator.truediv)


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """A number in every lane."""
    return _emitting(lambda builder, x: x, value)


@intrinsic
def sqrt(_: Any, value: Any) -> Any:
    def emit(builder: Any, x: Any) -> Any:
        kind, name = ir.FunctionType(_FLOATS, [_FLOATS]), f"llvm.sqrt.v{LANES}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [x])

    return _emitting(emit, value)


@intrinsic
def if_positive(_: Any, test: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then` if `test` is above zero or NaN, and else `otherwise`."""

    def emit(builder: Any, x: Any, a: Any, b: Any) -> Any:
        return builder.select(builder.fcmp_unordered(">", x, _FLOATS(None)), a, b)

    return _emitting(emit, test, then, otherwise)


def _constant(number: float) -> Any:
    return _FLOATS([number] * LANES)


def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    return builder.fadd(builder.fmul(a, b, flags=("contract",)), c, flags=("contract",))


@intrinsic
def exp(_: Any, value: Any) -> Any:
    """e to a power of at most 709, within a few roundings; 0 in place of a subnormal result."""

    def emit(builder: Any, x: Any) -> Any:
        step = partial(multiply_add, builder)
        underflows = builder.fcmp_ordered("<", x, _constant(-708.0))
        x = builder.select(underflows, _constant(0.0), x)
        # x = k log 2 + rest. The sum rounds k, and leaves the exponent of 2^k in its lowest bits.
        rounder = _constant(1.5 * 2**52 + 1023)
        rounded = step(x, _constant(1 / math.log(2)), rounder)
        k, rest = builder.fsub(rounded, rounder), x
        for part_of_log_2 in (0.6931471803691238, 1.9082149292705877e-10):
            rest = step(k, _constant(-part_of_log_2), rest)
        series = _constant(1 / math.factorial(12))
        for power in range(11, -1, -1):
            series = step(series, rest, _constant(1 / math.factorial(power)))
        bits = ir.VectorType(ir.IntType(64), LANES)
        scale = builder.shl(builder.bitcast(rounded, bits), bits([52] * LANES))
        result = builder.fmul(series, builder.bitcast(scale, _FLOATS))
        return builder.select(underflows, _constant(0.0), result)

    return _emitting(emit, value)


@intrinsic
def log(_: Any, value: Any) -> Any:
    """Of a finite number that is at least 1, within a few roundings."""

    def emit(builder: Any, x: Any) -> Any:
        # x = 2^k m with m within a factor of sqrt(2) of 1, and log m = 2 atanh((m - 1) / (m + 1)).
        bits = ir.VectorType(ir.IntType(64), LANES)
        whole, shift = builder.bitcast(x, bits), bits([52] * LANES)
        k = builder.lshr(builder.sub(whole, builder.bitcast(_constant(0.5**0.5), bits)), shift)
        m = builder.bitcast(builder.sub(whole, builder.shl(k, shift)), _FLOATS)
        z = builder.fdiv(builder.fsub(m, _constant(1.0)), builder.fadd(m, _constant(1.0)))
        square, series = builder.fmul(z, z), _constant(2 / 19)
        for power in range(17, 0, -2):
            series = multiply_add(builder, series, square, _constant(2 / power))
        twos = builder.fmul(builder.sitofp(k, _FLOATS), _constant(math.log(2)))
        return multiply_add(builder, series, z, twos)

    return _emitting(emit, value)


def _reduction(combine: Any) -> Any:
    @intrinsic
    def reduce(_: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            (x,) = values
            while (half := x.type.count // 2) > 0:
                picks = ir.VectorType(ir.IntType(32), half)
                halves = (picks(list(range(start, start + half))) for start in (0, half))
                x = combine(builder, *(builder.shuffle_vector(x, x, each) for each in halves))
            return builder.extract_element(x, ir.IntType(32)(0))

        return types.float64(value), generate

    return reduce


across = _reduction(lambda builder, a, b: builder.fadd(a, b))
"""The sum of all lanes."""

highest = _reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
"""The largest number in any lane."""


def _ordering(comparison: str) -> Any:
    @intrinsic
    def pick(_: Any, a: Any, b: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.select(builder.icmp_signed(comparison, *values), *values)

        return a(a, b), generate

    return pick


lesser, greater = _ordering("<"), _ordering(">")
"""Of whole numbers."""


@intrinsic
def as_key(_: Any, value: Any, mask: Any, tag: Any, keys: Any) -> Any:
    """The bits of a number, as wide as those of `keys`, with `tag` in place of those in `mask`.

    Numbers that are not negative are ordered as their bits are.
    """
    whole = keys.dtype.vector

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        number, keep, put = values[0], builder.not_(values[1]), values[2]
        if whole.element.width == 32:
            number = builder.fptrunc(number, ir.VectorType(ir.FloatType(), LANES))
            keep, put = (builder.trunc(v, whole.element) for v in (keep, put))
        kept = builder.and_(builder.bitcast(number, whole), splat(builder, keep, whole))
        return builder.or_(kept, splat(builder, put, whole))

    return keys.dtype(value, types.int64, types.int64, keys), generate


def _viewing(array: Any, ndim: int) -> Any:
    kind = types.Array(LanesType(array.dtype), ndim, "C", aligned=False)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = context.make_array(array)(context, builder, values[0])
        view = context.make_array(kind)(context, builder)
        *shape, last = cgutils.unpack_tuple(builder, source.shape)
        itemsize = context.get_constant(types.intp, array.dtype.bitwidth // 8 * LANES)
        context.populate_array(
            view,
            data=builder.bitcast(source.data, view.data.type),
            shape=[*shape, builder.udiv(last, last.type(LANES))][:ndim],
            strides=[*cgutils.unpack_tuple(builder, source.strides)[:-1], itemsize][:ndim],
            itemsize=itemsize,
            meminfo=source.meminfo,
        )
        if context.enable_nrt:
            context.nrt.incref(builder, array, values[0])
        return view._getvalue()

    known = array.dtype in (types.float64, types.int64, types.int32)
    return (kind(array), generate) if array.layout == "C" and known else None


@intrinsic
def in_lanes(_: Any, array: Any) -> Any:
    """A view of a contiguous array (..., LANES) as an array (...) of such numbers."""
    return _viewing(array, array.ndim - 1)


@intrinsic
def in_groups(_: Any, array: Any) -> Any:
    """The same, of an array (..., groups * LANES) as (..., groups)."""
    return _viewing(array, array.ndim)
