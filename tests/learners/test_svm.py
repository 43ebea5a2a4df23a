import numpy as np
import pytest
from checks import PLANS, assert_agrees, assert_fits_stand_alone, data
from hypothesis import given, settings
from hypothesis import strategies as st
from internals import Grid, svm, working_sets
from scipy.spatial.distance import cdist
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from support import apply, fit, one, run

from simstudy.learners import SVM, Scale, Screen


def output_for(classes):
    return "score" if classes == 2 else "prediction"


def libsvm(learner, classes, *steps, tol=1e-8):
    def expected(x, y, new):
        gamma = learner.gamma or "scale"
        model = (SVC if classes else SVR)(C=learner.C, kernel=learner.kernel, gamma=gamma, tol=tol)
        model = make_pipeline(*steps, model).fit(x, y)
        return model.decision_function(new) if classes == 2 else model.predict(new)

    return expected


@pytest.fixture(params=["whole matrix", "working sets"])
def atol(request, monkeypatch):
    """Runs a test with each solver, and gives the accuracy to expect of it.

    libsvm keeps its kernels in single precision, and working sets stop at its default tolerance.
    """
    if request.param == "whole matrix":
        return 2e-4
    monkeypatch.setattr(svm, "WHOLE_MATRIX_ROWS", 10)
    monkeypatch.setattr(working_sets, "WORKING_SET", 18)
    return 1e-2


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize("learner", [SVM(2), SVM(30, gamma=0.7), SVM(1, "linear"), SVM(1, "poly")])
def test_agrees_with_scikit_learn(learner, classes, plan, atol):
    sample, expected = data(50, 4, classes), libsvm(learner, classes)
    assert_agrees(learner, expected, sample, PLANS[plan], output_for(classes), atol)


@pytest.mark.parametrize("classes", [0, 2])
def test_the_sigmoid_kernel_reaches_scikit_learns_minimum(classes, atol):
    learner, sample = SVM(2, "sigmoid"), data(50, 4, classes)
    expected = libsvm(learner, classes, tol=1e-3)
    assert_agrees(learner, expected, sample, PLANS["folds"], output_for(classes), 1e-2)


@pytest.mark.parametrize("classes", [0, 2])
def test_a_sample_too_large_for_one_matrix_agrees_with_scikit_learn(classes):
    sample = data(svm.WHOLE_MATRIX_ROWS + 50, 6, classes)
    assert_agrees(SVM(5), libsvm(SVM(5), classes), sample, None, output_for(classes), 1e-2)


@pytest.mark.parametrize("classes", [2, 3])
def test_many_rows_and_features(classes):
    sample, expected = data(160, 150, classes), libsvm(SVM(), classes)
    assert_agrees(SVM(), expected, sample, PLANS["folds"], output_for(classes), 1e-3)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("p", [4, 90])
def test_constant_and_copied_columns_and_more_of_them_than_rows(kernel, p, atol):
    learner, sample = SVM(1, kernel), data(30, p, 2, awkward=True)
    assert_agrees(learner, libsvm(learner, 2), sample, PLANS["bootstrap"], "score", atol)


def test_features_that_are_all_constant_give_the_majority(atol):
    sample = one(np.full((12, 2), 3.0), np.arange(12) < 8, 2)
    np.testing.assert_allclose(fit(SVM(), sample).predict(sample.x, None, "score"), 1, atol=atol)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_after_steps(kernel):
    learner, steps = SVM(3, kernel), {"scale": Scale(), "screen": Screen(keep=3)}
    expected = libsvm(learner, 2, StandardScaler(), SelectKBest(k=3))
    assert_agrees(learner, expected, data(40, 20, 2), PLANS["folds"], "score", 2e-4, steps)


@pytest.mark.parametrize("present", [[1], [2], [0, 2], [1, 2, 3]])
def test_only_classes_in_the_training_set_are_predicted(present, atol):
    x, y = data(30, 2, len(present)).x[0], np.resize(present, 30)
    predicted = fit(SVM(), one(x, y, 4)).predict(x[None], None, "prediction").ravel()
    np.testing.assert_array_equal(predicted, SVC().fit(x, y).predict(x) if present[1:] else y)


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_fits_stand_alone(kernel, classes, atol):
    tune = {"C": [4.0, 0.5], "gamma": [None, 0.3]}
    assert_fits_stand_alone(SVM(kernel=kernel), tune, 40, 3, classes, output_for(classes))


