"""The dual problem of a support vector machine.

    minimise  w'Kw / 2 - target'w + epsilon |w|_1,  with  sum(w) = 0  and  low <= w <= high

Sequential minimal optimisation moves two weights at a time, chosen as by Fan, Chen and Lin (2005).
It finds quickly which weights are at a bound, but crawls when C is large. So Newton's method on the
free weights takes turns with it, and gets about as much time.
"""

from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Floats, Ints
from simstudy.learners.kernels import internal, ldl
from simstudy.learners.kernels.lanes import highest, if_positive, in_groups, spread
from simstudy.learners.kernels.ldl import padded

TOLERANCE = 1e-3
"""libsvm's limit on the gap: the largest violation of the conditions for a minimum."""
_EXACT = 1e-9  # the gap that is aimed at while it comes cheaply
_FEW_FREE = 48  # with more free weights than this, it does not
_POLISHES = 10  # nor after so many of Newton's turns
_MOST_FREE = 512  # that Newton's method takes on
_MOST_STEPS = 2_000_000
_BLOCKED = 1e300
_FLAT = 1e-12  # the least curvature


class Dual(NamedTuple):
    """The vectors of a problem, all padded with zeros. `residual` is target - Kw."""

    weights: Floats
    residual: Floats
    low: Floats
    high: Floats


@internal(allocates=False)
def _limit(weight: float, low: float, high: float, direction: float) -> float:
    """The first bound, or the kink at zero, that a weight meets in this direction."""
    if direction > 0:
        return 0.0 if weight < 0 else high
    return 0.0 if weight > 0 else low


@internal(allocates=False)
def _moved(weight: float, change: float, limit: float) -> float:
    """Within rounding of its limit a weight is put on it, since a free one fixes the intercept."""
    reached = weight + change
    return limit if abs(limit - reached) <= 1e-11 * (abs(weight) + abs(change)) else reached


@internal(allocates=False)
def _offsets(weight: float, low: float, high: float, epsilon: float) -> tuple[float, float]:
    """Added to the residual, these give the gain from raising the weight, and the loss from
    lowering it."""
    rise = -_BLOCKED if weight >= high else epsilon if weight < 0 else -epsilon
    fall = _BLOCKED if weight <= low else -epsilon if weight > 0 else epsilon
    return rise, fall


@internal(allocates=False)
def violation(dual: Dual, size: int, epsilon: float, intercept: float) -> float:
    """How far the first `size` weights and an intercept are from the conditions for a minimum."""
    w, residual, low, high = dual
    worst = 0.0
    for i in range(size):
        rise, fall = _offsets(w[i], low[i], high[i], epsilon)
        own = residual[i] - intercept
        worst = max(worst, own + rise, -(own + fall)) if np.isfinite(own) else np.inf
    return worst


@internal(allocates=True)
def _newton(matrix: Floats, dual: Dual, epsilon: float, free: Ints) -> float:
    """Minimise over the free weights, fixing each that meets a limit; about how many ns it took.

    The last of them balances the others' changes, so the work ends early if that one is fixed.
    """
    w, residual, low, high = dual
    size, last = len(free) - 1, free[-1]
    upper, vectors = np.empty((size, padded(size + 1))), np.zeros((3, padded(size + 1)))
    inverse, step, spare, effect = vectors[0], vectors[1], vectors[2], np.empty(len(w))
    rows, effects, residuals = in_groups(matrix), in_groups(effect), in_groups(residual)
    for a in range(size):
        i = free[a]
        shared = matrix[last, last] - matrix[last, i]
        for b in range(a + 1):
            step[b] = matrix[i, free[b]] - matrix[last, free[b]] + shared
        ridge = 1e-13 * (matrix[i, i] + matrix[last, last]) + 1e-100
        ldl.extend(upper, inverse, a, step, step[a] + ridge, ridge)
    time = 200 + size * size * (4 + size / 40)
    while True:
        time += 50 + size * (40 + size / 4 + len(w) / 6)
        level = residual[last] - np.copysign(epsilon, w[last])
        for a in range(size):
            step[a] = spare[a] = residual[free[a]] - np.copysign(epsilon, w[free[a]]) - level
        ldl.solve(upper, inverse, size, step)
        slope = curvature = step[size] = 0.0
        for a in range(size):
            slope += step[a] * spare[a]
            step[size] -= step[a]
        for group in range(len(effects)):
            total = spread(0.0)
            for a in range(size + 1):
                total += step[a] * rows[free[a], group]
            effects[group] = total
        for a in range(size + 1):
            curvature += step[a] * effect[free[a]]
        if not 0 < slope < np.inf:
            return time
        length, blocking = slope / max(curvature, slope), -1
        for a in range(size + 1):
            i = free[a]
            spare[a] = _limit(w[i], low[i], high[i], step[a])
            if abs(spare[a] - w[i]) < length * abs(step[a]):
                length, blocking = (spare[a] - w[i]) / step[a], a
        for a in range(size + 1):
            if step[a] != 0:
                w[free[a]] = _moved(w[free[a]], length * step[a], spare[a])
        for group in range(len(effects)):
            residuals[group] -= length * effects[group]
        if blocking < 0 or not low[last] < w[last] < high[last] or w[last] == 0:
            return time
        for a in range(size):
            i = free[a]
            if inverse[a] != 0 and (a == blocking or w[i] == 0 or not low[i] < w[i] < high[i]):
                ldl.drop(upper, inverse, size, a, spare)


