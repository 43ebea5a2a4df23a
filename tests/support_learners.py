"""What the tests of the learners share."""

import itertools
from dataclasses import asdict

import numpy as np
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support_fits import (
    about_fits,
    by_split,
    candidate,
    evaluated,
    held_out,
    one_fit,
    output_of,
    splits_of,
    table,
)

from simstudy.learners import Boosting, Forest, Tree
from simstudy.protocols import KFold, LooBootstrap

PLANS = {"folds": KFold(3), "bootstrap": LooBootstrap(3)}
_SPLITS = {}


def data(n, p, classes, seed=0, awkward=False):
    """If `awkward`, the last column is constant and the one before it copies the first."""
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, p))
    y = np.arange(n) % classes if classes else x[:, 0] + rng.standard_normal(n)
    if classes:
        x[:, :2] += 0.7 * y[:, None]
    if awkward:
        x[:, -1], x[:, -2] = 0.1, x[:, 0]
    return table(x, y, classes)


def pairs_of(plan, n):
    """Of a protocol that looks only at the number of rows."""
    if (plan, n) not in _SPLITS:
        _SPLITS[plan, n] = splits_of(plan, table(np.zeros(n), np.arange(n)))
    return _SPLITS[plan, n]


def assert_agrees(learner, reference, rows, plan, outputs, atol, rtol=0, at=None, **keys):
    """Each split's model gives the `outputs` of `reference(x, y)`, which fits its training set.

    That is so for the rows that `plan` holds out, and for all rows or those of `at`.
    """
    outputs, at = outputs.split(), rows.x if at is None else at
    result = evaluated(rows, plan or one_fit, learner, **keys)
    assert not about_fits(result)
    if plan is None:
        theirs = reference(rows.x, rows.y)
        for output in outputs:
            found, expected = (output_of(one, at, output) for one in (result.model, theirs))
            np.testing.assert_allclose(found, expected, rtol, atol)
        return
    pairs, tested = pairs_of(plan, len(rows.y)), result.dataset
    assert set(tested["row"].values) == {row for _, test in pairs for row in test}
    elsewhere = by_split(learner, rows, pairs, at, **keys)
    points = np.vstack([at, rows.x])
    for s, (train, _) in enumerate(pairs):
        theirs, own = reference(rows.x[train], rows.y[train]), tested["split"].values == s
        for output in outputs:
            there, here = np.split(output_of(theirs, points, output), [len(at)])
            found = held_out(elsewhere, output)[s * len(at) : (s + 1) * len(at)]
            np.testing.assert_allclose(found, there, rtol, atol)
            found = held_out(result, output)[own]
            np.testing.assert_allclose(found, here[tested["row"].values[own]], rtol, atol)


def assert_path_is_its_candidates(learner, tune, rows, plan, output, atol=0, rtol=0):
    """Both the models of the splits and the final one, each picked from a fit of the whole grid."""
    for index, values in enumerate(itertools.product(*tune.values())):
        settings = dict(zip(tune, values, strict=True))
        own = settings.pop("learner", learner)
        picked = evaluated(rows, plan, learner, tune=tune, tune_rule=candidate(index))
        alone = evaluated(rows, plan, own, **{f"learner.{k}": v for k, v in settings.items()})
        np.testing.assert_allclose(held_out(picked, output), held_out(alone, output), rtol, atol)
        final = (output_of(one.model, rows.x, output) for one in (picked, alone))
        np.testing.assert_allclose(*final, rtol, atol)


def fit_without(learner, rows, classes, at, **keys):
    """The evaluation at `at` of a fit to `rows`, in a table that has further classes."""
    whole = table(
        np.vstack([rows.x, rows.x[[0] * 3 * classes]]),
        np.r_[rows.y, np.arange(3 * classes) % classes],
        classes,
    )
    return by_split(learner, whole, [(np.arange(len(rows.y)), None)], at, **keys)


TWINS = {
    Tree: (DecisionTreeRegressor, DecisionTreeClassifier),
    Forest: (RandomForestRegressor, RandomForestClassifier),
    Boosting: (GradientBoostingRegressor, GradientBoostingClassifier),
}


def tree_twin(learner, classes, random_state=0):
    settings = {k: v for k, v in asdict(learner).items() if k != "stratify" and v != "auto"}
    assert settings.pop("class_weight") is None  # scikit-learn's regressors have none
    return TWINS[type(learner)][classes > 0](**settings, random_state=random_state)
