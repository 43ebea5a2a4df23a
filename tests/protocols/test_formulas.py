"""The small print of the formulas, each against an independent computation."""

import numpy as np
import pytest
from internals import Sample, Series, Statistic, Truth, precise, significance
from scipy import stats
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold
from support import apply, fit, index_pairs, one, run, stream
from support_analysis import dataset, noise, series, verdict
from support_protocols import CLASSES, LABELS, NUMBERS, Spy, X, Y, Z, around, figures, losses

from simstudy import protocols as p
from simstudy.distributions import Linear, TwoGaussians
from simstudy.learners import KNN, Fixed, Polynomial, Ridge
from simstudy.metrics import Squared, ZeroOne

FIRST = Fixed([1, 0, 0, 0, 0, 0])


def test_the_bates_error_is_at_most_root_k_times_the_naive_one():
    # The ceiling binds only in a few samples, where the inner folds overstate the variance.
    y = np.random.default_rng(0).standard_normal((200, 12))
    sample = Sample(np.zeros((200, 12, 1)), y)
    outcome, _ = apply(p.Bates(3, 1), sample, learner=Fixed())
    low, high = outcome.estimates["squared"].interval
    naive = np.tile(y**2, 2).std(1, ddof=1) / np.sqrt(12)
    inflation = (high - low) / (2 * Z * naive)
    assert (inflation.min(), inflation.max()) == pytest.approx((1, np.sqrt(3)))


def test_repeats_do_not_narrow_the_interval_from_folds():
    outcome, _ = apply(p.KFold(5, 3, "folds", "folds"), NUMBERS)
    scores = [losses(*pair).mean() for pair in index_pairs(outcome.tested.splits)]
    assert figures(outcome) == around(np.mean(scores), Z * np.std(scores, ddof=1) / np.sqrt(5))


def test_corrected_t_counts_only_the_defined_folds():
    outcome, _ = apply(p.KFold(15, interval="corrected_t"), CLASSES, learner=Fixed(), metric="auc")
    tests = [test for _, test in index_pairs(outcome.tested.splits) if len(set(LABELS[test])) == 2]
    scores = [roc_auc_score(LABELS[test], X[test].sum(1)) for test in tests]
    error = np.std(scores, ddof=1) * np.sqrt(1 / len(scores) + 1 / 14)
    assert len(scores) < 15
    assert figures(outcome, "auc") == around(
        np.mean(scores), stats.t.ppf(0.975, len(scores) - 1) * error
    )


def test_a_perfect_auc_has_wilsons_interval_on_the_smaller_class():
    labels = np.arange(20) < 4
    outcome, _ = apply(
        p.LeaveOneOut("pooled"), one(labels, labels, 2), learner=Fixed(), metric="auc"
    )
    expected = stats.binomtest(4, 4).proportion_ci(method="wilson")
    assert figures(outcome, "auc") == pytest.approx((1, *expected))


def test_the_cautious_interval_is_cut_to_the_range_of_the_metric():
    sample = one([-1, *[1] * 19], np.ones(20), 2)
    protocol = p.KFold(4, interval="cautious")
    outcome, _ = apply(protocol, sample, learner=Fixed(), metric=["zero_one", "accuracy"])
    half = stats.t.ppf(0.975, 3) * np.std([0.2, 0, 0, 0], ddof=1) * np.sqrt(1 / 4 + 1 / 3)
    assert figures(outcome, "zero_one") == pytest.approx((0.05, 0, 0.05 + half))
    assert figures(outcome, "accuracy") == pytest.approx((0.95, 0.95 - half, 1))


def test_the_tested_truth_weighs_folds_as_the_estimate_does():
    # Folds of 2 and 1 rows leave 1 and 2 to train on, with risks 2 - m/p + m / (p - m - 1).
    protocols = {name: p.KFold(2, aggregate=name) for name in ("pooled", "folds")}
    result = run(Linear(dim=8, signal=3), Ridge(0, False), protocols, 3, 4000, against="tested")
    risks = [1 + 9 * (1 - m / 8) + m / (7 - m) for m in (1, 2)]
    for name, weights in (("pooled", [2, 1]), ("folds", [1, 1])):
        truth = result.truth_tested.sel(protocol=name).values.ravel()
        assert abs(truth.mean() - np.average(risks, weights=weights)) < 4 * stats.sem(truth) < 0.1