@internal(allocates=True)
def _free(dual: Dual, found: Ints) -> Ints:
    """The weights that are at no limit, with the one farthest from any last."""
    w, _, low, high = dual
    size, widest, room = 0, 0, 0.0
    for i in range(len(w)):
        own = min(abs(w[i]), high[i] - w[i], w[i] - low[i])
        found[size] = i
        if own > room:
            widest, room = size, own
        size += own > 0
    if size:
        found[widest], found[size - 1] = found[size - 1], found[widest]
    return found[:size]


@internal(allocates=True)
def minimise(
    matrix: Floats, dual: Dual, epsilon: float, tolerance: float, convex: bool
) -> tuple[float, float]:
    """Improve feasible weights in place until the gap is within `tolerance`; (intercept, gap).

    Newton's method needs a `convex` problem. With few free weights it closes the gap altogether.
    """
    w, residual, low, high = dual
    n, vectors, found = len(matrix), np.zeros((4, len(w))), np.empty(len(w), np.int64)
    rise, fall, diagonal, position = vectors[0], vectors[1], vectors[2], vectors[3]
    for i in range(n):
        diagonal[i], position[i] = matrix[i, i], i
    rows, residuals, positions = in_groups(matrix), in_groups(residual), in_groups(position)
    rises, falls, diagonals = in_groups(rise), in_groups(fall), in_groups(diagonal)
    step_time, credit, due = 80 + 0.8 * n, 0.0, 0.0
    polishes, after_newton, i, j, change = _POLISHES, False, 0, 0, 0.0
    top = bottom = np.nan
    for steps in range(_MOST_STEPS):
        if after_newton or steps == 0:
            for k in range(len(w)):
                rise[k], fall[k] = _offsets(w[k], low[k], high[k], epsilon)
        best, where, worst = spread(-_BLOCKED), spread(0.0), spread(_BLOCKED)
        for group in range(len(residuals)):
            updated = residuals[group] - change * (rows[i, group] - rows[j, group])
            residuals[group], up, down = updated, updated + rises[group], updated + falls[group]
            behind = best - up
            where = if_positive(behind, where, positions[group])
            best, worst = if_positive(behind, best, up), if_positive(down - worst, worst, down)
        top, bottom, change = highest(best), -highest(0.0 - worst), 0.0
        close = not top - bottom > tolerance
        if close and (not convex or polishes == 0 or not top - bottom > _EXACT):
            break

        credit += step_time
        if convex and not after_newton and (close or credit >= due):
            free = _free(dual, found)
            size = len(free)
            due = 2 * (300 + size * size * (4 + size / 40) + size * (40 + n / 6))
            if close and size > _FEW_FREE:
                break
            wanted = close or credit >= due or (steps == 0 and size <= _FEW_FREE)
            if wanted and 2 <= size <= _MOST_FREE:
                credit -= 2 * _newton(matrix, dual, epsilon, free)
                polishes -= close
                after_newton = True  # a pair comes next, which may free another weight
                continue
            due = max(due, credit + 4 * step_time)

        i = int(highest(if_positive(top - best, 0.0, where)))
        best, after_newton = spread(0.0), False
        for group in range(len(residuals)):
            gain = top - (residuals[group] + falls[group])
            gain = if_positive(gain, gain, 0.0)
            bend = diagonals[group] + diagonal[i] - 2.0 * rows[i, group]
            gain = gain * gain / if_positive(bend, bend, _FLAT)
            behind = best - gain
            where = if_positive(behind, where, positions[group])
            best = if_positive(behind, best, gain)
        j = int(highest(if_positive(highest(best) - best, 0.0, where)))
        curvature = diagonal[i] + diagonal[j] - 2 * matrix[i, j]
        ceiling, floor = _limit(w[i], low[i], high[i], 1.0), _limit(w[j], low[j], high[j], -1.0)
        change = (top - residual[j] - fall[j]) / (curvature if curvature > 0 else _FLAT)
        change = min(change, ceiling - w[i], w[j] - floor)
        if not change > 0:  # only after an overflow
            return np.nan, np.nan
        w[i], w[j] = _moved(w[i], change, ceiling), _moved(w[j], -change, floor)
        rise[i], fall[i] = _offsets(w[i], low[i], high[i], epsilon)
        rise[j], fall[j] = _offsets(w[j], low[j], high[j], epsilon)
    return (top + bottom) / 2, top - bottom
