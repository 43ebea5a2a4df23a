"""Times to an event in users' tables, with their estimators, and through every command."""

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, WeibullAFTFitter
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import brier_score
from sksurv.svm import FastSurvivalSVM
from sksurv.util import Surv

from simstudy import InputError, Study, advise, evaluate, validate

QUICK = {"protocol": {"use": "kfold", "k": 3}, "checks": False, "n_jobs": 1}
KEYS = {"target": "futime", "event": "status", "horizon": 5, **QUICK}


def cohort(n=150, seed=0):
    rng = np.random.default_rng(seed)
    age, arm = rng.normal(size=n), rng.choice(["a", "b", "c"], n)
    event = 8 * rng.exponential(size=n) * np.exp(-age - (arm == "c"))
    end = rng.uniform(0, 20, n)
    time, status = np.minimum(event, end).round(2) + 0.01, (event <= end) * 1
    return pd.DataFrame({"age": age, "arm": arm, "futime": time, "status": status})


TABLE = cohort()
NUMBERS = TABLE.drop(columns="arm")


def test_an_unpenalised_model_is_that_of_lifelines():
    result = evaluate(TABLE, **KEYS, learner={"use": "cox", "penalty": 0})
    coded = pd.get_dummies(TABLE, drop_first=True)
    other = CoxPHFitter().fit(coded, "futime", "status", fit_options={"precision": 1e-12})
    found = result.coefficients["coefficient"][["age", "arm=b", "arm=c"]]
    np.testing.assert_allclose(found, other.params_, atol=1e-5)
    risk = 1 - other.predict_survival_function(coded).loc[:5].iloc[-1]
    np.testing.assert_allclose(result.model.predict(TABLE), risk, atol=1e-5)
    assert result.dataset["apparent"][0, 0] == pytest.approx(other.concordance_index_)


def test_the_default_model_ignores_units_and_shrinks_noise():
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(150, 30))).add_prefix("z")
    table = NUMBERS.join(noise)
    own, rescaled = (evaluate(t, **KEYS) for t in (table, table.assign(age=1000 * table.age)))
    assert own.estimate == pytest.approx(rescaled.estimate)
    plain = evaluate(table, **KEYS, learner={"use": "cox", "penalty": 0})
    assert (
        own.estimates["estimate"]["kfold", "brier"] < plain.estimates["estimate"]["kfold", "brier"]
    )


@pytest.mark.parametrize(
    ("censored", "event"), [(1, 2), (False, True), ("alive", "Dead"), ("no", "yes")]
)
def test_each_coding_of_the_event_gives_the_same_result(censored, event):
    result = evaluate(TABLE.assign(status=np.where(TABLE.status, event, censored)), **KEYS)
    assert result.estimate == evaluate(TABLE, **KEYS).estimate
    assert f"where status is {event}" in result.dataset.attrs["table"]


def test_a_flag_of_censoring_needs_its_event_named():
    table = TABLE.assign(censored=1 - TABLE.status).drop(columns="status")
    keys = KEYS | {"event": "censored"}
    with pytest.raises(InputError, match="positive="):
        evaluate(table, **keys)
    assert evaluate(table, **keys, positive=0).estimate == evaluate(TABLE, **KEYS).estimate


@pytest.mark.parametrize(
    ("change", "keys", "message"),
    [
        ({"futime": TABLE.futime - 1}, {}, "cannot be negative"),
        ({"status": 0}, {}, "no events"),
        ({"status": np.arange(150) % 3}, {}, "Competing risks"),
        ({}, {"horizon": 50}, "too few rows are followed"),
        ({}, {"event": None}, "horizon= needs event="),
        ({}, {"learner": Ridge()}, "is a regressor"),
        ({}, {"learner": "forest"}, "learner=cox"),
        ({}, {"metrics": "squared"}, "harrell_c"),
    ],
)
def test_bad_input_is_refused(change, keys, message):
    with pytest.raises(InputError, match=message):
        evaluate(TABLE.assign(**change), **KEYS | keys)


@pytest.mark.parametrize("target", ["status", "futime"])
def test_half_of_a_time_to_an_event_is_no_target(target):
    with pytest.raises(InputError, match="target=futime event=status"):
        evaluate(TABLE, target=target)
    with pytest.raises(InputError, match="target=futime event=status"):
        Study(distribution={"use": "table", "data": TABLE, "target": target}, n=50).run()


@pytest.mark.parametrize(
    "table",
    [
        TABLE.rename(columns={"futime": "duration"}),
        TABLE.rename(columns={"futime": "time"}).assign(status=200 + 204 * TABLE.status),
        TABLE.rename(columns={"futime": "time"}).assign(time=np.arange(150)),
    ],
    ids=["loans", "requests", "clock"],
)
def test_an_ordinary_table_is_not_stopped(table):
    assert np.isfinite(evaluate(table, target="status", n_jobs=1).estimate)


