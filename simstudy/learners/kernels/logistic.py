"""Logistic regression by Newton's method. Each training set is fitted from scratch.

Only the Hessian's blocks for single classes are factorised. With two classes that is all of it.
With more, they precondition conjugate gradients, so the work is linear in the number of classes.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from simstudy.core.arrays import Array, Bools, Floats
from simstudy.learners.kernels import in_place_kernel
from simstudy.learners.kernels.lanes import LANES, across, in_groups, spread
from simstudy.learners.kernels.log_loss import (
    Training,
    aligned,
    clear,
    fill_hessian,
    helper,
    hessian_times,
    is_stationary,
    load,
    objective,
)
from simstudy.learners.kernels.references import by_reference

MAX_STEPS = 100
OPTIMAL, SEPARABLE, FAILED = range(3)
_SETTLED = 1e-18  # Newton's decrement, as a share of the objective
_MOST_CONJUGATE_STEPS = 500
_ABSENT = -70.0  # the intercept of a class without rows


class Search(NamedTuple):
    """Factors of the Hessian's L blocks, and vectors (L, p + 1). All rows are padded."""

    hessian: Floats
    spare: Floats
    lower: Floats  # (L, p + 1, p + 1): the inverse of a block is lower' diag(inverse) lower
    inverse: Floats
    w: Floats
    gradient: Floats
    step: Floats
    remainder: Floats  # the gradient, less the Hessian times the step
    direction: Floats
    product: Floats

    @classmethod
    def of(cls, p: int, lines: int) -> Self:
        room = (p + LANES) // LANES * LANES
        block, lower = aligned(p + 1, room), aligned(lines, p + 1, room)
        return cls(block, aligned(room), lower, *aligned(7, lines, room))


@helper
def _dot(a: Floats, b: Floats) -> float:
    left, right, total = in_groups(a), in_groups(b), spread(0.0)
    for k in range(len(left)):
        for group in range(left.shape[1]):
            total += left[k, group] * right[k, group]
    return across(total)


@helper
def _combine(out: Floats, a: Floats, factor: float, b: Floats) -> None:
    """out = a + factor b."""
    result, left, right = in_groups(out), in_groups(a), in_groups(b)
    for k in range(len(left)):
        for group in range(left.shape[1]):
            result[k, group] = left[k, group] + factor * right[k, group]


