"""Numeric targets: a function of x, plus noise."""

from dataclasses import KW_ONLY, dataclass, replace
from functools import cache

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from numpy.polynomial.legendre import leggauss
from scipy.special import ndtr

from simstudy.core.arrays import Floats, Ints, dot
from simstudy.core.settings import count, magnitude, number
from simstudy.data.sample import Problem, Sample
from simstudy.distributions.base import Distribution, Population
from simstudy.distributions.features import GaussianFeatures
from simstudy.distributions.leaves import Cumulative, Leaves
from simstudy.learners.base import Models
from simstudy.learners.least_squares import PolynomialModels
from simstudy.learners.linear import LinearModels
from simstudy.learners.steps import PipelineModels
from simstudy.metrics.base import Metric
from simstudy.metrics.laws import FAR, ResidualLaw, normal_density
from simstudy.metrics.regression import Squared


@cache
def _unit_rule(nodes: int, panels: int) -> tuple[Floats, Floats]:
    """Composite Gauss-Legendre quadrature on [0, 1]."""
    x, weight = leggauss(nodes)
    points = (np.arange(panels)[:, None] + (x + 1) / 2) / panels
    return points.ravel(), np.tile(weight / (2 * panels), panels)


def _degree(models: Models) -> int | None:
    """Of models that are polynomials in one feature."""
    if isinstance(models, PipelineModels):
        return _degree(models.inner)
    if isinstance(models, PolynomialModels):
        return models.coefficients.shape[-1] - 1
    return 1 if isinstance(models, LinearModels) else None


@dataclass(frozen=True, kw_only=True)
class Additive(Distribution):
    """y = mean(x) + e with sd(e) = `noise`: normal, or Student's t given `noise_df`."""

    integrates = True

    noise: float = magnitude(1.0)
    noise_df: float | None = number(None, 2, strict=True)

    def features(self, rng: np.random.Generator, *shape: int) -> Floats:
        raise NotImplementedError

    def mean(self, x: Floats) -> Floats:
        raise NotImplementedError

    def signal_variance(self) -> float:
        raise NotImplementedError

    def draw(self, rng: np.random.Generator, replicates: int, n: int) -> Sample:
        x = self.features(rng, replicates, n)
        if self.noise_df is None:
            y = rng.standard_normal((replicates, n))
        else:
            y = rng.standard_t(self.noise_df, (replicates, n)) * np.sqrt(1 - 2 / self.noise_df)
        y *= self.noise
        y += self.mean(x)
        return Sample(x, y)

    def residuals(self, mean: Floats, weight: Floats, sd: Floats | None = None) -> ResidualLaw:
        variance = self.signal_variance() + self.noise**2
        spread = self.noise if sd is None else sd
        return ResidualLaw(mean, spread, weight, self.noise_df is None, variance)

    def two_moments(self, mean: Floats, variance: Floats) -> ResidualLaw:
        """From the mean and variance (..., 1) of a model's gap to `mean(x)`, of any law."""
        law = self.residuals(mean, np.ones(1), np.sqrt(np.maximum(variance, 0) + self.noise**2))
        return replace(law, normal=False)

    def quadrature(self, models: Models, x: Floats, weight: Floats) -> ResidualLaw:
        """From nodes x (Q,) of a single feature."""
        points = np.broadcast_to(x[:, None], (models.shape[0], len(x), 1))
        residual = models.predict(points, None, "prediction")
        residual -= self.mean(x[:, None])
        return self.residuals(residual, weight)

    def on_leaves(self, models: Models, cumulative: Cumulative, mean: float) -> ResidualLaw | None:
        """For single trees, if `mean(x)` is `mean` plus a term for each independent feature."""
        if not (leaves := Leaves.of(models, self.problem(1).features, cumulative)):
            return None
        shift, change = np.moveaxis(leaves.shifts[..., 0, :], -1, 0)
        sd = np.sqrt(np.maximum(self.signal_variance() + change, 0) + self.noise**2)
        law = self.residuals(leaves.values[..., 0] - mean - shift, leaves.mass[..., 0], sd)
        return replace(law, normal=False)

    def population(self, rng: np.random.Generator, size: int, sample: Sample) -> Population:
        drawn = self.draw(rng, 1, size)
        noise = self.residuals(-self.mean(drawn.x[0]), np.ones(1))
        return Population(drawn.x[0], drawn.y[0], noise=noise)

    def bayes_risk(self) -> float:
        return self.noise**2


