"""The model that `evaluate` fits when none is named, its baselines, and what it says of tuning."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.datasets import load_diabetes, make_friedman1
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import BayesianRidge
from sklearn.model_selection import KFold, cross_val_score
from sklearn.preprocessing import scale

from simstudy import evaluate, learners

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
RNG = np.random.default_rng(0)
X = RNG.normal(size=(150, 6))
Y = X[:, 0] + X[:, 1] / 2 + RNG.normal(size=150)
EVENT = 1 * (RNG.random(150) < expit(X[:, 0] - 1))
UNITS = 10.0 ** np.array([-6, 4, 0, 7, -2, 1])
FOLDS = KFold(5, shuffle=True, random_state=0)


def said(result):
    return " ".join(repr(result).split())


@pytest.mark.slow
@pytest.mark.parametrize("y", [Y, EVENT, np.digitize(Y, [-0.5, 0.5])], ids=["number", "2", "3"])
@pytest.mark.parametrize("keys", [{}, {"learner.penalty": 3}, {"tune": {"penalty": [1, 30]}}])
def test_the_units_of_the_columns_change_nothing(y, keys):
    plain, rescaled = (evaluate(x, y, **keys).estimates for x in (X, X * UNITS + 5 * UNITS))
    np.testing.assert_allclose(plain, rescaled, rtol=1e-6)


def test_its_penalty_is_that_of_scikit_learns_bayesian_ridge():
    x, y = load_diabetes(return_X_y=True)
    peer, result = BayesianRidge().fit(scale(x), y), evaluate(x, y)
    assert result.chosen["penalty"] == pytest.approx(peer.lambda_ / peer.alpha_, rel=0.06)
    named = evaluate(x, y, learner=learners.Ridge(result.chosen["penalty"]), steps="scale")
    assert result.model.predict(x) == pytest.approx(named.model.predict(x))


@pytest.mark.slow
def test_on_wide_noise_it_does_about_as_well_as_the_baseline():
    x = np.random.default_rng(1).normal(size=(150, 120))
    default, fixed = (
        evaluate(x, EVENT, metrics="brier", **keys) for keys in ({}, {"learner": "logistic"})
    )
    baseline = default.dataset["baseline"].item()
    assert default.estimate < 1.08 * baseline < 1.3 * baseline < fixed.estimate


def test_baselines_are_those_of_scikit_learns_dummies():
    found = evaluate(X, Y, protocol=FOLDS, metrics=["squared", "r2"]).dataset["baseline"].values
    scorings = ("neg_mean_squared_error", "r2")
    expected = [
        cross_val_score(DummyRegressor(), X, Y, cv=FOLDS, scoring=s).mean() for s in scorings
    ]
    assert found == pytest.approx([-expected[0], expected[1]])
    names = ["zero_one", "auc", "brier", "average_precision", "calibration_slope"]
    found = evaluate(X, EVENT, protocol=FOLDS, metrics=names).dataset["baseline"].values
    brier = -cross_val_score(
        DummyClassifier(), X, EVENT, cv=FOLDS, scoring="neg_brier_score"
    ).mean()
    assert found == pytest.approx([EVENT.mean(), 0.5, brier, EVENT.mean(), 0])


def test_a_squared_error_is_also_an_rmse_and_a_share_of_the_baselines():
    result = evaluate(X, Y)
    share = result.estimate / result.dataset["baseline"].item()
    assert f"an RMSE of {result.estimate**0.5:.3f}, and {share:.0%} of the" in said(result)


def test_a_flexible_model_is_mentioned_only_if_it_is_clearly_better():
    x = make_friedman1(400, random_state=0)[0]
    assert "learner=forest" in said(evaluate(x, np.sin(9 * x[:, 0]) + x[:, 1]))
    assert evaluate(X, Y).notes == []


@pytest.mark.parametrize(("grid", "edge"), [([1e3, 1e4, 1e5], "least"), ([0, 1e4, 1e5], None)])
def test_a_choice_at_the_edge_of_its_grid_is_named(grid, edge):
    notes = evaluate(X, Y, learner="ridge", tune={"penalty": grid}).notes
    assert [f"the {edge} value" in note for note in notes] == [True] * bool(edge)


@pytest.mark.slow
@pytest.mark.parametrize(("metrics", "name"), [(None, "Brier score"), ("auc", "AUC")])
def test_tuning_chooses_by_what_was_asked_for_or_by_a_proper_score(metrics, name):
    rare = 1 * (np.random.default_rng(2).random(150) < expit(X[:, 0] - 2))
    result = evaluate(X, rare, learner="lasso", tune={"penalty": [1e4, 0.01]}, metrics=metrics)
    assert f"by the {name}" in said(result)
    assert result.estimates["estimate"].xs("auc", level="metric").item() > 0.65


@pytest.mark.parametrize("keys", [{}, {"learner": "ridge", "steps": "scale"}])
def test_a_rival_is_scaled_as_the_learner_is_unless_it_has_steps(keys):
    def rival(versus):
        return evaluate(X * UNITS, Y, versus=versus, **keys).dataset["model_estimate"][1].item()

    assert rival("knn") == evaluate(X * UNITS, Y, learner="knn", steps="scale").estimate
    unscaled = evaluate(X * UNITS, Y, learner="knn").estimate
    assert rival({"use": "knn", "step": ["impute"]}) == pytest.approx(unscaled)


@pytest.mark.slow_but_first
@pytest.mark.parametrize("protocol", [None, "repeated_stratified_kfold", "kfold"])
def test_the_calibration_slope_is_pooled_whatever_the_folds_are_called(protocol):
    def slope(**settings):
        metric = {"use": "calibration_slope", **settings}
        return evaluate(X, EVENT, protocol=protocol, metrics=metric).estimate

    assert slope() == slope(pooled=True)
