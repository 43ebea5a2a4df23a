import numpy as np
import pytest
from internals import svm, working_sets
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from support import run
from support_fits import (
    evaluated,
    fitted,
    held_out,
    table,
)
from support_learners import (
    PLANS,
    assert_agrees,
    assert_path_is_its_candidates,
    data,
    fit_without,
)

from simstudy import RunError
from simstudy.learners import SVM, Scale, Screen


def output_for(classes):
    return "score" if classes == 2 else "prediction"


def libsvm(learner, classes, *steps, tol=1e-8):
    def expected(x, y):
        gamma = learner.gamma or "scale"
        model = (SVC if classes else SVR)(C=learner.C, kernel=learner.kernel, gamma=gamma, tol=tol)
        return make_pipeline(*steps, model).fit(x, y)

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


@pytest.mark.slow_but_first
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


@pytest.mark.slow
@pytest.mark.parametrize("classes", [0, 2])
def test_a_sample_too_large_for_one_matrix_agrees_with_scikit_learn(classes):
    sample = data(svm.WHOLE_MATRIX_ROWS + 50, 6, classes)
    assert_agrees(SVM(5), libsvm(SVM(5), classes), sample, None, output_for(classes), 1e-2)


@pytest.mark.slow_but_first
@pytest.mark.parametrize("classes", [2, 3])
def test_many_rows_and_features(classes):
    sample, expected = data(160, 150, classes), libsvm(SVM(), classes)
    assert_agrees(SVM(), expected, sample, PLANS["folds"], output_for(classes), 1e-3)


@pytest.mark.slow_but_first
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("p", [4, 90])
def test_constant_and_copied_columns_and_more_of_them_than_rows(kernel, p, atol):
    learner, sample = SVM(1, kernel), data(30, p, 2, awkward=True)
    assert_agrees(learner, libsvm(learner, 2), sample, PLANS["bootstrap"], "score", atol)


def test_features_that_are_all_constant_give_the_majority(atol):
    sample = table(np.full((12, 2), 3.0), np.arange(12) < 8, 2)
    np.testing.assert_allclose(fitted(SVM(), sample).decision_function(sample.x), 1, atol=atol)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_after_steps(kernel):
    learner, steps = SVM(3, kernel), {"scale": Scale(), "screen": Screen(keep=3)}
    expected = libsvm(learner, 2, StandardScaler(), SelectKBest(k=3))
    assert_agrees(learner, expected, data(40, 20, 2), PLANS["folds"], "score", 2e-4, steps=steps)


@pytest.mark.parametrize("present", [[1], [2], [0, 2], [1, 2, 3]])
def test_only_classes_in_the_training_set_are_predicted(present, atol):
    x, y = data(30, 2, len(present)).x, np.resize(present, 30)
    predicted = held_out(fit_without(SVM(), table(x, y, 4), 4, x))
    np.testing.assert_array_equal(predicted, SVC().fit(x, y).predict(x) if present[1:] else y)


@pytest.mark.slow
@pytest.mark.parametrize("classes", [0, 2])
def test_a_path_equals_its_candidates_fitted_alone(classes, atol):
    sample, tune = data(40, 3, classes), {"C": [10.0, 0.01, 0.1, 1.0], "gamma": [0.5, None]}
    assert_path_is_its_candidates(SVM(), tune, sample, "holdout", output_for(classes), atol, 1e-7)


@pytest.mark.slow_but_first
@pytest.mark.parametrize("protocol", ["nested", {"use": "bootstrap632", "resamples": 10}])
def test_protocols_give_the_estimates_of_scikit_learn(protocol):
    sample, tune = data(60, 3, 2), {"C": [0.3, 30.0], "gamma": [0.03, 1.0]}
    ours, theirs = (evaluated(sample, protocol, one, tune=tune) for one in (SVM(), SVC(tol=1e-8)))
    np.testing.assert_allclose(ours.estimate, theirs.estimate)


def test_a_linear_kernel_has_an_exact_truth():
    ours, sampled = (
        run("two_gaussians", learner, "holdout", 40, 4, truth_samples=20000)
        for learner in (SVM(kernel="linear"), SVC(kernel="linear"))
    )
    assert (ours.truth_se == 0).all()
    assert (abs(ours.truth.values - sampled.truth.values) < 4 * sampled.truth_se.values).all()


def test_an_overflow_gives_no_number(atol):
    sample = data(20, 2, 2)
    sample.x[3] = 1e120
    with pytest.raises(RunError, match="No model could be fitted"):
        fitted(SVM(1, "poly", 1.0), sample)


def test_a_fit_that_does_not_converge_fails(monkeypatch):
    monkeypatch.setattr(svm, "WHOLE_MATRIX_ROWS", 10)
    monkeypatch.setattr(working_sets, "WORKING_SET", 6)
    monkeypatch.setattr(working_sets, "_MOST_ROUNDS", 2)
    with pytest.raises(RunError, match="converge"):
        fitted(SVM(), data(40, 2, 2))
