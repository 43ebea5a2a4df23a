"""Penalised least squares by QR, many fits side by side.

Each fit factorises its own training rows, so held-out rows cannot touch it. Fits are the last axis
(the lanes) of every work array: the innermost loops are then long and run in vector registers,
however small the fits are. One factorisation serves every penalty and, since leading columns
factorise alike, every degree.
"""

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.learners.kernels import compiled, kernel

PLAIN, INTERCEPT, CHEBYSHEV = 0, 1, 2
DEPENDENT = 1e-13
"""A column with less than this share of its length left is a combination of earlier ones."""
VANISHING = 1e-100
"""The root of the penalty that stands for zero: the limit is the minimum-norm solution."""


@compiled
def _load(
    x: Floats, y: Floats, owner: Ints, counts: Array, first: int, a: Floats, weight: Floats
) -> Ints:
    """Pack each fit's training rows into `a` (column, row, lane), features from column `first`."""
    used = np.zeros(len(owner), np.int64)
    weight[:] = 0.0
    for lane, r in enumerate(owner):
        m = 0
        for i in range(x.shape[1]):  # an untrained row is overwritten by the next: no branch
            weight[m, lane] = counts[lane, i]
            a[-1, m, lane] = y[r, i]
            for j in range(x.shape[2]):
                a[first + j, m, lane] = x[r, i, j]
            m += counts[lane, i] > 0
        used[lane] = m
    for lane in range(len(owner)):
        for i in range(used[lane], used.max()):
            for j in range(len(a)):
                a[j, i, lane] = a[j, 0, lane]
    return used


@compiled
def _centre(a: Floats, rows: int, origin: Floats) -> None:
    """Measure the features from the first training row, and add the intercept's column."""
    lanes = len(origin)
    a[0, :rows] = 1.0
    for j in range(1, len(a) - 1):
        start = a[j, 0].copy()
        for lane in range(lanes):
            origin[lane, j - 1] = start[lane]
        for i in range(rows):
            for lane in range(lanes):
                a[j, i, lane] -= start[lane]


@compiled
def _chebyshev(a: Floats, rows: int, origin: Floats, span: Floats, powers: Floats) -> None:
    """Replace x, in column 0, by Chebyshev polynomials on its training range.

    powers[j, k] becomes the coefficient of x^j in polynomial k, which the penalty acts on.
    """
    lanes, width = len(span), len(a) - 1
    low, high = a[0, 0].copy(), a[0, 0].copy()
    for i in range(rows):
        for lane in range(lanes):
            low[lane] = min(low[lane], a[0, i, lane])
            high[lane] = max(high[lane], a[0, i, lane])
    centre, stretch = np.empty(lanes), np.empty(lanes)
    for lane in range(lanes):
        origin[lane, 0] = centre[lane] = (low[lane] + high[lane]) / 2
        span[lane] = (high[lane] - low[lane]) / 2 if high[lane] > low[lane] else 1.0
        stretch[lane] = 1 / span[lane]
    for i in range(rows if width > 1 else 0):
        for lane in range(lanes):
            a[1, i, lane] = (a[0, i, lane] - centre[lane]) * stretch[lane]
    a[0, :rows] = 1.0
    for k in range(2, width):
        for i in range(rows):
            for lane in range(lanes):
                a[k, i, lane] = 2 * a[1, i, lane] * a[k - 1, i, lane] - a[k - 2, i, lane]
    for k in range(1, width):
        factor = 2.0 if k > 1 else 1.0
        for j in range(k + 1):
            for lane in range(lanes):
                raised = powers[j - 1, k - 1, lane] if j else 0.0
                older = powers[j, k - 2, lane] if k > 1 else 0.0
                times_t = (raised - centre[lane] * powers[j, k - 1, lane]) * stretch[lane]
                powers[j, k, lane] = factor * times_t - older


