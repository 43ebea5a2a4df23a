"""The samplers. Classes y are (R, n), counts (R, S, n), changes (R, S, K) and seeds (R, S)."""

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.learners.kernels import compiled, internal, kernel
from simstudy.learners.kernels.bits import advance, below, inlined

_PLACES = 2**31
"""Between a row and its neighbour."""


@compiled
def _listed(rows: Ints, counts: Array) -> Ints:
    """The places in `rows` of the training rows, each as often as it counts."""
    size = 0
    for row in rows:
        size += counts[row]
    listed, size = np.empty(size, np.int64), 0
    for place in range(len(rows)):
        for _ in range(counts[rows[place]]):
            listed[size] = place
            size += 1
    return listed


@kernel
def recount(y: Ints, counts: Array, changes: Ints, seeds: Array) -> Array:
    """New counts: rows are added by draws with replacement, and dropped by draws without."""
    result, states = counts.copy(), seeds.copy()
    for r in range(len(y)):
        for label in range(changes.shape[2]):
            rows = np.flatnonzero(y[r] == label)
            for s in range(counts.shape[1]):
                change = changes[r, s, label]
                if change == 0:
                    continue
                listed, state = _listed(rows, counts[r, s]), states[r, s]
                for draw in range(abs(change)):
                    state = advance(state)
                    if change > 0:
                        result[r, s, rows[listed[below(state, len(listed))]]] += 1
                    else:
                        place = below(state, len(listed) - draw)
                        result[r, s, rows[listed[place]]] -= 1
                        listed[place] = listed[len(listed) - draw - 1]
                states[r, s] = state
    return result


@compiled
def _as_columns(members: Floats) -> Floats:
    """Rows (m, p) as columns, with zeros up to a multiple of 4, and means for missing values."""
    columns = np.zeros((-(-members.shape[1] // 4) * 4, len(members)))
    for j in range(members.shape[1]):
        total, known = 0.0, 0
        for value in members[:, j]:
            if not np.isnan(value):
                total, known = total + value, known + 1
        for i in range(len(members)):
            columns[j, i] = total / max(known, 1) if np.isnan(members[i, j]) else members[i, j]
    return columns


@internal(allocates=False)
def _measure(columns: Floats, own: int, distance: Floats) -> None:
    """Add the squared distances from row `own`, four features at a time."""
    for j in range(0, len(columns), 4):
        a, b, c, d = columns[j], columns[j + 1], columns[j + 2], columns[j + 3]
        a0, b0, c0, d0 = a[own], b[own], c[own], d[own]
        for i in range(len(distance)):
            e, f, g, h = a[i] - a0, b[i] - b0, c[i] - c0, d[i] - d0
            distance[i] = distance[i] + e * e + f * f + g * g + h * h


@inlined
def _nearest(columns: Floats, own: int, start: Floats, distance: Floats, found: Ints) -> None:
    """Fill `found` with the rows nearest to row `own`, which is the first.

    Each distance begins at `start`. Ties go to the earlier row.
    """
    for i in range(len(distance)):
        distance[i] = start[i]
    _measure(columns, own, distance)
    distance[own] = -1.0
    size, limit = 0, np.nan  # no distance compares as at least that
    for i in range(len(distance)):
        if not distance[i] >= limit:
            # The rows before i are done with, so their places hold the least distances, in order.
            size, value = min(size + 1, len(found)), distance[i]
            place = size - 1
            while place > 0 and distance[place - 1] > value:
                found[place], distance[place] = found[place - 1], distance[place - 1]
                place -= 1
            found[place], distance[place] = i, value
            limit = distance[size - 1] if size == len(found) else np.nan


@inlined
def _trained(nearest: Ints, rows: Ints, counts: Array, found: Ints) -> bool:
    """Whether the training rows among `nearest`, but for the first, can fill `found`."""
    size = -1
    for place in nearest:
        for _ in range(counts[rows[place]]):
            if size >= 0:
                found[size] = place
            size += 1
            if size == len(found):
                return True
    return False


@kernel
def smote(
    y: Ints, counts: Array, changes: Ints, seeds: Array, x: Floats, k: int, added: int
) -> tuple[Floats, Floats, Array]:
    """Each split's features, classes and counts, with room for `added` rows after the sample's.

    A row's nearest in its class are found once, and each split passes over its held-out ones.
    """
    (replicates, splits, n), p = counts.shape, x.shape[2]
    points = np.empty((replicates, splits, n + added, p))
    labels, used = np.zeros(points.shape[:3]), np.zeros(points.shape[:3], np.uint32)
    states, ends = seeds.copy(), np.full((replicates, splits), n)
    for r in range(replicates):
        for label in range(changes.shape[2]):
            if changes[r, :, label].max() == 0:
                continue
            rows = np.flatnonzero(y[r] == label)
            members, m = x[r][rows], len(rows)
            columns, distance, zeros = _as_columns(members), np.empty(m), np.zeros(m)
            depth = k + 1 if counts[r].min() > 0 else k + 4
            nearest, anew = np.full((m, min(depth, m)), -1), np.empty(min(k + 1, m), np.int64)
            for s in range(splits):
                if changes[r, s, label] == 0:
                    continue
                own, state = counts[r, s], states[r, s]
                listed = _listed(rows, own)
                near = np.full((m, max(min(k, len(listed) - 1), 1)), -1)
                held_out = np.full(m, np.inf)
                for i in listed:
                    held_out[i] = 0.0
                for new in range(ends[r, s], ends[r, s] + changes[r, s, label]):
                    state = advance(state)
                    first = listed[below(state, len(listed))]
                    if nearest[first, 0] < 0:
                        _nearest(columns, first, zeros, distance, nearest[first])
                    if near[first, 0] < 0 and not _trained(nearest[first], rows, own, near[first]):
                        near[first, 0] = first  # if it is alone
                        _nearest(columns, first, held_out, distance, anew)
                        _trained(anew, rows, own, near[first])
                    state = advance(state)
                    second = near[first, below(state, near.shape[1])]
                    state = advance(state)
                    share = below(state, _PLACES) / _PLACES
                    start, end, point = members[first], members[second], points[r, s, new]
                    for j in range(p):
                        point[j] = start[j] + share * (end[j] - start[j])
                    labels[r, s, new], used[r, s, new] = label, 1
                states[r, s] = state
                ends[r, s] += changes[r, s, label]
        for s in range(splits):
            source, copy = x[r].ravel(), points[r, s].ravel()
            for i in range(n * p):
                copy[i] = source[i]
            for i in range(ends[r, s] * p, len(copy)):
                copy[i] = 0.0
            for i in range(n):
                labels[r, s, i], used[r, s, i] = y[r, i], counts[r, s, i]
    return points, labels, used
