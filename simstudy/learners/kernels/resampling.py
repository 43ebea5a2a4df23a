"""The samplers. Classes y are (R, n), counts (R, S, n), changes (R, S, K) and seeds (R, S)."""

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.learners.kernels import compiled, kernel
from simstudy.learners.kernels.bits import advance, below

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
def _nearest(columns: Floats, own: int, distance: Floats, found: Ints) -> None:
    """Fill `found` with the rows of columns (p, m) nearest to row `own`, which is the first.

    Ties go to the earlier row. A missing value adds nothing to a distance.
    """
    for i in range(len(distance)):
        distance[i] = 0.0
    for j in range(len(columns)):
        column, centre = columns[j], columns[j, own]
        for i in range(len(distance)):
            square = (column[i] - centre) * (column[i] - centre)
            distance[i] += square if square > 0 else 0.0
    distance[own] = -1.0
    size, limit = 0, np.inf
    for i in range(len(distance)):
        if distance[i] < limit or size < len(found):
            size = min(size + 1, len(found))
            place = size - 1
            while place > 0 and distance[found[place - 1]] > distance[i]:
                found[place] = found[place - 1]
                place -= 1
            found[place] = i
            limit = distance[found[size - 1]]


@compiled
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

    A class's rows are ordered by distance once, and each split passes over its held-out ones.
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
            columns, distance = members.T.copy(), np.empty(m)
            spare = 0 if counts[r].min() > 0 else k + 4
            nearest, every = np.empty((m, min(k + 1 + spare, m)), np.int64), np.empty(m, np.int64)
            for i in range(m):
                _nearest(columns, i, distance, nearest[i])
            for s in range(splits):
                if changes[r, s, label] == 0:
                    continue
                own, state = counts[r, s], states[r, s]
                listed = _listed(rows, own)
                near = np.empty((m, max(min(k, len(listed) - 1), 1)), np.int64)
                for i in listed:
                    near[i, 0] = i
                    if not _trained(nearest[i], rows, own, near[i]):
                        _nearest(columns, i, distance, every)
                        _trained(every, rows, own, near[i])
                for new in range(ends[r, s], ends[r, s] + changes[r, s, label]):
                    state = advance(state)
                    first = listed[below(state, len(listed))]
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
