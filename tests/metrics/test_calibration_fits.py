"""The calibration slope and intercept, against closed forms and statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn.ensemble import RandomForestClassifier

from simstudy.metrics import CalibrationIntercept, CalibrationSlope


def fits(y, p, weight=None, **settings):
    weight = np.ones(len(y)) if weight is None else weight
    kinds = CalibrationSlope, CalibrationIntercept
    return [kind(**settings).value(y * 1.0, p, weight).item() for kind in kinds]


def by_statsmodels(y, x):
    slope = sm.GLM(y * 1.0, sm.add_constant(x), sm.families.Binomial())
    intercept = sm.GLM(y * 1.0, np.ones(len(y)), sm.families.Binomial(), offset=x)
    return [model.fit(tol=1e-12).params[-1] for model in (slope, intercept)]


def test_a_slope_on_which_whole_newton_steps_diverge():
    y, p = np.r_[1, [0] * 19, 1, 0], np.r_[[0.5] * 20, 0.9, 0.9]
    assert fits(y, p)[0] == pytest.approx(np.log(19) / np.log(9), rel=1e-12)


def test_two_probabilities_give_the_closed_form_at_any_weights():
    rng = np.random.default_rng(0)
    low = rng.uniform(-20, 5, 2000)
    p = expit(np.c_[low, low + 10 ** rng.uniform(-4, 1, 2000)]).repeat(2, 1)
    weight = 10 ** rng.uniform(-4, 4, (2000, 4)) * 10 ** rng.uniform(-100, 100, (2000, 1))
    rise = np.log(weight) @ [1, -1, -1, 1]
    found = CalibrationSlope().value(np.array([[0.0, 1, 0, 1]]), p, weight)
    assert found == pytest.approx(rise / (logit(p[:, 2]) - logit(p[:, 0])), rel=1e-6)


def test_the_log_odds_scale_and_offset_act_as_they_should():
    rng = np.random.default_rng(1)
    x, weight = rng.normal(size=(500, 30)), rng.lognormal(0, 3, (500, 30))
    y = (rng.random(x.shape) < expit(2 * x - 1)) * 1.0
    scale, offset = 10 ** rng.uniform(-4, 0.3, (500, 1)), rng.uniform(-15, 3, (500, 1))
    slope, p = CalibrationSlope().value(y, expit(x), weight), expit(scale * x + offset)
    overlap = np.where(y, x, np.inf).min(1) < np.where(y, -np.inf, x).max(1)
    assert np.isfinite(slope).tolist() == overlap.tolist()
    moved = CalibrationSlope().value(y, p, 1e-9 * weight) * scale[:, 0]
    assert moved == pytest.approx(slope, rel=1e-5, nan_ok=True)
    fitted = expit(CalibrationIntercept().value(y, p, weight)[:, None] + logit(p))
    assert (weight * fitted).sum(1) == pytest.approx((weight * y).sum(1), rel=1e-9)


def test_a_sound_model_of_rare_events_is_not_clipped():
    rng = np.random.default_rng(2)
    x = rng.normal(-7, 2.5, 5000)
    y = rng.random(5000) < expit(x)
    assert fits(y, expit(x)) == pytest.approx(by_statsmodels(y, x))


def test_a_forest_s_zeros_do_not_decide():
    rng = np.random.default_rng(3)
    x = rng.normal(size=(1200, 3))
    y = rng.random(1200) < expit(1.5 * x[:, 0] - 2)
    forest = RandomForestClassifier(40, random_state=0).fit(x[:300], y[:300])
    y, p = y[300:], forest.predict_proba(x[300:])[:, 1]
    assert y[p == 0].any()
    assert fits(y, p) == pytest.approx(by_statsmodels(y, logit(p.clip(0.001, 0.999))))
    assert fits(~y, 1 - p)[0] == pytest.approx(fits(y, p)[0])
    assert fits(y, p, clip=0.05) == pytest.approx(by_statsmodels(y, logit(p.clip(0.05, 0.95))))
    assert fits(np.r_[y, 1], np.r_[p, 1e-9], np.r_[np.ones(900), 0]) == pytest.approx(fits(y, p))
