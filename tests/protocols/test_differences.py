"""Tests and intervals of a difference, against SciPy and hand computations on the same scores."""

from dataclasses import replace

import mlxtend.evaluate
import numpy as np
import pytest
from internals import Batch, Grid, build_setup
from scipy import fft, stats
from sklearn import dummy, linear_model, metrics, neighbors
from statsmodels.stats.contingency_tables import mcnemar
from support import index_pairs, one, stream

from simstudy import InputError
from simstudy.learners import KNN, Fixed, Ridge

RNG = np.random.default_rng(2)
X = RNG.normal(size=(120, 4))
Y = X[:, 0] + RNG.normal(size=120)
LABELS = (Y > 0) * 1


def difference(protocol, metric="squared", rival=KNN(3)):  # noqa: B008
    """The estimate of the usual learner's score less the rival's, and both runs' predictions."""
    sample = one(X, Y) if metric == "squared" else one(X, LABELS, 2)
    setup = build_setup({"protocol": protocol, "metric": metric}, sample.problem)
    setup = replace(setup, versus=Grid.of(rival, {}, {}))
    setup.check()
    with np.errstate(all="ignore"):
        batches = (Batch(setup, grid, sample, stream(), setup.metrics) for grid in setup.grids)
        first, second = (batch.run(*setup.protocols) for batch in batches)
        return first.minus(second)[metric], first.outcome.tested, second.outcome.tested


def scores(tested):
    """(2, splits): scikit-learn's ridge and neighbours on the same splits."""
    return np.array(
        [
            [
                metrics.mean_squared_error(Y[test], model.fit(X[train], Y[train]).predict(X[test]))
                for train, test in index_pairs(tested.splits)
            ]
            for model in (linear_model.Ridge(), neighbors.KNeighborsRegressor(3))
        ]
    )


def test_paired_and_corrected_t():
    estimate, tested, _ = difference({"use": "kfold", "test": "paired_t"})
    assert estimate.value[0] == pytest.approx(np.subtract(*scores(tested)).mean())
    assert estimate.p_value[0] == pytest.approx(stats.ttest_rel(*scores(tested)).pvalue)
    estimate, tested, _ = difference("random_splits")
    gaps = np.subtract(*scores(tested))
    error = gaps.std(ddof=1) * np.sqrt(1 / 15 + 24 / 96)
    assert estimate.p_value[0] == pytest.approx(2 * stats.t.sf(abs(gaps.mean()) / error, 14))
    assert np.ravel(estimate.interval) == pytest.approx(
        stats.t.interval(0.95, 14, gaps.mean(), error)
    )


def test_five_by_two():
    estimate, tested, _ = difference({"use": "five_by_two", "test": "t"})
    gaps = np.subtract(*scores(tested)).reshape(5, 2)
    squares = ((gaps - gaps.mean(1, keepdims=True)) ** 2).sum(1)
    t = gaps[0, 0] / np.sqrt(squares.mean())
    assert estimate.p_value[0] == pytest.approx(2 * stats.t.sf(abs(t), 5))
    f = (gaps**2).sum() / (2 * squares.sum())
    assert difference("five_by_two")[0].p_value[0] == pytest.approx(stats.f.sf(f, 10, 5))


HALF = {"use": "holdout", "test_fraction": 0.5}


def test_mcnemar_and_the_t_test_on_rows():
    estimate, first, second = difference(HALF, "zero_one")
    a, b = ((each.outputs["prediction"] != each.y).ravel() for each in (first, second))
    only_a, only_b = (a & ~b).sum(), (b & ~a).sum()
    assert only_a != only_b
    assert estimate.p_value[0] == pytest.approx(stats.binomtest(only_a, only_a + only_b).pvalue)
    centre = (only_a - only_b) / 62
    error = np.sqrt(only_a + only_b + 1 - (only_a - only_b) ** 2 / 62) / 62
    assert np.ravel(estimate.interval) == pytest.approx(stats.norm.interval(0.95, centre, error))
    by_rows = difference(HALF | {"test": "paired_t"}, "zero_one")[0]
    assert by_rows.p_value[0] == pytest.approx(stats.ttest_rel(a * 1.0, b * 1.0).pvalue)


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
    estimate, tested, _ = difference(protocol)
    in_turn = iter(scores(tested).T.ravel())
    models = dummy.DummyRegressor(), dummy.DummyRegressor()
    test = getattr(mlxtend.evaluate, theirs)
    _, p_value = test(*models, X, Y, scoring=lambda *_: next(in_turn), **options)
    assert estimate.p_value[0] == pytest.approx(p_value)


