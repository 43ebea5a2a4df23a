"""Confidence intervals around an estimate (R,), from one model per split.

A protocol's `interval` names a sequence of methods, of which the first that suits the metric is
used. With paired predictions, each is an interval for the difference between two learners.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri

from simstudy.analysis.statistic import wilson
from simstudy.core.arrays import Floats, dot, ratio, weighted_mean
from simstudy.core.stream import Stream
from simstudy.metrics.base import Metric
from simstudy.protocols.calibrated import calibrated, within_range
from simstudy.protocols.outcome import Estimate, Interval
from simstudy.protocols.predictions import Predictions, effective_weights
from simstudy.protocols.standard_errors import (
    ErrorOf,
    corrected_error,
    delong_variance,
    row_variance,
    split_variance,
)
from simstudy.protocols.validator import Validator

Bounds = Callable[[Predictions, Metric, Estimate, float], Interval]
FurtherScores = Callable[[Validator, Predictions, Stream], Mapping[str, tuple[Floats, ...]]]
"""By metric, the scores that bounds need in `estimate.further_scores`, from further fits."""


class IntervalMethod(NamedTuple):
    """`bounds(tested, metric, estimate, confidence)`, with its sentence in a methods section."""

    bounds: Bounds
    text: str
    suits: Callable[[Metric, bool], bool] = lambda metric, paired: True
    independent_rows: bool = False  # it takes the rows as independent, even within a group
    further: FurtherScores | None = None


def normal(value: Floats, error: Floats, confidence: float) -> Interval:
    half = ndtri((1 + confidence) / 2) * error
    return value - half, value + half


def agresti_min(gap: Floats, discordant: Floats, rows: Floats, confidence: float) -> Interval:
    """For a difference of paired shares: Wald's, after adding half a row to each of four cells."""
    centre = gap * rows / (rows + 2)
    variance = ((discordant * rows + 1) / (rows + 2) - centre**2) / (rows + 2)
    return normal(centre, np.sqrt(variance), confidence)


def _design_effect(losses: Floats, weight: Floats) -> Floats:
    """How much more a weighted mean varies than Kish's size says, if heavy rows err more."""
    squares = np.square(losses - weighted_mean(losses, weight)[..., None])
    return np.fmax(ratio(dot(squares, weight**2), dot(squares, weight)), 1)


