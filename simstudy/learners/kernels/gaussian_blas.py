"""Gaussian kernels from matrix products, which BLAS computes faster when there are many."""

import numpy as np

from simstudy.core.arrays import BUDGET, Floats, Ints, dot, slices
from simstudy.learners.kernels.gram import NEGLIGIBLE


def middle(x: Floats) -> Floats:
    """A point among the rows. Measured from there, `distances` keep their digits."""
    return np.median(x[:: 1 + len(x) // 16], 0)


def distances(a: Floats, b: Floats) -> Floats:
    """The squared distance of each row of a from each row of b."""
    squares = (-2 * a) @ b.T
    squares += dot(a, a)[:, None]
    squares += dot(b, b)
    return np.maximum(squares, 0, out=squares)


def gaussian(squares: Floats, gamma: float) -> Floats:
    """Kernels for a fit, in place of the squared distances."""
    squares *= -gamma
    return np.exp(np.maximum(squares, np.log(NEGLIGIBLE), out=squares), out=squares)


def gaussian_sums(train: Floats, weights: Floats, gamma: Floats, x: Floats, rows: Ints) -> Floats:
    """As `gram.weighted_sums`."""
    rows = np.broadcast_to(rows, (*weights.shape[:2], rows.shape[2]))
    sums = np.zeros((*weights.shape[:4], rows.shape[2]))
    for r, s in np.ndindex(weights.shape[:2]):
        support = np.flatnonzero(weights[r, s].any((0, 1)))
        if len(support) == 0:
            continue
        centres, kept = train[r, support], weights[r, s][..., support]
        origin = middle(centres)
        centres -= origin
        for some in slices(rows.shape[2], max(BUDGET // len(support), 256)):
            squares = distances(x[r, rows[r, s, some]] - origin, centres)
            for value in np.unique(gamma[r, s]):
                same = gamma[r, s] == value
                sums[r, s, same, :, some] = kept[same] @ np.exp(-value * squares).T
    return sums
