"""Series, maps and samplers whose replicates each draw a population of their own."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from support import assert_near, run

from simstudy import InputError, Study
from simstudy.distributions import (
    Autoregressive,
    Clustered,
    Linear,
    LogisticLabels,
    Mixture,
    Sampler,
    Shift,
    SpatialField,
    TwoGaussians,
)
from simstudy.learners import KNN, Fixed, Ridge


@pytest.mark.slow
def test_least_squares_of_the_right_order_has_the_known_risk():
    series = Autoregressive((0.5, -0.3, 0.1), noise=2)
    result = run(series, Ridge(0, False), "last_block", n=400, replicates=4000)
    excess = (result["truth"].values.ravel() / 4 - 1) * 400
    assert (result["truth_se"] == 0).all()
    assert excess.mean() == pytest.approx(3, abs=4 * excess.std() / np.sqrt(4000))


def test_with_drift_the_truth_is_over_the_rows_that_follow():
    series = Autoregressive((), drift=0.1, horizon=10)
    result = run(series, Fixed(0), "last_block", n=50, replicates=200, truth_samples=400)
    expected = 1 + np.mean((0.1 * np.arange(50, 60)) ** 2)
    errors = (result["truth"].values.ravel() - expected) / result["truth_se"].values.ravel()
    assert abs(errors.mean()) < 0.3


def test_random_folds_suit_the_same_map_and_blocks_are_pessimistic():
    settings = {"n": 150, "replicates": 60, "truth_samples": 500}
    result = run(SpatialField(covariates=0), KNN(3), ["loo", "spatial_kfold"], **settings)
    assert_near(result, "bias", 0, at_most=0.01, protocol="loo", metric="squared")
    assert result["bias"].sel(protocol="spatial_kfold") > 0.2
    assert not result["conditionable"].any()


def own_slope(n, rng):
    x = rng.normal(size=(n, 1))
    return x, rng.normal(0, 2) * x[:, 0] + rng.normal(size=n)


def with_test_rows(n, rng):
    x, y = own_slope(n + int(rng.integers(200, 400)), rng)
    return x[:n], y[:n], x[n:], y[n:]


@pytest.mark.slow
@pytest.mark.parametrize("source", [Sampler(own_slope, joint=True), with_test_rows])
def test_the_truth_comes_from_the_sample_s_own_population(source):
    with warnings.catch_warnings(action="error"):
        result = run(source, Ridge(0, False), "kfold", replicates=300, truth_samples=300)
    truth = result["truth"].values.ravel()
    assert truth.mean() == pytest.approx(1 + 1 / 28, abs=4 * truth.std() / np.sqrt(300))
    assert truth.std() < 0.12


def own_slope_sorted(n, rng):
    x, y = own_slope(n, rng)
    return np.sort(x, 0), y[np.argsort(x[:, 0])]


def own_slope_in_groups(n, rng):
    return *own_slope(n, rng), np.arange(n) // 5


def own_active_feature(n, rng):
    x = rng.normal(size=(n, 500))
    return x, 3 * x[:, rng.integers(30, 500)] + rng.normal(size=n)


@pytest.mark.slow
@pytest.mark.parametrize(
    "function", [own_slope, own_slope_sorted, own_slope_in_groups, own_active_feature]
)
def test_a_sampler_that_redraws_its_population_is_told_of_joint(function):
    with pytest.warns(UserWarning, match="joint=True"):
        run(function, Ridge(), "holdout", replicates=2, truth_samples=50)


def cautions(source):
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        run(source, "constant", "none", replicates=1, truth_samples=20)
    return "".join(str(one.message) for one in caught if one.category is UserWarning)


def plain(n, rng):
    x = rng.uniform(-1, 1, (n, 2))
    return x, rng.normal(x[:, 0], 0.5)


def sorted_classes(n, rng):
    y = np.arange(n) * 2 // n
    return rng.standard_t(2, (n, 40)) + y[:, None], np.array(["a", "b"])[y]


def in_sites(n, rng):
    sites = rng.integers(8, size=n)
    x = rng.normal(size=(n, 20)) + rng.normal(size=(8, 20))[sites]
    return x, x[:, 0] + 3 * rng.normal(size=8)[sites], sites


def persistent(n, rng):
    series = np.convolve(rng.normal(size=n + 20), np.ones(20), "valid")
    return series[:-1, None], series[1:]


@pytest.mark.slow_but_first
@pytest.mark.parametrize("function", [plain, sorted_classes, in_sites, persistent])
def test_one_fixed_population_raises_no_caution(function):
    assert not cautions(function)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("function", "is_sorted"),
    [
        *((one, True) for one in (sorted_classes, own_slope_sorted)),
        *((one, False) for one in (own_active_feature, in_sites, persistent)),
    ],
)
def test_joint_warns_of_sorted_rows(function, is_sorted):
    assert ("shuffle the rows" in cautions(Sampler(function, joint=True))) == is_sorted


def test_shift_and_clustered_take_a_user_s_function():
    x, y, _ = Study(Clustered(plain, sites=6000, similarity=0.6), n=12_000).sample()
    noise = (y - x[:, 0]).reshape(3000, 4) / 0.5
    expected = [[1, 0.6, 0], [0.6, 1, 0], [0, 0, 1]]
    np.testing.assert_allclose(np.cov(noise[:, :3].T), expected, atol=0.1)
    assert x.var() == pytest.approx(1 / 3, abs=0.01)
    shift = Shift(plain, Linear(dim=2, signal=0, noise=0))
    result = run(shift, Ridge(), "kfold", replicates=20, truth_samples=2000)
    assert result["truth"].mean() == pytest.approx(1 / 3 + 1 / 4, abs=0.015)


@pytest.mark.slow
@pytest.mark.parametrize(
    "source", [TwoGaussians(prior=0.2), LogisticLabels(prior=0.2), Mixture(classes=5)]
)
def test_fixed_counts_keep_each_class_s_own_law(source):
    fixed = replace(source, fixed_counts=True)
    assert [(Study(fixed, n=40).sample(r).y == 1).sum() for r in range(5)] == [8] * 5
    ours, free = (Study(each, n=20_000).sample() for each in (fixed, source))
    a, b = (each.X[each.y == 1] for each in (ours, free))
    assert len(a) == 4000
    np.testing.assert_allclose(a.mean(0), b.mean(0), atol=4.5 * b.std() * np.sqrt(2 / 4000))
    independent = [
        run(each, "constant", "kfold", replicates=1, truth_samples=20).conditionable
        for each in (source, fixed)
    ]
    assert independent == [True, False]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Autoregressive((1.1,)), "explodes"),
        (lambda: Autoregressive((0.5,), order=2), "one of them"),
        (lambda: Autoregressive(horizon=5), "does nothing"),
        (lambda: Clustered(Autoregressive()), "one fixed population"),
        (lambda: Shift(Sampler(own_slope, joint=True)), "one fixed population"),
        (lambda: run(Clustered(own_slope)), "cannot find the rows"),
        (lambda: run(Sampler(with_test_rows, joint=True)), "Leave out joint"),
    ],
)
def test_what_cannot_work_is_refused(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
