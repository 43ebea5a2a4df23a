"""Trees, forests and boosting, held against scikit-learn and against their own contract."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from internals import Problem, Sample, Splits, classes_or_numbers
from sklearn import config_context
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import fit, index_pairs, one, run, stream

from simstudy import InputError
from simstudy.learners import Boosting, Forest, Scale, Screen, Tree
from simstudy.protocols import KFold, LooBootstrap

TWINS = {
    Tree: (DecisionTreeRegressor, DecisionTreeClassifier),
    Forest: (RandomForestRegressor, RandomForestClassifier),
    Boosting: (GradientBoostingRegressor, GradientBoostingClassifier),
}
RANDOM = [Tree(), Forest(7), Boosting(7, subsample=0.7, max_features=1)]


def batch(replicates, n, p, classes, seed=0):
    """Values that scikit-learn's single precision holds exactly."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((replicates, n, p)).astype(np.float32).astype(float)
    y = x[..., 0] + x[..., 1 % p] / 2 + rng.standard_normal((replicates, n))
    if classes:
        y = np.digitize(y, [0] if classes == 2 else np.linspace(-0.7, 0.7, classes - 1)) * 1.0
    return Sample(x, y, classes_or_numbers(classes), stream=stream(seed, replicates))


def twin(learner, classes, random_state=0):
    settings = {k: v for k, v in learner.settings().items() if k != "stratify" and v != "auto"}
    assert settings.pop("class_weight") is None  # scikit-learn's regressors have none
    return TWINS[type(learner)][classes > 0](**settings, random_state=random_state)


def outputs(models, x, classes):
    return models.predict(x, None, "probability" if classes else "prediction")


def theirs(estimator, x, classes):
    if not classes:
        return estimator.predict(x)
    shares = np.zeros((len(x), classes))
    shares[:, estimator.classes_.astype(int)] = estimator.predict_proba(x)
    return shares[:, 1] if classes == 2 else shares


def assert_agrees(learner, estimator, sample, plan, steps=None):
    splits, classes = plan.procedure.scheme.plan(sample, stream()), sample.classes
    models, new = fit(learner, sample, splits, steps=steps), batch(1, 600, sample.features, 0, 9).x
    x, y = sample.x[0], sample.y[0]
    for s, (train, _) in enumerate(index_pairs(splits)):
        estimator.fit(x[train], y[train])
        expected = theirs(estimator, new[0], classes)
        np.testing.assert_allclose(outputs(models, new, classes)[0, s, 0], expected, atol=1e-9)
        rows = slice(None) if splits.test is None else splits.test[0, s]
        on_test = models.predict(sample.x, splits.test, "prediction")[0, s, 0]
        np.testing.assert_allclose(on_test, estimator.predict(x[rows]), atol=1e-9)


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
    assert_agrees(learner, twin(learner, classes), batch(1, 400, p, classes), plan)


@pytest.mark.parametrize("learner", [Tree(min_samples_leaf=15), Boosting(9, min_samples_leaf=15)])
def test_tied_values_and_steps(learner):
    sample, plan = batch(1, 300, 5, 0), LooBootstrap(2)
    assert_agrees(learner, twin(learner, 0), replace(sample, x=sample.x.round()), plan)
    pipeline = make_pipeline(StandardScaler(), SelectKBest(f_regression, k=2), twin(learner, 0))
    assert_agrees(learner, pipeline, sample, plan, {"scale": Scale(), "screen": Screen(2)})


@pytest.mark.parametrize("present", [[0, 1, 3], [1, 3]])
def test_boosting_ignores_classes_that_training_lacks(present):
    sample = batch(1, 200, 1, len(present))
    sample = replace(
        sample, y=np.array(present, float)[sample.y.astype(int)], target=classes_or_numbers(4)
    )
    assert_agrees(Boosting(6, max_depth=1), twin(Boosting(6, max_depth=1), 4), sample, KFold(2))


