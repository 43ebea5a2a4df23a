"""Random forests."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from simstudy.core.arrays import Bools, Floats, Ints, ratio
from simstudy.core.errors import InputError
from simstudy.core.settings import count, flag, option
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners import cart
from simstudy.learners.base import Models, PathValues
from simstudy.learners.nodes import Rules
from simstudy.learners.weights import training_counts
from simstudy.metrics.base import Output


@dataclass(frozen=True)
class ForestModels(cart.Ensembles):
    """With the sample's x (R, n, p), and `in_bag` (trees, n): the rows that each tree has seen."""

    x: Floats
    in_bag: Bools

    def out_of_bag(self, output: Output) -> Floats:
        sums = self.sums(self.x, None, in_bag=self.in_bag)
        return self.output(ratio(sums[..., :-1], sums[..., -1:]), output)

    def for_prediction(self) -> cart.Ensembles:
        return cart.Ensembles(self.trees, self.members, self.classes).for_prediction()

    def take(self, replicates: slice) -> Self:
        return replace(super().take(replicates), x=self.x[replicates])


@dataclass(frozen=True)
class Forest(cart.TreeLearner):
    """scikit-learn's random forest, for either task: the mean of trees on resampled rows.

    `max_features="auto"` tries the square root of the features for classes, and all for numbers.
    Each tree draws `max_samples` rows: with replacement if `bootstrap`, and from each class in
    proportion if `stratify`.
    """

    name = "forest"
    path = ("n_estimators", "max_depth")
    full_name = "a random forest"
    text = (
        "The prediction is the mean of $B$ trees, grown by Gini impurity or squared error "
        "[@breiman2001]."
    )
    symbols = {"n_estimators": "B"}
    wording = {
        ("max_features", "auto"): (
            r"Each node tries a random $\lfloor \sqrt{p} \rfloor$ of the $p$ features for classes, "
            "and all for a numeric target."
        ),
        ("bootstrap", True): "Each tree draws its rows with replacement.",
        ("bootstrap", False): "Each tree draws its rows without replacement.",
        "max_samples": "The number or share of rows that it draws is %(max_samples)s.",
        "stratify": "It draws from each class in proportion.",
    }

    n_estimators: int = count(100)
    max_features: float | str | None = cart.count_or_share("auto", "auto", "sqrt", "log2")
    max_depth: int | None = count(None)
    min_samples_leaf: int = count(1)
    bootstrap: bool = flag(True)
    max_samples: float | None = cart.count_or_share(None)
    stratify: bool = flag(False)
    class_weight: str | None = option(None, "balanced")

    @property
    def bagged(self) -> bool:  # type: ignore[override]
        every_row = self.max_samples is None or repr(self.max_samples) == "1.0"
        return self.bootstrap or not every_row

    def _bag_sizes(self, rows: Ints) -> Ints:
        if isinstance(self.max_samples, int):
            return np.full_like(rows, self.max_samples)
        return np.maximum(((self.max_samples or 1.0) * rows).astype(np.int64), 1)

    def fit(self, sample: Sample, splits: Splits, path: PathValues) -> Models:
        sizes, depths = path["n_estimators"].astype(np.int64), cart.depth_limits(path["max_depth"])
        usual = "sqrt" if sample.classes else None
        max_features = usual if self.max_features == "auto" else self.max_features
        rules = Rules(
            classes=sample.classes,
            features=cart.features_tried(max_features, sample.features),
            leaf=self.min_samples_leaf,
            replace=self.bootstrap,
            strata=sample.classes if self.stratify else 0,
        )
        bags = self._bag_sizes(training_counts(sample, splits).sum(-1, dtype=np.int64))
        growth = cart.Growth.of(sample, splits, rules, sizes.max(1), bags)
        in_bag = np.empty((growth.seeds.size, sample.n), bool)
        trees = growth.forests(depths.max(1), in_bag)
        return ForestModels(trees, growth.members(sizes, depths), sample.classes, sample.x, in_bag)

    def size(self, problem: Problem) -> int:
        drawn = int(self._bag_sizes(np.array(problem.n)))
        distinct = -problem.n * np.expm1(-drawn / problem.n) if self.bootstrap else drawn
        tree = cart.tree_size(distinct, self.min_samples_leaf, self.max_depth, problem.classes)
        return self.n_estimators * (tree + problem.n // 8 + 2)

    def workspace(self, problem: Problem) -> int:
        # The forest on all rows is kept while one split's replaces another's.
        drawn = int(self._bag_sizes(np.array(problem.n)))
        return cart.growing_space(problem) + 3 * drawn + 3 * self.size(problem)

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if self.stratify and not problem.classes:
            raise InputError("forest: stratify needs classes, and the task is regression. Drop it.")
        if not self.bootstrap and (self.max_samples or 0) > problem.n:
            raise InputError(
                f"forest: max_samples = {self.max_samples} exceeds the {problem.n} rows of the "
                "smallest training set. Lower it, or set bootstrap=true."
            )
