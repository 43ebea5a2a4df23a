"""A distribution fitted to a table, to stand in for the one that the table came from."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy.special import entr, softmax

from simstudy.advice.layouts import MOST_PLACED_ROWS, IndependentRows, PlacedRows, thinned
from simstudy.advice.trend import Trend, fit_trend
from simstudy.core.arrays import Floats, Ints
from simstudy.core.settings import number
from simstudy.data.sample import Problem, Sample
from simstudy.distributions.base import Distribution, Population
from simstudy.metrics.cox_slope import CoxSlope
from simstudy.metrics.hazard_law import risk_of
from simstudy.metrics.laws import ResidualLaw
from simstudy.tables import Table
from simstudy.targets import Classes, Numbers, Target
from simstudy.targets.risk_sets import RiskSets
from simstudy.targets.times import coded_times

_MOST_STRETCH = 0.15
_LEAST_SIGNAL = 0.15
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


def _quantiles(rows: RiskSets, *, of_events: bool) -> tuple[Floats, Floats]:
    """The shares that Kaplan-Meier's curve of the events, or of censoring, loses by some times."""
    steps = rows.event == of_events
    return np.append(0, 1 - rows.curve(steps)[steps]), np.append(0, rows.time[steps])


@dataclass(frozen=True)
class StandIn(Distribution):
    """Rows like the table's, with new targets from a fitted trend of this `shape`.

    The trend is scaled so that the noise lies midway between its training loss, which is too low,
    and its cross-validated loss, which is too high. `strength` multiplies the ratio of that signal
    to the noise, and keeps the target's variance or class shares.
    """

    name = "stand_in"
    assumption: ClassVar[str]  # about the target, with a place for the shape

    layout: IndependentRows | PlacedRows
    shape: str
    signal: Floats  # at the pool's rows: (M,) about the mean, or (M, K) class scores
    target: Target
    _: KW_ONLY
    strength: float = number(1.0, 0)

    def scaled(self, factor: float) -> Self:
        return replace(self, strength=factor * self.strength)

    def problem(self, n: int) -> Problem:
        return replace(self.layout.problem(n), target=self.target)

    def _y(self, rows: Ints, uniform: Floats, rng: np.random.Generator) -> Floats:
        """At these rows of the pool, from uniform numbers of the same shape."""
        raise NotImplementedError

    def _known(self, population: Population, rows: Ints) -> Population:
        """With what is known of p(y | x) at these rows of the pool."""
        return population

    def draw(self, rng: np.random.Generator, replicates: int, n: int) -> Sample:
        drawn = self.layout.draw(rng, replicates, n)
        assert drawn.rows is not None
        return replace(drawn, y=self._y(drawn.rows, drawn.y, rng), target=self.target, rows=None)

    def population(self, rng: np.random.Generator, size: int, sample: Sample) -> Population:
        rows = rng.integers(len(self.signal), size=size - size % max(sample.classes, 1))
        y = self._y(rows, rng.random(len(rows)), rng)
        return self._known(Population(self.layout.x[rows], y), rows)


@dataclass(frozen=True)
class ClassStandIn(StandIn):
    assumption = "The log-odds are close to a {} function of the features."

    priors: Floats

    @cached_property
    def _probabilities(self) -> Floats:
        return _shares(self.strength * self.signal, self.priors)

    def _y(self, rows: Ints, uniform: Floats, rng: np.random.Generator) -> Floats:
        edges = self._probabilities[rows].cumsum(-1)[..., :-1]
        return (uniform[..., None] > edges).sum(-1).astype(float)

    def _known(self, population: Population, rows: Ints) -> Population:
        true = self._probabilities[rows].T
        shares = true * (self.priors / true.sum(1))[:, None]
        return replace(population, shares=shares, probability=true.T if len(true) > 2 else true[1])


