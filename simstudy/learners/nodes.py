"""How trees are laid out in arrays, and what the compiled code is told about them."""

from typing import NamedTuple, Self

import numpy as np

from simstudy.core.arrays import BUDGET, Array, Bools, Floats, Ints

NODE = np.dtype(
    [("threshold", "f8"), ("feature", "u4"), ("left", "u4"), ("level", "u4"), ("weight", "f4")]
)
"""A row goes to node `left` of the same tree, or to the next if its feature exceeds the threshold.

A leaf is its own `left`, with an infinite threshold. `weight` is that of its training rows.
"""
UNLIMITED = 2**31
"""A depth that no tree reaches."""


class Trees(NamedTuple):
    """Trees laid end to end, each in breadth-first order: tree i is nodes[roots[i]:roots[i + 1]].

    `values` (nodes, V) are means, or with more than two classes each class's share.
    """

    nodes: Array
    values: Floats
    roots: Ints

    @classmethod
    def room_for(cls, trees: int, nodes: int, width: int) -> Self:
        """Trees fill this from the start, so memory that they do not need is never touched."""
        return cls(np.empty(nodes, NODE), np.empty((nodes, width)), np.zeros(trees + 1, np.int64))


class Rules(NamedTuple):
    """How a node is split, and which rows a tree gets."""

    classes: int  # of the target that is split on, or 0 if that is a number
    features: int  # tried at each node
    leaf: int  # the fewest rows in a leaf
    replace: bool  # whether a tree's rows are drawn with replacement
    strata: int  # the classes that are drawn from in proportion, or 0
    binned: bool = False  # whether histograms narrow down the search in large nodes


class Workspace(NamedTuple):
    """The arrays in which one tree after another is grown."""

    x: Floats  # (p, n): the current replicate's features
    order: Array  # (p, n): its rows, by rising value
    tied: Bools  # (p,): whether any two values are equal
    rank: Array  # (p, n): each row's place in `order`, or its grade; empty if there are `lists`
    grades: Array  # (n, p or 0): how many rows have a lower value, if splits are found by counting
    keys: Ints  # (p or 0,): the best split of each feature that counting found
    target: Floats  # (n,)
    weight: Ints  # (n,): how often each row is in the tree's bag
    sampling: Floats  # (n,): each row's sampling weight; empty if all are equal
    copies: Ints  # (n,): the same, not counting what drawing with replacement repeats
    training: Array  # the training rows with their repeats, stratum by stratum
    strata: Ints  # where each stratum starts in `training`, and where the last ends
    drawn: Bools  # by place in `training`
    node: Array  # (n,): the node that each row has reached
    members: Array  # (n,): the bag's rows, node by node
    spans: Ints  # (nodes, 2): where each node starts and stops in `members`
    totals: Ints  # (nodes,): the sum of `weight` in each node
    ranges: Floats  # (nodes,): each node's greatest target minus its least
    lists: Array  # (3, p, n + 1): sorted `members` of even levels, of odd levels and of the root
    sorting: Array  # (2, n + 1): one node's sorted rows, for the best feature and the current
    marks: Array  # a bit for each rank
    packed: Ints  # (n,): each row's deviation from its node's mean, and its weight
    tallies: Ints  # (2, K): by class, the weight in a node and that left of a threshold
    sums: Floats  # (V,): with sampling weights, the deviations left of a threshold
    features: Array  # (p,): shuffled
    inverse: Floats  # 1 / weight
    state: Array  # (1,): of the random numbers

    @classmethod
    def of(cls, n: int, p: int, most_rows: int, rules: Rules, weighted: bool) -> Self:
        """For bags and training sets of up to `most_rows`."""
        from simstudy.learners.kernels.lanes import LANES

        counted = -(-p // LANES) * LANES if rules.classes == 2 and rules.leaf == 1 else 0
        counted *= not weighted
        # Keeping every feature sorted repays only if a good share of them is tried at each node.
        kept_sorted = p if 2.5 * rules.features >= p and not (rules.binned or counted) else 0
        return cls(
            x=np.empty((p, n)),
            order=np.empty((p, n), np.uint32),
            tied=np.empty(p, bool),
            rank=np.empty((p - kept_sorted, n), np.uint32),
            grades=np.zeros((n, counted), np.int32),
            keys=np.empty(counted, np.int64),
            target=np.empty(n),
            weight=np.empty(n, np.int64),
            sampling=np.empty(n if weighted else 0),
            copies=np.empty(n, np.int64),
            training=np.empty(most_rows, np.uint32),
            strata=np.zeros(max(rules.strata, 1) + 1, np.int64),
            drawn=np.zeros(most_rows, bool),
            node=np.empty(n, np.uint32),
            members=np.empty(n + 1, np.uint32),
            spans=np.empty((2 * n, 2), np.int64),
            totals=np.empty(2 * n, np.int64),
            ranges=np.empty(2 * n),
            lists=np.empty((3, kept_sorted, n + 1), np.uint32),
            sorting=np.empty((2, n + 1), np.uint32),
            marks=np.zeros(-(-n // 64), np.uint64),
            packed=np.empty(n, np.int64),
            tallies=np.empty((2, rules.classes), np.int64),
            sums=np.empty(max(rules.classes, 1)),
            features=np.empty(p, np.uint32),
            inverse=1 / np.arange(most_rows + 1).clip(1),
            state=np.empty(1, np.uint64),
        )


class Block(NamedTuple):
    """The arrays in which some rows go through one tree after another."""

    rows: Array
    reached: Array  # by row: its node
    moving: Array  # the places of the rows that may not be at a leaf yet
    columns: Floats  # (p, rows): the features that are `copied` (p,), each when first asked about
    copied: Bools
    sums: Floats  # (width, rows)

    @classmethod
    def of(cls, rows: int, p: int, width: int) -> Self:
        size = max(min(rows, 512, 8 * BUDGET // p), 1)
        numbers, nodes, moving = np.empty((3, size), np.uint32)
        columns, sums = np.empty((p, size)), np.empty((width, size))
        return cls(numbers, nodes, moving, columns, np.empty(p, bool), sums)
