"""Support vector machines whose kernel matrix is small enough to keep."""

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.learners.kernels import internal, kernel
from simstudy.learners.kernels.gram import (
    NEGLIGIBLE,
    SIGMOID,
    fill_bases,
    fill_kernels,
    pack,
    submatrix,
)
from simstudy.learners.kernels.lanes import in_groups
from simstudy.learners.kernels.ldl import padded
from simstudy.learners.kernels.smo import TOLERANCE, Dual, minimise, violation

EPSILON = 0.1
"""In regression, smaller errors cost nothing."""
ROUNDING = 1e-6
"""Beyond the tolerance, a finished fit may be off by this share of the range of its targets."""
WARM_RATIO = 20.0
"""A fit starts from that of a smaller C unless its own is more than so many times as large."""
_ATTEMPTS = 3


@internal(allocates=False)
def _start(matrix: Floats, dual: Dual, target: Floats, ratio: float) -> None:
    """Start from the last solution, with C now `ratio` times as large, or from zero if that is 0.

    Weights at a bound tend to stay there, so all grow with C, unless none is at a bound.
    """
    w, residual, low, high = dual
    bounded = ratio == 0
    for i in range(len(matrix)):
        bounded |= w[i] != 0 and (w[i] == low[i] or w[i] == high[i])
    for i in range(len(matrix)):
        w[i], residual[i] = w[i] * (ratio if bounded else 1.0), target[i]
    rows, residuals = in_groups(matrix), in_groups(residual)
    for i in range(len(matrix)):
        if w[i] != 0:
            for group in range(len(residuals)):
                residuals[group] -= w[i] * rows[i, group]


@internal(allocates=True)
def _solve(
    matrix: Floats,
    dual: Dual,
    target: Floats,
    epsilon: float,
    tolerance: float,
    accepted: float,
    convex: bool,
) -> float:
    """Minimise in place; the intercept, or NaN unless the `violation` is one that is `accepted`.

    It is judged on residuals computed afresh, since those that the search updates gather rounding.
    """
    for _ in range(_ATTEMPTS):
        intercept, gap = minimise(matrix, dual, epsilon, tolerance, convex)
        _start(matrix, dual, target, 1.0)
        if violation(dual, len(matrix), epsilon, intercept) <= accepted:
            return intercept
        if not gap <= tolerance:
            break
    return np.nan


@internal(allocates=True)
def _fit_candidates(
    kind: int,
    bases: Floats,
    targets: Floats,
    counts: Floats,
    regression: bool,
    costs: Floats,
    gamma: Floats,
    order: Ints,
    found: Floats,
) -> None:
    """Fill `found` (C, m + 1) with one problem's weights, and its intercept last."""
    matrix, vectors = np.empty(bases.shape), np.zeros((5, bases.shape[1]))
    dual, target = Dual(vectors[0], vectors[1], vectors[2], vectors[3]), vectors[4]
    epsilon, convex, least, most = EPSILON if regression else 0.0, kind != SIGMOID, np.inf, -np.inf
    for m in range(len(bases)):
        target[m], least, most = targets[m], min(least, targets[m]), max(most, targets[m])
    tolerance = TOLERANCE + 1e-14 * max(most, -least)
    current = previous = np.nan
    for c in order:
        if gamma[c] != current:
            current, previous = gamma[c], np.nan
            fill_kernels(kind, current, NEGLIGIBLE, bases, matrix)
        ratio, previous = costs[c] / previous, costs[c]
        _start(matrix, dual, target, ratio if convex and ratio <= WARM_RATIO else 0.0)
        for m in range(len(bases)):
            bound = costs[c] * counts[m]
            dual.low[m] = -bound if regression or target[m] < 0 else 0.0
            dual.high[m] = bound if regression or target[m] > 0 else 0.0
            if abs(dual.weights[m]) > bound * (1 - 1e-14):
                dual.weights[m] = np.copysign(bound, dual.weights[m])
        accepted = tolerance + ROUNDING * (most - least)
        found[c, -1] = _solve(matrix, dual, target, epsilon, tolerance, accepted, convex)
        for m in range(len(bases)):
            found[c, m] = dual.weights[m]
        if np.isnan(found[c, -1]):
            previous = np.nan
            vectors[:2].fill(0.0)


