"""Advice for flexible learners, rare events, dependent rows and two learners."""

import os

import numpy as np
import pytest
from scipy import signal
from sklearn.dummy import DummyRegressor
from support import main

import simstudy
from simstudy import advise, learners, protocols
from simstudy.distributions import Linear

QUICK = {"replicates": 32, "checks": False, "progress": False}
FOLDS = protocols.KFold(k=5)


def said(advice):
    return " ".join(str(advice).split())


@pytest.mark.slow
def test_a_flexible_learner_scores_on_the_stand_in_what_it_scores_on_the_table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 8))
    risky = (np.abs(x[:, 0]) > 1.5) | ((x[:, 1] > 0.8) & (x[:, 2] > 0.5))
    y = (rng.random(400) < np.where(risky, 0.8, 0.04)).astype(int)
    keys = {"learner": learners.Boosting(20, 0.3), "metrics": "auc"}
    on_table = simstudy.evaluate(x, y, **keys).estimate
    advice = advise(x, y, protocols="holdout", **keys, **QUICK)
    assert on_table > 0.8
    assert advice.dataset["mean_truth"].item() == pytest.approx(on_table, abs=0.025)


@pytest.mark.slow
def test_six_events_that_rank_perfectly_do_not_promise_a_small_error():
    x = np.sort(np.random.default_rng(0).normal(size=200))[:, None]
    y = (np.arange(200) >= 194).astype(int)
    folds = protocols.KFold(k=3, stratified=True)
    advice = advise(x, y, protocols=folds, metrics="auc", **QUICK | {"replicates": 128})
    # At a true AUC of 0.95, all six rank this high often, and Hanley and McNeil's error is 0.06.
    assert advice.rmse > 0.02
    assert advice.rmse_range[1] > 0.06


@pytest.mark.slow
def test_the_range_holds_the_error_of_a_mean_of_squares():
    """Its RMSE is sqrt(2 / n) for standard normal targets."""
    held = []
    for seed in range(8):
        x, y = np.random.default_rng(seed).normal(size=(2, 100))
        low, high = advise(x[:, None], y, protocols=FOLDS, **QUICK | {"replicates": 64}).rmse_range
        assert 1.5 < high / low < 3.5
        held.append(low < np.sqrt(2 / 100) < high)
    assert sum(held) >= 6


@pytest.mark.slow
@pytest.mark.parametrize("keys", [{}, {"groups": np.arange(60) // 3}, {"time": np.arange(60)}])
@pytest.mark.parametrize("tune", [{}, {"penalty": [1, 10]}])
def test_the_default_of_evaluate_is_a_candidate_and_each_can_be_typed(keys, tune):
    x, y = np.random.default_rng(0).normal(size=(2, 60))
    advice = advise(x[:, None], y, tune=tune, **keys, **QUICK | {"replicates": 16})
    configs = [
        simstudy.evaluate(
            x[:, None], y, tune=tune, checks=False, protocol=one, **keys
        ).dataset.attrs["config"]
        for one in (None, advice.candidates["default"])
    ]
    assert configs[0] == configs[1]
    assert all(advice.dataset["protocol_keys"].values)


@pytest.mark.slow
def test_the_keys_of_a_protocol_inside_another_select_it(tmp_path):
    protocol = protocols.Tuned(outer=protocols.Forward(3, horizon=4))
    rows = np.column_stack([np.arange(40), np.random.default_rng(0).normal(size=(40, 2))])
    np.savetxt(tmp_path / "t.csv", rows, delimiter=",", header="day,x,y", comments="")
    table = [f"data={tmp_path / 't.csv'}", "target=y", "time=day", "+tune.penalty=[1,100]"]
    keys = {"target": "y", "time": "day", "tune": {"penalty": [1, 100]}}
    advice = advise(tmp_path / "t.csv", protocols=protocol, **keys, **QUICK | {"replicates": 16})
    typed = advice.dataset["protocol_keys"].item()
    assert (
        main(
            [
                "evaluate",
                *table,
                *typed.split(),
                f"out={tmp_path / 'o'}",
                "report=false",
            ]
        )
        == 0
    )
    direct = simstudy.evaluate(tmp_path / "t.csv", protocol=protocol, **keys).estimate
    assert simstudy.load(tmp_path / "o")["estimate"].item() == direct


class Chatty(DummyRegressor):
    def fit(self, X, y):
        print("[Info] from Python")
        os.write(1, b"[Info] from compiled code\n")
        return super().fit(X, y)


@pytest.mark.slow
def test_log_lines_stay_out_of_the_output(capfd):
    x, y = np.random.default_rng(0).normal(size=(2, 30))
    advise(x[:, None], y, learner=Chatty(), protocols="holdout", **QUICK)
    print("afterwards")
    assert capfd.readouterr() == ("afterwards\n", "")


@pytest.mark.slow
def test_advice_in_time_allows_for_dependent_errors():
    rng = np.random.default_rng(1)
    x, noise = rng.normal(size=(400, 1)), signal.lfilter([0.6], [1, -0.8], rng.normal(size=400))
    advice = advise(x, x[:, 0] + noise, time=np.arange(400), **QUICK | {"replicates": 96})
    assert advice.protocol.label in ("forward", "last_block")
    # Squares of this noise correlate by 0.64, which multiplies the variance of their mean by 4.6.
    assert advice.rmse == pytest.approx(noise.var() * np.sqrt(2 * 4.6 / 333), rel=0.35)
    assert "fitted to the past predict later rows?" in said(advice)
    assert "cannot simulate drift" in said(advice)


def test_advice_in_space_shows_that_random_folds_flatter():
    rng = np.random.default_rng(0)
    places = rng.random((150, 2))
    near = np.exp(-np.linalg.norm(places[:, None] - places, axis=2) / 0.15)
    y = np.linalg.cholesky(near) @ rng.normal(size=150)
    advice = advise(places, y, coordinates=places, learner=learners.KNN(3), **QUICK)
    assert advice.protocol.label in ("spatial_kfold", "buffered_loo")
    random = advice.dataset.sel(protocol="random_10_fold")
    assert random["bias"].item() < -4 * random["bias_mcse"].item()
    assert advice.rows_needed is None
    assert "where it has seen no rows?" in said(advice)


@pytest.mark.slow
def test_the_detectable_difference_is_that_of_the_power_formula():
    x, y, _ = simstudy.Study(Linear(dim=2), n=300).sample()
    keys = {"versus": learners.Ridge(penalty=200), "protocols": protocols.Holdout(refit=False)}
    advice = advise(x, y, difference=0.05, **keys, **QUICK | {"replicates": 256})
    assert advice.detectable == pytest.approx((1.96 + 0.84) * advice.rmse, rel=0.15)
    assert advice.rows_needed == pytest.approx(300 * (advice.detectable / 0.05) ** 2, rel=0.06)
    assert advice.dataset["mean_truth"].item() < 0
    assert "To detect a difference in mean squared error of 0.05 you need" in said(advice)


def test_a_comparison_uses_the_test_of_evaluate():
    x, y, _ = simstudy.Study(Linear(dim=2), n=60).sample()
    advice = advise(x, y, versus=learners.Ridge(penalty=20), **QUICK)
    assert advice.candidates["default"].test == "guarded_t"
    assert advice.detectable > 2 * advice.rmse
