"""The contract of `Metric` for censored times: influence, and exact values."""

import numpy as np
import pytest
from internals import Splits, as_part

from simstudy.distributions import ProportionalHazards
from simstudy.learners import Fixed

NAMES = ["harrell_c", "uno_c", "auc", "brier", "calibration_slope", "observed_expected"]
NAMES += ["net_benefit"]


@pytest.mark.parametrize("name", NAMES)
def test_influence_is_the_derivative_by_each_weight(name):
    source = ProportionalHazards(dim=1, horizon=0.75)
    sample = source.example(40)
    y, risk = sample.y[0], 1 / (1 + np.exp(-sample.x[0, :, 0]))
    if name != "calibration_slope":  # with ties; the sign of a time, even of 0, tells censoring
        y, risk = np.trunc(8 * y) / 8, np.clip(risk.round(1), 0.05, 0.95)
    weight, steps = np.random.default_rng(2).uniform(0.5, 2, 40), 1e-5 * np.eye(40)
    metric = as_part("metric", name).for_target(source.target)
    up, down = (metric.value(y[None], risk[None], weight + s) for s in (steps, -steps))
    np.testing.assert_allclose(metric.influence(y, risk, weight), (up - down) / 2e-5, atol=1e-7)


@pytest.mark.slow_but_first
@pytest.mark.parametrize("name", NAMES)
def test_the_truth_agrees_with_an_uncensored_test_sample(name):
    source = ProportionalHazards(dim=2, signal=1.5, shape=2, censoring=0.5, correlation=0.3)
    sample, metric = source.example(20), as_part("metric", name).for_target(source.target)
    models = Fixed((0.9, -0.2), -0.3).fit(sample, Splits.whole(sample), {})
    rows = source.population(np.random.default_rng(3), 60_000, sample)
    assert not np.signbit(rows.y).any()
    scored = rows.y, models.predict(rows.x[None], None, metric.needs).ravel(), np.ones(60_000)
    error = np.linalg.norm(metric.influence(*scored))
    exact = metric.exact(source.law(models, metric)).item()
    assert metric.value(*scored) == pytest.approx(exact, abs=4 * error)