def test_boosting_scores_are_log_odds():
    sample, learner = batch(1, 200, 1, 2), Boosting(10, max_depth=1)
    expected = twin(learner, 2).fit(sample.x[0], sample.y[0]).decision_function(sample.x[0])
    np.testing.assert_allclose(
        fit(learner, sample).predict(sample.x, None, "score").ravel(), expected
    )


@pytest.mark.parametrize(
    ("learner", "classes"),
    [
        (Tree(), 2),
        (Tree(), 0),
        (Forest(4), 2),
        (Forest(4, min_samples_leaf=4), 3),
        (Forest(4, 0.5, min_samples_leaf=3, max_samples=0.7), 0),
        (Boosting(5, 0.5, subsample=0.5, max_features="sqrt"), 2),
    ],
    ids=str,
)
def test_a_random_fit_has_scikit_learns_mean_estimate_and_risk(learner, classes):
    replicates, n = 120, 40
    sample = batch(replicates, n + 300, 6, classes)
    x, y = sample.x, sample.y
    models = fit(learner, replace(sample, x=x[:, :n], y=y[:, :n]))
    with config_context(skip_parameter_validation=True, assume_finite=True):
        fitted = [
            twin(learner, classes, random_state=r).fit(x[r, :n], y[r, :n])
            for r in range(replicates)
        ]
        looped = np.array([theirs(e, x[r], classes) for r, e in enumerate(fitted)])
    target = np.eye(classes)[y.astype(int)] if classes > 2 else y
    gap = (outputs(models, x, classes)[:, 0, 0] - target) ** 2 - (looped - target) ** 2
    for rows in (slice(n), slice(n, n + 10), slice(n, None)):  # trained on, held out, and the truth
        paired = gap[:, rows].reshape(replicates, -1).mean(1)
        assert abs(paired.mean()) <= 3.5 * paired.std() / np.sqrt(replicates)


@pytest.mark.parametrize(("n", "leaf"), [(30, 1), (30, 4), (3000, 1)])
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_sorting_each_node_anew_gives_the_same_tree(n, leaf, classes):
    """With one feature that varies, it does not matter how few are tried."""
    sample = batch(1, n, 1, classes)
    wide = replace(sample, x=np.pad(sample.x.round(2), [(0, 0), (0, 0), (2, 2)]))
    new = np.pad(np.linspace(-3, 3, 1000)[None, :, None], [(0, 0), (0, 0), (2, 2)])
    forest = Forest(1, 1, min_samples_leaf=leaf, bootstrap=False)
    sparse, full = (outputs(fit(each, wide), new, classes) for each in (forest, Tree(None, leaf)))
    np.testing.assert_array_equal(sparse, full)


def impurity(target, weight):
    """The sum of squares, which for indicators of classes is the weighted Gini impurity."""
    return weight @ np.square(target - np.average(target, 0, weight)).sum(1)


@given(
    seed=st.integers(0, 999),
    classes=st.sampled_from([0, 2, 2, 2, 3]),
    n=st.sampled_from([5, 24, 70]),
    p=st.sampled_from([1, 3, 18]),
    decimals=st.sampled_from([0, 1, 9]),
)
def test_every_split_is_the_best_of_all(seed, classes, n, p, decimals):
    sample = batch(1, n, p, classes, seed)
    sample = replace(sample, x=sample.x.round(decimals))
    splits = LooBootstrap(2).procedure.scheme.plan(sample, stream(seed)).select(slice(0, 1))
    nodes, x, y = fit(Tree(), sample, splits).trees.nodes, sample.x[0], sample.y[0]
    target = np.eye(classes)[y.astype(int)] if classes else y[:, None]
    pending = [(0, splits.counts[0, 0].astype(float))]
    for index, weight in pending:
        node, inside = nodes[index], x[weight > 0]
        if node["left"] == index:
            assert not np.ptp(y[weight > 0]) or not np.ptp(inside, 0).any()
            continue
        right = x[:, node["feature"]] > node["threshold"]
        children = [weight * ~right, weight * right]
        pending += enumerate(children, int(node["left"]))
        low, high = (x[child > 0, node["feature"]] for child in children)
        assert node["threshold"] == pytest.approx((low.max() + high.min()) / 2)
        left = ((x <= inside[:, None]) * weight[:, None]).swapaxes(1, 2).reshape(-1, n)
        left = left[left.sum(1) < weight.sum()]
        explained = sum(((w @ target) ** 2).sum(1) / w.sum(1) for w in (left, weight - left))
        least = weight @ (target**2).sum(1) - explained.max()
        assert sum(impurity(target, child) for child in children) == pytest.approx(least, abs=1e-9)


