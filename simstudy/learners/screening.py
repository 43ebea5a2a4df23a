"""Ranking the features by their association with the target, within each training set."""

import numpy as np

from simstudy.core.arrays import Floats, Ints, dot
from simstudy.data.sample import Sample

_TIE = 1e-8
"""Strengths this close, relative to their bound, might change places by rounding."""


def moments(x: Floats, share: Floats) -> tuple[Floats, Floats, Floats]:
    """Mean (R, S, p), deviations and variance of x (R, S or 1, n, p) under shares (R, S, 1, n)."""
    # Measured from a training row, a constant column has a variance of exactly zero.
    anchor = np.take_along_axis(x, share.argmax(-1)[..., None], 2)
    deviation = x - anchor
    offset = share @ deviation
    deviation -= offset
    return (anchor + offset)[:, :, 0], deviation, (share @ np.square(deviation))[:, :, 0]


def _contrasts(sample: Sample, share: Floats) -> tuple[Floats, Floats]:
    """Weights (R, S, K or 1, n) of the rows, and each one's divisor (R, S, K or 1, 1)."""
    y = sample.y[:, None, None]
    if not sample.classes:
        y = sample.target.as_numbers(y, share)
        return share * (y - dot(share, y)[..., None]), np.ones((*share.shape[:3], 1))
    member = share * (y == np.arange(sample.classes)[:, None])
    return member, np.maximum(member.sum(-1, keepdims=True), 1e-300)


def _strength(covariance: Floats, divisor: Floats, variance: Floats, signed: bool) -> Floats:
    """(..., p): in proportion to the share of a feature's variance that the target explains."""
    strength = (covariance**2 / divisor).sum(-2) / np.where(variance > 0, variance, np.inf)
    return np.sign(covariance[..., -1, :]) * strength if signed else strength


def _ranked(
    x: Floats, share: Floats, contrasts: Floats, divisor: Floats, keep: int, signed: bool
) -> Ints:
    """From a centred copy of x for each split. The first of equal features wins."""
    _, deviation, variance = moments(x, share)
    strength = _strength(contrasts @ deviation, divisor, variance, signed)
    return np.sort(np.argsort(-strength, kind="stable")[..., :keep])


def _shared_strength(
    x: Floats, share: Floats, contrasts: Floats, divisor: Floats, signed: bool
) -> Floats:
    """(S, p) of one replicate's x (n, p), by matrix products over many splits at once.

    Splits share the deviations from a row that they all train on; held-out rows have weight 0.
    """
    strength, anchors = np.empty((len(share), x.shape[1])), share.argmax(-1)
    for anchor in np.unique(anchors):
        own, deviation = anchors == anchor, x - x[anchor]
        centred = contrasts[own] - contrasts[own].sum(-1, keepdims=True) * share[own, None]
        covariance = (centred.reshape(-1, len(x)) @ deviation).reshape(*centred.shape[:2], -1)
        mean = share[own] @ deviation
        variance = share[own] @ np.square(deviation, out=deviation) - mean**2
        strength[own] = _strength(covariance, divisor[own], variance, signed)
    return strength


def strongest(x: Floats, sample: Sample, share: Floats, keep: int, signed: bool) -> Ints:
    """(R, S, keep): the best features in order of position. The axes are those of `moments`."""
    contrasts, divisor = _contrasts(sample, share)
    replicates, splits = share.shape[:2]
    worth_a_loop = splits > 2 and splits * x[0].size > 2**15
    if x.shape[1] > 1 or keep == x.shape[-1] or not worth_a_loop:
        return _ranked(x, share, contrasts, divisor, keep, signed)
    columns = np.empty((replicates, splits, keep), np.int64)
    for r in range(replicates):
        strength = _shared_strength(x[r, 0], share[r, :, 0], contrasts[r], divisor[r], signed)
        order = np.argpartition(-strength, keep)[:, : keep + 1]
        best = np.take_along_axis(strength, order, -1)
        columns[r] = np.sort(order[:, :keep])
        bound = (contrasts[r] ** 2 / np.maximum(share[r], 1e-300) / divisor[r]).sum((1, 2))
        clear = best[:, :keep].min(-1) - best[:, keep] > _TIE * bound
        for s in np.flatnonzero(~clear):  # so that a tie falls the same way on either route
            one = np.s_[r : r + 1, s : s + 1]
            of_split = share[one], contrasts[one], divisor[one]
            columns[one] = _ranked(x[r : r + 1], *of_split, keep, signed)
    return columns
