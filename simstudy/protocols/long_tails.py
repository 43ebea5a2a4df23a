"""Signs that rare rows make much of a squared error, and what an interval does about them.

A sample that lacks those rows looks both good and certain, and nothing in it bounds their cost. Its
errors look harmless, but its target or a feature is still skewed. The constants were set on the
cases of benchmarks/levels.py.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import BUDGET, Bools, Floats, dot, ratio, slices, weighted_mean
from simstudy.metrics.base import Metric
from simstudy.metrics.regression import Squared
from simstudy.protocols.influence import tested_rows
from simstudy.protocols.outcome import Interval
from simstudy.protocols.predictions import Predictions

# The lengths of a tail at which a limit starts to widen, has twice its reach, and is left open.
_OF_TARGET = 0.42, 0.58, 0.95
_OF_FEATURE = 1.8, 2.8, 3.0
_OF_BOTH_SIDES = 1.1, 1.5
_KURTOSIS = 1.5  # times the root of the number of rows, at which a few errors leave it open
_MOST_WIDENING = 4
_LEAST_EFFECT = 0.2  # of a feature's standard deviation on the predictions, in errors' ones
_FEWEST_VALUES = 10  # a feature with fewer is a code or a small count
_OUTLIER = 3.0  # times the ninth decile of the absolute errors


class LongTails(NamedTuple):
    """Which of R samples have a tail that leaves a limit open, and how far a shorter moves it."""

    target: Bools
    errors: Bools
    feature: Bools
    widening: Floats  # as a share of the limit's distance from the estimate


def _standardised(values: Floats, weight: Floats) -> Floats:
    """Over the last axis. Values that are all equal give NaN."""
    centred = values - weighted_mean(values, weight)[..., None]
    centred = ratio(centred, np.abs(centred).max(-1, keepdims=True))
    return ratio(centred, np.sqrt(weighted_mean(centred**2, weight))[..., None])


def _discount(n: int, rows: int) -> float:
    """Beyond so many `rows`, a sample shows so much of a tail that it counts as shorter."""
    return max(n / rows, 1) ** 0.25


def _tail_length(values: Floats) -> Floats:
    """The skewness times the coefficient of variation, measured from the end without the tail.

    It is 0 for a symmetric law, and 2 for an exponential one.
    """
    centred = values - values.mean(-1, keepdims=True)
    least, most = centred.min(-1), centred.max(-1)
    size = np.maximum(np.maximum(most, -least), np.finfo(float).tiny)
    centred /= size[..., None]  # so that no cube overflows
    squares = centred * centred
    third = ratio(dot(squares, centred), squares.sum(-1)) * size
    return np.nan_to_num(ratio(third, -np.where(third > 0, least, most)))


def _quantile(values: Floats, weight: Floats, share: float) -> Floats:
    """(R, 1): of the values (R, m) that have any weight."""
    counted = weight > 0
    at = ((counted.sum(1, keepdims=True) - 1) * share).astype(int)
    ordered = np.sort(values if counted.all() else np.where(counted, values, np.inf))
    return np.take_along_axis(ordered, at, 1)


def _both_sides(errors: Floats, weight: Floats) -> Floats:
    """The third moment of the errors' shorter tail, on a robust scale: 0.7 if they are normal."""
    centred = errors - _quantile(errors, weight, 0.5)
    z = ratio(centred, _quantile(np.abs(centred), weight, 0.7))
    cubes = z * z * z
    above, below = (weighted_mean(side(cubes, 0), weight) for side in (np.maximum, np.minimum))
    return np.nan_to_num(np.minimum(above, -below))