@dataclass(frozen=True)
class Linear(Additive, GaussianFeatures):
    """x ~ N(`offset`, I) and y = b.x + e, with |b| = `signal` and sd(e) = `noise`."""

    name = "linear"
    iid = True
    full_name = "a linear model"
    text = (
        r"Each row has features $x \sim N((\mu, \ldots, \mu), \Sigma)$ in $p$ dimensions, with "
        r"$\Sigma_{ij} = \rho^{|i-j|}$, and the target $y = b^\top x + e$. The first $q$ entries "
        r"of $b$ are $s / \sqrt{q}$ and any others are 0. The noise $e$ is independent of $x$, "
        r"with mean 0 and standard deviation $\sigma$."
    )
    symbols = {"signal": "s", "offset": r"\mu"}

    signal: float = magnitude(1.0)
    _: KW_ONLY
    offset: float = magnitude(0.0, -np.inf)

    def problem(self, n: int) -> Problem:
        return Problem(n, self.dim)

    def features(self, rng: np.random.Generator, *shape: int) -> Floats:
        x = GaussianFeatures.features(self, rng, *shape)
        return x + self.offset if self.offset else x

    def mean(self, x: Floats) -> Floats:
        return x @ (self.signal * self.direction)

    def signal_variance(self) -> float:
        return float(self.variance(self.signal * self.direction))

    def _cumulative(self, feature: Ints, threshold: Floats) -> Floats:
        z = np.clip(threshold - self.offset, -FAR, FAR)
        slope = self.signal * self.direction[feature]
        mass, density = ndtr(z), normal_density(z)
        return np.stack([mass, -slope * density, slope**2 * (mass - z * density)], -1)[:, None]

    def law(self, models: Models, metric: Metric) -> ResidualLaw | None:
        if isinstance(metric, Squared) and not self.correlation:
            mean = self.offset * self.signal * self.direction.sum()
            if law := self.on_leaves(models, self._cumulative, mean):
                return law
        if isinstance(models, LinearModels):
            miss = models.slopes - self.signal * self.direction
            mean = models.intercepts + (self.offset * miss.sum(-1) if self.offset else 0)
            return self.residuals(mean, np.ones(1), np.sqrt(self.variance(miss) + self.noise**2))
        degree = _degree(models)
        if degree is None or self.dim > 1 or not isinstance(metric, Squared):
            return None
        x, weight = hermegauss(degree + 2)
        return self.quadrature(models, x + self.offset, weight / weight.sum())


@dataclass(frozen=True)
class Sine(Additive):
    """x ~ U[0, 1] and y = sin(2 pi x) + e, with sd(e) = `noise`."""

    name = "sine"
    iid = True
    full_name = "a sine curve"
    text = (
        r"Each row has one feature $x$, uniform on $[0, 1]$, and the target $y = \sin(2 \pi x) + "
        r"e$. The noise $e$ is independent of $x$, with mean 0 and standard deviation $\sigma$."
    )

    noise: float = magnitude(0.3)

    def problem(self, n: int) -> Problem:
        return Problem(n, 1)

    def features(self, rng: np.random.Generator, *shape: int) -> Floats:
        return rng.random((*shape, 1))

    def mean(self, x: Floats) -> Floats:
        return np.sin(2 * np.pi * x[..., 0])

    def signal_variance(self) -> float:
        return 0.5

    def _cumulative(self, feature: Ints, threshold: Floats) -> Floats:
        x = threshold.clip(0, 1)
        first, second = np.sin(np.pi * x) ** 2 / np.pi, x / 2 - np.sin(4 * np.pi * x) / (8 * np.pi)
        return np.stack([x, first, second], -1)[:, None]

    def law(self, models: Models, metric: Metric) -> ResidualLaw | None:
        if isinstance(metric, Squared) and (law := self.on_leaves(models, self._cumulative, 0.0)):
            return law
        if (degree := _degree(models)) is None:
            return None
        if isinstance(metric, Squared):  # these nodes integrate the square to rounding
            return self.quadrature(models, *_unit_rule(max(16, degree + 9), 1))
        # Other losses have a kink, which only the noise smooths.
        return self.quadrature(models, *_unit_rule(8, 64)) if self.noise >= 0.05 else None


def _friedman(x1: Floats, x2: Floats, x3: Floats, x4: Floats, x5: Floats) -> Floats:
    return 10 * np.sin(np.pi * x1 * x2) + 20 * (x3 - 0.5) ** 2 + 10 * x4 + 5 * x5


@cache
def _friedman_moments() -> tuple[float, float, Floats]:
    """The function's mean, its variance, and its covariances with its five features."""
    nodes, weights = zip(*(_unit_rule(size, 1) for size in (16, 16, 3, 2, 2)), strict=True)
    x, weight = np.meshgrid(*nodes), np.prod(np.meshgrid(*weights), 0)
    mean = (weight * _friedman(*x)).sum()
    gap = _friedman(*x) - mean
    return mean, (weight * gap**2).sum(), np.array([(weight * gap * own).sum() for own in x])


@dataclass(frozen=True)
class Friedman(Additive):
    """Friedman's first problem: a curved function of five of `dim` uniform features, plus noise."""

    name = "friedman"
    iid = True
    full_name = "Friedman's first problem"
    text = (
        r"Each row has $p$ independent features, uniform on $[0, 1]$, and the target $y = 10 "
        r"\sin(\pi x_1 x_2) + 20 (x_3 - 0.5)^2 + 10 x_4 + 5 x_5 + e$ [@friedman1991]. The noise "
        r"$e$ is independent of $x$, with mean 0 and standard deviation $\sigma$."
    )

    dim: int = count(10, 5, maximum=10**7)

    def problem(self, n: int) -> Problem:
        return Problem(n, self.dim)

    def features(self, rng: np.random.Generator, *shape: int) -> Floats:
        return rng.random((*shape, self.dim))

    def mean(self, x: Floats) -> Floats:
        return _friedman(*np.moveaxis(x[..., :5], -1, 0))

    def signal_variance(self) -> float:
        return float(_friedman_moments()[1])

    def law(self, models: Models, metric: Metric) -> ResidualLaw | None:
        if not isinstance(models, LinearModels):
            return None
        (mean, variance, covariances), w = _friedman_moments(), models.slopes
        gap = variance - 2 * dot(w[..., :5], covariances) + dot(w, w) / 12
        return self.two_moments(models.intercepts + w.sum(-1) / 2 - mean, gap)
