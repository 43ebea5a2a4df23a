"""`evaluate` with `versus`, against scikit-learn, statsmodels and hand computations."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import Ridge
from sklearn.model_selection import RepeatedKFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels.stats.multitest import multipletests
from support import main

import simstudy
from simstudy import InputError, evaluate

RNG = np.random.default_rng(5)
X = RNG.normal(size=(100, 3))
Y = X[:, 0] + 0.5 * X[:, 1] + RNG.normal(size=100)
LABELS = (Y > 0) * 1
ALMOST_RIDGE = {"use": "ridge", "penalty": 2}


def assert_intervals_agree_with_tests(result):
    table = result.comparisons
    assert table.notna().all(axis=None)
    excludes_zero = (table.difference_lower >= 0) | (table.difference_upper <= 0)
    assert (excludes_zero[table.p_value < 0.05]).all()
    holds_zero = (table.difference_lower <= 0) & (table.difference_upper >= 0)
    assert (holds_zero[table.p_value >= 0.05]).all()
    np.testing.assert_allclose(table.difference, table.estimate_learner - table.estimate_versus)


def test_the_default_test_by_hand():
    result = evaluate(X, Y, versus="constant", protocol={"use": "kfold", "repeats": 2})
    seen = []
    record = {"use": "kfold", "repeats": 2, "test": lambda a, b: seen.append(a - b) or 0.5}
    evaluate(X, Y, versus="constant", protocol=record)
    error = seen[0].std(ddof=1) * np.sqrt(1 / 20 + 1 / 9)
    assert result.estimate == pytest.approx(seen[0].mean())
    assert result.p_value == pytest.approx(2 * stats.t.sf(abs(result.estimate) / error, 9))
    assert result.interval == pytest.approx(stats.t.interval(0.95, 9, result.estimate, error))
    assert "auto_linear is better, by" in " ".join(repr(result).split())


def test_pipelines_under_their_own_names():
    models = {"near": make_pipeline(StandardScaler(), KNeighborsRegressor(3)), "line": Ridge()}
    folds = RepeatedKFold(n_splits=5, n_repeats=1, random_state=0)
    result = evaluate(
        X, Y, learner={"near": models["near"]}, versus={"line": models["line"]}, protocol=folds
    )
    for name, model in models.items():
        scores = cross_val_score(model, X, Y, cv=folds, scoring="neg_mean_squared_error")
        assert result.dataset.model_estimate.sel(model=name).item() == pytest.approx(-scores.mean())
    assert result.model.predict(X) == pytest.approx(models["near"].fit(X, Y).predict(X))


@pytest.mark.slow
def test_holm():
    p_values = [0.04, 0.001, 0.03, 0.6, 0.012]
    turns = iter([*p_values, np.nan])
    x, y = np.random.default_rng(0).normal(size=(2, 30))
    rivals = {f"k{k}": {"use": "knn", "k": k} for k in range(1, 7)}
    keys = {"protocol": "holdout", "metrics": "squared", "test": lambda a, b: next(turns)}
    adjusted = evaluate(x[:, None], y, versus=rivals, checks=False, **keys).comparisons.p_value
    np.testing.assert_allclose(adjusted, [*multipletests(p_values, method="holm")[1], np.nan])


@pytest.mark.slow
def test_several_rivals():
    rivals = {"mean": "constant", "near": "knn", "twin": ALMOST_RIDGE}
    result = evaluate(X, Y, versus=rivals, **{"versus.near.k": 1})
    table, alone = result.comparisons, evaluate(X, Y, versus={"use": "knn", "k": 1})
    np.testing.assert_allclose(table.p_value, multipletests(table.p_unadjusted, method="holm")[1])
    assert table.p_unadjusted["near"].item() == alone.p_value
    assert table.difference_lower["near"].item() < alone.interval[0]
    assert_intervals_agree_with_tests(result)
    assert alone.dataset.model_estimate[0] == evaluate(X, Y).estimate
    assert evaluate(X, Y).p_value is evaluate(X, Y).comparisons is None


@pytest.mark.slow_but_first
@pytest.mark.parametrize(
    ("keys", "test"),
    [
        ({}, "guarded_t"),
        ({"groups": np.arange(100) // 4}, "guarded_t"),
        ({"time": np.arange(100)}, "corrected_dm"),
        ({"protocol": "holdout"}, "delong"),
        ({"protocol": "five_by_two", "test": "t"}, "t"),
        ({"versus.knn.tune.k": [1, 9], "tune_metric": "brier"}, "guarded_t"),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_classes_with_any_splits(keys, test):
    result = evaluate(X, LABELS, versus=["knn", "constant"], **keys)
    assert result.dataset.test_name.sel(metric="auc").item() == test
    assert_intervals_agree_with_tests(result)


def test_models_that_always_agree_in_time_may_still_differ():
    result = evaluate(X, LABELS, learner="lda", versus={"twin": "lda"}, time=np.arange(100))
    assert (result.estimate, result.p_value) == (0, 1)
    assert result.interval == pytest.approx(stats.t.interval(0.95, 7, 0, 1 / 80))


def test_models_that_always_agree_may_still_differ():
    result = evaluate(X, LABELS, versus="logistic")
    assert (result.estimate, result.p_value) == (0, 1)
    assert result.interval == pytest.approx(stats.t.interval(0.95, 9, 0, 1 / 100))
    assert "could be up to 0.023 lower, or up to 0.023 higher" in " ".join(repr(result).split())


@pytest.mark.slow
def test_from_the_terminal_to_the_report(tmp_path, capsys):
    pd.DataFrame(X, columns=list("abc")).assign(y=Y).to_csv(tmp_path / "t.csv", index=False)
    words = ["evaluate", f"data={tmp_path / 't.csv'}", "target=y", f"out={tmp_path / 'out'}"]
    assert main([*words, "versus=[constant,knn]", "versus.knn.k=3"]) == 0
    assert "Holm" in capsys.readouterr().out
    assert "auto_linear versus constant, knn" in (tmp_path / "out" / "report.html").read_text()
    assert simstudy.load(tmp_path / "out").p_value.sel(versus="constant").item() < 0.05
    assert main([*words, "versus=[constant,knn]", "versus.knn.k=4"]) != 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"test": "paired_t"}, "Add versus"),
        ({"versus": []}, "names no learner"),
        ({"versus": ["knn", "tree"], "versus.k": 3}, "versus.NAME.k"),
        ({"versus": "knn", "test": "mcnemar"}, "test must be"),
        ({"versus": "knn", "learner": {"a": "ridge", "b": "tree"}}, "one name"),
    ],
)
def test_refusals(keys, message):
    with pytest.raises(InputError, match=message):
        evaluate(X, Y, **keys)
