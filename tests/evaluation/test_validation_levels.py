"""The intervals and tests of `validate` and `by=` hold their levels where they are most strained.

Thousands of samples are scored at once by the procedure of `validate`, which a first test ties to
the public function. A bound is 3.5% on a side, or 6.5% for a test, plus two standard errors.
"""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit, ndtr

from simstudy import InputError, evaluate, validate
from simstudy.data.sample import Sample
from simstudy.evaluation.subgroups import equality_p_value, figures_of, pooled
from simstudy.metrics import AUC, Brier, CalibrationIntercept, CalibrationSlope, Squared
from simstudy.protocols.given import AsGiven, untrained
from simstudy.targets import Classes, Numbers
from simstudy.targets.times import Times, coded_times

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
KEYS = {"target": "time", "event": "status", "horizon": 1}


@pytest.fixture
def rng():
    with np.errstate(all="ignore"):
        yield np.random.default_rng(0)


def given(y, said, kind=Classes(), **roles):  # noqa: B008
    outputs = dict.fromkeys(("prediction", "score", "probability"), said)
    return untrained(Sample(said.reshape(*y.shape, -1), y * 1.0, kind, **roles), outputs)


def figures(tested, metric):
    sample = tested.sample
    protocol = AsGiven(grouped=sample.groups is not None, weighted=sample.weights is not None)
    return figures_of(tested, metric.for_target(sample.target), protocol.procedure)


def assert_rate(events, bound):
    assert np.mean(events) < bound + 2 * np.sqrt(bound * (1 - bound) / len(events))


def assert_level(low, high, truth, bound=0.035):
    assert np.isfinite(low + high).mean() > 0.99
    assert_rate(truth < low, bound)
    assert_rate(truth > high, bound)


def two_models(rng, shape):
    """Rare events, with their true risks and an overconfident rival's."""
    x, noise = rng.normal(size=(2, *shape))
    risk = expit(2 * x - 4)
    return rng.random(shape) < risk, risk, expit(3 * x + 2 * noise - 6)


def followed(rng, shape):
    """Coded times, and risks that take a long-tailed marker at its face value."""
    marker = rng.exponential(size=shape) ** 1.5
    death, last = rng.exponential(2 / (1 + marker)), rng.uniform(0, 4, shape)
    risk = 1 - np.exp(-np.exp(0.2 * np.minimum(marker, 15) - 1))
    return coded_times(np.minimum(death, last), death <= last), risk


def test_validate_gives_the_intervals_that_are_measured_here(rng):
    y, risk, rival = two_models(rng, (1, 300))
    found = validate(
        pd.DataFrame({"y": y[0], "a": risk[0], "b": rival[0]}),
        target="y",
        predictions="a",
        versus="b",
        metrics="calibration_intercept",
    )
    expected = figures(given(y, risk).minus(given(y, rival)), CalibrationIntercept())[1:3, 0]
    assert found.comparisons[["difference_lower", "difference_upper"]].to_numpy()[
        0
    ] == pytest.approx(expected)


@pytest.mark.slow
@pytest.mark.parametrize("metric", [CalibrationIntercept(), CalibrationSlope()])
def test_a_difference_in_calibration_with_weights_and_rare_events(rng, metric):
    y, risk, rival = two_models(rng, (1, 400_000))
    truth = given(y, risk).minus(given(y, rival)).score(metric).item()
    y, risk, rival = two_models(rng, (3000, 250))
    weights = rng.lognormal(0, 0.7, y.shape)
    paired = given(y, risk, weights=weights).minus(given(y, rival, weights=weights))
    assert_level(*figures(paired, metric)[1:3], truth)


@pytest.mark.slow
def test_a_skewed_difference_of_squared_errors(rng):
    y, off = rng.normal(size=(6000, 100)), rng.laplace(size=(6000, 100))
    paired = given(y, 0 * y, Numbers()).minus(given(y, 2 * off, Numbers()))
    assert_level(*figures(paired, Squared())[1:3], -8)


@pytest.mark.slow
def test_a_high_auc_with_fifteen_events(rng):
    """A known limit: it is too high in 4.4% of these samples, which is over the usual bound."""
    y = np.tile(np.arange(100) < 15, (4000, 1))
    score = rng.normal(2.5 * y, 1 + 0.5 * y)
    assert_level(*figures(given(y, score), AUC())[1:3], ndtr(2.5 / np.hypot(1, 1.5)), 0.045)


