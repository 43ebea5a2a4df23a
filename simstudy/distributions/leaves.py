"""The exact law of a single tree, where the features are independent within each component.

A leaf is a box, so its mass is a product over the features, and the mean and variance of an
additive function within it are sums.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.learners.base import Models
from simstudy.learners.nodes import Trees
from simstudy.learners.steps import PipelineModels
from simstudy.learners.transform import Transform
from simstudy.learners.tree import TreeModels

Cumulative = Callable[[Ints, Floats], Floats]
"""(N, J, Q) for N features and thresholds, which may be infinite, and J components: the chance
of a value below the threshold. If Q is 3, then also the integrals of g and of its square up to
there, where g is that feature's term of an additive function."""


def _undo(
    transforms: tuple[Transform, ...], nodes: Array, fit: Ints, shape: tuple[int, ...]
) -> None:
    """Put the questions of nodes, from fits numbered within `shape`, to the raw features."""

    def at_nodes(values: Array) -> Array:
        replicate, split = np.unravel_index(fit, shape)
        return values[replicate, split % values.shape[1], nodes["feature"]]

    for transform in reversed(transforms):  # these populations have no missing values to fill
        if transform.columns is not None:
            nodes["feature"] = at_nodes(transform.columns)
        if transform.scale is not None:
            nodes["threshold"] *= at_nodes(transform.scale)
        if transform.centre is not None:
            nodes["threshold"] += at_nodes(transform.centre)


@dataclass(frozen=True)
class Leaves:
    """Of (R, S, C) trees, padded to L leaves by repeating the last with no mass.

    `values` (R, S, C, L, V) are as in `Trees`. `mass` (R, S, C, L, J) is the leaf's share of each
    component, and NaN if the fit failed. `shifts` (R, S, C, L, J, Q - 1) are the additive
    function's mean and variance in the leaf, minus those overall.
    """

    values: Floats
    mass: Floats
    shifts: Floats

    @classmethod
    def of(cls, models: Models, features: int, cumulative: Cumulative) -> Self | None:
        """None unless the models are single trees, perhaps after steps."""
        shape = models.shape
        transforms: tuple[Transform, ...] = ()
        if isinstance(models, PipelineModels):
            transforms = models.transforms
            models = models.inner
        if not isinstance(models, TreeModels) or not models.members.count.any():
            return None
        trees = models.pruned(np.zeros(models.shape)).trees
        sizes, nodes = np.diff(trees.roots), trees.nodes[: trees.roots[-1]]
        is_leaf = np.isinf(nodes["threshold"])
        if transforms:
            _undo(transforms, nodes, np.repeat(np.arange(len(sizes)) // shape[2], sizes), shape[:2])
        moments = _integrate(trees, np.flatnonzero(~is_leaf), features, cumulative)
        counts = ((sizes + 1) // 2).reshape(*shape, 1)
        ends, place = counts.cumsum().reshape(counts.shape), np.arange(counts.max())
        leaves = np.flatnonzero(is_leaf)[np.minimum(ends - counts + place, ends - 1)]
        own = moments.take(leaves, 0)
        real = np.where(counts > 0, place < counts, np.nan)
        return cls(trees.values.take(leaves, 0), own[..., 0] * real[..., None], own[..., 1:])


def _integrate(trees: Trees, branches: Ints, features: int, cumulative: Cumulative) -> Floats:
    from simstudy.distributions.box_kernels import integrate_boxes

    asked = trees.nodes.take(branches)
    table = cumulative(
        np.concatenate([np.arange(features + 1) % features, asked["feature"]]),
        np.concatenate([np.full(features, np.inf), [-np.inf], asked["threshold"]]),
    )
    moments = np.empty((trees.roots[-1], *table.shape[1:]))
    integrate_boxes(trees, table, features, np.empty((2, len(moments)), np.int64), moments)
    return moments
