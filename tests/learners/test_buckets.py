"""Buckets only narrow down a two-class tree's search: its splits are the exact ones."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from simstudy import evaluate
from simstudy.learners import Tree

pytestmark = pytest.mark.filterwarnings("ignore:resubstitution")
BARE = {"protocol": "resubstitution", "metrics": "brier", "checks": False}


def table(seed, n):
    """Smooth, tied, mostly zero and binary features, of which any may carry a weak signal."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 4)).round(2 if seed % 2 else 9)
    x = x.astype(np.float32).astype(float)  # as scikit-learn keeps them
    x[:, 1], x[:, 2], x[:, 3] = x[:, 1].round() / 2, x[:, 2].clip(0.5), x[:, 3] > 1
    log_odds = x @ (rng.normal(size=4) * rng.integers(2, size=4)) + rng.uniform(-2, 1)
    return x, rng.logistic(size=n) < log_odds


@pytest.mark.parametrize("seed", range(12))
def test_a_stump_has_the_least_impurity_of_any_threshold(seed):
    """A tree's Brier score on its own rows is half of its Gini impurity."""
    x, y = table(seed, 500 + 1000 * seed)
    least = np.inf
    for column in x.T:
        order = np.argsort(column)
        left, ones = np.arange(1, len(y)), np.cumsum(y[order])[:-1]
        within = y.sum() - ones**2 / left - (y.sum() - ones) ** 2 / (len(y) - left)
        least = min(least, within[np.diff(column[order]) > 0].min() / len(y))
    assert evaluate(x, y, learner=Tree(1), **BARE).estimate == pytest.approx(least, rel=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_a_large_tree_is_scikit_learns(seed):
    x, y = table(seed, 20_000)
    ours = evaluate(x, y, learner=Tree(4), **BARE).model.predict_proba(x)
    np.testing.assert_allclose(ours, DecisionTreeClassifier(max_depth=4).fit(x, y).predict_proba(x))
