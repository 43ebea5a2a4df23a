"""The rows that a tree is grown on."""

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.learners.kernels.bits import advance, below, inlined
from simstudy.learners.nodes import Rules, Workspace

OUT_OF_BAG = 2**32 - 1
"""The node of a row that the tree does not see."""


@inlined
def load_replicate(work: Workspace, x: Floats, order: Ints, sampling: Floats) -> None:
    """Take in x (n, p), each feature's `order` (p, n) and any sampling weights, for all fits.

    Equal values are put in the order of their rows, so held-out rows do not affect the others'.
    """
    for row in range(len(sampling)):
        work.sampling[row] = sampling[row]
    run_of, free = work.sorting[0], work.sorting[1]
    for f in range(len(order)):
        values, rows, tied, previous = work.x[f], work.order[f], False, np.nan
        for i in range(len(rows)):
            rows[i], values[i] = order[f, i], x[i, f]
        for i in range(len(rows)):
            tied |= values[rows[i]] == previous
            previous = values[rows[i]]
        work.tied[f] = tied
        if tied:
            start = 0
            for i in range(len(rows)):
                start = start if values[rows[i]] == values[rows[start]] else i
                run_of[rows[i]], free[i] = start, i
            for row in range(len(rows)):
                rows[free[run_of[row]]] = row
                free[run_of[row]] += 1
        for i in range(len(rows) if len(work.rank) else 0):
            work.rank[f, rows[i]] = run_of[rows[i]] if tied and work.grades.size else i
        for row in range(len(rows) if work.grades.size else 0):
            work.grades[row, f] = work.rank[f, row]


@inlined
def load_split(work: Workspace, rules: Rules, y: Floats, counts: Array) -> None:
    """List the training rows, and put them all in the bag."""
    listed = 0
    for stratum in range(len(work.strata) - 1):
        for row in range(len(y)):
            if not rules.strata or y[row] == stratum:
                for _ in range(np.int64(counts[row])):
                    work.training[listed] = row
                    listed += 1
        work.strata[stratum + 1] = listed
    for row in range(len(y)):
        work.target[row] = y[row]
        work.weight[row] = work.copies[row] = counts[row]


@inlined
def mass_of(work: Workspace, row: int) -> float:
    """How often the row is in the bag, times its sampling weight."""
    return work.weight[row] * (work.sampling[row] if len(work.sampling) else 1.0)


@inlined
def draw_bag(work: Workspace, rules: Rules, size: int) -> None:
    """Draw `size` training rows; from each stratum its share, rounded, and at least one."""
    state, total = work.state[0], work.strata[-1]
    for row in range(len(work.weight)):
        work.weight[row] = work.copies[row] = 0
    for stratum in range(len(work.strata) - 1):
        rows = work.training[work.strata[stratum] : work.strata[stratum + 1]]
        draws = max((2 * size * len(rows) + total) // (2 * total), min(len(rows), 1))
        if rules.replace:
            for _ in range(draws):
                state = advance(state)
                place = below(state, len(rows))
                work.weight[rows[place]] += 1
                if rules.leaf > 1:
                    work.copies[rows[place]] += not work.drawn[place]
                    work.drawn[place] = True
            if rules.leaf > 1:
                for i in range(len(rows)):
                    work.drawn[i] = False
        else:
            for i in range(min(draws, len(rows))):
                state = advance(state)
                place = np.uint64(i) + below(state, len(rows) - i)
                rows[i], rows[place] = rows[place], rows[i]
                work.weight[rows[i]] += 1
                work.copies[rows[i]] += 1
    work.state[0] = state


@inlined
def select_rows(order: Array, node: Array, wanted: int, rows: Array) -> None:
    """Write to `rows` those of `order` that are at the `wanted` node, and perhaps one more."""
    found = np.uint64(0)
    for i in range(len(order)):
        row = order[i]
        rows[found] = row
        found += np.uint64(node[row] == np.uint32(wanted))


@inlined
def plant(work: Workspace) -> None:
    """Make the bag's rows the root's."""
    found = np.uint64(0)
    for row in range(len(work.weight)):
        work.members[found] = row
        found += np.uint64(work.weight[row] > 0)
        work.node[row] = 0 if work.weight[row] > 0 else OUT_OF_BAG
    work.spans[0, 0], work.spans[0, 1] = 0, found
