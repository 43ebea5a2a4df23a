"""The best threshold of one feature in a two-class node: exact, and with little sorting.

The rows fall into buckets by their rank. The gain in Gini impurity is convex in the two classes'
weights on the left, so inside a bucket it is at most what it would be if one class came first. Only
the few buckets whose bound reaches the best gain so far are sorted. In a short table, each rank is
a bucket.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.learners.kernels.bits import inlined, signed, trailing_zeros
from simstudy.learners.kernels.lanes import LANES, highest, if_positive, in_groups, spread
from simstudy.learners.nodes import Workspace

_HIGH, _LOW = 2**32, 2**32 - 1
_ROWS_PER_BUCKET = 8


class Buckets(NamedTuple):
    """An entry is a weight in the high half of a whole number, and that of class 1 in the low."""

    entries: Ints  # of a node's members
    grades: Ints  # of its members, in the current feature
    sums: Ints  # (B,): of each bucket's entries; and then where its next member goes in `slots`
    edges: Floats  # (2, B + 1): the weight before each bucket, and that of class 1
    bounds: Floats  # (B,): on the gains in each bucket
    slots: Ints  # a member's grade in the high half, and its place in the low
    by_grade: Ints  # (n,): the sums of entries; 0 between scans

    @classmethod
    def of(cls, n: int, most_rows: int) -> Self:
        size = n // _ROWS_PER_BUCKET + LANES
        entries, grades, slots = (np.empty(rows, np.int64) for rows in (n, n, most_rows))
        sums, edges = np.empty(size, np.int64), np.zeros((2, size + 1))
        return cls(entries, grades, sums, edges, np.empty(size), slots, np.zeros(n, np.int64))


@inlined
def load_node(buckets: Buckets, work: Workspace, members: Array) -> None:
    for i in range(len(members)):
        buckets.entries[i] = work.weight[members[i]] * (_HIGH + signed(work.target[members[i]]))


@inlined
def gini_gain(left: Any, left_ones: Any, total: float, ones: float) -> Any:
    """In proportion to the fall in impurity; 0 if a side is empty."""
    excess = left_ones * total - left * ones
    return excess * excess / (left * (total - left) + 1e-100)


@inlined
def _fill_bounds(buckets: Buckets, size: int, total: float, ones: float) -> tuple[float, float]:
    """From the sums of the first `size` buckets. Returns the best gain at an edge, and inside."""
    sums, left, left_ones, running = buckets.sums, buckets.edges[0], buckets.edges[1], 0
    for b in range(size):
        sums[b], running = running >> 32, running + sums[b]
        left[b + 1], left_ones[b + 1] = running >> 32, running & _LOW
    before, after = in_groups(left), in_groups(left[1:])
    ones_before, ones_after = in_groups(left_ones), in_groups(left_ones[1:])
    at_edges = anywhere = spread(0.0)
    for g in range(size // LANES):
        own = ones_after[g] - ones_before[g]
        edge = gini_gain(after[g], ones_after[g], total, ones)
        ones_first = gini_gain(before[g] + own, ones_after[g], total, ones)
        ones_last = gini_gain(after[g] - own, ones_before[g], total, ones)
        bound = if_positive(ones_first - ones_last, ones_first, ones_last)
        in_groups(buckets.bounds)[g] = bound = if_positive(bound - edge, bound, edge)
        at_edges = if_positive(edge - at_edges, edge, at_edges)
        anywhere = if_positive(bound - anywhere, bound, anywhere)
    return highest(at_edges), highest(anywhere)


@inlined
def scan_grades(
    buckets: Buckets,
    marks: Array,
    by_row: Array,
    members: Array,
    total: float,
    ones: float,
    best: float,
) -> tuple[float, int]:
    """As `scan_buckets`, by visiting every grade that is present. `marks` has a bit for each."""
    sums, running, cut, one = buckets.by_grade, 0, 0, np.uint64(1)
    for i in range(len(members)):
        grade = np.uint64(by_row[members[i]])
        sums[grade] += buckets.entries[i]
        marks[grade >> np.uint64(6)] |= one << (grade & np.uint64(63))
    for place in range(len(marks)):
        word, marks[place] = marks[place], 0
        while word:
            grade, word = np.uint64(64 * place) + trailing_zeros(word), word & (word - one)
            running, sums[grade] = running + sums[grade], 0
            left = float(running >> 32)
            gain = gini_gain(left, float(running & _LOW), total, ones) if left < total else -1.0
            cut, best = signed(grade) + 1 if gain > best else cut, gain if gain > best else best
    return best, cut


@inlined
def scan_buckets(
    buckets: Buckets, by_row: Array, members: Array, total: float, ones: float, best: float
) -> tuple[float, int]:
    """The greatest gain and its cut, given each row's grade; a cut of 0 unless it beats `best`."""
    entries, grades, sums, slots = buckets.entries, buckets.grades, buckets.sums, buckets.slots
    least, greatest, cut = _HIGH, 0, 0
    for i in range(len(members)):
        grades[i] = grade = signed(by_row[members[i]])
        least, greatest = min(least, grade), max(greatest, grade)
    size = (len(members) // (_ROWS_PER_BUCKET * LANES) + 1) * LANES
    scale = signed(size * _HIGH / (greatest - least + 1))
    for b in range(size):
        sums[b] = 0
    for i in range(len(members)):
        sums[np.uint64((grades[i] - least) * scale >> 32)] += entries[i]
    floor, ceiling = _fill_bounds(buckets, size, total, ones)
    if ceiling <= best or least == greatest:
        return best, cut
    for i in range(len(members)):
        bucket = np.uint64((grades[i] - least) * scale >> 32)
        slots[np.uint64(sums[bucket])] = grades[i] * _HIGH + i
        sums[bucket] += 1
    for b in range(size):
        if buckets.bounds[b] < max(floor, best):
            continue
        left, left_ones = buckets.edges[0, b], buckets.edges[1, b]
        own = slots[np.uint64(left) : np.uint64(sums[b])]
        for i in range(1, len(own)):
            slot, place = own[i], np.uint64(i)
            while place and own[place - np.uint64(1)] > slot:
                own[place], place = own[place - np.uint64(1)], place - np.uint64(1)
            own[place] = slot
        for i in range(len(own)):
            grade, entry = own[i] >> 32, entries[np.uint64(own[i] & _LOW)]
            left, left_ones = left + (entry >> 32), left_ones + (entry & _LOW)
            gain = gini_gain(left, left_ones, total, ones)
            if gain > best and grade < greatest and (i + 1 == len(own) or own[i + 1] >> 32 > grade):
                best, cut = gain, grade + 1
    return best, cut
