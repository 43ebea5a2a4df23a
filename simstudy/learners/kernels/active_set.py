"""A quadratic with the elastic net's penalty.

    minimise  w'Hw / 2 - b'w + sum(penalised (l1 |w| + l2 w^2 / 2))

Coordinate descent proposes which coefficients are not zero. Newton's method then solves for them
exactly, with a factor of their part of H that is updated as they come and go.
"""

from typing import Any, NamedTuple

import numpy as np

from simstudy.core.arrays import Floats, Ints
from simstudy.learners.kernels import internal, ldl
from simstudy.learners.kernels.lanes import in_groups
from simstudy.learners.kernels.ldl import padded

RIDGE = 1e-12
"""Added to the diagonal, as a share of it: along dependent columns Newton's step is then long."""
EMPTY: Any = np.int64(0)
"""The size of a new factor. For a literal 0, Numba would compile its users a second time."""
_FEW = 12
_MOST_ROUNDS = 1000


class Quadratic(NamedTuple):
    """H and the state of the search. Rows and vectors are padded with zeros."""

    hessian: Floats
    w: Floats
    pull: Floats  # b - Hw
    penalised: Floats  # 1, or 0 for an intercept
    tolerance: Floats  # of each coefficient's `violation`


class Factor(NamedTuple):
    """An `ldl` factor of H + l2 for the coefficients `members`; a zero in `inverse` has left."""

    upper: Floats
    inverse: Floats
    members: Ints
    held: Floats  # 1 for each coefficient that is a member
    step: Floats
    spare: Floats


@internal(allocates=True)
def new_factor(size: int) -> Factor:
    """For a quadratic in so many coefficients."""
    room = padded(size + 8)
    vectors = np.zeros((4, room))
    members = np.empty(room, np.int64)
    return Factor(np.empty((room, room)), vectors[0], members, vectors[1], vectors[2], vectors[3])


@internal(allocates=False)
def violation(w: float, pull: float, l1: float, l2: float) -> float:
    """How far a coefficient is from the condition for a minimum."""
    return abs(pull) - l1 if w == 0 else abs(pull - l2 * w - np.copysign(l1, w))


@internal(allocates=False)
def _sweep(problem: Quadratic, l1: float, l2: float) -> tuple[int, int]:
    """A pass of coordinate descent: how many coefficients moved, and how many changed sign."""
    hessian, w, pull, penalised, tolerance = problem
    rows, pulls, moved, switched = in_groups(hessian), in_groups(pull), 0, 0
    for a in range(len(hessian)):
        own_l1, own_l2 = l1 * penalised[a], l2 * penalised[a]
        if violation(w[a], pull[a], own_l1, own_l2) > tolerance[a] and hessian[a, a] > 0:
            alone = pull[a] + hessian[a, a] * w[a]
            best = np.copysign(max(abs(alone) - own_l1, 0.0), alone) / (hessian[a, a] + own_l2)
            moved, switched = moved + 1, switched + (best * w[a] <= 0)
            change, w[a] = best - w[a], best
            for group in range(len(pulls)):
                pulls[group] -= change * rows[a, group]
    return moved, switched


@internal(allocates=False)
def _admit(problem: Quadratic, l1: float, l2: float) -> int:
    """How many coefficients are not at a minimum. If few, those at zero get a sign, but no size.

    The others then stay at their minimum, which makes Newton's next step cheap.
    """
    hessian, w, pull, penalised, tolerance = problem
    found = 0
    for a in range(len(w)):
        found += violation(w[a], pull[a], l1 * penalised[a], l2 * penalised[a]) > tolerance[a]
    for a in range(len(hessian) if 0 < found <= _FEW else 0):
        if w[a] == 0 and abs(pull[a]) - l1 * penalised[a] > tolerance[a] and hessian[a, a] > 0:
            w[a] = 1e-30 * pull[a] / hessian[a, a]
    return found


@internal(allocates=False)
def _refactor(problem: Quadratic, l2: float, factor: Factor, size: int) -> int:
    """Make the coefficients that are not zero the members; returns the factor's new size."""
    hessian, w, _, penalised, _ = problem
    upper, inverse, members, held, column, _ = factor
    wanted = size
    for a in range(len(hessian)):
        wanted += w[a] != 0 and not held[a]
    if size == 0 or wanted > len(members):
        size = EMPTY
        for a in range(len(hessian)):
            held[a] = 0.0
    for place in range(size):
        if inverse[place] != 0 and w[members[place]] == 0:
            ldl.drop(upper, inverse, size, place, column)
            held[members[place]] = 0.0
    for a in range(len(hessian)):
        if w[a] != 0 and not held[a]:
            for place in range(size):
                column[place] = hessian[a, members[place]]
            ridge = RIDGE * hessian[a, a]
            diagonal = hessian[a, a] + l2 * penalised[a] + ridge
            ldl.extend(upper, inverse, size, column, diagonal, ridge)
            members[size], held[a], size = a, 1.0, size + 1
    return size


@internal(allocates=False)
def _newton(problem: Quadratic, l1: float, l2: float, factor: Factor, size: int) -> bool:
    """Step towards the minimum with the present signs; whether one reached zero on the way."""
    hessian, w, pull, penalised, tolerance = problem
    upper, inverse, members, _, step, _ = factor
    for place in range(size):
        a = members[place]
        force = pull[a] - penalised[a] * (l2 * w[a] + np.copysign(l1, w[a]))
        step[place] = 0.0 if abs(force) < tolerance[a] / 8 or inverse[place] == 0 else force
    ldl.solve(upper, inverse, size, step)
    length, blocking = 1.0, -1
    for place in range(size):
        a = members[place]
        if l1 * penalised[a] > 0 and w[a] * (w[a] + length * step[place]) < 0:
            length, blocking = -w[a] / step[place], place
    rows, pulls = in_groups(hessian), in_groups(pull)
    for place in range(size):
        a = members[place]
        step[place] = -w[a] if place == blocking else length * step[place]
        w[a] += step[place]
    for group in range(len(pulls)):
        total = pulls[group]
        for place in range(size):
            total -= step[place] * rows[np.uint64(members[place]), group]
        pulls[group] = total
    return blocking >= 0


@internal(allocates=False)
def minimise(problem: Quadratic, l1: float, l2: float, factor: Factor, size: int) -> int:
    """Improve w in place, and return the factor's new size. The caller checks for a minimum.

    A `size` above 0 says that the factor is from the last call, with the same H and l2.
    """
    for turn in range(_MOST_ROUNDS):
        follows_path = turn == 0 and size > 0  # the last members, first, with the new penalty
        wanting = 1 if follows_path else _admit(problem, l1, l2)
        if wanting == 0:
            return size
        if wanting > _FEW:
            for _ in range(2 + len(problem.hessian) // 8):
                moved, switched = _sweep(problem, l1, l2)
                if not moved:
                    return size
                if switched <= 2 + size // 8 and moved < 64 + 2 * size:
                    break
        blocked = True
        while blocked:
            size = _refactor(problem, l2, factor, size)
            blocked = _newton(problem, l1, l2, factor, size)
    return size
