"""Censored Weibull times, with hazards proportional in Gaussian features."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from simstudy.core.arrays import Floats, dot
from simstudy.core.errors import InputError
from simstudy.core.settings import number
from simstudy.data.sample import Problem, Sample
from simstudy.distributions.base import Distribution, Population
from simstudy.distributions.features import GaussianFeatures
from simstudy.learners.base import Models
from simstudy.learners.linear import HazardModels
from simstudy.metrics.base import Metric
from simstudy.metrics.hazard_law import HazardLaw, normal_rule, risk_of
from simstudy.targets.risk_sets import share
from simstudy.targets.times import BARELY_FOLLOWED, WELL_FOLLOWED, Times, coded_times, rounded_down


def _intercept(mean: float, link: Callable[[Floats], Floats], spread: float) -> float:
    """The a at which `link(a + spread u)` has this mean, for a standard normal u."""
    from scipy.optimize import brentq

    nodes, weights = normal_rule(abs(spread))
    return float(brentq(lambda a: link(a + spread * nodes) @ weights - mean, -700, 700))


@dataclass(frozen=True)
class ProportionalHazards(Distribution, GaussianFeatures):
    """x ~ N(0, I), and the cumulative hazard is t^`shape` exp(b.x), with |b| = `signal`.

    `censoring` is the expected share of censored rows. Their hazard of censoring has the same
    shape, and is proportional to exp(`dependence` b.x). The truth is without censoring. By default
    the `horizon` is the median time to the event, or less where few rows are followed so long.
    """

    name = "proportional_hazards"
    integrates = iid = True
    composable = False
    full_name = "a proportional hazards model"
    text = (
        r"Each row has features $x \sim N(0, \Sigma)$ in $p$ dimensions, with $\Sigma_{ij} = "
        r"\rho^{|i-j|}$, and a Weibull time with the cumulative hazard $t^k \exp(b^\top x)$. The "
        r"first $q$ entries of $b$ are $s / \sqrt{q}$ and any others are 0. The time is censored "
        r"with a cumulative hazard in proportion to $t^k \exp(\gamma\, b^\top x)$, which censors "
        "the share $c$ of all rows. True values are those without censoring."
    )
    symbols = {
        "signal": "s",
        "shape": "k",
        "censoring": "c",
        "dependence": r"\gamma",
        "horizon": "T",
    }
    wording = {
        ("horizon", None): (
            "The horizon is the median time to the event or, if that is earlier, the time by which "
            "censoring alone would leave a fifth of the rows, rounded down to two digits."
        )
    }

    signal: float = number(1.0, 0, 5)
    shape: float = number(1.0, 0.2, 20)
    censoring: float = number(0.3, 0, 0.99)
    _: KW_ONLY
    dependence: float = number(0.0, -2, 2)
    horizon: float | None = number(None, 0, strict=True)

    @cached_property
    def spread(self) -> float:
        """The standard deviation of the true log hazard."""
        return float(np.sqrt(self.variance(self.signal * self.direction)))

    @cached_property
    def _censoring_level(self) -> float:
        """The log of the baseline hazard of censoring over that of the event."""
        gap = (self.dependence - 1) * self.spread
        return _intercept(self.censoring, expit, gap) if self.censoring else -np.inf

    def _followed_until(self, left: float) -> float:
        """The time at which censoring alone would leave this share of the rows."""
        level = _intercept(1 - left, risk_of, self.dependence * self.spread) - self._censoring_level
        return float(np.exp(level / self.shape))

    @cached_property
    def target(self) -> Times:
        if self.horizon is None:
            median = float(np.exp(_intercept(0.5, risk_of, self.spread) / self.shape))
            return Times(rounded_down(min(median, self._followed_until(WELL_FOLLOWED))))
        if self.horizon > (longest := self._followed_until(BARELY_FOLLOWED)):
            raise InputError(
                f"{self.label}: with censoring = {self.censoring:g}, too few rows are followed to "
                f"horizon = {self.horizon:g}. Give one of at most {rounded_down(longest):g}."
            )
        return Times(self.horizon)

    @property
    def _level(self) -> float:
        """The log of the baseline's cumulative hazard by the horizon."""
        return self.shape * float(np.log(self.target.horizon))

    def problem(self, n: int) -> Problem:
        return Problem(n, self.dim, self.target)

    def _times(self, rng: np.random.Generator, log_hazard: Floats) -> Floats:
        cumulative = rng.standard_exponential(log_hazard.shape) * np.exp(-log_hazard)
        return cumulative ** (1 / self.shape)

    def draw(self, rng: np.random.Generator, replicates: int, n: int) -> Sample:
        x = self.features(rng, replicates, n)
        score = x @ (self.signal * self.direction)
        event = self._times(rng, score)
        end = self._times(rng, self._censoring_level + self.dependence * score)
        return Sample(x, coded_times(np.minimum(event, end), event <= end), self.target)

    def population(self, rng: np.random.Generator, size: int, sample: Sample) -> Population:
        x = self.features(rng, size)
        score = x @ (self.signal * self.direction)
        return Population(x, self._times(rng, score), probability=risk_of(self._level + score))

    def law(self, models: Models, metric: Metric) -> HazardLaw | None:
        if not isinstance(models, HazardModels):
            return None
        loadings = self.loadings(models.slopes)
        scale = np.sqrt(dot(loadings, loadings))
        along = share(dot(loadings, self.loadings(self.signal * self.direction)), scale)
        return HazardLaw(models.intercepts, scale, along, self._level, self.spread)
