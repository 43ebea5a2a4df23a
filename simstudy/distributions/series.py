"""One time series for each replicate, with its past values as the features."""

from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from simstudy.core.arrays import Floats, dot
from simstudy.core.errors import InputError
from simstudy.core.settings import count, number, setting
from simstudy.data.sample import Problem, Sample
from simstudy.distributions.base import Distribution, Population
from simstudy.learners.base import Models
from simstudy.learners.linear import LinearModels
from simstudy.metrics.base import Metric
from simstudy.metrics.laws import ResidualLaw

_MOST_TERMS = 400
_MOST_REDRAWN = 8
"""Beyond this order, roots near 1.1 can crowd until the covariances are lost to rounding."""


def _terms(value: Any) -> tuple[float, ...] | None:
    if value is None:
        return None
    with suppress(TypeError, ValueError):
        terms = np.array(value, float, ndmin=1)
        if terms.ndim == 1 and len(terms) <= _MOST_TERMS and np.isfinite(terms).all():
            return tuple(terms.tolist())
    raise ValueError(f"a list of at most {_MOST_TERMS} numbers")


def _random_polynomial(rng: np.random.Generator, replicates: int, order: int) -> Floats:
    """(R, order + 1) coefficients, from 1 up, with real roots of size U(1.1, 5) and either sign."""
    roots = rng.uniform(1.1, 5, (order, replicates)) * rng.choice([-1, 1], (order, replicates))
    polynomial = np.repeat(np.eye(1, order + 1), replicates, 0)
    for root in roots:
        polynomial[:, 1:] -= polynomial[:, :-1] / root[:, None]
    return polynomial


def _autocovariances(ar: Floats, lags: int) -> Floats:
    """(R, lags + 1): of autoregressions (R, p) with unit noise, by the Yule-Walker equations."""
    replicates, p = ar.shape
    system = np.tile(np.eye(p + 1), (replicates, 1, 1))
    for i in range(1, p + 1):
        system[:, np.arange(p + 1), np.abs(np.arange(p + 1) - i)] -= ar[:, i - 1, None]
    found = np.zeros((replicates, max(lags, p) + 1))
    found[:, : p + 1] = np.linalg.solve(system, np.eye(p + 1, 1)[None])[..., 0]
    for lag in range(p + 1, lags + 1):
        found[:, lag] = dot(ar, found[:, lag - p : lag][:, ::-1])
    return found[:, : lags + 1]


def _toeplitz(covariances: Floats) -> Floats:
    lag = np.arange(covariances.shape[1])
    return covariances[:, np.abs(lag[:, None] - lag)]


class _Process(NamedTuple):
    """Each replicate's own series: z = (1 + ma B) w, where w is the autoregression `ar`."""

    ar: Floats  # (R, p)
    ma: Floats  # (R, q)
    latest: Floats  # (R, lags + max(p, q)): the last values of w


