"""Whole studies against closed forms."""

import numpy as np
import pytest
from scipy import stats
from support import assert_near, run

from simstudy import summarise
from simstudy.distributions import Linear, TwoGaussians
from simstudy.learners import KNN, Constant, Fixed, Ridge
from simstudy.protocols import Bootstrap632, Bootstrap632Plus, Holdout, LeaveOneOut, LooBootstrap

NOISE = TwoGaussians(dim=3, separation=0)
PLAIN = ["resubstitution", "holdout", "kfold", "loo"]


@pytest.mark.slow
def test_least_squares_without_intercept():
    result = run(Linear(dim=5), Ridge(0, intercept=False), PLAIN, 30, 100_000)
    assert_near(result, "mean_truth", 1 + 5 / 24, at_most=6e-4, protocol="loo")
    for protocol, bias in zip(
        PLAIN, [-0.375, 5 / 18 - 5 / 24, 5 / 21 - 5 / 24, 5 / 23 - 5 / 24], strict=True
    ):
        assert_near(result, "bias", bias, at_most=0.003, protocol=protocol)
        if protocol != "resubstitution":
            assert_near(result, "bias_conditioned", bias, at_most=5e-4, protocol=protocol)
    # The training error is a scaled chi-square with n - p degrees of freedom.
    assert_near(result, "variance", 2 * 25 / 30**2, at_most=4e-4, protocol="resubstitution")
    assert result.direction.values.ravel().tolist() == ["optimistic"] + ["pessimistic"] * 3


def test_least_squares_with_intercept():
    result = run(Linear(dim=4, noise=2), Ridge(0), PLAIN[:2], 25, 50_000)

    def risk(m):
        return 4 * (1 + 1 / m) * (m - 2) / (m - 6)

    assert_near(result, "mean_truth", risk(25), at_most=0.005, protocol="holdout")
    assert_near(result, "mean_estimate", risk(20), at_most=0.02, protocol="holdout")
    assert_near(result, "mean_estimate", 4 * (1 - 5 / 25), at_most=0.005, protocol="resubstitution")


@pytest.mark.slow
def test_holdout_is_optimistic_where_more_data_hurts():
    result = run(Linear(dim=50), Ridge(0, intercept=False), "holdout", 40, 3000)
    assert_near(result, "mean_truth", 1 + (1 - 40 / 50) + 40 / 9, at_most=0.07)
    assert_near(result, "bias", -2.402, at_most=0.08)
    assert result.direction.item() == "optimistic"


def test_a_fixed_classifier_has_binomial_errors():
    result = run(TwoGaussians(), Fixed(), "resubstitution", 20, 20_000)
    risk = stats.norm.cdf(-1)
    assert np.allclose(result.truth, risk)
    counts = np.bincount(np.minimum(np.rint(20 * result.estimate.values.ravel()).astype(int), 8))
    expected = np.r_[stats.binom.pmf(range(8), 20, risk), stats.binom.sf(7, 20, risk)] * 20_000
    assert stats.chisquare(counts, expected).pvalue > 1e-3
    assert_near(result, "variance", risk * (1 - risk) / 20, at_most=1e-4)


@pytest.mark.slow
def test_the_best_of_twenty_coin_flips():
    coins = {"slope": np.eye(20).tolist()}
    keys = {"tune": coins, "metrics": "zero_one"}
    result = run(TwoGaussians(dim=20, separation=0), Fixed(), "resubstitution", 50, 10_000, **keys)
    assert np.allclose(result.truth, 0.5)
    assert_near(result, "mean_estimate", 0.36869, at_most=4e-4)


@pytest.mark.slow
def test_the_nearest_neighbour_on_noise():
    protocols = ["resubstitution", LooBootstrap(50), Bootstrap632(50), Bootstrap632Plus(50)]
    result = run(NOISE, KNN(1), protocols, 40, 2000, truth_samples=20)
    assert np.allclose(result.truth, 0.5)
    for protocol, value in [("resubstitution", 0), ("loo_bootstrap", 0.5), ("bootstrap632", 0.316)]:
        assert_near(result, "mean_estimate", value, at_most=0.002, protocol=protocol)
    assert 0.44 < result.mean_estimate.sel(protocol="bootstrap632plus") < 0.5


def test_pooled_leave_one_out_auc_of_the_prevalence():
    protocols = {"pooled": LeaveOneOut("pooled"), "folds": LeaveOneOut(), "pairs": "leave_pair_out"}
    result = run(NOISE, Constant(), protocols, 24, 50, metrics="auc").squeeze("metric")
    assert (result.truth == 0.5).all()
    assert (result.estimate.sel(protocol="pooled") == 0).all()
    assert (result.estimate.sel(protocol="pairs") == 0.5).all()
    assert result.n_failed.values.tolist() == [0, 50, 0]
    assert result.n_skipped.sel(protocol="folds") == 50 * 24


@pytest.mark.slow
def test_the_three_targets():
    protocols = {"refitted": Holdout(), "kept": Holdout(refit=False)}
    tested = run(Linear(), Ridge(0, False), protocols, 30, 40_000, against="tested")
    assert_near(tested, "bias", 0, at_most=0.004, protocol="refitted")
    returned = summarise(tested, "returned")
    assert_near(returned, "bias", 0.0694, protocol="refitted")
    assert_near(returned, "bias", 0, protocol="kept")
    assert_near(returned, "mean_truth", 1 + 5 / 18, protocol="kept")
    average = summarise(tested, "average")
    np.testing.assert_allclose(average.error_variance, average.variance)
    expected = ((tested.estimate - tested.truth.mean("replicate")) ** 2).mean("replicate")
    np.testing.assert_allclose(average.mse, expected)


@pytest.mark.slow
def test_a_noisy_truth_is_corrected_for():
    def sample(n, rng):
        return rng.standard_normal((n, 1)), rng.standard_normal(n)

    result = run(sample, Fixed(0), "resubstitution", 50, 6000, truth_samples=50)
    assert_near(result, "mse", 2 / 50 + 2 / 50, at_most=0.002)
    assert_near(result, "mse_corrected", 2 / 50, at_most=0.002)
    assert result.bias_mcse.item() == pytest.approx(np.sqrt(0.08 / 6000), rel=0.05)
