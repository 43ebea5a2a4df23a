"""Cox's model, the measures of censored times, and their true values, against other sources."""

import numpy as np
import pandas as pd
import pytest
from lifelines import CoxPHFitter, KaplanMeierFitter
from sksurv import metrics as reference
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv
from support import run

from simstudy import InputError, RunError, Study, evaluate, validate
from simstudy.distributions import ProportionalHazards
from simstudy.learners import Constant, Cox

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
HORIZON = 6.0
NAMES = ["harrell_c", "uno_c", "auc", "brier", "calibration_slope", "observed_expected"]
NAMES += ["net_benefit"]


def cohort(n=150, *, ties=True):
    """Features, times, and a risk. With ties, times are whole, from 0, and risks coarse."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, 3))
    event, end = 8 * rng.exponential(size=n) * np.exp(-x[:, 0]), rng.uniform(0, 20, n)
    time, risk = np.minimum(event, end), 1 / (1 + np.exp(-x[:, 0] - x[:, 1] / 2))
    if ties:
        time, risk = np.floor(time), np.clip(risk.round(1), 0.05, 0.95)
    return x, Surv.from_arrays(event <= end, time), risk


def measures(names, y, risk, weights=None):
    found = validate(
        risk[:, None], y, predictions=risk, metrics=names, weights=weights, horizon=HORIZON
    )
    return found.estimates.estimate.values


def fit(learner, x, y, protocol="resubstitution"):
    return evaluate(x, y, learner=learner, protocol=protocol, horizon=HORIZON, checks=False)


def kaplan_meier(y):
    return 1 - KaplanMeierFitter().fit(y["time"], y["event"]).predict(HORIZON)


@pytest.mark.parametrize("penalty", [0, 4])
def test_cox_equals_scikit_survival_with_ties_and_repeated_rows(penalty):
    x, y, _ = cohort()
    rows = np.arange(150).repeat(np.random.default_rng(1).integers(3, size=150))
    other = CoxPHSurvivalAnalysis(alpha=2 * penalty, ties="efron", tol=1e-14).fit(x[rows], y[rows])
    slopes = fit(Cox(penalty), x[rows], y[rows]).coefficients.values[1:, 0]
    np.testing.assert_allclose(slopes, other.coef_, atol=1e-7)
    risk = [1 - curve(HORIZON) for curve in other.predict_survival_function(x)]
    counted = fit(Cox(penalty), np.r_[x, x], np.r_[y, y], [(rows, np.arange(150, 300))])
    np.testing.assert_allclose(counted.predictions.predicted, risk, atol=1e-7)


@pytest.mark.parametrize("feature", ["time", "eventless"])
def test_a_diverging_fit_fails_with_its_cause(feature):
    x, y, _ = cohort(ties=False)
    x[:, 2] = y["time"] if feature == "time" else ~y["event"] & (x[:, 2] > 0)
    with pytest.raises(RunError, match="diverges"):
        fit(Cox(0), x, y)
    assert np.isfinite(fit(Cox(), x, y).coefficients.values).all()


def test_the_baseline_is_kaplan_meier():
    x, y, _ = cohort()
    assert fit(Constant(), x, y).model.predict(x) == pytest.approx(kaplan_meier(y))


@pytest.mark.slow_but_first
@pytest.mark.parametrize(("n", "ties"), [(150, False), (150, True), (30, True)])
def test_measures_equal_scikit_survival_and_lifelines(n, ties):
    _, y, risk = cohort(n, ties=ties)
    rows, until, treated = y, HORIZON, risk >= 0.5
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
    np.testing.assert_allclose(measures(NAMES, y, risk), expected, rtol=1e-5)


def test_rows_without_weight_do_not_count():
    _, y, risk = cohort()
    kept = np.arange(len(y)) % 3 > 0
    assert measures(NAMES, y, risk, kept * 1.0) == pytest.approx(
        measures(NAMES, y[kept], risk[kept])
    )


@pytest.mark.slow
def test_the_true_concordance_of_a_doubling_hazard():
    source = {"use": "proportional_hazards", "dim": 1, "signal": np.log(2)}
    study = Study(distribution=source, learner="fixed", n=50, replicates=2)
    assert study.run(n_jobs=1)["truth"].values == pytest.approx(0.67213, abs=1e-5)


@pytest.mark.parametrize("dependence", [0, 1.5])
def test_the_censored_share_is_as_set(dependence):
    y = (
        Study(ProportionalHazards(shape=3, censoring=0.7, dependence=dependence), n=40_000)
        .sample()
        .y
    )
    assert 1 - y["event"].mean() == pytest.approx(0.7, abs=4 * (0.21 / 40_000) ** 0.5)


def test_a_horizon_beyond_the_follow_up_is_refused():
    with pytest.raises(InputError, match="too few rows are followed"):
        run(ProportionalHazards(censoring=0.9, horizon=5), n=100)
