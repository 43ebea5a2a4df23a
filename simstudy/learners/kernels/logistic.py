"""Logistic regression by Newton's method, one fit after another."""

import numpy as np

from simstudy.core.arrays import Array, Bools, Floats
from simstudy.learners.kernels import compiled, compiled_sums, kernel
from simstudy.learners.kernels.cholesky import factorise, solve
from simstudy.learners.kernels.lanes import LANES, across, in_groups, spread

MAX_STEPS = 100
OPTIMAL, SEPARABLE, FAILED = range(3)
_TOLERANCE = 1e-6
"""At a minimum, the terms of each derivative cancel to this share of their absolute sum."""
_THIN = 2**12
"""A design of at most so many numbers stays in the fastest cache, and does not repay BLAS."""


@compiled
def _multiply(a: Floats, b: Floats, product: Floats, symmetric: bool) -> None:
    """a b', for padded rows."""
    left, right = in_groups(a), in_groups(b)
    for k in range(len(a)):
        for i in range(k + 1 if symmetric else len(b)):
            total = spread(0.0)
            for group in range(left.shape[1]):
                total += left[k, group] * right[i, group]
            product[k, i] = across(total)
            if symmetric:
                product[i, k] = product[k, i]


@compiled
def _training_set(x: Floats, y: Floats, counts: Array) -> tuple[Floats, Floats, Floats, Floats]:
    """The design (p + 1, rows) about its mean with a last row of ones, y, weights, the mean.

    The design is padded with zeros to whole groups of `LANES`.
    """
    rows, p = np.flatnonzero(counts), x.shape[1]
    design, mean = np.zeros((p + 1, -(-len(rows) // LANES) * LANES)), np.zeros(p)
    labels, weight = np.empty(len(rows)), np.empty(len(rows))
    for i in rows:
        for j in range(p):
            mean[j] += x[i, j]
    mean /= len(rows)
    for m, i in enumerate(rows):
        labels[m], weight[m], design[p, m] = y[i], counts[i], 1.0
    for j, centre in enumerate(mean):
        for m, i in enumerate(rows):
            design[j, np.uint64(m)] = x[np.uint64(i), j] - centre
        for m in range(len(rows)):
            if design[j, m] != design[j, 0]:
                break
        else:  # of a constant feature, the mean's rounding error would stand in for the intercept
            design[j] = 0.0
    return design, labels, weight, mean


@compiled
def _recentred(x: Floats, counts: Array, design: Floats) -> tuple[Floats, Floats]:
    """The design about the medians, which an extreme value does not drag along, and those."""
    rows, design, centre = np.flatnonzero(counts), design.copy(), np.empty(x.shape[1])
    for j in range(len(centre)):
        for m, i in enumerate(rows):
            design[j, m] = x[i, j]
        centre[j] = np.median(design[j, : len(rows)])
        for m in range(len(rows)):
            design[j, m] -= centre[j]
    return design, centre


@compiled
def _decay(a: float) -> float:
    """exp(-a) for a >= 0, to 1e-14 or below 1e-19. Unlike the library's, it is vectorised."""
    x, value = -min(a, 44.0) / 128, 1.0
    for term in range(13, 0, -1):
        value = 1 + value * x * (1 / term)
    for _ in range(7):
        value *= value
    return value


@compiled_sums
def _binary_losses(y: Floats, weight: Floats, fitted: Floats, mass: Floats) -> float:
    """Turn log-odds into probabilities. The losses are the result plus the weighted log(mass)."""
    total = 0.0
    for i in range(len(y)):
        score, small = fitted[i], _decay(abs(fitted[i]))
        total += weight[i] * (max(score, 0.0) - y[i] * score)
        mass[i] = 1 + small
        fitted[i] = (1.0 if score > 0 else small) / (1 + small)
    return total


@compiled
def _softmax_losses(y: Floats, weight: Floats, fitted: Floats, mass: Floats) -> float:
    """The same for scores (classes, rows)."""
    total = 0.0
    for i in range(len(y)):
        top, mass[i] = fitted[:, i].max(), 0.0
        total += weight[i] * (top - fitted[int(y[i]), i])
        for k in range(len(fitted)):
            fitted[k, i] = _decay(top - fitted[k, i])
            mass[i] += fitted[k, i]
        for k in range(len(fitted)):
            fitted[k, i] /= mass[i]
    return total


@compiled
def _objective(
    design: Floats, y: Floats, weight: Floats, penalty: float, w: Floats, fitted: Floats
) -> float:
    """The penalised sum of log losses at w (free classes, p + 1); fills `fitted` (classes, rows).

    With two classes only class 1 has a score of its own, and class 0 scores zero.
    """
    total, product, mass = 0.0, 1.0, np.empty(len(y))
    features, scores = in_groups(design), in_groups(fitted)
    for k in range(len(w)):
        for group in range(scores.shape[1]):
            score = spread(0.0)
            for j in range(len(design)):
                score += w[k, j] * features[j, group]
            scores[k, group] = score
        for j in range(len(design) - 1):
            total += penalty * w[k, j] ** 2
    if len(w) == 1:
        total += _binary_losses(y, weight, fitted[0], mass)
    else:
        total += _softmax_losses(y, weight, fitted, mass)
    for i in range(len(y)):  # one logarithm for many rows
        if weight[i] > 32:  # the power could overflow
            total += weight[i] * np.log(mass[i])
        else:
            product *= mass[i] if weight[i] == 1 else mass[i] ** weight[i]
        if product > 1e100:
            total, product = total + np.log(product), 1.0
    return total + np.log(product)


@compiled
def _hessian(
    design: Floats, weight: Floats, penalty: float, fitted: Floats, hessian: Floats
) -> None:
    free, (width, rows) = len(fitted), design.shape
    scaled, curvature, block = np.empty((width, rows)), np.zeros(rows), np.empty((width, width))
    for k in range(free):
        for other in range(k + 1):
            for i in range(len(weight)):
                curvature[i] = weight[i] * fitted[k, i] * ((k == other) - fitted[other, i])
            for j in range(width):
                for i in range(rows):
                    scaled[j, i] = curvature[i] * design[j, i]
            if design.size <= _THIN:
                _multiply(design, scaled, block, True)
            else:
                np.dot(design, scaled.T, block)
            for a in range(width):
                for b in range(width):
                    hessian[k * width + a, other * width + b] = block[a, b]
        for j in range(width - 1):
            hessian[k * width + j, k * width + j] += 2 * penalty


@compiled_sums
def _descend(factor: Floats, gradient: Floats, step: Floats, w: Floats) -> float:
    """Fill `step` with Newton's, take it from w, and return the decrement."""
    for j in range(len(w)):
        step[j] = gradient[j]
    solve(factor, step)
    decrement = 0.0
    for j in range(len(w)):
        w[j] -= step[j]
        decrement += step[j] * gradient[j]
    return decrement


@compiled_sums
def _is_stationary(
    design: Floats, weight: Floats, residual: Floats, gradient: Floats, penalty: float, value: float
) -> bool:
    """Whether the gradient is zero, whatever the features' units, at an objective of this `value`.

    Newton's decrement does not show that: it misses a direction that the Hessian has lost.
    """
    if value < 1e-8:  # no objective is below 0
        return True
    # With a penalty, a derivative g can lower the objective by at most g^2 / (4 penalty).
    slack = np.sqrt(1e-12 * penalty * value)
    size, total = np.zeros(len(weight)), 0.0
    for k in range(len(residual)):
        for i in range(len(size)):
            size[i] += abs(residual[k, i])
    for i in range(len(size)):
        size[i] += 1e-7 * weight[i]  # for the rounding of a residual that is nearly zero
        total += size[i]
    for j in range(len(design)):
        centre, mass = 0.0, total
        if j < len(design) - 1:
            for i in range(len(size)):
                centre += size[i] * design[j, i]
            centre, mass = centre / total, slack / _TOLERANCE
            for i in range(len(size)):
                mass += size[i] * abs(design[j, i] - centre)
        for k in range(len(gradient)):
            if not abs(gradient[k, j] - centre * gradient[k, -1]) <= _TOLERANCE * mass:
                return False
    return True


@compiled
def _newton(
    design: Floats, y: Floats, weight: Floats, penalty: float, w: Floats, factor: Floats
) -> int:
    """Minimise from w, in place. A Hessian's `factor` is kept for as long as its steps shrink fast.

    Unless w is zero, the first steps use the factor that an earlier fit left behind.
    """
    free, width = w.shape
    fitted, residual = np.empty((free, design.shape[1])), np.zeros((free, design.shape[1]))
    value = _objective(design, y, weight, penalty, w, fitted)
    if not value < weight.sum() * np.log(max(free, 2)):  # a start worse than none
        w[:] = 0.0
        value = _objective(design, y, weight, penalty, w, fitted)
    gradient, step = np.empty((free, width)), np.empty(w.size)
    flat_w, flat_gradient = w.reshape(-1), gradient.reshape(-1)
    previous, stale, borrowed = np.inf, not w.any(), True
    for steps in range(MAX_STEPS):
        for k in range(free):
            for i in range(len(y)):
                residual[k, i] = weight[i] * (fitted[k, i] - (y[i] == k + (free == 1)))
        _multiply(residual, design, gradient, False)
        for k in range(free):
            for j in range(width - 1):
                gradient[k, j] += 2 * penalty * w[k, j]
        if stale or (borrowed and steps == 2):
            _hessian(design, weight, penalty, fitted, factor)
            factorise(factor)
            borrowed, previous = False, np.inf
        decrement = _descend(factor, flat_gradient, step, flat_w)
        stale, previous = not borrowed and decrement > min(0.5, 0.03 * previous), decrement
        settled = decrement < 1e-18 * value and not borrowed
        if settled and _is_stationary(design, weight, residual, gradient, penalty, value):
            return OPTIMAL
        if np.isnan(decrement):
            return FAILED
        stale |= settled
        for _halving in range(60):
            reached = _objective(design, y, weight, penalty, w, fitted)
            if reached <= value * (1 + 1e-12):
                break
            step /= 2
            flat_w += step
        value = reached
        if penalty == 0 and value < 1e-8:  # separated classes: there is no minimum
            return SEPARABLE
    if not _is_stationary(design, weight, residual, gradient, penalty, value):
        return FAILED
    return OPTIMAL if penalty > 0 else SEPARABLE


@kernel
def logistic(
    x: Floats, y: Floats, counts: Array, free: int, penalties: Floats
) -> tuple[Floats, Bools]:
    """Coefficients (R, S, C, free classes, p + 1), intercept last, and NaN if a fit failed.

    Also returns the fits that stopped on their way to infinity, since their classes are separable.
    """
    replicates, splits, _ = counts.shape
    candidates, p = penalties.shape[1], x.shape[2]
    result = np.zeros((replicates, splits, candidates, free, p + 1))
    separable = np.zeros((replicates, splits, candidates), np.bool_)
    factors = np.empty((candidates, free * (p + 1), free * (p + 1)))
    for r in range(replicates):
        starts = np.zeros((candidates, free, p + 1))
        for s in range(splits):
            design, labels, weight, mean = _training_set(x[r], y[r], counts[r, s])
            if len(labels) == 0 or labels.min() == labels.max():
                continue
            for c in range(candidates):
                w, penalty, centre = starts[c], penalties[r, c], mean
                status = _newton(design, labels, weight, penalty, w, factors[c])
                retried = status == FAILED
                if retried:
                    w[:] = 0.0
                    other, centre = _recentred(x[r], counts[r, s], design)
                    status = _newton(other, labels, weight, penalty, w, factors[c])
                separable[r, s, c] = status == SEPARABLE
                if status == FAILED:
                    w[:] = np.nan
                for k in range(free):
                    result[r, s, c, k, p] = w[k, p]
                    for j in range(p):
                        result[r, s, c, k, j] = w[k, j]
                        result[r, s, c, k, p] -= w[k, j] * centre[j]
                # The next split may start here only if its optimum is unique: else it would leak.
                if penalty == 0 or retried:
                    w[:] = 0.0
    return result, separable
