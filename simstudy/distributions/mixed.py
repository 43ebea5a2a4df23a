"""Linear and logistic models of normal, skewed, binary and categorical features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, ndtr, ndtri

from simstudy.core.arrays import Floats, Ints, dot
from simstudy.core.errors import InputError
from simstudy.core.settings import count, fraction, magnitude, number
from simstudy.data.sample import Problem
from simstudy.distributions.features import GaussianFeatures
from simstudy.distributions.logistic import LogisticLabels
from simstudy.distributions.regression import Additive
from simstudy.learners.base import Models
from simstudy.learners.linear import LinearModels
from simstudy.metrics.base import Metric
from simstudy.metrics.laws import ResidualLaw, normal_density
from simstudy.targets import Classes

_TERMS = 400
"""Of Mehler's series. At the largest correlation, the rest is below 1e-12."""
_FEATURES = (
    r"Behind each row are $p$ standard normals $z_j$ with correlations $\rho^{|i-j|}$. In this "
    r"order, its features are normal, $z_j$; skewed, $\exp(\tau z_j)$; binary, 1 for the highest "
    r"share $f$ of $z_j$; and categorical, with $L$ equally likely levels that are cut from $z_j$ "
    r"and coded against the first. The signal $g$ is $s / \sqrt{q}$ times the sum of the first "
    "$q$ features, each standardised, where a category counts as the number of its level. "
)


@dataclass(frozen=True, kw_only=True)
class MixedFeatures(GaussianFeatures):
    """A Gaussian copula. Of the `dim` features, those of no other kind are normal."""

    symbols = {"signal": "s", "log_sd": r"\tau", "rate": "f", "levels": "L"}
    wording = {
        "skewed": "The number of skewed features is %(skewed)s.",
        "binary": "The number of binary features is %(binary)s.",
        "categorical": "The number of categorical features is %(categorical)s.",
    }

    dim: int = count(8, maximum=500)
    correlation: float = number(0.3, -0.95, 0.95)
    skewed: int = count(2, 0)
    binary: int = count(2, 0)
    categorical: int = count(1, 0)
    log_sd: float = number(0.75, 0.01, 2)
    rate: float = fraction(0.3)
    levels: int = count(3, 2, maximum=20)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self._normal < 0:
            raise InputError(
                f"{self.label}: skewed, binary and categorical add up to "
                f"{self.dim - self._normal}, and dim = {self.dim}. Raise dim, or lower them."
            )

    @property
    def _normal(self) -> int:
        return self.dim - self.skewed - self.binary - self.categorical

    @cached_property
    def column_features(self) -> Ints:
        categories = np.arange(self.dim) >= self.dim - self.categorical
        return np.repeat(np.arange(self.dim), np.where(categories, self.levels - 1, 1))

    @cached_property
    def _bounds(self) -> tuple[Floats, Floats]:
        """Between which the normal behind each column of 0 and 1 gives a 1."""
        cuts = ndtri(np.arange(1, self.levels + 1) / self.levels)
        return (
            np.r_[[-ndtri(self.rate)] * self.binary, np.tile(cuts[:-1], self.categorical)],
            np.r_[[np.inf] * self.binary, np.tile(cuts[1:], self.categorical)],
        )

    def _columns(self, z: Floats) -> Floats:
        x, (low, high) = z[..., self.column_features], self._bounds
        _, skewed, marks = np.split(x, [self._normal, self._normal + self.skewed], -1)
        skewed[...] = np.exp(self.log_sd * skewed)
        marks[...] = (low < marks) & (marks <= high)
        return np.ascontiguousarray(x)

    def features(self, rng: np.random.Generator, *shape: int) -> Floats:
        return self._columns(super().features(rng, *shape))

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """The columns' means and covariances, from their coefficients on Hermite polynomials."""
        (low, high), features = self._bounds, self.column_features
        mass, growth = ndtr(high) - ndtr(low), np.exp(self.log_sd**2 / 2)
        mean = np.r_[np.zeros(self._normal), np.full(self.skewed, growth), mass]
        of_skewed = [growth**4 - growth**2] * self.skewed
        variance = np.r_[np.ones(self._normal), of_skewed, mass - mass**2]
        correlation = self.correlation ** np.abs(features[:, None] - features).astype(float)
        ends = np.stack([low, high.clip(max=40)])
        earlier, at_ends, covariance = np.zeros_like(ends), normal_density(ends), 0 * correlation
        power = np.ones_like(correlation)
        for k in range(1, _TERMS):
            growth *= self.log_sd / np.sqrt(k)
            marks = (at_ends[0] - at_ends[1]) / np.sqrt(k)
            terms = np.r_[[float(k == 1)] * self._normal, [growth] * self.skewed, marks]
            power *= correlation
            covariance += power * np.outer(terms, terms)
            earlier, at_ends = at_ends, (ends * at_ends - np.sqrt(k - 1) * earlier) / np.sqrt(k)
        covariance = np.where(features[:, None] == features, -np.outer(mean, mean), covariance)
        np.fill_diagonal(covariance, variance)
        return mean, covariance

    @cached_property
    def direction(self) -> Floats:
        """The columns' coefficients for a signal of 1."""
        features, slopes = self.column_features, 1 / np.sqrt(np.diag(self.moments[1]))
        spread = np.sqrt((self.levels**2 - 1) / 12)
        of_levels = np.tile(np.arange(1, self.levels) / spread, self.categorical)
        slopes[features >= self.dim - self.categorical] = of_levels
        used = self.informative or self.dim
        return slopes * (features < used) / np.sqrt(used)

    def variance(self, w: Floats) -> Floats:
        return dot(w @ self.moments[1], w)


