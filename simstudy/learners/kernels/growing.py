"""Growing one tree, as CART does.

Nodes are split level by level, from one stream of random numbers. So a tree cut off at some depth
is the very tree that would have been grown to that depth.

Features are tried in a random order, and the first wins a tie. As in scikit-learn, more than
`rules.features` are tried while all so far have been constant.
"""

import numpy as np

from simstudy.core.arrays import Array, Floats
from simstudy.learners.kernels.bags import plant, select_rows
from simstudy.learners.kernels.bits import advance, below, bits_of, inlined, signed
from simstudy.learners.kernels.buckets import (
    Buckets,
    gini_gain,
    load_node,
    scan_buckets,
    scan_grades,
)
from simstudy.learners.kernels.counting import (
    CUT_MASK,
    divide_at,
    key_of,
    list_rarer,
    repays_counting,
)
from simstudy.learners.kernels.histograms import Histograms, best_edge, repays_bins, scan_bins
from simstudy.learners.kernels.thresholds import (
    NO_SPLIT,
    PLACES,
    allowed_places,
    pack_deviations,
    scan_classes,
    scan_squares,
    scan_weighted,
    sort_rows,
    tally_classes,
    weighted_means,
)
from simstudy.learners.nodes import Rules, Workspace

Cut = tuple[int, int]
"""A feature, and the rank below which rows go left; 0 if no threshold divides them."""
Split = tuple[int, int, int, int]
"""The feature, how many members go left (0 if none can), and the two rows beside the threshold."""

_LEAST_RANGE = 1e-280  # targets that are closer count as equal
_ROOT_LISTS = 2
_SHORT = 4096  # the rows of a table up to which buckets do not repay


@inlined
def _write_leaf(work: Workspace, nodes: Array, index: int, level: int, total: int) -> None:
    leaf = nodes[index]
    leaf["threshold"], leaf["feature"], leaf["left"] = np.inf, 0, index
    leaf["level"], leaf["weight"], work.totals[index] = level, total, total


@inlined
def _weigh(work: Workspace, index: int) -> tuple[int, int]:
    """The weight of a node's rows, and of those of class 1."""
    members, total, ones = work.members[work.spans[index, 0] : work.spans[index, 1]], 0, 0
    for i in range(len(members)):
        total += work.weight[members[i]]
        ones += work.weight[members[i]] * signed(work.target[members[i]])
    return total, ones


@inlined
def _add_binary_leaf(
    work: Workspace, nodes: Array, values: Floats, index: int, level: int, total: int, ones: int
) -> None:
    _write_leaf(work, nodes, index, level, total)
    values[index, 0], work.ranges[index] = ones / total, 0 < ones < total


@inlined
def _add_leaf(
    work: Workspace, rules: Rules, nodes: Array, values: Floats, index: int, level: int
) -> None:
    """Make a leaf of the rows in its span."""
    members, total = work.members[work.spans[index, 0] : work.spans[index, 1]], signed(0)
    summed, least, greatest = 0.0, np.inf, -np.inf
    for i in range(len(members)):
        row = members[i]
        target = work.target[row]
        work.node[row] = index
        total += work.weight[row]
        summed += work.weight[row] * target
        least = target if target < least else least
        greatest = target if target > greatest else greatest
    values[index, 0], extent = min(max(summed / total, least), greatest), greatest - least
    if rules.classes > 2:
        tally_classes(work, members, total)
        for k in range(rules.classes):
            values[index, k] = work.tallies[0, k] / total
    _write_leaf(work, nodes, index, level, total)
    if len(work.sampling):  # the least weight is one that single precision holds
        nodes[index]["weight"] = max(weighted_means(work, members, values[index]), 1e-30)
    work.ranges[index] = extent if total >= 2 * rules.leaf else 0.0


@inlined
def _next_feature(work: Workspace, tried: int) -> int:
    features = work.features
    work.state[0] = advance(work.state[0])
    place = np.uint64(tried) + below(work.state[0], len(features) - tried)
    features[tried], features[place] = features[place], features[tried]
    return signed(features[tried])


