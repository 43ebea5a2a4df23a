"""A factorisation U' D U of a positive definite matrix that gains and loses variables.

`upper` holds U without its unit diagonal, and `inverse` holds 1 / D. Their first `size` rows are
in use. The rows of `upper`, and all vectors, are padded to whole groups of `LANES`.
"""

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.learners.kernels import internal
from simstudy.learners.kernels.lanes import LANES, across, in_groups, spread


@internal(allocates=False)
def padded(size: int) -> int:
    """The least multiple of `LANES` that holds so many numbers."""
    return (size + LANES - 1) // LANES * LANES


@internal(allocates=True)
def padded_zeros(rows: int, columns: int) -> Floats:
    """A matrix whose rows start on cache lines, where vectors load twice as fast."""
    room = np.zeros(rows * padded(columns) + 8)
    start = -np.int64(room.ctypes.data) % 64 // 8
    return room[start : start + len(room) - 8].reshape(rows, padded(columns))


@internal(allocates=False)
def _forward(upper: Floats, size: int, b: Floats) -> None:
    rows, side = in_groups(upper), in_groups(b)
    for j in range(size):
        known = b[j]
        if known != 0:
            for group in range(j // LANES, (size + LANES - 1) // LANES):
                side[group] -= known * rows[j, group]


@internal(allocates=False)
def extend(
    upper: Floats, inverse: Floats, size: int, column: Floats, diagonal: float, least: float
) -> bool:
    """Add variable number `size`, given its `column` of the matrix, which is overwritten.

    A pivot below `least` is raised to it. Returns whether the pivot was large enough.
    """
    _forward(upper, size, column)
    for j in range(size):
        upper[j, size] = column[j] * inverse[j]
        diagonal -= column[j] * upper[j, size]
    for j in range(upper.shape[1]):
        upper[size, j] = 0.0
    inverse[size] = 1 / (diagonal if diagonal > least else least)
    return diagonal > least


@internal(allocates=False)
def drop(upper: Floats, inverse: Floats, size: int, variable: int, spare: Floats) -> None:
    """Remove a variable. It keeps its place, where solutions are zero from now on."""
    rows, update, end = in_groups(upper), in_groups(spare), (size + LANES - 1) // LANES
    weight, inverse[variable] = 1 / inverse[variable], 0.0
    for group in range(end):
        update[group], rows[variable, group] = rows[variable, group], spread(0.0)
    for j in range(variable + 1, size):  # the rank-one update of Gill, Golub, Murray and Saunders
        lead, spare[j] = spare[j], 0.0
        shrinkage = 1 / (1 + weight * lead * lead * inverse[j])
        inverse[j] *= shrinkage
        gain = weight * lead * inverse[j]
        weight *= shrinkage
        for group in range(j // LANES, end):
            update[group] -= lead * rows[j, group]
            rows[j, group] += gain * update[group]


@internal(allocates=False)
def solve(upper: Floats, inverse: Floats, size: int, b: Floats) -> None:
    """Overwrite b by the solution of the system with that right-hand side."""
    rows, side, end = in_groups(upper), in_groups(b), (size + LANES - 1) // LANES
    for j in range(size, end * LANES):
        b[j] = 0.0
    _forward(upper, size, b)
    for j in range(size - 1, -1, -1):
        # Its own group goes a number at a time: a vector would wait for the last store to it.
        later, own = spread(0.0), j // LANES
        for group in range(own + 1, end):
            later += rows[j, group] * side[group]
        total = b[j] * inverse[j] - across(later)
        for k in range(min(size, (own + 1) * LANES) - 1, j, -1):
            total -= upper[j, np.uint64(k)] * b[np.uint64(k)]
        b[j] = total


@internal(allocates=False)
def inverse_diagonal(
    upper: Floats, inverse: Floats, size: int, variable: int, spare: Floats
) -> float:
    """One entry of the diagonal of the matrix's inverse."""
    for j in range(len(spare)):
        spare[j] = j == variable
    _forward(upper, size, spare)
    total = 0.0
    for j in range(variable, size):
        total += spare[j] * spare[j] * inverse[j]
    return total
