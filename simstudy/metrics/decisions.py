"""Measures of a classifier's decisions: everything that a confusion matrix determines."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import logit

from simstudy.core.arrays import Floats, dot, ratio, weighted_mean
from simstudy.core.errors import InputError
from simstudy.core.settings import fraction, number, option, setting
from simstudy.data.sample import Problem
from simstudy.metrics.base import Metric, Output, Poolable, of_rarer_class
from simstudy.metrics.laws import Law, ScoreLaw
from simstudy.targets import Target

_CELL_LABELS, _CELL_DECISIONS = np.array([[0.0, 0.0, 1.0, 1.0], [0.0, 1.0, 0.0, 1.0]])


@dataclass(frozen=True, kw_only=True)
class DecisionMetric(Metric):
    """Judges the model's own class or, given a `threshold`, the rule `on` >= `threshold`."""

    tasks = ("binary",)
    bounded = per_row = decides = True
    unseen_loss = 1.0

    threshold: float | None = number(None)
    on: str = option("probability", "score")

    @property
    def needs(self) -> Output:
        if self.threshold is None:
            return "prediction"
        return "score" if self.on == "score" else "probability"

    def charge(self, y: Floats, decided: Floats) -> Floats:
        """A per-row measure's loss for each decision."""
        raise NotImplementedError

    def judge(self, y: Floats, decided: Floats, weight: Floats) -> Floats:
        return weighted_mean(self.charge(y, decided), weight)

    def _decide(self, output: Floats) -> Floats:
        return output if self.threshold is None else (output >= self.threshold).astype(float)

    def losses(self, y: Floats, output: Floats) -> Floats:
        return self.charge(y, self._decide(output))

    def value(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        return self.judge(y, self._decide(output), weight)

    def exact(self, law: Law) -> Floats:
        assert isinstance(law, ScoreLaw)
        boundary = logit(self.threshold) if self.needs == "probability" else self.threshold or 0.0
        false, true = law.tails(law.standardise([boundary]))
        cells = [1 - law.prevalence - false, false, law.prevalence - true, true]
        return self.judge(_CELL_LABELS, _CELL_DECISIONS, np.concatenate(cells, -1))

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if self.threshold is None:
            if self.on == "score":
                raise InputError(f"{self.label}: on=score does nothing without a threshold.")
        elif problem.classes > 2:
            raise InputError(f"{self.label}: a threshold needs two classes. Leave it out.")
        elif self.on == "probability" and not 0 <= self.threshold <= 1:
            raise InputError(
                f"{self.label}: threshold {self.threshold:g} is no probability. "
                "Give one from 0 to 1, or add on=score."
            )


@dataclass(frozen=True)
class ZeroOne(DecisionMetric):
    """Error rate."""

    name = "zero_one"
    proper = property(lambda self: self.threshold is None)
    tasks = ("classification",)
    binomial = True
    full_name = "the error rate"
    text = "It is the share of rows whose class is predicted wrongly."

    def charge(self, y: Floats, decided: Floats) -> Floats:
        return (y != decided).astype(float)


@dataclass(frozen=True)
class Accuracy(ZeroOne):
    """One minus the error rate."""

    name = "accuracy"
    higher_is_better = True
    full_name = "the accuracy"
    text = "It is the share of rows whose class is predicted rightly."

    def charge(self, y: Floats, decided: Floats) -> Floats:
        return (y == decided).astype(float)


def _square_matrix(value: Any) -> tuple[tuple[float, ...], ...]:
    wanted = "a square matrix of numbers, such as [[0,1],[5,0]]"
    try:
        matrix = np.array(value, float)
    except (TypeError, ValueError):
        raise ValueError(wanted) from None
    if matrix.ndim != 2 or len(matrix) != matrix.shape[1] or not np.isfinite(matrix).all():
        raise ValueError(wanted)
    return tuple(map(tuple, matrix.tolist()))


@dataclass(frozen=True)
class Cost(DecisionMetric):
    """Mean cost, where matrix[true class][predicted class] is the cost of a decision."""

    name = "cost"
    tasks = ("classification",)
    bounded = False
    full_name = "the mean cost"
    text = "A row of class $i$ that is predicted as $j$ costs $C_{ij}$."
    symbols = {"matrix": "C"}

    matrix: tuple[tuple[float, ...], ...] = setting(((0, 1), (1, 0)), _square_matrix)

    def charge(self, y: Floats, decided: Floats) -> Floats:
        return np.array(self.matrix)[y.astype(int), np.nan_to_num(decided).astype(int)]

    def limits(self, target: Target) -> tuple[float, float]:
        return float(np.min(self.matrix)), float(np.max(self.matrix))

    def check(self, problem: Problem) -> None:
        super().check(problem)
        if len(self.matrix) != problem.classes:
            raise InputError(
                f"cost: the matrix has {len(self.matrix)} rows, and the data has "
                f"{problem.classes} classes. Give a row and a column for each class."
            )


@dataclass(frozen=True, kw_only=True)
class NetBenefit(DecisionMetric):
    """(TP - FP t / (1 - t)) / n, of treating the rows whose probability is at least t.

    The `threshold` t is the risk at which treating and not treating are equally good, so its odds
    weigh a false positive against a true one (Vickers and Elkin 2006).
    """

    name = "net_benefit"
    proper = True
    higher_is_better = True
    bounded = False
    full_name = "the net benefit"
    text = (
        r"It is $(\mathrm{TP} - \mathrm{FP}\,t / (1 - t)) / n$, where TP and FP count the true and "
        "false positives among the $n$ rows when a probability of at least $t$ is called positive "
        "[@vickers2006]."
    )
    symbols = {"threshold": "t"}

    threshold: float = fraction(0.5)
    on: str = option("probability")

    @property
    def odds(self) -> float:
        return self.threshold / (1 - self.threshold)

    def charge(self, y: Floats, decided: Floats) -> Floats:
        return decided * (y - (1 - y) * self.odds)

    def limits(self, target: Target) -> tuple[float, float]:
        return -self.odds, 1.0


@dataclass(frozen=True)
class _Cell(DecisionMetric):
    """A confusion count as a share of the rows, the form in which it has a population value."""

    binomial = True
    cell: ClassVar[tuple[int, int]]

    def charge(self, y: Floats, decided: Floats) -> Floats:
        return ((y == self.cell[0]) & (decided == self.cell[1])).astype(float)


@dataclass(frozen=True)
class TruePositives(_Cell):
    """Share of rows that are true positives."""

    name, cell, higher_is_better = "true_positives", (1, 1), True
    full_name = "the share of true positives"
    text = "It is the share of all rows that are positive and predicted so."


@dataclass(frozen=True)
class TrueNegatives(_Cell):
    """Share of rows that are true negatives."""

    name, cell, higher_is_better = "true_negatives", (0, 0), True
    full_name = "the share of true negatives"
    text = "It is the share of all rows that are negative and predicted so."


@dataclass(frozen=True)
class FalsePositives(_Cell):
    """Share of rows that are false positives."""

    name, cell = "false_positives", (0, 1)
    full_name = "the share of false positives"
    text = "It is the share of all rows that are negative but predicted positive."


@dataclass(frozen=True)
class FalseNegatives(_Cell):
    """Share of rows that are false negatives."""

    name, cell = "false_negatives", (1, 0)
    full_name = "the share of false negatives"
    text = "It is the share of all rows that are positive but predicted negative."


@dataclass(frozen=True)
class _Rate(DecisionMetric, Poolable):
    per_row = False
    higher_is_better = True

    def trials(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        return of_rarer_class(y, weight)


@dataclass(frozen=True)
class Precision(_Rate):
    """TP / (TP + FP)."""

    name = "precision"
    macro_averaged = True
    full_name = "the precision"
    text = (
        "It is the share of predicted positives that are positive. With more than two classes, it "
        "is the mean over the classes, each against the rest."
    )

    def judge(self, y: Floats, decided: Floats, weight: Floats) -> Floats:
        return weighted_mean(y, decided * weight)

    def trials(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        return self._decide(output) * weight


@dataclass(frozen=True)
class Recall(_Rate):
    """TP / (TP + FN)."""

    name = "recall"
    macro_averaged = True
    full_name = "the recall"
    text = (
        "It is the share of positives that are predicted so. With more than two classes, it is "
        "the mean over the classes, each against the rest."
    )

    def judge(self, y: Floats, decided: Floats, weight: Floats) -> Floats:
        return weighted_mean(decided, y * weight)

    def trials(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        return y * weight


@dataclass(frozen=True)
class TruePositiveRate(Recall):
    """TP / (TP + FN): recall, under its name in ROC analysis."""

    name = "true_positive_rate"
    full_name = "the true-positive rate"
    text = (
        "It is the share of positives that are predicted so. With more than two classes, it is "
        "the mean over the classes, each against the rest."
    )


@dataclass(frozen=True)
class FalsePositiveRate(_Rate):
    """FP / (FP + TN)."""

    name = "false_positive_rate"
    higher_is_better = False
    full_name = "the false-positive rate"
    text = "It is the share of negatives that are predicted positive."

    def judge(self, y: Floats, decided: Floats, weight: Floats) -> Floats:
        return weighted_mean(decided, (1 - y) * weight)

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
        "With more than two classes, it is the mean over the classes, each against the rest."
    )
    symbols = {"alpha": r"\alpha"}

    alpha: float = number(0.5, 0, 1)

    def judge(self, y: Floats, decided: Floats, weight: Floats) -> Floats:
        return _f_alpha(y, decided, weight, self.alpha)


@dataclass(frozen=True)
class FBeta(_Rate):
    """The F measure with alpha = 1 / (1 + beta^2)."""

    name = "f_beta"
    macro_averaged = True
    full_name = "the F-beta measure"
    text = (
        r"It is $(1 + \beta^2) P R / (\beta^2 P + R)$, for the precision $P$ and the recall $R$. "
        "With more than two classes, it is the mean over the classes, each against the rest."
    )
    symbols = {"beta": r"\beta"}

    beta: float = number(1.0, 0)

    def judge(self, y: Floats, decided: Floats, weight: Floats) -> Floats:
        return _f_alpha(y, decided, weight, 1 / (1 + self.beta**2))


@dataclass(frozen=True)
class BalancedAccuracy(_Rate):
    """Mean recall of the classes present; undefined on rows of one class."""

    name = "balanced_accuracy"
    tasks = ("classification",)
    full_name = "the balanced accuracy"
    text = "It is the mean recall of the classes present."

    def judge(self, y: Floats, decided: Floats, weight: Floats) -> Floats:
        recalls = np.stack(
            [weighted_mean(decided == k, (y == k) * weight) for k in range(int(y.max()) + 1)]
        )
        present = np.isfinite(recalls).sum(0)
        return ratio(np.nansum(recalls, 0), np.where(present > 1, present, 0))