@inlined
def _cut_by_counting(work: Workspace, rules: Rules, members: Array, total: int, mean: float) -> Cut:
    rarer, ones = list_rarer(work, members, mean), signed(total * mean + 0.5)
    best, chosen = NO_SPLIT, signed(0)
    for tried in range(len(work.features)):
        if tried >= rules.features and best > NO_SPLIT:
            break
        feature = _next_feature(work, tried)
        key = key_of(work, members, rarer, total, ones, feature)
        chosen, best = feature if key > best else chosen, max(best, key | CUT_MASK)
    return chosen, 0 if best == NO_SPLIT else best - work.keys[chosen]


@inlined
def _cut_by_buckets(
    buckets: Buckets, work: Workspace, rules: Rules, members: Array, total: int, mean: float
) -> Cut:
    load_node(buckets, work, members)
    size, ones = float(total), np.rint(total * mean)
    best, chosen, cut, perfect = -1.0, signed(0), 0, gini_gain(ones, ones, size, ones)
    for tried in range(len(work.features)):
        if cut and (tried >= rules.features or best >= perfect):
            break
        feature = _next_feature(work, tried)
        grades, middle = work.rank[feature], len(work.node) // 2
        # Many equal values would share a bucket; the median's ties stand for all.
        if len(grades) <= _SHORT or grades[work.order[feature, middle]] < middle - 64:
            best, own = scan_grades(buckets, work.marks, grades, members, size, ones, best)
        else:
            best, own = scan_buckets(buckets, grades, members, size, ones, best)
        chosen, cut = (feature, own) if own else (chosen, cut)
    return chosen, cut


@inlined
def _cut_by_bins(
    histograms: Histograms, work: Workspace, rules: Rules, nodes: Array, index: int, mean: float
) -> Cut:
    floor, level = best_edge(histograms, work, nodes, index, mean, rules.leaf)
    best, chosen, cut = NO_SPLIT, signed(0), 0
    for tried in range(len(work.features)):
        feature = _next_feature(work, tried)
        key, place = scan_bins(histograms, work, index, feature, rules.leaf, floor, level)
        if key > best:
            best, chosen, cut = key, feature, place
    return chosen, cut


@inlined
def _lists_at(level: int) -> int:
    return level & 1 if level else _ROOT_LISTS


@inlined
def _split_by_sorting(
    work: Workspace, rules: Rules, index: int, level: int, total: int, means: Floats
) -> Split:
    start, stop = work.spans[index, 0], work.spans[index, 1]
    members, weight_mask = work.members[start:stop], total
    for shift in (1, 2, 4, 8, 16):
        weight_mask |= weight_mask >> shift
    place_mask, extent = weight_mask | PLACES, work.ranges[index]
    if len(work.sampling):
        perfect = np.inf
    elif rules.classes > 2:
        perfect = tally_classes(work, members, total)
    else:
        perfect = pack_deviations(work, members, means[0], extent, total, weight_mask)
    unbeatable = bits_of(perfect * (1 - 1e-9))
    best, chosen, going_left, best_rows, spare, varied = NO_SPLIT, 0, 0, members, 0, False
    for tried in range(len(work.features)):
        if best >= unbeatable or (varied and tried >= rules.features):
            break
        feature = _next_feature(work, tried)
        if len(work.rank):
            sort_rows(work, feature, index, members, work.sorting[spare])
            rows = work.sorting[spare, : len(members)]
        else:
            rows = work.lists[_lists_at(level), feature, start:stop]
        x, tied = work.x[feature], work.tied[feature]
        if tied and x[rows[0]] == x[rows[-1]]:
            continue
        varied = True
        first, last = allowed_places(work, rows, rules.leaf)
        reach = rows[: last + 1]
        if len(work.sampling):
            key = scan_weighted(work, rows, x, (first, last), means, extent, place_mask)
        elif rules.classes > 2:
            key = scan_classes(work, reach, x, tied, first, total, place_mask)
        else:
            key = scan_squares(work, reach, x, tied, first, total, weight_mask, place_mask)
        if key > best:
            best, chosen, best_rows, spare = key | place_mask, feature, rows, 1 - spare
            going_left = first + (best - key) + 1
    for i in range(len(members)):
        members[i] = best_rows[i]
    return chosen, going_left, signed(members[going_left - 1]), signed(members[going_left])


