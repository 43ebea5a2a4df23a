"""Cox regression with Efron's ties by Newton's method, one fit after another."""

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.learners.kernels import internal, kernel
from simstudy.learners.kernels.cholesky import factorise, solve

_MOST_STEPS = 80
_TOLERANCE = 1e-4
"""A last step changes the log hazards by less, and leaves a far smaller error."""
_SAME_CURVATURE = 0.01
"""After a smaller change, the information is not computed again."""
_FEW_FEATURES = 24  # which do not repay BLAS
_VANISHED = 1e-5
"""A pivot that falls to this share of its first value shows a likelihood without a maximum."""


@internal(allocates=True)
def _training_set(
    x: Floats, y: Floats, rows: Ints, counts: Array, weight: Floats
) -> tuple[Floats, Floats, Ints, Floats]:
    """The design (p, rows) about its mean; that mean; each run of tied events' bounds and number;
    and each run's weight.

    The rows are latest first, so a risk set is all rows up to the end of a run of tied events.
    """
    design, centre = np.empty((x.shape[1], len(rows))), np.empty(x.shape[1])
    for j, column in enumerate(design):
        first, total = x[rows[0], j], 0.0  # measured from it, a constant feature is exactly 0
        for m, i in enumerate(rows):
            column[m] = x[np.uint64(i), j] - first
            total += column[m]
        for m in range(len(rows)):
            column[m] -= total / len(rows)
        centre[j] = first + total / len(rows)
    tied, mass, runs = np.zeros((len(rows), 3), np.int64), np.zeros(len(rows)), 0
    for m, i in enumerate(rows):
        if not np.signbit(y[i]):
            if runs == 0 or y[i] != y[rows[tied[runs - 1, 0]]]:
                tied[runs, 0] = m
                runs += 1
            tied[runs - 1, 1] = m + 1
            tied[runs - 1, 2] += counts[i]
            mass[runs - 1] += weight[i]
    return design, centre, tied[:runs], mass[:runs]


@internal(allocates=True, sums=True)
def _risk_sets(
    design: Floats, hazard: Floats, tied: Ints, mass: Floats, means: Floats, expected: Floats
) -> float:
    """The weighted sum of the logs of the risk sets' sizes, given the rows' weighted hazards.

    Fills in each event's mean of its risk set, times the root of its weight, and each row's
    expected number of events.
    """
    n, total, event = len(hazard), 0.0, 0
    sums, jumps = np.zeros(n + 1), np.zeros(n + 1)  # suffix sums of the jumps give the baseline
    bounds, shares = np.empty((means.shape[1], 2), np.uint64), np.empty((means.shape[1], 2))
    for m in range(n):
        sums[m + 1] = sums[m] + hazard[m]
    for run in range(len(tied)):
        start, stop, events = tied[run, 0], tied[run, 1], tied[run, 2]
        each = mass[run] / events
        for left in range(1, events + 1):  # Efron's sets lie between those with and without ties
            part = left / events
            size = (1 - part) * sums[start] + part * sums[stop]
            total += each * np.log(size)
            jumps[start] += each / size * (1 - part)
            jumps[stop] += each / size * part
            root = np.sqrt(each) / size
            bounds[event, 0], bounds[event, 1] = start, stop
            shares[event, 0], shares[event, 1] = root * (1 - part), root * part
            event += 1
    for j in range(len(means)):
        running = 0.0
        for m in range(n):
            running += hazard[m] * design[j, m]
            sums[m + 1] = running
        for e in range(event):
            means[j, e] = shares[e, 0] * sums[bounds[e, 0]] + shares[e, 1] * sums[bounds[e, 1]]
    baseline = 0.0
    for m in range(n - 1, -1, -1):
        baseline += jumps[m + 1]
        expected[m] = hazard[m] * baseline
    return total


@internal(allocates=True, sums=True)
def _information(design: Floats, expected: Floats, means: Floats, penalty: float) -> Floats:
    """Its lower triangle."""
    p, n = design.shape
    if p > _FEW_FEATURES:
        found = np.dot(design * expected, design.T) - np.dot(means, means.T)
    else:
        found = np.empty((p, p))
        for j in range(p):
            for k in range(j + 1):
                total = 0.0
                for m in range(n):
                    total += expected[m] * design[j, m] * design[k, m]
                for e in range(means.shape[1]):
                    total -= means[j, e] * means[k, e]
                found[j, k] = total
    for j in range(p):
        found[j, j] += 2 * penalty
    return found


@internal(allocates=False, sums=True)
def _move(design: Floats, step: Floats, slopes: Floats, scores: Floats) -> float:
    """Take the step; return a bound on the root mean square change of the log hazards."""
    squares = 0.0
    for j in range(len(step)):
        slopes[j] += step[j]
        for m in range(len(scores)):
            change = step[j] * design[j, m]
            scores[m] += change
            squares += change * change
    return np.sqrt(squares * len(step) / len(scores))


@internal(allocates=True, sums=True)
def _maximise(
    design: Floats, weight: Floats, events: Floats, tied: Ints, mass: Floats, penalty: float
) -> tuple[Floats, Floats]:
    """The slopes and the log hazards, or NaN. Half of a step that lowers the penalised likelihood
    is taken back."""
    p, n = design.shape
    slopes, step, first_pivots = np.zeros(p), np.zeros(p), np.zeros(p)
    scores, hazard, expected = np.zeros(n), np.empty(n), np.empty(n)
    means, factor = np.empty((p, tied[:, 2].sum())), np.empty((p, p))
    least = change = np.inf
    for attempt in range(_MOST_STEPS):
        top, loss = 0.0, 0.0
        for m in range(n):
            top = max(top, scores[m])
        for m in range(n):
            hazard[m] = weight[m] * np.exp(scores[m] - top)
            loss -= events[m] * (scores[m] - top)
        for j in range(p):
            loss += penalty * slopes[j] ** 2
        renews = change > _SAME_CURVATURE
        loss += _risk_sets(design, hazard, tied, mass, means[: p * renews], expected)
        if not -np.inf < loss <= least + 1e-10 * abs(least):
            step /= 2
            _move(design, -step, slopes, scores)
            continue
        least = loss
        if renews:
            factor = _information(design, expected, means, penalty)
            factorise(factor)
        for j in range(p):
            if attempt == 0:
                first_pivots[j] = factor[j, j]
            curved = _VANISHED * first_pivots[j] < factor[j, j] < np.inf
            if penalty == 0 and first_pivots[j] < np.inf and not curved:
                return slopes * np.nan, scores * np.nan
            score = -2 * penalty * slopes[j]
            for m in range(n):
                score += (events[m] - expected[m]) * design[j, m]
            step[j] = score
        solve(factor, step)
        change = _move(design, step, slopes, scores)
        if change < _TOLERANCE:
            return slopes, scores
    return slopes * np.nan, scores * np.nan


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
                slopes, scores = _maximise(design, weight, events, tied, mass, penalties[r, c])
                level = _log_baseline(scores, weight, tied[late:], mass[late:])
                for j in range(p):
                    fitted[r, s, c, j] = slopes[j]
                fitted[r, s, c, p] = level - np.dot(centre, slopes)
    return fitted
