"""A single tree's exact true risk."""

from dataclasses import replace

import numpy as np
import pytest
from internals import Truth
from scipy.integrate import quad
from scipy.special import ndtr
from support import fit, one, run, stream

from simstudy.distributions import Linear, Mixture, Sine, TwoGaussians
from simstudy.learners import Forest, Impute, Scale, Screen, Tree
from simstudy.metrics import AUC, R2, Absolute, Brier, LogLoss, Squared, ZeroOne
from simstudy.protocols import KFold


def truth(distribution, sample, models, metric, size=100):
    judge = Truth(distribution, sample, stream(5, sample.replicates), size, range(9))
    return np.moveaxis(judge.of(models, {"it": metric})["it"], -1, 0)


def test_a_stump_has_the_error_of_its_threshold():
    sample = one([0.0, 0.6], [0, 1], 2)
    value, error = truth(TwoGaussians(1, 2, 0.3), sample, fit(Tree(), sample), ZeroOne())
    assert value.item() == pytest.approx(0.7 * ndtr(-1.3) + 0.3 * ndtr(-0.7), rel=1e-13)
    assert error.item() == 0


def test_steps_under_the_sine_match_quadrature():
    sample = one([0.1, 0.3, 0.9], [0.5, 1.0, -0.2])
    pieces = [(0, 0.2, 0.5), (0.2, 0.6, 1.0), (0.6, 1, -0.2)]
    risk = sum(quad(lambda x, v=v: (np.sin(2 * np.pi * x) - v) ** 2, a, b)[0] for a, b, v in pieces)
    value, _ = truth(Sine(), sample, fit(Tree(), sample), Squared())
    assert value.item() == pytest.approx(risk + 0.09, rel=1e-12)


@pytest.mark.parametrize(
    "steps",
    [
        {},
        {"impute": Impute(), "scale": Scale(inside=False), "screen": Screen(1), "again": Scale()},
        {"scale": Scale(inside=False)},
    ],
    ids=["plain", "inside", "outside"],
)
@pytest.mark.parametrize(
    ("distribution", "metric"),
    [
        (TwoGaussians(3, prior=0.3), ZeroOne()),
        (TwoGaussians(3, informative=2), AUC()),
        (Mixture(3), Brier()),
        (Mixture(classes=3), LogLoss()),
        (Mixture(classes=3), ZeroOne()),
        (Linear(3, 2.0, noise=0.3, offset=1.5, informative=2), Squared()),
        (Linear(2, noise_df=9), R2()),
        (Sine(), Squared()),
    ],
    ids=lambda part: part.label,
)
def test_the_exact_truth_is_that_of_a_large_test_sample(distribution, metric, steps, monkeypatch):
    sample = replace(distribution.draw(np.random.default_rng(1), 2, 60), stream=stream(0, 2))
    tune = {"max_depth": [2, None], "ccp_alpha": [0.0, 0.02]}
    models = fit(Tree(), sample, KFold(2).procedure.scheme.plan(sample, stream(0, 2)), tune, steps)
    exact, no_error = truth(distribution, sample, models, metric)
    monkeypatch.setattr(type(distribution), "law", lambda *_: None)
    sampled, error = truth(distribution, sample, models, metric, 30_000)
    assert not no_error.any()
    assert (np.abs(exact - sampled) <= 4.5 * error + 1e-12).all()


@pytest.mark.parametrize(
    ("distribution", "learner", "metric"),
    [
        (TwoGaussians(correlation=0.5), Tree(), ZeroOne()),
        (Linear(correlation=0.5), Tree(), Squared()),
        (Linear(), Tree(), Absolute()),
        (TwoGaussians(), Forest(2), ZeroOne()),
    ],
)
def test_other_cases_take_a_test_sample(distribution, learner, metric):
    sample = distribution.draw(np.random.default_rng(1), 1, 30)
    assert truth(distribution, sample, fit(learner, sample), metric)[1].item() > 0


def test_a_holdout_score_is_unbiased_for_the_exact_risk_of_its_tree():
    dataset = run("two_gaussians", Tree(), "holdout", 40, 2000, against="tested")
    assert not dataset["truth_se"].any()
    assert abs(dataset["bias"].item()) < 4 * dataset["bias_mcse"].item() < 0.016