def _by_repeat(tested: Predictions) -> Predictions:
    """All test rows of each repeat as one split of a replicate of its own."""
    repeats = tested.splits.repeats
    rows = tested.regroup(len(tested.splits) // repeats) if repeats > 1 else tested
    return rows.flat().effective()


def _over_repeats(rows: Predictions, values: Floats) -> Floats:
    return np.broadcast_to(values, rows.failed.shape).reshape(-1, rows.splits.repeats).mean(1)


def _of_mean(tested: Predictions, metric: Metric, estimate: Estimate, level: float) -> Interval:
    rows = _by_repeat(tested)
    variance = _over_repeats(rows, row_variance(rows.losses(metric), rows.weight))
    return normal(
        estimate.value, np.sqrt(variance / _over_repeats(rows, rows.weight.sum(-1))), level
    )


def _of_share(tested: Predictions, metric: Metric, estimate: Estimate, level: float) -> Interval:
    rows = _by_repeat(tested)
    size = _over_repeats(rows, rows.weight.sum(-1))
    if tested.sample.weights is not None:
        size = size / _over_repeats(rows, _design_effect(rows.losses(metric), rows.weight))
    if not tested.paired:
        return wilson(estimate.value, size, level)
    discordant = _over_repeats(rows, weighted_mean(np.abs(rows.losses(metric)), rows.weight))
    return agresti_min(estimate.value, discordant, size, level)


def _of_pairs(tested: Predictions, metric: Metric, estimate: Estimate, level: float) -> Interval:
    rows, value = _by_repeat(tested), estimate.value
    error = np.sqrt(_over_repeats(rows, delong_variance(rows, metric)))
    if tested.paired:
        return normal(value, error, level)
    low, high = normal(logit(value), ratio(error, value * (1 - value)), level)
    # A perfect ranking has no estimated variance. The smaller class then gives the trials.
    fewer = effective_weights(metric.trials(rows.y, rows.outputs[metric.needs], rows.weight))
    trials = _over_repeats(rows, np.nan_to_num(fewer.sum(-1)))
    floor, ceiling = wilson(value, trials, level)
    usable = (error > 0) & (value > 0) & (value < 1)
    return np.where(usable, expit(low), floor), np.where(usable, expit(high), ceiling)


def _of_folds(tested: Predictions, metric: Metric, estimate: Estimate, level: float) -> Interval:
    variance, folds = split_variance(tested, metric)
    return normal(estimate.value, np.sqrt(ratio(variance * tested.splits.repeats, folds)), level)


_of_rows = partial(IntervalMethod, independent_rows=True)
NAIVE = (
    _of_rows(
        _of_pairs,
        "The interval is DeLong's [@delong1988].",
        lambda metric, paired: metric.pairwise and paired,
    ),
    _of_rows(
        _of_pairs,
        "The interval is DeLong's [@delong1988], on the logit scale.",
        lambda metric, paired: metric.pairwise,
    ),
    _of_rows(
        _of_mean,
        "The interval is the normal one that takes the rows' losses as independent.",
        lambda metric, paired: metric.per_row,
    ),
)
WILSON = (
    _of_rows(
        _of_share,
        "The interval is Agresti and Min's, for a difference of paired shares.",
        lambda metric, paired: metric.binomial and paired,
    ),
    _of_rows(
        _of_share, "The interval is Wilson's [@wilson1927].", lambda metric, _: metric.binomial
    ),
    *NAIVE,
)
CORRECTED_TEXT = "The interval is the corrected resampled $t$ interval [@nadeau2003]"


def _corrected(tested: Predictions, metric: Metric, estimate: Estimate, level: float) -> Interval:
    return corrected_error(tested, metric).interval(estimate.value, level)


def _hull(
    other: Bounds | None, tested: Predictions, metric: Metric, estimate: Estimate, level: float
) -> Interval:
    """The corrected t interval has no width if the folds agree, so it is joined with another."""
    low, high = _corrected(tested, metric, estimate, level)
    if other:
        floor, ceiling = other(tested, metric, estimate, level)
        low, high = np.fmin(low, floor), np.fmax(high, ceiling)
    return within_range((low, high), tested, metric) if metric.bounded else (low, high)


_CAUTIOUS = (
    *(
        IntervalMethod(
            partial(_hull, one.bounds),
            f"{CORRECTED_TEXT}, widened to hold {one.text.removeprefix('The interval is ')}",
            one.suits,
        )
        for one in WILSON
    ),
    IntervalMethod(partial(_hull, None), f"{CORRECTED_TEXT}."),
)
CALIBRATED_TEXT = (
    "The interval is simstudy's calibrated one, which allows for shared training rows, for a "
    "standard error that grows with the loss, and for one large loss that the sample lacks."
)


def _calibrated(tested: Predictions, metric: Metric, estimate: Estimate, level: float) -> Interval:
    return calibrated(tested, metric, estimate.value, level, estimate.further_scores)


_OVER_FOLDS_TEXT = "The interval is the normal one that takes the folds' scores as independent."
INTERVALS: dict[str | None, tuple[IntervalMethod, ...]] = {
    "naive": NAIVE,
    "wilson": WILSON,
    "folds": (IntervalMethod(_of_folds, _OVER_FOLDS_TEXT),),
    "corrected_t": (IntervalMethod(_corrected, f"{CORRECTED_TEXT}."),),
    "cautious": _CAUTIOUS,
    "calibrated": (IntervalMethod(_calibrated, CALIBRATED_TEXT),),
    None: (),
}
"""By the value of `interval`, the methods that several protocols offer."""


def _students(
    error: ErrorOf,
    scale: str,
    tested: Predictions,
    metric: Metric,
    estimate: Estimate,
    level: float,
) -> Interval:
    value = estimate.value
    low, high = error(tested, metric).interval(value, level)
    if scale == "share":  # equal losses have no spread, and yet say little
        floor, ceiling = wilson(value, tested.effective().weight.sum((1, 2, 3)), level)
        low, high = np.fmin(low, floor), np.fmax(high, ceiling)
    elif scale == "log":  # a sample without large losses has a low estimate and a small error
        factor = np.exp(np.where(value > 0, ratio(high - value, value), 0))
        low, high = value / factor, value * factor
    return within_range((low, high), tested, metric)


def t_intervals(error: ErrorOf, text: str) -> tuple[IntervalMethod, ...]:
    """Student's from this standard error, on the scale that suits the metric."""
    return (
        IntervalMethod(
            partial(_students, error, "share"),
            f"{text}, widened to hold Wilson's [@wilson1927].",
            lambda metric, paired: metric.binomial and not paired,
        ),
        IntervalMethod(
            partial(_students, error, "log"),
            f"{text}, on the log scale.",
            lambda metric, paired: metric.nonnegative and not (metric.bounded or paired),
        ),
        IntervalMethod(partial(_students, error, "plain"), f"{text}."),
    )
