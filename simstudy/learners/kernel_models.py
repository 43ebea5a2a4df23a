"""Models that are weighted sums of kernels, centred on the training rows."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from simstudy.core.arrays import BUDGET, Floats, Ints, slices
from simstudy.learners.base import ArrayModels, Models
from simstudy.metrics.base import Output

WIDE = 150
"""With so many rows and features, BLAS predicts faster than a compiled loop."""


def majority_vote(scores: Iterable[Floats], classes: int) -> Floats:
    """The class with most votes, or the lowest if tied; NaN if any score is.

    For each class a in turn, `scores` (K - 1 - a, ...) vote for the later classes if positive.
    """
    votes: Any = None
    for a, later in enumerate(scores):
        votes = np.zeros((classes, *later.shape[1:])) if votes is None else votes
        votes[a] += (later <= 0).sum(0) + 0 * later.sum(0)
        votes[a + 1 :] += later > 0
    return np.argmax(votes, 0) + 0 * votes.sum(0)


@dataclass(frozen=True)
class KernelModels(ArrayModels):
    """gamma (R, S, C), weights (R, S, C, L, n) of the training rows, intercepts (R, S, C, L, L).

    L is 1 for a numeric target and for the score of two classes. Otherwise it is K, and each pair
    of classes a < b votes, for b if its score is positive. That score has the intercept [a, b],
    and takes the weights of class a's rows from line b, and those of class b's from line a.
    """

    by_candidate = ("gamma", "weights", "intercepts")
    by_replicate = ("x", "y")

    x: Floats
    y: Floats
    classes: int
    kind: int  # of kernel
    gamma: Floats
    weights: Floats
    intercepts: Floats

    def predict(self, x: Floats, rows: Ints | None, output: Output) -> Floats:
        rows = np.arange(x.shape[1])[None, None] if rows is None else rows
        if self.classes > 2:
            return self._vote(x, rows)
        score = self._sums(self.x, self.weights, x, rows)[:, :, :, 0]
        score += self.intercepts[..., 0]
        return (score > 0) + 0 * score if self.classes and output == "prediction" else score

    def _sums(self, train: Floats, weights: Floats, x: Floats, rows: Ints) -> Floats:
        from simstudy.learners.kernels.gaussian_blas import gaussian_sums
        from simstudy.learners.kernels.gram import RBF, weighted_sums

        if self.kind == RBF and min(self.x.shape[1:]) >= WIDE:
            return gaussian_sums(train, weights, self.gamma, x, rows)
        return weighted_sums(self.kind, train, weights, self.gamma, self.gamma.argsort(), x, rows)

    def _vote(self, x: Floats, rows: Ints) -> Floats:
        classes, supports, winners = self.classes, [], []
        for k in range(classes):
            own = self.y == k
            kept = own.any(0)
            weights = self.weights.compress(kept, -1) * own[:, None, None, None, kept]
            supports.append((self.x.compress(kept, 1), np.ascontiguousarray(weights)))
        levels = np.moveaxis(self.intercepts, (3, 4), (0, 1))[..., None]
        for some in slices(rows.shape[2], 8 * BUDGET // self.intercepts.size):
            asked = np.ascontiguousarray(rows[..., some])
            sums = np.empty((classes, classes, *self.shape, asked.shape[2]))  # by class and line
            for k, support in enumerate(supports):
                sums[k] = self._sums(*support, x, asked).transpose(3, 0, 1, 2, 4)
            scores = (
                sums[a, a + 1 :] + sums[a + 1 :, a] + levels[a, a + 1 :] for a in range(classes)
            )
            winners.append(majority_vote(scores, classes))
        return np.concatenate(winners, -1)

    def for_prediction(self) -> Models:
        """With the support vectors alone, and their classes only where pairs of classes vote."""
        kept = np.flatnonzero(self.weights[0, 0, 0].any(0))
        y = self.y[:, kept] if self.classes > 2 else np.zeros((1, len(kept)))
        return replace(self, x=self.x[:, kept], y=y, weights=self.weights[..., kept])