class NeedsRowZero:
    def __init__(self, level=0):
        self.level = level

    def fit(self, x, y):
        if self.level == 0 and 0 not in x:
            raise ValueError("row 0 is missing")

    def predict(self, x):
        return np.full(len(x), self.level)


def test_a_fold_average_does_not_skip_a_failed_fit():
    sample, protocol = one(np.arange(12), np.zeros(12)), p.KFold(3, aggregate="folds")
    assert np.isnan(figures(apply(protocol, sample, learner=NeedsRowZero())[0])[0])
    outcome, _ = apply(protocol, sample, learner=NeedsRowZero(), tune={"level": [0, 2]})
    assert (outcome.choice, figures(outcome)[0]) == (1, 4)


def test_scores_that_differ_by_rounding_are_tied():
    _, validator = apply(p.Resubstitution(), NUMBERS)
    assert validator.choose(np.array([0.1 + 0.2, 0.3, 0.4])) == 0


@pytest.mark.parametrize("tune", [{}, {"penalty": [1, 30]}])
def test_resubstitution_tests_the_model_that_it_returns(tune):
    protocols = {"plain": p.Resubstitution(), "tuned": p.Tuned(p.Resubstitution())}
    result = run(Linear(), Ridge(), protocols, 20, 30, against="tested", tune=tune)
    assert (result.n_failed == 0).all()
    np.testing.assert_allclose(result.truth_tested, result.truth)


def test_bbc_without_a_grid_needs_no_selecting_metric():
    alone, _ = apply(p.BBC(4, 30), CLASSES, learner=FIRST, metric="auc")
    beside, _ = apply(p.BBC(4, 30), CLASSES, learner=FIRST, metric=["auc", "zero_one"])
    assert figures(alone, "auc") == figures(beside, "auc")


def test_leave_pair_out_chooses_by_auc():
    sample, tune = one(X[:, 0], LABELS, 2), {"slope": [-1, 1]}
    outcome, _ = apply(p.LeavePairOut(), sample, learner=Fixed(), metric="auc", tune=tune)
    assert outcome.choice == 1
    assert figures(outcome, "auc") == pytest.approx((roc_auc_score(LABELS, X[:, 0]),))


