"""The penalised sum of log losses on one training set, with its derivatives.

Coefficients are (L, p + 1), the intercept last, padded with zeros. With two classes L is 1, and
class 0 scores zero. Rows come in G groups of `LANES`, of which the last is filled with rows of
weight 0.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.learners.kernels import internal
from simstudy.learners.kernels.bits import signed
from simstudy.learners.kernels.lanes import (
    LANES,
    across,
    exp,
    if_positive,
    in_groups,
    in_lanes,
    log,
    spread,
)
from simstudy.learners.kernels.products import BLOCK, add_products

_CERTAIN = 44.0  # a class that scores so far below another has probability 0
_TOLERANCE = 1e-6
"""At a minimum, the terms of each derivative cancel to this share of their absolute sum."""

helper = internal(allocates=False)


class Training(NamedTuple):
    """The arrays that serve one training set after another."""

    rows: Array  # (n + LANES,)
    groups: Ints  # (1,): how many are in use
    centre: Floats  # (p,)
    design: Floats  # (G, p + 1, LANES): the features about their centre, and ones
    labels: Floats  # (G, LANES)
    weight: Floats  # (G, LANES)
    sizes: Floats  # (K,): the weight of each class
    fitted: Floats  # (G, L, LANES): the probabilities at the last coefficients
    misfit: Floats  # (G, LANES): the sum of each row's absolute residuals there
    terms: Floats  # (BLOCK, L or p + 1, LANES): what the design is multiplied by
    moments: Floats  # (2, p + 1, LANES)

    @classmethod
    def of(cls, n: int, p: int, lines: int) -> Self:
        groups = -(-n // LANES)
        return cls(
            rows=np.empty(n + LANES, np.uint64),
            groups=np.empty(1, np.int64),
            centre=np.empty(p),
            design=aligned(groups, p + 1, LANES),
            labels=aligned(groups, LANES),
            weight=aligned(groups, LANES),
            sizes=np.empty(max(lines, 2)),
            fitted=aligned(groups, lines, LANES),
            misfit=aligned(groups, LANES),
            terms=aligned(min(groups, BLOCK), max(lines, p + 1), LANES),
            moments=aligned(2, p + 1, LANES),
        )


def aligned(*shape: int) -> Floats:
    """Zeros that start on a cache line, where vectors load twice as fast."""
    room = np.zeros(math.prod(shape) + 8)
    return room[-room.ctypes.data % 64 // 8 :][: len(room) - 8].reshape(shape)


@helper
def _median(a: float, b: float, c: float) -> float:
    low, high = (a, b) if a < b else (b, a)
    return low if c < low else high if c > high else c


@helper
def _set_centre(data: Training, x: Floats, size: int) -> None:
    """A median of medians of nine rows. Unlike a mean, an extreme value does not drag it."""
    rows, centre, medians = data.rows, data.centre, data.terms
    for i in range(3):
        a, b = x[rows[(2 * i + 1) * size // 18]], x[rows[(2 * i + 7) * size // 18]]
        c = x[rows[(2 * i + 13) * size // 18]]
        for j in range(len(centre)):
            medians[0, j, i] = _median(a[j], b[j], c[j])
    for j in range(len(centre)):
        centre[j] = _median(medians[0, j, 0], medians[0, j, 1], medians[0, j, 2])


@helper
def load(data: Training, x: Floats, y: Floats, counts: Array) -> bool:
    """Take in the rows that count; whether they have several classes."""
    rows, centre, design, sizes, size = data.rows, data.centre, data.design, data.sizes, signed(0)
    labels, weight, mixed = data.labels, data.weight, False
    for i in range(len(y)):
        rows[size] = i
        size += counts[i] != 0
    for k in range(len(sizes)):
        sizes[k] = 0.0
    data.groups[0] = (size + LANES - 1) // LANES
    if size:
        _set_centre(data, x, size)
    for g in range(data.groups[0]):
        own = rows[g * LANES :]
        for lane in range(LANES):
            real = g * LANES + lane < size
            row = own[lane] = own[lane] if real else rows[0]
            design[g, len(centre), lane], labels[g, lane] = 1.0, y[row]
            weight[g, lane] = counts[row] * real
            sizes[np.uint64(y[row])] += weight[g, lane]
            mixed |= y[row] != labels[0, 0]
        for j in range(len(centre)):
            level = centre[j]
            for lane in range(LANES):
                design[g, j, lane] = x[own[lane], j] - level
    return mixed


@helper
def clear(vectors: Floats) -> None:
    """Fill a padded matrix with zeros."""
    out = in_groups(vectors)
    for k in range(len(out)):
        for group in range(out.shape[1]):
            out[k, group] = spread(0.0)


@helper
def _block_end(data: Training, start: int) -> int:
    return start + BLOCK if start + BLOCK < data.groups[0] else data.groups[0]


@helper
def _fill_scores(data: Training, w: Floats, start: int) -> None:
    """Set the `terms` to the scores of a block, two groups at a time."""
    design, terms, end = in_lanes(data.design), in_lanes(data.terms), _block_end(data, start)
    for g in range(end - start + 1 >> 1):
        one, other = np.uint64(start + g), np.uint64(end - 1 - g)
        for k in range(len(w)):
            first = second = spread(0.0)
            for j in range(design.shape[1]):
                first += w[k, j] * design[one, j]
                second += w[k, j] * design[other, j]
            terms[g, k], terms[end - start - 1 - g, k] = first, second


@helper
def _add_products(data: Training, start: int, out: Floats, triangle: np.bool_) -> None:
    add_products(data.terms, data.design[start : _block_end(data, start)], out, triangle)


@helper
def _start_with_penalty(data: Training, penalty: float, w: Floats, out: Floats) -> float:
    """Set `out` to the gradient of the penalty, and return the penalty."""
    total = 0.0
    for k in range(len(w)):
        for j in range(len(data.centre)):
            out[k, j] = 2 * penalty * w[k, j]
            total += penalty * w[k, j] * w[k, j]
        out[k, len(data.centre)] = 0.0
    return total


@helper
def _decay(gap: float) -> float:
    return if_positive(gap - _CERTAIN, 0.0, exp(0.0 - gap))


@helper
def objective(data: Training, penalty: float, w: Floats, gradient: Floats) -> float:
    """The value at w. Fills the `gradient`, and the probabilities that other derivatives use."""
    terms, fitted, misfit = in_lanes(data.terms), in_lanes(data.fitted), in_lanes(data.misfit)
    labels, weight, binary = in_lanes(data.labels), in_lanes(data.weight), 1.0 * (len(w) == 1)
    total = _start_with_penalty(data, penalty, w, gradient)
    for start in range(0, data.groups[0], BLOCK):
        _fill_scores(data, w, start)
        losses = spread(0.0)
        for g in range(start, _block_end(data, start)):
            scores, shares, top = terms[g - start], fitted[g], spread(0.0 if binary else -np.inf)
            for k in range(len(w)):
                top = if_positive(scores[k] - top, scores[k], top)
            mass = spread(0.0)
            for k in range(len(w)):
                # Of two classes one is at the top, so the other's distance serves for both.
                decay = _decay(top - scores[k] + top * binary)
                shares[k] = if_positive(top * binary, 1.0, decay)
                mass += decay
            mass += binary
            inverse, own, missed = 1.0 / mass, spread(0.0), spread(1e-7)  # for rounding
            for k in range(len(w)):
                gap = labels[g] - (k + binary)
                target, share = if_positive(gap * gap, 0.0, 1.0), shares[k] * inverse
                own += target * scores[k]
                missed += if_positive(target, 1.0 - share, share)
                shares[k], scores[k] = share, weight[g] * (share - target)
            losses, misfit[g] = losses + weight[g] * (log(mass) + (top - own)), weight[g] * missed
        total += across(losses)
        _add_products(data, start, gradient, np.False_)
    return total


@helper
def hessian_times(data: Training, penalty: float, direction: Floats, product: Floats) -> None:
    """Fill `product`, without forming the Hessian."""
    terms, fitted, weight = in_lanes(data.terms), in_lanes(data.fitted), in_lanes(data.weight)
    _start_with_penalty(data, penalty, direction, product)
    for start in range(0, data.groups[0], BLOCK):
        _fill_scores(data, direction, start)
        for g in range(start, _block_end(data, start)):
            scores, shares, mean = terms[g - start], fitted[g], spread(0.0)
            for k in range(len(shares)):
                mean += shares[k] * scores[k]
            for k in range(len(shares)):
                scores[k] = weight[g] * shares[k] * (scores[k] - mean)
        _add_products(data, start, product, np.False_)


@helper
def fill_hessian(data: Training, penalty: float, k: int, hessian: Floats) -> None:
    """The upper triangle of the block that belongs to line k."""
    terms, fitted, weight = in_lanes(data.terms), in_lanes(data.fitted), in_lanes(data.weight)
    design = in_lanes(data.design)
    clear(hessian)
    for start in range(0, data.groups[0], BLOCK):
        for g in range(start, _block_end(data, start)):
            curvature, scaled = weight[g] * fitted[g, k] * (1.0 - fitted[g, k]), terms[g - start]
            for j in range(len(hessian)):
                scaled[j] = curvature * design[g, j]
        _add_products(data, start, hessian, np.True_)
    for j in range(len(hessian) - 1):
        hessian[j, j] += 2 * penalty


@helper
def is_stationary(data: Training, penalty: float, value: float, gradient: Floats) -> bool:
    """Whether the gradient is zero, whatever the features' units, at an objective of this `value`.

    Newton's decrement does not show that: it misses a direction that the Hessian has lost.
    """
    design, misfit, moments = in_lanes(data.design), in_lanes(data.misfit), in_lanes(data.moments)
    centres, masses, p = moments[0], moments[1], len(data.centre)
    for j in range(p + 1):
        centres[j] = masses[j] = spread(0.0)
    for g in range(data.groups[0]):
        for j in range(p + 1):
            centres[j] += misfit[g] * design[g, j]
    total = across(centres[p])
    for j in range(p + 1):
        centres[j] = spread(across(centres[j]) / total if j < p else 0.0)
    for g in range(data.groups[0]):
        for j in range(p + 1):
            gap = design[g, j] - centres[j]
            masses[j] += misfit[g] * if_positive(gap, gap, 0.0 - gap)
    # With a penalty, a derivative g can lower the objective by at most g^2 / (4 penalty).
    slack, met = (1e-12 * penalty * value) ** 0.5, True
    for j in range(p + 1):
        limit = _TOLERANCE * across(masses[j]) + slack * (j < p)
        for k in range(len(gradient)):
            met &= abs(gradient[k, j] - data.moments[0, j, 0] * gradient[k, p]) <= limit
    return met or value < 1e-8  # no objective is below 0
