"""What a user's estimator and estimating function are asked to do."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from simstudy import evaluate


def test_the_training_rows_are_predicted_once_for_all_that_need_them():
    sizes = []

    class Counting(LinearRegression):
        def predict(self, x):
            sizes.append(len(x))
            return super().predict(x)

    x, y = np.random.default_rng(0).normal(size=(2, 300))

    def calls(protocols):
        sizes.clear()
        evaluate(x[:, None], y, learner=Counting(), protocol=protocols, checks=False, n_jobs=1)
        return sizes.count(len(y))

    with pytest.warns(UserWarning, match="optimistic"):
        assert calls(["kfold", "resubstitution"]) == calls(["kfold"])


def test_an_estimating_function_can_fit_and_score_times_to_an_event():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(120, 2)), np.empty(120, [("event", bool), ("time", float)])
    y["event"], y["time"] = rng.random(120) < 0.7, rng.exponential(np.exp(-x[:, 0]))
    shapes = []

    def training_score(x, y, fit, rng, score):
        model = fit(x, y)
        shapes.append(model.predict_proba(x).shape)
        return score(model, x, y)

    result = evaluate(x, y, learner="cox", protocol=training_score, metrics="harrell_c")
    assert result.estimate == pytest.approx(result.dataset["apparent"].item())
    assert shapes == [(120, 2)]