@inlined
def _inherit_lists(work: Workspace, parent: int, level: int, child: int) -> None:
    """Take a child's sorted rows from those of its parent, which is at `level`."""
    start, stop, own = work.spans[parent, 0], work.spans[parent, 1], work.spans[child, 0]
    source, target = work.lists[_lists_at(level)], work.lists[_lists_at(level + 1)]
    for f in range(len(source)):
        # The one row too many lands where a later node of that level is yet to be written.
        select_rows(source[f, start:stop], work.node, child, target[f, own:])


@inlined
def grow(
    work: Workspace,
    rules: Rules,
    depth: int,
    new_bag: np.bool_,
    nodes: Array,
    values: Floats,
    buckets: Buckets | None,
    sorts: bool | None,
    histograms: Histograms | None,
) -> int:
    """Grow a tree at the start of `nodes`, and return how many it has.

    It takes either `buckets` or, if it `sorts`, perhaps `histograms`. Numba does not compile what
    depends on an argument that is None.
    """
    root, size = signed(0), 1
    for f in range(len(work.features)):
        work.features[f] = f
    if new_bag:
        plant(work)
    if buckets is not None:
        _add_binary_leaf(work, nodes, values, root, root, *_weigh(work, root))
    if sorts is not None:
        _add_leaf(work, rules, nodes, values, root, root)
        for f in range(work.lists.shape[1] if new_bag else 0):
            select_rows(work.order[f], work.node, root, work.lists[_ROOT_LISTS, f])
    for index in range(len(nodes)):
        if index == size or nodes[index]["level"] >= depth:
            break
        if not work.ranges[index] > _LEAST_RANGE:
            continue
        node, mean = nodes[index], values[index, 0]
        level, total = signed(node["level"]), work.totals[index]
        members, split = work.members[work.spans[index, 0] : work.spans[index, 1]], (0, 0, 0, 0)
        if buckets is not None:
            if repays_counting(work, rules.features, total, mean):
                cut = _cut_by_counting(work, rules, members, total, mean)
            else:
                cut = _cut_by_buckets(buckets, work, rules, members, total, mean)
            split = divide_at(work, members, *cut)
        elif histograms is not None and repays_bins(histograms, work, index):
            cut = _cut_by_bins(histograms, work, rules, nodes, index, mean)
            split = divide_at(work, members, *cut)
        elif sorts is not None:
            split = _split_by_sorting(work, rules, index, level, total, values[index])
        feature, going_left, last_left, first_right = split
        if not going_left:
            continue
        low, high = work.x[feature, last_left], work.x[feature, first_right]
        halfway, middle = low / 2 + high / 2, work.spans[index, 0] + going_left
        node["threshold"] = halfway if low <= halfway < high else low
        node["feature"], node["left"] = feature, size
        work.spans[size, 0], work.spans[size, 1] = work.spans[index, 0], middle
        work.spans[size + 1, 0], work.spans[size + 1, 1] = middle, work.spans[index, 1]
        if buckets is not None:  # the larger child's weights follow by subtraction
            small = size + (2 * going_left > len(members))
            own, ones = _weigh(work, small)
            _add_binary_leaf(work, nodes, values, small, level + 1, own, ones)
            rest, ones = total - own, signed(total * mean + 0.5) - ones
            _add_binary_leaf(work, nodes, values, 2 * size + 1 - small, level + 1, rest, ones)
        if sorts is not None:
            for child in range(size, size + 2):
                _add_leaf(work, rules, nodes, values, child, level + 1)
                if level + 1 < depth and work.ranges[child] > _LEAST_RANGE:
                    _inherit_lists(work, index, level, child)
        size += 2
    return size