@compiled
def _factorise(a: Floats, weight: Floats, used: Ints, r: Floats) -> None:
    """R (width, width + 1, lane) of the weighted [design, y], by modified Gram-Schmidt.

    With y as a last column this is as stable as Householder's method (Bjorck 1967). A dependent
    column leaves a row of exact zeros, which only the penalty will fill.
    """
    lanes, rows, width = len(used), used.max(), len(r)
    spare = used.copy()
    inverse, part, length = np.empty(lanes), np.empty(lanes), np.empty(lanes)
    weighted = np.empty((rows, lanes))
    for j in range(width):
        length[:] = 0.0
        for i in range(rows):
            for lane in range(lanes):
                weighted[i, lane] = weight[i, lane] * a[j, i, lane]
                length[lane] += weighted[i, lane] * a[j, i, lane]
        for lane in range(lanes):
            removed = 0.0
            for k in range(j):
                removed += r[k, j, lane] ** 2
            dependent = length[lane] <= DEPENDENT**2 * removed or spare[lane] == 0
            spare[lane] -= not dependent
            r[j, j, lane] = 0.0 if dependent else np.sqrt(length[lane])
            inverse[lane] = 0.0 if dependent else 1 / length[lane]
        for k in range(j + 1, width + 1):
            part[:] = 0.0
            for i in range(rows):
                for lane in range(lanes):
                    part[lane] += weighted[i, lane] * a[k, i, lane]
            for lane in range(lanes):
                part[lane] *= inverse[lane]
                r[j, k, lane] = part[lane] * r[j, j, lane]
            for i in range(rows):
                for lane in range(lanes):
                    a[k, i, lane] -= part[lane] * a[j, i, lane]


@compiled
def _penalise(r: Floats, powers: Floats, root: Floats, first: int) -> None:
    """Fold the rows `root * powers[first:]` into R, by rotations: they suit any scale of penalty."""
    width, lanes = len(r), len(root)
    row, cos, sin = np.empty((width + 1, lanes)), np.empty(lanes), np.empty(lanes)
    for i in range(first, width):
        row[width] = 0.0
        for k in range(i, width):
            for lane in range(lanes):
                row[k, lane] = root[lane] * powers[i, k, lane]
        for j in range(i, width):
            for lane in range(lanes):
                length = np.sqrt(r[j, j, lane] ** 2 + row[j, lane] ** 2)
                cos[lane] = r[j, j, lane] / length if length > 0 else 1.0
                sin[lane] = row[j, lane] / length if length > 0 else 0.0
            for k in range(j, width + 1):
                for lane in range(lanes):
                    upper, lower = r[j, k, lane], row[k, lane]
                    r[j, k, lane] = cos[lane] * upper + sin[lane] * lower
                    row[k, lane] = cos[lane] * lower - sin[lane] * upper


@compiled
def _substitute(r: Floats, widths: Ints, solution: Floats) -> None:
    """Solve for each lane's leading `widths` coefficients; the rest are zero."""
    lanes, top = len(widths), widths.max()
    solution[top:] = 0.0
    total = np.empty(lanes)
    for j in range(top - 1, -1, -1):
        for lane in range(lanes):
            total[lane] = r[j, -1, lane]
        for k in range(j + 1, top):
            for lane in range(lanes):
                total[lane] -= r[j, k, lane] * solution[k, lane]
        for lane in range(lanes):
            solution[j, lane] = total[lane] / r[j, j, lane] if j < widths[lane] else 0.0


