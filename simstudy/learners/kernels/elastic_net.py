"""Solvers of the elastic net, from the largest penalty to the smallest.

Each of Newton's steps minimises a quadratic model over a working set: the coefficients that are not
zero, and those that most want not to be. A regression with many rows tries coordinate descent
first. `penalised_loss` has the loss, and the layout of the coefficients.
"""

import numpy as np

from simstudy.core.arrays import Array, Bools, Floats, Ints
from simstudy.learners.kernels import internal, kernel, ldl
from simstudy.learners.kernels.active_set import EMPTY, Quadratic, minimise, new_factor, violation
from simstudy.learners.kernels.bits import signed
from simstudy.learners.kernels.homotopy import follow, new_path
from simstudy.learners.kernels.lanes import in_groups
from simstudy.learners.kernels.ldl import padded_zeros
from simstudy.learners.kernels.penalised_loss import (
    Training,
    covariances,
    fill_pulls,
    hessian_of,
    objective,
    training_set,
)

_MOST_STEPS = 200
_MOST_SWEEPS = 100
_MOST_FOLLOWED = 128  # features for which the homotopy is quicker than an active set
_ACCEPTED = 1000.0
"""A fit fails if it ends so many tolerances from the conditions for a minimum."""
OPTIMAL, SEPARABLE, FAILED = range(3)


@internal(allocates=True)
def _quadratic(data: Training, w: Floats, pull: Floats, hessian: Floats, chosen: Ints) -> Quadratic:
    width, vectors = w.shape[1], padded_zeros(signed(4), len(chosen))
    for a in range(len(chosen)):
        k, j = chosen[a] // width, chosen[a] % width
        vectors[0, a], vectors[1, a] = w[k, j], pull[k, j]
        vectors[2, a], vectors[3, a] = j < width - 1, data.tolerance[j] / 2
    return Quadratic(hessian, vectors[0], vectors[1], vectors[2], vectors[3])


@internal(allocates=True)
def _working_set(data: Training, w: Floats, pull: Floats, l1: float, l2: float) -> Ints:
    """The coefficients for the next step; none if w is the minimum."""
    width, urge, chosen = w.shape[1], np.empty(w.size), np.empty(w.size, np.int64)
    kept, worst, strongest = 0, 0.0, 0.0
    for k in range(len(w)):
        for j in range(width):
            penalised = 1.0 if j < width - 1 else 0.0
            excess = violation(w[k, j], pull[k, j], l1 * penalised, l2 * penalised)
            excess = excess / data.tolerance[j] if data.tolerance[j] > 0 else 0.0
            worst = max(worst, excess)
            if w[k, j] != 0 or not penalised:
                excess, kept = np.inf, kept + 1
            else:
                strongest = max(strongest, excess)
            urge[k * width + j] = excess
    if worst <= 1:
        return chosen[:0]
    least, most, size = 1.0, strongest, 0
    threshold, room = least, max(64, 2 * kept)
    for _ in range(30):  # bisect for a threshold that nearly fills the room
        size = 0
        for a in range(len(urge)):
            chosen[size] = a
            size += urge[a] >= threshold
        if size <= room and (threshold == 1 or size >= 0.8 * room):
            break
        least, most = (threshold, most) if size > room else (least, threshold)
        threshold = (least + most) / 2
    return chosen[:size]


@internal(allocates=False, sums=True)
def _sweep(data: Training, w: Floats, residual: Floats, l1: float, l2: float, every: bool) -> float:
    """A pass of coordinate descent over `every` slope w, or those that are not zero.

    It keeps up `residual`, which is weighted by the rows' shares, and returns the worst violation
    that it met, in tolerances.
    """
    design, share, tolerance, worst = data.design, data.share, data.tolerance, 0.0
    for j in range(len(w) - 1):
        if tolerance[j] > 0 and (every or w[j] != 0):
            pull, variance = 0.0, (tolerance[j] / tolerance[-1]) ** 2
            for i in range(len(share)):
                pull += design[j, i] * residual[i]
            excess = violation(w[j], pull, l1, l2) / tolerance[j]
            worst = max(worst, excess)
            if excess > 1:
                alone = pull + variance * w[j]
                best = np.copysign(max(abs(alone) - l1, 0.0), alone) / (variance + l2)
                change, w[j] = best - w[j], best
                for i in range(len(share)):
                    residual[i] -= change * share[i] * design[j, i]
    return worst


