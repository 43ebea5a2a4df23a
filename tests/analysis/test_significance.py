import json

import numpy as np
import pytest
from scipy import stats
from support import run
from support_analysis import (
    from_columns,
    series,
    verdict,
)

from simstudy import compare, judge
from simstudy.distributions import Linear
from simstudy.learners import Fixed, Ridge


def share_supported(result, statement, replicates):
    """Of the studies of this size into which one long run can be cut."""
    columns = {
        name: result[name].values.reshape(result.sizes["protocol"], -1, replicates).swapaxes(0, 1)
        for name in ("estimate", "truth")
    }
    cells = verdict(from_columns(columns, result.protocol.values.tolist(), 0.01), statement)[
        "cells"
    ]
    return np.mean([cell["verdict"] == "holds" for cell in cells])


def interval(own, name):
    """At the error rate 0.01 on each side. An open end is None."""
    analysis = json.loads(own.attrs["analysis"]) | {"alpha": 0.01}
    return verdict(own.assign_attrs(analysis=json.dumps(analysis)), f"{name}(a) > 0")["interval"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("noise_df", "statement", "replicates"),
    [
        (3, "holdout is optimistic", 200),
        (None, "mse(holdout) < 1/3", 30),
        (None, "mse(holdout) < 1/3", 200),
    ],
)
def test_a_claim_on_its_boundary_is_rarely_supported(noise_df, statement, replicates):
    result = run(Linear(dim=1, noise_df=noise_df), Fixed(), "holdout", 30, 500 * replicates)
    assert share_supported(result, statement, replicates) <= 0.025


@pytest.mark.slow
def test_a_clear_difference_of_skewed_squares_is_found():
    result = run(protocols=["holdout", "kfold"], replicates=200 * 100)
    assert share_supported(result, "mse(kfold) < mse(holdout)", 200) >= 0.9


def test_a_heavy_tail_leaves_only_its_own_side_open():
    errors = stats.pareto(0.9).rvs(2000, random_state=0)
    low, high = interval(series(errors), "bias")
    assert (low > 1, high) == (True, None)
    assert interval(series(-errors), "bias") == [None, pytest.approx(-low)]


@pytest.mark.parametrize("events", [1, 3, 10])
def test_a_rare_miss_is_bounded_as_by_clopper_and_pearson(events):
    missed = (np.arange(300) < events).astype(float)
    own = series(missed, 0.0, missed - 0.5, missed + 0.5)
    exact = stats.binomtest(events, 300).proportion_ci(0.98).high
    assert interval(own, "miss_below")[1] == pytest.approx(exact, rel=0.03)


def test_an_estimate_that_never_varied_may_await_a_rare_event():
    def obstacle(own, name):
        return verdict(own, f"{name}(a) > 0")["reason"]

    never, truth = np.zeros(200), np.linspace(0.001, 0.002, 200)
    assert "never varied" in obstacle(series(never, 0.001), "bias")
    assert "never varied" in obstacle(series(never, truth, conditionable=True), "mse")
    assert not obstacle(series(never, truth), "bias")  # a model that interpolates
    assert not obstacle(series(never, 0.001), "mean_truth")
    chance = 1 - 0.01 ** (1 / 200)  # of an event that goes unseen in 1% of runs
    assert interval(series(never, bounded=True), "sd")[1] > np.sqrt(chance)


@pytest.mark.slow
@pytest.mark.parametrize("scale", [1e-100, 1e-40, 1e40, 1e60])
def test_verdicts_do_not_depend_on_the_unit(scale):
    def study(scale):
        law = Linear(noise=scale, signal=scale)
        result = run(law, Ridge(0), ["holdout", "kfold"], replicates=300)
        claims = [
            "kfold is pessimistic",
            "mse(kfold) < mse(holdout)",
            "variance(kfold) / variance(holdout) > 0.9",
            "mse(kfold) == bias(kfold)^2 + error_variance(kfold) within 1%",
            f"sqrt(mse(holdout)) < 2 * {scale**2}",
            f"plain_bias(kfold) > 0.03 * {scale**2}",
        ]
        return result, judge(result, claims)

    (usual, expected), (result, found) = study(1), study(scale)
    assert [v["verdict"] for v in found] == [v["verdict"] for v in expected]
    assert {v["verdict"] for v in found} == {"supported", "refuted", "inconclusive"}
    assert np.array(found[0]["interval"]) / scale**2 == pytest.approx(expected[0]["interval"])
    for name in ("bias_mcse", "rmse", "rmse_mcse", "median_error_mcse"):
        np.testing.assert_allclose(result[name] / scale**2, usual[name], rtol=1e-6)
    np.testing.assert_allclose(result.correlation, usual.correlation, rtol=1e-6)
    np.testing.assert_allclose(*(compare(r, "kfold").mse_ratio for r in (result, usual)))
