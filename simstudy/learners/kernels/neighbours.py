"""Nearest neighbours: one ordering serves every split and every k."""

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.learners.kernels import kernel

LANES = 64


@kernel
def order(train: Floats, queries: Floats, depth: int) -> Ints:
    """The `depth` rows of train (R, n, p) nearest to each of queries (R, m, p): (R, m, depth).

    A squared distance carries its row number in its lowest bits, so ties go to the earlier row and
    a chain of min and max sorts many queries at once, without a branch.
    """
    replicates, n, p = train.shape
    m = queries.shape[1]
    low = 1
    while low < n:
        low = 2 * low + 1
    result = np.empty((replicates, m, depth), np.int32)
    points, distance = np.empty((p, LANES)), np.empty(LANES)
    best, key = np.empty((depth, LANES), np.int64), distance.view(np.int64)
    for r in range(replicates):
        for start in range(0, m, LANES):
            lanes = min(LANES, m - start)
            for lane in range(lanes):
                for j in range(p):
                    points[j, lane] = queries[r, start + lane, j]
            best[:] = np.iinfo(np.int64).max
            for i in range(n):
                distance[:] = 0.0
                for j in range(p):
                    coordinate = train[r, i, j]
                    for lane in range(lanes):
                        distance[lane] += (points[j, lane] - coordinate) ** 2
                for lane in range(lanes):
                    key[lane] = (key[lane] & ~low) | i
                for rank in range(min(depth, i + 1)):
                    for lane in range(lanes):
                        held = best[rank, lane]
                        best[rank, lane] = min(held, key[lane])
                        key[lane] = max(held, key[lane])
            for lane in range(lanes):
                for rank in range(depth):
                    result[r, start + lane, rank] = best[rank, lane] & low
    return result  # type: ignore[return-value]


@kernel
def average(nearest: Ints, rows: Ints, counts: Array, targets: Floats, k: Ints) -> Floats:
    """Means (R, S, C, t) of targets (R, n) over the k (R, S, C) nearest training rows.

    rows (R, S, t) index the queries of `nearest`. A mean is NaN where the ordering ran out.
    """
    replicates, splits, candidates = k.shape
    means = np.empty((replicates, splits, candidates, rows.shape[2]))
    sums = np.zeros(k.max() + 2)
    for r in range(replicates):
        for s in range(splits):
            most = k[r, s].max()
            for i in range(rows.shape[2]):
                query, found, total = rows[r, s, i], 0, 0.0
                for rank in range(nearest.shape[2]):
                    row = nearest[r, query, rank]
                    count = counts[r, s, row]
                    while count > 1 and found < most:
                        count, found, total = count - 1, found + 1, total + targets[r, row]
                        sums[found] = total
                    total += count * targets[r, row]
                    sums[found + 1] = total
                    found += count
                    if found >= most:
                        break
                for c in range(candidates):
                    wanted = k[r, s, c]
                    means[r, s, c, i] = sums[wanted] / wanted if wanted <= found else np.nan
    return means
