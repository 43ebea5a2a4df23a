"""What a step is, and what it learns."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np

from simstudy.core.arrays import Array, Floats, Ints
from simstudy.core.settings import Part, flag
from simstudy.data.sample import Problem, Sample
from simstudy.data.splits import Splits


class Transform(NamedTuple):
    """x[columns], missing values filled, then (x - centre) / scale. Each field is (R, S, p')."""

    columns: Ints | None = None
    fill: Floats | None = None
    centre: Floats | None = None
    scale: Floats | None = None

    def apply(self, x: Floats) -> Floats:
        """On x (R, S or 1, m, p)."""
        if self.columns is not None:
            return np.take_along_axis(x, self.columns[:, :, None], -1)
        if self.fill is not None:
            return np.where(np.isnan(x), self.fill[:, :, None], x)
        assert self.centre is not None
        assert self.scale is not None
        return (x - self.centre[:, :, None]) / self.scale[:, :, None]

    def by_replicate(self, replicates: int) -> Self:
        """From a sample in which each split of so many replicates may be one of its own."""
        shaped = (a if a is None else a.reshape(replicates, -1, a.shape[-1]) for a in self)
        return type(self)(*shaped)  # type: ignore[arg-type]

    def take(self, replicates: slice) -> Self:
        return type(self)(*(None if a is None else a[replicates] for a in self))  # type: ignore[arg-type]


@dataclass(frozen=True, kw_only=True)
class Step(Part):
    """`inside=false` learns the step once from all rows: the mistake, there to be measured.

    Define `learn`, and `features` if the step changes their number.
    """

    supervised: ClassVar[bool] = True  # may look at the target
    imputes: ClassVar[bool] = False  # leaves no missing values
    takes_missing: ClassVar[bool] = False  # and may pass them on
    resamples: ClassVar[bool] = False  # drops, repeats or adds rows
    adds_rows: ClassVar[bool] = False
    flexibility: ClassVar[Mapping[str, int]] = {}  # as a learner's
    wording = {
        ("inside", True): "It is learnt anew from each training set.",
        ("inside", False): "It is learnt once from all rows, test rows included.",
    }

    inside: bool = flag(True)

    def learn(self, x: Floats, sample: Sample, share: Floats) -> Transform:
        """From x (R, S or 1, n, p) and each row's share (R, S, 1, n) of the training set."""
        raise NotImplementedError

    def resampled(self, sample: Sample) -> Sample:
        """For a step that `resamples`: what it makes of all rows of one replicate."""
        raise NotImplementedError

    def features(self, before: int) -> int:
        return before

    def check(self, problem: Problem) -> None:
        """Refuse a problem that this step cannot serve."""


@dataclass(frozen=True, kw_only=True)
class RowStep(Step):
    """Changes the rows that are trained on, and does nothing to those that are predicted."""

    def resample(self, sample: Sample, splits: Splits) -> tuple[Sample, Splits]:
        """What the learner is fitted to: with the same axes, or each split as a replicate."""
        raise NotImplementedError


def each_alone(counts: Array) -> Splits:
    """From training counts (R, S, n), for a sample that has each split as a replicate."""
    n = counts.shape[-1]
    return Splits(n, None, np.ones((1, 1, n)), counts.reshape(-1, 1, n))
