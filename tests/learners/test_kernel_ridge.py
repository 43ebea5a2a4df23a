from types import SimpleNamespace

import numpy as np
import pytest
from internals import kernel_ridge
from sklearn import kernel_ridge as scikit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import run
from support_fits import (
    evaluated,
    fitted,
    held_out,
    outputs_by_split,
    table,
)
from support_learners import (
    PLANS,
    assert_agrees,
    data,
    fit_without,
)

from simstudy import InputError, RunError
from simstudy.learners import KernelRidge, Scale


@pytest.fixture(params=["compiled", "LAPACK"], autouse=True)
def _each_solver(request, monkeypatch):
    if request.param == "LAPACK":
        monkeypatch.setattr(kernel_ridge, "SMALL_ROWS", 0)


def twin(learner):
    return scikit.KernelRidge(learner.penalty, kernel="rbf", gamma=learner.gamma)


def expecting(learner, classes, *steps):
    def reference(x, y):
        model = make_pipeline(*steps, twin(learner)).fit(x, 2 * y - 1 if classes else y)
        return SimpleNamespace(predict=model.predict, decision_function=model.predict)

    return reference


@pytest.mark.slow_but_first
@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize(("classes", "output"), [(0, "prediction"), (2, "score")])
@pytest.mark.parametrize(("learner", "p"), [(KernelRidge(), 70), (KernelRidge(1e-3, 0.4), 4)])
def test_agrees_with_scikit_learn(learner, p, classes, output, plan):
    sample = data(41, p, classes, awkward=True)
    assert_agrees(learner, expecting(learner, classes), sample, PLANS[plan], output, 1e-9)


@pytest.mark.parametrize("n", [1, 2, 3, 4])
def test_a_few_rows(n):
    learner, sample = KernelRidge(0.1), data(n, 2, 0)
    (found,) = outputs_by_split(learner, sample, [(np.arange(n), None)], sample.x)
    expected = twin(learner).fit(sample.x, sample.y).predict(sample.x)
    np.testing.assert_allclose(found, expected, 0, 1e-12)


@pytest.mark.parametrize("n", [300, 301])
def test_a_packed_matrix_of_several_blocks(n, monkeypatch):
    monkeypatch.setattr("simstudy.learners.kernels.kernel_ridge.BUDGET", 1)
    learner = KernelRidge(0.1)
    assert_agrees(learner, expecting(learner, 0), data(n, 2, 0), None, "prediction", 1e-10)


def test_many_rows_and_features():
    learner, sample = KernelRidge(0.1), data(160, 150, 0)
    assert_agrees(learner, expecting(learner, 0), sample, PLANS["folds"], "prediction", 1e-10)


def test_after_steps():
    learner, steps = KernelRidge(0.1), {"scale": Scale()}
    expected = expecting(learner, 0, StandardScaler())
    assert_agrees(
        learner, expected, data(30, 3, 0), PLANS["folds"], "prediction", 1e-10, steps=steps
    )


def test_nested_gives_the_estimate_of_scikit_learn():
    sample, penalties = data(50, 3, 0), [0.01, 0.3, 10.0]
    ours = evaluated(sample, "nested", KernelRidge(), tune={"penalty": penalties})
    theirs = evaluated(sample, "nested", twin(KernelRidge()), tune={"alpha": penalties})
    np.testing.assert_allclose(ours.estimate, theirs.estimate)


def test_kernels_keep_their_digits_far_from_the_training_rows():
    distance = np.linspace(0, 26, 400)
    (found,) = outputs_by_split(
        KernelRidge(1, 1), table([0], [2]), [([0], None)], distance[:, None]
    )
    np.testing.assert_allclose(found, np.exp(-(distance**2)), rtol=2e-15)


@pytest.mark.parametrize("label", [0, 1])
def test_one_training_class_predicts_that_class(label):
    sample = table(data(20, 2, 0).x, np.full(20, label), 2)
    assert (held_out(fit_without(KernelRidge(), sample, 2, sample.x)) == label).all()


def test_a_singular_matrix_is_a_failure():
    with pytest.raises(RunError, match="singular"):
        fitted(KernelRidge(1e-20), table([0.0, 0.0, 1.0], [1.0, 2.0, 3.0]))


def test_three_classes_are_refused():
    with pytest.raises(InputError, match="two classes at most"):
        run({"use": "mixture", "classes": 3}, KernelRidge())
