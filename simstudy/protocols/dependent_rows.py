"""Intervals for rows that depend on each other through their time or their place.

Their effective sample size is small, so they get the `calibrated` limits of so many groups.
The constants were set on the cases of benchmarks/levels.py.
"""

from dataclasses import replace

import numpy as np

from simstudy.core.arrays import Floats, Ints, dot, ratio
from simstudy.data.places import squared_distances
from simstudy.metrics.base import Metric
from simstudy.protocols.calibrated import limits, loss_exponent, student_factor, usual_centre
from simstudy.protocols.influence import (
    Spread,
    effective_number,
    influence_of,
    intraclass_correlation,
    prediction_errors,
    sums_by,
)
from simstudy.protocols.long_tails import allowing_for_long_tails
from simstudy.protocols.outcome import Estimate, Interval
from simstudy.protocols.predictions import Predictions
from simstudy.protocols.standard_errors import (
    StandardError,
    corrected_error,
    serial_error,
    time_steps,
    usual_cosines,
)
from simstudy.targets.risk_sets import share

_FEWEST_COSINES = 4
_TIMES_PER_COSINE = 2
_PLACES_FOR_CORRELATION = 128
_NEAR_PAIRS = 0.1
_PERIODS = 5
_UNSEEN_PERIOD = 4  # in mean losses, for errors that persist throughout
_OF_LABELS = 4  # by which labels understate the correlation of what lies behind them
_OF_SCORES = 1.3  # R² and AUC vary little from row to row, so the models' own variation shows


def _effective_times(series: Floats, times: Ints) -> Floats:
    """The effective sample size of a series (R, T) of mean 0, as a first-order autoregression."""
    scaled = series * ratio(1.0, np.abs(series).max(1, keepdims=True))
    lagged = np.nan_to_num(ratio(dot(scaled[:, 1:], scaled[:, :-1]), dot(scaled, scaled)))
    lagged = np.clip(lagged + (1 + 3 * lagged) / times, 0, 1)  # Kendall's correction of its bias
    return np.maximum(times * (1 - lagged) / (1 + lagged), 1)


def _cosine_error(series: Floats, times: Ints, effective: Floats) -> StandardError:
    """Of the sum of a series (R, T) of mean 0, from its slowest cosines."""
    df = np.minimum(usual_cosines(times), np.floor(effective / _TIMES_PER_COSINE))
    df = np.clip(np.maximum(df, _FEWEST_COSINES), 1, np.maximum(times - 1, 1))
    scale = np.maximum(np.abs(series).max(1), np.finfo(float).tiny)
    distinct = times[:1] if (times == times[0]).all() else times
    place, variance = (np.arange(series.shape[1]) + 0.5) / distinct[:, None], np.zeros(len(series))
    for j in range(1, int(df.max()) + 1):
        variance += (j <= df) * 2 * np.square(dot(series, np.cos(np.pi * j * place)) / scale) / df
    return StandardError(np.where(times > 1, scale * np.sqrt(variance), np.nan), df)


def long_run_error(tested: Predictions, metric: Metric, aggregate: str = "auto") -> StandardError:
    """Of the pooled score, from the influence of each time, or else by a jackknife."""
    influence = influence_of(tested.flat(), metric)
    if influence is None:
        return serial_error(tested, metric, aggregate)
    step = time_steps(tested)
    times = step.max(1) + 1
    series = sums_by(influence, step, int(times.max()))
    error = _cosine_error(series, times, _effective_times(series, times))
    score = metric.higher_is_better and not metric.per_row
    return error._replace(value=error.value * _OF_SCORES) if score else error


def _spread(tested: Predictions, metric: Metric, error: StandardError, confidence: float) -> Spread:
    pool, zero = tested.flat(), np.zeros(len(error.value))
    trials = metric.trials(pool.y, pool.outputs[metric.needs], pool.weight)[:, 0, 0]
    rows = zero + effective_number(trials)
    widened = error.value * student_factor(error.df, confidence)
    return Spread(widened, zero + error.df, rows, zero, zero, zero, zero)


def _unseen_period(tested: Predictions, metric: Metric, step: Ints, period: Ints) -> Floats:
    """By what share one more bad period would raise the loss, if the errors persist.

    Long memory shows in the errors that a fifth of the times share, and a slow drift in the
    correlation of neighbouring times.
    """
    pool, times = tested.flat(), step.max(1) + 1
    errors, weight = prediction_errors(pool, metric), pool.weight[:, 0, 0]
    by_period = intraclass_correlation(errors, weight, period) / (np.minimum(times, _PERIODS) + 1)
    total, mass = (sums_by(term, step, int(times.max())) for term in (errors * weight, weight))
    means = share(total, mass)
    common = np.nan_to_num(ratio(dot(means, total), dot(errors * weight, errors)))
    by_time = np.sqrt(common) * (1 / (_effective_times(means, times) + 1) - 1 / (times + 1))
    by_period *= _OF_LABELS if tested.sample.classes else 1
    return _UNSEEN_PERIOD * loss_exponent(metric) * np.maximum(by_period, by_time)


def in_time(
    aggregate: str, tested: Predictions, metric: Metric, estimate: Estimate, confidence: float
) -> Interval:
    """The `serial` interval."""
    value, step = estimate.value, time_steps(tested)
    period = step * _PERIODS // (step.max(-1, keepdims=True) + 1)

    def interval(own: Predictions) -> Interval:
        centre = usual_centre(own, metric, value)
        worsening = _unseen_period(own, metric, step, period)
        # The first models learn from few rows. That shows most in a score such as R², and where
        # errors persist, so there the good side also covers the later periods' figure.
        is_later = (period >= _PERIODS // 2).reshape(-1, *own.y.shape[1:])
        later = replace(own, weight=own.weight * is_later)
        gain = later.score(metric, "auto" if metric.pairwise else "pooled")[:, 0] - centre
        gain = (np.fmax if metric.higher_is_better else np.fmin)(gain, 0)
        centres = [centre, centre + gain * np.minimum(2 * worsening, 1)]
        if not metric.per_row:
            centres += [value, centre + gain]
        found = _spread(own, metric, long_run_error(own, metric, aggregate), confidence)
        return limits(own, metric, value, confidence, centres, found._replace(worsening=worsening))

    return allowing_for_long_tails(interval, tested, metric, value)


def near_correlation(tested: Predictions) -> Floats:
    """(R,): the target's correlation, at least 0, over the nearest tenth of the pairs of places."""
    sample = tested.sample
    assert sample.places is not None
    # A fixed shuffle, so that the rows taken follow no pattern in their order.
    some = np.random.default_rng(0).permutation(sample.n)[:_PLACES_FOR_CORRELATION]
    first, second = (some[side] for side in np.triu_indices(len(some), 1))
    found, values = np.empty(sample.replicates), sample.target.as_numbers(sample.y)
    for r, (places, y) in enumerate(zip(sample.places, values, strict=True)):
        distance = squared_distances(places[first], places[second])
        gap = y[first] != y[second] if sample.classes else np.square(y[first] - y[second])
        found[r] = 1 - ratio(gap[distance <= np.quantile(distance, _NEAR_PAIRS)].mean(), gap.mean())
    return np.fmax(found, 0)


def in_space(tested: Predictions, metric: Metric, estimate: Estimate, level: float) -> Interval:
    """The `calibrated` interval of folds that are made of tiles."""
    value = estimate.value

    def interval(own: Predictions) -> Interval:
        found = _spread(own, metric, corrected_error(own, metric), level)
        return limits(own, metric, value, level, [usual_centre(own, metric, value)], found)

    return allowing_for_long_tails(interval, tested, metric, value)