def test_the_groups_of_a_group_splitter_reach_the_inner_splits():
    Spy.seen = []
    sample = one(np.arange(36), Y[:36], groups=np.arange(36) // 3)
    apply(p.Tuned(p.Splitter(GroupKFold(3)), 3), sample, learner=Spy(), tune={"level": [0, 1]})
    held_out = [(train, test) for train, test in Spy.seen if len(train) < 36]
    assert len(held_out) > 3
    assert not any(set(train // 3) & set(test // 3) for train, test in held_out)


def test_the_risk_of_a_polynomial_on_a_normal_feature_is_exact():
    sample = one(X[:8, 0], Y[:8])
    truth = Truth(Linear(dim=1, offset=0.5), sample, stream(), 10, range(1))
    found = truth.of(fit(Polynomial(3, penalty=0), sample), {"risk": Squared()})["risk"]
    miss = np.polynomial.Polynomial(np.polyfit(X[:8, 0], Y[:8], 3)[::-1]) - [0, 1]
    moments = [stats.norm(0.5).moment(order) for order in range(7)]
    assert found.ravel() == pytest.approx([(miss**2).coef @ moments + 1, 0])


def test_the_error_of_a_test_sample_is_that_of_stratified_sampling():
    distribution = TwoGaussians(dim=1, separation=1, prior=0.3)
    sample = distribution.draw(np.random.default_rng(0), 1, 30)
    models, truth = fit(KNN(5), sample), Truth(distribution, sample, stream(), 400, range(1))
    rows = truth.population(0)
    wrong = models.predict(rows.x[None], None, "prediction").ravel() != np.array([[0], [1]])
    rates = np.average(wrong, axis=1, weights=rows.shares)
    terms = (rows.shares * (wrong - rates[:, None])).sum(0)
    error = np.sqrt(sum(200 * terms[rows.y == k].var() for k in (0, 1)))
    found = truth.of(models, {"risk": ZeroOne()})["risk"]
    assert found.ravel() == pytest.approx([rates @ [0.7, 0.3], error])


def test_the_error_of_a_variance_has_its_second_order_term():
    # Var(s^2) = (m4 - v^2) / N + 2 v^2 / (N (N - 1)), and for a fair coin m4 = v^2.
    variance = Statistic.variance(np.tile([-1.0, 1.0], 10))
    assert variance.mcse == pytest.approx(20 / 19 * np.sqrt(2 / (20 * 19)))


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


@pytest.mark.parametrize("name", ["bias", "mse", "median_error"])
def test_the_average_target_brings_its_own_error(name):
    rng = np.random.default_rng(0)
    draws = [
        series(*rng.normal([[1], [0]], [[1], [3]], (2, 400)), against="average") for _ in range(300)
    ]
    found = [each.measure(name) for each in draws]
    spread = np.std([each.value for each in found], ddof=1)
    assert np.mean([each.mcse for each in found]) == pytest.approx(spread, rel=0.15)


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


def test_heavy_tails_do_not_stop_a_run():
    rng = np.random.default_rng(0)
    assert precise(series(rng.standard_normal(2000)), 1e3)
    assert not precise(series(rng.standard_cauchy(2000)), 1e3)


@pytest.mark.parametrize("name", ["bias", "plain_bias"])
def test_an_event_that_never_occurred_proves_no_bias(name):
    # No error in 200 samples is the usual outcome at a true rate of 0.001.
    rare = series(np.zeros(200), 0.001 + 1e-4 * noise(0, size=200)[0], bounded=True)
    assert (-significance.testable(rare, name)).p_above(0) > 0.4


@pytest.mark.parametrize("size", [50, 100, 400])
def test_full_coverage_is_no_stronger_evidence_than_the_binomial_says(size):
    columns = series(np.zeros(size)).columns | {"lower": -np.ones(size), "upper": np.ones(size)}
    nominal = 0.02 ** (1 / size)  # at which every interval holds in one study of fifty
    assert significance.testable(Series(columns), "coverage").p_above(nominal) >= 0.02


@pytest.mark.parametrize(
    "statement",
    [
        "a is typically pessimistic",
        "median_error(a) > median_error(b)",
        "error_iqr(c) > error_iqr(d)",
    ],
)
def test_verdicts_on_quantiles_keep_their_error_rate_with_ties(statement):
    # The median of 5 coin flips lies on a jump, and so do the quartiles of 2.
    rng = np.random.default_rng(0)
    flips = {
        name: rng.binomial(m, 0.5, (60, 500)) / m - 0.5
        for name, m in zip("abcd", (5, 5, 2, 2), strict=True)
    }
    used = {
        name: values
        for name, values in flips.items()
        if name in statement.replace("(", " ").replace(")", " ").split()
    }
    cells = verdict(dataset(**used), statement)["cells"]
    assert sum(cell["verdict"] == "holds" for cell in cells) <= 3


def test_ties_do_not_block_a_clear_median():
    errors = np.random.default_rng(0).binomial(5, 0.7, 500) / 5 - 0.5
    assert verdict(dataset(a=errors), "a is typically pessimistic")["verdict"] == "supported"


def errors_at(*p_values):
    """Symmetric errors whose means lie above 0 with these one-sided p-values."""
    values = np.linspace(-1, 1, 200)
    return values + stats.sem(values) * stats.t.isf(p_values, 199)[:, None]


@pytest.mark.parametrize(("p_value", "expected"), [(0.02, "refuted"), (0.03, "inconclusive")])
def test_refuting_an_equality_takes_a_two_sided_test(p_value, expected):
    result = dataset(a=0.5 + errors_at(p_value))
    assert verdict(result, "a is unbiased within 0.5")["verdict"] == expected


@pytest.mark.parametrize(("p_value", "expected"), [(0.02, "supported"), (0.03, "inconclusive")])
def test_an_interior_minimum_pays_for_each_inner_level(p_value, expected):
    ends = 1e-6 * errors_at(0.5)
    result = dataset(a=np.vstack([ends, -errors_at(p_value, 0.5), ends]))
    assert verdict(result, "bias(a) has an interior minimum over n")["verdict"] == expected


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize(("p_value", "expected"), [(0.04, "supported"), (0.06, "inconclusive")])
def test_an_equality_is_tested_at_both_ends_of_its_margin(sign, p_value, expected):
    result = dataset(a=sign * (0.5 - errors_at(p_value)))
    assert verdict(result, "a is unbiased within 0.5")["verdict"] == expected


def test_arithmetic_may_use_a_factor_that_every_term_fixes():
    found = verdict(dataset(a=noise(1, 0)), "bias(a, n=10) > n / 15")
    assert [cell["verdict"] for cell in found["cells"]] == ["holds", "fails"]
