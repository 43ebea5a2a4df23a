"""Penalised least squares by QR, `LANES` fits at a time.

Each fit factorises its own training rows, so held-out rows cannot touch it. One factorisation
serves every penalty and, since leading columns factorise alike, every degree.
"""

from typing import Any

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.learners.kernels import internal, kernel
from simstudy.learners.kernels.lanes import LANES, if_positive, in_lanes, spread, sqrt

PLAIN, INTERCEPT, CHEBYSHEV = 0, 1, 2
DEPENDENT = 1e-13
"""A column with less than this share of its length left is a combination of earlier ones."""
VANISHING = 1e-100
"""The root of the penalty that stands for zero: the limit is the minimum-norm solution."""
ROWS = 128
"""Rows are taken in so many at a time, beside the factor so far, which keeps the work in cache."""

Lanes = Any  # a number, or an array of them, as `in_lanes` makes


@internal(allocates=True)
def _locate(x: Floats, counts: Array, basis: int, rows: Ints, origin: Floats) -> tuple[int, float]:
    """List one fit's training rows, and place its basis on them. Returns their number and span."""
    used = 0
    for i in range(len(counts)):  # an untrained row is overwritten by the next: no branch
        rows[used] = i
        used += counts[i] > 0
    if basis == INTERCEPT:
        for j in range(len(origin)):
            origin[j] = x[rows[0], j]
    if basis != CHEBYSHEV:
        return used, 1.0
    low = high = x[rows[0], 0]
    for m in range(used):
        low, high = min(low, x[rows[m], 0]), max(high, x[rows[m], 0])
    origin[0] = (low + high) / 2
    return used, (high - low) / 2 if high > low else 1.0


@internal(allocates=True)
def _chebyshev(a: Lanes, rows: int, stretch: Lanes) -> None:
    """Replace x - origin, in column 0 of a (column, row), by its Chebyshev polynomials."""
    for i in range(rows):
        t = a[0, i] * stretch
        older, newer = spread(1.0), t
        for k in range(len(a) - 1):
            a[k, i] = older
            older, newer = newer, 2 * t * newer - older


@internal(allocates=True)
def _raw_powers(powers: Lanes, origin: Lanes, stretch: Lanes) -> None:
    """powers[j, k] becomes the coefficient of x^j, on which the penalty acts, in polynomial k."""
    for k in range(1, len(powers)):
        for j in range(k + 1):
            raised = powers[j - 1, k - 1] if j else spread(0.0)
            times_t = (raised - origin * powers[j, k - 1]) * stretch
            powers[j, k] = 2 * times_t - powers[j, k - 2] if k > 1 else times_t


@internal(allocates=True)
def factorise(a: Lanes, weight: Lanes, rows: int, rank: Lanes, r: Lanes, weighted: Lanes) -> None:
    """R (width, width + 1) of the weighted [design, y] in a (column, row), of at most this rank.

    With y as a last column, modified Gram-Schmidt is as stable as Householder's method (Bjorck
    1967). A dependent column leaves a row of exact zeros, which only the penalty will fill.
    """
    for j in range(len(r)):
        length = removed = spread(0.0)
        for i in range(rows):
            weighted[i] = weight[i] * a[j, i]
            length += weighted[i] * a[j, i]
        for k in range(j):
            removed += r[k, j] * r[k, j]
        kept = if_positive(rank, if_positive(length - DEPENDENT**2 * removed, 1.0, 0.0), 0.0)
        rank -= kept
        r[j, j], inverse = kept * sqrt(length), if_positive(kept, 1 / length, 0.0)
        for k in range(j + 1, len(a)):
            part = spread(0.0)
            for i in range(rows):
                part += weighted[i] * a[k, i]
            part *= inverse
            r[j, k] = part * r[j, j]
            for i in range(rows if j + 1 < len(r) else 0):
                a[k, i] -= part * a[j, i]


@internal(allocates=True)
def penalise(r: Lanes, powers: Lanes, penalty: Lanes, first: int, row: Lanes) -> None:
    """Fold the penalty's rows powers[first:] into R, by rotations: they suit any scale of it."""
    width, root = len(r), sqrt(penalty)
    for j in range(width):
        root = if_positive(r[j, j] + root, root, VANISHING)
    for i in range(first, width):
        row[width] = spread(0.0)
        for k in range(i, width):
            row[k] = root * powers[i, k]
        for j in range(i, width):
            length = sqrt(r[j, j] * r[j, j] + row[j] * row[j])
            cos = if_positive(length, r[j, j] / length, 1.0)
            sin = if_positive(length, row[j] / length, 0.0)
            for k in range(j, width + 1):
                r[j, k], row[k] = cos * r[j, k] + sin * row[k], cos * row[k] - sin * r[j, k]


