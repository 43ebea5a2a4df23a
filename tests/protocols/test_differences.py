"""Tests and intervals of a difference, against SciPy and hand computations on the same scores."""

from types import SimpleNamespace

import mlxtend.evaluate
import numpy as np
import pytest
from scipy import fft, stats
from sklearn import dummy, linear_model, metrics, neighbors
from statsmodels.stats.contingency_tables import mcnemar
from support_fits import table
from support_protocols import applied, splits

from simstudy import InputError
from simstudy.learners import KNN, Fixed, Ridge

RNG = np.random.default_rng(2)
X = RNG.normal(size=(120, 4))
Y = X[:, 0] + RNG.normal(size=120)
LABELS = (Y > 0) * 1


def difference(protocol, metric="squared", rival=KNN(3)):  # noqa: B008
    """The numbers for the usual learner's score less the rival's."""
    sample = table(X, Y) if metric == "squared" else table(X, LABELS, 2)
    return SimpleNamespace(**applied(protocol, sample, metrics=metric, versus=rival)[metric])


def pairs(protocol, sample=None):
    protocol = {k: v for k, v in protocol.items() if k != "test"} if "use" in protocol else protocol
    return splits(protocol, sample or table(X, Y))


def scores(protocol):
    """(2, splits): scikit-learn's ridge and neighbours on the same splits."""
    return np.array([[loss.mean() for loss in own] for own in losses(protocol)])


def losses(protocol):
    found = pairs(protocol)
    return [
        [(model.fit(X[train], Y[train]).predict(X[test]) - Y[test]) ** 2 for train, test in found]
        for model in (linear_model.Ridge(), neighbors.KNeighborsRegressor(3))
    ]


def shares(protocol):
    """For each split, its test rows, and their probabilities by both classifiers."""
    models = linear_model.LogisticRegression(tol=1e-10), neighbors.KNeighborsClassifier(3)
    return [
        (test, *(one.fit(X[train], LABELS[train]).predict_proba(X[test])[:, 1] for one in models))
        for train, test in pairs(protocol, table(X, LABELS, 2))
    ]


def mistakes():
    ((test, *both),) = shares(HALF)
    return [(own > 0.5) != LABELS[test] for own in both]


def test_paired_and_corrected_t():
    found, both = difference({"use": "kfold", "test": "paired_t"}), scores("kfold")
    assert found.estimate == pytest.approx(np.subtract(*both).mean())
    assert found.p_value == pytest.approx(stats.ttest_rel(*both).pvalue)
    found, gaps = difference("random_splits"), np.subtract(*scores("random_splits"))
    error = gaps.std(ddof=1) * np.sqrt(1 / 15 + 24 / 96)
    assert found.p_value == pytest.approx(2 * stats.t.sf(abs(gaps.mean()) / error, 14))
    assert (found.lower, found.upper) == pytest.approx(
        stats.t.interval(0.95, 14, gaps.mean(), error)
    )


def test_five_by_two():
    found = difference({"use": "five_by_two", "test": "t"})
    gaps = np.subtract(*scores("five_by_two")).reshape(5, 2)
    squares = ((gaps - gaps.mean(1, keepdims=True)) ** 2).sum(1)
    t = gaps[0, 0] / np.sqrt(squares.mean())
    assert found.p_value == pytest.approx(2 * stats.t.sf(abs(t), 5))
    f = (gaps**2).sum() / (2 * squares.sum())
    assert difference("five_by_two").p_value == pytest.approx(stats.f.sf(f, 10, 5))


HALF = {"use": "holdout", "test_fraction": 0.5}


def test_mcnemar_and_the_t_test_on_rows():
    found, (a, b) = difference(HALF, "zero_one"), mistakes()
    only_a, only_b = (a & ~b).sum(), (b & ~a).sum()
    assert only_a != only_b
    assert found.p_value == pytest.approx(stats.binomtest(only_a, only_a + only_b).pvalue)
    centre = (only_a - only_b) / 62
    error = np.sqrt(only_a + only_b + 1 - (only_a - only_b) ** 2 / 62) / 62
    assert (found.lower, found.upper) == pytest.approx(stats.norm.interval(0.95, centre, error))
    by_rows = difference(HALF | {"test": "paired_t"}, "zero_one")
    assert by_rows.p_value == pytest.approx(stats.ttest_rel(a * 1.0, b * 1.0).pvalue)