@dataclass(frozen=True)
class Autoregressive(Distribution):
    """z_t = sum_i `coefficients`_i z_(t-i) + e_t + sum_j `moving_average`_j e_(t-j).

    The series is z_t + `season` sin(2 pi t / `period`) + `drift` t, and sd(e) = `noise`. Row t has
    the last `lags` values as its features, the latest first, and the next as its target. With
    `order` or `ma_order`, each series draws so many coefficients of its own.

    The truth is the expected one-step loss or, with drift or a unit root, that over the `horizon`
    rows that follow this very series.
    """

    name = "autoregressive"
    composable = False
    integrates = property(lambda self: self.stationary)
    full_name = "an autoregressive series"
    text = (
        r"Each sample is one series $y_t = z_t + A \sin(2 \pi t / T) + \delta t$, where $z_t = "
        r"\sum_i \phi_i z_{t-i} + e_t + \sum_j \theta_j e_{t-j}$ and the $e_t$ are independent "
        r"$N(0, \sigma^2)$. It starts in its stationary law, or at 0 if it has a unit root. Row $t "
        r"= 0, \ldots, n - 1$ has the features $y_{t-1}, \ldots, y_{t-L}$ and the target $y_t$. "
        "The truth is the expected one-step loss, averaged over the season; with drift or a unit "
        "root, it is that over the $h$ rows that follow the sample. Coefficients that are not "
        r"stated are 0, but if none is stated or drawn then $\phi_1 = 0.5$."
    )
    symbols = {
        "coefficients": r"\phi",
        "moving_average": r"\theta",
        "lags": "L",
        "season": "A",
        "period": "T",
        "drift": r"\delta",
        "horizon": "h",
    }
    wording = {
        ("lags", None): r"$L$ is the number of coefficients $\phi_i$, and at least 1.",
        ("order", 0): "",
        ("ma_order", 0): "",
        "order": (
            r"Each series draws its own $\phi$: the polynomial $1 - \sum_i \phi_i B^i$ has "
            "%(order)s real roots, each of either sign and of a size uniform on $[1.1, 5]$."
        ),
        "ma_order": (
            r"Each series draws its own $\theta$: the polynomial $1 + \sum_j \theta_j B^j$ has "
            "%(ma_order)s real roots, each of either sign and of a size uniform on $[1.1, 5]$."
        ),
    }

    coefficients: tuple[float, ...] | None = setting(None, _terms)
    lags: int | None = count(None, maximum=_MOST_TERMS)
    noise: float = number(1.0, 0, strict=True)
    _: KW_ONLY
    moving_average: tuple[float, ...] | None = setting(None, _terms)
    order: int = count(0, 0, maximum=_MOST_REDRAWN)
    ma_order: int = count(0, 0, maximum=_MOST_REDRAWN)
    season: float = number(0.0, 0)
    period: int = count(12, 2, maximum=10_000)
    drift: float = number(0.0)
    horizon: int = count(20, maximum=10_000)

    def __post_init__(self) -> None:
        super().__post_init__()
        for fixed, redrawn in (("coefficients", "order"), ("moving_average", "ma_order")):
            if getattr(self, fixed) and getattr(self, redrawn):
                raise InputError(f"autoregressive: {redrawn} draws new {fixed}. Give one of them.")
        if self._persistence > 1 + 1e-4:
            raise InputError(
                f"autoregressive: with coefficients {list(self._ar)} the series explodes. Make "
                "them smaller."
            )
        if self.stationary and self.horizon != Autoregressive.horizon:
            raise InputError("autoregressive: horizon does nothing without drift or a unit root.")

    @property
    def _ar(self) -> tuple[float, ...]:
        """The fixed coefficients; 0.5 if nothing at all is said of the process."""
        said = self.order or self.ma_order or self.moving_average or self.coefficients is not None
        return (self.coefficients or ()) if said else (0.5,)

    @cached_property
    def _persistence(self) -> float:
        return float(np.abs(np.roots([1, *np.negative(self._ar)])).max(initial=0))

    @property
    def _unit_root(self) -> bool:
        return self._persistence > 1 - 1e-7

    @property
    def stationary(self) -> bool:
        return not (self.drift or self._unit_root)

    @property
    def _orders(self) -> tuple[int, int]:
        return self.order or len(self._ar), self.ma_order or len(self.moving_average or ())

    @property
    def _lags(self) -> int:
        return self.lags or max(self._orders[0], 1)

    def problem(self, n: int) -> Problem:
        return Problem(n, self._lags, times=n)

    def _process(self, sample: Sample) -> _Process:
        assert sample.populations is not None
        return _Process(*np.split(sample.populations, np.cumsum(self._orders), 1))

    def _level(self, time: Any) -> Floats:
        return self.season * np.sin(2 * np.pi * time / self.period) + self.drift * time

    def _continued(self, rng: np.random.Generator, ar: Floats, past: Floats, steps: int) -> Floats:
        """w (R, m + steps), from its `past` (R, m)."""
        from simstudy.distributions.kernels import autoregress, standard_normal

        return autoregress(ar, past, self.noise * standard_normal(rng, (len(past), steps)))

    def _rows(self, w: Floats, ma: Floats, first: int, n: int) -> tuple[Floats, Floats]:
        """The last n rows that w gives, of which the first has the time `first`."""
        from simstudy.distributions.kernels import lagged_rows

        level = self._level(np.arange(first - self._lags, first + n))
        return lagged_rows(w, ma, level, self._lags)

    def draw(self, rng: np.random.Generator, replicates: int, n: int) -> Sample:
        ar = np.tile(np.array(self._ar, float), (replicates, 1))
        ma = np.tile(np.array(self.moving_average or (), float), (replicates, 1))
        if self.order:
            ar = -_random_polynomial(rng, replicates, self.order)[:, 1:]
        if self.ma_order:
            ma = _random_polynomial(rng, replicates, self.ma_order)[:, 1:]
        p, q = self._orders
        start = np.zeros((replicates, p))
        if p and not self._unit_root:  # from the stationary law, so no burn-in is needed
            distinct = ar if self.order else ar[:1]
            factor = np.linalg.cholesky(_toeplitz(_autocovariances(distinct, p - 1)))
            start = self.noise * dot(factor, rng.standard_normal((replicates, 1, p)))
        w = self._continued(rng, ar, start, n + self._lags + q)
        latest = w[:, -(self._lags + max(p, q)) :]
        return Sample(*self._rows(w, ma, 0, n), populations=np.hstack([ar, ma, latest]))

    def _covariance(self, process: _Process) -> Floats:
        """(R, lags + 1, lags + 1): of the target and its lags, less their levels."""
        ar, ma = process.ar, process.ma
        if not (self.order or self.ma_order):
            ar, ma = ar[:1], ma[:1]
        weights, lags = np.hstack([np.ones((len(ma), 1)), ma]), np.arange(self._lags + 1)
        of_w, apart = _autocovariances(ar, self._lags + ma.shape[1]), np.arange(weights.shape[1])
        of_z = sum(
            weights[:, i, None] * dot(of_w[:, np.abs(lags[:, None] + i - apart)], weights[:, None])
            for i in apart
        )
        return self.noise**2 * _toeplitz(np.asarray(of_z))

    @cached_property
    def _levels(self) -> Floats:
        """(phases, lags + 1): of the target and its lags, at each phase of the season."""
        phases = np.arange(self.period if self.season else 1)
        return self._level(phases[:, None] - np.arange(self._lags + 1))

    def _target_variance(self, covariance: Floats) -> Floats:
        return covariance[:, 0, 0] + self._levels[:, 0].var()

    def own_law(self, sample: Sample, models: Models, metric: Metric) -> ResidualLaw | None:
        if not (self.stationary and isinstance(models, LinearModels)):
            return None
        covariance = self._covariance(self._process(sample))
        contrast = np.concatenate([-np.ones_like(models.intercepts), models.slopes[:, :, :, 0]], -1)
        variance = dot(contrast @ covariance[:, None], contrast)
        return ResidualLaw(
            contrast @ self._levels.T + models.intercepts,
            np.sqrt(np.maximum(variance, 0))[..., None],
            np.full(len(self._levels), 1 / len(self._levels)),
            True,
            self._target_variance(covariance)[:, None, None],
        )

    def population(self, rng: np.random.Generator, size: int, sample: Sample) -> Population:
        process = self._process(sample)
        if not self.stationary:
            futures = max(size // self.horizon, 20)
            ar, ma, latest = (np.repeat(each, futures, 0) for each in process)
            w = self._continued(rng, ar, latest, self.horizon)
            x, y = self._rows(w, ma, sample.n, self.horizon)
            return Population(x.reshape(-1, self._lags), y.ravel(), dependent=True)
        # Independent rows from the stationary law, with the target's innovation drawn last.
        covariance = self._covariance(process)
        factor = np.linalg.cholesky(covariance[0, ::-1, ::-1])
        innovations = rng.standard_normal((size, self._lags + 1))
        rows = (innovations @ factor.T)[:, ::-1] + rng.choice(self._levels, size)
        sd, variance = float(factor[-1, -1]), float(self._target_variance(covariance)[0])
        noise = ResidualLaw(sd * innovations[:, -1] - rows[:, 0], sd, np.ones(1), True, variance)
        return Population(np.ascontiguousarray(rows[:, 1:]), rows[:, 0], noise=noise)

    def bayes_risk(self) -> float:
        """Of any model of the lags; known where they are all that the past has to say."""
        p, q = self._orders
        plain = not (q or self.season or self.drift) and self._lags >= p
        return self.noise**2 if plain else np.nan