@pytest.mark.parametrize("classes", [0, 2])
def test_a_path_equals_its_candidates_fitted_alone(classes, atol):
    sample, tune = data(40, 3, classes), {"C": [10.0, 0.01, 0.1, 1.0], "gamma": [0.5, None]}
    together = fit(SVM(), sample, tune=tune).predict(sample.x, None, output_for(classes))
    for c, candidate in enumerate(Grid.of(SVM(), tune, {}).candidates):
        alone = fit(candidate, sample).predict(sample.x, None, output_for(classes))
        np.testing.assert_allclose(together[:, :, c], alone[:, :, 0], atol=atol)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(4, 45), st.integers(1, 4))
def test_every_fit_of_a_wide_grid_meets_the_conditions_for_a_minimum(seed, n, p):
    sample = data(n, p, 2, seed)
    costs, gammas = 2.0 ** np.arange(-5, 16, 2), 2.0 ** np.arange(-15, 4, 3)
    models = fit(SVM(), sample, tune={"C": costs.tolist(), "gamma": gammas.tolist()})
    assert not models.notes()
    signs, distances = 2 * sample.y[0] - 1, cdist(sample.x[0], sample.x[0], "sqeuclidean")
    for c, (i, j) in enumerate(np.ndindex(len(costs), len(gammas))):
        w, intercept = models.weights[0, 0, c, 0], models.intercepts[0, 0, c].item()
        margins, alpha = signs * (np.exp(-gammas[j] * distances) @ w + intercept), signs * w
        assert abs(w.sum()) <= 1e-9 * costs[i]
        assert 0 <= alpha.min() <= alpha.max() <= costs[i]
        assert (margins[alpha < costs[i]] >= 1 - 1e-3).all()
        assert (margins[alpha > 0] <= 1 + 1e-3).all()


@pytest.mark.parametrize("protocol", ["nested", {"use": "bootstrap632", "resamples": 10}])
def test_protocols_give_the_estimates_of_scikit_learn(protocol):
    sample, tune = data(60, 3, 2), {"C": [0.3, 30.0], "gamma": [0.03, 1.0]}
    ours, theirs = (
        apply(protocol, sample, learner=learner, tune=tune)[0] for learner in (SVM(), SVC(tol=1e-8))
    )
    for label, estimate in ours.estimates.items():
        np.testing.assert_allclose(estimate.value, theirs.estimates[label].value)


def test_a_linear_kernel_has_an_exact_truth():
    ours, sampled = (
        run("two_gaussians", learner, "holdout", 40, 4, truth_samples=20000)
        for learner in (SVM(kernel="linear"), SVC(kernel="linear"))
    )
    assert (ours.truth_se == 0).all()
    assert (abs(ours.truth.values - sampled.truth.values) < 4 * sampled.truth_se.values).all()


def test_an_overflow_gives_no_number(atol):
    sample = data(20, 2, 2)
    sample.x[0, 3] = 1e120
    with np.errstate(all="ignore"):
        models = fit(SVM(1, "poly", 1.0), sample)
        assert np.isnan(models.predict(sample.x, None, "prediction")).all()


def test_a_fit_that_does_not_converge_fails(monkeypatch):
    monkeypatch.setattr(svm, "WHOLE_MATRIX_ROWS", 10)
    monkeypatch.setattr(working_sets, "WORKING_SET", 6)
    monkeypatch.setattr(working_sets, "_MOST_ROUNDS", 2)
    sample = data(40, 2, 2)
    models = fit(SVM(), sample)
    assert [(note.failed, "converge" in note.text) for note in models.notes()] == [(True, True)]
    assert np.isnan(models.predict(sample.x, None, "score")).all()


@pytest.mark.parametrize(
    ("estimator", "twin"),
    [
        (SVC(), SVM()),
        (SVR(C=3, kernel="poly", gamma=0.5), SVM(3, "poly", 0.5)),
        (SVC(class_weight="balanced"), SVM(class_weight="balanced")),
        (SVC(gamma="auto"), None),
        (SVC(kernel="poly", degree=2), None),
        (SVC(kernel="precomputed"), None),
        (SVR(epsilon=0.5), None),
    ],
)
def test_twin(estimator, twin):
    assert SVM.twin_of(type(estimator).__name__, estimator.get_params()) == twin
