"""Batches of samples, for the tests of what has no documented name."""

import numpy as np
from internals import Grid, Sample, Splits, Stream, classes_or_numbers


def one(x, y, classes=0, groups=None):
    """A batch of one sample."""
    x = np.asarray(x, float).reshape(len(y), -1)
    groups = None if groups is None else np.asarray(groups)[None]
    return Sample(
        x[None], np.asarray(y, float)[None], classes_or_numbers(classes), groups, stream()
    )


def stream(seed=0, replicates=1):
    return Stream(seed, 0, range(replicates))


def fit(learner, sample, splits=None, tune=None, steps=None):
    return Grid.of(learner, tune or {}, steps or {}).fit(sample, splits or Splits.whole(sample))


def index_pairs(splits, r=0):
    """Splits as scikit-learn takes them."""
    rows = np.arange(splits.n)
    weight = splits.weight[min(r, len(splits.weight) - 1)]
    return [
        (
            np.repeat(rows, splits.counts[r, s]),
            (rows if splits.test is None else splits.test[r, s])[weight[s] > 0],
        )
        for s in range(len(splits))
    ]


def batch_of(*tables):
    """From the `Rows` of support_fits, one for each replicate."""
    x, y = (np.array([getattr(rows, name) for rows in tables], float) for name in "xy")
    return Sample(x, y, classes_or_numbers(tables[0].classes), stream=stream(0, len(tables)))


def planned(protocol, sample, seed=0):
    return protocol.procedure.scheme.plan(sample, stream(seed, sample.replicates))
