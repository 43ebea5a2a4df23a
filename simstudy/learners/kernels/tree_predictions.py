"""Predicting with trees, for a block of rows at a time."""

import numpy as np

from simstudy.core.arrays import Array, Bools, Floats, Ints
from simstudy.learners.kernels import in_place_kernel
from simstudy.learners.kernels.bits import inlined, signed
from simstudy.learners.nodes import Block, Trees


@inlined
def _descend(nodes: Array, depth: int, x: Floats, block: Block, size: int) -> None:
    """Find the node that each row of the block has reached after `depth` steps."""
    steps, rows, reached = min(depth, signed(nodes[-1]["level"])), block.rows, block.reached
    for i in range(size):
        reached[i] = 0
    if len(nodes) > 16 * steps or size < 32:
        moving, active = block.moving, np.uint64(size)
        for i in range(size):
            moving[i] = i
        for _ in range(steps):  # a row that has stayed at its leaf is not asked again
            asked, active = active, np.uint64(0)
            for place in range(asked):
                i = moving[active] = moving[place]
                node = nodes[reached[i]]
                active += np.uint64(node["left"] != reached[i])
                reached[i] = node["left"] + (x[rows[i], node["feature"]] > node["threshold"])
        return
    # In a small tree it is quicker to put every question to every row, in vector registers.
    for index in range(len(nodes)):
        node = nodes[index]
        left, threshold, feature = node["left"], node["threshold"], node["feature"]
        if left == index or node["level"] >= steps:
            continue
        column = block.columns[feature]
        if not block.copied[feature]:
            block.copied[feature] = True
            for i in range(size):
                column[i] = x[rows[i], feature]
        for i in range(size):
            child = np.uint32(left + (column[i] > threshold))
            reached[i] = child if reached[i] == np.uint32(index) else reached[i]


@inlined
def _add(values: Floats, reached: Array, in_bag: Bools, sums: Floats) -> None:
    """Add to `sums` (V, rows). Given `in_bag`, skip those rows, and count the others last."""
    for v in range(values.shape[1]):
        if len(in_bag):
            for i in range(len(reached)):
                sums[v, i] += 0.0 if in_bag[i] else values[reached[i], v]
        else:
            for i in range(len(reached)):
                sums[v, i] += values[reached[i], v]
    for i in range(len(in_bag)):
        sums[-1, i] += not in_bag[i]


@in_place_kernel
def sum_trees(
    trees: Trees,
    first: Ints,
    count: Ints,
    depth: Ints,
    order: Ints,
    interleaved: int,
    x: Floats,
    rows: Ints,
    in_bag: Bools,
    block: Block,
    totals: Floats,
) -> None:
    """Fill `totals` (R, S, C, t, width) with the sums of `count` trees from `first` (R, S, C).

    They are taken at x (R, m, p): at `rows` (R, S, t), or at every row if that is empty. Trees add
    in turn to `interleaved` outputs. `order` (R, S, C) sorts the candidates so that a larger
    ensemble follows the one that it extends. `in_bag` (trees, m) may have no columns.
    """
    sums = block.sums
    for fit in range(len(first) * first.shape[1]):
        r, s = fit // first.shape[1], fit % first.shape[1]
        for start in range(0, totals.shape[3], len(block.rows)):
            size = min(len(block.rows), totals.shape[3] - start)
            for i in range(size):
                block.rows[i] = rows[r, s, start + i] if rows.size else start + i
            for feature in range(len(block.copied)):
                block.copied[feature] = False
            origin, limit, done = -1, -1, 0
            for c in order[r, s]:
                if origin != first[r, s, c] or limit != depth[r, s, c]:
                    origin, limit, done = first[r, s, c], depth[r, s, c], 0
                    for v in range(len(sums)):
                        for i in range(size):
                            sums[v, i] = 0.0
                for member in range(done, count[r, s, c]):
                    root, end = trees.roots[origin + member], trees.roots[origin + member + 1]
                    if root < end:
                        _descend(trees.nodes[root:end], limit, x[r], block, size)
                        seen = in_bag[origin + member, start : start + size]
                        own = sums[member % interleaved :]
                        _add(trees.values[root:end], block.reached[:size], seen, own)
                done = count[r, s, c]
                for v in range(len(sums)):
                    for i in range(size):
                        totals[r, s, c, start + i, v] = sums[v, i]
