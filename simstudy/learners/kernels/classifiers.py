"""Logistic regression and linear discriminants, one fit after another."""

import numpy as np

from simstudy.core.arrays import Array, Bools, Floats
from simstudy.learners.kernels import compiled, compiled_sums, kernel

MAX_STEPS = 100


@compiled_sums
def _cholesky(a: Floats) -> float:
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


@compiled_sums
def _solve(factor: Floats, b: Floats) -> None:
    """Overwrite b by (L L')^-1 b."""
    for j in range(len(b)):
        total = b[j]
        for k in range(j):
            total -= factor[j, k] * b[k]
        b[j] = total / factor[j, j]
    for j in range(len(b) - 1, -1, -1):
        b[j] /= factor[j, j]
        known = b[j]
        for k in range(j):
            b[k] -= factor[j, k] * known


@compiled_sums
def _multiply(a: Floats, b: Floats, product: Floats) -> None:
    """a b', for products too thin to repay a call to BLAS."""
    for k in range(len(a)):
        for i in range(len(b)):
            total = 0.0
            for j in range(a.shape[1]):
                total += a[k, j] * b[i, j]
            product[k, i] = total


@compiled
def _training_set(x: Floats, y: Floats, counts: Array) -> tuple[Floats, Floats, Floats, Floats]:
    """The design (p + 1, rows) about its mean with a last row of ones, y, weights, the mean."""
    rows, p = np.flatnonzero(counts), x.shape[1]
    design, mean = np.ones((p + 1, len(rows))), np.zeros(p)
    labels, weight = np.empty(len(rows)), np.empty(len(rows))
    for i in rows:
        for j in range(p):
            mean[j] += x[i, j]
    mean /= len(rows)
    for m, i in enumerate(rows):
        labels[m], weight[m] = y[i], counts[i]
        for j in range(p):
            design[j, m] = x[i, j] - mean[j]
    return design, labels, weight, mean


@compiled
def _decay(a: float) -> float:
    """exp(-a) for a >= 0, to 1e-14 or below 1e-19. Unlike the library's, it is vectorised."""
    x, value = -min(a, 44.0) / 128, 1.0
    for term in range(13, 0, -1):
        value = 1 + value * x * (1 / term)
    for _ in range(7):
        value *= value
    return value


@compiled_sums
def _binary_losses(y: Floats, weight: Floats, fitted: Floats, mass: Floats) -> float:
    """Turn log-odds into probabilities. The losses are the result plus the weighted log(mass)."""
    total = 0.0
    for i in range(len(y)):
        score, small = fitted[i], _decay(abs(fitted[i]))
        total += weight[i] * (max(score, 0.0) - y[i] * score)
        mass[i] = 1 + small
        fitted[i] = (1.0 if score > 0 else small) / (1 + small)
    return total


@compiled
def _softmax_losses(y: Floats, weight: Floats, fitted: Floats, mass: Floats) -> float:
    """The same for scores (classes, rows)."""
    total = 0.0
    for i in range(len(y)):
        top, mass[i] = fitted[:, i].max(), 0.0
        total += weight[i] * (top - fitted[int(y[i]), i])
        for k in range(len(fitted)):
            fitted[k, i] = _decay(top - fitted[k, i])
            mass[i] += fitted[k, i]
        for k in range(len(fitted)):
            fitted[k, i] /= mass[i]
    return total


@compiled
def _objective(
    design: Floats, y: Floats, weight: Floats, penalty: float, w: Floats, fitted: Floats
) -> float:
    """The penalised sum of log losses at w (free classes, p + 1); fills `fitted` (classes, rows).

    With two classes only class 1 has a score of its own, and class 0 scores zero.
    """
    total, product, mass = 0.0, 1.0, np.empty(len(y))
    for k in range(len(w)):
        for i in range(len(y)):
            fitted[k, i] = w[k, -1]
        for j in range(len(design) - 1):
            coefficient = w[k, j]
            total += penalty * coefficient**2
            for i in range(len(y)):
                fitted[k, i] += coefficient * design[j, i]
    if len(w) == 1:
        total += _binary_losses(y, weight, fitted[0], mass)
    else:
        total += _softmax_losses(y, weight, fitted, mass)
    for i in range(len(y)):  # one logarithm for many rows
        product *= mass[i] if weight[i] == 1 else mass[i] ** weight[i]
        if product > 1e100:
            total, product = total + np.log(product), 1.0
    return total + np.log(product)


@compiled
def _hessian(
    design: Floats, weight: Floats, penalty: float, fitted: Floats, hessian: Floats
) -> None:
    free, (width, rows) = len(fitted), design.shape
    scaled = np.empty((width, rows))
    curvature = np.empty(rows)
    for k in range(free):
        for other in range(k + 1):
            for i in range(rows):
                curvature[i] = weight[i] * fitted[k, i] * ((k == other) - fitted[other, i])
            for j in range(width):
                for i in range(rows):
                    scaled[j, i] = curvature[i] * design[j, i]
            block = np.dot(design, scaled.T)
            for a in range(width):
                for b in range(width):
                    hessian[k * width + a, other * width + b] = block[a, b]
        for j in range(width - 1):
            hessian[k * width + j, k * width + j] += 2 * penalty