@kernel
def solve(
    x: Floats,
    y: Floats,
    owner: Ints,
    counts: Array,
    basis: int,
    penalties: Floats,
    penalty_of: Ints,
    widths: Ints,
    keep_factors: bool,
) -> tuple[Floats, Floats, Floats, Floats]:
    """Fit f trains on replicate owner[f] of x (R, n, p) and y (R, n), with counts (F, n).

    Candidate c has widths[r, c] coefficients and the penalty penalties[r, penalty_of[c]]. Returns
    coefficients (F, C, width), the origin (F, p) and span (F,) of each fit's basis, and on request
    the penalised factors (F, penalties, width, width).
    """
    fits, n = counts.shape
    width, first = widths.max(), int(basis == INTERCEPT)
    coefficients = np.empty((fits, len(penalty_of), width))
    origin, span = np.zeros((fits, x.shape[2])), np.ones(fits)
    factors = np.zeros((fits * keep_factors, penalties.shape[1], width, width))
    most = max(min(fits, 64, 2**22 // ((n + 3 * width) * width)), 1)
    a, weight = np.zeros((width + 1, n, most)), np.empty((n, most))
    r, powers = np.zeros((width, width + 1, most)), np.zeros((width, width, most))
    solution = np.empty((width, most))
    for j in range(width):
        powers[j, j] = 1.0
    for start in range(0, fits, most):
        stop = min(start + most, fits)
        owners = owner[start:stop]
        used = _load(x, y, owners, counts[start:stop], first, a, weight)
        if basis == INTERCEPT:
            _centre(a, used.max(), origin[start:stop])
        elif basis == CHEBYSHEV:
            _chebyshev(a, used.max(), origin[start:stop], span[start:stop], powers)
        _factorise(a, weight, used, r)
        root, wanted = np.empty(len(owners)), np.empty(len(owners), np.int64)
        for g in range(penalties.shape[1]):
            for lane, replicate in enumerate(owners):
                root[lane] = np.sqrt(penalties[replicate, g])
                for j in range(width):
                    if r[j, j, lane] == 0:
                        root[lane] = max(root[lane], VANISHING)
            penalised = r.copy()
            if root.max() > 0:
                _penalise(penalised, powers, root, first)
            for lane in range(len(owners) * keep_factors):
                for j in range(width):
                    for k in range(j, width):
                        factors[start + lane, g, j, k] = penalised[j, k, lane]
            for c in range(len(penalty_of)):
                if penalty_of[c] != g:
                    continue
                for lane, replicate in enumerate(owners):
                    wanted[lane] = widths[replicate, c]
                _substitute(penalised, wanted, solution)
                for lane in range(len(owners)):
                    for j in range(width):
                        coefficients[start + lane, c, j] = solution[j, lane]
    return coefficients, origin, span, factors


@kernel
def remove_rows(
    design: Floats, y: Floats, whole: Floats, factors: Floats, penalty_of: Ints, widths: Ints
) -> tuple[Floats, Floats]:
    """Coefficients (R, S, C, width) without each row of design (R, S, width) and y (R, S).

    By Sherman and Morrison they are whole - (R'R)^-1 a e / (1 - h), for a row a with residual e
    and leverage h. Also returns each row's largest leverage (R, S), which is made at least 1
    where the design lacks full rank, since the formula would lose the minimum norm.
    """
    replicates, rows, width = design.shape
    coefficients = np.zeros((replicates, rows, len(penalty_of), width))
    leverage = np.zeros((replicates, rows))
    q = np.empty(width)
    for r in range(replicates):
        for c in range(len(penalty_of)):
            factor, used = factors[r, penalty_of[c]], widths[r, c]
            for i in range(rows):
                h, residual = 0.0, y[r, i]
                for j in range(used):
                    total = design[r, i, j]
                    residual -= total * whole[r, c, j]
                    for k in range(j):
                        total -= factor[k, j] * q[k]
                    q[j] = total / factor[j, j] if factor[j, j] > np.sqrt(VANISHING) else 1.0
                    h += q[j] ** 2
                leverage[r, i] = max(leverage[r, i], h)
                for j in range(used - 1, -1, -1):
                    for k in range(j + 1, used):
                        q[j] -= factor[j, k] * q[k]
                    q[j] /= factor[j, j]
                    coefficients[r, i, c, j] = whole[r, c, j] - q[j] * residual / (1 - h)
    return coefficients, leverage


@kernel
def chebyshev_values(x: Floats, origin: Floats, span: Floats, coefficients: Floats) -> Floats:
    """Values (R, S, C, t) at x (R or 1, S or 1, t) of series with coefficients (R, S, C, width)."""
    replicates, splits, candidates, width = coefficients.shape
    t = x.shape[2]
    values = np.empty((replicates, splits, candidates, t))
    table = np.ones((max(width, 2), t))
    for r in range(replicates):
        for s in range(splits):
            row, column, stretch = min(r, len(x) - 1), min(s, x.shape[1] - 1), 1 / span[r, s]
            for i in range(t):
                table[1, i] = (x[row, column, i] - origin[r, s]) * stretch
            for k in range(2, width):
                for i in range(t):
                    table[k, i] = 2 * table[1, i] * table[k - 1, i] - table[k - 2, i]
            for c in range(candidates):
                for i in range(t):
                    values[r, s, c, i] = coefficients[r, s, c, 0]
                for k in range(1, width):
                    coefficient = coefficients[r, s, c, k]
                    if coefficient != 0:
                        for i in range(t):
                            values[r, s, c, i] += coefficient * table[k, i]
    return values
