"""What a metric is."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import singledispatch
from typing import Any, ClassVar, Literal, Self

import numpy as np

from simstudy.core.arrays import Floats, dot, ratio, weighted_mean
from simstudy.core.errors import InputError
from simstudy.core.settings import Part, setting
from simstudy.data.sample import Problem
from simstudy.metrics.laws import Law
from simstudy.metrics.traits import Pooling, Variation
from simstudy.targets import Target

Output = Literal["prediction", "score", "probability"]
"""What a metric reads from a model.

A prediction is a number or a class. A score is positive for class 1. A probability is that of
class 1, or, with more than two classes, has a last axis over them.
"""


def influence_on_mean(values: Floats, weight: Floats) -> Floats:
    deviation = values - weighted_mean(values, weight)[..., None]
    return ratio(deviation, weight.sum(-1, keepdims=True))


def of_rarer_class(y: Floats, weight: Floats) -> Floats:
    """The weights of the rows of the rarest class present, and 0 for the others."""
    sizes = np.stack([dot(y == k, weight) for k in range(int(y.max()) + 1)], -1)
    return weight * (y == np.where(sizes > 0, sizes, np.inf).argmin(-1)[..., None])


@singledispatch
def _form(target: Target, metric: "Metric") -> "Metric":
    return metric


register_form = _form.register
"""Decorates a function of a target and a metric, which gives that metric's form for the target."""


@dataclass(frozen=True)
class Metric(Variation, Pooling, Part):
    """A measure of performance. Rows are on the last axis; the other axes match or have length 1.

    A per-row loss defines `losses`; any other measure defines `value`, and sets `per_row` false.
    `needs` says which output of a model they get. Define `exact` too, if a `Law` determines the
    population value.
    """

    tasks: ClassVar[tuple[str, ...]] = ("regression", "classification")  # "binary": two classes
    per_row: ClassVar[bool] = True
    higher_is_better: ClassVar[bool] = False
    selects: ClassVar[bool] = True  # false where neither more nor less is simply better
    estimable: ClassVar[bool] = True  # false if its `losses` take true probabilities for labels
    ideal: ClassVar[float | None] = None  # its value for the true model, if that is always the same
    proper: ClassVar[bool] = False  # no model does better than the true one
    macro_averaged: ClassVar[bool] = False  # of two classes; with more, a mean over the classes
    decides: ClassVar[bool] = False  # depends on a classifier's decisions alone

    wording = {
        "threshold": "A row is called positive if its %(on)s is at least %(threshold)s.",
        "on": "",
        "pooled": "One value is taken from the rows of all splits.",
    }

    @property
    def needs(self) -> Output:
        return "prediction"

    def for_target(self, target: Target) -> "Metric":
        """The form that it takes for this kind of target."""
        return _form(target, self)

    def losses(self, y: Floats, output: Floats) -> Floats:
        """The loss (..., t) of each row, from targets and outputs (..., t)."""
        raise NotImplementedError

    def value(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        """The measure over weighted rows; NaN where it is undefined."""
        return weighted_mean(self.losses(y, output), weight)

    def influence(self, y: Floats, output: Floats, weight: Floats) -> Floats | None:
        """(..., t): the change of `value` for each unit of weight added to a row.

        None if there is no formula; intervals then take a jackknife.
        """
        return influence_on_mean(self.losses(y, output), weight) if self.per_row else None

    @property
    def has_influence(self) -> bool:
        return self.per_row or type(self).influence is not Metric.influence

    def exact(self, law: Law) -> Floats | None:
        """The population value, or None if it takes a test sample."""
        return None

    def representative_labels(self, y: Floats, target: Target) -> tuple[Floats, Floats]:
        """Labels and weights (..., L) on which this metric averages as it does on y (..., n)."""
        if not target.classes:
            return y, np.full(y.shape, 1 / y.shape[-1])
        labels = np.arange(float(target.classes))
        shares = (y[..., None, :] == labels[:, None]).mean(-1)
        return np.broadcast_to(labels, shares.shape), shares

    def no_information(self, y: Floats, output: Floats, target: Target) -> Floats:
        """The measure over all pairs of a label and an output."""
        labels, shares = self.representative_labels(y, target)
        n = y.shape[-1]
        if self.per_row:
            return sum(  # type: ignore[return-value]
                shares[..., i] * self.losses(labels[..., i : i + 1], output).mean(-1)
                for i in range(labels.shape[-1])
            )
        repeated = np.concatenate([output] * labels.shape[-1], y.ndim - 1)
        return self.value(np.repeat(labels, n, -1), repeated, np.repeat(shares, n, -1))

    def check(self, problem: Problem) -> None:
        target = problem.target
        if target.is_among(self.tasks) or (target.classes and self.macro_averaged):
            return
        if target.classes and "binary" in self.tasks:
            raise InputError(
                f"The metric {self.label} needs two classes, and the data has {target.classes}. "
                "Use zero_one, balanced_accuracy, auc, f_measure, log_loss, brier or cost."
            )
        served = " or ".join(self.tasks).replace("binary", "classification")
        raise InputError(
            f"The metric {self.label} is for {served}, and the task is {target.name}. "
            f"Use metric={target.metrics[0]}, for one."
        )


def optional_flag(value: Any) -> bool | None:
    if not isinstance(value, bool | np.bool_ | None):
        raise ValueError("true, false or null")
    return None if value is None else bool(value)


@dataclass(frozen=True)
class Poolable(Metric):
    """A measure whose mean over the splits differs from its value on all their rows together.

    `pooled` takes the second. None leaves the choice open, and a study then takes the mean.
    """

    _: KW_ONLY
    pooled: bool | None = setting(None, optional_flag)

    def pooled_unless_set(self) -> Self:
        return replace(self, pooled=True) if self.pooled is None else self
