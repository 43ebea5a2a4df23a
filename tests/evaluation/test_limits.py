"""Which interval an evaluation gives, and when it warns that none will do."""

import json

import numpy as np
import pytest

from simstudy import evaluate
from simstudy import protocols as p

RNG = np.random.default_rng(0)
X = RNG.standard_normal((200, 2))
NOISE = RNG.standard_normal(200)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("given", "interval"),
    [
        ("repeated_kfold", "calibrated"),
        ({"use": "holdout", "test_fraction": 0.3}, "calibrated"),
        (p.KFold(5), "calibrated"),
        ("tuned", "calibrated"),
        (p.Tuned(p.KFold()), "calibrated"),
        (p.KFold(5, interval="naive"), "naive"),
        (p.KFold(5, 1, "auto", "naive"), "naive"),
        ({"kfold": {"interval": "naive"}}, "naive"),
        ({"use": p.KFold(interval="wilson"), "k": 3}, "wilson"),
        ({"use": "bootstrap632", "interval": None}, None),
        ({"use": "tuned", "outer": {"use": "kfold", "interval": "folds"}}, "folds"),
        (p.Tuned(p.KFold(interval="naive")), "naive"),
        ("forward", "serial"),
    ],
)
def test_the_default_gives_way_to_the_users_choice(given, interval):
    tune = {"penalty": [1, 2]} if "tuned" in str(given).lower() else None
    keys = {"learner": "ridge", "protocol": given, "tune": tune, "checks": False}
    result = evaluate(X[:60], X[:60, 0] + NOISE[:60], **keys)
    assert (result.interval is None) == (interval is None)
    (stored,) = json.loads(result.dataset.attrs["config"])["protocol"].values()
    assert stored.get("outer", stored)["interval"] == interval


@pytest.mark.slow
def test_a_bootstrap_gets_an_interval():
    result = evaluate(X, X[:, 0] + NOISE, protocol="optimism_bootstrap", metrics="r2")
    assert 0.2 < result.interval[0] < 0.5 < result.interval[1] < 0.7  # the truth is nearly 1/2


def test_five_groups_that_each_separate_have_limits_near_perfect():
    y = np.arange(200) % 2
    groups = np.arange(200) // 40
    x = 30.0 * y + 2 * groups + NOISE
    found = evaluate(x, y, groups=groups).estimates.droplevel("protocol")
    assert 0.95 < found.loc["auc", "lower"] < 1
    assert 0 <= found.loc["brier", "lower"] <= found.loc["brier", "upper"] < 0.02


def test_a_long_tail_opens_the_upper_limit_and_its_logarithm_does_not():
    assert np.isfinite(evaluate(X, X[:, 0] + NOISE).interval).all()
    result = evaluate(X, np.exp(X[:, 0] + NOISE))
    assert result.interval[1] == np.inf
    assert "the target has a long tail" in " ".join(repr(result).split())
    hidden = evaluate(X, 100 * X[:, 0] + NOISE**3, checks=False)  # in the target, by the signal
    assert hidden.interval[1] > 2 * hidden.estimate
