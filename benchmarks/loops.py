"""The loops that people write. Each is one replicate: draw, estimate, refit, find the truth."""

import numpy as np
from scipy.special import ndtr
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

DEGREES = [1, 3, 5, 7, 9]
PENALTIES = np.logspace(-6, 1, 8).tolist()
NEIGHBOURS = [1, 3, 5, 9, 15, 25]
TEST_ROWS = 2000
SQUARED = "neg_mean_squared_error"
NODES, WEIGHTS = np.polynomial.legendre.leggauss(20)
NODES, WEIGHTS = (NODES + 1) / 2, WEIGHTS / 2


def sine(rng, n):
    x = rng.random(n)
    return x[:, None], np.sin(2 * np.pi * x) + 0.3 * rng.standard_normal(n)


def sine_risk(predictions):
    return 0.09 + WEIGHTS @ (predictions - np.sin(2 * np.pi * NODES)) ** 2


def two_gaussians(rng, n, dim):
    y = rng.integers(2, size=n)
    return rng.standard_normal((n, dim)) + (2 * y[:, None] - 1) / np.sqrt(dim), y


def linear_error(model):
    w, b = model.coef_[0], model.intercept_[0]
    along, length = w.sum() / np.sqrt(len(w)), np.linalg.norm(w)
    return (ndtr((b - along) / length) + ndtr((-b - along) / length)) / 2


def folds(rng, k):
    return KFold(k, shuffle=True, random_state=int(rng.integers(2**31)))


def polynomial_model():
    return make_pipeline(PolynomialFeatures(5), Ridge(1e-3, fit_intercept=False))


def polynomial(rng):
    x, y = sine(rng, 50)
    model = polynomial_model()
    estimate = -cross_val_score(model, x, y, cv=folds(rng, 10), scoring=SQUARED).mean()
    return estimate, sine_risk(model.fit(x, y).predict(NODES[:, None]))


def polynomial_in_numpy(rng):
    def fit(design, y):
        return np.linalg.solve(design.T @ design + 1e-3 * np.eye(6), design.T @ y)

    x, y = sine(rng, 50)
    design, fold = np.vander(x[:, 0], 6), rng.permutation(50) % 10
    errors = [
        np.mean((design[fold == i] @ fit(design[fold != i], y[fold != i]) - y[fold == i]) ** 2)
        for i in range(10)
    ]
    return np.mean(errors), sine_risk(np.vander(NODES, 6) @ fit(design, y))


def nested(rng, model, grid, x, y, scoring):
    """As in the lecture: four inner folds in each of five outer ones, and averaged choices."""
    scores, choices = [], []
    for train, test in folds(rng, 5).split(x):
        search = GridSearchCV(model, grid, cv=KFold(4), scoring=scoring).fit(x[train], y[train])
        scores.append(search.score(x[test], y[test]))
        choices.append(search.best_params_)
    final = {}
    for key, values in grid.items():
        chosen = [choice[key] for choice in choices]
        nearest = values[np.argmin(np.abs(np.array(values) - np.mean(chosen)))]
        final[key] = nearest if isinstance(nearest, int) else np.exp(np.mean(np.log(chosen)))
    return np.mean(scores), model.set_params(**final).fit(x, y)


def nested_polynomial(rng):
    grid = {"polynomialfeatures__degree": DEGREES, "ridge__alpha": PENALTIES}
    score, model = nested(rng, polynomial_model(), grid, *sine(rng, 100), SQUARED)
    return -score, sine_risk(model.predict(NODES[:, None]))


def lda(rng):
    x, y = two_gaussians(rng, 100, 10)
    model = LinearDiscriminantAnalysis()
    return 1 - cross_val_score(model, x, y, cv=LeaveOneOut()).mean(), linear_error(model.fit(x, y))


def logistic(rng):
    x, y = two_gaussians(rng, 100, 20)
    model = LogisticRegression(C=1)
    return 1 - cross_val_score(model, x, y, cv=folds(rng, 10)).mean(), linear_error(model.fit(x, y))


def cox(rng):
    """It leaves out the truth, which has no short formula."""
    x = rng.standard_normal((200, 10))
    event, end = rng.exponential(np.exp(-x.sum(1) / np.sqrt(10))), rng.exponential(2.8, 200)
    y = Surv.from_arrays(event <= end, np.minimum(event, end))
    model = CoxPHSurvivalAnalysis(alpha=1, ties="efron")
    return cross_val_score(model, x, y, cv=folds(rng, 10)).mean(), model.fit(x, y)


def scaled_ridge(rng):
    x = rng.standard_normal((100, 10))
    y = x.sum(1) / np.sqrt(10) + rng.standard_normal(100)
    model = make_pipeline(StandardScaler(), Ridge())
    estimate = -cross_val_score(model, x, y, cv=folds(rng, 10), scoring=SQUARED).mean()
    scaler, ridge = (step for _, step in model.fit(x, y).steps)
    w = ridge.coef_ / scaler.scale_
    return estimate, 1 + np.sum((w - 10**-0.5) ** 2) + (ridge.intercept_ - w @ scaler.mean_) ** 2


def nested_knn(rng):
    grid = {"n_neighbors": NEIGHBOURS}
    score, model = nested(rng, KNeighborsClassifier(), grid, *two_gaussians(rng, 100, 10), None)
    return 1 - score, 1 - model.score(*two_gaussians(rng, TEST_ROWS, 10))


def tree(rng):
    x, y = two_gaussians(rng, 100, 10)
    model = DecisionTreeClassifier()
    estimate = 1 - cross_val_score(model, x, y, cv=folds(rng, 10)).mean()
    return estimate, 1 - model.fit(x, y).score(*two_gaussians(rng, TEST_ROWS, 10))
