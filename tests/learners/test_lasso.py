import numpy as np
import pytest
from sklearn import linear_model
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import run
from support_fits import (
    about_fits,
    degrees_of_freedom,
    evaluated,
    fitted,
    held_out,
    one_fit,
    table,
)
from support_learners import (
    PLANS,
    assert_agrees,
    data,
    fit_without,
)

from simstudy import RunError
from simstudy.learners import Lasso, Scale


def output_for(classes):
    return "probability" if classes else "prediction"


def expecting(learner, classes, *steps):
    def expected(x, y):
        exact = {"l1_ratio": learner.l1_ratio, "tol": 1e-11, "max_iter": 10**6}
        if not classes:
            model = linear_model.ElasticNet(learner.penalty, **exact)
            return make_pipeline(*steps, model).fit(x, y)
        cost = 1 / (len(y) * learner.penalty)
        model = linear_model.LogisticRegression(C=cost, solver="saga", random_state=0, **exact)
        if model.get_params().get("penalty") == "l2":  # before scikit-learn 1.8
            model.set_params(penalty="elasticnet")
        return make_pipeline(*steps, model).fit(x, y)

    return expected


@pytest.mark.slow_but_first
@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("learner", [Lasso(0.04), Lasso(0.05, 0.4)])
@pytest.mark.parametrize(("p", "classes"), [(6, 0), (60, 0), (150, 0), (6, 2), (6, 3), (6, 4)])
def test_agrees_with_scikit_learn(learner, p, classes, plan):
    sample, expected = data(48, p, classes, awkward=True), expecting(learner, classes)
    assert_agrees(learner, expected, sample, PLANS[plan], output_for(classes), 1e-5)


@pytest.mark.parametrize(("n", "p", "classes"), [(700, 200, 0), (600, 30, 3)])
def test_a_large_design_agrees_with_scikit_learn(n, p, classes):
    learner, sample = Lasso(0.005), data(n, p, classes)
    assert_agrees(learner, expecting(learner, classes), sample, None, output_for(classes), 1e-6)


def test_after_steps():
    learner, steps, sample = Lasso(0.1), {"scale": Scale()}, data(30, 5, 0)
    sample.x[:] = 1e3 + sample.x * np.logspace(-2, 2, 5)
    expected = expecting(learner, 0, StandardScaler())
    assert_agrees(learner, expected, sample, PLANS["folds"], "prediction", 1e-7, steps=steps)


def test_no_penalty_is_least_squares():
    sample, twin = data(40, 6, 0, awkward=True), linear_model.LinearRegression()
    assert_agrees(Lasso(0), twin.fit, sample, PLANS["folds"], "prediction", 1e-7)


def test_nested_gives_the_estimate_of_scikit_learn():
    sample, penalties = data(50, 10, 0), [0.01, 0.1, 1.0]
    ours = evaluated(sample, "nested", Lasso(), tune={"penalty": penalties})
    theirs = evaluated(sample, "nested", linear_model.Lasso(tol=1e-12), tune={"alpha": penalties})
    np.testing.assert_allclose(ours.estimate, theirs.estimate)


def test_the_truth_is_exact():
    ours, sampled = (
        run("linear", learner, "holdout", 30, 4, truth_samples=20000)
        for learner in (Lasso(0.1), linear_model.Lasso(0.1))
    )
    assert (ours.truth_se == 0).all()
    assert (abs(ours.truth.values - sampled.truth.values) < 4 * sampled.truth_se.values).all()


@pytest.mark.parametrize(("present", "classes"), [([0], 2), ([1], 2), ([2], 3), ([0, 2, 3], 4)])
def test_only_classes_in_the_training_set_are_predicted(present, classes):
    x, y = data(30, 2, len(present)).x, np.resize(present, 30)
    result = fit_without(Lasso(0.02), table(x, y, classes), classes, np.r_[x, 1e3 * x])
    assert not about_fits(result)
    assert set(held_out(result)) <= set(present)
    if len(present) > 1:
        expected = expecting(Lasso(0.02), 3)(x, y).predict_proba(x)
        np.testing.assert_allclose(
            held_out(result, "probability")[:30, present], expected, atol=1e-6
        )


@pytest.mark.parametrize("classes", [0, 2])
def test_an_overflow_gives_no_number(classes):
    sample = data(20, 2, classes)
    sample.x[3] = 1e200
    with pytest.raises(RunError, match="No model could be fitted"):
        fitted(Lasso(), sample)


def test_separable_classes_without_a_penalty_are_noted():
    sample = table(np.arange(10.0), np.arange(10) > 4, 2)
    result = evaluated(sample, one_fit, Lasso(0))
    assert ["separable" in text for text in about_fits(result)] == [True]
    np.testing.assert_array_equal(result.model.predict(sample.x), sample.y)


@pytest.mark.parametrize("learner", [Lasso(0.1), Lasso(0.3, 0.2), Lasso(0.3, 0)])
def test_degrees_of_freedom_are_the_divergence_of_the_fitted_values(learner):
    sample, step = data(20, 9, 0, awkward=True), 1e-4

    def divergence(x, y, fit, rng):
        before = fit(x, y).predict(x)
        return sum((fit(x, y + step * e).predict(x) - before) @ e / step for e in np.eye(len(y)))

    expected = evaluated(sample, divergence, learner).estimate
    assert degrees_of_freedom(learner, sample) == pytest.approx(expected, abs=1e-3)
