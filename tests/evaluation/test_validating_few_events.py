"""The intervals of `validate` with few or clustered events, and its handling of censored times."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtr

from simstudy import InputError, evaluate, validate
from simstudy.data.sample import Sample
from simstudy.metrics import AUC, Brier, CalibrationIntercept
from simstudy.protocols.given import AsGiven, sampling_error, untrained
from simstudy.protocols.outcome import Estimate
from simstudy.targets import Classes

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def given(y, risk, **roles):
    return untrained(
        Sample(risk[..., None], y * 1.0, Classes(), **roles), {"score": risk, "probability": risk}
    )


def bounds(tested, metric):
    procedure = AsGiven(grouped=tested.sample.groups is not None).procedure
    return procedure.bounds(tested, metric, Estimate(tested.score(metric)[:, 0]))


def assert_level(low, high, truth):
    allowed = 0.035 + 2 * np.sqrt(0.035 / len(low))
    assert np.mean(truth < low) < allowed
    assert np.mean(truth > high) < allowed


def wards(rates, replicates=400):
    """Twelve wards of 50 rows, each with one of the rates, and a risk of 3% for all."""
    rng, groups = np.random.default_rng(0), np.tile(np.arange(12).repeat(50), (replicates, 1))
    y = rng.random(groups.shape) < rng.choice(rates, (replicates, 12)).repeat(50, 1)
    return given(y, np.full(y.shape, 0.03), groups=groups)


def test_intervals_hold_where_a_sample_may_lack_the_groups_with_most_events():
    rates = [0.002] * 20 + [0.05] * 9 + [0.7]
    tested, rate = wards(rates), np.mean(rates)
    assert_level(*bounds(tested, Brier()), rate * 0.97**2 + (1 - rate) * 0.03**2)
    assert_level(*bounds(tested, CalibrationIntercept()), np.log(rate / (1 - rate) * 97 / 3))


def test_events_that_ignore_the_groups_widen_nothing():
    tested, metric = wards([0.04], 100), CalibrationIntercept()
    low, high = sampling_error(tested, metric).interval(tested.score(metric)[:, 0], 0.95)
    assert np.nanmedian(np.diff(bounds(tested, metric), axis=0) / (high - low)) == pytest.approx(1)


def test_a_difference_of_aucs_holds_with_twelve_events():
    rng, y = np.random.default_rng(0), np.tile(np.arange(100) < 12, (2000, 1))
    first, second = rng.normal(size=(2, *y.shape))
    tested = given(y, expit(first + 2 * y)).minus(given(y, expit((first + second) / 2**0.5 + y)))
    assert_level(*bounds(tested, AUC()), ndtr(2 / 2**0.5) - ndtr(1 / 2**0.5))


def followed(rate=1.0, end=3.0, n=400):
    rng = np.random.default_rng(0)
    x = rng.normal(size=n)
    death, last = rng.exponential(np.exp(-x) / rate), rng.uniform(0, end, n)
    columns = {"x": x, "time": np.minimum(death, last), "status": (death <= last) * 1}
    return pd.DataFrame(columns | {"risk": 1 - np.exp(-0.3 * np.exp(2 * x))})


KEYS = {"target": "time", "event": "status", "horizon": 1}


def test_risks_are_recalibrated_as_by_lifelines():
    rows = followed().query("risk < 0.999")
    result = validate(rows, predictions="risk", **KEYS)
    frame = rows[["time", "status"]].assign(h=np.log(-np.log1p(-rows.risk)))
    cox = pytest.importorskip("lifelines").CoxPHFitter().fit(frame, "time", "status")
    baseline = cox.predict_cumulative_hazard(pd.DataFrame({"h": [0.0]})).loc[:1].iloc[-1, 0]
    line = [result.dataset.recalibrated_intercept, result.dataset.recalibrated_slope]
    assert line == pytest.approx([np.log(baseline), cox.params_["h"]], abs=1e-4)
    assert "log(-log(1 - p))" in " ".join(repr(result).split())


def test_a_lifelines_model_is_named_and_other_units_of_time_are_suspected():
    rows = followed().drop(columns="risk")
    cox = pytest.importorskip("lifelines").CoxPHFitter()
    cox.fit(rows.assign(time=rows.time * 365 + 10), "time", "status")
    with pytest.warns(UserWarning, match="CoxPHFitter predicts the same .* units"):
        validate(rows, model=cox, **KEYS)
    with pytest.raises(InputError, match="missing in 'x'"):
        validate(rows.assign(x=rows.x.where(rows.index > 2)), model=cox, **KEYS)


@pytest.mark.parametrize(("target", "task"), [("time", "regression"), ("status", "classification")])
def test_half_of_a_time_to_an_event_is_refused(target, task):
    with pytest.raises(InputError, match="target=time event=status"):
        validate(followed(), target=target, predictions="risk")
    validate(followed(), target=target, predictions="risk", task=task)


def test_tables_are_compared_by_their_risks_and_not_their_follow_up():
    result = evaluate(followed(end=30), features="x", external=followed(end=2), **KEYS)
    first, second = result.dataset.cohort_mean.sel(column="Kaplan-Meier risk by 1").values
    assert first == pytest.approx(second, abs=0.06)