@compiled
def _newton(
    design: Floats, y: Floats, weight: Floats, penalty: float, w: Floats, factor: Floats
) -> bool:
    """Minimise from w, in place. A Hessian's `factor` is kept for as long as its steps shrink fast.

    Unless w is zero, the first steps use the factor that an earlier fit left behind.
    """
    free, width = w.shape
    fitted, residual = np.empty((free, len(y))), np.empty((free, len(y)))
    value = _objective(design, y, weight, penalty, w, fitted)
    if not value < weight.sum() * np.log(max(free, 2)):  # a start worse than none
        w[:] = 0.0
        value = _objective(design, y, weight, penalty, w, fitted)
    gradient = np.empty((free, width))
    previous, stale, borrowed = np.inf, not w.any(), True
    for steps in range(MAX_STEPS):
        for k in range(free):
            for i in range(len(y)):
                residual[k, i] = weight[i] * (fitted[k, i] - (y[i] == k + (free == 1)))
        _multiply(residual, design, gradient)
        for k in range(free):
            for j in range(width - 1):
                gradient[k, j] += 2 * penalty * w[k, j]
        if stale or (borrowed and steps == 2):
            _hessian(design, weight, penalty, fitted, factor)
            _cholesky(factor)
            borrowed, previous = False, np.inf
        step = gradient.copy()
        _solve(factor, step.reshape(-1))
        decrement = float((step * gradient).sum())
        stale, previous = not borrowed and decrement > min(0.5, 0.03 * previous), decrement
        w -= step
        if decrement < 1e-18 * value and not borrowed:
            return True
        for _halving in range(60):
            reached = _objective(design, y, weight, penalty, w, fitted)
            if reached <= value * (1 + 1e-12):
                break
            step /= 2
            w += step
        value = reached
        if penalty == 0 and value < 1e-8:  # separated classes: there is no minimum
            return False
    return False


@kernel
def logistic(
    x: Floats, y: Floats, counts: Array, free: int, penalties: Floats
) -> tuple[Floats, Bools]:
    """Coefficients (R, S, C, free classes, p + 1), intercept last, and which fits converged."""
    replicates, splits, _ = counts.shape
    candidates, p = penalties.shape[1], x.shape[2]
    result = np.zeros((replicates, splits, candidates, free, p + 1))
    converged = np.ones((replicates, splits, candidates), np.bool_)
    factors = np.empty((candidates, free * (p + 1), free * (p + 1)))
    for r in range(replicates):
        starts = np.zeros((candidates, free, p + 1))
        for s in range(splits):
            design, labels, weight, mean = _training_set(x[r], y[r], counts[r, s])
            if len(labels) == 0 or labels.min() == labels.max():
                continue
            for c in range(candidates):
                w = starts[c]
                converged[r, s, c] = _newton(design, labels, weight, penalties[r, c], w, factors[c])
                for k in range(free):
                    result[r, s, c, k, p] = w[k, p]
                    for j in range(p):
                        result[r, s, c, k, j] = w[k, j]
                        result[r, s, c, k, p] -= w[k, j] * mean[j]
                # The next split may start here only if its optimum is unique: else it would leak.
                if penalties[r, c] == 0:
                    w[:] = 0.0
    return result, converged


@kernel
def class_scatter(
    x: Floats, y: Floats, counts: Array, classes: int
) -> tuple[Floats, Floats, Floats]:
    """Class sizes (R, S, K), class means (R, S, K, p) and within-class scatter (R, S, p, p)."""
    replicates, splits, n = counts.shape
    p = x.shape[2]
    sizes, means = (
        np.zeros((replicates, splits, classes)),
        np.zeros((replicates, splits, classes, p)),
    )
    scatter, centred = np.empty((replicates, splits, p, p)), np.empty((n, p))
    for r in range(replicates):
        for s in range(splits):
            for i in range(n):
                k, count = int(y[r, i]), counts[r, s, i]
                sizes[r, s, k] += count
                for j in range(p):
                    means[r, s, k, j] += count * x[r, i, j]
            for k in range(classes):
                for j in range(p):
                    means[r, s, k, j] /= max(sizes[r, s, k], 1.0)
            for i in range(n):
                k, root = int(y[r, i]), np.sqrt(float(counts[r, s, i]))
                for j in range(p):
                    centred[i, j] = root * (x[r, i, j] - means[r, s, k, j])
            np.dot(centred.T, centred, scatter[r, s])
    return sizes, means, scatter


@kernel
def solve_symmetric(matrices: Floats, sides: Floats) -> tuple[Floats, Floats]:
    """Solutions (F, m, p) for matrices (F, p, p), and each matrix's smallest relative pivot."""
    solutions, pivots = sides.copy(), np.empty(len(matrices))
    for f in range(len(matrices)):
        factor = matrices[f].copy()
        pivots[f] = _cholesky(factor)
        for side in solutions[f]:
            _solve(factor, side)
    return solutions, pivots
