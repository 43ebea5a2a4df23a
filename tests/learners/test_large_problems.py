"""Many classes, many columns and many rows, and fits in threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from checks import assert_agrees, assert_fits_stand_alone, data
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC
from support import fit, one

from simstudy import learners
from simstudy.protocols import KFold


def clusters(n, p, classes):
    rng, y = np.random.default_rng(0), np.arange(n) % classes
    return one(rng.standard_normal((n, p)) + rng.standard_normal((classes, p))[y], y, classes)


def test_logistic_regression_of_many_classes_has_a_gradient_of_zero():
    sample = clusters(1200, 8, 150)
    models, x = fit(learners.Logistic(0.5), sample), sample.x[0]
    slopes, intercepts = models.slopes[0, 0, 0], models.intercepts[0, 0, 0]
    residuals = softmax(x @ slopes.T + intercepts, 1) - np.eye(150)[sample.y[0].astype(int)]
    assert np.abs(residuals.T @ x + slopes).max() < 1e-7
    assert np.abs(residuals.sum(0)).max() < 1e-7


@pytest.mark.parametrize("classes", [2, 4])
def test_logistic_fits_stand_alone(classes):
    tune = {"penalty": [0.0, 0.1, 10.0]}
    assert_fits_stand_alone(learners.Logistic(), tune, 90, 4, classes, "probability")


@pytest.mark.parametrize("classes", [2, 3])
def test_a_few_separated_rows_leave_no_optimum(classes):
    sample = data(90, 3, classes)
    assert not fit(learners.Logistic(0), sample).notes()
    sample.x[0, :, 2] = np.isin(np.arange(90), [0, 6])
    (note,) = fit(learners.Logistic(0), sample).notes()
    assert "no optimum" in note.text


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_an_svm_of_many_small_classes_votes_as_scikit_learn(kernel):
    sample = clusters(1100, 6, 55)
    new = sample.x[:, :300] + 0.3
    found = fit(learners.SVM(kernel=kernel), sample).predict(new, None, "prediction")
    expected = SVC(kernel=kernel, tol=1e-8).fit(sample.x[0], sample.y[0]).predict(new[0])
    assert np.mean(found[0, 0, 0] == expected) >= 0.99


@pytest.mark.parametrize("unit", [1, 1e6])
def test_wide_fits_agree_with_scikit_learn_whatever_a_column_s_unit(unit):
    def ridge(x, y, new):
        return Ridge(solver="svd").fit(x, y).predict(new)

    def logistic(x, y, new):
        model = LogisticRegression(solver="newton-cholesky", tol=1e-12)
        return model.fit(x, y).predict_proba(new)[:, 1]

    sample = data(24, 200, 0)
    sample.x[0, :, 5] *= unit
    assert_agrees(learners.Ridge(1), ridge, sample, KFold(3), "prediction", 1e-8)
    if unit == 1:
        assert_agrees(
            learners.Logistic(), logistic, data(24, 200, 2), KFold(3), "probability", 1e-8
        )


@pytest.mark.parametrize("name", ["Logistic", "Lasso", "SVM", "Forest", "Boosting", "KNN", "LDA"])
def test_threads_change_no_bit(name):
    def predictions(seed):
        sample = data(300, 6, 3, seed)
        return fit(getattr(learners, name)(), sample).predict(sample.x + 0.1, None, "prediction")

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(predictions, range(8)))
    assert np.array_equal(together, [predictions(seed) for seed in range(8)])
