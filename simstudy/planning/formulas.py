"""Riley's formulas for the rows that a regression model needs, and the strength of a signal."""

import math
from bisect import bisect_left

import numpy as np
from scipy.special import expit, ndtri, xlogy

from simstudy.metrics.laws import normal_density

_SHRINKAGE = 0.9
_OPTIMISM = 0.05
_Z = np.linspace(-8, 8, 3201)
_MASS = normal_density(_Z) / normal_density(_Z).sum()
"""A standard normal distribution, as the masses at the points `_Z`."""


def _by_shrinkage(parameters: int, r2: float, greatest_r2: float) -> tuple[int, int]:
    """The rows for a shrinkage of 0.9, and for an optimism of 0.05 in Nagelkerke's R-squared."""
    first, second = (
        math.ceil(parameters / ((shrinkage - 1) * math.log1p(-r2 / shrinkage)))
        for shrinkage in (_SHRINKAGE, r2 / (r2 + _OPTIMISM * greatest_r2))
    )
    return first, second


def riley_binary(parameters: int, prevalence: float, r2: float) -> tuple[int, ...]:
    """The rows that each criterion asks for, given the Cox-Snell R-squared."""
    greatest = 1 - (prevalence**prevalence * (1 - prevalence) ** (1 - prevalence)) ** 2
    overall_risk = math.ceil((1.96 / 0.05) ** 2 * prevalence * (1 - prevalence))
    return *_by_shrinkage(parameters, r2, greatest), overall_risk


def riley_numeric(parameters: int, r2: float) -> tuple[int, ...]:
    """The rows that each criterion asks for, given the adjusted R-squared."""

    def shrinkage(n: int) -> float:
        apparent = (r2 * (n - parameters - 1) + parameters) / (n - 1)
        return 1 + (parameters - 2) / (n * math.log1p(-apparent))

    # Just above `parameters` rows the apparent R-squared is nearly 1, and the criterion is void.
    least = bisect_left(range(10**12), _SHRINKAGE, 2 * parameters + 2, key=shrinkage)
    optimism = math.ceil(round(1 + parameters * (1 - r2) / _OPTIMISM, 9))
    return least, optimism, 234 + parameters


def riley_survival(parameters: int, events: float, r2: float) -> tuple[int, ...]:
    """The rows that each criterion asks for, given the Cox-Snell R-squared and events per row."""
    return _by_shrinkage(parameters, r2, 1 - math.exp(2 * (events * math.log(events) - events)))


def cox_snell_of_auc(auc: float, prevalence: float) -> float:
    """If the score is normal in each class, with equal variances."""
    apart = math.sqrt(2) * ndtri(auc)
    prior_odds = math.log(prevalence / (1 - prevalence))
    # A row's log-odds of its own class are normal, with mean apart^2 / 2 about the prior's.
    loss = sum(
        share * (_MASS @ np.logaddexp(0, -(sign * prior_odds + apart**2 / 2 + apart * _Z)))
        for share, sign in ((prevalence, 1), (1 - prevalence, -1))
    )
    entropy = -xlogy(prevalence, prevalence) - xlogy(1 - prevalence, 1 - prevalence)
    return float(1 - np.exp(2 * (loss - entropy)))


def cox_snell_of_concordance(concordance: float, events: float) -> float:
    """If the log hazard is normal with an SD of s, each event adds about ln(1 + s^2) to the
    likelihood ratio statistic."""
    from scipy.optimize import brentq

    signal = brentq(lambda at: concordance_of_signal(at) - concordance, 0, 1e4)
    return float(1 - (1 + signal**2) ** -events)


def auc_of_signal(signal: float, intercept: float) -> float:
    """Of the true log-odds, if they are normal with this SD and mean."""
    positive = _MASS * expit(intercept + signal * _Z)
    negative = _MASS - positive
    return float(positive @ (negative.cumsum() - negative / 2) / (positive.sum() * negative.sum()))


def concordance_of_signal(signal: float) -> float:
    """Without censoring, if hazards are proportional and their logarithm is normal with this SD."""
    return float(_MASS @ expit(math.sqrt(2) * signal * np.abs(_Z)))


def riley(parameters: int, measure: str, best: float, events: float) -> int | None:
    """For a model whose `measure` is at `best`, with so many `events` for each row.

    None where there is no formula, or the signal is beyond its range.
    """
    if measure == "r2" and 0.001 < best < 1:
        return max(riley_numeric(parameters, best))
    if not (0.501 < best < 0.999 and events > 0):
        return None
    if measure == "harrell_c" and (r2 := cox_snell_of_concordance(best, events)) < _SHRINKAGE:
        return max(riley_survival(parameters, events, r2))
    if measure == "auc" and events < 1:
        return max(riley_binary(parameters, events, cox_snell_of_auc(best, events)))
    return None
