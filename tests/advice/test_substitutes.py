"""Which estimators `advise` replaces by a built-in learner, and what it refuses to simulate."""

import json
import time

import numpy as np
import pytest
from internals import Grid, Sample, classes_or_numbers, substituted
from lightgbm import LGBMClassifier
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestClassifier as Forest
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from simstudy import InputError, advise, learners

RNG = np.random.default_rng(0)
X = RNG.normal([5, 0, 0, 0], size=(150, 4))
AMOUNT = X @ [1, 0.5, 0.5, 0] + RNG.normal(size=150)
EVENT = (AMOUNT > 5.5) * 1


def simulated(estimator, tune, sample):
    grid = Grid.of(learners.Estimator(estimator), tune, {})
    return substituted(grid, sample, of_pipelines=True).grid.candidates


@pytest.mark.parametrize(
    ("estimator", "tune", "expected"),
    [
        (Ridge(), {"alpha": [1, 9]}, [learners.Ridge(1), learners.Ridge(9)]),
        (make_pipeline(StandardScaler(), Ridge(3)), {}, [learners.Ridge(3)]),
        (LogisticRegression(), {}, [learners.Logistic(0.5)]),
        (Forest(30, random_state=1), {}, [learners.Forest(30, "sqrt")]),
    ],
)
def test_an_estimator_that_predicts_alike_is_replaced(estimator, tune, expected):
    numeric = "Ridge" in repr(estimator)
    sample = (
        Sample(X[None], AMOUNT[None])
        if numeric
        else Sample(X[None], EVENT[None] * 1.0, classes_or_numbers(2))
    )
    assert [one.final for one in simulated(estimator, tune, sample)] == expected


@pytest.mark.parametrize(
    ("estimator", "tune"),
    [
        (Forest(10), {"max_leaf_nodes": [2, 8, 64]}),
        (Forest(10), {"max_leaf_nodes": [None, 2]}),
        (Forest(10, class_weight={0: 1, 1: 9}), {}),
        (Forest(10, ccp_alpha=0.05), {}),
        (XGBClassifier(n_estimators=5, n_jobs=1), {"min_child_weight": [1, 20]}),
        (LGBMClassifier(num_trees=2, n_jobs=1, verbose=-1), {}),
        (LogisticRegression(solver="liblinear"), {}),
        (make_pipeline(SelectKBest(k=1), LogisticRegression()), {}),
    ],
)
def test_any_other_is_simulated_itself(estimator, tune):
    found = simulated(estimator, tune, Sample(X[None], EVENT[None] * 1.0, classes_or_numbers(2)))
    assert [type(one.estimator) for one in found] == [type(estimator)] * len(found)


def test_the_advice_names_the_substitute():
    advice = advise(X, AMOUNT, learner=Ridge(3), protocols="holdout", replicates=16, checks=False)
    (note,) = json.loads(advice.dataset.attrs["relatives"])
    assert note.startswith("Ridge was simulated by ridge (penalty=3")


@pytest.mark.slow
def test_a_table_too_wide_to_simulate_is_refused():
    with pytest.raises(InputError, match="features are too many"):
        advise(RNG.normal(size=(200, 9000)), RNG.normal(size=200))


def test_an_estimator_too_slow_to_simulate_is_refused(monkeypatch):
    minutes = iter(range(0, 10**6, 60))
    monkeypatch.setattr(time, "process_time", lambda: next(minutes))
    with pytest.raises(InputError, match="replicates=16 to wait"):
        advise(X, AMOUNT, learner=DummyRegressor())
