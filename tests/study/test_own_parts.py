"""The parts that the guide defines: their statistics, and their bits in workers."""

import sys

import numpy as np
import pytest
import xarray as xr
from support import assert_same_bits, main, run
from support_docs import blocks, read, write

from simstudy import Study, load
from simstudy.distributions import Linear
from simstudy.learners import Ridge
from simstudy.protocols import Bootstrap632

pytestmark = pytest.mark.usefixtures("unrendered")
FILES = [block for block in blocks(read("guides/own-parts.md")) if block.file]
COVARIANCE_PENALTY = """
def covariance_penalty(X, y, fit, rng, resamples=25):
    n, features = X.shape
    fitted = fit(X, y).predict(X)
    apparent = np.mean((y - fitted) ** 2)
    noise = np.sqrt(apparent * n / (n - features - 1))
    targets = fitted + noise * rng.standard_normal((resamples, n))
    refitted = np.array([fit(X, target).predict(X) for target in targets])
    covariance = (refitted * (targets - targets.mean(axis=0))).sum(axis=0) / (resamples - 1)
    return apparent + 2 * covariance.mean()
"""


@pytest.fixture(scope="module")
def own():
    """The page's definitions, as a notebook holds them: no worker can import these."""
    namespace = {"__name__": "__main__"}
    exec("".join(block.text for block in FILES if block.language == "python"), namespace)
    exec(COVARIANCE_PENALTY, namespace)
    return namespace


def assert_mean_difference(result, first, second, expected, at_most):
    assert not result.n_failed.any()
    gap = (result.estimate.sel(protocol=first) - result.estimate.sel(protocol=second)).values
    error = gap.std(ddof=1) / np.sqrt(gap.size)
    assert error <= at_most
    assert abs(gap.mean() - expected) <= 4 * error


@pytest.mark.slow
def test_the_own_632_agrees_with_the_built_in_one(own):
    protocols = [own["own632"], Bootstrap632(resamples=25)]
    result = run(Linear(dim=2), Ridge(penalty=1), protocols, replicates=300)
    assert_mean_difference(result, "own632", "bootstrap632", 0, at_most=0.004)
    assert result.n_fits.sel(protocol="own632") == 25 + 1 + 1  # and the returned model


@pytest.mark.slow
def test_the_covariance_penalty_recovers_that_of_least_squares(own):
    protocols = [own["covariance_penalty"], "resubstitution"]
    result = run(Linear(dim=5, noise=2), Ridge(penalty=0), protocols, n=30, replicates=300)
    penalty = 2 * 6 * 2**2 / 30  # five slopes and an intercept
    assert_mean_difference(result, "covariance_penalty", "resubstitution", penalty, at_most=0.035)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("protocols", "metric"),
    [(["forward", "swapped_halves"], "pinball"), (["own632", "covariance_penalty"], "squared")],
)
def test_parts_from_a_notebook_give_the_same_bits_in_workers(protocols, metric, own, in_workers):
    study = Study(
        own["fan"],
        own["Kernel"](),
        [own[name] for name in protocols],
        replicates=12,
        metrics=own.get(metric, metric),
        factors={"distribution.spread": [0.5, 1]},
        truth_samples=100,
    )
    alone = study.run(n_jobs=1, progress=False)
    assert not in_workers
    assert not alone.n_failed.any()
    assert_same_bits(study.run(n_jobs=2, progress=False), alone)
    assert in_workers


@pytest.mark.slow
def test_parts_from_yaml_give_the_same_bits_in_workers(own, in_workers, tmp_path, monkeypatch):
    from joblib.externals.loky import get_reusable_executor

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for block in FILES:
        write(block, tmp_path)
    get_reusable_executor().shutdown()  # the workers of earlier tests have another path
    words = ["--config-dir", "parts", "experiment=fan", "report=false"]
    try:
        assert main([*words, "n_jobs=1", "out=one"]) == 0
        assert not in_workers
        assert main([*words, "n_jobs=2", "out=two"]) == 0
        assert in_workers
    finally:
        sys.modules.pop("mine", None)
    alone = load("one")
    assert not alone.n_failed.any()
    xr.testing.assert_equal(load("two"), alone)
    assert_same_bits(load("two"), alone)
    in_python = run(
        {"use": own["fan"], "spread": 0.5},
        own["Kernel"](width=0.5),
        {"forward": {"use": own["forward"], "blocks": 3}, "halves": own["swapped_halves"]},
        replicates=40,
        metrics=own["pinball"],
        truth_samples=500,
    )
    assert_same_bits(in_python, alone)