@internal(allocates=True)
def _chains(y: Floats, counts: Array, classes: int) -> tuple[Ints, Ints]:
    """The first training row of each class, and the next of the same class; n if there is none."""
    first, following = np.empty(max(classes, 2), np.int64), np.empty(len(y), np.int64)
    for k in range(len(first)):
        first[k] = len(y)
    for i in range(len(y) - 1, -1, -1):
        if counts[i]:
            k = int(y[i]) if classes else 0
            following[i], first[k] = first[k], i
    return first, following


@kernel
def machines(
    kind: int,
    x: Floats,
    bases: Floats,
    y: Floats,
    counts: Array,
    classes: int,
    costs: Floats,
    gamma: Floats,
    order: Ints,
    most_rows: int,
    weights: Floats,
    intercepts: Floats,
) -> None:
    """Fill those of `KernelModels`, for a regression or for each pair of classes on its own rows.

    The intercept is NaN if a fit failed, and infinite if it was left, for having over `most_rows`.
    `bases` (R, n or 0, n or 0) may serve all fits. `order` (R, S, C) sorts the candidates by their
    gamma (R, S, C) and then by their `costs` (R, C).
    """
    n, lines, sign = y.shape[1], weights.shape[3], -1.0 if classes else 1.0
    listed, target, count = np.empty(n, np.int64), np.empty(n), np.empty(n)
    for fit in range(len(y) * counts.shape[1]):
        r, s = fit // counts.shape[1], fit % counts.shape[1]
        first, following = _chains(y[r], counts[r, s], classes)
        for pair in range(len(first) ** 2):
            a, b = pair // len(first), pair % len(first)
            if a >= b:
                continue
            i, j, size, varied = first[a], first[b], 0, False
            while i < n or j < n:
                row = min(i, j)
                # The lower class is +1, as in libsvm: that decides the sigmoid kernel's minimum.
                target[size] = (1.0 if row == i else -1.0) if classes else y[r, row]
                listed[size], count[size] = row, counts[r, s, row]
                i, j = (following[i], j) if row == i else (i, following[j])
                size, varied = size + 1, varied | (target[size] != target[0])
            rows, found = listed[:size], np.zeros((order.shape[2], size + 1))
            for c in range(len(found)):
                found[c, size] = sign * np.inf if varied else target[0] if size else 0.0
            if varied and size <= most_rows:
                if bases.shape[1]:
                    own = submatrix(bases[r], rows)
                else:
                    own = np.empty((size, padded(size)))
                    fill_bases(kind, x[r], rows, pack(x[r], rows), own)
                _fit_candidates(
                    kind, own, target, count, not classes, costs[r], gamma[r, s], order[r, s], found
                )
            for c in range(len(found)):
                intercepts[r, s, c, a, b % lines] = sign * found[c, -1]
                for m in range(size):
                    weights[r, s, c, b % lines if target[m] > 0 else a, rows[m]] = (
                        sign * found[c, m]
                    )


@kernel
def improve(
    kind: int, gamma: float, bases: Floats, vectors: Floats, epsilon: float, tolerance: float
) -> tuple[Floats, float]:
    """Better weights for a working set, and their gap. Overwrites the `vectors` of its `Dual`."""
    fill_kernels(kind, gamma, NEGLIGIBLE, bases, bases)
    dual = Dual(vectors[0], vectors[1], vectors[2], vectors[3])
    _, gap = minimise(bases, dual, epsilon, tolerance, kind != SIGMOID)
    return dual.weights, gap
