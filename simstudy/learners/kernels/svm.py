"""Support vector machines whose kernel matrix is small enough to keep."""

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.learners.kernels import internal, kernel
from simstudy.learners.kernels.gram import NEGLIGIBLE, SIGMOID, fill_kernels, rows_with, submatrix
from simstudy.learners.kernels.lanes import in_groups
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


@kernel
def machines(
    kind: int,
    bases: Floats,
    targets: Floats,
    counts: Array,
    regression: bool,
    costs: Floats,
    gamma: Floats,
    order: Ints,
) -> tuple[Floats, Floats]:
    """Weights (R, S, C, n), and intercepts (R, S, C) that are NaN if a fit failed.

    `targets` (R, n) are numbers, or -1 and 1. `order` (R, S, C) sorts the candidates by their
    gamma (R, S, C) and then by their `costs` (R, C).
    """
    replicates, splits, candidates = order.shape
    weights = np.zeros((replicates, splits, candidates, counts.shape[2]))
    intercepts = np.zeros(order.shape)
    epsilon, convex = EPSILON if regression else 0.0, kind != SIGMOID
    for r in range(replicates):
        for s in range(splits):
            rows = rows_with(counts[r, s])
            own = submatrix(bases[r], rows)
            matrix, vectors = np.empty(own.shape), np.zeros((5, own.shape[1]))
            dual, target = Dual(vectors[0], vectors[1], vectors[2], vectors[3]), vectors[4]
            least, most = np.inf, -np.inf
            for m in range(len(rows)):
                target[m] = targets[r, rows[m]]
                least, most = min(least, target[m]), max(most, target[m])
            tolerance = TOLERANCE + 1e-14 * max(most, -least)
            current = previous = np.nan
            for c in order[r, s]:
                if not least < most:  # one class, or none of a pair
                    intercepts[r, s, c] = most if len(rows) else 0.0
                    continue
                if gamma[r, s, c] != current:
                    current, previous = gamma[r, s, c], np.nan
                    fill_kernels(kind, current, NEGLIGIBLE, own, matrix)
                ratio, previous = costs[r, c] / previous, costs[r, c]
                _start(matrix, dual, target, ratio if convex and ratio <= WARM_RATIO else 0.0)
                for m in range(len(rows)):
                    bound = costs[r, c] * counts[r, s, rows[m]]
                    dual.low[m] = -bound if regression or target[m] < 0 else 0.0
                    dual.high[m] = bound if regression or target[m] > 0 else 0.0
                    if abs(dual.weights[m]) > bound * (1 - 1e-14):
                        dual.weights[m] = np.copysign(bound, dual.weights[m])
                accepted = tolerance + ROUNDING * (most - least)
                intercept = _solve(matrix, dual, target, epsilon, tolerance, accepted, convex)
                for m in range(len(rows)):
                    weights[r, s, c, rows[m]] = dual.weights[m]
                intercepts[r, s, c] = intercept
                if np.isnan(intercept):
                    previous = np.nan
                    vectors[:2] = 0.0
    return weights, intercepts


@kernel
def improve(
    kind: int, gamma: float, bases: Floats, vectors: Floats, epsilon: float, tolerance: float
) -> tuple[Floats, float]:
    """Better weights for a working set, and their gap. Overwrites the `vectors` of its `Dual`."""
    fill_kernels(kind, gamma, NEGLIGIBLE, bases, bases)
    dual = Dual(vectors[0], vectors[1], vectors[2], vectors[3])
    _, gap = minimise(bases, dual, epsilon, tolerance, kind != SIGMOID)
    return dual.weights, gap
