"""Gradient boosting."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, logit, softmax

from simstudy.core.arrays import Array, Floats, Ints, ratio
from simstudy.core.errors import InputError
from simstudy.core.settings import count, number, option
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners import cart
from simstudy.learners.base import Models, PathValues
from simstudy.learners.nodes import Rules
from simstudy.learners.shares import from_shares
from simstudy.learners.weights import training_counts, training_weights
from simstudy.metrics.base import Output

_EPSILON = np.finfo(float).eps
BINNED_ROWS, _BINNED_DEPTH = 1000, 6
"""From so many rows, and up to this depth, histograms are the quicker way to the exact splits."""


@dataclass(frozen=True)
class BoostedModels(cart.Ensembles):
    """Trees add in turn to the scores `starts` (R, S, width): one, or one for each class."""

    starts: Floats

    def values(self, x: Floats, rows: Ints | None) -> Floats:
        return self.sums(x, rows, self.starts.shape[2]) + self.starts[:, :, None, None]

    def output(self, scores: Floats, output: Output) -> Floats:
        if self.classes > 2:
            return from_shares(softmax(scores, -1), output)
        scores = scores[..., 0]
        if not self.classes or output == "score":
            return scores
        return expit(scores) if output == "probability" else np.heaviside(scores, 1.0)

    def take(self, replicates: slice) -> Self:
        return replace(super().take(replicates), starts=self.starts[replicates])


def _starts_and_steps(sample: Sample, counts: Array) -> tuple[Floats, Floats]:
    """(R, S, width): the best constant scores, and the share of a Newton step that each takes."""
    y, rows = sample.y[:, None], counts.sum(-1, keepdims=True)
    if sample.classes <= 2:
        mean = ratio((counts * np.where(counts > 0, y, 0)).sum(-1, keepdims=True), rows)
        if not sample.classes:
            return mean, np.ones_like(mean)
        return logit(mean.clip(_EPSILON, 1 - _EPSILON)), (mean % 1 > 0).astype(float)
    shares = ratio(np.stack([(counts * (y == k)).sum(-1) for k in range(sample.classes)], -1), rows)
    present = shares > 0
    classes = present.sum(-1, keepdims=True)
    # As if absent classes did not exist: if two are left, one score moves, as in logistic loss.
    second = present & (present.cumsum(-1) == 2)
    steps = np.where(classes > 2, present * (1 - 1 / classes.clip(1)), second)
    return np.log(shares, out=np.full_like(shares, -np.inf), where=present), steps


@dataclass(frozen=True)
class Boosting(cart.TreeLearner):
    """scikit-learn's gradient boosting: of squared error for numbers, of log-loss for classes."""

    name = "boosting"
    path = ("n_estimators",)
    full_name = "gradient boosting"
    text = (
        "$B$ regression trees are fitted in turn to the gradient of the squared error or the log "
        r"loss, each on a share $f$ of the rows, and are added with the learning rate $\nu$ "
        "[@friedman2001; @friedman2002]."
    )
    symbols = {"n_estimators": "B", "subsample": "f", "learning_rate": r"\nu"}

    n_estimators: int = count(100)
    learning_rate: float = number(0.1, 0)
    max_depth: int | None = count(3, optional=True)
    min_samples_leaf: int = count(1)
    subsample: float = number(1.0, 0, 1)
    max_features: float | str | None = cart.count_or_share(None, "sqrt", "log2")
    class_weight: str | None = option(None, "balanced")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.subsample:
            raise InputError("boosting: subsample = 0 leaves no rows. Give a share above 0.")

    def fit(self, sample: Sample, splits: Splits, path: PathValues) -> Models:
        from simstudy.learners.kernels.ensembles import boost
        from simstudy.learners.kernels.histograms import Histograms
        from simstudy.learners.kernels.lanes import LANES

        sizes, depth = path["n_estimators"].astype(np.int64), cart.depth_limits([self.max_depth])[0]
        features = cart.features_tried(self.max_features, sample.features)
        plain = features == sample.features and sample.weights is None
        binned = plain and int(depth) <= _BINNED_DEPTH and sample.n >= BINNED_ROWS
        rules = Rules(0, features, self.min_samples_leaf, False, 0, binned)
        rows = training_counts(sample, splits).sum(-1, dtype=np.int64)
        bags = np.zeros_like(rows)
        if self.subsample < 1:
            bags = np.maximum((self.subsample * rows).astype(np.int64), 1)
        growth = cart.Growth.of(sample, splits, rules, sizes.max(1), bags)
        starts, steps = _starts_and_steps(sample, training_weights(sample, splits))
        width = starts.shape[2]
        trees = growth.room(int(depth), width)
        scratch = np.zeros((2, width, -(-sample.n // LANES) * LANES))
        rates, bins = self.learning_rate * steps, Histograms.of(sample.n * binned, features)
        boost(*growth, depth, trees, sample.classes, starts, rates, scratch, bins)
        members = growth.members(sizes, np.full_like(sizes, depth), width)
        return BoostedModels(trees, members, sample.classes, starts)

    def size(self, problem: Problem) -> int:
        tree = cart.tree_size(self.subsample * problem.n, self.min_samples_leaf, self.max_depth, 0)
        return self.n_estimators * cart.value_width(problem.classes) * (tree + 2) + problem.n

    def workspace(self, problem: Problem) -> int:
        scores = 2 * problem.n * cart.value_width(problem.classes)
        return cart.growing_space(problem) + scores + 3 * self.size(problem)
