"""Estimates without a split, `inner` protocols, and the rules that choose."""

import numpy as np
import pytest
from sklearn import ensemble, linear_model, model_selection, naive_bayes
from support import run
from support_fits import (
    by_split,
    degrees_of_freedom,
    evaluated,
    held_out,
    table,
)
from support_protocols import applied, first, splits

from simstudy import InputError, protocols
from simstudy.learners import NaiveBayes, Polynomial, Ridge, Scale

RNG = np.random.default_rng(3)
X = RNG.normal(size=(48, 6)) * [1, 2, 3, 1, 1, 1] + 4
Y = X[:, 0] - 0.3 * X[:, 1] + 1.5 * RNG.normal(size=48)
LABELS = (np.median(Y) < Y) * 1
PENALTIES = [0.01, 3, 10, 30, 100, 1000]
TUNED = {"learner": "ridge", "tune": {"penalty": PENALTIES}}


def smoother(x, penalty):
    """The hat matrix, a column at a time, from scikit-learn."""
    return linear_model.Ridge(penalty).fit(x, np.eye(len(x))).predict(x)


def error_and_df(x, y, penalty):
    hat = smoother(x, penalty)
    return np.mean((y - hat @ y) ** 2), np.trace(hat)


def value(outcome, metric="squared"):
    return outcome[metric]["estimate"]


def test_gcv_and_cp_follow_their_formulas():
    errors, dfs = np.transpose([error_and_df(X, Y, penalty) for penalty in PENALTIES])
    gcv = errors / (1 - dfs / 48) ** 2
    cp = errors + 2 * dfs * errors[0] / (48 - dfs[0])
    for name, expected in (("gcv", gcv), ("cp", cp)):
        outcome = applied(name, table(X, Y), metrics=["squared", "rmse", "absolute"], **TUNED)
        assert first(outcome)["candidate"] == expected.argmin()
        assert value(outcome) == pytest.approx(expected.min())
        assert value(outcome, "rmse") == pytest.approx(np.sqrt(expected.min()))
        assert np.isnan(value(outcome, "absolute"))


@pytest.mark.parametrize(
    ("learner", "steps"),
    [
        (Ridge(5, False), {}),
        (Ridge(5), {"s": Scale()}),
        (Polynomial(4, 0.5), {}),
        (Polynomial(7), {}),
    ],
)
def test_degrees_of_freedom_are_the_trace_of_the_smoother(learner, steps):
    sample = table(X[:20, :1] - 4 if isinstance(learner, Polynomial) else X[:20], Y[:20])

    def trace(x, y, fit, rng):
        return sum(fit(x, unit).predict(x) @ unit for unit in np.eye(20))

    expected = evaluated(sample, trace, learner, steps=steps).estimate
    assert degrees_of_freedom(learner, sample, steps=steps) == pytest.approx(expected)


@pytest.mark.slow_but_first
@pytest.mark.parametrize("inner", ["aic", "bic", "gcv", "loo"])
def test_any_protocol_chooses_inside_the_training_rows(inner):
    def criterion(x, y, penalty):
        (error, df), n = error_and_df(x, y, penalty), len(y)
        hat = smoother(x, penalty)
        return {
            "aic": n * np.log(error) + 2 * df,
            "bic": n * np.log(error) + np.log(n) * df,
            "gcv": error / (1 - df / n) ** 2,
            "loo": np.mean(((y - hat @ y) / (1 - np.diag(hat))) ** 2),
        }[inner]

    protocol = {"use": "nested", "inner": inner}
    result = evaluated(table(X, Y), protocol, **TUNED)
    fold = result.predictions.split.values
    for train, test in ((fold != k, fold == k) for k in range(5)):
        best = min(PENALTIES, key=lambda penalty: criterion(X[train], Y[train], penalty))
        expected = linear_model.Ridge(best).fit(X[train], Y[train]).predict(X[test])
        assert held_out(result)[test] == pytest.approx(expected)
    assert result.dataset["n_fits"] == 5 + 6 * (4 * 48 if inner == "loo" else 5) + 1


@pytest.mark.parametrize("penalties", [PENALTIES, PENALTIES[::-1]])
def test_one_se_takes_the_simplest_within_a_standard_error(penalties):
    config = {"learner": "ridge", "tune": {"penalty": penalties}, "tune_rule": "one_se"}
    protocol = {"use": "kfold", "k": 6}
    outcome = applied(protocol, table(X, Y), **config)
    folds = splits(protocol, table(X, Y))
    scores = {
        penalty: -model_selection.cross_val_score(
            linear_model.Ridge(penalty), X, Y, cv=folds, scoring="neg_mean_squared_error"
        )
        for penalty in penalties
    }
    best = min(scores, key=lambda penalty: scores[penalty].mean())
    limit = scores[best].mean() + scores[best].std(ddof=1) / np.sqrt(6)
    simplest = max(penalty for penalty in penalties if scores[penalty].mean() <= limit)
    assert simplest > best
    assert penalties[first(outcome)["candidate"]] == simplest