def test_statsmodels_agrees_on_mcnemar():
    estimate, *tested = difference(HALF, "zero_one")
    table = metrics.confusion_matrix(*((t.outputs["prediction"] == t.y).ravel() for t in tested))
    assert estimate.p_value[0] == pytest.approx(mcnemar(table, exact=True).pvalue)


@pytest.mark.parametrize(("test", "inflation"), [("diebold_mariano", 1), (None, 1 + 100 / 100)])
def test_in_time_the_variance_is_that_of_the_cosine_transform(test, inflation):
    estimate, tested, _ = difference({"use": "forward", "test": test})
    first, second = (
        np.concatenate(
            [
                (model.fit(X[train], Y[train]).predict(X[rows]) - Y[rows]) ** 2
                for train, rows in index_pairs(tested.splits)
            ]
        )
        for model in (linear_model.Ridge(), neighbors.KNeighborsRegressor(3))
    )
    gaps, df = first - second, 8
    variance = inflation * np.mean(fft.dct(gaps, norm="ortho")[1 : df + 1] ** 2) / 100
    assert estimate.p_value[0] == pytest.approx(
        2 * stats.t.sf(abs(gaps.mean()) / variance**0.5, df)
    )


def test_the_guarded_t_counts_an_auc_below_one_half_as_error():
    protocol = {"use": "kfold", "stratified": True, "repeats": 2, "test": "guarded_t"}
    estimate, *tested = difference(protocol, "auc", Fixed(slope=-1))
    aucs = np.array(
        [
            [
                metrics.roc_auc_score(y[weight > 0], score[weight > 0])
                for y, score, weight in zip(
                    t.y[0, :, 0], t.outputs["score"][0, :, 0], t.weight[0, :, 0], strict=True
                )
            ]
            for t in tested
        ]
    )
    gaps, shortfall = aucs[0] - aucs[1], 0.5 - aucs[1].mean()
    assert shortfall > 0.1
    error = np.sqrt(gaps.var(ddof=1) * (1 / 20 + 1 / 9) + shortfall**2)
    assert estimate.p_value[0] == pytest.approx(2 * stats.t.sf(gaps.mean() / error, 9))


def test_delong():
    estimate, first, second = difference(HALF, "auc")
    positive = first.y.ravel() == 1
    wins = [
        np.sign(np.subtract.outer(score[positive], score[~positive])) / 2
        for score in (each.outputs["score"].ravel() for each in (first, second))
    ]
    gap = wins[0] - wins[1]
    error = np.sqrt(sum(gap.mean(axis).var(ddof=1) / gap.shape[1 - axis] for axis in (0, 1)))
    assert estimate.value[0] == pytest.approx(gap.mean())
    assert estimate.p_value[0] == pytest.approx(2 * stats.norm.sf(abs(gap.mean()) / error))


def test_a_test_can_be_one_function():
    estimate, tested, _ = difference({"use": "kfold", "test": stats.wilcoxon})
    assert estimate.p_value[0] == pytest.approx(stats.wilcoxon(*scores(tested)).pvalue)
    sizes = difference({"use": "kfold", "test": lambda a, b, n_train, n_test: n_test / n_train})
    assert sizes[0].p_value[0] == pytest.approx(1 / 9)


@pytest.mark.parametrize("name", ["holdout", "kfold", "loo", "five_by_two", "forward", "nested"])
def test_a_learner_does_not_differ_from_itself(name):
    estimate = difference(name, rival=Ridge())[0]
    assert (estimate.value[0], estimate.p_value[0]) == (0, 1)


@pytest.mark.parametrize(
    "protocol", ["bates", "bbc", {"use": "random_splits", "interval": "conservative_z"}]
)
def test_intervals_with_further_fits_are_paired_too(protocol):
    assert np.ravel(difference(protocol, rival=Ridge())[0].interval).tolist() == [0, 0]
    estimate = difference(protocol)[0]
    assert estimate.interval[0] < estimate.value < estimate.interval[1]


def test_a_test_must_suit_its_protocol_and_metric():
    with pytest.raises(InputError, match="does not suit squared"):
        difference({"use": "holdout", "test": "mcnemar"})
    with pytest.raises(InputError, match="corrected_t, guarded_t, paired_t or a function"):
        difference({"use": "kfold", "test": "mcnemar"})
