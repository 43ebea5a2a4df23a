"""Two-class measures for several classes."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from simstudy.core.arrays import Floats, dot, ratio
from simstudy.core.settings import part_setting
from simstudy.data.sample import Problem
from simstudy.metrics.base import ClassRatio, Metric, register_form
from simstudy.metrics.ranking import AUC
from simstudy.targets import Classes


def _averageable(value: Any) -> Metric:
    if not (isinstance(value, Metric) and value.macro_averaged):
        raise ValueError("auc, precision, recall or an F measure")
    return value


@dataclass(frozen=True)
class MacroAverage(ClassRatio):
    """The mean of a two-class measure over the classes, each against all the others.

    As in scikit-learn, a class counts if it is observed or predicted, and a ratio 0 / 0 is 0. A
    ranking measure takes the classes that are observed. Undefined on rows of one class.
    """

    tasks = ("classification",)
    needs = property(lambda self: "probability" if self.ranks else "prediction")
    ranks = property(lambda self: self.of.ranks)
    decides = property(lambda self: self.of.decides)
    pooled = property(lambda self: self.of.pooled)

    of: Metric = part_setting(AUC(), _averageable)

    @property
    def label(self) -> str:
        return self.of.label

    def pooled_unless_set(self) -> Self:
        return replace(self, of=self.of.pooled_unless_set())

    def value(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        classes = output.shape[-1] if self.ranks else int(np.nanmax(output, initial=y.max())) + 1
        total = counted = observed = np.zeros(())
        for k in range(classes):
            member = (y == k).astype(float)
            own = output[..., k] if self.ranks else (output == k).astype(float)
            counts = is_observed = dot(member, weight) > 0
            if not self.ranks:
                counts = is_observed | (dot(own, weight) > 0)
            total = total + np.nan_to_num(self.of.value(member, own, weight))
            counted, observed = counted + counts, observed + is_observed
        return ratio(total, np.where(observed > 1, counted, 0))

    def check(self, problem: Problem) -> None:
        super().check(problem)
        self.of.check(problem)


@register_form
def _for_classes(target: Classes, metric: Metric) -> Metric:
    return MacroAverage(metric) if target.classes > 2 and metric.macro_averaged else metric