@dataclass(frozen=True, kw_only=True)
class MixedLinear(MixedFeatures, Additive):
    """y = b.x + e, where x has `skewed`, `binary` and `categorical` features after normal ones."""

    name = "mixed_linear"
    iid = True
    full_name = "a linear model of mixed features"
    text = _FEATURES + (
        r"The target is $g$, up to a constant, plus independent noise with mean 0 and standard "
        r"deviation $\sigma$."
    )

    signal: float = magnitude(1.0)

    def problem(self, n: int) -> Problem:
        return Problem(n, len(self.column_features))

    def mean(self, x: Floats) -> Floats:
        return x @ (self.signal * self.direction)

    def signal_variance(self) -> float:
        return float(self.variance(self.signal * self.direction))

    def law(self, models: Models, metric: Metric) -> ResidualLaw | None:
        if not isinstance(models, LinearModels):
            return None
        miss = models.slopes - self.signal * self.direction
        return self.two_moments(models.intercepts + dot(miss, self.moments[0]), self.variance(miss))


@dataclass(frozen=True, kw_only=True)
class MixedLogistic(MixedFeatures, LogisticLabels):
    """logit P(y = 1 | x) = a + b.x, where x is as in `mixed_linear`, and P(y = 1) = `prior`."""

    name = "mixed_logistic"
    integrates = False
    full_name = "a logistic model of mixed features"
    text = _FEATURES + r"The log-odds of class 1 are $a + g$, where $a$ solves $P(y = 1) = \pi$."

    signal: float = number(1.0, 0, 20)

    def _signals(self) -> Floats:
        """b.x at Sobol points, whose means are good to about 1e-4."""
        from scipy.stats import qmc

        points, signals = qmc.Sobol(self.dim, seed=0), []
        for _ in range(32):
            z = self.correlated(ndtri(points.random(4096) + 2.0**-31))
            signals.append(self._columns(z) @ (self.signal * self.direction))
        return np.concatenate(signals)

    @cached_property
    def intercept(self) -> float:
        from scipy.optimize import brentq

        signals = self._signals()
        return float(brentq(lambda a: expit(a + signals).mean() - self.prior, -1e4, 1e3))

    def problem(self, n: int) -> Problem:
        return Problem(n, len(self.column_features), Classes())

    def law(self, models: Models, metric: Metric) -> None:
        return None

    def bayes_risk(self) -> float:
        return float(expit(-np.abs(self.intercept + self._signals())).mean())
