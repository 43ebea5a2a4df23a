"""A Monte Carlo estimate together with its error, closed under arithmetic."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtr

from simstudy.core.arrays import Floats

HEAVY = 0.7
"""A Pareto k above which a mean, if it exists at all, is not to be trusted."""
NO_MEAN = 1.0
"""The Pareto k from which a distribution has no mean."""


def tail_size(replicates: int) -> int:
    """How many of the largest values count as the tail."""
    return int(min(replicates / 5, 3 * math.sqrt(replicates)))


def regularised_shape(shape: float, size: int) -> float:
    """As in Pareto smoothing (Vehtari et al.), with a prior of ten observations at 0.5."""
    return (size * shape + 5) / (size + 10)


def pareto_k(values: Floats) -> float:
    """The shape of the tail of |values - median|. It is NaN for fewer than 50 values."""
    size = tail_size(len(values))
    if size < 10:
        return math.nan
    ordered = np.sort(values)
    ends = np.concatenate([ordered[: size + 1], ordered[-size - 1 :]])
    tail = np.sort(np.abs(ends - ordered[len(ordered) // 2]))[-size - 1 :]
    return regularised_shape(pareto_shape(tail), size)


def pareto_shape(tail: Floats) -> float:
    """Zhang and Stephens's (2009) estimate, from a threshold and the values above it, in order."""
    excess, size = tail[1:] - tail[0], len(tail) - 1
    quartile = excess[int(size / 4 + 0.5) - 1]
    if not quartile > 1e-9 * abs(tail[0]):  # ties: a few discrete values, not a tail
        return math.nan
    points = 30 + int(math.sqrt(size))
    theta = 1 / excess[-1] + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-theta[:, None] * excess).mean(1)
    likelihood = size * (np.log(-theta / shapes) - shapes - 1)
    weight = np.exp(likelihood - np.nanmax(likelihood))
    return float(np.log1p(-np.nansum(theta * weight) / np.nansum(weight) * excess).mean())


