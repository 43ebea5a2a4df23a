"""Trees, forests and boosting, held against scikit-learn and against themselves."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import run
from support_fits import (
    finest,
    fitted,
    held_out,
    output_of,
    outputs_by_split,
    table,
)
from support_learners import (
    assert_agrees,
    assert_path_is_its_candidates,
    fit_without,
    tree_twin,
)

from simstudy import InputError
from simstudy.learners import Boosting, Forest, Scale, Screen, Tree
from simstudy.protocols import KFold, LooBootstrap

RANDOM = [Tree(), Forest(7), Boosting(7, subsample=0.7, max_features=1)]


def drawn(n, p, classes, seed=0):
    """Values that scikit-learn's single precision holds exactly."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, p)).astype(np.float32).astype(float)
    y = x[:, 0] + x[:, 1 % p] / 2 + rng.standard_normal(n)
    if classes:
        y = np.digitize(y, [0] if classes == 2 else np.linspace(-0.7, 0.7, classes - 1))
    return table(x, y, classes)


def assert_is(learner, estimator, sample, plan, steps=None):
    outputs = "prediction probability" if sample.classes else "prediction"
    new = drawn(600, sample.x.shape[1], 0, 9).x
    assert_agrees(learner, estimator.fit, sample, plan, outputs, 1e-9, 1e-7, new, steps=steps)


@pytest.mark.slow_but_first
@pytest.mark.parametrize("plan", [KFold(2), LooBootstrap(2)], ids=["folds", "bootstrap"])
@pytest.mark.parametrize(
    ("learner", "p", "classes"),
    [
        (Tree(), 1, 0),
        (Tree(), 1, 3),
        (Tree(min_samples_leaf=12), 4, 0),
        (Tree(2, 20), 4, 2),
        (Tree(3, 20), 4, 4),
        (Tree(None, 10, 0.02), 4, 0),
        (Tree(None, 1, 0.015), 2, 2),
        (Tree(None, 1, 0.015), 2, 3),
        (Forest(3, None, 3, 12, bootstrap=False), 4, 0),
        (Boosting(15, min_samples_leaf=12), 4, 0),
        (Boosting(15, 0.5, None, 30), 4, 0),
        (Boosting(15, 0.3, 2, 12), 4, 2),
        (Boosting(8, 0.3, 2, 12), 4, 3),
    ],
    ids=str,
)
def test_a_unique_fit_is_scikit_learns(learner, p, classes, plan):
    assert_is(learner, tree_twin(learner, classes), drawn(400, p, classes, 1), plan)


@pytest.mark.parametrize("learner", [Tree(min_samples_leaf=15), Boosting(9, min_samples_leaf=15)])
def test_tied_values_and_steps(learner):
    sample, plan = drawn(300, 5, 0), LooBootstrap(2)
    assert_is(learner, tree_twin(learner, 0), replace(sample, x=sample.x.round()), plan)
    pipeline = make_pipeline(
        StandardScaler(), SelectKBest(f_regression, k=2), tree_twin(learner, 0)
    )
    assert_is(learner, pipeline, sample, plan, {"scale": Scale(), "screen": Screen(2)})


@pytest.mark.parametrize("present", [[0, 1, 3], [1, 3]])
def test_boosting_ignores_classes_that_training_lacks(present):
    sample, learner = drawn(200, 1, len(present)), Boosting(6, max_depth=1)
    sample, new = table(sample.x, np.array(present)[sample.y], 4), drawn(600, 1, 0, 9).x
    result, theirs = (
        fit_without(learner, sample, 4, new),
        tree_twin(learner, 4).fit(sample.x, sample.y),
    )
    expected = np.zeros((600, 4))
    expected[:, present] = theirs.predict_proba(new)
    np.testing.assert_allclose(held_out(result, "probability"), expected, atol=1e-9)
    np.testing.assert_array_equal(held_out(result), theirs.predict(new))


def test_boosting_scores_are_log_odds():
    sample, learner = drawn(200, 1, 2), Boosting(10, max_depth=1)
    assert_agrees(learner, tree_twin(learner, 2).fit, sample, None, "score", 0, 1e-7)