def test_equally_good_features_are_chosen_equally_often():
    x = np.tile(np.arange(6.0)[:, None], (2000, 1, 4))
    sample = Sample(x, (x[..., 0] > 2) * 1.0, classes_or_numbers(2), stream=stream(0, 2000))
    shares = outputs(fit(Tree(), sample), np.tile(5 * np.eye(4), (2000, 1, 1)), 2).mean(0).ravel()
    np.testing.assert_allclose(shares, 0.25, atol=4 * np.sqrt(3 / 16 / 2000))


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
    sample = batch(2, 50, 7, classes)
    splits = KFold(3).procedure.scheme.plan(sample, stream(0, 2))
    together = fit(learner, sample, splits, tune)
    for c, place in enumerate(np.ndindex(*map(len, tune.values()))):
        own = learner.updated({key: tune[key][i] for key, i in zip(tune, place, strict=True)})
        alone = outputs(fit(own, sample, splits), sample.x, classes)
        picked = together.pick(np.full((2, 3, 1), c))
        np.testing.assert_array_equal(outputs(picked, sample.x, classes), alone)
        np.testing.assert_array_equal(outputs(together, sample.x, classes)[:, :, c], alone[:, :, 0])


@pytest.mark.parametrize("learner", RANDOM)
@given(seed=st.integers(0, 99), classes=st.sampled_from([0, 2, 3]), n=st.integers(4, 40))
def test_a_fit_depends_on_its_own_training_rows_alone(learner, seed, classes, n):
    sample = batch(3, n, 5, classes, seed)
    sample = replace(sample, x=sample.x.round(1))
    splits = LooBootstrap(3).procedure.scheme.plan(sample, stream(seed, 3))
    expected = outputs(fit(learner, sample, splits), sample.x, classes)[1, 2]
    own, split = sample.take(slice(1, 2)), splits.take(slice(1, 2)).select(slice(2, 3))
    held_out = split.counts[:, 0] == 0
    x = np.where(held_out[..., None], np.inf if seed % 2 else own.x[:, ::-1], own.x)
    other = replace(own, x=x, y=np.where(held_out, own.y[:, ::-1], own.y))
    np.testing.assert_array_equal(
        outputs(fit(learner, other, split), own.x, classes)[0, 0], expected
    )


@pytest.mark.parametrize("learner", [*RANDOM, Forest(5, 2, None, 3, stratify=True)])
def test_counts_act_as_repeated_rows(learner, monkeypatch):
    monkeypatch.setattr(Splits, "seeds", lambda *_: np.array([[7]], np.uint64))
    sample = batch(1, 60, 5, 2)
    splits = LooBootstrap(2).procedure.scheme.plan(sample, stream()).select(slice(0, 1))
    rows = index_pairs(splits)[0][0]
    repeated = fit(learner, one(sample.x[0, rows], sample.y[0, rows], 2))
    counted = fit(learner, sample, splits)
    np.testing.assert_allclose(outputs(counted, sample.x, 2), outputs(repeated, sample.x, 2))


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_out_of_bag_averages_the_trees_without_each_row(classes):
    sample, sizes = batch(2, 40, 3, classes), np.arange(1, 7)
    models = fit(Forest(), sample, tune={"n_estimators": sizes.tolist()}).take(slice(1, 2))
    means = outputs(models, sample.x[1:], classes)[0, 0].reshape(6, 40, -1)
    each = np.diff(means * sizes[:, None, None], axis=0, prepend=0)
    unseen = ~models.in_bag[6:, :, None]
    with np.errstate(invalid="ignore"):
        expected = (each * unseen).cumsum(0) / unseen.cumsum(0)
    found = models.out_of_bag("probability" if classes else "prediction")
    np.testing.assert_allclose(found.reshape(expected.shape), expected, atol=1e-12)
    if not classes:  # a full tree reproduces just the rows that it has seen
        np.testing.assert_array_equal(np.isclose(each[..., 0], sample.y[1]), ~unseen[..., 0])