def _of_features(tested: Predictions, predicted: Floats, errors: Floats, weight: Floats) -> Floats:
    """The longest tail of any feature that the predictions (R, S t) follow; 0 for short ones."""
    x, longest, rows = tested.sample.x, np.zeros(len(errors)), tested_rows(tested)
    weight = np.broadcast_to(weight, errors.shape)
    for some in slices(x.shape[-1], max(BUDGET // errors.size, 1)):
        columns = np.ascontiguousarray(x[..., some].swapaxes(1, 2), float)
        if np.isnan(means := np.einsum("rjn->rj", columns) / tested.sample.n).any():
            means = weighted_mean(np.nan_to_num(columns), ~np.isnan(columns) * 1.0)
            columns = np.where(np.isnan(columns), means[..., None], columns)
        # A tail is at most as long as the ratio of the two sides' ranges, which rules out most.
        ranges = np.sort([columns.max(-1) - means, means - columns.min(-1)], 0)
        r, j = np.nonzero(ranges[1] > _OF_FEATURE[0] * ranges[0])
        lengths = _tail_length(columns[r, j]) / _discount(tested.sample.n, 200)
        long = lengths > _OF_FEATURE[0]
        r, j, lengths = r[long], j[long], lengths[long]
        varied = np.count_nonzero(np.diff(np.sort(columns[r, j])), axis=-1) >= _FEWEST_VALUES
        z = _standardised(np.take_along_axis(columns[r, j], rows[r], 1), weight[r])
        effect = np.abs(weighted_mean(z * predicted[r], weight[r]))
        followed = effect > _LEAST_EFFECT * np.sqrt(weighted_mean(errors[r] ** 2, weight[r]))
        np.maximum.at(longest, r, lengths * (varied & followed))
    return longest


def long_tails(tested: Predictions) -> LongTails:
    """Of one learner's predictions of a number."""
    pool, n = tested.flat(), tested.sample.n
    predicted, weight = pool.outputs["prediction"][:, 0, 0], pool.weight[:, 0, 0]
    errors = pool.y[:, 0, 0] - predicted
    target = _tail_length(tested.sample.y) / _discount(n, 1000)
    feature = _of_features(tested, predicted, errors, weight)
    both = _both_sides(errors, weight) / _discount(n, 1000)
    lengths = (target, _OF_TARGET), (feature, _OF_FEATURE), (both, _OF_BOTH_SIDES)
    widening = [(length - at[0]) / (at[1] - at[0]) for length, at in lengths]
    kurtosis = weighted_mean(np.square(np.square(_standardised(errors, weight))), weight)
    return LongTails(
        target > _OF_TARGET[2],
        kurtosis > _KURTOSIS * n**0.5,
        feature > _OF_FEATURE[2],
        np.clip(np.max(widening, 0), 0, _MOST_WIDENING),
    )


def rests_on_rare_rows(metric: Metric) -> bool:
    """Whether a long tail leaves it without a limit: the squared error, its root, and R²."""
    return isinstance(metric, Squared)


def _without_outliers(tested: Predictions) -> Predictions:
    errors = np.abs(tested.y - tested.outputs["prediction"])
    decile = _quantile(errors.reshape(len(errors), -1), tested.flat().weight[:, 0, 0], 0.9)
    return replace(tested, weight=tested.weight * (errors <= _OUTLIER * decile[..., None, None]))


def allowing_for_long_tails(
    interval: Callable[[Predictions], Interval], tested: Predictions, metric: Metric, value: Floats
) -> Interval:
    """The `interval` of these predictions about `value`, widened where they have a long tail.

    A squared error's limit on the bad side moves out, or is left open. A sample can as well hold
    more than its share of outliers, so the other limit is at least as far out as without them.
    """
    low, high = interval(tested)
    if tested.paired or not tested.sample.target.is_number:
        return low, high
    tails, squared = long_tails(tested), rests_on_rare_rows(metric)
    long = (tails.target | tails.errors | tails.feature) if squared else tails.errors
    long = long & ~np.isnan(low)
    good, bad, sign = (high, low, -1) if metric.higher_is_better else (low, high, 1)
    if long.any():
        trimmed = interval(_without_outliers(tested))[metric.higher_is_better]
        good = np.where(long & (sign * trimmed < sign * good), trimmed, good)
    if squared:
        # A limit that few groups or times have already moved far out is not multiplied again.
        loss = np.abs(value - metric.limits(tested.sample.target)[metric.higher_is_better])
        reach = np.minimum(np.abs(bad - value), loss)
        bad = np.where(long, sign * np.inf, bad + sign * tails.widening * reach)
    return (bad, good) if metric.higher_is_better else (good, bad)