@internal(allocates=True)
def _by_coordinates(data: Training, w: Floats, l1: float, l2: float) -> bool:
    """Minimise a squared loss from w, for as long as that is quick; whether it got there.

    With many more rows than features, and little correlation, that is cheaper than a Hessian.
    """
    fitted = np.empty(data.targets.shape)
    if not objective(data, w, l1, l2, fitted) < np.inf or np.isnan(data.centre.sum()):
        return False
    residual, worst, limit = data.share * (data.targets[0] - fitted[0]), 0.0, np.inf
    for turn in range(_MOST_SWEEPS):
        every = turn < 2 or worst <= 1
        worst = _sweep(data, w[0], residual, l1, l2, every)
        if every and worst <= 1:
            return True
        limit = 2 * worst if every else limit / 2
        if not worst <= limit:
            break
    return False


@internal(allocates=False)
def _is_minimum(data: Training, w: Floats, pull: Floats, l1: float, l2: float) -> bool:
    """Whether w meets the conditions, given minus the gradient of its loss."""
    met = True
    for k in range(len(w)):
        for j in range(w.shape[1]):
            penalised = 1.0 if j < w.shape[1] - 1 else 0.0
            excess = violation(w[k, j], pull[k, j], l1 * penalised, l2 * penalised)
            met &= (data.tolerance[j] == 0) | (excess <= _ACCEPTED * data.tolerance[j])
    return met


