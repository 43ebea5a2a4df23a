"""How much each row counts in a fit: its count in the training set times its sampling weight."""

import numpy as np

from simstudy.core.arrays import Array, Floats
from simstudy.data.sample import Sample
from simstudy.data.splits import Splits


def relative_weights(weights: Floats) -> Floats:
    """Sampling weights (R, n), scaled so that those above 0 have a mean of 1."""
    largest = weights.max(-1, keepdims=True)
    scaled = weights / np.where(largest > 0, largest, 1.0)  # their sum cannot overflow
    present = np.count_nonzero(scaled, axis=-1, keepdims=True)
    return scaled * (present / np.maximum(scaled.sum(-1, keepdims=True), 1.0))


def training_weights(sample: Sample, splits: Splits) -> Array:
    """(R, S, n): each row's weight in each fit. Without sampling weights, the integer counts."""
    if sample.weights is None:
        return splits.counts
    weights = sample.weights if sample.absolute_weights else relative_weights(sample.weights)
    return splits.counts * weights[:, None]


def training_counts(sample: Sample, splits: Splits) -> Array:
    """(R, S, n): how often each row is in each training set, where a row of weight 0 is absent."""
    if sample.weights is None:
        return splits.counts
    return splits.counts * (relative_weights(sample.weights) > 0)[:, None]
