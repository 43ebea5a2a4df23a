"""Naive Bayes with constant features and with row weights."""

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB
from support_fits import (
    fitted,
    table,
)

from simstudy.learners import NaiveBayes

RNG = np.random.default_rng(0)
X = RNG.normal(size=(100, 2))
Y = (np.arange(100) < 51) * 1.0


def probabilities(x, new, weights=None):
    return fitted(NaiveBayes(), table(x, Y, 2, weights=weights)).predict_proba(new)[:, 1]


@pytest.mark.parametrize("value", [0, 0.1, 1 / 3, 7, 1.7e9 + 0.1, 1e-30])
def test_a_constant_feature_says_nothing(value):
    constant = np.full((100, 2), value)
    assert probabilities(constant, np.r_[constant, 1e4 * X]) == pytest.approx(0.51)
    beside = probabilities(np.c_[X, constant], np.c_[X, constant + 1e4])
    assert beside == pytest.approx(GaussianNB().fit(X, Y).predict_proba(X)[:, 1])


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_weights_agree_with_scikit_learn_at_any_scale(scale):
    weights = np.random.default_rng(1).integers(4, size=100) * np.where(Y, 1, 1e-3)
    expected = GaussianNB().fit(X, Y, weights).predict_proba(X)[:, 0]
    assert 1 - probabilities(X, X, scale * weights) == pytest.approx(expected)
