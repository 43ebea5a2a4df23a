"""Labels from a logistic model of Gaussian features."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, ndtr

from simstudy.core.arrays import Floats, dot
from simstudy.core.settings import flag, fraction, number
from simstudy.data.sample import Problem, Sample
from simstudy.distributions.base import Distribution, Population
from simstudy.distributions.features import GaussianFeatures, fixed_labels
from simstudy.learners.base import Models
from simstudy.learners.linear import LinearModels
from simstudy.metrics.base import Metric
from simstudy.metrics.laws import ScoreLaw, normal_density
from simstudy.targets import Classes


def _smoothed(log_odds: Floats, sd: Floats | float, widest: float) -> Floats:
    """E expit(log_odds + sd u) for a standard normal u and sd up to `widest`, to about 1e-8.

    The trapezoid rule converges geometrically here, at a rate set by the poles of expit.
    """
    step = min(0.8, 0.9 / max(widest, 1e-9))
    nodes = step * np.arange(-int(6.5 / step), int(6.5 / step) + 1, dtype=float)
    weights = normal_density(nodes) / normal_density(nodes).sum()
    odds_against, total = np.exp(-np.clip(log_odds, -300, 300)), np.zeros_like(log_odds)
    for u, weight in zip(nodes, weights, strict=True):
        total += weight / (1 + odds_against * np.exp(-sd * u))
    return total


class _LogisticLaw(ScoreLaw):
    """z is standard normal, and given z the true log-odds are normal too."""

    def __init__(self, models: LinearModels, source: "LogisticLabels") -> None:
        loadings = source.loadings(models.slopes)
        super().__init__(models.intercepts, np.sqrt(dot(loadings, loadings)), source.prior)
        self.source = source
        self.along = dot(loadings, source.loadings(source.signal * source.direction)) / self.scale
        self.across = np.sqrt(np.maximum(source.spread**2 - self.along**2, 0))

    def density(self, z: Floats) -> tuple[Floats, Floats]:
        mean, density = self.source.intercept + self.along * z, normal_density(z)
        positive = _smoothed(mean, self.across, self.source.spread)
        return density * (1 - positive), density * positive

    def true_log_odds(self) -> tuple[float, Floats, Floats]:
        return self.source.intercept, self.along, self.across

    def edges(self) -> Floats:
        panels = max(8, int(np.ceil(4 * self.source.spread)))
        return np.broadcast_to(np.linspace(-7, 7, panels + 1), (*self.loc.shape[:-1], panels + 1))


@dataclass(frozen=True)
class LogisticLabels(Distribution, GaussianFeatures):
    """x ~ N(0, I) and logit P(y = 1 | x) = a + b.x, with |b| = `signal` and P(y = 1) = `prior`."""

    name = "logistic_labels"
    integrates = True
    iid = composable = property(lambda self: not self.fixed_counts)
    full_name = "a logistic model"
    text = (
        r"Each row has features $x \sim N(0, \Sigma)$ in $p$ dimensions, with $\Sigma_{ij} = "
        r"\rho^{|i-j|}$, and the class $y = 1$ with probability $1 / (1 + \exp(-a - b^\top x))$. "
        r"The first $q$ entries of $b$ are $s / \sqrt{q}$ and any others are 0; $a$ solves $P(y = "
        r"1) = \pi$."
    )
    symbols = {"signal": "s", "prior": r"\pi"}

    signal: float = number(1.5, 0, 20)
    prior: float = fraction(0.5)
    _: KW_ONLY
    fixed_counts: bool = flag(False)

    @cached_property
    def spread(self) -> float:
        """The standard deviation of the true log-odds."""
        return float(np.sqrt(self.variance(self.signal * self.direction)))

    @cached_property
    def intercept(self) -> float:
        from scipy.optimize import brentq

        def excess(a: float) -> float:
            return float(_smoothed(np.array(a), self.spread, 2 * self.spread)) - self.prior

        return float(brentq(excess, -300, 300, xtol=1e-13))

    def problem(self, n: int) -> Problem:
        return Problem(n, self.dim, Classes())

    def _probability(self, x: Floats) -> Floats:
        return expit(self.intercept + x @ (self.signal * self.direction))

    def _independent(self, rng: np.random.Generator, *shape: int) -> tuple[Floats, Floats]:
        x = self.features(rng, *shape)
        return x, (rng.random(shape) < self._probability(x)).astype(float)

    def draw(self, rng: np.random.Generator, replicates: int, n: int) -> Sample:
        if not self.fixed_counts:
            return Sample(*self._independent(rng, replicates, n), Classes())
        y = fixed_labels(rng.random((replicates, n)), np.array([1 - self.prior, self.prior]))
        x = np.empty((y.size, len(self.direction)))
        unfilled = [np.flatnonzero(y == k) for k in (0, 1)]
        while any(map(len, unfilled)):  # each class's places take the next rows of that class
            offered, labels = self._independent(rng, y.size)
            for k, places in enumerate(unfilled):
                rows = offered[labels == k][: len(places)]
                x[places[: len(rows)]], unfilled[k] = rows, places[len(rows) :]
        return Sample(x.reshape(replicates, n, -1), y.astype(float), Classes())

    def population(self, rng: np.random.Generator, size: int, sample: Sample) -> Population:
        x = self.features(rng, size + size % 2)
        positive = self._probability(x)
        shares = np.stack([1 - positive, positive])
        shares *= (np.array([1 - self.prior, self.prior]) / shares.sum(1))[:, None]
        y = (rng.random(len(x)) < positive).astype(float)
        return Population(x, y, shares, probability=positive)

    def law(self, models: Models, metric: Metric) -> ScoreLaw | None:
        return _LogisticLaw(models, self) if isinstance(models, LinearModels) else None

    def bayes_risk(self) -> float:
        from scipy.integrate import quad

        if self.spread == 0:
            return min(self.prior, 1 - self.prior)

        # The best rule errs when logistic noise outweighs the log-odds, whichever their sign.
        def inside(noise: float) -> float:
            low, high = (np.array([-noise, noise]) - self.intercept) / self.spread
            return float((ndtr(high) - ndtr(low)) * expit(noise) * expit(-noise))

        return float(quad(inside, 0, 60, points=[min(abs(self.intercept), 59)], limit=200)[0])
