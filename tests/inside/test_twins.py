"""The built-in learner that a study offers for scikit-learn's. A process says each only once."""

import re

import pytest
from internals import batched_twin
from sklearn import discriminant_analysis, linear_model, neighbors
from sklearn import kernel_ridge as scikit
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.svm import SVC, SVR
from support_learners import TWINS

from simstudy.learners import Estimator


def recommended(estimator):
    return batched_twin(Estimator(estimator))


@pytest.mark.parametrize(
    ("estimator", "twin"),
    [
        (linear_model.LogisticRegression(), "Logistic()"),
        (linear_model.LogisticRegression(C=4), "Logistic(penalty=0.125)"),
        (
            linear_model.LogisticRegression(class_weight="balanced"),
            "Logistic(class_weight='balanced')",
        ),
        (linear_model.LogisticRegression(class_weight={0: 1, 1: 3}), None),
        (linear_model.LinearRegression(), "Ridge(penalty=0.0)"),
        (discriminant_analysis.LinearDiscriminantAnalysis(), "LDA()"),
        (neighbors.KNeighborsClassifier(weights="distance"), None),
    ],
)
def test_batched_twins(estimator, twin):
    assert recommended(estimator) == twin


@pytest.mark.parametrize(
    ("estimator", "twin"),
    [
        (linear_model.Lasso(0.3), "Lasso(penalty=0.3)"),
        (linear_model.ElasticNet(), "Lasso(penalty=1.0, l1_ratio=0.5)"),
        (linear_model.Lasso(positive=True), None),
        (linear_model.Lasso(fit_intercept=False), None),
        (linear_model.LassoCV(), None),
    ],
)
def test_lasso(estimator, twin):
    assert recommended(estimator) == twin


@pytest.mark.parametrize(
    ("estimator", "twin"),
    [
        (SVC(), "SVM()"),
        (SVR(C=3, kernel="poly", gamma=0.5), "SVM(C=3.0, kernel='poly', gamma=0.5)"),
        (SVC(class_weight="balanced"), "SVM(class_weight='balanced')"),
        (SVC(gamma="auto"), None),
        (SVC(kernel="poly", degree=2), None),
        (SVC(kernel="precomputed"), None),
        (SVR(epsilon=0.5), None),
    ],
)
def test_svm(estimator, twin):
    assert recommended(estimator) == twin


def test_kernel_ridge():
    assert (
        recommended(scikit.KernelRidge(0.5, kernel="rbf", gamma=2))
        == "KernelRidge(penalty=0.5, gamma=2.0)"
    )
    assert recommended(scikit.KernelRidge()) is None


@pytest.mark.parametrize("learner", TWINS)
def test_twins_account_for_every_parameter(learner):
    for estimator in TWINS[learner]:
        found = recommended(estimator(max_depth=4, random_state=1))
        assert re.match(rf"{learner.__name__}\(.*max_depth=4", found)
        assert recommended(estimator(min_samples_split=5)) is None
        assert recommended(estimator(min_samples_leaf=0.1)) is None
    assert recommended(ExtraTreesClassifier(2)) is None
