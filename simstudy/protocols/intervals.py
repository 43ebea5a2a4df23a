"""Confidence intervals around an estimate (R,), from one model per split.

With paired predictions, each is an interval for the difference between two learners.
"""

import numpy as np
from scipy.special import expit, logit, ndtri

from simstudy.core.arrays import Floats, dot, ratio, weighted_mean
from simstudy.metrics.base import Metric
from simstudy.protocols.base import Interval
from simstudy.protocols.calibrated import calibrated, within_range
from simstudy.protocols.predictions import Predictions, effective_weights
from simstudy.protocols.standard_errors import (
    StandardError,
    corrected_error,
    delong_variance,
    row_variance,
    split_variance,
)


def normal(value: Floats, error: Floats, confidence: float) -> Interval:
    half = ndtri((1 + confidence) / 2) * error
    return value - half, value + half


def wilson(share: Floats, trials: Floats, confidence: float) -> Interval:
    z2 = ndtri((1 + confidence) / 2) ** 2
    centre = (share * trials + z2 / 2) / (trials + z2)
    half = np.sqrt(z2 * (trials * share * (1 - share) + z2 / 4)) / (trials + z2)
    return np.where(share == 0, 0, centre - half), np.where(share == 1, 1, centre + half)


def agresti_min(gap: Floats, discordant: Floats, rows: Floats, confidence: float) -> Interval:
    """For a difference of paired shares: Wald's, after adding half a row to each of four cells."""
    centre = gap * rows / (rows + 2)
    variance = ((discordant * rows + 1) / (rows + 2) - centre**2) / (rows + 2)
    return normal(centre, np.sqrt(variance), confidence)


def _design_effect(losses: Floats, weight: Floats) -> Floats:
    """How much more a weighted mean varies than Kish's size says, if heavy rows err more."""
    squares = np.square(losses - weighted_mean(losses, weight)[..., None])
    return np.fmax(ratio(dot(squares, weight**2), dot(squares, weight)), 1)


def from_rows(
    tested: Predictions, metric: Metric, value: Floats, confidence: float, repeats: int, score: bool
) -> Interval | None:
    """As if the test rows of one repeat were independent: exact for a holdout, naive for folds.

    A mean loss gets the normal interval or, if `score` and the loss is 0 or 1, Wilson's (for a
    difference, Agresti and Min's). AUC gets DeLong's, on the logit scale unless it is a
    difference. Other measures get none.
    """
    if not (metric.per_row or metric.pairwise):
        return None
    rows = (tested.regroup(len(tested.splits) // repeats) if repeats > 1 else tested).flat()
    rows = rows.effective()

    def per_replicate(values: Floats) -> Floats:
        return np.broadcast_to(values, rows.failed.shape).reshape(-1, repeats).mean(1)

    size = per_replicate(rows.weight.sum(-1))
    if metric.pairwise:
        error = np.sqrt(per_replicate(delong_variance(rows, metric)))
        if tested.paired:
            return normal(value, error, confidence)
        low, high = normal(logit(value), ratio(error, value * (1 - value)), confidence)
        # A perfect ranking has no estimated variance. The smaller class then gives the trials.
        by_class = (effective_weights(side * rows.weight).sum(-1) for side in (rows.y, 1 - rows.y))
        trials = np.minimum(*(per_replicate(np.nan_to_num(sizes)) for sizes in by_class))
        floor, ceiling = wilson(value, trials, confidence)
        usable = (error > 0) & (value > 0) & (value < 1)
        return np.where(usable, expit(low), floor), np.where(usable, expit(high), ceiling)
    if score and metric.binomial:
        if tested.sample.weights is not None:
            size = size / per_replicate(_design_effect(rows.losses(metric), rows.weight))
        if not tested.paired:
            return wilson(value, size, confidence)
        discordant = per_replicate(weighted_mean(np.abs(rows.losses(metric)), rows.weight))
        return agresti_min(value, discordant, size, confidence)
    variance = per_replicate(row_variance(rows.losses(metric), rows.weight))
    return normal(value, np.sqrt(variance / size), confidence)


def from_folds(
    tested: Predictions, metric: Metric, value: Floats, confidence: float, repeats: int
) -> Interval:
    """The common sd(fold scores) / sqrt(k)."""
    variance, folds = split_variance(tested, metric)
    return normal(value, np.sqrt(ratio(variance * repeats, folds)), confidence)


def cautious(
    tested: Predictions, metric: Metric, value: Floats, confidence: float, repeats: int
) -> Interval:
    """The hull of the corrected t interval, which has no width if the folds agree, and Wilson's."""
    low, high = corrected_error(tested, metric).interval(value, confidence)
    if by_rows := from_rows(tested, metric, value, confidence, repeats, score=True):
        low, high = np.fmin(low, by_rows[0]), np.fmax(high, by_rows[1])
    if not metric.bounded:
        return low, high
    return np.maximum(low, -1 if tested.paired else 0), np.minimum(high, 1)


def named(
    name: str | None,
    tested: Predictions,
    metric: Metric,
    value: Floats,
    confidence: float,
    repeats: int = 1,
) -> Interval | None:
    """The interval that a protocol's `interval` setting names."""
    match name:
        case "naive" | "wilson":
            return from_rows(tested, metric, value, confidence, repeats, score=name == "wilson")
        case "folds":
            return from_folds(tested, metric, value, confidence, repeats)
        case "corrected_t":
            return corrected_error(tested, metric).interval(value, confidence)
        case "calibrated":
            return calibrated(tested, metric, value, confidence)
        case "cautious":
            return cautious(tested, metric, value, confidence, repeats)
    return None


def on_own_scale(
    error: StandardError, value: Floats, tested: Predictions, metric: Metric, confidence: float
) -> Interval:
    """A t interval that stays within the metric's range.

    A sample without large losses has both a low estimate and a small standard error, so a loss
    that cannot be negative gets its interval on the log scale.
    """
    low, high = error.interval(value, confidence)
    if tested.paired:
        return within_range((low, high), tested, metric)
    if metric.binomial:  # equal losses have no spread, and yet say little
        floor, ceiling = wilson(value, tested.effective().weight.sum((1, 2, 3)), confidence)
        low, high = np.fmin(low, floor), np.fmax(high, ceiling)
    elif metric.nonnegative and not metric.bounded:
        factor = np.exp(np.where(value > 0, ratio(high - value, value), 0))
        low, high = value / factor, value * factor
    return within_range((low, high), tested, metric)
