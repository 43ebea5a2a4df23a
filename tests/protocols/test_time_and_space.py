"""Splits by time, by place, and by group and class at once."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from internals import Problem, Sample
from scipy import stats
from sklearn import linear_model, model_selection
from support import apply, fit, index_pairs, one, run, stream

from simstudy import InputError, protocols
from simstudy.learners import Ridge

RNG = np.random.default_rng(5)
X = np.column_stack([np.arange(90.0), RNG.normal(size=90)])
Y = X[:, 1] + RNG.normal(size=90)
SAMPLE = one(X, Y)


def pairs(protocol, sample=SAMPLE):
    return [
        (a.tolist(), b.tolist())
        for a, b in index_pairs(protocol.procedure.scheme.plan(sample, stream()))
    ]


def theirs(splitter):
    return [(train.tolist(), test.tolist()) for train, test in splitter.split(X)]


@given(
    st.integers(2, 12),
    st.none() | st.integers(1, 30),
    st.none() | st.integers(1, 60),
    st.integers(0, 9),
)
def test_forward_splits_are_those_of_time_series_split(k, horizon, window, gap):
    forward = protocols.Forward(k, horizon, window, gap=gap)
    splitter = model_selection.TimeSeriesSplit(k, max_train_size=window, test_size=horizon, gap=gap)
    try:
        expected = theirs(splitter)
    except ValueError:
        with pytest.raises(InputError):
            forward.procedure.workload(Problem(90, 2))
        assume(False)
    assert pairs(forward) == expected
    assert forward.procedure.workload(Problem(90, 2)).training_rows == len(expected[0][0])


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("window", [None, 40])
def test_growing_and_sliding_fits_are_those_of_scikit_learn(intercept, window):
    """With a copied column, more features than the first rows, and 19 replicates."""
    x = RNG.normal(size=(19, 150, 7)) + 100
    x[..., 1] = x[..., 0]
    sample = Sample(x, x[..., 2] + RNG.normal(size=(19, 150)))
    splits = protocols.Forward(3, 48, window).procedure.scheme.plan(sample, stream(0, 19))
    assert (splits.growing is None) == bool(window)
    models = fit(Ridge(1, intercept), sample, splits, {"penalty": [3, 0]})
    ours = models.predict(x, splits.test, "prediction")
    references = (
        linear_model.Ridge(3, fit_intercept=intercept),
        linear_model.LinearRegression(fit_intercept=intercept),
    )
    for r in (0, 18):
        for s, (train, test) in enumerate(index_pairs(splits, r)):
            expected = [
                each.fit(x[r, train], sample.y[r, train]).predict(x[r, test]) for each in references
            ]
            np.testing.assert_allclose(ours[r, s], expected, rtol=1e-7)


def test_blocked_folds_are_unshuffled_folds_less_the_gap():
    assert pairs(protocols.BlockedKFold(7)) == theirs(model_selection.KFold(7))
    train, test = pairs(protocols.BlockedKFold(3, gap=4))[1]
    assert (test, train) == ([*range(30, 60)], [*range(26), *range(64, 90)])
    assert pairs(protocols.LastBlock(0.1, gap=2)) == [([*range(79)], [*range(81, 90)])]


@pytest.mark.parametrize("name", ["forward", "last_block"])
@pytest.mark.parametrize("inner", [None, "last_block"])
def test_no_model_is_tested_on_an_earlier_row_at_any_depth(name, inner):
    """With shuffled rows, three to a time, and a step before the learner."""
    times, seen = RNG.permutation(90) // 3, []

    class Spy:
        def __init__(self, level=0):
            self.level = level

        def fit(self, x, y):
            self.latest = x[:, 0].max()

        def predict(self, x):
            seen.append(x[:, 0].min() - self.latest)
            return np.full(len(x), self.level)

    sample = replace(one(times, Y), times=times[None] * 1.0)
    protocol = {"use": "tuned", "outer": {"use": name, "gap": 1}, "inner": inner}
    protocol |= {} if inner else {"k": 2}
    apply(protocol, sample, learner=Spy(), tune={"level": [0, 1]}, step="impute")
    held_out = [gap for gap in seen if gap != -29]  # the fit to all rows also predicts them
    assert len(held_out) >= 5
    assert min(held_out) == (1 if inner else 2)


def test_tuning_inside_a_time_series_split_keeps_the_order():
    outer, grid = model_selection.TimeSeriesSplit(3), [0.1, 30, 3000]
    tuned = protocols.Tuned(protocols.Splitter(outer), k=2)
    outcome, _ = apply(tuned, SAMPLE, learner="ridge", tune={"penalty": grid})
    scoring = "neg_mean_squared_error"
    inner = model_selection.TimeSeriesSplit(2)
    search = model_selection.GridSearchCV(
        linear_model.Ridge(), {"alpha": grid}, cv=inner, scoring=scoring
    )
    expected = -model_selection.cross_val_score(search, X, Y, cv=outer, scoring=scoring).mean()
    assert outcome.estimates["squared"].value[0] == pytest.approx(expected)


def test_the_serial_interval_uses_the_cosine_estimate_of_the_long_run_variance():
    from scipy.fft import dct

    outcome, _ = apply(protocols.Forward(60, 1), SAMPLE, learner="ridge")
    losses = outcome.tested.losses(apply("loo", SAMPLE)[1].tune_metric).ravel()
    df = int(0.4 * 60 ** (2 / 3))
    error = np.sqrt(np.mean(dct(losses, norm="ortho")[1 : df + 1] ** 2) / 60)
    factor = np.exp(stats.t.ppf(0.975, df) * error / losses.mean())
    low, high = np.ravel(outcome.estimates["squared"].interval)
    assert low == pytest.approx(losses.mean() / factor)
    assert 1 <= high / (losses.mean() * factor) < 1.01  # these errors hardly persist
    timed = replace(SAMPLE, times=X[None, :, 0] ** 2)
    outcome, _ = apply(protocols.Forward(60, 1), timed, learner="ridge", metric=["squared", "r2"])
    assert np.ravel(outcome.estimates["squared"].interval) == pytest.approx([low, high])


PLACES = RNG.random((90, 2)) * [1000, 10]
MAPPED = replace(SAMPLE, places=PLACES[None])
DISTANCES = np.linalg.norm(PLACES[:, None] - PLACES, axis=-1)


def test_spatial_folds_hold_whole_tiles_and_keep_their_distance():
    scaled = (PLACES - PLACES.min(0)) / np.ptp(PLACES, axis=0)
    tiles = np.minimum(scaled * 3, 2).astype(int) @ [1, 3]
    plain = pairs(protocols.SpatialKFold(4, 3), MAPPED)
    assert sorted(row for _, test in plain for row in test) == [*range(90)]
    assert all(set(tiles[train]).isdisjoint(tiles[test]) for train, test in plain)
    for train, test in pairs(protocols.SpatialKFold(4, 3, 20), MAPPED):
        assert train == np.flatnonzero(DISTANCES[test].min(0) > 20).tolist()


def test_buffered_leave_one_out_by_place_and_by_order():
    for row, (train, test) in enumerate(pairs(protocols.BufferedLeaveOneOut(50), MAPPED)):
        assert (train, test) == (np.flatnonzero(DISTANCES[row] > 50).tolist(), [row])
    assert pairs(protocols.BufferedLeaveOneOut(2))[5][0] == [0, 1, 2, *range(8, 90)]


def test_a_gap_that_leaves_nothing_is_a_failure_with_its_cause():
    outcome, validator = apply(protocols.BufferedLeaveOneOut(600), MAPPED, learner="ridge")
    assert np.isnan(outcome.estimates["squared"].value[0])
    assert "no rows to train on" in validator.log.notes[0].text


def test_a_splitter_is_tried_on_real_rows():
    class Apart:
        def split(self, x, y, groups=None):
            for row in range(5):
                yield np.flatnonzero(np.abs(x[:, 0] - x[row, 0]) > 50), [row]

    def wide(n, rng):
        return rng.random((n, 1)) * 1000, rng.normal(size=n)

    result = run(wide, Ridge(), Apart(), replicates=3, truth_samples=50)
    assert np.isfinite(result["estimate"]).all()


@pytest.mark.parametrize("seed", range(3))
def test_folds_can_be_stratified_and_grouped(seed):
    rng = np.random.default_rng(seed)
    groups = np.unique(rng.integers(40, size=200), return_inverse=True)[1]
    y = (groups % 4 == 0) * 1
    folds = pairs(
        protocols.KFold(5, stratified=True, grouped=True), one(np.zeros(200), y, 2, groups)
    )
    assert sorted(row for _, test in folds for row in test) == [*range(200)]
    assert all(set(groups[train]).isdisjoint(groups[test]) for train, test in folds)
    reference = model_selection.StratifiedGroupKFold(5).split(y, y, groups)
    spreads = [np.std([y[test].sum() for _, test in each]) for each in (folds, reference)]
    assert spreads[0] <= spreads[1] + 1.5