def test_other_outcomes_are_no_features_and_a_duration_at_entry_is():
    rng = np.random.default_rng(2)
    later = TABLE.futime + TABLE.status * rng.exponential(size=150)
    table = TABLE.assign(last=later, death=TABLE.status * rng.integers(2, size=150))
    table["duration"] = rng.exponential(size=150)
    result = evaluate(table, target="futime", event="status", n_jobs=1)
    terms = set(result.coefficients.index)
    assert "duration" in terms
    assert not terms & {"last", "death"}


def test_a_structured_target_is_read_as_the_columns_are():
    y = Surv.from_dataframe("status", "futime", TABLE)
    result = evaluate(TABLE[["age", "arm"]], y, horizon=5, **QUICK)
    assert result.estimate == evaluate(TABLE, **KEYS).estimate


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [CoxPHSurvivalAnalysis(ties="efron"), CoxPHFitter()])
def test_other_packages_cox_models_score_as_the_built_in_one(estimator):
    own = evaluate(TABLE, **KEYS, learner={"use": "cox", "penalty": 0})
    other = evaluate(TABLE, **KEYS, learner=estimator)
    np.testing.assert_allclose(other.estimates["estimate"], own.estimates["estimate"], atol=2e-3)
    np.testing.assert_allclose(other.model.predict(TABLE), own.model.predict(TABLE), atol=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("estimator", [FastSurvivalSVM(rank_ratio=0), WeibullAFTFitter()])
def test_a_model_of_the_time_itself_gets_the_right_sign(estimator):
    result = evaluate(NUMBERS, **KEYS, learner=estimator)
    assert result.estimate == evaluate(NUMBERS, **KEYS).estimate > 0.6


def test_a_sampler_may_return_a_structured_target():
    def patients(n, rng):
        x = rng.normal(size=(n, 1))
        return x, Surv.from_arrays(np.full(n, True), rng.exponential(2.0 ** -x[:, 0]))

    result = Study(distribution=patients, learner="fixed", n=30, replicates=4).run(n_jobs=1)
    error = np.sqrt(np.square(result["truth_se"]).sum()) / 4
    assert float(result["truth"].mean()) == pytest.approx(0.67213, abs=4 * float(error))


def test_without_early_censoring_the_measures_are_those_of_two_classes():
    ended = NUMBERS[(NUMBERS.status == 1) | (NUMBERS.futime > 5)]
    ended = ended.assign(status=ended.status * (ended.futime <= 5), futime=ended.futime.clip(0, 5))
    result = evaluate(ended, **KEYS)
    risk, apparent = result.model.predict(ended), result.dataset["apparent"][0]
    assert apparent.sel(metric="brier") == pytest.approx(np.mean((risk - ended.status) ** 2))
    assert apparent.sel(metric="auc") == pytest.approx(roc_auc_score(ended.status, risk))


@pytest.mark.slow
def test_a_report_with_an_external_table(tmp_path):
    other = cohort(seed=1)
    result = evaluate(TABLE, **KEYS, external=other, out=tmp_path)
    rows, risk = Surv.from_dataframe("status", "futime", other), result.model.predict(other)
    found = result.external.dataset["estimate"].sel(metric="brier").item()
    assert found == pytest.approx(brier_score(rows, rows, 1 - risk, 5)[1][0])
    assert "hazard ratio" in (tmp_path / "report.html").read_text()
    for name in ("risk_groups", "roc", "calibration", "decision_curve"):
        assert (tmp_path / "figures" / f"{name}.png").exists()


@pytest.mark.slow
def test_advice_finds_the_error_that_the_influence_values_give():
    keys = {"target": "futime", "event": "status", "learner": "cox", "n_jobs": 1}
    protocol = {"use": "kfold", "k": 3, "interval": "calibrated"}
    low, high = evaluate(NUMBERS, **keys, protocol=protocol).interval
    advice = advise(
        NUMBERS, **keys, protocols=protocol, metrics="harrell_c", replicates=64, checks=False
    )
    error = advice.dataset["rmse"].item()  # a stand-in is good to about a half
    assert 1 / 1.5 < error / ((high - low) / 3.92) < 1.5


def test_fitted_models_of_both_packages_are_validated_as_they_score_themselves():
    other, keys = cohort(seed=1).drop(columns="arm"), {"target": "futime", "event": "status"}
    rows = [Surv.from_dataframe("status", "futime", table) for table in (NUMBERS, other)]
    first = CoxPHSurvivalAnalysis().fit(NUMBERS[["age"]], rows[0])
    for model in (first, CoxPHFitter().fit(NUMBERS, "futime", "status")):
        result = validate(other, **keys, horizon=5, model=model)
        assert result.estimate == pytest.approx(first.score(other[["age"]], rows[1]))
        assert np.isfinite(result.dataset["estimate"].sel(metric="brier")).all()