def test_a_function_can_be_the_rule():
    chosen = []

    def worst(losses, candidates):
        assert losses.shape == (4, len(candidates))
        chosen.append(int(losses.mean(0).argmax()))
        return chosen[-1]

    result = evaluated(table(X, Y), "nested", tune_rule=worst, **TUNED)
    fold = result.predictions.split.values
    assert len(PENALTIES) - 1 in chosen
    for k, index in zip(range(5), chosen, strict=True):
        model = linear_model.Ridge(PENALTIES[index]).fit(X[fold != k], Y[fold != k])
        assert held_out(result)[fold == k] == pytest.approx(model.predict(X[fold == k]))


def test_the_rule_is_part_of_a_series_key():
    keys = {
        run(protocols="kfold", replicates=2, tune={"penalty": [1, 9]}, tune_rule=rule)["key"].item()
        for rule in (None, "best", "one_se")
    }
    assert len(keys) == 2


@pytest.mark.slow_but_first
@pytest.mark.parametrize(
    ("estimator", "y", "metric"),
    [
        (ensemble.RandomForestRegressor(30, oob_score=True, random_state=1), Y, "r2"),
        (ensemble.RandomForestClassifier(31, oob_score=True, random_state=1), LABELS, "accuracy"),
        (
            ensemble.BaggingClassifier(None, 31, max_features=3, oob_score=True, random_state=1),
            np.arange(48) % 3,
            "accuracy",
        ),
    ],
)
def test_out_of_bag_is_scikit_learn_s(estimator, y, metric):
    classes = 0 if metric == "r2" else len(set(y))
    outcome = applied("oob", table(X, y, classes), learner=estimator, metrics=metric)
    assert value(outcome, metric) == pytest.approx(estimator.fit(X, y).oob_score_)


def test_an_estimating_function_reaches_the_fitted_estimator():
    def own_oob(x, y, fit, rng):
        return fit(x, y).estimator.oob_score_

    forest = ensemble.RandomForestRegressor(30, oob_score=True, random_state=1)
    outcome = applied(own_oob, table(X, Y), learner=forest, metrics="r2")
    assert value(outcome, "r2") == pytest.approx(forest.fit(X, Y).oob_score_)


def test_leave_one_out_gives_the_root_of_the_mean_squared_error():
    outcome = applied("loo", table(X, Y), learner="ridge", metrics=["squared", "rmse"])
    assert value(outcome, "rmse") == pytest.approx(np.sqrt(value(outcome)))


@pytest.mark.parametrize("classes", [2, 3])
def test_naive_bayes_is_scikit_learn_s(classes):
    y, counts = np.arange(48) % classes, np.random.default_rng(0).integers(3, size=48)
    result = by_split(
        NaiveBayes(0.01), table(X, y, classes), [(np.arange(48).repeat(counts), None)], X
    )
    theirs = naive_bayes.GaussianNB(var_smoothing=0.01).fit(X.repeat(counts, 0), y.repeat(counts))
    np.testing.assert_allclose(result.dataset["probability"], theirs.predict_proba(X), atol=1e-12)
    assert (held_out(result) == theirs.predict(X)).all()


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"protocols": "aic"}, "estimates no loss"),
        ({"protocols": "oob"}, "ensemble"),
        ({"protocols": "gcv", "learner": "knn"}, "degrees of freedom"),
        ({"protocols": "gcv", "steps": {"screen": {"keep": 2}}}, "degrees of freedom"),
        ({"protocols": "cp", "metrics": "absolute"}, "squared"),
        ({"protocols": "gcv", "tune_rule": "one_se", **TUNED}, "spread of folds"),
        ({"tune_rule": "one_se", "tune": {"intercept": [True, False]}}, "simplest"),
        ({"tune_rule": "one_se"}, "without tune"),
        ({"tune_rule": "1se", **TUNED}, "best, one_se"),
        ({"protocols": protocols.Nested(inner_k=3, inner=protocols.GCV())}, "beside inner"),
        (
            {"protocols": {"random_splits": {"interval": "conservative_z", "halvings": 10**12}}},
            "1,000",
        ),
    ],
)
def test_what_cannot_work_is_refused(config, cause):
    with pytest.raises(InputError, match=cause):
        run(replicates=2, **config)
