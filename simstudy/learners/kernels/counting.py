"""The best splits of a two-class node with few rows of one class, for `LANES` features at once.

Along a run of one class, the gain in Gini impurity is convex. So a best threshold lies just before
or just after a row of the rarer class, and what is left of these few can be counted without
sorting. Counts are exact; the gain is their ratio in single precision.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from simstudy.core.arrays import Array
from simstudy.learners.kernels.bits import inlined, signed
from simstudy.learners.kernels.lanes import LANES, LanesType, greater, in_groups, splat
from simstudy.learners.nodes import Workspace

CUT_MASK = 2**32 - 1
"""A key is negative if the feature is constant, else a gain's bits and this minus the cut."""
_UNCOUNTED = -(2**63)  # the first key of a group of features, until one of them is tried
_MOST_WEIGHT = 2**12  # so that a product of two weights is exact in single precision
_ROWS_PER_FEATURE = 8  # of the rarer class, for each feature tried, at which buckets cost as much
_WHOLES, _REALS = ir.VectorType(ir.IntType(32), LANES), ir.VectorType(ir.FloatType(), LANES)


@intrinsic
def _plus(_: Any, lanes: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.add(values[0], splat(builder, values[1], _WHOLES))

    return lanes(lanes, types.int32), generate


@intrinsic
def _plus_if_below(_: Any, lanes: Any, number: Any, grades: Any, cuts: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        added = builder.add(values[0], splat(builder, values[1], _WHOLES))
        return builder.select(builder.icmp_signed("<", *values[2:]), added, values[0])

    return lanes(lanes, types.int32, grades, cuts), generate


@intrinsic
def _keys(_: Any, counts: Any, cuts: Any, total: Any, ones: Any) -> Any:
    """From the weight left of each cut (high half of `counts`) and that of class 1 (low half)."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        total, ones = (splat(builder, value, _REALS) for value in values[2:])
        left = builder.sitofp(builder.lshr(values[0], _WHOLES([16] * LANES)), _REALS)
        left_ones = builder.sitofp(builder.and_(values[0], _WHOLES([0xFFFF] * LANES)), _REALS)
        excess = builder.fsub(builder.fmul(left_ones, total), builder.fmul(left, ones))
        balance = builder.fmul(left, builder.fsub(total, left))
        gain = builder.bitcast(builder.fdiv(builder.fmul(excess, excess), balance), _WHOLES)
        divides = builder.fcmp_ordered(">", balance, _REALS(None))
        halves = builder.not_(values[1]), builder.select(divides, gain, _WHOLES([-1] * LANES))
        in_turn = [lane + half for lane in range(LANES) for half in (0, LANES)]
        joined = builder.shuffle_vector(*halves, ir.VectorType(ir.IntType(32), 2 * LANES)(in_turn))
        return builder.bitcast(joined, ir.VectorType(ir.IntType(64), LANES))

    return LanesType(types.int64)(counts, cuts, types.float32, types.float32), generate


@intrinsic
def _zeros(_: Any) -> Any:
    return LanesType(types.int32)(), lambda *_: _WHOLES(None)


@inlined
def repays_counting(work: Workspace, tried: int, total: int, share: float) -> bool:
    """For a node with this weight and share of class 1."""
    groups = work.grades.shape[1] // LANES
    rarer = signed(total * min(share, 1 - share) + 0.5)
    return total < _MOST_WEIGHT and rarer * groups <= _ROWS_PER_FEATURE * tried


@inlined
def list_rarer(work: Workspace, members: Array, share: float) -> int:
    """Prepare a node for `key_of`, and return the number of its rows of the rarer class."""
    rare, found = work.sorting[0], np.uint64(0)
    for i in range(len(members)):
        row = members[i]
        label = signed(work.target[row])
        work.packed[row] = work.weight[row] * (2**16 + label)
        rare[found] = row
        found += np.uint64(label == (share < 0.5))
    rare[found] = rare[0]
    for first in range(0, len(work.keys), LANES):
        work.keys[first] = _UNCOUNTED
    return signed(found)


@inlined
def key_of(work: Workspace, members: Array, rarer: int, total: int, ones: int, feature: int) -> int:
    """Of the feature's best cut, which sends left the rows whose grade is below it."""
    grades, packed, rare = in_groups(work.grades), work.packed, work.sorting[0]
    group, tied = np.uint64(feature) // np.uint64(LANES), False
    if work.keys[group * np.uint64(LANES)] != _UNCOUNTED:
        return signed(work.keys[feature])
    for f in range(signed(group) * LANES, min(len(work.tied), (signed(group) + 1) * LANES)):
        tied |= work.tied[f]
    best = _keys(_zeros(), _zeros(), total, ones)
    # One pass counts for two cuts. Without ties, a row's other cut follows by subtraction.
    for i in range(0, rarer, 1 if tied else 2):
        one, other = rare[i], rare[i + (not tied)]
        first, second = _plus(grades[one, group], 1), _plus(grades[other, group], not tied)
        left_of_first = left_of_second = _zeros()
        for j in range(len(members)):
            weight, own = packed[members[j]], grades[members[j], group]
            left_of_first = _plus_if_below(left_of_first, weight, own, first)
            left_of_second = _plus_if_below(left_of_second, weight, own, second)
        best = greater(best, _keys(left_of_first, first, total, ones))
        best = greater(best, _keys(left_of_second, second, total, ones))
        if not tied:
            before = _plus(left_of_first, -packed[one])
            best = greater(best, _keys(before, grades[one, group], total, ones))
            before = _plus(left_of_second, -packed[other])
            best = greater(best, _keys(before, grades[other, group], total, ones))
    in_groups(work.keys)[group] = best
    return signed(work.keys[feature])


@inlined
def divide_at(work: Workspace, members: Array, feature: int, cut: int) -> tuple[int, int, int, int]:
    """Put first the members whose rank is below `cut`, and return that `Split`."""
    if not cut:
        return 0, 0, 0, 0
    ranks, order = work.rank[feature], work.order[feature]
    left, right, others, low, high = np.uint64(0), np.uint64(0), work.sorting[0], CUT_MASK, CUT_MASK
    for i in range(len(members)):
        row = members[i]
        gap = ranks[row] - cut
        members[left] = others[right] = row
        left += np.uint64(gap < 0)
        right += np.uint64(gap >= 0)
        # Masked, a difference of the wrong sign is large.
        low, high = min(low, ~gap & CUT_MASK), min(high, gap & CUT_MASK)
    for i in range(right):
        members[left + i] = others[i]
    return feature, signed(left), signed(order[cut - 1 - low]), signed(order[cut + high])
