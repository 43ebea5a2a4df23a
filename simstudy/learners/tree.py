"""A single decision tree."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.core.settings import count, number, option
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners import cart
from simstudy.learners.base import Models, PathValues
from simstudy.learners.nodes import Rules


@dataclass(frozen=True)
class TreeModels(cart.Ensembles):
    """Ensembles of one."""

    def pruned(self, alphas: Floats) -> Self:
        """Each model as a tree of its own, pruned with its `ccp_alpha` (R, S, C)."""
        first, _, depth = self.members
        # The Gini impurity of two classes is twice the variance of their codes.
        costs = alphas.ravel() / (2 if self.classes == 2 else 1)
        trees = self.cut_back(first.ravel(), depth.ravel(), costs)
        own = self.members._replace(first=np.arange(first.size).reshape(first.shape))
        return replace(self, trees=trees, members=own)


@dataclass(frozen=True)
class Tree(cart.TreeLearner):
    """A decision tree for either task, grown and pruned as scikit-learn's is."""

    name = "tree"
    path = ("max_depth", "ccp_alpha")
    full_name = "a decision tree"
    text = "A binary tree is grown greedily, by Gini impurity or squared error [@breiman1984]."
    wording = {
        ("ccp_alpha", 0): "",
        "ccp_alpha": "It is pruned by cost and complexity, with the parameter %(ccp_alpha)s.",
    }

    max_depth: int | None = count(None)
    min_samples_leaf: int = count(1)
    ccp_alpha: float = number(0.0, 0)
    class_weight: str | None = option(None, "balanced")

    def fit(self, sample: Sample, splits: Splits, path: PathValues) -> Models:
        depths = cart.depth_limits(path["max_depth"])
        rules = Rules(sample.classes, sample.features, self.min_samples_leaf, False, 0)
        ones, whole = np.ones_like(depths), np.zeros((sample.replicates, len(splits)), np.int64)
        growth = cart.Growth.of(sample, splits, rules, ones[:, 0], whole)
        trees = growth.forests(depths.max(1), np.empty((0, 0), bool))
        models = TreeModels(trees, growth.members(ones, depths), sample.classes)
        if not path["ccp_alpha"].any():
            return models
        return models.pruned(np.broadcast_to(path["ccp_alpha"][:, None], models.shape))

    def size(self, problem: Problem) -> int:
        return cart.tree_size(problem.n, self.min_samples_leaf, self.max_depth, problem.classes)

    def workspace(self, problem: Problem) -> int:
        return cart.growing_space(problem) + 3 * self.size(problem)

    def prototype(self, classes: int) -> Any:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        kind = DecisionTreeClassifier if classes else DecisionTreeRegressor
        return kind(**{k: v for k, v in self.settings().items() if v is not None}, random_state=0)
