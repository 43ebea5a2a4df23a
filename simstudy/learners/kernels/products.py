"""Products of matrices whose rows come in groups of `LANES`, as arrays (groups, columns, LANES)."""

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.learners.kernels import internal
from simstudy.learners.kernels.lanes import across, in_lanes, spread

BLOCK = 16
"""So many groups stay in the cache while they are multiplied."""


@internal(allocates=False)
def add_products(first: Floats, second: Floats, out: Floats, triangle: np.bool_) -> None:
    """Add first' second to `out`, two by two: all of it, or at least the upper triangle."""
    lefts, rights = in_lanes(first), in_lanes(second)
    for row in range(0, len(out), 2):
        a, b = np.uint64(row), np.uint64(row + (row + 1 < len(out)))
        for column in range(row if triangle else 0, rights.shape[1], 2):
            c, d = np.uint64(column), np.uint64(column + (column + 1 < rights.shape[1]))
            ac = ad = bc = bd = spread(0.0)
            for g in range(len(rights)):
                left, right, one, other = lefts[g, a], lefts[g, b], rights[g, c], rights[g, d]
                ac, ad, bc, bd = (
                    ac + left * one,
                    ad + left * other,
                    bc + right * one,
                    bd + right * other,
                )
            out[a, c], out[a, d], out[b, c], out[b, d] = (
                out[a, c] + across(ac),
                out[a, d] + across(ad),
                out[b, c] + across(bc),
                out[b, d] + across(bd),
            )
