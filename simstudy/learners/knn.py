"""k nearest neighbours."""

from dataclasses import dataclass

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.core.errors import InputError
from simstudy.core.settings import count
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits
from simstudy.learners.base import ArrayModels, Learner, Models, PathValues
from simstudy.learners.notes import Note, notes_where
from simstudy.learners.shares import from_shares
from simstudy.metrics.base import Output


@dataclass(frozen=True)
class NeighbourModels(ArrayModels):
    """The rows themselves, with training counts (R, S, n) and k (R, S, C)."""

    by_candidate = ("k",)
    by_replicate = ("x", "y", "counts")

    x: Floats
    y: Floats
    classes: int
    counts: Array
    k: Ints

    def predict(self, x: Floats, rows: Ints | None, output: Output) -> Floats:
        from simstudy.learners.kernels.neighbours import by_split

        y, classes, splits = self.y[:, None], self.classes, self.k.shape[1]
        if rows is None:
            rows = np.broadcast_to(np.arange(x.shape[1]), (len(x), splits, x.shape[1]))
        targets = (y == np.arange(classes)[:, None]).astype(float) if classes > 2 else y
        if splits * max(rows.shape[2], 16) <= 2 * max(x.shape[1], 16):  # splits share few queries
            means = by_split(self.x, self.counts, targets, x, rows, self.k)
        else:
            means = self._from_one_ordering(targets, x, rows)
        shares = means if classes > 2 else means[..., 0]
        return from_shares(shares, output) if classes else shares

    def _from_one_ordering(self, targets: Floats, x: Floats, rows: Ints) -> Floats:
        """Order all rows once for each query, and let each split pass over its held-out ones."""
        from simstudy.learners.kernels.neighbours import average, order

        # Deep enough for nearly every query to meet k training rows; the rest make it go deeper.
        n, k = self.x.shape[1], int(self.k.max())
        trained = max(int(np.count_nonzero(self.counts, axis=-1).min()), 1)
        spare = (k * (n - trained) + 5 * np.sqrt(k * n * (n - trained))) / trained
        depth = k + min(int(spare) + 3, n - trained)
        while True:
            nearest = order(self.x, x, min(depth, n))
            means = [average(nearest, rows, self.counts, t, self.k) for t in targets.swapaxes(0, 1)]
            if depth >= n or not np.isnan(means[0]).any():
                return np.stack(means, -1)
            depth *= 2

    def notes(self) -> list[Note]:
        short = self.k > self.counts.sum(-1, keepdims=True)
        return list(notes_where(short, True, "knn: fewer training rows than k"))


@dataclass(frozen=True)
class KNN(Learner):
    """The mean or vote of the k nearest rows; ties go to the earlier row and the lower class."""

    name = "knn"
    leaks = False
    path = ("k",)
    flexibility = {"k": -1}
    full_name = "nearest neighbours"
    text = (
        "The prediction is the mean or the vote of the $k$ training rows that are nearest in "
        "Euclidean distance [@cover1967]. Ties go to the earlier row and to the lower class."
    )
    symbols = {"k": "k"}

    k: int = count(5)

    def fit(self, sample: Sample, splits: Splits, path: PathValues) -> Models:
        k = np.repeat(path["k"][:, None], len(splits), 1)
        return NeighbourModels(sample.x, sample.y, sample.classes, splits.counts, k)

    def size(self, problem: Problem) -> int:
        return max(problem.classes, 1)

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if self.k > problem.n:
            raise InputError(
                f"knn: k = {self.k} exceeds the {problem.n} rows of the smallest training set. "
                "Lower k, or raise n."
            )
