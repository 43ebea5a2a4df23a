"""Whether independent estimates differ by more than chance, and their random-effects summary."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, expit, fdtrc, logit, ndtr

from simstudy.core.arrays import Floats

_QUANTILES = 400


class Unbounded(NamedTuple):
    """Estimates (k,) and their standard errors on a scale without limits, and the way back."""

    values: Floats
    errors: Floats
    back: Callable[[Floats], Floats]


def unbounded(
    values: Floats, errors: Floats, trials: Floats, limits: tuple[float, float]
) -> Unbounded:
    """The logit scale between two limits, and the log scale beside one.

    A share of 0 or 1 has no standard error. It gains half a trial each way, and a binomial's. A
    sample that lacks large losses looks too certain, so none gets less than the pooled variance.
    """
    low, high = limits
    if np.isfinite(high - low):
        share, errors = (values - low) / (high - low), errors / (high - low)
        extreme = (share <= 0) | (share >= 1)
        share = np.where(extreme, (share * trials + 0.5) / (trials + 1), share)
        slope = share * (1 - share)
        errors = np.where(extreme, np.sqrt(slope / trials), errors)
        return Unbounded(logit(share), errors / slope, lambda z: low + (high - low) * expit(z))
    if np.isinf(low) and np.isinf(high):
        return Unbounded(values, errors, lambda z: z)
    end, sign = (low, 1) if np.isfinite(low) else (high, -1)
    distance = np.abs(values - end)
    errors = errors / distance
    known = np.isfinite(errors)
    errors = np.maximum(
        errors, np.sqrt(np.sum((errors * trials)[known] ** 2) / trials[known].sum() / trials)
    )
    return Unbounded(sign * np.log(distance), errors, lambda z: end + sign * np.exp(sign * z))


def welch_p_value(values: Floats, errors: Floats, df: Floats) -> float:
    """Welch's test that k estimates have one mean: Cochran's Q, allowing for estimated errors."""
    k, weight = len(values), errors**-2.0
    q = weight @ (values - np.average(values, weights=weight)) ** 2
    doubt = np.sum((1 - weight / weight.sum()) ** 2 / df) / (k**2 - 1)
    return float(fdtrc(k - 1, 1 / (3 * doubt), q / (k - 1) / (1 + 2 * (k - 2) * doubt)))


def random_effects(values: Floats, errors: Floats, confidence: float) -> Floats:
    """Paule and Mandel's mean, its interval, and the prediction interval of a new true value.

    With few estimates their true variance is barely known. So both intervals are of a mixture
    over its confidence distribution: the variances at which Q meets chi-squared's quantiles.
    """
    from scipy.optimize import brentq

    def given(variance: Floats) -> tuple[Floats, Floats, Floats]:
        """At each variance between the true values: the mean, its variance, and Q."""
        weight = 1 / (errors**2 + variance[:, None])
        mean = weight @ values / weight.sum(1)
        return mean, 1 / weight.sum(1), (weight * (values - mean[:, None]) ** 2).sum(1)

    df, shares = len(values) - 1, (np.arange(_QUANTILES) + 0.5) / _QUANTILES
    targets = np.r_[df, chdtri(df, shares)]
    low, high = np.zeros(len(targets)), df * values.var(ddof=1) / targets
    for _ in range(50):  # Q falls as the variance grows
        above = given((low + high) / 2)[2] > targets
        low, high = np.where(above, [(low + high) / 2, high], [low, (low + high) / 2])
    mean, variance, _ = given(low)

    def quantile(spread: Floats, share: float) -> float:
        def excess(at: float) -> float:
            return float(ndtr((at - mean[1:]) / spread[1:]).mean() - share)

        reach = 10 * spread.max()
        return brentq(excess, mean.min() - reach, mean.max() + reach, xtol=1e-12 * reach)

    tails = ((1 - confidence) / 2, (1 + confidence) / 2)
    spreads = np.sqrt([variance, variance + low])
    return np.array([mean[0], *(quantile(spread, tail) for spread in spreads for tail in tails)])
