"""Cox regression with Efron's ties by Newton's method, one fit after another."""

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.learners.kernels import internal, kernel
from simstudy.learners.kernels.cholesky import factorise, solve

_MOST_STEPS = 80
_TOLERANCE = 1e-5
"""A last step changes no log hazard by more, and leaves an error of about its square."""
_VANISHED = 1e-5
"""A pivot that falls to this share of its first value shows a likelihood without a maximum."""


@internal(allocates=True)
def _training_set(
    x: Floats, y: Floats, rows: Ints, counts: Array, weight: Floats
) -> tuple[Floats, Floats, Ints, Floats]:
    """The design about its mean, that mean, and the `tied` rows' bounds and number of events.

    The rows are latest first, so a risk set is all rows up to the end of a run of tied events.
    """
    design, centre = np.empty((len(rows), x.shape[1])), np.zeros(x.shape[1])
    for m, i in enumerate(rows):
        for j in range(len(centre)):
            design[m, j] = x[i, j] - x[rows[0], j]  # so that a constant feature is exactly 0
            centre[j] += design[m, j] / len(rows)
    for m in range(len(rows)):
        for j in range(len(centre)):
            design[m, j] -= centre[j]
    tied, mass, runs = np.zeros((len(rows), 3), np.int64), np.zeros(len(rows)), 0
    for m, i in enumerate(rows):
        if not np.signbit(y[i]):
            if runs == 0 or y[i] != y[rows[tied[runs - 1, 0]]]:
                tied[runs, 0] = m
                runs += 1
            tied[runs - 1, 1] = m + 1
            tied[runs - 1, 2] += counts[i]
            mass[runs - 1] += weight[i]
    return design, centre + x[rows[0]], tied[:runs], mass[:runs]


@internal(allocates=True, sums=True)
def _risk_sets(
    design: Floats, hazard: Floats, tied: Ints, mass: Floats, means: Floats, expected: Floats
) -> float:
    """The weighted sum of the logs of the risk sets' sizes, given the rows' weighted hazards.

    Fills in each event's mean of its risk set, times the root of its weight, and each row's
    expected number of events.
    """
    p, size, total, seen, event = design.shape[1], 0.0, 0.0, 0, 0
    sums, own = np.zeros(p), np.zeros(p)
    jumps = np.zeros(len(hazard) + 1)  # their suffix sums are the baseline at each row
    for run in range(len(tied)):
        start, stop, events = tied[run, 0], tied[run, 1], tied[run, 2]
        for m in range(seen, start):
            size += hazard[m]
            for j in range(p):
                sums[j] += hazard[m] * design[m, j]
        own_size, each = 0.0, mass[run] / events
        for m in range(start, stop):
            own_size += hazard[m]
            for j in range(p):
                own[j] += hazard[m] * design[m, j]
        for left in range(1, events + 1):
            part = left / events
            inverse = 1 / (size + part * own_size)
            total -= each * np.log(inverse)
            jumps[stop] += each * inverse * part
            jumps[start] += each * inverse * (1 - part)
            inverse *= np.sqrt(each)
            for j in range(p):
                means[event, j] = (sums[j] + part * own[j]) * inverse
            event += 1
        size, seen = size + own_size, stop
        for j in range(p):
            sums[j] += own[j]
            own[j] = 0.0
    baseline = 0.0
    for m in range(len(hazard) - 1, -1, -1):
        baseline += jumps[m + 1]
        expected[m] = hazard[m] * baseline
    return total


@internal(allocates=True, sums=True)
def _maximise(
    design: Floats, weight: Floats, events: Floats, tied: Ints, mass: Floats, penalty: float
) -> Floats:
    """The slopes, or NaN. A step that lowers the penalised likelihood is halved."""
    n, p = design.shape
    slopes, step, first_pivots = np.zeros(p), np.zeros(p), np.zeros(p)
    scores, hazard, expected = np.zeros(n), np.empty(n), np.empty(n)
    means, scaled, least = np.empty((tied[:, 2].sum(), p)), np.empty((n, p)), np.inf
    for attempt in range(_MOST_STEPS):
        top, loss = scores.max(), penalty * np.dot(slopes, slopes)
        for m in range(n):
            hazard[m] = weight[m] * np.exp(scores[m] - top)
            loss -= events[m] * (scores[m] - top)
        loss += _risk_sets(design, hazard, tied, mass, means, expected)
        if not -np.inf < loss <= least + 1e-10 * abs(least):
            step /= 2
            slopes -= step
            scores = np.dot(design, slopes)
            continue
        least, step = loss, -2 * penalty * slopes
        for m in range(n):
            for j in range(p):
                scaled[m, j] = expected[m] * design[m, j]
                step[j] += events[m] * design[m, j] - scaled[m, j]
        information = np.dot(scaled.T, design) - np.dot(means.T, means)
        for j in range(p):
            information[j, j] += 2 * penalty
        factorise(information)
        for j in range(p):
            if attempt == 0:
                first_pivots[j] = information[j, j]
            curved = _VANISHED * first_pivots[j] < information[j, j] < np.inf
            if penalty == 0 and first_pivots[j] < np.inf and not curved:
                return np.full(p, np.nan)
        solve(information, step)
        slopes += step
        moved = np.dot(design, slopes)
        if np.abs(moved - scores).max() < _TOLERANCE:
            return slopes
        scores = moved
    return np.full(p, np.nan)


@internal(allocates=True)
def _log_baseline(scores: Floats, weight: Floats, tied: Ints, mass: Floats) -> float:
    """Breslow's cumulative hazard over these runs of events; all but none, if there are none."""
    top = scores.max()
    sizes, total = np.cumsum(weight * np.exp(scores - top)), 0.0
    for run in range(len(tied)):
        total += mass[run] / sizes[tied[run, 1] - 1]
    return np.log(total) - top if len(tied) else -36.0


@kernel
def cox(
    x: Floats,
    y: Floats,
    order: Ints,
    counts: Array,
    weights: Floats,
    penalties: Floats,
    horizon: float,
) -> Floats:
    """(R, S, C, p + 1): the slopes, and last the log baseline hazard by the horizon.

    `order` (R, n) has the latest row first. Of the rows (R, S, n), tied events are numbered by
    their `counts`, and weighed by their `weights`. A fit without events, or a maximum, is NaN.
    """
    p = x.shape[2]
    fitted = np.full((counts.shape[0], counts.shape[1], penalties.shape[1], p + 1), np.nan)
    for r in range(counts.shape[0]):
        for s in range(counts.shape[1]):
            rows = order[r][counts[r, s][order[r]] > 0]
            design, centre, tied, mass = _training_set(
                x[r], y[r], rows, counts[r, s], weights[r, s]
            )
            if len(tied) == 0 or not np.isfinite(centre.sum()):
                continue
            weight, times = weights[r, s][rows], y[r][rows]
            events = weight * ~np.signbit(times)
            late = np.count_nonzero(times[tied[:, 0]] > horizon)
            for c in range(penalties.shape[1]):
                slopes = _maximise(design, weight, events, tied, mass, penalties[r, c])
                level = _log_baseline(np.dot(design, slopes), weight, tied[late:], mass[late:])
                for j in range(p):
                    fitted[r, s, c, j] = slopes[j]
                fitted[r, s, c, p] = level - np.dot(centre, slopes)
    return fitted
