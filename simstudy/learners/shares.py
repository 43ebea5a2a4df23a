"""From class probabilities to the kinds of output that metrics ask for."""

import numpy as np

from simstudy.core.arrays import Floats
from simstudy.metrics.base import Output


def from_shares(shares: Floats, output: Output) -> Floats:
    """An output from the probability of class 1 (R, S, C, t) or of each class (R, S, C, t, K)."""
    if output == "probability":
        return shares
    if output == "score":
        return 2 * shares - 1
    if shares.ndim == 4:
        return np.rint(shares)  # a half rounds to class 0, and NaN stays NaN
    return shares.argmax(-1) + 0 * shares[..., 0]
