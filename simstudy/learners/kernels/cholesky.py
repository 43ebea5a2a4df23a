"""Small symmetric systems, by Cholesky's factorisation."""

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.learners.kernels import internal, kernel


@internal(allocates=False, sums=True)
def factorise(a: Floats) -> float:
    """Overwrite the lower triangle of `a` by its factor; return the smallest relative pivot.

    A direction with no curvature gets an infinite pivot, so solutions have no part in it.
    """
    smallest = 1.0
    for j in range(len(a)):
        pivot = a[j, j]
        for k in range(j):
            pivot -= a[j, k] ** 2
        share = pivot / a[j, j] if a[j, j] > 0 else 0.0
        smallest = min(smallest, share)
        a[j, j] = np.sqrt(pivot) if share > 1e-14 else np.inf
        inverse = 1 / a[j, j]
        for i in range(j + 1, len(a)):
            total = a[i, j]
            for k in range(j):
                total -= a[i, k] * a[j, k]
            a[i, j] = total * inverse
    return smallest


@internal(allocates=False, sums=True)
def solve(factor: Floats, b: Floats) -> None:
    """Overwrite b by (L L')^-1 b. Reciprocals keep the slow divisions from waiting in line."""
    for j in range(len(b)):
        total = b[j]
        for k in range(j):
            total -= factor[j, k] * b[k]
        b[j] = total * (1 / factor[j, j])
    for j in range(len(b) - 1, -1, -1):
        b[j] *= 1 / factor[j, j]
        known = b[j]
        for k in range(j):
            b[k] -= factor[j, k] * known


@kernel
def solve_symmetric(matrices: Floats, sides: Floats) -> tuple[Floats, Floats]:
    """Solutions (F, m, p) for matrices (F, p, p), and each matrix's smallest relative pivot."""
    solutions, pivots = sides.copy(), np.empty(len(matrices))
    for f in range(len(matrices)):
        factor = matrices[f].copy()
        pivots[f] = factorise(factor)
        for side in solutions[f]:
            solve(factor, side)
    return solutions, pivots
