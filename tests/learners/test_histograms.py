"""Boosting's histograms only narrow down the search: the trees are the exact ones."""

import numpy as np
import pytest
from internals import boosting
from sklearn.ensemble import GradientBoostingRegressor
from support_fits import (
    finest,
    outputs_by_split,
)
from support_learners import (
    assert_agrees,
    data,
    pairs_of,
)

from simstudy.learners import Boosting
from simstudy.protocols import KFold, LooBootstrap

ROWS = boosting.BINNED_ROWS + 500


def test_a_large_fit_agrees_with_scikit_learn():
    settings = {"n_estimators": 20, "min_samples_leaf": 30}
    sample, twin = data(ROWS, 5, 0), GradientBoostingRegressor(**settings)
    sample.x[:] = sample.x.astype(np.float32)  # as scikit-learn keeps them
    assert_agrees(Boosting(**settings), twin.fit, sample, KFold(2), "prediction", 1e-9)


@pytest.mark.slow_but_first
@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize(
    "settings", [{}, {"max_depth": 6}, {"min_samples_leaf": 40, "subsample": 0.6}]
)
def test_histograms_find_the_splits_of_a_full_scan(monkeypatch, classes, settings):
    sample = data(4 * ROWS, 7, classes, awkward=True)
    sample.x[..., 1] = sample.x[..., 1].round(1)
    sample.x[..., 2] = sample.x[..., 2].clip(None, -1)
    sample.x[..., 3] = sample.x[..., 3] > 0
    if not classes:
        sample.y[1] = 1e12
    pairs, learner = pairs_of(LooBootstrap(2), 4 * ROWS), Boosting(15, **settings)

    def on_training_rows():
        found = outputs_by_split(learner, sample, pairs, sample.x, finest(learner, classes))
        return np.concatenate([own[train] for own, (train, _) in zip(found, pairs, strict=True)])

    with_histograms = on_training_rows()
    monkeypatch.setattr(boosting, "BINNED_ROWS", 10**9)
    np.testing.assert_allclose(with_histograms, on_training_rows(), rtol=1e-9, atol=1e-9)
