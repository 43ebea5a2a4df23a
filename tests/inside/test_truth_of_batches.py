"""The contract of `Distribution`: laws, and the errors of test samples."""

from dataclasses import replace

import numpy as np
import pytest
from internals import Truth
from support_inside import fit, stream

from simstudy.distributions import Linear, Mixture, Sine, TwoGaussians
from simstudy.learners import Impute, Scale, Screen, Tree
from simstudy.metrics import AUC, R2, Brier, LogLoss, Squared, ZeroOne
from simstudy.protocols import KFold


def truth(distribution, sample, models, metric, size=100):
    judge = Truth(distribution, sample, stream(5, sample.replicates), size, range(9))
    return np.moveaxis(judge.of(models, {"it": metric})["it"], -1, 0)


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
