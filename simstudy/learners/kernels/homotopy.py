"""The lasso's path, which is linear between the penalties at which a slope enters or leaves.

Each such event is one sweep of the Hessian. Sweeps gather rounding and stop at dependent columns,
so the caller checks what they give.
"""

from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.learners.kernels import internal
from simstudy.learners.kernels.active_set import Quadratic
from simstudy.learners.kernels.lanes import LANES, highest, if_positive, in_groups, spread
from simstudy.learners.kernels.ldl import padded_zeros

_DEPENDENT = 1e-8  # the share of its variance that a column must keep


class Path(NamedTuple):
    """Rows and vectors are padded with zeros."""

    swept: Floats  # the lower triangle of H, swept on the active slopes
    values: Floats  # of an active slope, or else minus its gradient
    rates: Floats  # at which those grow as l1 falls
    signs: Floats  # of the active slopes, and 0 for the others
    column: Floats
    l1: Floats  # (1,): how far it has come


@internal(allocates=True)
def new_path(problem: Quadratic) -> Path:
    """From slopes of zero."""
    p = len(problem.hessian)
    room = padded_zeros(p + 5, max(p, 1))
    path = Path(room[:p], room[p], room[p + 1], room[p + 2], room[p + 3], room[p + 4])
    for a in range(p):
        path.values[a], path.l1[0] = problem.pull[a], max(path.l1[0], abs(problem.pull[a]))
        for group in range(a // LANES + 1):
            in_groups(room)[a, group] = in_groups(problem.hessian)[a, group]
    return path


@internal(allocates=False)
def _sweep(swept: Floats, rates: Floats, j: int, column: Floats) -> None:
    """Forwards if slope j is not active, and else backwards."""
    rows, own, rate, inverse = in_groups(swept), in_groups(column), rates[j], 1 / swept[j, j]
    for group in range(len(own)):
        own[group] = rows[j, group]
    for i in range(np.uint64(j), np.uint64(len(swept))):
        column[i] = swept[i, np.uint64(j)]
    for group in range(len(own)):
        scaled = inverse * own[group]
        for i in range(np.uint64(group * LANES), np.uint64(len(swept))):
            rows[i, group] -= column[i] * scaled
        in_groups(rates)[group] -= rate * scaled
        rows[j, group] = own[group] * abs(inverse)
    for i in range(np.uint64(j), np.uint64(len(swept))):
        swept[i, np.uint64(j)] = column[i] * abs(inverse)
    swept[j, j], rates[j] = -inverse, rate * abs(inverse)


@internal(allocates=False)
def _next_event(path: Path, level: float, most: float) -> tuple[float, int]:
    """How far the penalty falls, by at `most`, until which slope enters or leaves; -1 for none."""
    values, rates, signs = in_groups(path.values), in_groups(path.rates), in_groups(path.signs)
    falls, soonest = in_groups(path.column), spread(np.inf)
    for group in range(len(values)):
        # Where a slope would reach 0, or another's gradient the penalty, if the fall went on.
        ahead, own = values[group] + most * rates[group], signs[group]
        side = (1.0 - own * own) * if_positive(ahead, 1.0, -1.0)
        beyond = side * (ahead - side * (level - most)) - ahead * own
        fall = (side * level - values[group]) / (rates[group] + side)
        falls[group] = fall = if_positive(beyond, if_positive(fall, fall, 0.0), np.inf)
        soonest = if_positive(soonest - fall, if_positive(beyond, fall, soonest), soonest)
    least = -highest(0.0 - soonest)
    for a in range(len(path.swept) if least < np.inf else 0):
        if path.column[a] == least:
            return least, a
    return most, -1


@internal(allocates=False)
def follow(path: Path, problem: Quadratic, l1: float) -> bool:
    """Go down to this penalty, and set the problem's slopes; whether it got there."""
    (swept, values, rates, signs, column, reached), p = path, len(path.swept)
    amounts, slopes = in_groups(values), in_groups(problem.w)
    for _ in range(4 * p):
        level = reached[0]
        fall, event = _next_event(path, level, max(level - l1, 0.0))
        reached[0] = level - fall
        for group in range(len(slopes)):
            amounts[group] += fall * in_groups(rates)[group]
            slopes[group] = amounts[group] * in_groups(signs)[group] * in_groups(signs)[group] + 0.0
        if event < 0:
            return True
        sign = signs[event]
        if sign == 0:
            if not swept[event, event] > _DEPENDENT * problem.hessian[event, event]:
                break
            signs[event] = np.copysign(1.0, values[event])
            rates[event] += signs[event]
        _sweep(swept, rates, event, column)
        if sign != 0:
            signs[event], rates[event] = 0.0, rates[event] - sign
        values[event] = sign * reached[0]
    return False
