"""Boosting's histograms only narrow down the search: the trees are the exact ones."""

import numpy as np
import pytest
from checks import assert_agrees, assert_fits_stand_alone, data
from sklearn.ensemble import GradientBoostingRegressor
from support import fit, stream

from simstudy.learners import Boosting, boosting
from simstudy.protocols import KFold, LooBootstrap

ROWS = boosting.BINNED_ROWS + 500


def test_a_large_fit_agrees_with_scikit_learn():
    settings = {"n_estimators": 20, "min_samples_leaf": 30}

    def expected(x, y, new):
        return GradientBoostingRegressor(**settings).fit(x, y).predict(new)

    sample = data(ROWS, 5, 0)
    sample.x[:] = sample.x.astype(np.float32)  # as scikit-learn keeps them
    assert_agrees(Boosting(**settings), expected, sample, KFold(2), "prediction", 1e-9)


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
        sample.y[0, 1] = 1e12
    splits = LooBootstrap(2).procedure.scheme.plan(sample, stream())

    def fitted():
        models = fit(Boosting(15, **settings), sample, splits)
        found = models.predict(sample.x, None, "probability" if classes else "prediction")
        return found[:, :, 0][splits.counts > 0]

    with_histograms = fitted()
    monkeypatch.setattr(boosting, "BINNED_ROWS", 10**9)
    np.testing.assert_allclose(with_histograms, fitted(), rtol=1e-9, atol=1e-9)


def test_held_out_rows_shape_the_bins_but_no_bit_of_a_fit():
    assert_fits_stand_alone(Boosting(10), None, ROWS, 4, 2, "score")
