"""The elastic net's loss on one training set, squared or logistic, with its derivatives.

A fit has L lines of coefficients (L, p + 1), the intercept last. L is 1 for a numeric target and
for two classes, and otherwise the number of classes in the training set.
"""

from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.learners.kernels import internal
from simstudy.learners.kernels.active_set import RIDGE
from simstudy.learners.kernels.lanes import LANES
from simstudy.learners.kernels.ldl import padded, padded_zeros
from simstudy.learners.kernels.products import BLOCK, add_products

_TOLERANCE = 1e-9  # of a gradient, over the standard deviations of its feature and the target
_ROWS = 512  # that enter a Hessian at a time


class Training(NamedTuple):
    """The distinct rows of a training set, m of them."""

    design: Floats  # (p + 1, m): centred features, and ones
    targets: Floats  # (L, m): centred numbers, or indicators of classes
    share: Floats  # (m,): adds up to 1
    centre: Floats  # (p + 1,): the means of the features and of a numeric target
    tolerance: Floats  # (p + 1,)
    lines: Ints  # (L,): the class of each line
    logistic: bool


@internal(allocates=False, sums=True)
def _centre(values: Floats, share: Floats) -> tuple[float, float]:
    """Subtract the mean, leaving exact zeros if all are equal; it and the standard deviation."""
    first, offset, variance = values[0], 0.0, 0.0
    for i in range(len(values)):
        values[i] -= first
    for i in range(len(values)):
        offset += share[i] * values[i]
    for i in range(len(values)):
        values[i] -= offset
        variance += share[i] * values[i] * values[i]
    return first + offset if variance < np.inf else np.nan, np.sqrt(variance)


@internal(allocates=True)
def training_set(x: Floats, y: Floats, counts: Array, classes: int, space: Floats) -> Training:
    """The design is put in `space`, which serves one training set after another."""
    p, size, total, lines = x.shape[1], 0, 0.0, np.zeros(max(classes, 1), np.int64)
    rows, seen = np.empty(len(y), np.int64), np.zeros(len(lines))
    for i in range(len(y)):
        if counts[i]:
            rows[size], size, total = i, size + 1, total + counts[i]
            seen[int(y[i]) if classes else 0] = 1.0
    present = 0
    for k in range(1 if classes == 2 else 0, len(lines)):
        lines[present] = k
        present += seen[k] > 0 or classes == 2
    design, targets = space[: (p + 1) * size].reshape(p + 1, size), np.empty((present, size))
    share, centre, tolerance = np.empty(size), np.zeros(p + 1), np.empty(p + 1)
    for start in range(0, size, 64):
        for j in range(p):
            for m in range(start, min(start + 64, size)):
                design[j, np.uint64(m)] = x[np.uint64(rows[m]), j]
    for m in range(size):
        share[m], design[p, m] = counts[rows[m]] / total, 1.0
        for k in range(present):
            targets[k, m] = 1.0 * (y[rows[m]] == lines[k]) if classes else y[rows[m]]
    unit = 1.0
    if not classes:
        centre[p], unit = _centre(targets[0], share)
    for j in range(p):
        centre[j], deviation = _centre(design[j], share)
        tolerance[j] = _TOLERANCE * unit * deviation
    tolerance[p] = _TOLERANCE * unit
    return Training(design, targets, share, centre, tolerance, lines[:present], classes > 0)


@internal(allocates=False, sums=True)
def objective(data: Training, w: Floats, l1: float, l2: float, fitted: Floats) -> float:
    """The penalised mean loss. Fills `fitted` (L, m) with predictions or probabilities."""
    design, targets, share, total = data.design, data.targets, data.share, 0.0
    for k in range(len(w)):
        for i in range(len(share)):
            fitted[k, i] = w[k, -1]
        for j in range(len(design) - 1):
            slope = w[k, j]
            if slope != 0:
                total += l1 * abs(slope) + l2 * slope * slope / 2
                for i in range(len(share)):
                    fitted[k, i] += slope * design[j, i]
    for i in range(len(share)):
        if not data.logistic:
            total += share[i] * (targets[0, i] - fitted[0, i]) ** 2 / 2
            continue
        top, own = 0.0 if len(w) == 1 else -np.inf, 0.0  # of two classes, the first scores zero
        for k in range(len(w)):
            top, own = max(top, fitted[k, i]), own + targets[k, i] * fitted[k, i]
        mass = np.exp(-top) if len(w) == 1 else 0.0
        for k in range(len(w)):
            fitted[k, i] = np.exp(fitted[k, i] - top)
            mass += fitted[k, i]
        for k in range(len(w)):
            fitted[k, i] /= mass
        total += share[i] * (np.log(mass) + (top - own))
    return total


@internal(allocates=True, sums=True)
def fill_pulls(data: Training, fitted: Floats, pull: Floats) -> None:
    """Fill `pull` (L, p + 1) with minus the gradient of the mean loss."""
    design, residual = data.design, np.empty(len(data.share))
    for k in range(len(pull)):
        for i in range(len(residual)):
            residual[i] = data.share[i] * (data.targets[k, i] - fitted[k, i])
        for j in range(len(design)):
            total = 0.0
            for i in range(len(residual)):
                total += design[j, i] * residual[i]
            pull[k, j] = total


@internal(allocates=True)
def hessian_of(data: Training, fitted: Floats, chosen: Ints) -> Floats:
    """Of the mean loss, for the coefficients `chosen`: increasing indices into (L, p + 1)."""
    design, size, (width, rows) = data.design, len(chosen), data.design.shape
    hessian = np.zeros((size, padded(size)))
    for start in range(0, rows, _ROWS):
        count, first = min(_ROWS, rows - start), 0
        share = data.share[start : start + count]
        left, right = np.empty((size, count)), np.empty((size, count))
        while first < size:  # a block of rows at a time, within one line and up to the diagonal
            line, end = chosen[first] // width, first
            while end < min(size, first + 64) and chosen[end] // width == line:
                end += 1
            own = fitted[line, start : start + count]
            for b in range(0 if first == 0 or chosen[first - 1] // width != line else first, end):
                k, feature = chosen[b] // width, design[chosen[b] % width, start : start + count]
                other, same = fitted[k, start : start + count], 1.0 if k == line else 0.0
                for i in range(count):
                    left[b, i], right[b, i] = feature[i], feature[i] * share[i]
                for i in range(count if data.logistic else 0):
                    right[b, i] *= own[i] * (same - other[i]) + RIDGE * same
            block = np.dot(left[first:end], right[:end].T)
            for a in range(first, end):
                for b in range(a + 1):
                    hessian[a, b] += block[a - first, b]
            first = end
    for a in range(size):
        for b in range(a):
            hessian[b, a] = hessian[a, b]
    return hessian


@internal(allocates=True)
def covariances(data: Training) -> Floats:
    """The Hessian of a squared loss in all slopes."""
    p, size = len(data.design) - 1, len(data.share)
    hessian, roots = padded_zeros(p, p), np.sqrt(data.share)
    for start in range(0, size, BLOCK * LANES):
        groups = min(BLOCK, padded(size - start) // LANES)
        block = padded_zeros(groups, p * LANES).reshape(groups, p, LANES)
        for g in range(groups):
            first = np.uint64(start + g * LANES)
            for j in range(p):
                for lane in range(np.uint64(min(LANES, size - start - g * LANES))):
                    block[g, j, lane] = data.design[j, first + lane] * roots[first + lane]
        add_products(block, block, hessian, np.True_)
    for a in range(p):
        for b in range(a):
            hessian[a, b] = hessian[b, a]
    return hessian
