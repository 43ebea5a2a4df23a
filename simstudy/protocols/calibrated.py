"""The `calibrated` interval, whose constants were set on real tables.

It mends three faults of mean ± z SE. The models share their training rows, which adds variance.
The standard error grows with the loss, so the limits are not symmetric. And a sample that happens
to lack large losses looks both good and certain, so each limit allows for one more such row.
A limit that nothing in the sample bounds is left open, at the end of the metric's range.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from simstudy.core.arrays import Floats, ratio
from simstudy.metrics.base import Metric
from simstudy.metrics.calibration import CalibrationSlope
from simstudy.metrics.regression import R2, RMSE, Squared
from simstudy.protocols.influence import (
    Spread,
    intraclass_correlation,
    prediction_errors,
    spread,
    tested_groups,
)
from simstudy.protocols.long_tails import allowing_for_long_tails
from simstudy.protocols.outcome import Interval
from simstudy.protocols.predictions import Predictions

_CHANCE_AUC = 0.5
_OVERLAP = 0.6
_OVERLAP_OF_DECISIONS = 0.25  # a loss of 0 or 1 jumps at the least change of a model
_UNSEEN_GROUP = 5  # in mean losses, for groups whose rows share all of their error
_MANY_GROUPS = 30  # by which that allowance has faded out
_R2_SHORTFALL = 4  # over the number of rows
_SLOPE_SHIFT = 0.75  # in standard errors
_MOST_RATIO = 50  # of a limit to the estimate, beyond which it is left open


def _overlap_factor(tested: Predictions, metric: Metric, found: Spread) -> Floats:
    """By which the variance grows because each test row also trains the other rows' models.

    That is at most a doubling. Where no row is tested twice, least squares' instability stands in.
    """
    measured = _OVERLAP_OF_DECISIONS if metric.decides else _OVERLAP
    assumed = _OVERLAP * np.sqrt(0.1 + 3 * tested.sample.features / (found.df + 1))
    excess = np.where(np.isnan(found.instability), assumed, measured * np.sqrt(found.instability))
    return 1 + np.minimum(excess, 1) * found.tested_share


def _beta_limit(share: Floats, error: Floats, tail: float) -> Floats:
    """A quantile of the beta law with this mean and, about, this standard deviation."""
    size = ratio(share * (1 - share), error**2) + 1
    certain = (error == 0) | (share <= 0) | (share >= 1)
    return np.where(certain, share, betaincinv(size * share, size * (1 - share), tail))


def _limit(
    centre: Floats, found: Spread, metric: Metric, ends: tuple[float, float], tail: float
) -> Floats:
    """The lower limit for a `tail` below a half, and else the upper one."""
    (low, high), z, error = ends, ndtri(tail), found.error
    side, largest = (1, found.rise) if tail > 0.5 else (-1, found.fall)
    unseen = metric.unseen_loss / (found.trials + 1)
    worsening = 0.0 if (side > 0) == metric.higher_is_better else found.worsening
    if np.isfinite(high - low):
        share = np.clip(ratio(centre - low, high - low), 0, 1)
        room = 1 - share if side > 0 else share
        step = np.maximum(unseen, np.minimum(worsening * (1 - room), 0.5)) * room
        moved = share + side * step
        return low + (high - low) * _beta_limit(moved, np.hypot(error / (high - low), step), tail)
    if np.isinf(low) and np.isinf(high):
        return centre + side * largest / 2 + z * np.hypot(error, unseen)
    end, away = (low, 1) if np.isfinite(low) else (high, -1)
    distance = np.abs(centre - end)
    step = -np.minimum(largest, distance) / 2
    if side == away:
        step = np.maximum(np.maximum(unseen, largest), worsening * distance)
    distance = distance + step
    exponent = away * z * np.hypot(error, step) / np.maximum(distance, np.finfo(float).tiny)
    factor = np.exp(np.where(exponent > np.log(_MOST_RATIO), np.inf, exponent))
    return end + away * distance * factor


def value_range(tested: Predictions, metric: Metric) -> tuple[float, float]:
    """The least and the greatest value of the metric or, if `tested.paired`, of a difference."""
    least, most = metric.limits(tested.sample.target)
    return (least - most, most - least) if tested.paired else (least, most)


def within_range(interval: Interval, tested: Predictions, metric: Metric) -> Interval:
    low, high = np.clip(interval, *value_range(tested, metric))
    return low, high


def limits(
    tested: Predictions,
    metric: Metric,
    value: Floats,
    confidence: float,
    centres: Sequence[Floats],
    found: Spread,
) -> Interval:
    """Around all of the `centres`, and stretched to hold the estimate `value` if need be.

    `found.error` counts as known, so it must already allow for its degrees of freedom. The
    limit on the bad side allows for `found.worsening`.
    """
    tail = (1 - confidence) / 2
    ends = (-np.inf, np.inf) if tested.paired else value_range(tested, metric)
    low = _limit(np.min(centres, 0), found, metric, ends, tail)
    high = _limit(np.max(centres, 0), found, metric, ends, 1 - tail)
    if isinstance(metric, CalibrationSlope) and not tested.paired:
        # The differences between the models flatten a pooled slope. And predictions that show no
        # signal may be shrunk almost to a constant, whose true slope can be of any size.
        high = high + _SLOPE_SHIFT * found.error
        high = np.where(np.max(centres, 0) < found.error, np.inf, high)
    low, high = within_range((np.minimum(low, value), np.maximum(high, value)), tested, metric)
    known = np.isfinite(high - low) | (np.isfinite(found.error) & ~np.isnan(high - low))
    return np.where(known, low, np.nan), np.where(known, high, np.nan)


def student_factor(df: Floats | float, confidence: float) -> Floats:
    """Student's quantile over the normal one."""
    return stdtrit(df, (1 + confidence) / 2) / ndtri((1 + confidence) / 2)


