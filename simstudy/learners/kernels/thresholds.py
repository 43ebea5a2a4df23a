"""The best threshold of one feature in one node.

A scan returns a key: the bits of the best gain, which order as the gain does, with its place in
the low bits. So one branch-free maximum finds both, gains that differ by rounding alone are tied,
and the lowest threshold wins a tie.
"""

import numpy as np

from simstudy.core.arrays import Array, Floats
from simstudy.learners.kernels.bags import mass_of, select_rows
from simstudy.learners.kernels.bits import bits_of, inlined, trailing_zeros
from simstudy.learners.nodes import Workspace

NO_SPLIT = -1
PLACES = 2**20 - 1  # the fewest low bits of a key: gains within 2e-10 of each other are tied
_FULL_SCALE = 4e18  # within a 64-bit integer
_LEAST_GAIN = 1e-17  # of a weighted split, over the squared range: less is rounding error
_GINI_SCALE = 0.7  # keeps tied whole numbers away from the edges at which keys are rounded


@inlined
def sort_rows(work: Workspace, feature: int, node: int, members: Array, rows: Array) -> None:
    """Write a node's `members` to `rows` in a feature's order, in the cheapest of three ways."""
    order, rank, size = work.order[feature], work.rank[feature], len(members)
    if 3 * size > len(order):
        select_rows(order, work.node, node, rows)
    elif size * size < 4 * len(work.marks):
        for i in range(size):
            place = np.uint64(0)
            for j in range(size):
                place += np.uint64(rank[members[j]] < rank[members[i]])
            rows[place] = members[i]
    else:
        one, place = np.uint64(1), np.uint64(0)
        for i in range(size):
            own = np.uint64(rank[members[i]])
            work.marks[own >> np.uint64(6)] |= one << (own & np.uint64(63))
        for w in range(len(work.marks)):
            word, work.marks[w] = work.marks[w], 0
            while word:
                rows[place] = order[np.uint64(64 * w) + trailing_zeros(word)]
                place += one
                word &= word - one


@inlined
def pack_deviations(
    work: Workspace, members: Array, mean: float, extent: float, total: int, weight_mask: int
) -> float:
    """Prepare a node for `scan_squares`, and return the gain of a perfect split.

    Deviations become whole numbers with the weight in their low bits. One exact addition then
    updates both sums, and features that divide the rows alike have the very same gain.
    """
    unit, squares = weight_mask + 1, 0.0
    scale = _FULL_SCALE / (extent * total * unit)
    for i in range(len(members)):
        row = members[i]
        deviation = (work.target[row] - mean) * scale
        work.packed[row] = work.weight[row] * (np.int64(deviation) * unit + 1)
        squares += work.weight[row] * deviation * deviation
    return squares * unit * unit / total


@inlined
def scan_squares(
    work: Workspace,
    rows: Array,
    x: Floats,
    tied: bool,
    first: int,
    total: int,
    weight_mask: int,
    place_mask: int,
) -> int:
    """The fall in squared error, or for two classes in Gini impurity, after rows[first:-1]."""
    best, sums = NO_SPLIT, 0
    for i in range(first):
        sums += work.packed[rows[i]]
    rest = rows[first:]
    for i in range(len(rest) - 1):
        sums += work.packed[rest[i]]
        left, deviation = sums & weight_mask, float(sums)
        balance = work.inverse[np.uint64(left)] * work.inverse[np.uint64(total - left)]
        key = (bits_of(deviation * deviation * balance) | place_mask) - i
        if tied:
            key = NO_SPLIT if x[rest[i]] == x[rest[i + 1]] else key
        best = max(best, key)
    return best


@inlined
def tally_classes(work: Workspace, members: Array, total: int) -> float:
    """Prepare a node for `scan_classes`, and return the gain of a perfect split."""
    for k in range(work.tallies.shape[1]):
        work.tallies[0, k] = 0
    for i in range(len(members)):
        work.tallies[0, np.uint64(work.target[members[i]])] += work.weight[members[i]]
    return _GINI_SCALE * total


@inlined
def scan_classes(
    work: Workspace, rows: Array, x: Floats, tied: bool, first: int, total: int, place_mask: int
) -> int:
    """The children's weighted purity, one minus Gini impurity, after rows[first:-1]."""
    in_node, on_left = work.tallies[0], work.tallies[1]
    best, left, left_squares, right_squares = NO_SPLIT, 0, 0, 0
    for k in range(len(in_node)):
        on_left[k] = 0
        right_squares += in_node[k] * in_node[k]
    for i in range(len(rows) - 1):
        label, weight = np.uint64(work.target[rows[i]]), work.weight[rows[i]]
        left_squares += weight * (2 * on_left[label] + weight)
        right_squares -= weight * (2 * (in_node[label] - on_left[label]) - weight)
        on_left[label] += weight
        left += weight
        purity = left_squares * work.inverse[np.uint64(left)]
        purity += right_squares * work.inverse[np.uint64(total - left)]
        key = (bits_of(_GINI_SCALE * purity) | place_mask) - (i - first)
        if i >= first and not (tied and x[rows[i]] == x[rows[i + 1]]):
            best = max(best, key)
    return best


@inlined
def _response(work: Workspace, row: int, v: int, width: int) -> float:
    """What a node's value v is the mean of: the target, or whether it is class v."""
    return work.target[row] if width == 1 else 1.0 * (work.target[row] == v)


@inlined
def weighted_means(work: Workspace, members: Array, means: Floats) -> float:
    """Fill in a node's values under sampling weights, and return its total weight."""
    total = 0.0
    for i in range(len(members)):
        total += mass_of(work, members[i])
    for v in range(len(means)):
        summed = 0.0
        for i in range(len(members)):
            summed += mass_of(work, members[i]) * _response(work, members[i], v, len(means))
        means[v] = summed / total
    return total


@inlined
def scan_weighted(
    work: Workspace,
    rows: Array,
    x: Floats,
    places: tuple[int, int],
    means: Floats,
    extent: float,
    place_mask: int,
) -> int:
    """The fall in squared error or Gini impurity under sampling weights, which are not whole.

    `places` are the first and last of the node's sorted `rows` that may be next to a threshold.
    """
    (first, last), best, left, total = places, NO_SPLIT, 0.0, 0.0
    for v in range(len(means)):
        work.sums[v] = 0.0
    for i in range(len(rows)):
        total += mass_of(work, rows[i])
    for i in range(last):
        share, squares = mass_of(work, rows[i]) / total, 0.0
        left += share
        for v in range(len(means)):
            work.sums[v] += share * (_response(work, rows[i], v, len(means)) - means[v]) / extent
            squares += work.sums[v] ** 2
        if i >= first and x[rows[i]] != x[rows[i + 1]]:
            gain = max(squares / (left * max(1 - left, 1e-14)), _LEAST_GAIN)
            best = max(best, (bits_of(_GINI_SCALE * gain) | place_mask) - (i - first))
    return best


@inlined
def allowed_places(work: Workspace, rows: Array, leaf: int) -> tuple[int, int]:
    """The first and the last of the sorted rows that may be next to a threshold."""
    first, last = 0, len(rows) - 1
    if leaf > 1:
        left, right = work.copies[rows[first]], work.copies[rows[last]]
        while left < leaf and first < last:
            first += 1
            left += work.copies[rows[first]]
        while right < leaf and first < last:
            last -= 1
            right += work.copies[rows[last]]
    return first, last