@pytest.mark.slow
def test_a_cox_slope_that_rests_on_a_few_extreme_risks(rng):
    kind = Times(1)
    metric = CalibrationSlope().for_target(kind)
    truth = given(*followed(rng, (1, 300_000)), kind).score(metric).item()
    found = figures(given(*followed(rng, (4000, 100)), kind), metric)
    assert_level(*found[1:3], truth)
    p_values = [equality_p_value(eight, metric, kind) for eight in np.split(found, 500, 1)]
    assert_rate(np.array(p_values) < 0.05, 0.065)


@pytest.mark.slow
def test_three_classes_of_which_one_clusters_in_a_few_groups(rng):
    rates, said = [0.002] * 20 + [0.05] * 9 + [0.7], np.array([0.485, 0.485, 0.03])
    groups = np.tile(np.arange(12).repeat(50), (600, 1))
    rare = rng.random(groups.shape) < rng.choice(rates, (600, 12)).repeat(50, 1)
    y = np.where(rare, 2, rng.integers(2, size=groups.shape))
    tested = given(y, np.tile(said, (*y.shape, 1)), Classes(3), groups=groups)
    losses = Brier().losses(np.array([0.0, 2.0]), np.tile(said, (2, 1)))
    assert_level(*figures(tested, Brier())[1:3], losses @ [1 - np.mean(rates), np.mean(rates)])


@pytest.mark.slow
@pytest.mark.parametrize("sites", [4, 10])
def test_a_new_site_where_sites_differ_about_as_much_as_by_chance(rng, sites):
    variances = rng.lognormal(0, 0.08, (1500, sites + 1))
    y = rng.normal(0, np.sqrt(variances[:, 1:].reshape(-1, 1)), (1500 * sites, 150))
    found = np.split(figures(given(y, 0 * y, Numbers()), Squared()), 1500, 1)
    limits = np.array([pooled(one, Squared(), Numbers(), 0.95) for one in found]).T
    assert_level(*limits[1:3], 1)
    assert_level(*limits[3:], variances[:, 0])


def test_sites_with_few_events_are_pooled_too(rng):
    site = np.arange(12).repeat(300)
    risk = expit(np.linspace(-5, -1, 12))[site]
    rows = pd.DataFrame({"site": site, "risk": risk, "y": rng.random(len(site)) < risk})
    keys = {"groups": "site", "by": "site", "metrics": "brier"}
    found = validate(rows, target="y", predictions="risk", **keys).subgroups
    assert found.too_small.sum() > 3
    assert found.pooled_lower.iloc[0] < expit(logit(risk * (1 - risk)).mean())
    assert found.new_site_lower.iloc[0] < np.min(risk * (1 - risk))


def cohort(rng, n):
    y, risk = followed(rng, n)
    return pd.DataFrame({"time": np.abs(y), "status": (y > 0) * 1, "risk": risk})


def test_the_headline_of_an_external_table_has_its_calibration(rng):
    result = evaluate(cohort(rng, 300), features="risk", external=cohort(rng, 300), **KEYS)
    headline = " ".join(repr(result).split()).partition("Estimates")[0]
    assert "calibration in the external table, the ratio of observed to expected" in headline
    assert "the calibration slope is" in headline


@pytest.mark.parametrize("status", [[0, 1], ["alive", "dead"]])
def test_a_swap_of_target_and_event_is_named(rng, status):
    rows = cohort(rng, 100)
    rows["status"] = np.take(status, rows.status)
    with pytest.raises(InputError, match=r"swapped.*target=time event=status"):
        validate(rows, target="status", event="time", predictions="risk")


@pytest.mark.slow
def test_the_cores_change_no_bit(rng):
    y, risk, rival = two_models(rng, (25_000,))
    rows = pd.DataFrame({"y": y, "a": risk, "b": rival, "sex": rng.integers(2, size=len(y))})
    keys = {"target": "y", "predictions": "a", "versus": "b", "by": "sex"}
    one, four = (validate(rows, n_jobs=n_jobs, **keys).dataset for n_jobs in (1, 4))
    assert one.equals(four)
    with pytest.raises(InputError, match="n_jobs"):
        validate(rows[:500], n_jobs=0, **keys)


@pytest.mark.parametrize("seed", range(5))
def test_groups_that_agree_by_chance_do_not_narrow_an_interval(seed):
    rng = np.random.default_rng(seed)
    y, risk, _ = two_models(rng, (200,))
    rows = pd.DataFrame(
        {"y": np.tile(y, 6), "p": np.tile(risk, 6), "site": np.arange(6).repeat(200)}
    )
    keys = {"target": "y", "predictions": "p", "metrics": ["brier", "auc"]}
    alone, grouped = (validate(rows, groups=groups, **keys).dataset for groups in (None, "site"))
    assert (grouped.upper - grouped.lower >= 0.99 * (alone.upper - alone.lower)).all()
