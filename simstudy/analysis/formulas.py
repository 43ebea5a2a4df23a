"""The measures that take more than a line to compute."""

import math

import numpy as np

from simstudy.analysis.replicates import Replicates
from simstudy.analysis.statistic import Statistic
from simstudy.core.arrays import Floats


def squared_deviations(values: Floats) -> Floats:
    return (values - Statistic.mean(values).value) ** 2


def corrected_squared_error(series: Replicates) -> Floats:
    truth_noise = series["truth_se"] ** 2 if series.against == "returned" else 0.0
    return series.squared_error - truth_noise


def absolute_error(series: Replicates) -> Floats:
    if series.against != "average":
        return np.abs(series.error)
    slope = Statistic.mean(np.sign(series.error)).value  # carries the target's own error
    return np.abs(series.error) - slope * series.target_influence


def correlation(series: Replicates) -> Statistic:
    a, b = (v - Statistic.mean(v).value for v in (series["estimate"], series.target))
    if len(a) < 3 or np.ptp(b) <= 1e-12 * np.abs(series.target).max():
        return Statistic(math.nan, a)
    return Statistic.mean(a * b) / (Statistic.mean(a * a) * Statistic.mean(b * b)) ** 0.5


def median_error(series: Replicates) -> Statistic:
    median = series.quantile(series.error, 0.5)
    if series.against != "average":
        return median
    return median - Statistic(0.0, series.target_influence)  # the target's own error


def rejections(series: Replicates) -> Floats:
    """A replicate without a p-value rejects nothing."""
    p_value = series["p_value"]
    # A user's Monte Carlo test, with 99 or 999 resamples, has its exact level only with equality.
    rejects = (np.less_equal if series.any_estimand else np.less)(p_value, series.nominal_level)
    return p_value if np.isnan(p_value).all() else rejects.astype(float)


def model_se(series: Replicates) -> Statistic:
    return Statistic.mean(series["se"] ** 2) ** 0.5


def model_se_relative_error(series: Replicates) -> Statistic:
    return model_se(series) / Statistic.variance(series.error) ** 0.5 - Statistic(1.0)


def covers_without_bias(series: Replicates) -> Floats:
    bias = Statistic.mean(series.error).value
    return series.share(lambda low, truth, high: (low <= truth + bias) & (truth + bias <= high))


def correct_choices(series: Replicates) -> Floats:
    """Of two truly equal models either is right, and equal estimates toss a coin."""
    if not series.compares:
        return np.where(np.isnan(series["regret"]), np.nan, series["regret"] <= 0)
    rounding = 1e-12 * np.abs(series["truth_versus"])
    estimated, true = (
        np.sign(gap) * (np.abs(gap) > rounding) for gap in (series["estimate"], series.target)
    )
    return np.where(true == 0, 1.0, (1 + estimated * true) / 2)
