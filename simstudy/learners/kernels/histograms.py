"""The best split of a large node for squared error: exact, at about the cost of a binned one.

Each feature's sorted rows are cut into bins. A node's sums over them give the gain at every bin's
edge, and a bound on the gains inside it. Only the few bins whose bound reaches the best edge are
then scanned row by row. Sums are whole numbers, so the bins have no effect on the result.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.learners.kernels import internal
from simstudy.learners.kernels.bits import bits_of, inlined, signed
from simstudy.learners.kernels.thresholds import NO_SPLIT, PLACES
from simstudy.learners.nodes import Workspace

_TOGETHER = 4  # features whose bins are filled in one pass over the rows
_KEPT = 31  # the first nodes of a tree keep their sums for their children; the others share a place
_WEIGHT = 2**32 - 1
_LEAST_RANGE = 1e-4  # of a node's targets, over the root's: with less, too few digits are left


class Histograms(NamedTuple):
    """An entry is two whole numbers: a deviation from the root's mean, times the weight; and its
    size rounded up, with the weight in the low bits."""

    edges: Floats  # (B + 1,): the ranks at which bins would start without ties
    bins: Array  # (p / 4, n, 4): of each row
    starts: Ints  # (p, B + 1): where each bin starts among the sorted rows
    entries: Ints  # (n, 2)
    sums: Ints  # (_KEPT + 1, p, B, 2): of the entries in each node and bin
    latest: Ints  # (1,): the first of the two siblings whose sums were found last

    @classmethod
    def of(cls, n: int, p: int) -> Self:
        """With n = 0, they are not used. Bins narrow at both ends, where a row counts most."""
        size, blocks = min(2 * math.isqrt(n), 1024), -(-p // _TOGETHER)
        return cls(
            edges=n * np.sin(np.linspace(0, np.pi / 2, size + 1)) ** 2,
            bins=np.zeros((blocks, n, _TOGETHER), np.uint16),
            starts=np.empty((p, size + 1), np.int64),
            entries=np.zeros((n, 2), np.int64),
            sums=np.empty((_KEPT + 1, blocks * _TOGETHER, size, 2), np.int64),
            latest=np.empty(1, np.int64),
        )


@intrinsic
def _add_entry(_: Any, sums: Any, place: Any, first: Any, second: Any) -> Any:
    """To row `place` of sums (B, 2), in one instruction."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pair = ir.VectorType(ir.IntType(64), 2)
        start = context.make_array(sums)(context, builder, values[0]).data
        address = builder.gep(builder.bitcast(start, pair.as_pointer()), [values[1]])
        entry = pair(None)
        for lane in range(2):
            entry = builder.insert_element(entry, values[2 + lane], ir.IntType(32)(lane))
        builder.store(builder.add(builder.load(address, align=8), entry), address, align=8)
        return context.get_dummy_value()

    return types.none(sums, types.int64, types.int64, types.int64), generate


