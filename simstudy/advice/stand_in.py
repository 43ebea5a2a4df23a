"""A distribution fitted to a table, to stand in for the one that the table came from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import entr, softmax

from simstudy.advice.layouts import MOST_PLACED_ROWS, Independent, Placed, thinned
from simstudy.advice.trend import Trend
from simstudy.core.arrays import Floats, Ints
from simstudy.core.settings import number
from simstudy.data.sample import Problem, Sample
from simstudy.distributions.base import Distribution, Population
from simstudy.metrics.laws import ResidualLaw
from simstudy.tables import Table
from simstudy.targets import Classes, Numbers, Target

_MOST_STRETCH = 0.15
LEAST_SIGNAL = 0.15
"""Over the noise. From no signal at all, no strength could make one."""


def _shares(scores: Floats, priors: Floats) -> Floats:
    """(M, K) probabilities from scores (M, K), shifted so that they average to the priors."""
    offsets = np.zeros(len(priors))
    for _ in range(60):
        shares = softmax(scores + offsets, axis=1)
        step = np.log(priors / shares.mean(0))
        if np.abs(step).max() < 1e-3:
            break
        offsets += step
    return shares


def _sharpness(scores: Floats, priors: Floats, entropy: float) -> float:
    """The factor on the scores that leaves this much uncertainty about the class."""
    from scipy.optimize import brentq

    def excess(factor: float) -> float:
        return float(entr(_shares(factor * scores, priors)).sum(1).mean()) - entropy

    if excess(0) <= 0:
        return 0.0
    return 4.0 if excess(4) >= 0 else float(brentq(excess, 0, 4, xtol=1e-3))


def _kurtosis(values: Floats) -> float:
    return float(np.mean((values - values.mean()) ** 4) / values.var() ** 2)


def _noise(residuals: Floats) -> Floats:
    """Sorted values to draw the noise from, with mean 0.

    A sample seldom holds its share of large errors, and they make much of an estimate's variance.
    So the tails are stretched to make up for the usual shortfall of n residuals' kurtosis, which
    with an excess e is about (4 + 10 e) / sqrt(n), as measured on real tables.
    """
    from scipy.optimize import brentq

    own = np.sort(residuals - residuals.mean())
    if not (spread := own.std()):
        return own
    own, kurtosis = own / spread, _kurtosis(own / spread)
    wanted = kurtosis + (4 + 10 * max(kurtosis - 3, 0)) / np.sqrt(len(own))

    def shortfall(stretch: float) -> float:
        return wanted - _kurtosis(own + stretch * own**3)

    stretch = _MOST_STRETCH if shortfall(_MOST_STRETCH) > 0 else brentq(shortfall, 0, _MOST_STRETCH)
    stretched = own + stretch * own**3
    return stretched - stretched.mean()


def _noise_scale(trend: Trend, fitted: Floats) -> tuple[Floats, Floats]:
    """At the table's rows and at the pool's: a line in the trend, if the residuals clearly fan."""
    from scipy.stats import linregress

    own, sizes = trend.held_out[:, 0], np.abs(trend.residuals[:, 0])
    if not (np.ptp(own) and np.ptp(sizes)) or (line := linregress(own, sizes)).pvalue > 0.05:
        return np.ones(len(own)), np.ones(len(fitted))

    def at(means: Floats) -> Floats:
        return np.maximum(line.intercept + line.slope * means, 0.4 * sizes.mean())

    return at(own), at(fitted.clip(own.min(), own.max()))


def trend_and_layout(table: Table, rng: np.random.Generator) -> tuple[Trend, Independent | Placed]:
    placed = table.times is not None or table.places is not None
    rows = thinned(table, MOST_PLACED_ROWS) if placed else table
    trend = Trend.of(rows, rng)
    return trend, (Placed if placed else Independent).of(rows, trend, rng)


@dataclass(frozen=True)
class StandIn(Distribution):
    """Rows like the table's, with new targets from a fitted trend.

    The trend is scaled so that the noise lies midway between its training loss, which is too low,
    and its cross-validated loss, which is too high. `strength` multiplies the ratio of that signal
    to the noise, and keeps the target's variance or class shares.
    """

    name = "stand_in"

    layout: Any = None  # Independent or Placed
    shape: str = "linear"
    signal: Any = None  # at the pool's rows: (M,) about the mean, or (M, K) class scores
    priors: Any = None
    level: float = 0.0
    residuals: Any = None  # sorted, for a numeric target
    noise_scale: Any = None  # (M,), with a mean square of 1
    strength: float = number(1.0, 0)

    @classmethod
    def of(cls, table: Table, rng: np.random.Generator) -> Self:
        trend, layout = trend_and_layout(table, rng)
        rows = layout.table if isinstance(layout, Placed) else table
        fitted = trend.at(layout.pool.x)
        if table.labels:
            priors = np.bincount(table.y.astype(int)) / len(table.y)
            spread = (fitted - fitted.mean(1, keepdims=True)).std(0).mean() or 1
            sharpness = _sharpness(fitted[:4000], priors, trend.noise)
            return cls(layout, trend.shape, fitted * max(sharpness, LEAST_SIGNAL / spread), priors)
        own_scale, scale = _noise_scale(trend, fitted[:, 0])
        variance = rows.y.var(ddof=1)
        noise = min(trend.noise, variance / (1 + LEAST_SIGNAL**2))
        residuals = _noise(trend.residuals[:, 0] / own_scale)
        residuals *= np.sqrt(noise) / (residuals.std() or 1)
        signal = (fitted[:, 0] - fitted.mean()) * np.sqrt(variance - noise) / (fitted.std() or 1)
        scale /= np.sqrt(np.mean(scale**2))
        return cls(layout, trend.shape, signal, None, rows.y.mean(), residuals, scale)

    def scaled(self, factor: float) -> Self:
        return replace(self, strength=factor * self.strength)

    @property
    def heavy_tailed(self) -> bool:
        """Whether the noise has a kurtosis above 8, where the normal has 3."""
        if self.residuals is None:
            return False
        return bool(self.residuals.any() and _kurtosis(self.residuals) > 8)

    @cached_property
    def _probabilities(self) -> Floats:
        return _shares(self.strength * self.signal, self.priors)

    @cached_property
    def _numeric(self) -> tuple[Floats, Floats]:
        """The mean at each row of the pool, and the residuals."""
        signal, noise = self.signal.var(), self.residuals.var()
        scale = np.sqrt((signal + noise) / (self.strength**2 * signal + noise))
        return self.level + scale * self.strength * self.signal, scale * self.residuals

    @property
    def _target(self) -> Target:
        return Numbers() if self.priors is None else Classes(len(self.priors))

    def problem(self, n: int) -> Problem:
        return replace(self.layout.problem(n), target=self._target)

    def _targets(self, rows: Ints, uniform: Floats) -> Floats:
        """At these rows of the pool, from uniform numbers of the same shape."""
        if self.priors is not None:
            edges = self._probabilities[rows].cumsum(-1)[..., :-1]
            return (uniform[..., None] > edges).sum(-1).astype(float)
        mean, residuals = self._numeric
        noise = residuals.take((uniform * len(residuals)).astype(int), mode="clip")
        return mean[rows] + self.noise_scale[rows] * noise

    def draw(self, rng: np.random.Generator, replicates: int, n: int) -> Sample:
        drawn = self.layout.draw(rng, replicates, n)
        y = self._targets(drawn.rows, drawn.y)
        return replace(drawn, y=y, target=self._target, rows=None)

    def population(self, rng: np.random.Generator, size: int, sample: Sample) -> Population:
        size -= size % max(sample.classes, 1)
        rows = rng.integers(len(self.signal), size=size)
        x, y = self.layout.pool.x[rows], self._targets(rows, rng.random(size))
        if sample.classes:
            shares = self._probabilities[rows].T
            weights = shares * (self.priors / shares.sum(1))[:, None]
            return Population(x, y, weights, probability=shares.T if shares[2:].size else shares[1])
        mean, residuals = self._numeric
        noise, variance = float(residuals.std()), float(mean.var() + residuals.var())
        return Population(x, y, noise=ResidualLaw(-mean[rows], noise, np.ones(1), False, variance))