@pytest.mark.parametrize(("n", "leaf"), [(30, 1), (30, 4), (3000, 1)])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_sorting_each_node_anew_gives_the_same_tree(n, leaf, classes):
    """With one feature that varies, it does not matter how few are tried."""
    sample = drawn(n, 1, classes)
    wide = replace(sample, x=np.pad(sample.x.round(2), [(0, 0), (2, 2)]))
    new = np.pad(np.linspace(-3, 3, 1000)[:, None], [(0, 0), (2, 2)])
    learners = Forest(1, 1, min_samples_leaf=leaf, bootstrap=False), Tree(None, leaf)
    sparse, full = (output_of(fitted(one, wide), new, finest(one, classes)) for one in learners)
    np.testing.assert_array_equal(sparse, full)


@pytest.mark.slow_but_first
@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize(
    ("learner", "tune"),
    [
        (Tree(), {"max_depth": [2, None, 1], "ccp_alpha": [0.0, 0.03]}),
        (Tree(), {"max_depth": [3, 1]}),
        (Forest(), {"n_estimators": [5, 2, 9], "max_depth": [None, 2]}),
        (Boosting(subsample=0.6), {"n_estimators": [6, 1, 3], "learning_rate": [0.1, 0.5]}),
    ],
)
def test_a_model_on_a_path_is_the_one_fitted_alone(learner, tune, classes):
    sample = drawn(50, 7, classes)
    assert_path_is_its_candidates(learner, tune, sample, KFold(3), finest(learner, classes))


@pytest.mark.parametrize("learner", RANDOM)
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_one_row_or_one_target_gives_a_constant(learner, classes):
    rows = table([0.5, 0, 1, 2, *range(9)], [1, 1, 1, 1, *np.arange(9) % (classes or 2)], classes)
    assert (
        outputs_by_split(learner, rows, [([0], None), ([1, 2, 3], None)], [[-1], [5]]) == 1
    ).all()


@pytest.mark.parametrize("learner", [Tree(4, 3), Forest(5, min_samples_leaf=3), Boosting(5)])
@pytest.mark.parametrize(("scale", "offset"), [(2.0**-400, 0), (2.0**400, 0), (1, 2.0**24)])
def test_units_do_not_matter(learner, scale, offset):
    sample = drawn(80, 1, 0)
    moved = replace(sample, x=sample.x * scale + offset, y=sample.y * scale + offset)
    found = (fitted(learner, moved).predict(moved.x) - offset) / scale
    np.testing.assert_allclose(found, fitted(learner, sample).predict(sample.x), atol=1e-6)


@pytest.mark.parametrize(
    ("learner", "tune"),
    [
        (Tree(), {"ccp_alpha": [0.001, 0.01, 0.1], "max_depth": [2, None]}),
        (Forest(), {"n_estimators": [5, 10], "max_features": [0.3, 1.0]}),
        (Boosting(), {"n_estimators": [5, 10], "learning_rate": [0.03, 0.3]}),
    ],
)
def test_nested_and_bootstrap_studies_run_after_steps(learner, tune):
    protocols = {"nested": {"use": "nested", "k": 3}, "bootstrap": LooBootstrap(5)}
    settings = {"tune": tune, "steps": "scale", "truth_samples": 200}
    dataset = run("two_gaussians", learner, protocols, 60, 8, **settings)
    assert not dataset["status"].any()
    assert 0.1587 < dataset["truth"].mean() < 0.42  # between the Bayes rate and chance


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Forest(max_features="half"), "max_features must be a count"),
        (lambda: Forest(max_features=1.5), "max_features must be a count"),
        (lambda: Forest(max_samples=0), "max_samples must be a count"),
        (lambda: Boosting(subsample=0), "leaves no rows"),
        (lambda: run("linear", Forest(stratify=True)), "stratify needs classes"),
        (
            lambda: run("linear", Forest(bootstrap=False, max_samples=10), "none", 9),
            "exceeds the 9",
        ),
    ],
)
def test_bad_settings_are_refused(make, words):
    with pytest.raises(InputError, match=words):
        make()
