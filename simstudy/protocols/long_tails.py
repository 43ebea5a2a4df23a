"""Signs that rare rows make much of a squared error, and what an interval does about them.

A sample that lacks those rows looks both good and certain, and nothing in it bounds their cost. Its
errors look harmless, but its target or a feature is still skewed. The constants were set on the
cases of benchmarks/levels.py.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Bools, Floats, ratio, weighted_mean
from simstudy.metrics.base import Metric
from simstudy.metrics.regression import Squared
from simstudy.protocols.base import Interval
from simstudy.protocols.influence import tested_rows
from simstudy.protocols.predictions import Predictions

_TARGET_TAIL = 0.75
_FEATURE_TAIL = 3.0
_KURTOSIS = 1.5  # times the root of the number of rows
_LEAST_EFFECT = 0.2  # of a feature's standard deviation on the predictions, in errors' ones
_FEWEST_VALUES = 10  # a feature with fewer is a code or a small count
_OUTLIER = 3.0  # times the ninth decile of the absolute errors


class LongTails(NamedTuple):
    """Where each of R samples has a long tail."""

    target: Bools
    errors: Bools
    feature: Bools


def _standardised(values: Floats, weight: Floats) -> Floats:
    """Over the last axis. Values that are all equal give NaN."""
    centred = values - weighted_mean(values, weight)[..., None]
    centred = ratio(centred, np.abs(centred).max(-1, keepdims=True))
    return ratio(centred, np.sqrt(weighted_mean(centred**2, weight))[..., None])


def _tail_length(values: Floats) -> Floats:
    """The skewness times the coefficient of variation, measured from the end without the tail.

    It is 2 for an exponential law. More rows show more of a tail, so they count it as shorter.
    """
    n = values.shape[-1]
    z = _standardised(values, np.ones(n))
    skewness = (z * z * z).mean(-1)
    return ratio(skewness, -np.where(skewness > 0, z.min(-1), z.max(-1))) / max(n / 100, 1) ** 0.25


def _wild_feature(tested: Predictions, predicted: Floats, errors: Floats, weight: Floats) -> Bools:
    """Whether the predictions (R, S t) follow a feature that has a long tail."""
    found, rows = np.zeros(len(errors), bool), tested_rows(tested)
    scale = np.sqrt(weighted_mean(errors**2, weight))
    for column in np.moveaxis(tested.sample.x, -1, 0):
        if np.isnan(column).any():
            column = np.where(np.isnan(column), np.fmin.reduce(column, -1, keepdims=True), column)
        long = _tail_length(column) > _FEATURE_TAIL
        if long.any():
            long &= np.count_nonzero(np.diff(np.sort(column)), axis=-1) >= _FEWEST_VALUES
            z = _standardised(np.take_along_axis(column, rows, 1), weight)
            found |= long & (np.abs(weighted_mean(z * predicted, weight)) > _LEAST_EFFECT * scale)
    return found


def long_tails(tested: Predictions) -> LongTails:
    """Of one learner's predictions of a number."""
    pool, sample = tested.flat(), tested.sample
    predicted, weight = pool.outputs["prediction"][:, 0, 0], pool.weight[:, 0, 0]
    errors = pool.y[:, 0, 0] - predicted
    kurtosis = weighted_mean(np.square(np.square(_standardised(errors, weight))), weight)
    return LongTails(
        _tail_length(sample.y) > _TARGET_TAIL,
        kurtosis > _KURTOSIS * sample.n**0.5,
        _wild_feature(tested, predicted, errors, weight),
    )


def rests_on_rare_rows(metric: Metric) -> bool:
    """Whether a long tail leaves it without a limit: the squared error, its root, and R²."""
    return isinstance(metric, Squared)


def _without_outliers(tested: Predictions) -> Predictions:
    errors = np.abs(tested.y - tested.outputs["prediction"])
    counted = np.broadcast_to(tested.weight > 0, errors.shape).reshape(len(errors), -1)
    ordered = np.sort(np.where(counted, errors.reshape(counted.shape), np.inf))
    decile = np.take_along_axis(ordered, (counted.sum(1, keepdims=True) - 1) * 9 // 10, 1)
    return replace(tested, weight=tested.weight * (errors <= _OUTLIER * decile[..., None, None]))


def allowing_for_long_tails(
    interval: Callable[[Predictions], Interval], tested: Predictions, metric: Metric
) -> Interval:
    """The `interval` of these predictions, widened for the samples that have a long tail.

    A squared error's limit on the bad side is left open. A sample can as well hold more than its
    share of outliers, so the limit on the good side is at least as far out as it is without them.
    """
    low, high = interval(tested)
    if tested.paired or tested.sample.classes:
        return low, high
    tails = long_tails(tested)
    squared = rests_on_rare_rows(metric)
    long = (np.any(tails, 0) if squared else tails.errors) & ~np.isnan(low)
    if not long.any():
        return low, high
    least, most = interval(_without_outliers(tested))
    if metric.higher_is_better:
        least, most = -np.inf if squared else low, np.fmax(high, most)
    else:
        least, most = np.fmin(low, least), np.inf if squared else high
    return np.where(long, least, low), np.where(long, most, high)
