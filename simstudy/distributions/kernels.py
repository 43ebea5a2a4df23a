"""Compiled inner loops. Importing this module loads Numba, so distributions wait until needed."""

import math

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.learners.kernels import internal, kernel


@kernel
def _normals(rng: np.random.Generator, size: int) -> Floats:
    return rng.standard_normal(size)


def standard_normal(rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    """The very numbers of `rng.standard_normal`, and sooner if they are thousands."""
    if not isinstance(rng, np.random.Generator):  # as for clustered rows
        return rng.standard_normal(shape)
    return _normals(rng, math.prod(shape)).reshape(shape)


@internal(allocates=False, sums=True)
def _add_deviations(losses: Floats, share: Floats, deviation: Floats) -> float:
    total, mass = 0.0, 0.0
    for i in range(len(share)):
        total += losses[i] * share[i]
        mass += share[i]
    mean = total / mass
    for i in range(len(share)):
        deviation[i] += (losses[i] - mean) * share[i]
    return total


@kernel
def weigh(losses: Floats, share: Floats, deviation: Floats) -> Floats:
    """Sums (R, S, C) of losses (R, S, C, M) times share (R, S or 1, 1, M).

    Adds each loss's weighted deviation from their mean to `deviation`, which is contiguous.
    """
    totals = np.empty(losses.shape[:3])
    for r, s, c in np.ndindex(totals.shape):
        own = share[r, s % share.shape[1], 0]
        totals[r, s, c] = _add_deviations(losses[r, s, c], own, deviation[r, s, c])
    return totals


@kernel
def autoregress(coefficients: Floats, past: Floats, noise: Floats) -> Floats:
    """(R, m + steps): each series' `past` (R, m), continued with its own coefficients (R, p)."""
    start = past.shape[1]
    series = np.empty((len(past), start + noise.shape[1]))
    for r in range(len(past)):
        for t in range(series.shape[1]):
            value = past[r, t] if t < start else noise[r, t - start]
            for i in range(coefficients.shape[1] if t >= start else 0):
                value += coefficients[r, i] * series[r, t - 1 - i]
            series[r, t] = value
    return series


@kernel
def lagged_rows(w: Floats, ma: Floats, level: Floats, lags: int) -> tuple[Floats, Floats]:
    """x (R, n, lags) and y (R, n) from the last n + lags values of (1 + ma B) w + `level`."""
    n, start = len(level) - lags, w.shape[1] - len(level)
    x, y, z = np.empty((len(w), n, lags)), np.empty((len(w), n)), np.empty(len(level))
    for r in range(len(w)):
        shifted = w[r, start:]  # an index that starts at zero needs no test of its sign
        for t in range(len(z)):
            z[t] = shifted[t] + level[t]
        for j in range(ma.shape[1]):
            shifted = w[r, start - 1 - j :]
            for t in range(len(z)):
                z[t] += ma[r, j] * shifted[t]
        shifted = z[lags:]
        for t in range(n):
            y[r, t] = shifted[t]
        for lag in range(lags):
            shifted = z[lags - 1 - lag :]
            for t in range(n):
                x[r, t, lag] = shifted[t]
    return x, y
