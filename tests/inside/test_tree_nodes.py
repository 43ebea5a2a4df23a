"""The nodes, bags and seeds of trees, and what takes many fits to the same rows."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from internals import Sample, Splits, classes_or_numbers
from sklearn import config_context
from support_inside import fit, index_pairs, one, stream
from support_learners import tree_twin

from simstudy.learners import Boosting, Forest, Tree
from simstudy.protocols import LooBootstrap

RANDOM = [Tree(), Forest(7), Boosting(7, subsample=0.7, max_features=1)]


def batch(replicates, n, p, classes, seed=0):
    """Values that scikit-learn's single precision holds exactly."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((replicates, n, p)).astype(np.float32).astype(float)
    y = x[..., 0] + x[..., 1 % p] / 2 + rng.standard_normal((replicates, n))
    if classes:
        y = np.digitize(y, [0] if classes == 2 else np.linspace(-0.7, 0.7, classes - 1)) * 1.0
    return Sample(x, y, classes_or_numbers(classes), stream=stream(seed, replicates))


def outputs(models, x, classes):
    return models.predict(x, None, "probability" if classes else "prediction")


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


def theirs(estimator, x, classes):
    if not classes:
        return estimator.predict(x)
    shares = np.zeros((len(x), classes))
    shares[:, estimator.classes_.astype(int)] = estimator.predict_proba(x)
    return shares[:, 1] if classes == 2 else shares


@pytest.mark.slow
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
            tree_twin(learner, classes, random_state=r).fit(x[r, :n], y[r, :n])
            for r in range(replicates)
        ]
        looped = np.array([theirs(e, x[r], classes) for r, e in enumerate(fitted)])
    target = np.eye(classes)[y.astype(int)] if classes > 2 else y
    gap = (outputs(models, x, classes)[:, 0, 0] - target) ** 2 - (looped - target) ** 2
    for rows in (slice(n), slice(n, n + 10), slice(n, None)):  # trained on, held out, and the truth
        paired = gap[:, rows].reshape(replicates, -1).mean(1)
        assert abs(paired.mean()) <= 3.5 * paired.std() / np.sqrt(replicates)


def test_equally_good_features_are_chosen_equally_often():
    x = np.tile(np.arange(6.0)[:, None], (2000, 1, 4))
    sample = Sample(x, (x[..., 0] > 2) * 1.0, classes_or_numbers(2), stream=stream(0, 2000))
    shares = outputs(fit(Tree(), sample), np.tile(5 * np.eye(4), (2000, 1, 1)), 2).mean(0).ravel()
    np.testing.assert_allclose(shares, 0.25, atol=4 * np.sqrt(3 / 16 / 2000))