@pytest.mark.slow_but_first
@pytest.mark.parametrize(
    ("protocol", "theirs", "options"),
    [
        ({"use": "five_by_two", "test": "t"}, "paired_ttest_5x2cv", {}),
        ({"use": "five_by_two", "test": "f"}, "combined_ftest_5x2cv", {}),
        ({"use": "kfold", "test": "paired_t"}, "paired_ttest_kfold_cv", {}),
        (
            {"use": "random_splits", "test": "paired_t"},
            "paired_ttest_resampled",
            {"num_rounds": 15},
        ),
    ],
)
def test_mlxtend_agrees_on_the_same_scores(protocol, theirs, options):
    found = difference(protocol)
    in_turn = iter(scores(protocol).T.ravel())
    models = dummy.DummyRegressor(), dummy.DummyRegressor()
    test = getattr(mlxtend.evaluate, theirs)
    _, p_value = test(*models, X, Y, scoring=lambda *_: next(in_turn), **options)
    assert found.p_value == pytest.approx(p_value)


def test_statsmodels_agrees_on_mcnemar():
    found, counts = difference(HALF, "zero_one"), metrics.confusion_matrix(*mistakes())
    assert found.p_value == pytest.approx(mcnemar(counts, exact=True).pvalue)


@pytest.mark.slow
@pytest.mark.parametrize(("test", "inflation"), [("diebold_mariano", 1), (None, 1 + 100 / 100)])
def test_in_time_the_variance_is_that_of_the_cosine_transform(test, inflation):
    found = difference({"use": "forward", "test": test})
    gaps, df = np.subtract(*map(np.concatenate, losses("forward"))), 8
    variance = inflation * np.mean(fft.dct(gaps, norm="ortho")[1 : df + 1] ** 2) / 100
    assert found.p_value == pytest.approx(2 * stats.t.sf(abs(gaps.mean()) / variance**0.5, df))


def test_the_guarded_t_counts_an_auc_below_one_half_as_error():
    protocol = {"use": "kfold", "stratified": True, "repeats": 2, "test": "guarded_t"}
    found = difference(protocol, "auc", Fixed(slope=-1))
    aucs = np.transpose(
        [
            [metrics.roc_auc_score(LABELS[test], score) for score in (own, -X[test].sum(1))]
            for test, own, _ in shares(protocol)
        ]
    )
    gaps, shortfall = aucs[0] - aucs[1], 0.5 - aucs[1].mean()
    assert shortfall > 0.1
    error = np.sqrt(gaps.var(ddof=1) * (1 / 20 + 1 / 9) + shortfall**2)
    assert found.p_value == pytest.approx(2 * stats.t.sf(gaps.mean() / error, 9))


def test_delong():
    found, ((test, *both),) = difference(HALF, "auc"), shares(HALF)
    positive = LABELS[test] == 1
    wins = [np.sign(np.subtract.outer(score[positive], score[~positive])) / 2 for score in both]
    gap = wins[0] - wins[1]
    error = np.sqrt(sum(gap.mean(axis).var(ddof=1) / gap.shape[1 - axis] for axis in (0, 1)))
    assert found.estimate == pytest.approx(gap.mean())
    assert found.p_value == pytest.approx(2 * stats.norm.sf(abs(gap.mean()) / error))


def test_a_test_can_be_one_function():
    found = difference({"use": "kfold", "test": stats.wilcoxon})
    assert found.p_value == pytest.approx(stats.wilcoxon(*scores("kfold")).pvalue)
    sizes = difference({"use": "kfold", "test": lambda a, b, n_train, n_test: n_test / n_train})
    assert sizes.p_value == pytest.approx(1 / 9)


@pytest.mark.parametrize("name", ["holdout", "kfold", "loo", "five_by_two", "forward", "nested"])
def test_a_learner_does_not_differ_from_itself(name):
    found = difference(name, rival=Ridge())
    assert (found.estimate, found.p_value) == (0, 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "protocol", ["bates", "bbc", {"use": "random_splits", "interval": "conservative_z"}]
)
def test_intervals_with_further_fits_are_paired_too(protocol):
    same = difference(protocol, rival=Ridge())
    assert (same.lower, same.upper) == (0, 0)
    found = difference(protocol)
    assert found.lower < found.estimate < found.upper


def test_a_test_must_suit_its_protocol_and_metric():
    with pytest.raises(InputError, match="does not suit squared"):
        difference({"use": "holdout", "test": "mcnemar"})
    with pytest.raises(InputError, match="corrected_t, guarded_t, paired_t or a function"):
        difference({"use": "kfold", "test": "mcnemar"})
