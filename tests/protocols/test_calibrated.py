"""The calibrated interval, against closed forms, other libraries and known truths."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from internals import Predictions, Splits, calibrated, classes_or_numbers, spread
from scipy import stats
from support import apply, one, run
from support_protocols import CLASSES, NUMBERS

from simstudy import InputError
from simstudy import metrics as m
from simstudy import protocols as p
from simstudy.distributions import Clustered, Linear, LogisticLabels, TwoGaussians
from simstudy.learners import Logistic, Ridge

RNG = np.random.default_rng(3)
Y, OUTPUT = RNG.standard_normal((2, 24))
LABELS = (Y + OUTPUT > 0).astype(float)


def predictions(y, output, classes=0, groups=None, weights=None):
    """Of one split, which tests every row."""
    sample = one(np.zeros(len(y)), y, classes, groups)
    sample = replace(sample, weights=None if weights is None else np.asarray(weights, float)[None])
    outputs = dict.fromkeys(("prediction", "score", "probability"), np.array([[[output]]], float))
    return Predictions.of(sample, Splits.whole(sample), outputs, np.zeros((1, 1, 1), bool))


def interval(tested, metric, confidence=0.95):
    with np.errstate(all="ignore"):
        return np.ravel(calibrated(tested, metric, tested.score(metric)[:, 0], confidence))


@pytest.mark.parametrize("metric", [m.Squared(), m.RMSE(), m.R2(), m.Absolute(), m.AUC()])
def test_influence_is_the_derivative_by_a_rows_weight(metric):
    y, weight = LABELS if metric.ranks else Y, np.linspace(0.5, 2, 24)
    nudged = weight + 1e-6 * np.eye(24)
    slopes = [metric.value(y, OUTPUT, w) - metric.value(y, OUTPUT, weight) for w in nudged]
    assert metric.influence(y, OUTPUT, weight) == pytest.approx(np.array(slopes) / 1e-6, abs=1e-6)


def test_the_standard_error_is_that_of_rows_or_of_groups():
    losses, groups = (Y - OUTPUT) ** 2, np.arange(24) // 4
    by_row = spread(predictions(Y, OUTPUT), m.Squared())
    assert (by_row.error[0], by_row.df[0]) == pytest.approx((stats.sem(losses), 23))
    by_group = spread(predictions(Y, OUTPUT, groups=groups), m.Squared())
    means = losses.reshape(6, 4).mean(1)
    assert (by_group.error[0], by_group.df[0]) == pytest.approx((stats.sem(means), 5))


def test_a_metric_without_a_formula_gets_the_jackknife():
    class Mean(m.Metric):
        per_row = False

        def value(self, y, output, weight):
            return (output * weight).sum(-1) / weight.sum(-1)

    assert spread(predictions(Y, OUTPUT), Mean()).error == pytest.approx(stats.sem(OUTPUT))


def test_weights_are_sampling_weights():
    weights = np.r_[np.full(12, 7.0), np.zeros(12)]
    weighted = spread(predictions(Y, OUTPUT, weights=weights), m.Squared())
    assert weighted.error == pytest.approx(stats.sem((Y - OUTPUT)[:12] ** 2))
    assert weighted.trials == pytest.approx(12)


@pytest.mark.parametrize("confidence", [0.8, 0.95])
def test_a_perfect_share_gets_clopper_and_pearsons_limit(confidence):
    y = np.arange(40) < 9
    tested = predictions(y, y, 2)
    for metric, trials in [(m.Accuracy(), 40), (m.Recall(), 9), (m.Precision(), 9)]:
        exact = stats.binomtest(trials, trials).proportion_ci(confidence)
        assert interval(tested, metric, confidence) == pytest.approx(tuple(exact))


def test_an_auc_near_one_has_a_lower_limit_near_one():
    y, scores = np.arange(450) >= 225, np.arange(450.0)
    perfect = interval(predictions(y, scores, 2), m.AUC())
    scores[[224, 225]] = scores[[225, 224]]  # one pair in 50,625
    nearly = interval(predictions(y, scores, 2), m.AUC())
    assert 0.99 < nearly[0] < perfect[0] < 0.999
    assert nearly[0] == pytest.approx(perfect[0], abs=1e-4)


@pytest.mark.parametrize("unit", [1e-100, 1e50])
def test_the_targets_unit_does_not_matter(unit):
    scaled = interval(predictions(unit * Y, unit * OUTPUT), m.Squared())
    assert scaled / unit**2 == pytest.approx(interval(predictions(Y, OUTPUT), m.Squared()))


def test_one_group_gives_no_interval():
    tested = predictions(Y, OUTPUT, groups=np.zeros(24, int))
    assert np.isnan(interval(tested, m.Squared())).all()


def test_swapping_two_learners_mirrors_the_interval():
    first, second = predictions(Y, OUTPUT), predictions(Y, OUTPUT / 2)
    forth, back = (interval(a.minus(b), m.Squared()) for a, b in [(first, second), (second, first)])
    assert forth == pytest.approx(-back[::-1])
    same = predictions(LABELS, LABELS, 2)
    low, high = interval(same.minus(same), m.ZeroOne())
    assert -low == high > 0  # agreeing on 24 rows proves little


@pytest.mark.slow
@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.booleans(), st.floats(0, 1)), min_size=2, max_size=30))
def test_limits_hold_the_estimate_and_stay_in_range(rows):
    y, probability = np.array([(False, 0.2), (False, 0.6), (True, 0.4), (True, 0.9), *rows]).T
    tested = predictions(y, probability, 2)
    for metric in (m.Brier(), m.LogLoss(), m.AUC(), m.EqualErrorRate(), m.FMeasure(threshold=0.5)):
        (low, high), (least, most) = interval(tested, metric), metric.limits(classes_or_numbers(2))
        assert least <= low <= tested.score(metric)[0, 0] <= high <= most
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
    for sample, metrics in [(NUMBERS, ["squared", "rmse", "r2"]), (CLASSES, of_classes)]:
        config = {"metric": metrics, "tune": {"penalty": [1, 3]}}
        plain, _ = apply({"one": protocol}, sample, **config)
        found, _ = apply({"one": protocol.updated({"interval": "calibrated"})}, sample, **config)
        for name, estimate in found.estimates.items():
            assert estimate.value == plain.estimates[name].value
            assert estimate.interval[0] <= estimate.value <= estimate.interval[1], name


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
