"""The calibrated interval, against closed forms, other libraries and known truths."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import logit
from support import run
from support_fits import table
from support_protocols import NUMBERS, applied, figures

from simstudy import InputError
from simstudy import metrics as m
from simstudy import protocols as p
from simstudy.distributions import Clustered, Linear, LogisticLabels, TwoGaussians
from simstudy.learners import Fixed, Logistic, Ridge

RNG = np.random.default_rng(3)
Y, OUTPUT = RNG.standard_normal((2, 24))
LABELS = (Y + OUTPUT > 0).astype(float)


def given_as(y, output, classes=0, **keys):
    """The only feature is the fixed model's prediction, or its score."""
    return table(output, y, classes, **keys)


def interval(rows, metric, confidence=0.95, learner=Fixed(), **keys):  # noqa: B008
    protocol = p.KFold(2, aggregate="pooled", interval="calibrated", confidence=confidence)
    return np.array(figures(applied(protocol, rows, learner=learner, metrics=metric, **keys))[1:])


@pytest.mark.parametrize("confidence", [0.8, 0.95])
def test_a_perfect_share_gets_clopper_and_pearsons_limit(confidence):
    y = np.arange(40) < 9
    tested = given_as(y, y - 0.5, 2)
    for metric, trials in [(m.Accuracy(), 40), (m.Recall(), 9), (m.Precision(), 9)]:
        exact = stats.binomtest(trials, trials).proportion_ci(confidence)
        assert interval(tested, metric, confidence) == pytest.approx(tuple(exact))


def test_an_auc_near_one_has_a_lower_limit_near_one():
    y, scores = np.arange(450) >= 225, np.arange(450.0)
    perfect = interval(given_as(y, scores / 450, 2), m.AUC())
    scores[[224, 225]] = scores[[225, 224]]  # one pair in 50,625
    nearly = interval(given_as(y, scores / 450, 2), m.AUC())
    assert 0.99 < nearly[0] < perfect[0] < 0.999
    assert nearly[0] == pytest.approx(perfect[0], abs=1e-4)


@pytest.mark.parametrize("unit", [1e-100, 1e50])
def test_the_targets_unit_does_not_matter(unit):
    scaled = interval(given_as(unit * Y, unit * OUTPUT), m.Squared())
    assert scaled / unit**2 == pytest.approx(interval(given_as(Y, OUTPUT), m.Squared()))


def test_one_group_gives_no_interval():
    tested = given_as(Y, OUTPUT, groups=np.zeros(24, int))
    assert not len(interval(tested, m.Squared()))


def test_swapping_two_learners_mirrors_the_interval():
    forth, back = (
        interval(given_as(Y, OUTPUT), m.Squared(), learner=Fixed(a), versus=Fixed(b))
        for a, b in [(1, 0.5), (0.5, 1)]
    )
    assert forth == pytest.approx(-back[::-1])
    low, high = interval(given_as(LABELS, LABELS - 0.5, 2), m.ZeroOne(), versus=Fixed(2))
    assert -low == high > 0  # agreeing on 24 rows proves little


@pytest.mark.slow
@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.booleans(), st.floats(0, 1)), min_size=2, max_size=30))
def test_limits_hold_the_estimate_and_stay_in_range(rows):
    y, probability = np.array([(False, 0.2), (False, 0.6), (True, 0.4), (True, 0.9), *rows]).T
    metrics = [m.Brier(), m.LogLoss(), m.AUC(), m.EqualErrorRate(), m.FMeasure(threshold=0.5)]
    protocol = p.KFold(2, aggregate="pooled", interval="calibrated")
    tested = given_as(y, logit(probability).clip(-800, 800), 2)
    outcome = applied(protocol, tested, learner=Fixed(), metrics=metrics)
    for name in outcome:
        estimate, low, high = figures(outcome, name)
        assert 0 <= low <= estimate <= high <= (np.inf if name == "log_loss" else 1)
        assert low < high


@pytest.mark.slow
@pytest.mark.parametrize(
    "protocol",
    [
        *(p.Holdout(0.4), p.Triple(0.4), p.TunedHoldout(0.4), p.KFold(3), p.Nested(3), p.BBC(3, 9)),
        *(p.RandomSplits(3, 0.4), p.LooBootstrap(6), p.Bootstrap632(6), p.Bootstrap632Plus(6)),
        *(p.OptimismBootstrap(6), p.Tuned(p.Bootstrap632Plus(4), 2), p.LeaveOneOut("pooled")),
    ],
    ids=lambda protocol: protocol.label,
)
def test_each_protocol_has_it_for_every_kind_of_metric_and_keeps_its_estimate(protocol):
    of_classes = ["zero_one", "auc", "brier", "precision", "f_measure", "calibration_slope"]
    for sample, metrics in [
        (NUMBERS, ["squared", "rmse", "r2"]),
        (table(NUMBERS.x, NUMBERS.y > 0, 2), of_classes),
    ]:
        config = {"metrics": metrics, "tune": {"penalty": [1, 3]}}
        plain = applied({"one": protocol}, sample, **config)
        found = applied({"one": protocol.updated({"interval": "calibrated"})}, sample, **config)
        for name in metrics:
            estimate, low, high = figures(found, name)
            assert estimate == plain[name]["estimate"]
            assert low <= estimate <= high, name


def test_tuned_refuses_an_interval_that_its_outer_protocol_lacks():
    with pytest.raises(InputError, match="forward has no calibrated interval"):
        run(protocols=p.Tuned(p.Forward(), interval="calibrated"), tune={"penalty": [1, 2]})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("distribution", "learner", "n", "metric", "dealt"),
    [
        (Linear(dim=10), Ridge(), 100, "squared", {"repeats": 2}),
        (LogisticLabels(dim=3), Logistic(), 100, "auc", {"stratified": True}),
        (Clustered(sites=30), Ridge(), 150, "squared", {"grouped": True}),
    ],
)
def test_it_misses_about_as_often_as_it_says(distribution, learner, n, metric, dealt):
    protocol, replicates = p.KFold(5, interval="calibrated", **dealt), 1024
    found = run(distribution, learner, protocol, n=n, metrics=metric, replicates=replicates)
    most = 0.025 + 3 * np.sqrt(0.025 * 0.975 / replicates)
    assert found["miss_above"].item() < most
    assert found["miss_below"].item() < most
    real = np.ptp(np.quantile(found["estimate"] - found["truth"], [0.025, 0.975]))
    assert np.median(found["upper"] - found["lower"]) < 1.35 * real


def test_an_auc_without_signal_is_not_shown_to_be_worse_than_chance():
    noise, replicates = TwoGaussians(dim=1, separation=0), 1024
    protocol = p.KFold(repeats=2, stratified=True, interval="calibrated")
    found = run(noise, Logistic(), protocol, n=100, metrics="auc", replicates=replicates)
    assert (found["estimate"] < 0.4).mean() > 0.05
    assert found["coverage"].item() > 0.95 - 2 * np.sqrt(0.05 * 0.95 / replicates)
