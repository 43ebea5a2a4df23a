"""Products of matrices whose rows come in groups of `LANES`, as arrays (groups, columns, LANES)."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from simstudy.core.arrays import Floats
from simstudy.learners.kernels import internal
from simstudy.learners.kernels.lanes import LANES, multiply_add

BLOCK = 16
"""So many groups stay in the cache while they are multiplied."""


def _four_sums(builder: Any, vectors: list[Any]) -> Any:
    """The sums of four vectors, as one."""

    def add(a: Any, b: Any, *halves: Any) -> Any:
        picks = (ir.VectorType(ir.IntType(32), len(half))(list(half)) for half in halves)
        return builder.fadd(*(builder.shuffle_vector(a, b, pick) for pick in picks))

    while (half := vectors[0].type.count // 2) >= 4:
        vectors = [add(v, v, range(half), range(half, 2 * half)) for v in vectors]
    low, high = (add(*pair, (0, 4, 2, 6), (1, 5, 3, 7)) for pair in (vectors[:2], vectors[2:]))
    return add(low, high, (0, 1, 4, 5), (2, 3, 6, 7))


def _tile(height: int) -> Any:
    """Adds so many rows and four columns of the product, whose sums all stay in registers."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kinds, (row, column), number = signature.args, values[3:], ir.IntType(64)
        arrays = [context.make_array(kinds[i])(context, builder, values[i]) for i in range(3)]
        groups, columns, _ = cgutils.unpack_tuple(builder, arrays[1].shape)
        register = 8 if "+avx512f" in context.codegen().magic_tuple()[2] else 4
        vector = ir.VectorType(ir.DoubleType(), register * (2 if height == 1 else 1))

        def address(i: int, kind: Any, *index: Any) -> Any:
            found = cgutils.get_item_pointer(context, builder, kinds[i], arrays[i], index)
            return builder.bitcast(found, kind.as_pointer())

        rows = [builder.add(row, number(a)) for a in range(height)]
        wanted = [builder.add(column, number(c)) for c in range(4)]
        exists = [builder.icmp_signed("<", c, columns) for c in wanted]
        read = [builder.select(real, c, column) for real, c in zip(exists, wanted, strict=True)]
        sums = [[cgutils.alloca_once_value(builder, vector(None)) for _ in read] for _ in rows]
        with cgutils.for_range(builder, groups) as loop:
            for lane in map(number, range(0, LANES, vector.count)):
                lefts = [
                    builder.load(address(0, vector, loop.index, a, lane), align=8) for a in rows
                ]
                for c, place in enumerate(read):
                    right = builder.load(address(1, vector, loop.index, place, lane), align=8)
                    for left, own in zip(lefts, sums, strict=True):
                        builder.store(
                            multiply_add(builder, left, right, builder.load(own[c])), own[c]
                        )
        mask = ir.VectorType(ir.IntType(1), 4)(None)
        for c, real in enumerate(exists):
            mask = builder.insert_element(mask, real, number(c))
        for a, own in zip(rows, sums, strict=True):
            found = _four_sums(builder, list(map(builder.load, own)))
            out = address(2, found.type, a, column)
            found = builder.select(mask, found, found.type(None))
            builder.store(builder.fadd(builder.load(out, align=8), found), out, align=8)
        return context.get_dummy_value()

    @intrinsic
    def add(_: Any, first: Any, second: Any, out: Any, row: Any, column: Any) -> Any:
        return types.none(first, second, out, types.int64, types.int64), generate

    return add


_add_one_row, _add_three_rows = _tile(1), _tile(3)


@internal(allocates=False)
def add_products(first: Floats, second: Floats, out: Floats, triangle: np.bool_) -> None:
    """Add first' second to the padded `out`: all of it, or at least the upper triangle."""
    row = 0
    while row < len(out):
        tall = row + 3 <= len(out)
        for column in range(row // 4 * 4 if triangle else 0, second.shape[1], 4):
            if tall:
                _add_three_rows(first, second, out, row, column)
            else:
                _add_one_row(first, second, out, row, column)
        row += 3 if tall else 1