@inlined
def assign_bins(histograms: Histograms, work: Workspace) -> None:
    """Equal values share the bin of their middle, so a common value has one to itself."""
    n, size = len(histograms.entries), histograms.sums.shape[2]
    for f in range(len(work.order) if n else 0):
        x, order, starts = work.x[f], work.order[f], histograms.starts[f]
        bins, start, current = histograms.bins[f // _TOGETHER, :, f % _TOGETHER], 0, -1
        for stop in range(1, n + 1):
            if stop < n and work.tied[f] and x[order[stop]] == x[order[start]]:
                continue
            while start + stop >= 2 * histograms.edges[current + 1]:
                current += 1
                starts[current] = start
            for place in range(start, stop):
                bins[order[place]] = current
            start = stop
        for later in range(current + 1, size + 1):
            starts[later] = n


@inlined
def repays_bins(histograms: Histograms, work: Workspace, index: int) -> bool:
    """If so for a node, then also for its parent."""
    rows = work.spans[index, 1] - work.spans[index, 0]
    precise = work.ranges[index] > _LEAST_RANGE * work.ranges[0]
    return precise and 0 < 2 * histograms.sums.shape[2] <= rows


@inlined
def _add_up(histograms: Histograms, work: Workspace, index: int, sums: Ints) -> None:
    members, entries = work.members[work.spans[index, 0] : work.spans[index, 1]], histograms.entries
    for block in range(len(histograms.bins)):
        bins, own = histograms.bins[block], sums[_TOGETHER * block :]
        for k in range(_TOGETHER):
            for b in range(own.shape[1]):
                own[k, b, 0] = own[k, b, 1] = 0
        for i in range(len(members)):
            row = members[i]
            first, second = entries[row, 0], entries[row, 1]
            for k in range(_TOGETHER):
                _add_entry(own[k], bins[row, k], first, second)


@inlined
def _find_sums(
    histograms: Histograms, work: Workspace, nodes: Array, index: int, mean: float
) -> None:
    """Of two siblings, the larger has its parent's sums less those of the smaller."""
    sums, entries, left = histograms.sums, histograms.entries, index - 1 + index % 2
    if index == 0:
        scale = 2.0**62 / (work.ranges[0] * work.totals[0])
        for i in range(work.spans[0, 1]):
            row = work.members[i]
            deviation = work.weight[row] * signed((work.target[row] - mean) * scale)
            entries[row, 0] = deviation
            entries[row, 1] = (abs(deviation) | _WEIGHT) + 1 + work.weight[row]
    elif index < _KEPT and left == histograms.latest[0]:
        return
    histograms.latest[0], paired = left, 0 < index < _KEPT
    smaller = left + (work.totals[left] > work.totals[left + 1]) if paired else index
    _add_up(histograms, work, smaller, sums[min(smaller, _KEPT)])
    for parent in range(left if paired else 0):
        if nodes[parent]["left"] == left:
            whole, part, rest = sums[parent], sums[smaller], sums[2 * left + 1 - smaller]
            for f in range(len(whole)):
                for b in range(whole.shape[1]):
                    rest[f, b, 0] = whole[f, b, 0] - part[f, b, 0]
                    rest[f, b, 1] = whole[f, b, 1] - part[f, b, 1]


@internal(allocates=False)  # inlined, it and `scan_bins` slow fits without bins by a tenth
def best_edge(
    histograms: Histograms, work: Workspace, nodes: Array, index: int, mean: float, leaf: int
) -> tuple[float, float]:
    """Prepare a node for `scan_bins`: just under the best gain at an edge, and its mean entry."""
    _find_sums(histograms, work, nodes, index, mean)
    sums, total, summed, best = histograms.sums[min(index, _KEPT)], work.totals[index], 0, 0.0
    for b in range(sums.shape[1]):
        summed += sums[0, b, 0]
    level = summed / total
    for f in range(len(work.order)):
        summed = left = 0
        for b in range(sums.shape[1]):
            summed, left = summed + sums[f, b, 0], left + (sums[f, b, 1] & _WEIGHT)
            excess, balance = summed - level * left, float(left * (total - left))
            if excess * excess > best * balance and leaf <= left <= total - leaf:
                best = excess * excess / balance
    return best * (1 - 1e-9), level


@internal(allocates=False)
def scan_bins(
    histograms: Histograms,
    work: Workspace,
    index: int,
    f: int,
    leaf: int,
    floor: float,
    level: float,
) -> tuple[int, int]:
    """The key of a feature's best gain, if that reaches `floor`, and the first rank beyond it."""
    sums = histograms.sums[min(index, _KEPT), f]
    starts, entries = histograms.starts[f], histograms.entries
    x, order, total, tied = work.x[f], work.order[f], work.totals[index], work.tied[f]
    best, cut, summed, left, after = NO_SPLIT, 0, 0, 0, 0.0
    for b in range(len(sums)):
        so_far, weight, before, size = summed, left, after, sums[b, 1] & _WEIGHT
        summed, left = summed + sums[b, 0], left + size
        after = summed - level * left
        reach = abs(before + after) + sums[b, 1] + abs(level) * size  # twice the most inside
        if reach * reach < 4 * floor * (weight * (total - left)) or not size:
            continue
        start, stop, wanted = starts[b], starts[b + 1], index
        if tied and x[order[start]] == x[order[stop - 1]]:  # only its edge is a threshold
            start, so_far, weight, wanted = stop - 1, summed, left, -1
        for place in range(start, stop):
            row = order[np.uint64(place)]
            inside = work.node[row] == wanted
            so_far += inside * entries[row, 0]
            weight += inside * (entries[row, 1] & _WEIGHT)
            excess, balance = so_far - level * weight, float(weight * (total - weight))
            if excess * excess >= floor * balance and leaf <= weight <= total - leaf:
                key = bits_of(excess * excess / balance) | PLACES
                if key > best and not (tied and x[row] == x[order[place + 1]]):
                    best, cut = key, place + 1
    return best, cut