def loss_exponent(metric: Metric) -> float:
    """How a loss grows with the squared error: as its root, if it has the target's own units."""
    squares = isinstance(metric, Squared) and not isinstance(metric, RMSE)
    return 0.5 if metric.tasks == ("regression",) and not squares else 1.0


def _unseen_group(tested: Predictions, metric: Metric, groups: Floats) -> Floats | float:
    """By what share one more bad group would raise the loss."""
    if tested.sample.groups is None:
        return 0.0
    pool = tested.flat()
    errors, weight = prediction_errors(pool, metric), pool.weight[:, 0, 0]
    alike = intraclass_correlation(errors, weight, tested_groups(tested))
    few = np.clip((_MANY_GROUPS - groups) / (_MANY_GROUPS - 10), 0, 1)
    excess = tested.sample.target.is_number + _UNSEEN_GROUP * alike
    return loss_exponent(metric) * excess * few / (groups + 1)


def usual_centre(tested: Predictions, metric: Metric, value: Floats) -> Floats:
    """The pooled score, since a mean of small folds' R² or precision is biased.

    A mean of AUCs is not, while pooling them is.
    """
    return value if metric.pairwise else tested.score(metric, "pooled")[:, 0]


def calibrated(
    tested: Predictions,
    metric: Metric,
    value: Floats,
    confidence: float,
    centres: Sequence[Floats] = (),
    *,
    fitted: bool = True,
) -> Interval:
    """For independent rows or groups. It covers the `centres`: by default, the usual one.

    Unless the models were `fitted` to the same sample, it allows for no shared training rows.
    """

    def interval(own: Predictions) -> Interval:
        given = centres if own is tested else ()
        around = list(given or [usual_centre(own, metric, value)])
        found = spread(own, metric)
        error = found.error * np.sqrt(_overlap_factor(own, metric, found) if fitted else 1)
        # A share of independent decisions has a variance that follows from its mean.
        if own.sample.groups is not None or not metric.decides:
            error = error * student_factor(found.df, confidence)
        found = found._replace(error=error, worsening=_unseen_group(own, metric, found.df + 1))
        # Without signal, each fold's model learns the opposite of its test rows' noise.
        if not own.paired and len(own.splits) > 1:
            best = np.max(around, 0)
            if metric.pairwise:
                around.append(np.maximum(best, _CHANCE_AUC))
            elif isinstance(metric, R2):
                around.append(best + np.clip(-best, 0, _R2_SHORTFALL / found.trials))
        return limits(own, metric, value, confidence, around, found)

    return allowing_for_long_tails(interval, tested, metric, value)
