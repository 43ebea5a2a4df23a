"""Cutting single trees back."""

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.learners.kernels import in_place_kernel
from simstudy.learners.kernels.bits import inlined
from simstudy.learners.nodes import Trees


@inlined
def _weigh_branches(nodes: Array, values: Floats, depth: int, alpha: float, worth: Floats) -> None:
    """By how much the best subtree at each node beats a leaf there, with `alpha` for a leaf."""
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        left, worth[index] = np.int64(node["left"]), 0.0
        if left == index or node["level"] >= depth:
            continue
        distance = 0.0
        for v in range(values.shape[1]):
            difference = values[left, v] - values[left + 1, v]
            distance += difference * difference
        share = np.float64(nodes[left]["weight"]) / node["weight"]
        fall = distance * share * nodes[left + 1]["weight"] / nodes[0]["weight"]
        worth[index] = max(fall - alpha + worth[left] + worth[left + 1], 0.0) if alpha else 1.0


@in_place_kernel
def prune(
    trees: Trees, which: Ints, depths: Ints, alphas: Floats, pruned: Trees, worth: Floats, old: Ints
) -> None:
    """Copy trees `which` to `pruned`, cut at a depth and then by minimal cost-complexity.

    The cost is the mean squared distance from a leaf's values. `worth` and `old` are scratch.
    """
    for tree in range(len(which)):
        start, stop = trees.roots[which[tree]], trees.roots[which[tree] + 1]
        nodes, values, root = trees.nodes[start:stop], trees.values[start:stop], pruned.roots[tree]
        _weigh_branches(nodes, values, depths[tree], alphas[tree], worth)
        index, size, old[0] = 0, min(len(nodes), 1), 0
        while index < size:
            source = old[index]
            pruned.nodes[root + index] = nodes[source]
            for v in range(values.shape[1]):
                pruned.values[root + index, v] = values[source, v]
            node = pruned.nodes[root + index]
            if worth[source] > 0:
                old[size], old[size + 1] = node["left"], node["left"] + 1
                node["left"] = size
                size += 2
            else:
                node["threshold"], node["feature"], node["left"] = np.inf, 0, index
            index += 1
        pruned.roots[tree + 1] = root + size
