"""Per-row losses of a classifier's scores and probabilities."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy.special import expit

from simstudy.core.arrays import Floats
from simstudy.metrics.base import Metric
from simstudy.metrics.laws import Law, ScoreLaw
from simstudy.targets import Target

EPSILON = float(np.finfo(float).eps)
"""Probabilities are kept this far from 0 and 1 before a logarithm, as scikit-learn does."""
CERTAIN = -float(np.log(EPSILON))
"""The log-odds of that limit."""


@dataclass(frozen=True)
class ProbabilityMetric(Metric):
    tasks = ("classification",)
    needs = "probability"

    @property
    def kinks(self) -> tuple[float, ...]:
        """The log-odds at which the measure is not smooth."""
        return ()

    def exact(self, law: Law) -> Floats:
        assert isinstance(law, ScoreLaw)
        # A steep score turns the logistic function into a step, so panels narrow towards it.
        bends = (-CERTAIN, -16, -7, -2.5, 0, 2.5, 7, 16, CERTAIN)
        y, score, weight = law.population(bends + self.kinks)
        return self.value(y, expit(score), weight)


def _indicators(y: Floats, probability: Floats) -> Floats:
    return (y[..., None] == np.arange(probability.shape[-1])).astype(float)


@dataclass(frozen=True)
class LogLoss(ProbabilityMetric):
    """Minus the logarithm of the true class's probability."""

    name = "log_loss"
    proper = nonnegative = True
    unseen_loss = 1.5
    full_name = "the log loss"
    text = (
        r"It is the mean of $-\log p$, where $p$ is the probability given to the true class, kept "
        "$2^{-52}$ from 0 and 1."
    )

    def losses(self, y: Floats, output: Floats) -> Floats:
        if output.ndim > y.ndim:
            right = (output * _indicators(y, output)).sum(-1)
        else:
            right = np.where(y == 1, output, 1 - output)
        return -np.log(np.clip(right, EPSILON, 1 - EPSILON))


@dataclass(frozen=True)
class Brier(ProbabilityMetric):
    """Squared error of the probability; summed over the classes if there are more than two."""

    name = "brier"
    proper = nonnegative = True
    unseen_loss = 0.5
    full_name = "the Brier score"
    text = (
        "It is the mean of $(p - y)^2$ for the predicted probability $p$, summed over the classes "
        "if there are more than two [@brier1950]."
    )

    def losses(self, y: Floats, output: Floats) -> Floats:
        if output.ndim > y.ndim:
            return ((output - _indicators(y, output)) ** 2).sum(-1)
        return (output - y) ** 2

    def limits(self, target: Target) -> tuple[float, float]:
        return 0.0, 2.0 if target.classes > 2 else 1.0


@dataclass(frozen=True)
class Hinge(Metric):
    """max(0, 1 - y f(x)), with y = -1 or +1."""

    name = "hinge"
    tasks = ("binary",)
    needs = "score"
    nonnegative = True
    unseen_loss = 1.5
    margin: ClassVar[float] = 1.0
    full_name = "the hinge loss"
    text = r"It is the mean of $\max(0, 1 - y f(x))$, for the score $f$ and $y = \pm 1$."

    def losses(self, y: Floats, output: Floats) -> Floats:
        return np.maximum(self.margin - (2 * y - 1) * output, 0)

    def exact(self, law: Law) -> Floats:
        assert isinstance(law, ScoreLaw)
        return self.value(*law.population((-self.margin, self.margin)))


@dataclass(frozen=True)
class Perceptron(Hinge):
    """max(0, -y f(x)), with y = -1 or +1."""

    name = "perceptron"
    margin = 0.0
    full_name = "the perceptron loss"
    text = r"It is the mean of $\max(0, -y f(x))$, for the score $f$ and $y = \pm 1$."
