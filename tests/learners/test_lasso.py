import numpy as np
import pytest
from checks import PLANS, assert_agrees, assert_fits_stand_alone, data
from hypothesis import given, settings
from hypothesis import strategies as st
from internals import Splits
from scipy.special import expit, softmax
from sklearn import linear_model
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import apply, fit, one, run

from simstudy.learners import Lasso, Scale


def output_for(classes):
    return "probability" if classes else "prediction"


def expecting(learner, classes, *steps):
    def expected(x, y, new):
        exact = {"l1_ratio": learner.l1_ratio, "tol": 1e-11, "max_iter": 10**6}
        if not classes:
            model = linear_model.ElasticNet(learner.penalty, **exact)
            return make_pipeline(*steps, model).fit(x, y).predict(new)
        cost = 1 / (len(y) * learner.penalty)
        model = linear_model.LogisticRegression(C=cost, solver="saga", random_state=0, **exact)
        if model.get_params().get("penalty") == "l2":  # before scikit-learn 1.8
            model.set_params(penalty="elasticnet")
        shares = make_pipeline(*steps, model).fit(x, y).predict_proba(new)
        return shares[:, 1] if classes == 2 else shares

    return expected


def freedom(learner, sample):
    path = {key: np.array([[getattr(learner, key)]]) for key in learner.path}
    return learner.degrees_of_freedom(sample, Splits.whole(sample), path).item()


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
    assert_agrees(learner, expected, sample, PLANS["folds"], "prediction", 1e-7, steps)


def test_no_penalty_is_least_squares():
    def expected(x, y, new):
        return linear_model.LinearRegression().fit(x, y).predict(new)

    sample = data(40, 6, 0, awkward=True)
    assert_agrees(Lasso(0), expected, sample, PLANS["folds"], "prediction", 1e-7)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.integers(0, 2**32),
    st.integers(8, 60),
    st.sampled_from([3, 20, 70, 140]),
    st.sampled_from([0, 2, 3, 4]),
    st.sampled_from([0.0, 0.99]),
)
def test_every_fit_of_a_path_meets_the_conditions_for_a_minimum(seed, n, p, classes, shared):
    sample = data(n, p, classes, seed, awkward=True)
    x, y = sample.x[0], sample.y[0]
    x[:] = shared * x[:, :1] + (1 - shared) * x
    penalties, ratios = [1e-2, 3.0, 1e-4, 0.1], [1.0, 0.5]
    models = fit(Lasso(), sample, tune={"penalty": penalties, "l1_ratio": ratios})
    assert not models.notes()
    for c, (i, j) in enumerate(np.ndindex(4, 2)):
        w, l1 = models.slopes[0, 0, c], penalties[i] * ratios[j]
        scores = w @ x.T + models.intercepts[0, 0, c, :, None]
        if classes > 2:
            residual = (y == np.arange(classes)[:, None]) - softmax(scores, 0)
        else:
            residual = y - (expit(scores) if classes else scores)
        pull = residual @ x / n - (penalties[i] - l1) * w
        assert np.abs(residual.mean(1)).max() < 1e-7
        assert np.where(w == 0, np.abs(pull) - l1, np.abs(pull - l1 * np.sign(w))).max() < 1e-7


@pytest.mark.parametrize(("p", "classes"), [(8, 0), (140, 0), (8, 2), (8, 3)])
def test_fits_stand_alone(p, classes):
    tune = {"penalty": [0.01, 0.2], "l1_ratio": [1.0, 0.5]}
    assert_fits_stand_alone(Lasso(), tune, 40, p, classes, output_for(classes))


def test_nested_gives_the_estimate_of_scikit_learn():
    sample, penalties = data(50, 10, 0), [0.01, 0.1, 1.0]
    ours, _ = apply("nested", sample, learner=Lasso(), tune={"penalty": penalties})
    twin = linear_model.Lasso(tol=1e-12)
    theirs, _ = apply("nested", sample, learner=twin, tune={"alpha": penalties})
    for label, estimate in ours.estimates.items():
        np.testing.assert_allclose(estimate.value, theirs.estimates[label].value)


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
    models = fit(Lasso(0.02), one(x, y, classes))
    assert not models.notes()
    assert set(models.predict(1e3 * x, None, "prediction").ravel()) <= set(present)
    if len(present) > 1:
        shares = models.predict(x, None, "probability")[0, 0, 0][:, present]
        np.testing.assert_allclose(shares, expecting(Lasso(0.02), 3)(x[0], y, x[0]), atol=1e-6)


@pytest.mark.parametrize("classes", [0, 2])
def test_an_overflow_gives_no_number(classes):
    sample = data(20, 2, classes)
    sample.x[0, 3] = 1e200
    assert np.isnan(fit(Lasso(), sample).intercepts).all()


def test_separable_classes_without_a_penalty_are_noted():
    sample = one(np.arange(10.0), np.arange(10) > 4, 2)
    models = fit(Lasso(0), sample)
    assert [(note.failed, "separable" in note.text) for note in models.notes()] == [(False, True)]
    np.testing.assert_array_equal(models.predict(sample.x, None, "prediction")[0, 0], sample.y)


@pytest.mark.parametrize(("classes", "intercepts"), [(0, 1), (2, 1), (3, 2)])
def test_the_lassos_degrees_of_freedom_count_its_coefficients(classes, intercepts):
    sample = data(50, 12, classes)
    slopes = fit(Lasso(0.05), sample).slopes
    assert 0 < np.count_nonzero(slopes) < slopes.size
    assert freedom(Lasso(0.05), sample) == np.count_nonzero(slopes) + intercepts


@pytest.mark.parametrize("learner", [Lasso(0.1), Lasso(0.3, 0.2), Lasso(0.3, 0)])
def test_degrees_of_freedom_are_the_divergence_of_the_fitted_values(learner):
    sample, step = data(20, 9, 0, awkward=True), 1e-4
    x, y = sample.x[0], sample.y[0]

    def fitted(target):
        return fit(learner, one(x, target)).predict(sample.x, None, "prediction").ravel()

    divergence = sum((fitted(y + step * e) - fitted(y)) @ e / step for e in np.eye(len(y)))
    assert freedom(learner, sample) == pytest.approx(divergence, abs=1e-3)


@pytest.mark.parametrize(
    ("estimator", "twin"),
    [
        (linear_model.Lasso(0.3), Lasso(0.3)),
        (linear_model.ElasticNet(), Lasso(1, 0.5)),
        (linear_model.Lasso(positive=True), None),
        (linear_model.Lasso(fit_intercept=False), None),
        (linear_model.LassoCV(), None),
    ],
)
def test_twin(estimator, twin):
    assert Lasso.twin_of(type(estimator).__name__, estimator.get_params()) == twin
