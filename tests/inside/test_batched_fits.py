"""The contract of `Learner` on whole batches, and solutions that no prediction shows."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import support_learners
from hypothesis import given, settings
from hypothesis import strategies as st
from internals import (
    Grid,
    Sample,
    Splits,
    boosting,
    classes_or_numbers,
    kernel_ridge,
    svm,
    working_sets,
)
from scipy.spatial.distance import cdist
from scipy.special import expit, softmax
from sklearn import linear_model
from sklearn.metrics.pairwise import rbf_kernel
from support_fits import finest
from support_inside import batch_of, fit, index_pairs, one, planned, stream

from simstudy import learners
from simstudy.learners import (
    KNN,
    SVM,
    Boosting,
    KernelRidge,
    Lasso,
    Logistic,
    Oversample,
    Ridge,
    Undersample,
)
from simstudy.protocols import Forward, KFold, LooBootstrap


def data(*shape, **keys):
    return batch_of(support_learners.data(*shape, **keys))


def freedom(learner, sample, splits=None, tune=None):
    grid = Grid.of(learner, tune or {}, {})
    return grid.degrees_of_freedom(sample, splits or Splits.whole(sample))[0]


@pytest.fixture(params=["small", "large"])
def _each_solver(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(kernel_ridge, "SMALL_ROWS", 0)
        monkeypatch.setattr(svm, "WHOLE_MATRIX_ROWS", 10)
        monkeypatch.setattr(working_sets, "WORKING_SET", 18)


@pytest.mark.slow_but_first
@pytest.mark.usefixtures("_each_solver")
@pytest.mark.parametrize(
    ("learner", "tune", "n", "p", "classes"),
    [
        (Boosting(10), None, boosting.BINNED_ROWS + 500, 4, 2),
        (KernelRidge(), {"gamma": [0.3, None], "penalty": [1.0, 0.01]}, 40, 3, 0),
        (KernelRidge(0.1), {"gamma": [0.01, None]}, 160, 150, 0),
        *(
            (Lasso(), {"penalty": [0.01, 0.2], "l1_ratio": [1.0, 0.5]}, 40, *shape)
            for shape in [(8, 0), (140, 0), (8, 2), (8, 3)]
        ),
        *((Logistic(), {"penalty": [0.0, 0.1, 10.0]}, 90, 4, classes) for classes in (2, 4)),
        *(
            (SVM(kernel=kernel), {"C": [4.0, 0.5], "gamma": [None, 0.3]}, 40, 3, classes)
            for kernel in ("rbf", "linear")
            for classes in (0, 2, 3)
        ),
    ],
)
def test_fits_stand_alone(learner, tune, n, p, classes):
    """No bit of a fit depends on its held-out rows, or on the other replicates and splits."""
    sample = batch_of(*(support_learners.data(n, p, classes, seed) for seed in range(2)))
    x, splits = sample.x, planned(KFold(3), sample)
    output = "score" if learner.label == "boosting" else finest(learner, classes)
    every = np.broadcast_to(np.arange(n), (2, 3, n))
    together = fit(learner, sample, splits, tune).predict(x, every, output)

    last, own = sample.take(slice(1, 2)), splits.take(slice(1, 2)).select(slice(2, 3))
    held = own.counts[:, 0] == 0
    spoiled = replace(
        last,
        x=np.where(held[..., None], 1e200, last.x),
        y=np.where(held, 0.0 if classes else 1e200, last.y),
    )
    with np.errstate(all="ignore"):
        alone = fit(learner, spoiled, own, tune).predict(last.x, every[:1, :1], output)
    assert np.isfinite(alone).all()
    np.testing.assert_array_equal(alone[0, 0], together[1, 2])


@given(st.integers(8, 90), st.integers(1, 6), st.integers(2, 4), st.integers(0, 99))
def test_neighbours_of_any_depth_match_a_full_sort(n, k, folds, seed):
    sample = data(n, 1, 0, seed)
    sample.x[0].sort(0)
    test = np.arange(n // folds)[None, None]  # neighbours held out together force a deeper search
    k = min(k, n - test.size)
    test = np.repeat(test, 9, 1)  # splits that share their queries share one ordering
    models = fit(KNN(k), sample, Splits.holding_out(n, test))
    predicted = models.predict(sample.x, test, "prediction")
    np.testing.assert_allclose(predicted, sample.y[0, n // folds : n // folds + k].mean())


@pytest.mark.usefixtures("_each_solver")
def test_degrees_of_freedom_are_the_trace_of_the_smoother():
    sample = data(31, 3, 0)
    splits = planned(LooBootstrap(3), sample)
    path = {"penalty": np.array([[0.5, 0.01]]), "gamma": np.array([[0.7, None]])}
    found = KernelRidge().degrees_of_freedom(sample, splits, path)
    for s, (train, _) in enumerate(index_pairs(splits)):
        for c, (penalty, gamma) in enumerate(zip(*(v[0] for v in path.values()), strict=True)):
            values = np.linalg.eigvalsh(rbf_kernel(sample.x[0, train], gamma=gamma))
            assert found[0, s, c] == pytest.approx((values / (values + penalty)).sum())


@pytest.mark.slow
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


@pytest.mark.parametrize(("classes", "intercepts"), [(0, 1), (2, 1), (3, 2)])
def test_the_lassos_degrees_of_freedom_count_its_coefficients(classes, intercepts):
    sample = data(50, 12, classes)
    slopes = fit(Lasso(0.05), sample).slopes
    assert 0 < np.count_nonzero(slopes) < slopes.size
    assert freedom(Lasso(0.05), sample).item() == np.count_nonzero(slopes) + intercepts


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


@pytest.mark.parametrize("name", ["Logistic", "Lasso", "SVM", "Forest", "Boosting", "KNN", "LDA"])
def test_threads_change_no_bit(name):
    def predictions(seed):
        sample = data(300, 6, 3, seed)
        return fit(getattr(learners, name)(), sample).predict(sample.x + 0.1, None, "prediction")

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(predictions, range(8)))
    assert np.array_equal(together, [predictions(seed) for seed in range(8)])


@pytest.mark.parametrize("kind", [Undersample, Oversample])
def test_every_row_of_a_class_is_as_likely(kind):
    replicates, y = 4000, np.array([0.0] * 7 + [1.0] * 3)
    x, y = np.zeros((replicates, 10, 1)), np.tile(y, (replicates, 1))
    sample = Sample(x, y, classes_or_numbers(2), seeds=np.arange(replicates))
    counts = kind().resample(sample, Splits.whole(sample))[1].counts[:, 0]
    expected = np.repeat([3 / 7, 1] if kind is Undersample else [1, 7 / 3], [7, 3])
    assert (abs(counts.mean(0) - expected) <= 4 * counts.std(0) / replicates**0.5).all()


@pytest.mark.parametrize("classes", [2, 3])
def test_an_unpenalised_logistic_model_counts_its_coefficients(classes):
    sample = one(
        np.random.default_rng(3).normal(size=(48, 2)) + 4, np.arange(48) % classes, classes
    )
    found = freedom(Logistic(), sample, tune={"penalty": [0, 1e9]})[0]
    assert found == pytest.approx([3 * (classes - 1), classes - 1], abs=1e-2)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("window", [None, 40])
def test_growing_and_sliding_fits_are_ridge_and_least_norm_fits(intercept, window):
    """With a copied column, more features than the first rows, and 19 replicates."""
    rng = np.random.default_rng(5)
    x = rng.normal(size=(19, 150, 7)) + 100
    x[..., 1] = x[..., 0]
    sample = Sample(x, x[..., 2] + rng.normal(size=(19, 150)))
    splits = Forward(3, 48, window).procedure.scheme.plan(sample, stream(0, 19))
    assert (splits.growing is None) == bool(window)
    models = fit(Ridge(1, intercept), sample, splits, {"penalty": [3, 0]})
    ours = models.predict(x, splits.test, "prediction")
    for r in (0, 18):
        for s, (train, test) in enumerate(index_pairs(splits, r)):
            rows, y = x[r, train], sample.y[r, train]
            ridge = linear_model.Ridge(3, fit_intercept=intercept).fit(rows, y)
            # Not LinearRegression: in scikit-learn 1.6 it inverts the rounding error of centring.
            centre, level = intercept * rows.mean(0), intercept * y.mean()
            slopes = np.linalg.lstsq(rows - centre, y - level, 1e-10)[0]
            expected = [ridge.predict(x[r, test]), level + (x[r, test] - centre) @ slopes]
            np.testing.assert_allclose(ours[r, s], expected, rtol=1e-7)