@internal(allocates=True)
def substitute(r: Lanes, wanted: Lanes, solution: Lanes) -> None:
    """Solve for the `wanted` leading coefficients; the rest are zero."""
    for j in range(len(r) - 1, -1, -1):
        total = r[j, len(r)]
        for k in range(j + 1, len(r)):
            total -= r[j, k] * solution[k]
        solution[j] = if_positive(wanted - j, total / r[j, j], 0.0)


@internal(allocates=True)
def _reduce(
    x: Floats,
    y: Floats,
    owner: Ints,
    counts: Array,
    basis: int,
    origin: Floats,
    span: Floats,
    r: Lanes,
    powers: Lanes,
) -> None:
    """Factorise up to `LANES` fits into `r`, and fill in their `origin`, `span` and `powers`."""
    width, first, step = len(r), int(basis == INTERCEPT), max(ROWS, 2 * len(r))
    height = x.shape[1] if x.shape[1] <= step else step + width
    values, weights = np.empty((width + 1, height, LANES)), np.empty((2, height, LANES))
    a, weight, weighted = in_lanes(values), in_lanes(weights[0]), in_lanes(weights[1])
    rows, facts = np.empty((len(owner), x.shape[1]), np.int64), np.ones((3, LANES))
    for f, own in enumerate(owner):
        facts[0, f], span[f] = _locate(x[own], counts[f], basis, rows[f], origin[f])
        facts[1, f], facts[2, f] = origin[f, 0], 1 / span[f]
    used, centre, stretch = in_lanes(facts)[0], in_lanes(facts)[1], in_lanes(facts)[2]
    if basis == CHEBYSHEV:
        _raw_powers(powers, centre, stretch)
    most = max(int(facts[0].max()), 1)
    for start in range(0, most, step):
        size = min(step, most - start)
        for i in range(size):
            weight[i] = a[width, i] = spread(0.0)
            for j in range(first + x.shape[2]):
                a[j, i] = spread(j < first)
        for f, own in enumerate(owner):
            listed = rows[f, start : int(facts[0, f])][:size]
            for m, i in enumerate(listed):
                weights[0, m, f], values[width, m, f] = counts[f, i], y[own, i]
            for j in range(x.shape[2]):
                for m, i in enumerate(listed):
                    values[first + j, m, f] = x[own, i, j] - origin[f, j]
        if basis == CHEBYSHEV:
            _chebyshev(a, size, stretch)
        for i in range(width if start else 0):  # the earlier rows, as their factor
            weight[size + i] = spread(1.0)
            for j in range(width + 1):
                a[j, size + i] = r[i, j]
        factorise(a, weight, size + (width if start else 0), used, r, weighted)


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
    fits, width = len(counts), widths.max()
    coefficients = np.empty((fits, len(penalty_of), width))
    origin, span = np.zeros((fits, x.shape[2])), np.ones(fits)
    factors = np.zeros((fits * keep_factors, penalties.shape[1], width, width))
    triangles = np.zeros((2, width, width + 1, LANES))
    r, penalised = in_lanes(triangles[0]), in_lanes(triangles[1])
    powers, row = in_lanes(np.zeros((width, width, LANES))), np.empty((width + 1, LANES))
    setting = np.ones((1, LANES))
    for j in range(width):
        powers[j, j] = spread(1.0)
    for start in range(0, fits, LANES):
        some = slice(start, min(start + LANES, fits))
        _reduce(x, y, owner[some], counts[some], basis, origin[some], span[some], r, powers)
        for g in range(penalties.shape[1]):
            for f, own in enumerate(owner[some]):
                setting[0, f] = penalties[own, g]
            for j in range(width):
                for k in range(j, width + 1):
                    penalised[j, k] = r[j, k]
            penalise(
                penalised, powers, in_lanes(setting)[0], int(basis == INTERCEPT), in_lanes(row)
            )
            for f in range(len(owner[some]) * keep_factors):
                for j in range(width):
                    for k in range(j, width):
                        factors[start + f, g, j, k] = triangles[1, j, k, f]
            for c in range(len(penalty_of)):
                if penalty_of[c] != g:
                    continue
                for f, own in enumerate(owner[some]):
                    setting[0, f] = widths[own, c]
                substitute(penalised, in_lanes(setting)[0], in_lanes(row))
                for f in range(len(owner[some])):
                    for j in range(width):
                        coefficients[start + f, c, j] = row[j, f]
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
