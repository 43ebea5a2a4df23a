"""Which estimators `advise` replaces by a built-in learner, and what it refuses to simulate."""

import json
import time

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge

from simstudy import InputError, advise

RNG = np.random.default_rng(0)
X = RNG.normal([5, 0, 0, 0], size=(150, 4))
AMOUNT = X @ [1, 0.5, 0.5, 0] + RNG.normal(size=150)


def test_the_advice_names_the_substitute():
    advice = advise(X, AMOUNT, learner=Ridge(3), protocols="holdout", replicates=16, checks=False)
    (note,) = json.loads(advice.dataset.attrs["relatives"])
    assert note.startswith("Ridge was simulated by ridge (penalty=3")


@pytest.mark.slow
def test_a_table_too_wide_to_simulate_is_refused():
    with pytest.raises(InputError, match="features are too many"):
        advise(RNG.normal(size=(200, 9000)), RNG.normal(size=200))


def test_an_estimator_too_slow_to_simulate_is_refused(monkeypatch):
    minutes = iter(range(0, 10**6, 60))
    monkeypatch.setattr(time, "process_time", lambda: next(minutes))
    with pytest.raises(InputError, match="replicates=16 to wait"):
        advise(X, AMOUNT, learner=DummyRegressor())
