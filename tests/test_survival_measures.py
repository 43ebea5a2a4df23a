"""Cox's model, the measures of censored times, and their true values, against other sources."""

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter
from sksurv import metrics as reference
from sksurv.linear_model import CoxPHSurvivalAnalysis

from simstudy import InputError, Study
from simstudy.config.build import as_part
from simstudy.data.sample import Sample
from simstudy.data.splits import Splits
from simstudy.distributions import ProportionalHazards
from simstudy.learners import Constant, Cox, Fixed
from simstudy.targets.times import Times, coded_times

TARGET = Times(6.0)
NAMES = ["harrell_c", "uno_c", "auc", "brier", "calibration_slope", "observed_expected"]
NAMES += ["net_benefit"]


def cohort(n=150, *, ties=True):
    """Features, coded times, and a risk. With ties, times are whole, from 0, and risks coarse."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, 3))
    event, end = 8 * rng.exponential(size=n) * np.exp(-x[:, 0]), rng.uniform(0, 20, n)
    time, risk = np.minimum(event, end), 1 / (1 + np.exp(-x[:, 0] - x[:, 1] / 2))
    if ties:
        time, risk = np.floor(time), np.clip(risk.round(1), 0.05, 0.95)
    return x, coded_times(time, event <= end), risk


def measure(name, y, risk, weight=None):
    metric = as_part("metric", name).for_target(TARGET)
    return metric.value(y, risk, np.ones(len(y)) if weight is None else weight)


def fit(learner, x, y, counts=None):
    sample = Sample(x[None], y[None], TARGET)
    splits = Splits.whole(sample)
    if counts is not None:
        splits = Splits(len(y), None, splits.weight, counts.astype(np.uint16)[None, None])
    return learner.fit(sample, splits, {"penalty": np.array([[getattr(learner, "penalty", 0)]])})


def kaplan_meier(y):
    return 1 - KaplanMeierFitter().fit(np.abs(y), ~np.signbit(y)).predict(TARGET.horizon)


@pytest.mark.parametrize("penalty", [0, 4])
def test_cox_equals_scikit_survival_with_ties_and_repeated_rows(penalty):
    x, y, _ = cohort()
    counts = np.random.default_rng(1).integers(3, size=len(y))
    other = CoxPHSurvivalAnalysis(alpha=2 * penalty, ties="efron", tol=1e-14)
    other.fit(np.repeat(x, counts, 0), TARGET.decoded(np.repeat(y, counts)))
    models = fit(Cox(penalty), x, y, counts)
    np.testing.assert_allclose(models.slopes.ravel(), other.coef_, atol=1e-7)
    risk = [1 - curve(TARGET.horizon) for curve in other.predict_survival_function(x)]
    np.testing.assert_allclose(models.predict(x[None], None, "prediction").ravel(), risk, atol=1e-7)


@pytest.mark.parametrize("feature", ["time", "eventless"])
def test_a_diverging_fit_fails_with_its_cause(feature):
    x, y, _ = cohort(ties=False)
    x[:, 2] = np.abs(y) if feature == "time" else np.signbit(y) & (x[:, 2] > 0)
    (note,) = fit(Cox(0), x, y).notes()
    assert note.failed
    assert "diverges" in note.text
    assert np.isfinite(fit(Cox(), x, y).slopes).all()


def test_the_baseline_is_kaplan_meier():
    x, y, _ = cohort()
    assert fit(Constant(), x, y).predict(x[None], None, "prediction") == pytest.approx(
        kaplan_meier(y)
    )


@pytest.mark.parametrize(("n", "ties"), [(150, False), (150, True), (30, True)])
def test_measures_equal_scikit_survival_and_lifelines(n, ties):
    _, y, risk = cohort(n, ties=ties)
    rows, until, treated = TARGET.decoded(y), TARGET.horizon, risk >= 0.5
    table = pd.DataFrame(rows).assign(score=np.log(-np.log(1 - risk)))
    cox = CoxPHFitter().fit(table, "time", "event", fit_options={"precision": 1e-12})
    expected = [
        reference.concordance_index_censored(rows["event"], rows["time"], risk)[0],
        reference.concordance_index_ipcw(rows, rows, risk, until)[0],
        reference.cumulative_dynamic_auc(rows, rows, risk, until)[0][0],
        reference.brier_score(rows, rows, 1 - risk, until)[1][0],
        cox.params_["score"],
        kaplan_meier(y) / risk.mean(),
        treated.mean() * (2 * kaplan_meier(y[treated]) - 1),
    ]
    np.testing.assert_allclose([measure(name, y, risk) for name in NAMES], expected, rtol=1e-5)


@pytest.mark.parametrize("name", NAMES)
def test_influence_is_the_derivative_by_each_weight(name):
    _, y, risk = cohort(40, ties=name != "calibration_slope")
    weight, steps = np.random.default_rng(2).uniform(0.5, 2, 40), 1e-5 * np.eye(40)
    metric = as_part("metric", name).for_target(TARGET)
    up, down = (metric.value(y[None], risk[None], weight + s) for s in (steps, -steps))
    np.testing.assert_allclose(metric.influence(y, risk, weight), (up - down) / 2e-5, atol=1e-7)


@pytest.mark.parametrize("name", NAMES)
def test_rows_without_weight_do_not_count(name):
    _, y, risk = cohort()
    kept = np.arange(len(y)) % 3 > 0
    assert measure(name, y, risk, kept * 1.0) == pytest.approx(measure(name, y[kept], risk[kept]))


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


def test_the_true_concordance_of_a_doubling_hazard():
    source = {"use": "proportional_hazards", "dim": 1, "signal": np.log(2)}
    study = Study(distribution=source, learner="fixed", n=50, replicates=2)
    assert study.run(n_jobs=1)["truth"].values == pytest.approx(0.67213, abs=1e-5)


@pytest.mark.parametrize("dependence", [0, 1.5])
def test_the_censored_share_is_as_set(dependence):
    y = ProportionalHazards(shape=3, censoring=0.7, dependence=dependence).example(40_000).y
    assert np.signbit(y).mean() == pytest.approx(0.7, abs=4 * (0.21 / 40_000) ** 0.5)


def test_a_horizon_beyond_the_follow_up_is_refused():
    with pytest.raises(InputError, match="too few rows are followed"):
        ProportionalHazards(censoring=0.9, horizon=5).problem(100)