def test_bags_have_the_stated_sizes():
    sample = one(np.arange(40), np.arange(40) < 10, 2)
    bags = fit(Forest(2000), sample).in_bag
    np.testing.assert_allclose(bags.mean(0), 1 - (39 / 40) ** 40, atol=4 * 0.48 / np.sqrt(2000))
    assert set(fit(Forest(bootstrap=False, max_samples=13), sample).in_bag.sum(1)) == {13}
    bags = fit(Forest(2000, bootstrap=False, max_samples=0.6, stratify=True), sample).in_bag
    assert (set(bags[:, :10].sum(1)), set(bags[:, 10:].sum(1))) == ({6}, {18})
    np.testing.assert_allclose(bags.mean(0), 0.6, atol=4 * 0.49 / np.sqrt(2000))
    assert Forest().bagged
    assert Forest(bootstrap=False, max_samples=1).bagged
    assert not Forest(bootstrap=False, max_samples=1.0).bagged


@pytest.mark.parametrize("learner", RANDOM)
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_an_infinite_feature_fails_just_the_fits_and_rows_that_meet_it(learner, classes):
    sample = batch(2, 12, 3, classes)
    sample.x[1, 0, 2] = np.inf
    models = fit(learner, sample, Splits.holding_out(12, np.tile([[0, 1], [2, 3]], (2, 1, 1))))
    failed = np.isnan(models.predict(sample.x, None, "prediction"))[:, :, 0]
    assert not failed[0].any()
    assert failed[1].tolist() == [[True] + [False] * 11, [True] * 12]
    assert [(note.replicate, note.failed) for note in models.notes()] == [(1, True)]


@pytest.mark.parametrize("learner", RANDOM)
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_one_row_or_one_target_gives_a_constant(learner, classes):
    for x in ([[0.5]], [[0.0], [1.0], [2.0]]):
        models = fit(learner, one(x, np.ones(len(x)), classes))
        assert (models.predict(np.array([[[-1.0], [5.0]]]), None, "prediction") == 1).all()


@pytest.mark.parametrize("learner", [Tree(4, 3), Forest(5, min_samples_leaf=3), Boosting(5)])
@pytest.mark.parametrize(("scale", "offset"), [(2.0**-400, 0), (2.0**400, 0), (1, 2.0**24)])
def test_units_do_not_matter(learner, scale, offset):
    sample = batch(1, 80, 1, 0)
    moved = replace(sample, x=sample.x * scale + offset, y=sample.y * scale + offset)
    found = (outputs(fit(learner, moved), moved.x, 0) - offset) / scale
    np.testing.assert_allclose(found, outputs(fit(learner, sample), sample.x, 0), atol=1e-6)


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


@pytest.mark.parametrize("learner", TWINS)
def test_twins_account_for_every_parameter(learner):
    for estimator in TWINS[learner]:

        def found(estimator=estimator, **changes):
            return learner.twin_of(estimator.__name__, estimator(**changes).get_params())

        assert found(max_depth=4, random_state=1).max_depth == 4
        assert found(min_samples_split=5) is None
        assert found(min_samples_leaf=0.1) is None
    assert learner.twin_of("ExtraTreesClassifier", {}) is None


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Forest(max_features="half"), "max_features must be a count"),
        (lambda: Forest(max_features=1.5), "max_features must be a count"),
        (lambda: Forest(max_samples=0), "max_samples must be a count"),
        (lambda: Boosting(subsample=0), "leaves no rows"),
        (lambda: Forest(stratify=True).check(Problem(9, 2)), "stratify needs classes"),
        (lambda: Forest(bootstrap=False, max_samples=10).check(Problem(9, 2)), "exceeds the 9"),
    ],
)
def test_bad_settings_are_refused(make, words):
    with pytest.raises(InputError, match=words):
        make()
