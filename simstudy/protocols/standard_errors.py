"""Standard errors of a held-out score, or of a difference, for intervals and tests alike."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from simstudy.core.arrays import Floats, Ints, dense_ranks, dot, gather, ratio, weighted_mean
from simstudy.metrics.base import Metric
from simstudy.protocols.outcome import Interval
from simstudy.protocols.predictions import Predictions

_JACKKNIFE_BLOCKS = 8
_MOST_COSINES = 60


class StandardError(NamedTuple):
    """A standard error (R,) with its degrees of freedom: a t interval and a t test in one."""

    value: Floats
    df: Floats | float

    def interval(self, estimate: Floats, confidence: float) -> Interval:
        half = stdtrit(self.df, (1 + confidence) / 2) * self.value
        return estimate - half, estimate + half

    def p_value(self, estimate: Floats) -> Floats:
        """Two-sided, against 0. Differences that are all 0 give 1."""
        agree = (estimate == 0) & (self.value == 0)
        return np.where(agree, 1.0, 2 * stdtr(self.df, -np.abs(estimate / self.value)))


ErrorOf = Callable[[Predictions, Metric], StandardError]


def row_variance(losses: Floats, weight: Floats) -> Floats:
    """The unbiased variance over the last axis; NaN where the squares would underflow.

    With `effective_weights`, it is their sum times the variance of the weighted mean.
    """
    deviation = losses - weighted_mean(losses, weight)[..., None]
    variance = ratio(dot(np.square(deviation, out=deviation), weight**2), weight.sum(-1) - 1)
    if (variance < 1e-290).any():
        largest = np.abs(losses).max(-1)
        return np.where((largest > 0) & (largest < 1e-140), np.nan, variance)
    return variance


def delong_variance(rows: Predictions, metric: Metric) -> Floats:
    """(R, S, C): of a pairwise metric on each split, or of the difference of two."""
    versus = rows.versus.get(metric.needs)
    return metric.variance(rows.y, rows.outputs[metric.needs], rows.weight, versus)


def defined_variance(scores: Floats) -> tuple[Floats, Floats]:
    """Over the last axis: the variance of the defined scores, and how many those are."""
    defined = np.isfinite(scores).astype(float)
    return row_variance(np.where(defined, scores, 0), defined), defined.sum(-1)


def jackknife_error(without: Floats, blocks: Ints) -> StandardError:
    """From the scores (..., B) without each block of rows; only the first `blocks` hold any."""
    scores = np.where(np.arange(without.shape[-1]) < blocks, without, np.nan)
    variance, used = defined_variance(scores)
    return StandardError(np.sqrt(variance * ratio((used - 1) ** 2, used)), used - 1)


def split_variance(tested: Predictions, metric: Metric) -> tuple[Floats, Floats]:
    return defined_variance(tested.by_split(metric)[..., 0])


def corrected_error(tested: Predictions, metric: Metric) -> StandardError:
    """With Nadeau and Bengio's allowance for the overlap of training sets."""
    variance, splits = split_variance(tested, metric)
    test_rows = np.count_nonzero(tested.weight, axis=-1).mean((1, 2))
    inflation = ratio(1.0, splits) + test_rows / (tested.splits.n - test_rows)
    return StandardError(np.sqrt(variance * inflation), splits - 1)


def five_by_two_error(tested: Predictions, metric: Metric) -> StandardError:
    """Dietterich's, of one fold's score, from the two folds of each of five repeats."""
    pairs = tested.by_split(metric).reshape(-1, 5, 2)
    return StandardError(np.sqrt(((pairs[..., 0] - pairs[..., 1]) ** 2 / 2).mean(1)), 5.0)


def time_steps(tested: Predictions) -> Ints:
    """(R or 1, S t): the rank of each prediction's time among the tested times."""
    sample, splits = tested.sample, tested.splits
    assert splits.test is not None
    alike = slice(0, 1 if sample.times is None else None)  # then one replicate stands for all
    step = gather(sample.time_ranks[alike], splits.test[alike])
    return dense_ranks(step.reshape(len(step), -1))


def usual_cosines(steps: Ints) -> Floats:
    """How many cosines Lazarus, Lewis, Stock and Watson (2018) advise for so many times."""
    return np.clip(np.floor(0.4 * steps ** (2 / 3)), 1, _MOST_COSINES)


def serial_error(tested: Predictions, metric: Metric, aggregate: str = "auto") -> StandardError:
    """Allows for losses that depend on each other over time, and within one time.

    A mean loss gets the equal-weighted cosine estimate of the long-run variance (Lazarus, Lewis,
    Stock and Watson 2018). Another measure gets a jackknife over blocks of time.
    """
    sample, step = tested.sample, time_steps(tested)
    steps = step.max(-1, keepdims=True) + 1
    place = (step + 0.5) / steps
    if metric.per_row:
        losses = tested.losses(metric).reshape(sample.replicates, 1, -1)
        share = tested.weight.reshape(len(tested.weight), -1, 1)
        share = share / share.sum(1, keepdims=True)
        df = usual_cosines(steps)
        waves = np.arange(1, df.max() + 1)
        cosines = np.cos(np.pi * place[..., None] * waves) * (waves <= df)[:, None]
        contrasts = share * (cosines - (share * cosines).sum(1, keepdims=True))
        variance = 2 * np.square(losses @ contrasts).sum(-1) / df
        return StandardError(np.sqrt(np.where(steps > 1, variance, np.nan))[:, 0], df[:, 0])
    blocks = np.minimum(steps, _JACKKNIFE_BLOCKS)
    block = (place * blocks).astype(int).reshape(-1, *tested.y.shape[1:])
    pooled = "pooled" if tested.pools(metric, aggregate) else "folds"
    weights = (tested.weight * (block != b) for b in range(_JACKKNIFE_BLOCKS))
    without = [replace(tested, weight=weight).score(metric, pooled) for weight in weights]
    return jackknife_error(np.hstack(without), blocks)
