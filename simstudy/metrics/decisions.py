"""Measures of a classifier's decisions: those that are a mean over the rows."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import logit

from simstudy.core.arrays import Floats
from simstudy.core.errors import InputError
from simstudy.core.settings import fraction, number, option, setting
from simstudy.data.sample import Problem
from simstudy.metrics.base import Metric
from simstudy.metrics.laws import Law, ScoreLaw
from simstudy.targets import Target


@dataclass(frozen=True, kw_only=True)
class DecisionMetric(Metric):
    """Judges the model's own class or, given a `threshold`, the rule `on` >= `threshold`."""

    tasks = ("binary",)
    needs = property(lambda self: "prediction" if self.threshold is None else self.on)
    bounded = decides = True
    unseen_loss = 1.0
    wording = {
        "threshold": "A row is called positive if its %(on)s is at least %(threshold)s.",
        "on": "",
    }

    threshold: float | None = number(None)
    on: str = option("probability", "score")

    def decisions(self, output: Floats) -> Floats:
        return output if self.threshold is None else (output >= self.threshold).astype(float)

    def exact(self, law: Law) -> Floats:
        assert isinstance(law, ScoreLaw)
        boundary = logit(self.threshold) if self.needs == "probability" else self.threshold or 0.0
        false, true = law.tails(law.standardise([boundary]))
        cells = [1 - law.prevalence - false, false, law.prevalence - true, true]
        # One row for each cell of the confusion matrix, with an output that decides as it does.
        no, yes = (0.0, 1.0) if self.threshold is None else (-np.inf, np.inf)
        y, output = np.array([[0.0, 0.0, 1.0, 1.0], [no, yes, no, yes]])
        return self.value(y, output, np.concatenate(cells, -1))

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

    def losses(self, y: Floats, output: Floats) -> Floats:
        return (y != self.decisions(output)).astype(float)


@dataclass(frozen=True)
class Accuracy(ZeroOne):
    """One minus the error rate."""

    name = "accuracy"
    higher_is_better = True
    full_name = "the accuracy"
    text = "It is the share of rows whose class is predicted rightly."

    def losses(self, y: Floats, output: Floats) -> Floats:
        return (y == self.decisions(output)).astype(float)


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

    def losses(self, y: Floats, output: Floats) -> Floats:
        decided = np.nan_to_num(self.decisions(output))
        return np.array(self.matrix)[y.astype(int), decided.astype(int)]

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

    def losses(self, y: Floats, output: Floats) -> Floats:
        return self.decisions(output) * (y - (1 - y) * self.odds)

    def limits(self, target: Target) -> tuple[float, float]:
        return -self.odds, 1.0


@dataclass(frozen=True)
class _ConfusionCount(DecisionMetric):
    """A confusion count as a share of the rows, the form in which it has a population value."""

    binomial = True
    cell: ClassVar[tuple[int, int]]

    def losses(self, y: Floats, output: Floats) -> Floats:
        return ((y == self.cell[0]) & (self.decisions(output) == self.cell[1])).astype(float)


@dataclass(frozen=True)
class TruePositives(_ConfusionCount):
    """Share of rows that are true positives."""

    name, cell, higher_is_better = "true_positives", (1, 1), True
    full_name = "the share of true positives"
    text = "It is the share of all rows that are positive and predicted so."


@dataclass(frozen=True)
class TrueNegatives(_ConfusionCount):
    """Share of rows that are true negatives."""

    name, cell, higher_is_better = "true_negatives", (0, 0), True
    full_name = "the share of true negatives"
    text = "It is the share of all rows that are negative and predicted so."


@dataclass(frozen=True)
class FalsePositives(_ConfusionCount):
    """Share of rows that are false positives."""

    name, cell = "false_positives", (0, 1)
    full_name = "the share of false positives"
    text = "It is the share of all rows that are negative but predicted positive."


@dataclass(frozen=True)
class FalseNegatives(_ConfusionCount):
    """Share of rows that are false negatives."""

    name, cell = "false_negatives", (1, 0)
    full_name = "the share of false negatives"
    text = "It is the share of all rows that are positive but predicted negative."
