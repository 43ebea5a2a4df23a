"""Forests and boosting. A single tree is a forest of one, grown on every row.

Both fill `trees` with T places for each fit, in order. `sizes` (R, S) are the members to grow,
`bags` (R, S) the rows to draw for each, or 0 for all, and `seeds` (R, S, members) their seeds.
"""

import numpy as np

from simstudy.core.arrays import Array, Bools, Floats, Ints
from simstudy.learners.kernels import in_place_kernel
from simstudy.learners.kernels.bags import OUT_OF_BAG, draw_bag, load_replicate, load_split, mass_of
from simstudy.learners.kernels.bits import inlined
from simstudy.learners.kernels.buckets import Buckets
from simstudy.learners.kernels.growing import grow
from simstudy.learners.kernels.histograms import Histograms, assign_bins
from simstudy.learners.kernels.lanes import exp, if_positive, in_groups
from simstudy.learners.kernels.references import by_reference
from simstudy.learners.nodes import Rules, Trees, Workspace


@in_place_kernel
def grow_forests(
    space: Workspace,
    rules: Rules,
    x: Floats,
    order: Ints,
    y: Floats,
    counts: Array,
    sampling: Floats,
    seeds: Array,
    sizes: Ints,
    bags: Ints,
    depths: Ints,
    trees: Trees,
    in_bag: Bools,
    buckets: Buckets | None,
    sorts: bool | None,
) -> None:
    """`in_bag` (trees, n or 0) gets the rows that each tree was grown on."""
    work, tree, fresh = by_reference(space), 0, np.bool_(True)
    for r in range(len(y)):
        load_replicate(work, x[r], order[r], sampling[r])
        for s in range(counts.shape[1]):
            load_split(work, rules, y[r], counts[r, s])
            for member in range(seeds.shape[2]):
                end = trees.roots[tree]
                if member < sizes[r, s]:
                    work.state[0] = seeds[r, s, member]
                    if bags[r, s]:
                        draw_bag(work, rules, bags[r, s])
                    nodes, values = trees.nodes[end:], trees.values[end:]
                    end += grow(work, rules, depths[r], fresh, nodes, values, buckets, sorts, None)
                    for row in range(in_bag.shape[1]):
                        in_bag[tree, row] = work.weight[row] > 0
                tree += 1
                trees.roots[tree] = end


@inlined
def _exponentiate(values: Floats) -> None:
    groups = in_groups(values)
    for k in range(len(groups)):
        for g in range(groups.shape[1]):
            groups[k, g] = exp(if_positive(groups[k, g] - 700.0, 700.0, groups[k, g]))


@inlined
def _residuals(y: Floats, scores: Floats, classes: int, residuals: Floats) -> None:
    """The loss's negative gradient at `scores`. Both are (width, padded n)."""
    if not classes:
        for row in range(len(y)):
            residuals[0, row] = y[row] - scores[0, row]
    elif classes == 2:
        for row in range(len(y)):
            residuals[0, row] = (2 * y[row] - 1) * scores[0, row]
        _exponentiate(residuals)
        for row in range(len(y)):
            residuals[0, row] = (2 * y[row] - 1) / (1 + residuals[0, row])
    else:
        for row in range(len(y)):
            top = -np.inf
            for k in range(classes):
                top = max(top, scores[k, row])
            for k in range(classes):
                residuals[k, row] = scores[k, row] - top
        _exponentiate(residuals)
        for row in range(len(y)):
            total = 0.0
            for k in range(classes):
                total += residuals[k, row]
            for k in range(classes):
                residuals[k, row] = (y[row] == k) - residuals[k, row] / total


@inlined
def _step_leaves(
    work: Workspace, nodes: Array, values: Floats, rate: float, newton: bool, scores: Floats
) -> None:
    """Turn each leaf's mean residual into its step, and add that to its rows' scores."""
    for index in range(len(nodes)):
        if nodes[index]["left"] != index:
            continue
        members = work.members[work.spans[index, 0] : work.spans[index, 1]]
        step = rate * values[index, 0]
        if newton:
            curvature = total = 0.0
            for i in range(len(members)):
                miss, mass = abs(work.target[members[i]]), mass_of(work, members[i])
                curvature += mass * miss * (1 - miss)
                total += mass
            curvature /= total
            step = step / curvature if curvature >= 1e-150 else 0.0
        values[index, 0] = step
        for i in range(len(members)):
            scores[members[i]] += step


@inlined
def _step_out_of_bag(work: Workspace, nodes: Array, values: Floats, scores: Floats) -> None:
    for row in range(len(work.node)):
        if work.node[row] == OUT_OF_BAG:
            index = 0
            while nodes[index]["left"] != index:
                node = nodes[index]
                index = node["left"] + (work.x[node["feature"], row] > node["threshold"])
            scores[row] += values[index, 0]


@in_place_kernel
def boost(
    space: Workspace,
    rules: Rules,
    x: Floats,
    order: Ints,
    y: Floats,
    counts: Array,
    sampling: Floats,
    seeds: Array,
    sizes: Ints,
    bags: Ints,
    depth: int,
    trees: Trees,
    classes: int,
    starts: Floats,
    rates: Floats,
    scratch: Floats,
    bins: Histograms,
) -> None:
    """A member has a tree for each score that `starts` (R, S, width) and `rates` are given for.

    The tree is empty where the rate is 0. `scratch` is (2, width, padded n).
    """
    work, tree, scores, residuals = by_reference(space), 0, scratch[0], scratch[1]
    histograms = by_reference(bins)
    for r in range(len(y)):
        load_replicate(work, x[r], order[r], sampling[r])
        assign_bins(histograms, work)
        for s in range(counts.shape[1]):
            load_split(work, rules, y[r], counts[r, s])
            new_bag: np.bool_ = np.bool_(True)
            for k in range(len(scores)):
                for row in range(y.shape[1]):
                    scores[k, row] = starts[r, s, k]
            for member in range(seeds.shape[2]):
                wanted = member < sizes[r, s]
                if wanted:
                    work.state[0] = seeds[r, s, member]
                    if bags[r, s]:
                        draw_bag(work, rules, bags[r, s])
                        new_bag = np.bool_(True)
                    _residuals(y[r], scores, classes, residuals)
                for k in range(len(scores)):
                    end = trees.roots[tree]
                    if wanted and rates[r, s, k]:
                        for row in range(y.shape[1]):
                            work.target[row] = residuals[k, row]
                        nodes, values = trees.nodes[end:], trees.values[end:]
                        size = grow(
                            work, rules, depth, new_bag, nodes, values, None, True, histograms
                        )
                        new_bag = np.bool_(len(bins.entries) > 0)  # bins want the rows in order
                        _step_leaves(
                            work, nodes[:size], values, rates[r, s, k], classes > 0, scores[k]
                        )
                        if bags[r, s]:
                            _step_out_of_bag(work, nodes, values, scores[k])
                        end += size
                    tree += 1
                    trees.roots[tree] = end
