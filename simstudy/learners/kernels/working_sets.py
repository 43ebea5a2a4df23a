"""Support vector machines whose kernel matrix is too large to keep.

Each round solves the problem for a working set of rows, whose kernel matrix is all that is held,
and then brings every row's residual up to date.
"""

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.learners.kernels.gram import LINEAR, SIGMOID, all_bases, weighted_sums
from simstudy.learners.kernels.smo import TOLERANCE
from simstudy.learners.kernels.svm import EPSILON, ROUNDING, WARM_RATIO, improve

WORKING_SET = 256
"""The least size of a working set. It grows with the number of free weights, up to fourfold."""
_MOST_ROUNDS = 20_000


def _fitted(kind: int, gamma: float, x: Floats, weights: Floats) -> Floats:
    """Kw."""
    if kind == LINEAR:
        used = np.flatnonzero(weights)
        return x @ (weights[used] @ x[used])
    every, first = np.arange(len(x))[None, None], np.zeros((1, 1, 1), np.int64)
    one_model = weights.reshape(1, 1, 1, 1, -1), np.full((1, 1, 1), gamma), first
    return weighted_sums(kind, x[None], *one_model, x[None], every).ravel()


def _working_set(up: Floats, down: Floats, kept: Ints, size: int) -> Ints:
    """The rows `kept` from the last round, and those most worth raising and lowering."""
    if len(up) <= size:
        return np.arange(len(up))
    each_way = (size - len(kept)) // 2
    raised, lowered = (np.argpartition(a, each_way)[:each_way] for a in (-up, down))
    return np.unique(np.concatenate([kept, raised, lowered]))


def _gains(vectors: Floats, epsilon: float) -> tuple[Floats, Floats]:
    """The gain from raising each weight of a `Dual`, and the loss from lowering it."""
    w, residual, low, high = vectors
    up = np.where(w < high, residual + np.where(w < 0, epsilon, -epsilon), -np.inf)
    return up, np.where(w > low, residual + np.where(w > 0, -epsilon, epsilon), np.inf)


def _minimise(
    kind: int, gamma: float, x: Floats, target: Floats, vectors: Floats, epsilon: float
) -> float:
    """As `smo.minimise`, on the `vectors` of a `Dual`: the intercept, or NaN if it failed."""
    w, residual, low, high = vectors
    residual[:] = target - _fitted(kind, gamma, x, w)
    tolerance = TOLERANCE + 1e-14 * np.abs(target).max()
    rows, joined = np.arange(0), np.zeros(len(x))
    for turn in range(_MOST_ROUNDS):
        up, down = _gains(vectors, epsilon)
        top, bottom = up.max(), down.min()
        if not top - bottom > tolerance:
            break
        is_free = (w != 0) & (low < w) & (w < high)
        size = int(np.clip(1.5 * np.count_nonzero(is_free), WORKING_SET, 4 * WORKING_SET))
        free = rows[is_free[rows]]
        newest = free[np.argsort(-joined[free], kind="stable")[: 2 * size // 3]]
        rows = _working_set(up, down, newest, size)
        joined[np.setdiff1d(rows, newest, assume_unique=True)] = turn
        bases = all_bases(kind, x[None, rows], x[None, rows])[0]
        own = np.zeros((len(vectors), bases.shape[1]))
        own[:, : len(rows)] = vectors[:, rows]
        goal = max(tolerance / 2, (top - bottom) / 10)
        before = w.copy()
        improved, gap = improve(kind, gamma, bases, own, epsilon, goal)
        w[rows] = improved[: len(rows)]
        if (w == before).all() or not gap <= goal:
            break
        residual -= _fitted(kind, gamma, x, w - before)
    residual[:] = target - _fitted(kind, gamma, x, w)  # afresh, since the updates gather rounding
    (up, down), intercept = _gains(vectors, epsilon), (top + bottom) / 2
    violation = np.maximum(up - intercept, intercept - down).max()
    return intercept if violation <= tolerance + ROUNDING * np.ptp(target) else np.nan


def _by_libsvm(
    x: Floats, target: Floats, counts: Array, regression: bool, cost: float, gamma: float
) -> tuple[Floats, float]:
    """Weights and intercept for the sigmoid kernel.

    Its problem has many minima, and working sets would lead to another than scikit-learn's.
    """
    from sklearn.svm import SVC, SVR

    whole, sign = counts.dtype.kind != "f", 1 if regression else -1
    rows = np.repeat(np.arange(len(x)), counts if whole else 1)
    model = (SVR if regression else SVC)(C=cost, kernel="sigmoid", gamma=gamma)
    model.fit(x[rows], sign * target[rows], None if whole else counts)
    weights = np.bincount(rows[model.support_], model.dual_coef_[0], len(x))
    return sign * weights.astype(float), sign * model.intercept_[0]


def large_machine(
    kind: int,
    x: Floats,
    target: Floats,
    counts: Array,
    regression: bool,
    costs: Floats,
    gamma: Floats,
    order: Ints,
) -> tuple[Floats, Floats]:
    """Weights (C, m) and intercepts (C,) of one problem that `svm.machines` has left."""
    weights, intercepts = np.zeros((len(order), len(x))), np.zeros(len(order))
    epsilon = EPSILON if regression else 0.0
    vectors, last = np.zeros((4, len(x))), None
    w, _, low, high = vectors
    for c in order:
        bound = costs[c] * counts
        if kind == SIGMOID:
            fit = _by_libsvm(x, target, counts, regression, costs[c], gamma[c])
            weights[c], intercepts[c] = fit
            continue
        ratio = np.inf if last is None or gamma[c] != gamma[last] else costs[c] / costs[last]
        if ratio > WARM_RATIO:
            w[:] = 0.0
        elif (bounded := np.abs(w) == np.maximum(high, -low)).any():
            w[:] = np.where(bounded, np.copysign(bound, w), w * ratio)
        low[:] = np.where(regression | (target < 0), -bound, 0.0)
        high[:] = np.where(regression | (target > 0), bound, 0.0)
        intercept = _minimise(kind, gamma[c], x, target, vectors, epsilon)
        weights[c], intercepts[c] = w, intercept
        last = None if np.isnan(intercept) else c
    return weights, intercepts
