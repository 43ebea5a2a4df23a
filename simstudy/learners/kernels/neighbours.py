"""Nearest neighbours: one ordering serves every k."""

from typing import Any

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.learners.kernels import internal, kernel
from simstudy.learners.kernels.lanes import (
    LANES,
    as_key,
    greater,
    in_groups,
    in_lanes,
    lesser,
    spread,
)

_SHORT_KEY_ROWS = 255
"""With more rows, 32 bits leave the distance so few that close calls are the rule."""


@internal(allocates=True)
def _row_bits(n: int) -> int:
    mask = 1
    while mask < n:
        mask = 2 * mask + 1
    return mask


@internal(allocates=True)
def _nearest(
    train: Floats, listed: Ints, queries: Floats, asked: Ints, at: Floats, keys: Array
) -> None:
    """Fill keys (depth, LANES) with the nearest `listed` rows to each of the `asked` queries.

    A key is a squared distance with its row number in the lowest bits. So ties go to the earlier
    row, and a chain of minima and maxima sorts without a branch.
    """
    points, best, mask = in_lanes(at), in_lanes(keys), _row_bits(len(train))
    for lane, query in enumerate(asked):
        for j in range(len(points)):
            at[j, lane] = queries[query, j]
    nowhere = as_key(spread(np.inf), mask, 0, best)
    for rank in range(len(best)):
        best[rank] = nowhere

    def key(i: int) -> Any:
        if i >= len(listed):
            return nowhere
        row, distance = listed[i], spread(0.0)
        for j in range(len(points)):
            gap = points[j] - train[row, j]
            distance += gap * gap
        return as_key(distance, mask, row, best)

    for i in range(0, len(listed), 3):  # several rows a pass, for less traffic with memory
        a, b, c = key(i), key(i + 1), key(i + 2)
        for rank in range(min(len(best), i + 3)):
            held, a = lesser(best[rank], a), greater(best[rank], a)
            held, b = lesser(held, b), greater(held, b)
            best[rank], c = lesser(held, c), greater(held, c)


@internal(allocates=True)
def _clear_cut(keys: Array, mask: int, k: Ints) -> bool:
    """Whether, for each k, the distances in the keys tell the k-th row from the next."""
    close = 0
    for rank in k:
        for lane in range(LANES):
            close += keys[rank - 1, lane] | mask == keys[rank, lane] | mask
    return close == 0


@kernel
def by_split(
    train: Floats, counts: Array, targets: Floats, queries: Floats, rows: Ints, k: Ints
) -> Floats:
    """Means (R, S, C, t, T) of targets (R, T, n) over the k (R, S, C) nearest training rows.

    rows (R, S, t) index queries (R, m, p). A mean is NaN if there are fewer than k rows.
    Keys of 32 bits sort several times faster; a close call is sorted again with 64.
    """
    replicates, splits, candidates = k.shape
    groups = -(-rows.shape[2] // LANES)
    padded = np.empty((replicates, splits, candidates, targets.shape[1], groups * LANES))
    means = in_groups(padded)
    at, mask = np.zeros((train.shape[2], LANES)), _row_bits(train.shape[1])
    for r in range(replicates):
        for s in range(splits):
            listed = np.repeat(np.arange(train.shape[1]), counts[r, s])
            depth = k[r, s].max()
            short, keys = np.empty((depth + 1, LANES), np.int32), np.empty((depth, LANES), np.int64)
            sums = np.zeros((depth + 1, LANES))
            running, distinct = in_lanes(sums), counts[r, s].max() == 1
            shorten = distinct and train.shape[1] <= _SHORT_KEY_ROWS
            for group in range(groups):
                asked = rows[r, s, group * LANES : (group + 1) * LANES]
                if shorten:
                    _nearest(train[r], listed, queries[r], asked, at, short)
                if not (shorten and _clear_cut(short, mask, k[r, s])):
                    _nearest(train[r], listed, queries[r], asked, at, keys)
                    short[:depth] = keys & mask
                for which, target in enumerate(targets[r]):
                    for rank in range(depth):
                        for lane in range(LANES):
                            sums[rank + 1, lane] = target[np.uint64(short[rank, lane] & mask)]
                    for rank in range(depth):
                        running[rank + 1] += running[rank]
                    for c, wanted in enumerate(k[r, s]):
                        size = float(wanted) if wanted <= len(listed) else np.nan
                        means[r, s, c, which, group] = running[wanted] / size
    return padded[..., : rows.shape[2]].transpose((0, 1, 2, 4, 3))


@kernel
def order(train: Floats, queries: Floats, depth: int) -> Ints:
    """The `depth` rows of train (R, n, p) nearest to each of queries (R, m, p): (R, m, depth)."""
    (replicates, n, p), m = train.shape, queries.shape[1]
    result = np.empty((replicates, m, depth), np.int32)
    at, keys = np.zeros((p, LANES)), np.empty((depth, LANES), np.int64)
    every, mask = np.arange(max(n, m)), _row_bits(n)
    for r in range(replicates):
        for start in range(0, m, LANES):
            asked = every[start : min(start + LANES, m)]
            _nearest(train[r], every[:n], queries[r], asked, at, keys)
            for lane, query in enumerate(asked):
                for rank in range(depth):
                    result[r, query, rank] = keys[rank, lane] & mask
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