@internal(allocates=True)
def _descend(data: Training, w: Floats, l1: float, l2: float) -> int:
    """Minimise from w, in place, and say how that ended."""
    fitted, pull, width = np.empty(data.targets.shape), np.empty(w.shape), w.shape[1]
    if not data.logistic and len(data.share) > 2 * width and _by_coordinates(data, w, l1, l2):
        return OPTIMAL
    value = objective(data, w, l1, l2, fitted)
    for _ in range(_MOST_STEPS):
        if not value < np.inf:
            return FAILED
        if data.logistic and l1 + l2 == 0 and value < 1e-7:  # there is no minimum
            return SEPARABLE
        fill_pulls(data, fitted, pull)
        chosen = _working_set(data, w, pull, l1, l2)
        if len(chosen) == 0:
            return OPTIMAL
        problem = _quadratic(data, w, pull, hessian_of(data, fitted, chosen), chosen)
        before, length, reached = problem.w.copy(), 1.0, value
        minimise(problem, l1, l2, new_factor(len(chosen)), EMPTY)
        for _halving in range(50):
            for a in range(len(chosen)):
                between = length * problem.w[a] + (1 - length) * before[a]
                w[chosen[a] // width, chosen[a] % width] = between
            reached = objective(data, w, l1, l2, fitted)
            if reached <= value * (1 + 1e-12) + 1e-15 or not data.logistic:
                break
            length /= 2
        value = reached
    fill_pulls(data, fitted, pull)
    return OPTIMAL if _is_minimum(data, w, pull, l1, l2) else FAILED


@internal(allocates=False, sums=True)
def _store(data: Training, w: Floats, result: Floats) -> None:
    """The coefficients w, for features that are not centred."""
    p = w.shape[1] - 1
    for k in range(len(w)):
        line, intercept = data.lines[k] if len(result) > 1 else 0, w[k, p] + data.centre[p]
        for j in range(p):
            result[line, j] = w[k, j]
            intercept -= w[k, j] * data.centre[j]
        result[line, p] = intercept


@kernel
def by_working_sets(
    x: Floats, y: Floats, counts: Array, classes: int, l1: Floats, l2: Floats, order: Ints
) -> tuple[Floats, Bools]:
    """Coefficients (R, S, C, 1 or K, p + 1), zero for an absent class, and NaN if a fit failed.

    Also returns the fits that stopped on their way to infinity, since their classes are separable.
    `order` (R, C) is that in which to fit the candidates, with their penalties l1 and l2 (R, C).
    """
    shape, lines = (len(counts), counts.shape[1], order.shape[1]), classes if classes > 2 else 1
    result, separable = np.zeros((*shape, lines, x.shape[2] + 1)), np.zeros(shape, np.bool_)
    space = np.empty(x.shape[1] * (x.shape[2] + 1))
    for r in range(len(counts)):
        for s in range(counts.shape[1]):
            data = training_set(x[r], y[r], counts[r, s], classes, space)
            w = np.zeros((len(data.lines), len(data.design)))
            for c in order[r]:
                status = _descend(data, w, l1[r, c], l2[r, c])
                separable[r, s, c] = status == SEPARABLE
                _store(data, w, result[r, s, c])
                if status == FAILED:
                    result[r, s, c].fill(np.nan)
                    w.fill(0.0)
    return result, separable


@internal(allocates=False)
def _refresh(problem: Quadratic, at_zero: Floats, l1: float, l2: float) -> float:
    """Find `pull` afresh, since updates gather rounding; the worst violation, in tolerances."""
    hessian, w, pull, _, tolerance = problem
    rows, pulls, start, worst = in_groups(hessian), in_groups(pull), in_groups(at_zero), 0.0
    for group in range(len(pulls)):
        total = start[group]
        for a in range(len(hessian)):
            total -= w[a] * rows[a, group]
        pulls[group] = total
    for a in range(len(hessian)):
        excess = violation(w[a], pull[a], l1, l2)
        if not excess <= worst * tolerance[a] and tolerance[a] != 0:
            worst = excess / tolerance[a] if excess < np.inf else np.inf
    return worst


@kernel
def by_one_hessian(
    x: Floats, y: Floats, counts: Array, classes: int, l1: Floats, l2: Floats, order: Ints
) -> tuple[Floats, Bools]:
    """The same for a numeric target and few features, where one quadratic serves the whole path."""
    shape, width = (len(counts), counts.shape[1], order.shape[1]), x.shape[2] + 1
    result, separable = np.zeros((*shape, 1, width)), np.zeros(shape, np.bool_)
    factor, features, pull = new_factor(width), np.arange(width - 1), np.empty((1, width))
    space, is_long = np.empty(x.shape[1] * width), order.shape[1] > 2 and width <= _MOST_FOLLOWED
    for r in range(len(counts)):
        for s in range(counts.shape[1]):
            data = training_set(x[r], y[r], counts[r, s], classes, space)
            w, fitted = np.zeros((1, width)), np.zeros(data.targets.shape)
            fill_pulls(data, fitted, pull)
            problem = _quadratic(data, w, pull, covariances(data), features)
            size, last = EMPTY, np.nan
            at_zero, path, on_path = problem.pull.copy(), new_path(problem), is_long
            for c in order[r]:
                size, last = size if l2[r, c] == last else EMPTY, l2[r, c]
                worst, on_path = np.inf, on_path and last == 0
                if on_path:
                    on_path = follow(path, problem, l1[r, c])
                    worst = _refresh(problem, at_zero, l1[r, c], last)
                if worst > 1:
                    on_path, size = False, minimise(problem, l1[r, c], last, factor, size)
                    worst = _refresh(problem, at_zero, l1[r, c], last)
                for j in range(width - 1):
                    w[0, j] = problem.w[j]
                _store(data, w, result[r, s, c])
                if worst > 2 * _ACCEPTED:  # the problem's tolerances are halves
                    result[r, s, c].fill(np.nan)
    return result, separable


@kernel
def traces(x: Floats, y: Floats, counts: Array, classes: int, l2: Floats, fits: Floats) -> Floats:
    """(R, S, C): the trace of (H + l2)^-1 H, over intercepts and the slopes that are not zero."""
    result, p = np.zeros(fits.shape[:3]), x.shape[2]
    space = np.empty(x.shape[1] * (x.shape[2] + 1))
    for r in range(len(counts)):
        for s in range(counts.shape[1]):
            data = training_set(x[r], y[r], counts[r, s], classes, space)
            w, fitted = np.empty((len(data.lines), p + 1)), np.empty(data.targets.shape)
            for c in range(l2.shape[1]):
                chosen, size = np.empty(w.size, np.int64), 0
                for k in range(len(w)):
                    line = fits[r, s, c, data.lines[k] if classes > 2 else 0]
                    w[k, p] = line[p] - data.centre[p]
                    for j in range(p):
                        w[k, j], chosen[size] = line[j], k * (p + 1) + j
                        w[k, p] += line[j] * data.centre[j]
                        size += line[j] != 0
                    chosen[size], size = k * (p + 1) + p, size + 1
                objective(data, w, l2[r, c], l2[r, c], fitted)
                hessian, ridges = hessian_of(data, fitted, chosen[:size]), np.empty(size)
                upper, inverse, _, _, spare, _ = new_factor(size)
                for a in range(size):
                    # The small ridge leaves a dependent column out of the count.
                    ridges[a] = l2[r, c] * (chosen[a] % (p + 1) < p) + 1e-9 * hessian[a, a]
                    ldl.extend(upper, inverse, a, hessian[a], hessian[a, a] + ridges[a], ridges[a])
                for a in range(size):
                    entry = ldl.inverse_diagonal(upper, inverse, size, a, spare)
                    result[r, s, c] += 1 - ridges[a] * entry
    return result
