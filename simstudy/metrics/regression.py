"""Measures for a numeric target."""

from dataclasses import dataclass

import numpy as np

from simstudy.core.arrays import Floats, dot, ratio, weighted_mean
from simstudy.core.settings import number
from simstudy.metrics.base import Metric, Poolable, influence_on_mean
from simstudy.metrics.laws import Law, ResidualLaw
from simstudy.targets import Target


@dataclass(frozen=True)
class Squared(Metric):
    """Squared error."""

    name = "squared"
    tasks = ("regression",)
    proper = nonnegative = True
    full_name = "the mean squared error"
    text = r"It is the mean of $(\hat{y} - y)^2$."

    def losses(self, y: Floats, output: Floats) -> Floats:
        residual = output - y
        return np.square(residual, out=residual)

    def exact(self, law: Law) -> Floats:
        assert isinstance(law, ResidualLaw)
        return law.mean_square()

    def representative_labels(self, y: Floats, target: Target) -> tuple[Floats, Floats]:
        # Only two moments of y matter.
        labels = y.mean(-1, keepdims=True) + y.std(-1, keepdims=True) * np.array([-1.0, 1.0])
        return labels, np.full(labels.shape, 0.5)


@dataclass(frozen=True)
class RMSE(Squared, Poolable):
    """Root mean squared error."""

    name = "rmse"
    per_row = False
    pools_single_rows = True
    full_name = "the root mean squared error"
    text = r"It is the square root of the mean of $(\hat{y} - y)^2$."

    def value(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        return np.sqrt(super().value(y, output, weight))

    def influence(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        root = self.value(y, output, weight)[..., None]
        return influence_on_mean(self.losses(y, output), weight) / np.where(root > 0, 2 * root, 1)

    def exact(self, law: Law) -> Floats:
        return np.sqrt(super().exact(law))


@dataclass(frozen=True)
class R2(Squared, Poolable):
    """Share of the target's variance that is explained."""

    name = "r2"
    per_row = False
    nonnegative = False
    higher_is_better = True
    full_name = "the coefficient of determination"
    text = "It is one minus the mean squared error over the variance of the tested targets."

    def value(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        # Measured from a tested row, equal targets have a variance of exactly zero.
        shifted = y - np.where(weight > 0, y, -np.inf).max(-1, keepdims=True)
        centred = shifted - weighted_mean(shifted, weight)[..., None]
        return 1 - ratio(super().value(y, output, weight), weighted_mean(centred**2, weight))

    def limits(self, target: Target) -> tuple[float, float]:
        return -np.inf, 1.0

    def influence(self, y: Floats, output: Floats, weight: Floats) -> Floats:
        squares = np.square(y - weighted_mean(y, weight)[..., None])
        unexplained = 1 - self.value(y, output, weight)[..., None]
        gain = unexplained * squares - self.losses(y, output)
        return ratio(gain, dot(squares, weight)[..., None])

    def exact(self, law: Law) -> Floats:
        assert isinstance(law, ResidualLaw)
        return 1 - ratio(law.mean_square(), law.target_variance)


@dataclass(frozen=True)
class Absolute(Metric):
    """Absolute error."""

    name = "absolute"
    tasks = ("regression",)
    proper = nonnegative = True
    full_name = "the mean absolute error"
    text = r"It is the mean of $|\hat{y} - y|$."

    def losses(self, y: Floats, output: Floats) -> Floats:
        return np.abs(output - y)

    def exact(self, law: Law) -> Floats | None:
        assert isinstance(law, ResidualLaw)
        return law.mean_excess(0.0)


@dataclass(frozen=True)
class EpsilonInsensitive(Absolute):
    """Absolute error beyond a tolerance of `epsilon`."""

    name = "epsilon_insensitive"
    full_name = "the epsilon-insensitive loss"
    text = r"It is the mean of $\max(0, |\hat{y} - y| - \epsilon)$."
    symbols = {"epsilon": r"\epsilon"}

    epsilon: float = number(0.1, 0)

    def losses(self, y: Floats, output: Floats) -> Floats:
        return np.maximum(super().losses(y, output) - self.epsilon, 0)

    def exact(self, law: Law) -> Floats | None:
        assert isinstance(law, ResidualLaw)
        return law.mean_excess(self.epsilon)
