"""A number that is really several, one in each lane of the processor's vector registers.

Kernels written for one fit then run `LANES` fits at once. Numba's own vectoriser works only on
innermost loops, which are too short here to repay it. All this exists in compiled code only.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_FLOATS, _INTEGERS = (ir.VectorType(kind, LANES) for kind in (ir.DoubleType(), ir.IntType(64)))


class LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


_LANES = LanesType()
register_model(LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _spread(builder: Any, value: Any, vector: Any) -> Any:
    first = builder.insert_element(vector(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


def _operands(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """A plain number stands for itself in every lane."""
    return [
        value
        if kind == _LANES
        else _spread(builder, context.cast(builder, value, kind, types.float64), _FLOATS)
        for kind, value in zip(signature.args, values, strict=True)
    ]


def _emitting(emit: Any, *kinds: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, *_operands(context, builder, signature, values))

    return _LANES(*kinds), generate


def _arithmetic(instruction: str, *operators: Any) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _emitting(
            lambda builder, x, y: getattr(builder, instruction)(x, y, flags=("contract",)), a, b
        )

    def choose(a: Any, b: Any) -> Any:
        def inline(a: Any, b: Any) -> Any:
            return apply(a, b)

        return inline if _LANES in (a, b) else None

    for each in operators:
        overload(each, inline="always")(choose)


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


def _by_bits(comparison: str) -> Any:
    @intrinsic
    def pick(_: Any, a: Any, b: Any) -> Any:
        def emit(builder: Any, x: Any, y: Any) -> Any:
            x, y = builder.bitcast(x, _INTEGERS), builder.bitcast(y, _INTEGERS)
            return builder.bitcast(
                builder.select(builder.icmp_signed(comparison, x, y), x, y), _FLOATS
            )

        return _emitting(emit, a, b)

    return pick


# For numbers that are not negative, which are ordered as their bits are.
lesser, greater = _by_bits("<"), _by_bits(">")


@intrinsic
def tagged(_: Any, value: Any, mask: Any, tag: Any) -> Any:
    """With the bits in `mask` replaced by those of `tag`."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        keep, put = (_spread(builder, v, _INTEGERS) for v in (builder.not_(values[1]), values[2]))
        bits = builder.and_(builder.bitcast(values[0], _INTEGERS), keep)
        return builder.bitcast(builder.or_(bits, put), _FLOATS)

    return _LANES(value, types.int64, types.int64), generate


@intrinsic
def in_lanes(_: Any, array: Any) -> Any:
    """A view of a contiguous array (..., LANES) as an array (...) of such numbers."""
    kind = types.Array(_LANES, array.ndim - 1, "C", aligned=False)

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        source = context.make_array(array)(context, builder, values[0])
        view = context.make_array(kind)(context, builder)
        context.populate_array(
            view,
            data=builder.bitcast(source.data, view.data.type),
            shape=cgutils.unpack_tuple(builder, source.shape)[:-1],
            strides=cgutils.unpack_tuple(builder, source.strides)[:-1],
            itemsize=context.get_constant(types.intp, 8 * LANES),
            meminfo=source.meminfo,
        )
        context.nrt.incref(builder, array, values[0])
        return view._getvalue()

    return (kind(array), generate) if array.layout == "C" and array.dtype == types.float64 else None
