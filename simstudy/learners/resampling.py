"""Corrections for classes of unequal size: three samplers, and class weights."""

from dataclasses import dataclass, replace

import numpy as np

from simstudy.core.arrays import Array, Ints
from simstudy.core.errors import InputError
from simstudy.core.settings import count, number
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits, scramble
from simstudy.learners.linear import class_sizes
from simstudy.learners.transform import RowStep, each_alone
from simstudy.learners.weights import relative_weights


@dataclass(frozen=True, kw_only=True)
class _Balancing(RowStep):
    def check(self, problem: Problem) -> None:
        if not problem.classes:
            raise InputError(
                f"{self.label} balances classes, and the task is {problem.target.name}. "
                "Leave it out."
            )


@dataclass(frozen=True)
class ClassWeights(_Balancing):
    """A learner's `class_weight=balanced`: each class gets an equal share of the total weight."""

    label = "class_weight"

    def resample(self, sample: Sample, splits: Splits) -> tuple[Sample, Splits]:
        sizes = class_sizes(sample, splits)
        each = sizes.sum(-1, keepdims=True) / np.count_nonzero(sizes, axis=-1, keepdims=True)
        by_class = each / np.where(sizes > 0, sizes, np.inf)
        weights = np.take_along_axis(by_class, sample.y[:, None].astype(np.int64), -1)
        if sample.weights is not None:
            weights *= relative_weights(sample.weights)[:, None]
        spread = sample.with_versions(np.repeat(sample.x[:, None], len(splits), 1))
        spread = replace(spread, weights=weights.reshape(-1, sample.n), absolute_weights=True)
        return spread, each_alone(splits.counts)


@dataclass(frozen=True)
class _Sampler(_Balancing):
    """Afterwards the smallest class is at least `ratio` times the largest, up to rounding."""

    resamples = takes_missing = True
    symbols = {"ratio": "r"}
    wording = {
        ("inside", True): "It is applied to each training set, and never to test rows.",
        ("inside", False): (
            "It is applied to the sample before that is split, so the test rows are resampled too."
        ),
    }

    ratio: float = number(1.0, 0, 1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.ratio:
            raise InputError(f"{self.label}: ratio = 0 changes nothing. Give a share above 0.")

    def _changes(self, sizes: Ints) -> Ints:
        """(R, S, K): the rows to add to classes of these sizes, or to drop if negative."""
        wanted = (self.ratio * sizes.max(-1, keepdims=True) + 1e-9).astype(np.int64)
        return np.maximum(wanted - sizes, 0) * (sizes > 0)

    def _plan(self, sample: Sample, splits: Splits) -> tuple[Ints, Array, Ints, Array]:
        """The kernels' first arguments: classes, counts, changes and seeds."""
        changes = self._changes(class_sizes(sample, splits).astype(np.int64))
        seeds = scramble(~splits.seeds(sample))  # apart from those of a random learner
        return sample.y.astype(np.int64), splits.counts.astype(np.uint32), changes, seeds

    def resample(self, sample: Sample, splits: Splits) -> tuple[Sample, Splits]:
        from simstudy.learners.kernels.resampling import recount

        counts = recount(*self._plan(sample, splits))
        if counts.max() < 2**16:  # the type for which the learners are compiled
            counts = counts.astype(np.uint16)
        return sample, replace(splits, train=counts)

    def resampled(self, sample: Sample) -> Sample:
        sample, whole = self.resample(sample, Splits.whole(sample))
        return sample.subset(np.repeat(np.arange(sample.n), whole.counts[0, 0])[None])


@dataclass(frozen=True)
class Undersample(_Sampler):
    """Drop random rows of the larger classes, until the smallest is `ratio` times their size."""

    name = "undersample"
    full_name = "random undersampling"
    text = (
        "Rows of each larger class are dropped at random, until the smallest class is $r$ times "
        "its size."
    )

    def _changes(self, sizes: Ints) -> Ints:
        smallest = np.where(sizes > 0, sizes, np.inf).min(-1, keepdims=True)
        return np.minimum(smallest / self.ratio + 1e-9, sizes).astype(np.int64) - sizes


@dataclass(frozen=True)
class Oversample(_Sampler):
    """Repeat random rows of the smaller classes, until each is `ratio` times the largest."""

    name = "oversample"
    adds_rows = True
    full_name = "random oversampling"
    text = (
        "Rows of each smaller class are drawn with replacement and added to it, until it is $r$ "
        "times the size of the largest."
    )


@dataclass(frozen=True)
class Smote(_Sampler):
    """Add rows between near neighbours of each smaller class, until it is `ratio` of the largest.

    A class of `k` rows or fewer takes all its other rows as neighbours, and a lone row is copied.
    """

    name = "smote"
    takes_missing = property(lambda self: not self.inside)  # nothing can fill them before it
    adds_rows = True
    full_name = "SMOTE"
    text = (
        "Rows are added to each smaller class until it is $r$ times the size of the largest. Each "
        "lies at a uniform place on the line from a random row of the class to a random one of "
        "its $k$ nearest neighbours in the class, in Euclidean distance [@chawla2002]."
    )
    symbols = {"k": "k"}

    k: int = count(5)

    def resample(self, sample: Sample, splits: Splits) -> tuple[Sample, Splits]:
        from simstudy.learners.kernels.resampling import smote

        y, counts, changes, seeds = self._plan(sample, splits)
        added, k = int(changes.sum(-1).max()), min(self.k, int(counts.sum(-1).max()))
        x, labels, counts = smote(y, counts, changes, seeds, np.asarray(sample.x, float), k, added)
        spread = sample.with_versions(x)
        spread = spread.with_rows(spread.x, labels.reshape(-1, x.shape[2]))
        return spread, each_alone(counts.astype(splits.counts.dtype))