@dataclass(frozen=True)
class NumberStandIn(StandIn):
    assumption = (
        "The target is close to a {} function of the features, plus noise like the table's "
        "residuals."
    )

    level: float
    residuals: Floats  # sorted
    noise_scale: Floats  # (M,), with a mean square of 1

    @property
    def heavy_tailed(self) -> bool:
        """Whether the noise has a kurtosis above 8, where the normal has 3."""
        return bool(self.residuals.any() and _kurtosis(self.residuals) > 8)

    @cached_property
    def _at_strength(self) -> tuple[Floats, Floats]:
        """The mean at each row of the pool, and the residuals."""
        signal, noise = self.signal.var(), self.residuals.var()
        scale = np.sqrt((signal + noise) / (self.strength**2 * signal + noise))
        return self.level + scale * self.strength * self.signal, scale * self.residuals

    def _y(self, rows: Ints, uniform: Floats, rng: np.random.Generator) -> Floats:
        mean, residuals = self._at_strength
        noise = residuals.take((uniform * len(residuals)).astype(int), mode="clip")
        return mean[rows] + self.noise_scale[rows] * noise

    def _known(self, population: Population, rows: Ints) -> Population:
        mean, residuals = self._at_strength
        sd, variance = float(residuals.std()), float(mean.var() + residuals.var())
        return replace(population, noise=ResidualLaw(-mean[rows], sd, np.ones(1), False, variance))


@dataclass(frozen=True)
class TimesStandIn(StandIn):
    """Hazards are proportional to exp(`signal`), at any strength with the table's Kaplan-Meier
    curve. Times are censored as the table's are, also in the rows that give the truth."""

    assumption = (
        "The hazards are proportional, and their logarithm is close to a {} function of the "
        "features; censoring does not depend on them."
    )

    events: tuple[Floats, Floats]
    ends: tuple[Floats, Floats]
    last: float  # the longest follow-up

    @cached_property
    def _marginal_risk(self) -> tuple[Floats, Floats]:
        """Log cumulative baseline hazards, and the share of all rows with an event by each."""
        scores = self.strength * self.signal[:2000]
        levels = np.linspace(-scores.max() - 12, 3 - scores.min(), 400)
        return levels, risk_of(levels[:, None] + scores).mean(1)

    def _y(self, rows: Ints, uniform: Floats, rng: np.random.Generator) -> Floats:
        level = np.log(-np.log1p(-uniform)) - self.strength * self.signal[rows]
        rank = np.interp(level, *self._marginal_risk)
        event = np.interp(rank, self.events[0], self.events[1], right=np.inf)
        end = np.interp(rng.random(rows.shape), self.ends[0], self.ends[1], right=self.last)
        return coded_times(np.minimum(event, end), event <= end)


def fit_stand_in(table: Table, rng: np.random.Generator) -> StandIn:
    placed, rows = table.times is not None or table.places is not None, table.without_censoring()
    rows = thinned(rows, MOST_PLACED_ROWS) if placed else rows
    trend = fit_trend(rows, rng)
    layout = (PlacedRows if placed else IndependentRows).of(rows, trend, rng)
    fitted = trend.at(layout.x)
    if table.labels:
        priors = np.bincount(table.y.astype(int)) / len(table.y)
        spread = (fitted - fitted.mean(1, keepdims=True)).std(0).mean() or 1
        sharpness = max(_sharpness(fitted[:4000], priors, trend.noise), _LEAST_SIGNAL / spread)
        return ClassStandIn(layout, trend.shape, fitted * sharpness, Classes(len(priors)), priors)

    def with_spread(spread: Floats | float) -> Floats:
        return (fitted[:, 0] - fitted.mean()) * spread / (fitted.std() or 1)

    if table.kind.horizon:
        weight = np.ones(len(table.y))
        slope = CoxSlope(table.y, trend.at(table.x)[:, 0], weight).standardised
        signal, at_risk = with_spread(np.fmax(slope, _LEAST_SIGNAL)), RiskSets(table.y, weight)
        events, ends = _quantiles(at_risk, of_events=True), _quantiles(at_risk, of_events=False)
        return TimesStandIn(layout, trend.shape, signal, table.kind, events, ends, at_risk.time[-1])
    own_scale, scale = _noise_scale(trend, fitted[:, 0])
    variance = rows.y.var(ddof=1)
    noise = min(trend.noise, variance / (1 + _LEAST_SIGNAL**2))
    residuals = _noise(trend.residuals[:, 0] / own_scale)
    residuals *= np.sqrt(noise) / (residuals.std() or 1)
    scale /= np.sqrt(np.mean(scale**2))
    signal = with_spread(np.sqrt(variance - noise))
    return NumberStandIn(layout, trend.shape, signal, Numbers(), rows.y.mean(), residuals, scale)
