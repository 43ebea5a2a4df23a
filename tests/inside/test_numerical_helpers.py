"""Formulas whose inputs no user can set, each against a published value or a closed form."""

from dataclasses import replace

import numpy as np
import pytest
from internals import (
    WILSON,
    Estimate,
    Grid,
    Predictions,
    Sample,
    Series,
    Splits,
    Statistic,
    TuneRule,
    auc_of_signal,
    blend_632_plus,
    classes_or_numbers,
    concordance_of_signal,
    resample_counts,
    riley_binary,
    riley_numeric,
    riley_survival,
    smooth_calibration,
    spent,
    spread,
)
from scipy import stats
from sklearn.metrics import roc_auc_score
from statsmodels.nonparametric.smoothers_lowess import lowess
from statsmodels.stats.proportion import proportion_confint
from support_inside import one, stream
from support_protocols import NUMBERS, applied, figures, losses, splits

from simstudy import metrics as m
from simstudy import protocols as p
from simstudy.distributions import LogisticLabels
from simstudy.learners import KNN


@pytest.mark.parametrize(
    ("apparent", "left_out", "gamma", "expected"),
    [(1, 1.3, 1.1, 1.2264), (1, 0.9, 2, 0.9368), (1, 1.3, 0.9, 1.1896), (1, 1.3, 1, 1.1896)],
)
def test_632_plus_by_hand(apparent, left_out, gamma, expected):
    assert blend_632_plus(*map(np.array, (apparent, left_out, gamma))) == pytest.approx(expected)


def test_every_row_is_equally_likely_to_be_held_out():
    orders = stream(replicates=24_000).permutations(4)
    assert (
        stats.chisquare(np.unique(orders, axis=0, return_counts=True)[1], np.full(24, 1000)).pvalue
        > 1e-3
    )


def test_bbc_from_its_definition():
    penalties, protocol = [0.1, 3.0, 10.0, 30.0, 1000.0], p.BBC(4, 30)
    outcome = applied(protocol, NUMBERS, tune={"penalty": penalties})
    table = np.zeros((5, 43))
    for train, test in splits(protocol):
        table[:, test] = [losses(train, test, penalty) for penalty in penalties]
    counts = resample_counts(stream().child("splits", "bbc").child("resamples"), 30, 43)[0]
    scores = [table[np.argmin(table @ c), c == 0].mean() for c in counts]
    assert figures(outcome) == pytest.approx(
        (np.mean(scores), *np.quantile(scores, [0.025, 0.975], method="nearest"))
    )
    assert outcome["squared"]["candidate"] == table.mean(1).argmin()


RNG = np.random.default_rng(3)


Y, OUTPUT = RNG.standard_normal((2, 24))
LABELS = (Y + OUTPUT > 0).astype(float)


def predictions(y, output, classes=0, groups=None, weights=None):
    """Of one split, which tests every row."""
    sample = one(np.zeros(len(y)), y, classes, groups)
    sample = replace(sample, weights=None if weights is None else np.asarray(weights, float)[None])
    outputs = dict.fromkeys(("prediction", "score", "probability"), np.array([[[output]]], float))
    return Predictions.of(sample, Splits.whole(sample), outputs, np.zeros((1, 1, 1), bool))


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


def test_the_error_rate_is_spent_across_the_looks():
    looks = [*(128 * 2**k for k in range(23)), 10**9]
    assert 0.045 < sum(spent(0.05, size) for size in looks) <= 0.05


@pytest.mark.parametrize("metric", [m.AUC(), m.AveragePrecision()])
def test_one_validation_set_has_the_bootstrap_s_standard_error(metric):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 3))
    y, score = (x[:, 0] + rng.normal(size=400) > 0) * 1.0, x[:, 0]
    resamples = np.random.default_rng(1).multinomial(400, np.full(400, 1 / 400), 500)
    error = metric.value(y[None], score[None], resamples * 1.0).std()
    sample, grid = (
        one(x, y, 2),
        Grid.of(KNN(), {"k": [1, 5, 25]}, {}),
    )
    outputs = {"score": np.tile(score, (1, 1, 3, 1))}
    tested = Predictions.of(sample, Splits.whole(sample), outputs, np.zeros((1, 1, 3), bool))
    scores = roc_auc_score(y, score) - error * np.array([[0, 0.5, 1.5]])
    assert TuneRule("one_se").choose(scores, tested, metric, grid).tolist() == [1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("metric", "truth"), [(m.Squared(), 1), (m.ZeroOne(), 0.2398), (m.AUC(), 0.8413)]
)
def test_an_interval_covers_under_unequal_weights(metric, truth):
    """The design effect is 2.5, so an interval that ignored it would cover 78%."""
    rng, shape = np.random.default_rng(1), (2000, 400)
    y = rng.integers(2, size=shape).astype(float)
    score = (y - 0.5) * np.sqrt(2) + rng.normal(size=shape)
    output = {"squared": y + rng.normal(size=shape), "zero_one": (score > 0) * 1.0, "auc": score}
    sample = Sample(
        y[..., None],
        y,
        classes_or_numbers(2),
        weights=np.where(rng.random(shape) < 0.2, 900.0, 100.0),
    )
    outputs = {metric.needs: output[metric.label][:, None, None]}
    tested = Predictions.of(sample, Splits.whole(sample), outputs, np.zeros((2000, 1, 1), bool))
    method = next(one for one in WILSON if one.suits(metric, False))
    low, high = method.bounds(tested, metric, Estimate(tested.score(metric)[:, 0]), 0.95)
    assert np.mean((low < truth) & (truth < high)) == pytest.approx(0.95, abs=4 * 0.0049)


