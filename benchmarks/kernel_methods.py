"""The workloads of the support vector machine, kernel ridge and the lasso, for speed.py."""

import numpy as np
from loops import TEST_ROWS, folds, two_gaussians
from sklearn import kernel_ridge, linear_model
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.svm import SVC

from simstudy import Study
from simstudy.distributions import Linear, TwoGaussians
from simstudy.learners import SVM, KernelRidge, Lasso

GRID = {"C": [0.1, 1.0, 10.0, 100.0], "gamma": [0.001, 0.01, 0.1, 1.0]}
PENALTIES = np.logspace(0, -3, 20).tolist()
SLOPES = (np.arange(50) < 5) / np.sqrt(5)


def svm(rng):
    x, y = two_gaussians(rng, 100, 10)
    estimate = 1 - cross_val_score(SVC(), x, y, cv=folds(rng, 10)).mean()
    return estimate, 1 - SVC().fit(x, y).score(*two_gaussians(rng, TEST_ROWS, 10))


def svm_grid(rng):
    search = GridSearchCV(SVC(), GRID, cv=folds(rng, 10)).fit(*two_gaussians(rng, 100, 10))
    return 1 - search.best_score_, 1 - search.score(*two_gaussians(rng, TEST_ROWS, 10))


def sign_error(model, x, signs):
    return np.mean(model.predict(x) * signs <= 0)


def kernel_ridge_classifier(rng):
    (x, y), (new, labels) = two_gaussians(rng, 100, 10), two_gaussians(rng, TEST_ROWS, 10)
    model, signs = kernel_ridge.KernelRidge(kernel="rbf"), 2.0 * y - 1
    estimate = cross_val_score(model, x, signs, cv=folds(rng, 10), scoring=sign_error).mean()
    return estimate, sign_error(model.fit(x, signs), new, 2 * labels - 1)


def lasso_path(rng):
    x = rng.standard_normal((100, 50))
    y = x @ SLOPES + rng.standard_normal(100)
    model = linear_model.LassoCV(alphas=PENALTIES, cv=folds(rng, 10)).fit(x, y)
    risk = 1 + np.sum((model.coef_ - SLOPES) ** 2) + model.intercept_**2
    return model.mse_path_.mean(1).min(), risk


def study(distribution, learner, replicates, **settings):
    same_work = {"truth_samples": TEST_ROWS, "conditioned": False}
    return Study(distribution, learner, "kfold", 100, replicates, **same_work, **settings)


GAUSSIANS, SPARSE = TwoGaussians(dim=10), Linear(dim=50, informative=5)
WORKLOADS = {  # a study, its loop and the target
    "svm": (study(GAUSSIANS, SVM(), 2**11), svm, 25),
    "svm_grid": (study(GAUSSIANS, SVM(), 2**9, tune=GRID), svm_grid, 40),
    "kernel_ridge": (study(GAUSSIANS, KernelRidge(), 2**11), kernel_ridge_classifier, None),
    "lasso_path": (study(SPARSE, Lasso(), 2**12, tune={"penalty": PENALTIES}), lasso_path, 50),
}
