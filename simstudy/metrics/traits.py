"""What a metric may declare besides its value."""

from typing import ClassVar, Self, cast

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.targets import Target


class Meaning:
    """What a metric's value says of a model, and what it depends on."""

    selects: ClassVar[bool] = True  # false where neither more nor less is simply better
    estimable: ClassVar[bool] = True  # false if it needs the true p(y | x), which no sample shows
    ideal: ClassVar[float | None] = None  # its value for the true model, if that is always the same
    proper: ClassVar[bool] = False  # no model does better than the true one
    macro_averaged: ClassVar[bool] = False  # of two classes; with more, a mean over the classes
    decides: ClassVar[bool] = False  # depends on a classifier's decisions alone

    def representative_labels(self, y: Floats, target: Target) -> tuple[Floats, Floats]:
        """Labels and weights (..., L) on which this metric averages as it does on y (..., n)."""
        if not target.classes:
            return y, np.full(y.shape, 1 / y.shape[-1])
        labels = np.arange(float(target.classes))
        shares = (y[..., None, :] == labels[:, None]).mean(-1)
        return np.broadcast_to(labels, shares.shape), shares


class Variation:
    """How a metric's values can vary, from which an interval is chosen and bounded."""

    bounded: ClassVar[bool] = False  # lies in [0, 1]
    binomial: ClassVar[bool] = False  # each row's loss is 0 or 1
    nonnegative: ClassVar[bool] = False  # cannot be below 0
    pairwise: ClassVar[bool] = False  # the share of rightly ranked pairs; it defines `variance`
    # What an interval allows a bad row to cost, though the sample has none like it: as a share of
    # the range if that is finite, and else in the metric's units. Leave it 0 if those are y's.
    unseen_loss: ClassVar[float] = 0.0
    rests_on_extremes: ClassVar[bool] = False  # a few rows can govern it; it defines `unseen_fall`

    def limits(self, target: Target) -> tuple[float, float]:
        """The least and the greatest value that it can have."""
        if self.bounded:
            return 0.0, 1.0
        return 0.0 if self.nonnegative else -np.inf, np.inf

    def trials(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        """(..., t): the weights of the rows whose number sets its precision, such as the events."""
        return weight

    def variance(
        self, y: Floats, output: Floats, weight: Floats, versus: Floats | None = None
    ) -> Floats:
        """Of a pairwise measure, or of its difference from that of the outputs `versus`."""
        raise NotImplementedError

    def unseen_fall(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        """How far it falls with one more row of the worst kind."""
        raise NotImplementedError


class Pooling:
    """Whether a metric is taken on each split's rows, or on those of all splits together."""

    ranks: ClassVar[bool] = False  # compares the outputs of different rows
    pools_single_rows: ClassVar[bool] = False  # on one row it would be another measure
    skewed_on_folds: ClassVar[bool] = False  # its mean over folds misleads; it has `pooled`
    pooled = cast(bool | None, None)  # a setting of `Poolable` metrics, so not a class variable

    def pooled_unless_set(self) -> Self:
        """With `pooled` true, if it has that setting and the user has left it open."""
        return self