def test_no_information_is_the_measure_over_all_pairs():
    y, said = np.array([0.0, 0, 0, 1]), np.array([0.0, 0, 1, 1])
    assert m.ZeroOne().no_information(y, said, classes_or_numbers(2)) == 0.5
    assert m.AUC().no_information(LABELS, OUTPUT, classes_or_numbers(2)) == pytest.approx(0.5)
    gaps = Y[:, None] - OUTPUT
    assert m.Squared().no_information(Y, OUTPUT, classes_or_numbers(0)) == pytest.approx(
        np.mean(gaps**2)
    )
    assert m.Absolute().no_information(Y, OUTPUT, classes_or_numbers(0)) == pytest.approx(
        np.mean(np.abs(gaps))
    )


def series(estimate, truth=0.0, **flags):
    columns = {"estimate": estimate, "truth": truth + 0 * estimate, "status": 0 * estimate}
    return Series(columns, **flags)


def test_symmetric_values_get_students_test():
    values = np.linspace(-1, 1.5, 20)
    expected = stats.ttest_1samp(values, 0, alternative="greater").pvalue
    assert Statistic.mean(values).p_above(0) == pytest.approx(expected)


def test_skewed_values_get_halls_test():
    values = np.random.default_rng(0).exponential(size=40)
    mean, skew = Statistic.mean(values), stats.skew(values)

    def hall(bound):
        u = (values.mean() - bound) / values.std(ddof=1)
        t = np.sqrt(40) * (u + skew * u**2 / 3 + skew**2 * u**3 / 27 + skew / (6 * 40))
        return stats.t.cdf(t, 39)

    assert (-mean).p_above(-1.8) == pytest.approx(hall(1.8))


def test_each_measure_checks_the_tails_of_what_it_averages():
    # Student's t with 2 degrees of freedom has a mean, and its square has none.
    rng = np.random.default_rng(0)
    wild, tame = rng.standard_t(2, 20_000), rng.standard_normal(20_000)
    assert series(wild).tail("bias") < 0.7 < series(wild).tail("mse")
    assert series(tame, tame[::-1]).tail("correlation") < 0.7
    assert series(wild, tame).tail("correlation") > 0.7
    assert series(tame, wild).tail("correlation") > 0.7
    assert series(tame, wild**2, against="average").tail("median_error") > 0.7
    assert Series(series(tame).columns | {"lower": tame, "upper": wild**2}).tail("width") > 0.7


def test_the_smooth_curve_is_loess():
    rng = np.random.default_rng(0)
    p = rng.beta(2, 3, 300)
    y = (rng.random(300) < p**2) * 1.0
    curve = smooth_calibration(y, p, np.ones(300))
    expected = lowess(y, p, frac=0.75, it=0, xvals=curve.probability)
    assert curve.share == pytest.approx(expected.clip(0, 1), abs=2e-3)


@pytest.mark.slow
@pytest.mark.parametrize("copies", [1, 4])
def test_the_band_covers_a_calibrated_model_also_in_groups(copies):
    rng, covered = np.random.default_rng(1), []
    groups = np.arange(150).repeat(copies)
    for _ in range(100):
        p = rng.beta(2, 3, 150)
        y = (rng.random(150) < p) * 1.0
        curve = smooth_calibration(y[groups], p[groups], np.ones(len(groups)), groups)
        low, high = proportion_confint(curve.share * curve.rows, curve.rows, method="wilson")
        covered.append(np.mean((low <= curve.probability) & (curve.probability <= high)))
    assert np.mean(covered) == pytest.approx(0.95, abs=3 * np.std(covered) / 10)


def test_the_formulas_give_the_values_of_pmsampsize():
    assert riley_binary(24, 0.174, 0.288) == (623, 662, 221)
    assert riley_numeric(25, 0.2) == (918, 401, 259)
    assert riley_survival(25, 0.065 * 2.07, 0.051) == (4286, 866)


def test_signals_give_their_known_performance():
    intercept = LogisticLabels(signal=1.7603, prior=0.2).intercept
    assert auc_of_signal(1.7603, intercept) == pytest.approx(0.85, abs=1e-4)
    assert concordance_of_signal(np.log(2)) == pytest.approx(0.67213, abs=1e-5)
