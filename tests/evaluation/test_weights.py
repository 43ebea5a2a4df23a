"""Row weights, against scikit-learn and against the known variance of a weighted mean."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import main

import simstudy
from simstudy import InputError, evaluate, protocols

FOLDS = KFold(3, shuffle=True, random_state=0)
RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 2))
AMOUNT = X[:, 0] + RNG.normal(size=60)
EVENT = (AMOUNT > 0).astype(int)
WEIGHTS = RNG.lognormal(2, 1, 60)
RELATIVE = WEIGHTS / WEIGHTS.mean()
PIPELINE = make_pipeline(StandardScaler(), Ridge(50))
SEARCH = GridSearchCV(PIPELINE, {"ridge__alpha": [50]}, cv=2)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("learner", "reference", "params"),
    [
        (Ridge(50), Ridge(50), {"sample_weight": WEIGHTS}),
        (PIPELINE, PIPELINE, {"ridge__sample_weight": WEIGHTS}),
        (SEARCH, PIPELINE, {"ridge__sample_weight": WEIGHTS}),
        ("ridge", Ridge(), {"sample_weight": RELATIVE}),
        ("constant", DummyRegressor(), {"sample_weight": WEIGHTS}),
    ],
)
def test_weights_reach_the_fit_and_the_score(learner, reference, params):
    result = evaluate(X, AMOUNT, learner=learner, protocol=FOLDS, weights=WEIGHTS)
    expected = cross_val_predict(reference, X, AMOUNT, cv=FOLDS, params=params)
    squared = metrics.mean_squared_error(AMOUNT, expected, sample_weight=WEIGHTS)
    assert result.estimate == pytest.approx(squared)
    assert result.model.predict(X) == pytest.approx(reference.fit(X, AMOUNT, **params).predict(X))


@pytest.mark.slow
def test_a_column_of_weights_from_the_terminal(tmp_path):
    path, out = tmp_path / "survey.csv", tmp_path / "out"
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "w": WEIGHTS, "y": EVENT}).to_csv(path, index=False)
    words = [f"data={path}", "target=y", "weights=w", "learner=logistic", "protocol=holdout"]
    assert main(["evaluate", *words, "report=false", f"out={out}"]) == 0
    found = simstudy.load(out)
    test = found["row"].values - 2
    train = np.setdiff1d(np.arange(60), test)
    fitted = LogisticRegression(tol=1e-10).fit(X[train], EVENT[train], RELATIVE[train])
    shares, scoring = fitted.predict_proba(X[test])[:, 1], {"sample_weight": WEIGHTS[test]}
    expected = [
        metrics.zero_one_loss(EVENT[test], shares > 0.5, **scoring),
        metrics.roc_auc_score(EVENT[test], shares, **scoring),
        metrics.brier_score_loss(EVENT[test], shares, **scoring),
    ]
    assert found["estimate"].values[0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.slow
def test_the_curve_and_the_rate_of_guessing_are_weighted():
    result = evaluate(X, EVENT, protocol=FOLDS, weights=WEIGHTS)
    auc = metrics.roc_auc_score(EVENT, result.predictions["score"], sample_weight=WEIGHTS)
    assert metrics.auc(*result.figures()["roc"].axes[0].lines[0].get_data()) == pytest.approx(auc)
    share = np.average(EVENT, weights=WEIGHTS)
    assert f"against {min(share, 1 - share):.3f}" in " ".join(repr(result).split())


def test_the_scale_of_weights_changes_no_interval():
    chosen = {
        "cautious": protocols.KFold(3, interval="cautious"),
        "naive": protocols.KFold(3, interval="naive"),
        "calibrated": protocols.KFold(3, repeats=2, interval="calibrated"),
        "holdout": protocols.Holdout(0.4, interval="wilson"),
        "five_by_two": protocols.FiveByTwo(),
        "forward": protocols.Forward(2),
    }

    def estimates(weights):
        found = evaluate(X, EVENT, protocol=chosen, weights=weights).estimates
        return found.to_numpy()

    assert estimates(1e4 * WEIGHTS) == pytest.approx(estimates(WEIGHTS), abs=1e-6)
    assert estimates(np.full(60, 50.0)) == pytest.approx(estimates(None), abs=1e-5)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"learner": "knn"}, "knn cannot take weights"),
        ({"learner": KNeighborsRegressor()}, "KNeighborsRegressor cannot take weights"),
        ({"protocol": "bootstrap632"}, "bootstrap632 cannot take weights"),
        (
            {"protocol": protocols.Nested(inner=protocols.GCV()), "tune": {"penalty": [1, 2]}},
            "take",
        ),
        ({"weights": WEIGHTS - 5}, "at least 0"),
        ({"weights": np.r_[np.nan, WEIGHTS[1:]]}, "in row 0"),
        ({"weights": WEIGHTS[1:]}, "weights has 59"),
        ({"weights": np.zeros(60)}, "above 0"),
        ({"learner": Ridge(), "fit_params": {"sample_weight": WEIGHTS}}, "already reach fit"),
    ],
)
def test_what_cannot_use_weights_says_so(keys, message):
    with pytest.raises(InputError, match=message):
        evaluate(X, AMOUNT, **{"weights": WEIGHTS} | keys)


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["ridge", "lasso", "svm", "tree"])
def test_a_training_set_without_weight_fails_with_that_cause(learner):
    weights = 1.0 * (np.arange(60) < 20)
    result = evaluate(X, AMOUNT, learner=learner, protocol=KFold(3), weights=weights, checks=False)
    assert np.isnan(result.estimate)
    assert any("weight" in text for text in result.cautions)
