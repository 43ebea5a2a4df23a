"""Whether independent estimates differ by more than chance, and their random-effects summary."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, fdtrc, logit, ndtr, softmax

from simstudy.core.arrays import Floats, dot

_MOST_STEPS = 50
_GRID = (np.arange(200) + 0.5) / 200


def smoothed(errors: Floats, trials: Floats) -> Floats:
    """The standard errors (k,) that follow from one pooled variance for each trial."""
    known = np.isfinite(errors)
    return np.sqrt(np.sum((errors * trials)[known] ** 2) / trials[known].sum() / trials)


def unbounded(
    values: Floats, errors: Floats, trials: Floats, limits: tuple[float, float]
) -> tuple[Floats, Floats, Callable[[Floats], Floats]]:
    """Estimates (k,) and their standard errors on a scale without limits, and the way back.

    That is the logit scale between two limits, and the log scale beside one.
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
        return logit(share), errors / slope, lambda z: low + (high - low) * expit(z)
    if np.isinf(low) and np.isinf(high):
        return values, errors, lambda z: z
    end, sign = (low, 1) if np.isfinite(low) else (high, -1)
    distance = np.abs(values - end)
    errors = np.maximum(errors / distance, smoothed(errors / distance, trials))
    return sign * np.log(distance), errors, lambda z: end + sign * np.exp(sign * z)


def welch_p_value(values: Floats, errors: Floats, df: Floats) -> float:
    """Welch's test that k estimates have one mean: Cochran's Q, allowing for estimated errors."""
    k, weight = len(values), errors**-2.0
    q = weight @ (values - np.average(values, weights=weight)) ** 2
    doubt = np.sum((1 - weight / weight.sum()) ** 2 / df) / (k**2 - 1)
    return float(fdtrc(k - 1, 1 / (3 * doubt), q / (k - 1) / (1 + 2 * (k - 2) * doubt)))


def _posterior(values: Floats, errors: Floats) -> Floats:
    """(4, steps): tau's probabilities, and at each the mean, its error, and that of a new value."""
    tau = np.sqrt(values.var() + 1 / np.mean(errors**-2.0)) * _GRID / (1 - _GRID)
    weight = 1 / (errors**2 + tau[:, None] ** 2)
    total = weight.sum(1)
    mean = weight @ values / total
    deviance = np.sum(weight * (values - mean[:, None]) ** 2 - np.log(weight), 1) + np.log(total)
    prior = np.linalg.norm(weight * tau[:, None] ** 2, axis=1) / (_GRID * (1 - _GRID))
    return np.array(
        [softmax(np.log(prior) - deviance / 2), mean, *np.sqrt([1 / total, 1 / total + tau**2])]
    )


def _quantile(probability: Floats, mean: Floats, spread: Floats, level: float) -> Floats:
    """Of mixtures of normal distributions, whose components are on the last axis."""
    found = dot(probability, mean)
    for _ in range(_MOST_STEPS):  # Newton's, which does not overshoot from the centre outwards
        z = (found[..., None] - mean) / spread
        density = dot(probability, np.exp(-z * z / 2) / spread) / np.sqrt(2 * np.pi)
        found = found - (excess := dot(probability, ndtr(z)) - level) / density
        if np.abs(excess).max() < 1e-9:
            break
    return found


def random_effects(values: Floats, errors: Floats, confidence: float) -> Floats:
    """The mean, its interval, and the prediction interval of a new true value.

    With few estimates the standard deviation tau of their true values is barely known, so it is
    integrated out under its reference prior (Bodnar and others, 2017). True values are often
    skewed, and may go with the precision. So the limits also cover those that follow with a copy
    of either extreme estimate, and with equal errors.
    """
    each = np.arange(len(values))
    rows = each, np.r_[each, values.argmin()], np.r_[each, values.argmax()]
    cases = [(values[own], errors[own]) for own in rows]
    cases.append((values, np.full(len(values), np.sqrt(np.mean(errors**2)))))
    found = np.stack([_posterior(*case) for case in cases], 1)
    probability, mean, spreads = found[0], found[1], found[2:]
    low = _quantile(probability, mean, spreads, (1 - confidence) / 2).min(1)
    high = _quantile(probability, mean, spreads, (1 + confidence) / 2).max(1)
    return np.array([probability[0] @ mean[0], low[0], high[0], low[1], high[1]])
