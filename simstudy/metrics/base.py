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
from simstudy.metrics.traits import Meaning, Pooling, Variation
from simstudy.targets import Target

Output = Literal["prediction", "score", "probability"]
"""What a metric reads from a model.

A prediction is a number or a class. A score is positive for class 1. A probability is that of
class 1, or, with more than two classes, has a last axis over them.
"""


def influence_on_mean(values: Floats, weight: Floats) -> Floats:
    deviation = values - weighted_mean(values, weight)[..., None]
    return ratio(deviation, weight.sum(-1, keepdims=True))


@singledispatch
def _form(target: Target, metric: "Metric") -> "Metric":
    return metric


register_form = _form.register
"""Decorates a function of a target and a metric, which gives that metric's variant for it."""


@dataclass(frozen=True)
class Metric(Meaning, Variation, Pooling, Part):
    """A measure of performance. Rows are on the last axis; the other axes match or have length 1.

    Define `tasks`, `needs` and `losses`; or, if it is no mean over the rows, `value`, with
    `per_row` false. Define `exact` too, if a `Law` determines the population value. Set
    `higher_is_better` unless it is a loss. All else has a safe default, here and in `traits.py`.
    """

    tasks: ClassVar[tuple[str, ...]] = ("regression", "classification")  # "binary": two classes
    needs: ClassVar[Output] = "prediction"
    per_row: ClassVar[bool] = True
    higher_is_better: ClassVar[bool] = False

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

    def for_target(self, target: Target) -> "Metric":
        """The variant of it for this kind of target, such as a macro average for many classes."""
        return _form(target, self)

    def no_information(self, y: Floats, output: Floats, target: Target) -> Floats:
        """Its value over all pairs of a label and an output: the chance level, as in .632+."""
        return _over_all_pairs(self, y, output, target)

    def check(self, problem: Problem) -> None:
        target = problem.target
        if not (target.is_among(self.tasks) or (target.classes and self.macro_averaged)):
            raise _unsuited(self, target)


def _over_all_pairs(metric: Metric, y: Floats, output: Floats, target: Target) -> Floats:
    labels, shares = metric.representative_labels(y, target)
    n = y.shape[-1]
    if metric.per_row:
        return sum(  # type: ignore[return-value]
            shares[..., i] * metric.losses(labels[..., i : i + 1], output).mean(-1)
            for i in range(labels.shape[-1])
        )
    repeated = np.concatenate([output] * labels.shape[-1], y.ndim - 1)
    return metric.value(np.repeat(labels, n, -1), repeated, np.repeat(shares, n, -1))


def _unsuited(metric: Metric, target: Target) -> InputError:
    if target.classes and "binary" in metric.tasks:
        return InputError(
            f"The metric {metric.label} needs two classes, and the data has {target.classes}. "
            "Use zero_one, balanced_accuracy, auc, f_measure, log_loss, brier or cost."
        )
    served = " or ".join(metric.tasks).replace("binary", "classification")
    return InputError(
        f"The metric {metric.label} is for {served}, and the task is {target.name}. "
        f"Use metric={target.metrics[0]}, for one."
    )


@dataclass(frozen=True)
class ClassRatio(Metric):
    """A share of some rows, or of pairs of them, whose precision the rarest class limits."""

    per_row = False
    higher_is_better = bounded = True
    unseen_loss = 0.25

    def trials(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        sizes = np.stack([dot(y == k, weight) for k in range(int(y.max()) + 1)], -1)
        return weight * (y == np.where(sizes > 0, sizes, np.inf).argmin(-1)[..., None])


def optional_flag(value: Any) -> bool | None:
    if not isinstance(value, bool | np.bool_ | None):
        raise ValueError("true, false or null")
    return None if value is None else bool(value)


@dataclass(frozen=True)
class Poolable(Metric):
    """A measure whose mean over the splits differs from its value on all their rows together.

    `pooled` takes the second. None leaves the choice open, and a study then takes the mean.
    """

    wording = {"pooled": "One value is taken from the rows of all splits."}

    _: KW_ONLY
    pooled: bool | None = setting(None, optional_flag)

    def pooled_unless_set(self) -> Self:
        return replace(self, pooled=True) if self.pooled is None else self
