"""A smooth calibration curve, by local linear regression (loess)."""

from typing import NamedTuple

import numpy as np

from simstudy.core.arrays import Floats, Ints

_POINTS = 40


class Smooth(NamedTuple):
    """At each `probability`: the `share` of positives, and the effective sample size `rows`."""

    probability: Floats
    share: Floats
    rows: Floats


def _loess_weights(x: Floats, weight: Floats, at: float, span: float) -> Floats:
    """What each row adds to the fit at one point, from the nearest share `span` of the rows."""
    distance = np.abs(x - at)
    reach = max(1.001 * np.quantile(distance, span), 1e-12)
    kernel = weight * np.maximum(1 - (distance / reach) ** 3, 0) ** 3
    kernel /= kernel.sum()
    centre = kernel @ x
    variance = kernel @ (x - centre) ** 2
    if variance < (1e-6 * reach) ** 2:  # the neighbours are all tied
        return kernel
    return kernel * (1 + (at - centre) * (x - centre) / variance)


def smooth_calibration(
    y: Floats, probability: Floats, weight: Floats, groups: Ints | None = None
) -> Smooth:
    """At probabilities that occur, spread both evenly and by rank.

    The span is loess's usual 0.75 up to 400 rows, and then falls as n^(-1/5), so that the bias
    shrinks with the noise. With `groups`, the design effect lowers the effective sample size.
    """
    ordered, even = np.sort(probability), np.linspace(0, 1, _POINTS)
    by_value = np.searchsorted(ordered, ordered[0] + even * np.ptp(ordered))
    by_rank = (even * len(ordered)).astype(int)
    points = np.unique(ordered.take(np.r_[by_value, by_rank], mode="clip"))
    span = 0.75 * min((len(y) / 400) ** -0.2, 1)
    share, rows = np.empty((2, len(points)))
    for i, at in enumerate(points):
        own = _loess_weights(probability, weight, at, span)
        share[i], rows[i] = own @ y, 1 / (own @ own)
        if groups is not None:
            errors = own * (y - share[i] - (probability - at))
            by_group = np.bincount(groups, errors)
            if by_group @ by_group > errors @ errors:
                rows[i] *= (errors @ errors) / (by_group @ by_group)
    return Smooth(points, share.clip(0, 1), rows)
