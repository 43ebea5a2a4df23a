"""What holds for a user's estimator in a study."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import StackingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Ridge, SGDClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor, ExtraTreeRegressor
from support_fits import (
    averaged,
    candidate,
    fitted,
    held_out,
    table,
)
from support_learners import (
    fit_without,
)
from xgboost import XGBClassifier

from simstudy import InputError, RunError, Study
from simstudy.learners import KNN, Estimator, Impute

X = np.random.default_rng(0).normal(size=(40, 2))


def run(distribution, learner, **keys):
    keys = {"n": 40, "replicates": 2, "truth_samples": 40, "protocols": "holdout"} | keys
    return Study(distribution, learner=learner, **keys).run(n_jobs=1, progress=False)


class Faint(ClassifierMixin, BaseEstimator):
    def fit(self, x, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, x):
        return np.zeros(len(x))

    def predict_proba(self, x):
        shares = 1e-22 * np.exp(x[:, 0])
        return np.column_stack([1 - shares, shares])


class Given(Faint):
    def predict_proba(self, x):
        return np.column_stack([1 - x[:, 0], x[:, 0]])


@pytest.mark.slow
def test_tiny_probabilities_keep_their_order():
    rows = table(X, X[:, 0] > 0, 2)
    assert (
        np.argsort(fitted(Faint(), rows).decision_function(X)).tolist()
        == np.argsort(X[:, 0]).tolist()
    )
    shares = np.r_[0, np.geomspace(1e-320, 1, 2000)]
    model = fitted(Given(), table(np.linspace(0, 1, 40), rows.y, 2))
    scores = model.decision_function(shares[:, None])
    assert (np.diff(scores) > 0).all()
    assert scores == pytest.approx(2 * shares - 1, abs=2e-6)


def random_ranking(x, y):
    return np.random.random(x.shape[1])  # noqa: NPY002


@pytest.mark.slow
@pytest.mark.parametrize(
    "estimator",
    [
        GridSearchCV(Ridge(), {"alpha": np.geomspace(0.1, 30, 6)}, cv=KFold(2, shuffle=True)),
        GridSearchCV(Pipeline([("last", Ridge())]), {"last": [ExtraTreeRegressor()]}, cv=2),
        make_pipeline(SelectKBest(random_ranking, k=2), Ridge()),
    ],
)
def test_one_seed_gives_the_same_bits(estimator):
    first, second = (run("linear", estimator) for _ in range(2))
    assert first["estimate"].notnull().all()
    assert first["estimate"].equals(second["estimate"])
    assert first["truth"].equals(second["truth"])


@pytest.mark.parametrize(
    "estimator",
    [
        StackingClassifier([("bayes", GaussianNB())], cv=2),
        GridSearchCV(SGDClassifier(), {"loss": ["log_loss"]}, cv=2),
    ],
)
def test_methods_may_appear_only_once_fitted(estimator):
    assert run("two_gaussians", estimator, metrics="brier")["estimate"].notnull().all()


def test_a_method_that_never_appears_is_refused_at_once():
    with pytest.raises(InputError, match="needs a probability"):
        run("two_gaussians", GridSearchCV(SVC(), {"C": [1]}, cv=2), metrics="brier")


def test_xgboost_with_an_absent_class():
    dense, xgboost = np.digitize(X[:, 0], [-0.5, 0.5]), XGBClassifier(n_estimators=3, n_jobs=1)
    result = fit_without(xgboost, table(X, np.array([0, 2, 3])[dense], 4), 4, X)
    expected = np.insert(xgboost.fit(X, dense).predict_proba(X), 1, 0, axis=1)
    assert held_out(result, "probability") == pytest.approx(expected)
    assert held_out(result).tolist() == expected.argmax(1).tolist()


@pytest.mark.parametrize(
    ("estimator", "grid", "nearest", "between"),
    [
        (DecisionTreeRegressor(), {"min_samples_leaf": [5, 20, 0.1]}, 1, None),
        (DecisionTreeRegressor(), {"max_features": [1, 2, 0.5]}, 1, None),
        (SVC(), {"C": [1.0, 2.0, np.inf]}, 1, None),
        (Ridge(), {"alpha": [1, 10, 0.1]}, 1, 10 ** (2 / 3)),
    ],
)
def test_only_settings_on_one_scale_are_averaged(estimator, grid, nearest, between):
    rows = table(X, X[:, 0] > 0, 2) if isinstance(estimator, SVC) else table(X, X[:, 0])
    ((name, values),) = grid.items()
    chosen = averaged(estimator, rows, grid, [0, 1, 1]).chosen
    assert chosen == pytest.approx({name: between or values[nearest]})


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (DecisionTreeRegressor(criterion="poisson"), "negative"),
        (GridSearchCV(DecisionTreeRegressor(), {"min_samples_leaf": [9.5]}), "fits failed"),
    ],
)
def test_scikit_learn_still_checks_what_it_is_given(estimator, message):
    with pytest.raises(RunError, match=message):
        run("linear", estimator)


def test_arguments_for_fit_reach_every_candidate():
    learner = Estimator(Ridge(), {"sample_weight": 1e-9})
    model = fitted(learner, table(X, X[:, 0]), tune={"alpha": [1, 2.0]}, tune_rule=candidate(1))
    assert model.predict(X) == pytest.approx(X[:, 0].mean(), abs=1e-6)


@pytest.mark.parametrize("estimator", [Ridge(-1), make_pipeline(SelectKBest(k=-1), Ridge())])
def test_an_invalid_parameter_is_refused_before_any_work(estimator):
    with pytest.raises(InputError, match="parameter of"):
        run("linear", estimator)


def test_missing_features_are_named_as_the_cause():
    def with_gaps(n, rng):
        x = rng.normal(size=(n, 2))
        return np.where(x > 1, np.nan, x), x[:, 0]

    with pytest.raises((InputError, RunError), match=r"missing values .* step=impute"):
        run(with_gaps, KNN())
    assert np.isfinite(run(with_gaps, KNN(), steps=Impute())["estimate"]).all()
