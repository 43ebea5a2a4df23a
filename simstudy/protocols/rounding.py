"""Tells two models that differ from two that only round differently.

A test is blind to scale, so it would find a steady difference in the last digit significant.
"""

import numpy as np

from simstudy.core.arrays import Floats

_OF_SPREAD = 1e-9
_OF_SIZE = 1e-13


def equal_where_rounding(outputs: Floats, reference: Floats) -> Floats:
    """The `outputs` (R, S, ...), or the `reference` in each split where only rounding differs.

    The tolerance follows the outputs' size and spread, so their units do not matter.
    """
    shape = np.broadcast_shapes(outputs.shape, reference.shape)
    within = tuple(range(2, len(shape)))
    overall = (1, *within)
    with np.errstate(invalid="ignore"):
        size = np.abs(reference).max(overall, keepdims=True)
        spread = np.ptp(reference * 1.0, overall, keepdims=True)
        gap = np.abs(outputs * 1.0 - reference).max(within, keepdims=True)
        agree = np.isfinite(size) & (gap <= _OF_SIZE * size + _OF_SPREAD * spread)
    return np.where(agree, reference, outputs)
