"""The measures of one protocol and metric in one cell, and when they are precise enough."""

import math
from typing import Self

import numpy as np

from simstudy.analysis.measures import averaged, measure
from simstudy.analysis.replicates import Replicates
from simstudy.analysis.statistic import HEAVY, Statistic, pareto_k

FIRST_LOOK = 128
"""Under `precision`, a protocol may stop after this many replicates, or twice that, and so on."""


class Series(Replicates):
    """Replicates, with their measures by name."""

    def used_by(self, name: str) -> Self:
        """The replicates that a measure is taken of, unless `within` has already chosen some."""
        needs = measure(name).needs
        return self.within(needs.met(self)) if needs and self.only is None else self

    def lacking(self, name: str) -> int:
        """How many of the replicates that ran are left out of a measure."""
        return self.ran - int(np.count_nonzero(self.used_by(name).ok))

    def measure(self, name: str) -> Statistic:
        return measure(name).of(self.used_by(name))

    def tail(self, name: str) -> float:
        """Pareto k of what this measure averages; NaN if that is bounded or not a mean."""
        if (own := self.used_by(name)).exponent:
            return own.rescaled.tail(name)
        if name == "median_error" and self.against == "average":
            name = "mean_truth"
        if name == "correlation" and not self.bounded:
            of_truth = pareto_k((self.target - Statistic.mean(self.target).value) ** 2)
            return float(np.fmax(self.tail("variance"), of_truth))
        entry = averaged(name)
        terms = entry.tail_of or entry.mean_of
        if (self.bounded and not entry.own_scale) or not (terms and measure(name).is_moment):
            return math.nan
        return pareto_k(terms(own))

    def value_and_mcse(self, name: str) -> tuple[float, float]:
        """Right wherever a float can hold them, although their squares may not fit in one."""
        own = self.used_by(name)
        statistic, exponent = own.rescaled.measure(name), own.exponent * measure(name).degree
        value, mcse = np.ldexp([statistic.value, statistic.mcse], exponent)
        return float(value), float(mcse)


def looks(cap: int) -> list[int]:
    """The replicate counts at which `precision` is checked."""
    return [*(n for j in range(cap.bit_length()) if (n := FIRST_LOOK << j) < cap), cap]


def spent(alpha: float, replicates: int) -> float:
    """The error rate of the look that has this many replicates; all looks add up to `alpha`."""
    look = len(looks(replicates))
    return alpha / (look * (look + 1))


def precise(series: Series, precision: float) -> bool:
    """Whether the bias (or the mean truth, if alone) has reached this MCSE, and believably so."""
    name, column = ("mean_truth", "truth") if series.only_truth else ("bias", "estimate")
    if np.count_nonzero(series.ok) < FIRST_LOOK // 2 or series.tail(name) > HEAVY:
        return False
    # A constant estimate has an MCSE of 0, although a rare event may yet change it.
    _, mcse = series.value_and_mcse(name)
    return bool(np.ptp(series[column]) > 0 and 0 < mcse <= precision)
