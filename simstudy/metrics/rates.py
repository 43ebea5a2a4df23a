"""Ratios of confusion counts: precision, recall and their relatives."""

from dataclasses import dataclass

import numpy as np

from simstudy.core.arrays import Floats, dot, ratio, weighted_mean
from simstudy.core.settings import number
from simstudy.metrics.base import ClassRatio, Poolable
from simstudy.metrics.decisions import DecisionMetric

_MACRO = "With more than two classes, it is the mean over the classes, each against the rest."


@dataclass(frozen=True)
class _Rate(DecisionMetric, ClassRatio, Poolable):
    """A ratio of confusion counts."""


@dataclass(frozen=True)
class Precision(_Rate):
    """TP / (TP + FP)."""

    name = "precision"
    macro_averaged = True
    full_name = "the precision"
    text = f"It is the share of predicted positives that are positive. {_MACRO}"

    def value(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        return weighted_mean(y, self.trials(y, output, weight))

    def trials(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        return self.decisions(output) * weight


@dataclass(frozen=True)
class Recall(_Rate):
    """TP / (TP + FN)."""

    name = "recall"
    macro_averaged = True
    full_name = "the recall"
    text = f"It is the share of positives that are predicted so. {_MACRO}"

    def value(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        return weighted_mean(self.decisions(output), self.trials(y, output, weight))

    def trials(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        return y * weight


@dataclass(frozen=True)
class TruePositiveRate(Recall):
    """TP / (TP + FN): recall, under its name in ROC analysis."""

    name = "true_positive_rate"
    full_name = "the true-positive rate"


@dataclass(frozen=True)
class FalsePositiveRate(_Rate):
    """FP / (FP + TN)."""

    name = "false_positive_rate"
    higher_is_better = False
    full_name = "the false-positive rate"
    text = "It is the share of negatives that are predicted positive."

    def value(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        return weighted_mean(self.decisions(output), self.trials(y, output, weight))

    def trials(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        return (1 - y) * weight


def _f_alpha(y: Floats, decided: Floats, weight: Floats, alpha: float) -> Floats:
    positives, negatives = dot(y, weight), dot(1 - y, weight)
    f = ratio(dot(y * decided, weight), alpha * dot(decided, weight) + (1 - alpha) * positives)
    return np.where((positives > 0) & (negatives > 0), f, np.nan)


@dataclass(frozen=True)
class FMeasure(_Rate):
    """TP / (alpha (TP + FP) + (1 - alpha)(TP + FN)); undefined on rows of one class."""

    name = "f_measure"
    macro_averaged = True
    full_name = "the F measure"
    text = (
        r"It is $1 / (\alpha / P + (1 - \alpha) / R)$, for the precision $P$ and the recall $R$. "
        + _MACRO
    )
    symbols = {"alpha": r"\alpha"}

    alpha: float = number(0.5, 0, 1)

    def value(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        return _f_alpha(y, self.decisions(output), weight, self.alpha)


@dataclass(frozen=True)
class FBeta(_Rate):
    """The F measure with alpha = 1 / (1 + beta^2)."""

    name = "f_beta"
    macro_averaged = True
    full_name = "the F-beta measure"
    text = (
        r"It is $(1 + \beta^2) P R / (\beta^2 P + R)$, for the precision $P$ and the recall $R$. "
        + _MACRO
    )
    symbols = {"beta": r"\beta"}

    beta: float = number(1.0, 0)

    def value(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        return _f_alpha(y, self.decisions(output), weight, 1 / (1 + self.beta**2))


@dataclass(frozen=True)
class BalancedAccuracy(_Rate):
    """Mean recall of the classes present; undefined on rows of one class."""

    name = "balanced_accuracy"
    tasks = ("classification",)
    full_name = "the balanced accuracy"
    text = "It is the mean recall of the classes present."

    def value(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        decided, classes = self.decisions(output), range(int(y.max()) + 1)
        recalls = np.stack([weighted_mean(decided == k, (y == k) * weight) for k in classes])
        present = np.isfinite(recalls).sum(0)
        return ratio(np.nansum(recalls, 0), np.where(present > 1, present, 0))
