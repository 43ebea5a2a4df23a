"""Kernel ridge regression: weights (K + penalty / counts)^-1 target, on the training rows."""

import numpy as np
from scipy.linalg import lapack

from simstudy.core.arrays import BUDGET, Array, Floats, Ints, slices
from simstudy.learners.kernels import kernel, ldl
from simstudy.learners.kernels.gaussian_blas import distances, gaussian, middle
from simstudy.learners.kernels.gram import NEGLIGIBLE, fill_kernels, rows_with, submatrix

_SINGULAR = 1e-14  # a smaller pivot is rounding error, beside a diagonal of ones


@kernel
def small_fits(
    kind: int,
    bases: Floats,
    targets: Floats,
    counts: Array,
    penalties: Floats,
    gamma: Floats,
    order: Ints,
    traced: bool,
) -> tuple[Floats, Floats]:
    """Weights (R, S, C, n), and if `traced` the smoothers' traces (R, S, C); NaN if singular.

    `order` (R, C) sorts the candidates, with their penalties (R, C), by gamma (R, C).
    """
    replicates, splits, n = counts.shape
    weights = np.zeros((replicates, splits, order.shape[1], n))
    traces = np.zeros((replicates, splits, order.shape[1]))
    for r in range(replicates):
        for s in range(splits):
            rows = rows_with(counts[r, s])
            own, size, current = submatrix(bases[r], rows), len(rows), np.nan
            matrix, upper = np.empty(own.shape), np.empty(own.shape)
            inverse, side = np.empty(own.shape[1]), np.zeros(own.shape[1])
            for c in order[r]:
                if gamma[r, c] != current:
                    current = gamma[r, c]
                    fill_kernels(kind, current, NEGLIGIBLE, own, matrix)
                regular = True
                for a in range(size):
                    for b in range(len(side)):
                        side[b] = matrix[a, b]
                    diagonal = side[a] + penalties[r, c] / counts[r, s, rows[a]]
                    regular &= ldl.extend(upper, inverse, a, side, diagonal, _SINGULAR)
                for a in range(size):
                    side[a] = targets[r, rows[a]]
                ldl.solve(upper, inverse, size, side)
                for a in range(size):
                    weights[r, s, c, rows[a]] = side[a] if regular else np.nan
                for a in range(size if traced else 0):
                    entry = ldl.inverse_diagonal(upper, inverse, size, a, side)
                    leverage = 1 - entry * penalties[r, c] / counts[r, s, rows[a]]
                    traces[r, s, c] += leverage if regular else np.nan
    return weights, traces


def _packed_kernels(x: Floats, gamma: float) -> tuple[Floats, Ints]:
    """The lower triangle in LAPACK's rectangular full packed format, and where its diagonal is.

    Line j holds a row of the trailing triangle, and then column j from the diagonal down.
    """
    n, half, even = len(x), (len(x) + 1) // 2, 1 - len(x) % 2
    packed = np.empty((half, n + even))
    for some in slices(half, max(BUDGET // n, 128)):
        start, stop = some.start, some.stop
        packed[some, start + even :] = gaussian(distances(x[some], x[start:]), gamma)
        first, width = half + even - 1, stop + even - 1
        trailing = distances(x[first + start : first + stop], x[half : half + width])
        below = np.tri(stop - start, width, start + even - 1, bool)
        np.copyto(packed[some, :width], gaussian(trailing, gamma), where=below)
    stride = n + even + 1
    leading = even + stride * np.arange(half)
    trailing_diagonal = (1 - even) * (n + even) + stride * np.arange(n - half)
    return packed.ravel(), np.concatenate([leading, trailing_diagonal])


def large_fit(
    x: Floats, target: Floats, ridge: Floats, gamma: float, traced: bool
) -> tuple[Floats, float]:
    """One of `small_fits`, by LAPACK and in half of the matrix's memory."""
    n = len(x)
    packed, diagonal = _packed_kernels(x - middle(x), gamma)
    packed[diagonal] = 1 + ridge
    factor, failed = lapack.dpftrf(n, packed, uplo="L", overwrite_a=True)
    if failed or not factor[diagonal].min() ** 2 > _SINGULAR:
        return np.full(n, np.nan), np.nan
    weights = lapack.dpftrs(n, factor, target[:, None], uplo="L")[0][:, 0]
    if not traced:
        return weights, 0.0
    return weights, n - ridge @ lapack.dpftri(n, factor, uplo="L", overwrite_a=True)[0][diagonal]