@dataclass(frozen=True)
class Statistic:
    """`value` is, to first order, the true value plus the mean of `influence` over replicates.

    Arithmetic carries the influence along, so a difference of two protocols' figures gets its
    paired error, and any smooth function its delta-method error. `floor` is variance that the
    first order misses. `slack` is how far down and up the value could be out besides, by jumps.
    `skewed` says, from 0 to 1, how plainly any of its terms is skewed downwards and upwards.
    """

    value: float
    influence: Floats | float = 0.0
    floor: float = 0.0
    slack: tuple[float, float] = (0.0, 0.0)
    skewed: tuple[float, float] = (0.0, 0.0)

    @classmethod
    def mean(cls, values: Floats) -> Self:
        value = float(values.sum() / len(values)) if len(values) else math.nan
        return cls(value, values - value)

    @classmethod
    def variance(cls, values: Floats) -> "Statistic":
        size = len(values)
        if size < 2:
            return cls(math.nan, values)
        variance = cls.mean((values - values.mean()) ** 2) * cls(size / (size - 1))
        return replace(variance, floor=2 * variance.value * variance.value / (size * (size - 1)))

    @classmethod
    def quantile(cls, values: Floats, level: float, *, cautious: bool = False) -> Self:
        """The error is Woodruff's: the binomial error of the level, read off the quantiles.

        If `cautious`, it is read on the side where they lie further apart.
        """
        if len(values) < 2:
            return cls(float(values[0]) if len(values) else math.nan, values)
        reach = min(2 * math.sqrt(level * (1 - level) / len(values)), level, 1 - level)
        low, value, high = quantiles(values, [level - reach, level, level + reach])
        below = (values <= value).astype(float)
        span = 2 * max(high - value, value - low) if cautious else high - low
        return cls(float(value), (below.mean() - below) * span / (2 * reach))

    @classmethod
    def lumpy_quantile(cls, values: Floats, level: float) -> Self:
        """As `quantile`, unless a gap lies nearby. Order statistics then bound it instead."""
        smooth = cls.quantile(values, level, cautious=True)
        ordered, middle = np.sort(values), level * len(values)

        def within(reach: float) -> Floats:
            return ordered[max(int(middle - reach) - 1, 0) : math.ceil(middle + reach) + 1]

        reach = 4 * math.sqrt(middle * (1 - level))
        halfway = min(middle, len(values) - middle) / 2 - 1  # beyond it, gaps are those of a tail
        gaps = np.diff(within(min(reach, halfway)))
        if not len(gaps):
            return smooth
        # The widest of m gaps between continuous values is about log(m) times their mean.
        wide = gaps.max() > 2 * (1 + math.log(len(gaps))) * gaps.mean()
        if not (wide or gaps.min() < 1e-9 * gaps.max()):
            return smooth
        slack = float(smooth.value - within(reach)[0]), float(within(reach)[-1] - smooth.value)
        return cls(smooth.value, np.zeros(len(values)), slack=slack)

    @property
    def size(self) -> int:
        return len(self.influence) if isinstance(self.influence, np.ndarray) else 0

    @cached_property
    def mcse(self) -> float:
        if not isinstance(self.influence, np.ndarray):
            return 0.0
        if self.size < 2 or math.isnan(self.value):
            return math.nan
        squares = float(np.einsum("i,i->", self.influence, self.influence))
        if not 1e-280 < squares < math.inf:  # the squares have left the range of a float
            norm = float(np.hypot.reduce(self.influence))
            return math.hypot(norm / math.sqrt(self.size * (self.size - 1)), math.sqrt(self.floor))
        return math.sqrt(squares / (self.size * (self.size - 1)) + self.floor)

    def ldexp(self, exponent: int) -> Self:
        """Times 2 to this power, which need not fit in a float."""
        if not exponent:
            return self
        value, down, up = map(float, np.ldexp([self.value, *self.slack], exponent))
        influence, floor = np.ldexp(self.influence, exponent), np.ldexp(self.floor, 2 * exponent)
        return replace(self, value=value, influence=influence, floor=float(floor), slack=(down, up))

    def skew(self) -> float:
        """The skewness of the mean: that of the influence, over the root of its size."""
        u = np.asarray(self.influence)
        if not self.size or not (scale := float(np.abs(u).max())):
            return 0.0
        squares = (u / scale) ** 2
        return float((squares * u).sum() / scale / squares.sum() ** 1.5)

    def p_above(self, bound: float, *, hall: bool = True) -> float:
        """The p-value of the evidence that the true value exceeds `bound`.

        It is Student's, or if that is larger Hall's (1992), which allows for skewness.
        """
        bound += self.slack[0] * (1 + 1e-9)  # rounding must not lift a tie with the bound
        if (error := self.mcse) == 0:
            return float(not self.value > bound)
        if math.isinf(bound) or math.isnan(error):
            return float(bound > 0 or math.isnan(error))
        t = float(np.clip((self.value - bound) / error, -1e6, 1e6))
        skew = self.skew() if hall else 0
        corrected = t + skew * t**2 / 3 + skew**2 * t**3 / 27 + skew / 6
        return float(stdtr(self.size - 1, -min(t, corrected)))

    def _chain(self, value: float, slope: float, other: "Statistic", by: float) -> "Statistic":
        influence = slope * self.influence + by * other.influence
        floor = slope * slope * self.floor + by * by * other.floor
        parts = [(each.slack, by) for each, by in ((self, slope), (other, by)) if any(each.slack)]
        down, up = (sum(abs(by) * s[end ^ bool(by < 0)] for s, by in parts) for end in (0, 1))
        mine = self.skewed if slope >= 0 else self.skewed[::-1]
        theirs = other.skewed if by >= 0 else other.skewed[::-1]
        skewed = max(mine[0], theirs[0]), max(mine[1], theirs[1])
        return Statistic(value, influence, floor, (down, up), skewed)

    def __add__(self, other: "Statistic") -> "Statistic":
        return self._chain(self.value + other.value, 1, other, 1)

    def __sub__(self, other: "Statistic") -> "Statistic":
        return self._chain(self.value - other.value, 1, other, -1)

    def __neg__(self) -> "Statistic":
        return Statistic(
            -self.value, -self.influence, self.floor, self.slack[::-1], self.skewed[::-1]
        )

    def __abs__(self) -> "Statistic":
        return -self if self.value < 0 else self

    def __mul__(self, other: "Statistic") -> "Statistic":
        return self._chain(self.value * other.value, other.value, other, self.value)

    def __truediv__(self, other: "Statistic") -> "Statistic":
        return self * other**-1

    def __pow__(self, exponent: float) -> "Statistic":
        if self.value == 0 and exponent > 0:
            return self * Statistic(float(exponent == 1))
        with np.errstate(all="ignore"):
            value = float(np.float64(self.value) ** exponent) if self.value else math.nan
        return self._chain(value, exponent * value / (self.value or 1), Statistic(0), 0)


def quantiles(values: Floats, levels: list[float]) -> Floats:
    """As numpy.quantile, whose partial sorts are slower than one whole sort."""
    if not len(values):
        return np.full(len(levels), np.nan)
    ordered, position = np.sort(values), np.array(levels) * (len(values) - 1)
    low, high = ordered[np.floor(position).astype(int)], ordered[np.ceil(position).astype(int)]
    return low + (position % 1) * (high - low)


def wilson(share: Floats, trials: Floats, confidence: float) -> tuple[Floats, Floats]:
    """The score interval of a binomial proportion."""
    z2 = ndtri((1 + confidence) / 2) ** 2
    centre = (share * trials + z2 / 2) / (trials + z2)
    half = np.sqrt(z2 * (trials * share * (1 - share) + z2 / 4)) / (trials + z2)
    return np.where(share == 0, 0, centre - half), np.where(share == 1, 1, centre + half)
