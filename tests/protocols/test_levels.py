"""Default intervals and tests hold their level where rows are few, dependent or long-tailed."""

import warnings

import numpy as np
import pandas as pd
import pytest

import simstudy
from simstudy import protocols as p
from simstudy.distributions import (
    Autoregressive,
    Clustered,
    Linear,
    LogisticLabels,
    Sampler,
    SpatialField,
)

FOLDS = p.KFold(repeats=2, interval="calibrated")


def replicates(distribution, learner, protocol, n, number, **more):
    more = {"truth_samples": 2000, "conditioned": False} | more
    study = simstudy.Study(distribution, learner, protocol, n, number, **more)
    return study.run(n_jobs=1, progress=False).squeeze()


def assert_at_most(events, share):
    assert float(events.mean()) <= share + 2 * np.sqrt(share * (1 - share) / events.size)


def assert_holds_each_side(found):
    assert_at_most(~(found["truth"] <= found["upper"]), 0.05)
    assert_at_most(~(found["truth"] >= found["lower"]), 0.05)


def evaluate(table, **keys):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return simstudy.evaluate(table, target="y", checks=False, **keys)


def lognormal_target(n, rng):
    x = rng.normal(size=(n, 2))
    return x, np.exp(0.5 * x[:, 0] + rng.normal(size=n))


def lognormal_feature(n, rng):
    x = rng.normal(size=(n, 2))
    return np.exp(1.5 * x), x.sum(1) + rng.normal(size=n)


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["squared", "rmse", "r2"])
@pytest.mark.parametrize("draw", [lognormal_target, lognormal_feature])
def test_a_squared_error_with_a_long_tail_holds_each_side(draw, metric):
    assert_holds_each_side(replicates(Sampler(draw), "ridge", FOLDS, 100, 400, metrics=[metric]))


def test_normal_errors_keep_finite_limits():
    found = replicates(Linear(), "ridge", FOLDS, 100, 1000)
    assert_holds_each_side(found)
    assert_at_most(~np.isfinite(found["upper"]), 0.01)


@pytest.mark.parametrize("metric", ["squared", "absolute"])
def test_one_wild_value_does_not_raise_the_lower_limit(metric):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=200)})
    table["y"] = table["x"] + rng.normal(size=200)
    clean = evaluate(table, learner="ridge", metrics=metric)
    table.loc[7, "x"] = 1e6
    wild = evaluate(table, learner="ridge", metrics=metric)
    # The fit to all rows ignores x, which at most doubles its loss.
    assert wild.estimate > 1000
    assert 0 < wild.interval[0] < 2 * clean.estimate
    assert np.isinf(wild.interval[1]) == (metric == "squared")


@pytest.mark.slow
@pytest.mark.parametrize("sites", [5, 10])
def test_few_groups_hold_each_side_with_finite_limits(sites):
    folds = p.KFold(5, grouped=True, interval="calibrated")
    found = replicates(Clustered(sites=sites), "ridge", folds, 200, 2000)
    assert_holds_each_side(found)
    assert_at_most(~np.isfinite(found["upper"]), 0.02)


def test_errors_that_persist_are_covered():
    found = replicates(Autoregressive((0.95,)), "constant", "forward", 200, 2000)
    assert_at_most(~((found["lower"] <= found["truth"]) & (found["truth"] <= found["upper"])), 0.1)
    assert_at_most(~np.isfinite(found["upper"]), 0.02)


@pytest.mark.parametrize("years", [6, 12, 20])
def test_a_short_panel_whose_errors_grow_gets_a_usable_interval(years):
    rng = np.random.default_rng(0)
    year, x = np.repeat(np.arange(years), 30), rng.normal(size=30 * years)
    table = pd.DataFrame({"year": year, "x": x, "y": year + x + rng.normal(size=len(x))})
    result = evaluate(table, time="year", learner="ridge", metrics="squared")
    following = 1 + (years - year.mean()) ** 2  # the loss of the final model in the next year
    low, high = result.interval
    assert result.estimate / 10 < low < following < high < 20 * result.estimate


@pytest.mark.slow
@pytest.mark.parametrize("signal", [0.5, 1.5])
def test_the_calibration_slope_of_a_tuned_model_holds_each_side(signal):
    found = replicates(
        LogisticLabels(signal=signal),
        "logistic",
        p.Nested(stratified=True, interval="calibrated"),
        100,
        300,
        metrics={"slope": {"use": "calibration_slope", "pooled": True}},
        tune={"penalty": [0.1, 3, 100]},
        tune_metric="brier",
    )
    assert_holds_each_side(found)


@pytest.mark.slow
def test_a_true_null_on_a_smooth_map_is_seldom_rejected():
    near = {"use": "knn", "k": 1}
    found = replicates(
        SpatialField(range=0.4),
        near,
        p.SpatialKFold(test="guarded_t"),
        100,
        600,
        truth_samples=100,
        steps={"columns": {"keep": [2]}},
        versus=near | {"step": {"columns": {"keep": [3]}}},
    )
    assert_at_most(found["p_value"] < 0.05, 0.065)


@pytest.mark.parametrize("keys", [{"coordinates": ["east", "north"]}, {"time": "east"}])
@pytest.mark.parametrize("versus", [None, "knn"])
def test_limits_lie_in_the_range_when_presences_are_clustered(keys, versus):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((200, 3)), columns=["east", "north", "x"])
    table["y"] = (table["east"] > 0.8) & (table["north"] > 0.7)
    result = evaluate(table, learner="logistic", metrics="brier", versus=versus, **keys)
    low, high = result.interval
    assert (-1 if versus else 0) <= low <= result.estimate <= high <= 1


@pytest.mark.slow
@pytest.mark.parametrize("offset", [0, 1e6])
@pytest.mark.parametrize("protocol", ["kfold", "holdout", "five_by_two", "forward"])
def test_models_that_differ_by_rounding_are_equal(protocol, offset):
    found = replicates(
        Sampler(lambda n, rng: (rng.normal(size=(n, 3)), offset + rng.normal(size=n))),
        "constant",
        protocol,
        60,
        40,
        truth_samples=100,
        versus={"use": "lasso", "penalty": 1e6},
    )
    assert (found["estimate"] == 0).all()
    assert (found["p_value"] == 1).all()


def test_a_small_real_difference_is_not_taken_for_rounding():
    rival = {"use": "ridge", "penalty": 1.0001}
    found = replicates(Linear(), {"use": "ridge", "penalty": 1}, "kfold", 60, 20, versus=rival)
    assert (found["estimate"] != 0).all()
    assert (found["p_value"] < 1).all()
