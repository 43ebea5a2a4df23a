"""One-sided tests that hold their error rate under skewness, heavy tails and rare events.

The runs that mislead are those that happen to lack extreme values: their mean is off, and their
MCSE is small too. So a test must also pass with one more replicate, an extreme one, on the side
that would overturn it. benchmarks/verdicts.py measures the error rates that the constants give.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np
from scipy.special import gammaincc, gammainccinv, ndtr, ndtri, stdtr, stdtrit

from simstudy.analysis.measures import averaged, extra_column, measure
from simstudy.analysis.series import Series
from simstudy.analysis.statistic import HEAVY, Statistic, pareto_shape, regularised_shape, tail_size
from simstudy.core.arrays import Floats

FEWEST = 20
"""Replicates below which nothing is decided."""
MOST_MISSING = 0.01
_FARTHEST, _FARTHEST_IN_SHORT_RUN = 6.0, 9.0
"""The unseen replicate is at most this many times as far out as the three most extreme ones."""


def _is_constant(values: Floats) -> bool:
    return bool(len(values) and np.ptp(values) <= 1e-12 * np.abs(values).max())


def _is_bounded(series: Series, name: str) -> bool:
    entry = measure(name)
    return entry.kind == "share" or (
        series.bounded and entry.kind != "count" and not entry.own_scale
    )


def _awaits_event(series: Series, name: str) -> bool:
    """Whether this is a moment of an estimate that is the same in every replicate."""
    entry = measure(name)
    return entry.is_moment and entry.uses_estimate and _is_constant(series["estimate"])


def _skewed(statistic: Statistic) -> tuple[float, float]:
    skewness = statistic.skew() * math.sqrt(statistic.size)
    weight = min(skewness**2, 1.0)
    return (weight, 0.0) if skewness < 0 else (0.0, weight)


def testable(series: Series, name: str) -> Statistic:
    """A measure whose error allows for jumps, and for a rare event that has not yet occurred."""
    entry = measure(name)
    if entry.is_quantile:
        series = replace(series, quantile=Statistic.lumpy_quantile)
    statistic = series.measure(name)
    if not statistic.size:
        return statistic
    of_squares = averaged(name).degree == 2
    if entry.is_moment:
        statistic = replace(statistic, skewed=(0.0, 1.0) if of_squares else _skewed(statistic))
    if _is_bounded(series, name) and (statistic.mcse < 1e-12 or _awaits_event(series, name)):
        # An event with a chance of 5 / N goes unseen in 1% of runs; an SD moves by its root.
        is_root = of_squares and entry.degree == 1
        floor = 1 / statistic.size if is_root else (2 / statistic.size) ** 2
        return replace(statistic, floor=floor)
    return statistic


def how_tested(name: str) -> str:
    """What `testable` and `Tester` do for this kind of measure, as a sentence of the methods."""
    entry = measure(name)
    if entry.is_moment:
        return f"A mean fails a test that its heavy tail (Pareto $k > {HEAVY}$) could overturn."
    if entry.is_quantile:
        return (
            "A test of a quantile reads its MCSE on the sparser side, and near a gap between the "
            "values bounds it by order statistics."
        )
    return ""


def obstacle(series: Series, name: str) -> str | None:
    """Why no verdict, either way, may rest on this measure."""
    if (lacking := series.lacking(name)) > MOST_MISSING * series.ran:
        needs = measure(name).needs
        return f"{lacking} of {series.ran} replicates gave no {needs.what if needs else 'estimate'}"
    if (column := extra_column(name)) and not np.isfinite(series[column]).all():
        return f"some replicates have no finite {name.removeprefix('mean_')}"
    if column and _is_constant(series[column]):
        return "its number never varied, so a rare event of any size may be yet to come"
    if _is_bounded(series, name) or not _awaits_event(series, name):
        return None
    if name == "bias" and series.conditioned is not None:
        return None
    # The training error of a model that interpolates is 0 too, but that is no held-out score.
    if series.conditionable or _is_constant(series["truth"]):
        return "its estimate never varied, so a rare event of any size may be yet to come"
    return None


class _Shortfall(NamedTuple):
    """How far the truth may lie below a statistic: a gamma distribution with these moments."""

    mean: float
    sd: float
    skewness: float

    @classmethod
    def of(cls, drops: Floats, floor: float) -> Self:
        """The Bayesian bootstrap of the mean of `drops`."""
        size, mean = len(drops), float(drops.mean())
        unit = float(np.abs(drops - mean).max())
        centred = (drops - mean) / unit
        squares = centred * centred
        sd = math.hypot(unit * math.sqrt(squares.mean() / (size + 1)), math.sqrt(floor))
        third = 2 * float((squares * centred).mean()) / ((size + 1) * (size + 2))
        return cls(mean, sd, max(third * (unit / sd) ** 3, 1e-2))

    def z(self, distance: float) -> float:
        """The normal deviate that is exceeded as often as this distance."""
        shape = 4 / self.skewness**2
        point = shape + math.sqrt(shape) * (distance - self.mean) / self.sd
        return float(-ndtri(gammaincc(shape, max(point, 0))))

    def distance(self, z: float) -> float:
        shape = 4 / self.skewness**2
        return float(self.mean + self.sd * (gammainccinv(shape, ndtr(-z)) - shape) / shape**0.5)


@dataclass(frozen=True)
class Tester:
    """Tests functions of some measures, each of them `testable`, at the level `alpha`."""

    alpha: float
    terms: Sequence[tuple[Series, str]]  # each series, with the name of its measure

    description: ClassVar = (
        "Each test is Student's, from the effect and its MCSE, paired by sample. It must also pass "
        "with one more, extreme replicate on the side that would overturn it."
    )

    @cached_property
    def has_heavy_term(self) -> bool:
        return any(series.tail(name) > HEAVY for series, name in self.terms)

    def _floored(self, statistic: Statistic) -> Statistic:
        """Two bounded measures that have always agreed may yet differ in a rare replicate."""
        is_flat = statistic.size and statistic.mcse == 0 and not any(statistic.slack)
        if is_flat and all(_is_bounded(series, name) for series, name in self.terms):
            return replace(statistic, floor=(2 / statistic.size) ** 2)
        return statistic

    def _unseen(self, drops: Floats, skewed: float) -> float:
        """An extreme replicate that the run may lack, from sorted `drops`; inf if unbounded."""
        size, largest = tail_size(len(drops)), float(drops[-1])
        shape = pareto_shape(drops[-size - 1 :]) if size >= 10 else math.nan
        if regularised_shape(shape, size) > HEAVY and self.has_heavy_term:
            return math.inf
        only_shares = all(measure(name).kind == "share" for _, name in self.terms)
        if only_shares or drops[-3] >= largest * (1 - 1e-9):  # the most extreme value is known
            factor = 1.0
        elif math.isnan(shape):
            factor = _FARTHEST if size >= 10 else _FARTHEST_IN_SHORT_RUN
        else:
            # A short tail's shape is uncertain, which matters more at a strict level.
            allowance = float(np.interp(self.alpha, [0.01, 0.05], [50, 0])) / size
            factor = min(max(1 + 5 * shape + allowance, 1), _FARTHEST)
        # Symmetric values need none of this, but a small run cannot show that they are.
        weight = max(skewed, 7 / len(drops))
        return weight * max(largest, factor * float(drops[-3:].mean()))

    def _shortfall(self, statistic: Statistic) -> _Shortfall | None:
        """None if there is no spread to go by."""
        if statistic.size < FEWEST or not math.isfinite(statistic.mcse):
            return None
        drops = np.sort(np.mean(statistic.influence) - np.asarray(statistic.influence))
        if not drops[0] < 0 < drops[-1]:
            return None
        unseen = self._unseen(drops, max(statistic.skewed[0], _skewed(statistic)[0]))
        if math.isinf(unseen):
            return _Shortfall(math.inf, 1.0, 1.0)
        return _Shortfall.of(np.append(drops, unseen), statistic.floor)

    def p_positive(self, statistic: Statistic) -> float:
        """The p-value of the evidence that the true value is above 0; exact only up to `alpha`."""
        statistic = self._floored(statistic)
        p_value = statistic.p_above(0, hall=False)
        if p_value > self.alpha or not (shortfall := self._shortfall(statistic)):
            return p_value
        z = shortfall.z(statistic.value - statistic.slack[0])
        return max(p_value, float(stdtr(statistic.size - 1, -z)))

    def _lowest(self, statistic: Statistic) -> float:
        statistic = self._floored(statistic)
        t = float(stdtrit(max(statistic.size - 1, 1), 1 - self.alpha))
        distance = t * statistic.mcse
        if shortfall := self._shortfall(statistic):
            distance = max(distance, shortfall.distance(t))
        return statistic.value - statistic.slack[0] - distance

    def interval(self, statistic: Statistic) -> tuple[float, float]:
        """The values that neither one-sided test rejects. A heavy tail leaves its end infinite."""
        return self._lowest(statistic), -self._lowest(-statistic)

    def error(self, statistic: Statistic) -> float:
        """The standard error that would give Student's test the same lower bound."""
        t = float(stdtrit(statistic.size - 1, 1 - self.alpha))
        return (statistic.value - self._lowest(statistic)) / t if t > 0 else statistic.mcse
