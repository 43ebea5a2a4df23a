"""The small print of the formulas, each against an independent computation."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold
from support import replayed, run
from support_fits import (
    evaluated,
    table,
)
from support_protocols import (
    CLASSES,
    LABELS,
    NUMBERS,
    X,
    Y,
    Z,
    applied,
    around,
    figures,
    first,
    losses,
    seen,
    splits,
)

from simstudy import Study
from simstudy import protocols as p
from simstudy.distributions import Linear
from simstudy.learners import Fixed, Polynomial, Ridge

FIRST = Fixed([1, 0, 0, 0, 0, 0])


@pytest.mark.slow
def test_the_bates_error_is_at_most_root_k_times_the_naive_one():
    # The ceiling binds only in a few samples, where the inner folds overstate the variance.
    study = Study(Linear(dim=1, signal=0), Fixed(0), p.Bates(3, 1), 12, 200)
    result = study.run(n_jobs=1, progress=False)
    y = np.array([study.sample(replicate).y for replicate in range(200)])
    naive = np.tile(y**2, 2).std(1, ddof=1) / np.sqrt(12)
    inflation = (result.upper - result.lower).values.ravel() / (2 * Z * naive)
    assert (inflation.min(), inflation.max()) == pytest.approx((1, np.sqrt(3)))


def test_repeats_do_not_narrow_the_interval_from_folds():
    protocol = p.KFold(5, 3, "folds", "folds")
    outcome = applied(protocol, NUMBERS)
    scores = [losses(*pair).mean() for pair in splits(protocol)]
    assert figures(outcome) == around(np.mean(scores), Z * np.std(scores, ddof=1) / np.sqrt(5))


def test_corrected_t_counts_only_the_defined_folds():
    protocol = p.KFold(15, interval="corrected_t")
    outcome = applied(protocol, CLASSES, learner=Fixed(), metrics="auc")
    tests = [test for _, test in splits(protocol, CLASSES) if len(set(LABELS[test])) == 2]
    scores = [roc_auc_score(LABELS[test], X[test].sum(1)) for test in tests]
    error = np.std(scores, ddof=1) * np.sqrt(1 / len(scores) + 1 / 14)
    assert len(scores) < 15
    assert figures(outcome, "auc") == around(
        np.mean(scores), stats.t.ppf(0.975, len(scores) - 1) * error
    )


def test_a_perfect_auc_has_wilsons_interval_on_the_smaller_class():
    labels = np.arange(20) < 4
    outcome = applied(
        p.LeaveOneOut("pooled"), table(labels, labels, 2), learner=Fixed(), metrics="auc"
    )
    expected = stats.binomtest(4, 4).proportion_ci(method="wilson")
    assert figures(outcome, "auc") == pytest.approx((1, *expected))


def test_the_cautious_interval_is_cut_to_the_range_of_the_metric():
    sample = table([-1, *[1] * 19], np.ones(20), 2)
    protocol = p.KFold(4, interval="cautious")
    outcome = applied(protocol, sample, learner=Fixed(), metrics=["zero_one", "accuracy"])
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


@pytest.mark.slow
def test_a_fold_average_does_not_skip_a_failed_fit():
    sample, protocol = table(np.arange(12), [1, -1] * 6), p.KFold(3, aggregate="folds")
    assert np.isnan(evaluated(sample, protocol, NeedsRowZero()).estimate)
    result = evaluated(sample, protocol, NeedsRowZero(), tune={"level": [0, 2]})
    assert (result.chosen, result.estimate) == ({"level": 2}, 5)


def test_scores_that_differ_by_rounding_are_tied():
    def itself(y, prediction):
        return prediction

    keys = {"learner": Fixed(0), "tune": {"intercept": [0.1 + 0.2, 0.3, 0.4]}, "metrics": itself}
    assert first(applied(p.Holdout(0.5), NUMBERS.take(slice(2)), **keys))["candidate"] == 0


@pytest.mark.parametrize("tune", [{}, {"penalty": [1, 30]}])
def test_resubstitution_tests_the_model_that_it_returns(tune):
    protocols = {"plain": p.Resubstitution(), "tuned": p.Tuned(p.Resubstitution())}
    result = run(Linear(), Ridge(), protocols, 20, 30, against="tested", tune=tune)
    assert (result.n_failed == 0).all()
    np.testing.assert_allclose(result.truth_tested, result.truth)


def test_bbc_without_a_grid_needs_no_selecting_metric():
    alone = applied(p.BBC(4, 30), CLASSES, learner=FIRST, metrics="auc")
    beside = applied(p.BBC(4, 30), CLASSES, learner=FIRST, metrics=["auc", "zero_one"])
    assert figures(alone, "auc") == figures(beside, "auc")


def test_leave_pair_out_chooses_by_auc():
    sample, tune = table(X[:, 0], LABELS, 2), {"slope": [-1, 1]}
    outcome = applied(p.LeavePairOut(), sample, learner=Fixed(), metrics="auc", tune=tune)
    assert first(outcome)["candidate"] == 1
    assert figures(outcome, "auc") == pytest.approx((roc_auc_score(LABELS, X[:, 0]),))


def test_the_groups_of_a_group_splitter_reach_the_inner_splits():
    sample = table(np.arange(36), Y[:36], groups=np.arange(36) // 3)
    held_out = seen(p.Tuned(p.Splitter(GroupKFold(3)), 3), sample, tune={"level": [0, 1]})
    assert len(held_out) > 3
    assert not any(set(train // 3) & set(test // 3) for train, test in held_out)


def test_the_risk_of_a_polynomial_on_a_normal_feature_is_exact():
    study = Study(Linear(dim=1, offset=0.5), Polynomial(3, penalty=0), "none", 8)
    (x, y, _), found = study.sample(), replayed(study)
    miss = np.polynomial.Polynomial(np.polyfit(x[:, 0], y, 3)[::-1]) - [0, 1]
    moments = [stats.norm(0.5).moment(order) for order in range(7)]
    assert (found["truth"], found["truth_se"]) == pytest.approx([(miss**2).coef @ moments + 1, 0])
