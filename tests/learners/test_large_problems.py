"""Many classes, many columns and many rows."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC
from support_fits import about_fits, evaluated, fitted, one_fit, table
from support_learners import assert_agrees, data

from simstudy import learners
from simstudy.protocols import KFold


def clusters(n, p, classes):
    rng, y = np.random.default_rng(0), np.arange(n) % classes
    return table(rng.standard_normal((n, p)) + rng.standard_normal((classes, p))[y], y, classes)


def test_logistic_regression_of_many_classes_has_a_gradient_of_zero():
    sample = clusters(1200, 8, 150)
    values, x = evaluated(sample, learner=learners.Logistic(0.5)).coefficients.values, sample.x
    intercepts, slopes = values[0], values[1:].T
    residuals = softmax(x @ slopes.T + intercepts, 1) - np.eye(150)[sample.y]
    assert np.abs(residuals.T @ x + slopes).max() < 1e-7
    assert np.abs(residuals.sum(0)).max() < 1e-7


@pytest.mark.parametrize("classes", [2, 3])
def test_a_few_separated_rows_leave_no_optimum(classes):
    sample = data(90, 3, classes)
    assert not about_fits(evaluated(sample, one_fit, learners.Logistic(0)))
    sample.x[:, 2] = np.isin(np.arange(90), [0, 6])
    (text,) = about_fits(evaluated(sample, one_fit, learners.Logistic(0)))
    assert "no optimum" in text


@pytest.mark.slow
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_an_svm_of_many_small_classes_votes_as_scikit_learn(kernel):
    sample = clusters(1100, 6, 55)
    new = sample.x[:300] + 0.3
    expected = SVC(kernel=kernel, tol=1e-8).fit(sample.x, sample.y).predict(new)
    assert np.mean(fitted(learners.SVM(kernel=kernel), sample).predict(new) == expected) >= 0.99


@pytest.mark.parametrize("unit", [1, 1e6])
def test_wide_fits_agree_with_scikit_learn_whatever_a_column_s_unit(unit):
    sample = data(24, 200, 0)
    sample.x[:, 5] *= unit
    assert_agrees(learners.Ridge(1), Ridge(solver="svd").fit, sample, KFold(3), "prediction", 1e-8)
    if unit == 1:
        twin = LogisticRegression(solver="newton-cholesky", tol=1e-12)
        assert_agrees(
            learners.Logistic(), twin.fit, data(24, 200, 2), KFold(3), "probability", 1e-8
        )
