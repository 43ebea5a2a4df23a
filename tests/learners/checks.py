"""What the tests of the support vector machine, kernel ridge and the lasso share."""

from dataclasses import replace

import numpy as np
from internals import Sample, Splits, classes_or_numbers
from support import fit, index_pairs, one, stream

from simstudy.protocols import KFold, LooBootstrap

PLANS = {"folds": KFold(3), "bootstrap": LooBootstrap(3)}


def data(n, p, classes, seed=0, awkward=False):
    """If `awkward`, the last column is constant and the one before it copies the first."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, p))
    y = np.arange(n) % classes if classes else x[:, 0] + rng.standard_normal(n)
    if classes:
        x[:, :2] += 0.7 * y[:, None]
    if awkward:
        x[:, -1], x[:, -2] = 0.1, x[:, 0]
    return one(x, y, classes)


def assert_agrees(learner, expected, sample, plan, output, atol, steps=None):
    """`expected(x, y, new)` fits scikit-learn to one training set, and gives its output."""
    splits = plan.procedure.scheme.plan(sample, stream()) if plan else Splits.whole(sample)
    models = fit(learner, sample, splits, steps=steps)
    x, y = sample.x[0], sample.y[0]
    everywhere = models.predict(sample.x, None, output)[0, :, 0]
    tested = models.predict(sample.x, splits.test, output)[0, :, 0]
    for s, (train, _) in enumerate(index_pairs(splits)):
        wanted = expected(x[train], y[train], x)
        rows = slice(None) if splits.test is None else splits.test[0, s]
        np.testing.assert_allclose(everywhere[s], wanted, atol=atol, rtol=0)
        np.testing.assert_allclose(tested[s], wanted[rows], atol=atol, rtol=0)
    assert not models.notes()


def assert_fits_stand_alone(learner, tune, n, p, classes, output):
    """No bit of a fit depends on its held-out rows, or on the other replicates and splits."""
    parts = [data(n, p, classes, seed) for seed in range(2)]
    x, y = (np.concatenate([getattr(part, name) for part in parts]) for name in "xy")
    sample = Sample(x, y, classes_or_numbers(classes))
    splits = KFold(3).procedure.scheme.plan(sample, stream(replicates=2))
    every = np.broadcast_to(np.arange(n), (2, 3, n))
    together = fit(learner, sample, splits, tune).predict(x, every, output)

    last, own = sample.take(slice(1, 2)), splits.take(slice(1, 2)).select(slice(2, 3))
    held = own.counts[:, 0] == 0
    spoiled = replace(
        last,
        x=np.where(held[..., None], 1e200, last.x),
        y=np.where(held, 0.0 if classes else 1e200, last.y),
    )
    with np.errstate(all="ignore"):
        alone = fit(learner, spoiled, own, tune).predict(last.x, every[:1, :1], output)
    assert np.isfinite(alone).all()
    np.testing.assert_array_equal(alone[0, 0], together[1, 2])
