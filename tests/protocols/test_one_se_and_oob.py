"""The simplest candidate within one standard error, and rows that are never out of bag."""

import itertools

import numpy as np
import pytest
from lightgbm import LGBMRegressor
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.tree import DecisionTreeRegressor
from support_fits import (
    evaluated,
    table,
)
from xgboost import XGBRegressor

from simstudy import InputError, evaluate
from simstudy.protocols import KFold

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 3))
RISK = X[:, 0] + RNG.normal(size=400)
RARE = (np.sort(RISK)[-20] <= RISK) * 1


@pytest.mark.slow_but_first
@pytest.mark.parametrize(
    ("estimator", "tune", "ranks"),
    [
        (LGBMRegressor(n_estimators=1, n_jobs=1, verbose=-1), {"max_depth": [1, 2, -1]}, [0, 1, 2]),
        (LGBMRegressor(n_estimators=1, n_jobs=1, verbose=-1), {"max_depth": [0, 9, 3]}, [2, 1, 0]),
        (XGBRegressor(n_estimators=1, n_jobs=1), {"max_depth": [0, 9, 3]}, [2, 1, 0]),
        (XGBRegressor(n_estimators=1, n_jobs=1), {"max_leaves": [4, 0, 8]}, [0, 2, 1]),
        (DecisionTreeRegressor(), {"max_depth": [None, 9, 3]}, [2, 1, 0]),
        (DecisionTreeRegressor(), {"ccp_alpha": [0, 1, 0.5]}, [2, 0, 1]),
    ],
)
def test_no_limit_is_the_least_simple(estimator, tune, ranks):
    """Under a loss that ties all candidates, the simplest of any two is chosen."""
    ((name, values),) = tune.items()
    keys = {"tune_rule": "one_se", "metrics": lambda y, prediction: y}
    for pair in itertools.combinations(range(3), 2):
        grid = {name: [values[i] for i in pair]}
        result = evaluated(table(X[:12], RISK[:12]), KFold(2), estimator, tune=grid, **keys)
        assert result.chosen == {name: values[min(pair, key=ranks.__getitem__)]}


@pytest.mark.parametrize(
    ("estimator", "tune"),
    [
        (XGBRegressor(), {"max_depth": [None, 9]}),
        (DecisionTreeRegressor(), {"min_samples_leaf": [5, 0.3]}),
    ],
)
def test_values_without_an_order_are_refused(estimator, tune):
    with pytest.raises(InputError, match="cannot tell"):
        evaluate(X, RISK, learner=estimator, tune=tune, tune_rule="one_se")


def test_one_se_by_auc_in_a_three_way_split():
    keys = {"tune": {"penalty": [0.1, 10]}, "tune_rule": "one_se", "tune_metric": "auc"}
    result = evaluate(X, RISK > 0, learner="logistic", protocol="triple", checks=False, **keys)
    assert result.chosen == {"penalty": 10}


class EventsInEveryBag(BaggingClassifier):
    __module__ = BaggingClassifier.__module__

    @property
    def estimators_samples_(self):
        return [np.r_[bag, np.flatnonzero(RARE)[5:]] for bag in super().estimators_samples_]


def out_of_bag(learner, y=RARE, **keys):
    with pytest.warns(UserWarning, match="oob") as caught:
        result = evaluate(X, y, learner=learner, protocol="oob", checks=False, **keys)
    return result.estimate, " ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize(
    "learner", [RandomForestClassifier(30, class_weight="balanced"), EventsInEveryBag(None, 30)]
)
def test_oob_gives_no_estimate_without_its_share_of_a_class(learner):
    bags = RandomForestClassifier(1, class_weight="balanced", random_state=0).fit(X, RARE)
    if "Forest" in repr(learner) and RARE[bags.estimators_samples_[0]].mean() < 0.25:
        pytest.skip("this scikit-learn does not resample by the class weights")
    estimate, said = out_of_bag(learner)
    assert np.isnan(estimate)
    assert "cannot score the rows of a class" in said


@pytest.mark.parametrize(
    "learner", [{"use": "forest", "n_estimators": 3}, BaggingClassifier(None, 3)]
)
def test_oob_of_few_members_says_what_it_leaves_out(learner):
    estimate, said = out_of_bag(learner, RISK > 0)
    assert np.isfinite(estimate)
    share = float(said.split("oob leaves out ")[1].split("%")[0]) / 100
    assert share == pytest.approx(0.632**3, abs=4 * np.sqrt(0.25 * 0.75 / 400))
