import numpy as np
import pytest
from checks import PLANS, assert_agrees, assert_fits_stand_alone, data
from internals import Problem, classes_or_numbers, kernel_ridge
from sklearn import kernel_ridge as scikit
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from support import apply, fit, index_pairs, one, stream

from simstudy import InputError
from simstudy.learners import KernelRidge, Scale


@pytest.fixture(params=["compiled", "LAPACK"], autouse=True)
def _each_solver(request, monkeypatch):
    if request.param == "LAPACK":
        monkeypatch.setattr(kernel_ridge, "SMALL_ROWS", 0)


def twin(learner):
    return scikit.KernelRidge(learner.penalty, kernel="rbf", gamma=learner.gamma)


def expecting(learner, classes, *steps):
    def expected(x, y, new):
        return make_pipeline(*steps, twin(learner)).fit(x, 2 * y - 1 if classes else y).predict(new)

    return expected


@pytest.mark.parametrize("plan", PLANS)
@pytest.mark.parametrize(("classes", "output"), [(0, "prediction"), (2, "score")])
@pytest.mark.parametrize(("learner", "p"), [(KernelRidge(), 70), (KernelRidge(1e-3, 0.4), 4)])
def test_agrees_with_scikit_learn(learner, p, classes, output, plan):
    sample = data(41, p, classes, awkward=True)
    assert_agrees(learner, expecting(learner, classes), sample, PLANS[plan], output, 1e-9)


@pytest.mark.parametrize("n", [1, 2, 3, 4])
def test_a_few_rows(n):
    learner = KernelRidge(0.1)
    assert_agrees(learner, expecting(learner, 0), data(n, 2, 0), None, "prediction", 1e-12)


@pytest.mark.parametrize("n", [300, 301])
def test_a_packed_matrix_of_several_blocks(n, monkeypatch):
    monkeypatch.setattr("simstudy.learners.kernels.kernel_ridge.BUDGET", 1)
    learner = KernelRidge(0.1)
    assert_agrees(learner, expecting(learner, 0), data(n, 2, 0), None, "prediction", 1e-10)


def test_many_rows_and_features():
    learner, sample = KernelRidge(0.1), data(160, 150, 0)
    assert_agrees(learner, expecting(learner, 0), sample, PLANS["folds"], "prediction", 1e-10)
    assert_fits_stand_alone(learner, {"gamma": [0.01, None]}, 160, 150, 0, "prediction")


def test_after_steps():
    learner, steps = KernelRidge(0.1), {"scale": Scale()}
    expected = expecting(learner, 0, StandardScaler())
    assert_agrees(learner, expected, data(30, 3, 0), PLANS["folds"], "prediction", 1e-10, steps)


def test_nested_gives_the_estimate_of_scikit_learn():
    sample, penalties = data(50, 3, 0), [0.01, 0.3, 10.0]
    ours, _ = apply("nested", sample, learner=KernelRidge(), tune={"penalty": penalties})
    theirs, _ = apply("nested", sample, learner=twin(KernelRidge()), tune={"alpha": penalties})
    for label, estimate in ours.estimates.items():
        np.testing.assert_allclose(estimate.value, theirs.estimates[label].value)


def test_fits_stand_alone():
    tune = {"gamma": [0.3, None], "penalty": [1.0, 0.01]}
    assert_fits_stand_alone(KernelRidge(), tune, 40, 3, 0, "prediction")


def test_kernels_keep_their_digits_far_from_the_training_rows():
    distance = np.linspace(0, 26, 400)
    models = fit(KernelRidge(1, 1), one([0.0], [2.0]))
    predicted = models.predict(distance[None, :, None], None, "prediction").ravel()
    np.testing.assert_allclose(predicted, np.exp(-(distance**2)), rtol=2e-15)


@pytest.mark.parametrize("label", [0, 1])
def test_one_training_class_predicts_that_class(label):
    sample = one(data(20, 2, 0).x[0], np.full(20, label), 2)
    assert (fit(KernelRidge(), sample).predict(sample.x, None, "prediction") == label).all()


def test_degrees_of_freedom_are_the_trace_of_the_smoother():
    sample = data(31, 3, 0)
    splits = PLANS["bootstrap"].procedure.scheme.plan(sample, stream())
    path = {"penalty": np.array([[0.5, 0.01]]), "gamma": np.array([[0.7, None]])}
    found = KernelRidge().degrees_of_freedom(sample, splits, path)
    for s, (train, _) in enumerate(index_pairs(splits)):
        for c, (penalty, gamma) in enumerate(zip(*(v[0] for v in path.values()), strict=True)):
            values = np.linalg.eigvalsh(rbf_kernel(sample.x[0, train], gamma=gamma))
            assert found[0, s, c] == pytest.approx((values / (values + penalty)).sum())


def test_a_singular_matrix_is_a_failure():
    sample = one([0.0, 0.0, 1.0], [1.0, 2.0, 3.0])
    models = fit(KernelRidge(1e-20), sample)
    assert [(note.failed, "singular" in note.text) for note in models.notes()] == [(True, True)]
    assert np.isnan(models.predict(sample.x, None, "prediction")).all()


def test_three_classes_are_refused():
    with pytest.raises(InputError, match="two classes at most"):
        KernelRidge().check(Problem(30, 2, classes_or_numbers(3)))


def test_twin():
    learner = KernelRidge(0.5, 2)
    assert KernelRidge.twin_of("KernelRidge", twin(learner).get_params()) == learner
    assert KernelRidge.twin_of("KernelRidge", scikit.KernelRidge().get_params()) is None