@helper
def _factorise(data: Training, search: Search, penalty: float) -> None:
    """By Gaussian elimination. Solutions will have no part in a direction without curvature."""
    hessian, rows, multiples = search.hessian, in_groups(search.hessian), search.spare
    for line in range(len(search.w)):
        fill_hessian(data, penalty, line, hessian)
        lower, inverse = in_groups(search.lower[line]), search.inverse[line]
        for j in range(len(hessian)):
            diagonal = hessian[j, j]
            for k in range(j):
                multiples[k] = hessian[k, j] * inverse[k]
            for group in range(j // LANES, rows.shape[1]):
                total = rows[j, group]
                for k in range(j):
                    total -= multiples[k] * rows[k, np.uint64(group)]
                rows[j, group] = total
            for group in range(j // LANES + 1):
                total = spread(0.0)
                for k in range(np.uint64(group * LANES), np.uint64(j)):
                    total -= multiples[k] * lower[k, group]
                lower[j, group] = total
            search.lower[line, j, j] = 1.0
            inverse[j] = 1 / hessian[j, j] if hessian[j, j] > 1e-14 * diagonal else 0.0


@helper
def _precondition(search: Search, side: Floats, out: Floats) -> float:
    """Solve by the blocks, and return the solution's product with `side`.

    Adding one line to every class changes no probability, and the penalty is least about zero.
    """
    lower, sides, lines = in_groups(search.lower), in_groups(side), in_groups(out)
    scaled = search.spare
    for k in range(len(out)):
        for j in range(lower.shape[1]):
            total = spread(0.0)
            for group in range(j // LANES + 1):
                total += lower[k, j, group] * sides[k, group]
            scaled[j] = across(total) * search.inverse[k, j]
        for group in range(lines.shape[1]):
            total = spread(0.0)
            for j in range(np.uint64(group * LANES), np.uint64(lower.shape[1])):
                total += scaled[j] * lower[k, j, group]
            lines[k, group] = total
    for group in range(lines.shape[1] if len(out) > 1 else 0):
        mean = spread(0.0)
        for k in range(len(out)):
            mean += lines[k, group] * (1 / len(out))
        for k in range(len(out)):
            lines[k, group] -= mean
    return _dot(out, side)


@helper
def _conjugate_gradients(data: Training, search: Search, penalty: float, value: float) -> int:
    """Turn the blocks' `step` into Newton's, more exactly near the minimum; count the products."""
    step, remainder, direction = search.step, search.remainder, search.direction
    size, product = _dot(step, search.gradient), search.product
    goal = size * (1e-4 if size < 1e-4 * value else 0.02)
    _combine(remainder, search.gradient, 0.0, step)
    _combine(direction, step, 0.0, step)
    clear(step)
    for turn in range(_MOST_CONJUGATE_STEPS):
        hessian_times(data, penalty, direction, product)
        curvature = _dot(direction, product)
        if not (curvature > 0 and size > 0):
            return turn
        _combine(step, step, size / curvature, direction)
        _combine(remainder, remainder, -size / curvature, product)
        size, last = _precondition(search, remainder, product), size
        if size <= goal:
            return turn + 1
        _combine(direction, product, size / last, direction)
    return _MOST_CONJUGATE_STEPS


@helper
def _newton(data: Training, search: Search, penalty: float, ceiling: float, stretch: float) -> int:
    """Minimise from w, in place. The factors are kept for as long as new ones would not repay."""
    w, gradient, step = search.w, search.gradient, search.step
    value, price = objective(data, penalty, w, gradient), len(search.hessian) / 6  # in steps
    previous, products, stale, receding = np.inf, 0, True, False
    for _ in range(MAX_STEPS):
        if not value <= ceiling:
            return FAILED
        if not stale:
            size = _precondition(search, gradient, step)
            slow = size * (size / previous) ** (2 + price) > _SETTLED * value
            stale, previous = slow and (len(w) == 1 or products > 2 * price), size
        if stale:
            _factorise(data, search, penalty)
            previous, products = _precondition(search, gradient, step), 0
        if len(w) > 1:
            products += _conjugate_gradients(data, search, penalty, value)
        decrement = _dot(step, gradient)
        # From no slopes, this stretch gives those of LDA, which are nearer than Newton's.
        explained, stretch = stretch * decrement, 0.0
        length = 2.5 if explained > 0.6 else 1 / (1 - explained)
        _combine(w, w, -length, step)
        # Where only some rows are separated, the steps gain nothing but do not shrink.
        if penalty == 0 and decrement < 1e-12 * value:
            receding |= _dot(step, step) > 1e-6 * (1 + _dot(w, w))
        stale = decrement < _SETTLED * value
        if stale and is_stationary(data, penalty, value, gradient):
            return SEPARABLE if receding else OPTIMAL
        limit = value * (1 + 1e-12) + 1e-16 * ceiling
        for _halving in range(60):
            value = objective(data, penalty, w, gradient)
            if value <= limit:
                break
            length /= 2
            _combine(w, w, length, step)
        if penalty == 0 and value < 1e-8:  # separated classes: there is no minimum
            return SEPARABLE
    if not is_stationary(data, penalty, value, gradient):
        return FAILED
    return OPTIMAL if penalty > 0 else SEPARABLE


@helper
def _start(data: Training, w: Floats) -> tuple[float, float]:
    """Set w to the best fit without slopes.

    Returns a value just above its objective, and what turns a decrement there into an R squared.
    """
    sizes, total, value = data.sizes, 0.0, 0.0
    clear(w)
    for k in range(len(sizes)):
        total += sizes[k]
    for k in range(len(sizes)):
        level = math.log(sizes[k] / total) if sizes[k] else _ABSENT
        value -= sizes[k] * level
        w[k % len(w), len(data.centre)] += -level if k == 0 and len(w) == 1 else level
    return value + 1e-6 * total, 1 / (total * (len(sizes) - 1))


@in_place_kernel
def _fit_all(
    training: Training,
    vectors: Search,
    x: Floats,
    y: Floats,
    counts: Array,
    penalties: Floats,
    result: Floats,
    separable: Bools,
) -> None:
    data, search, w, p = by_reference(training), by_reference(vectors), vectors.w, x.shape[2]
    for r in range(len(counts)):
        for s in range(counts.shape[1]):
            warm, ceiling = False, 0.0
            for c in range(penalties.shape[1] if load(data, x[r], y[r], counts[r, s]) else 0):
                # A candidate starts from the last one's optimum, unless that is worse than none.
                penalty, fit, status = penalties[r, c], result[r, s, c], FAILED
                for attempt in range(0 if warm and penalty > 0 else 1, 2):
                    ceiling, stretch = _start(data, w) if attempt else (ceiling, 0.0)
                    status = _newton(data, search, penalty, ceiling, stretch)
                    if status != FAILED:
                        break
                warm, separable[r, s, c] = status == OPTIMAL and penalty > 0, status == SEPARABLE
                for k in range(len(w)):
                    fit[k, p] = w[k, p] if status != FAILED else np.nan
                    for j in range(p):
                        fit[k, j] = w[k, j] if status != FAILED else np.nan
                        fit[k, p] -= w[k, j] * data.centre[j]


def logistic(
    x: Floats, y: Floats, counts: Array, lines: int, penalties: Floats
) -> tuple[Floats, Bools]:
    """Coefficients (R, S, C, lines, p + 1), intercept last, and NaN if a fit failed.

    Also returns the fits that stopped on their way to infinity, since their classes are separable.
    """
    shape, (_, n, p) = (*counts.shape[:2], penalties.shape[1]), x.shape
    result, separable = np.zeros((*shape, lines, p + 1)), np.zeros(shape, bool)
    space = Training.of(n, p, lines), Search.of(p, lines)
    _fit_all(*space, x, y, counts, penalties.astype(float), result, separable)
    return result, separable
